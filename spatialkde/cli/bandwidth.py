"""``spatialkde bandwidth``."""

import warnings
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from spatialkde.api.progress import running
from spatialkde.cli.axes import SampleCommand, names_option, sample_options
from spatialkde.cli.console import Console, json_option
from spatialkde.cli.options import PATH, input_options, output_options, running_options
from spatialkde.core.job import Job
from spatialkde.errors import SpatialKDEError, SpatialKDEWarning
from spatialkde.io.output import check_picture_target, staged

if TYPE_CHECKING:
    from spatialkde.api.bandwidth import Bandwidth
    from spatialkde.api.observations import Observations
    from spatialkde.cli.sample_file import SampleFile

_FOR_LSCV = ("folds", "seed")


@click.command(cls=SampleCommand, short_help="Compare the widths that the selectors choose.")
@click.argument("source", metavar="INPUT", type=PATH)
@sample_options
@input_options
@names_option("--method", "A,B", "The selectors. By default all that suit the data.")
@click.option("--kernel", metavar="NAME", help="By default quartic for points, and else gaussian.")
@click.option("--folds", type=int, help="For lscv: leave out a fold at a time, and not a row.")
@click.option("--seed", type=int, help="For --folds. By default 0.")
@running_options
@output_options
@json_option
@click.pass_obj
def bandwidth(
    console: Console,
    /,
    source: Path,
    method: list[str],
    plot: Path | None,
    overwrite: bool,
    workers: int | None,
    progress: bool | None,
    **options: Any,
) -> None:
    """Print the width that each selector chooses for INPUT's columns, or in metres for its points.

    The default selector comes first. --plot draws the data at half, once and twice the first width.
    """
    from spatialkde.api.fits import read_for_widths
    from spatialkde.cli.sample_file import read_sample_file

    plot = plot and check_picture_target(plot, overwrite=overwrite)
    with running("Bandwidth", workers, console.progress(progress, "bandwidth", 0, 1)) as job:
        data = read_sample_file(source, options)
        seen, settings = read_for_widths(data.frame, *data.roles, data.options, job)
        seen.announce()
        rows = _compare(seen, method, settings, job.part(0.7))
        if plot is not None:
            _save_picture(data, rows[0].width, method[:1], plot, job.part(0.3))
    facts = {
        "columns": [str(name) for name in seen.space.names], "units": list(seen.space.units),
        "picture": plot and str(plot), "widths": [row.facts() for row in rows],
    }  # fmt: skip
    console.result(_table(rows, seen), facts)


class _Row(NamedTuple):
    """A selector's width for one group, or else why it has none."""

    method: str
    group: str | None
    width: "Bandwidth | None"
    note: str

    def facts(self) -> dict[str, Any]:
        own = {"method": self.method, "group": self.group, "note": self.note or None}
        return (self.width.describe() if self.width else {}) | own


def _compare(
    seen: "Observations", asked: list[str], settings: dict[str, Any], job: Job
) -> list[_Row]:
    """Apply each selector. Unless it was asked for by name, one that refuses is only noted."""
    from spatialkde.api.fits import widths_by_group
    from spatialkde.api.groups import key_in_words
    from spatialkde.core.bandwidth.selectors import selectors_for

    d, default, quiet = (
        len(seen.space.names),
        seen.space.default_selector,
        replace(seen, report=None),
    )
    names = [name.lower() for name in asked] or [*dict.fromkeys([default, *selectors_for(d)])]
    without_folds = {name: value for name, value in settings.items() if name not in _FOR_LSCV}
    rows: list[_Row] = []
    for name in names:
        own = without_folds if "lscv" in names and name != "lscv" else settings
        try:
            with warnings.catch_warnings():
                if rows:  # a row's note says the same
                    warnings.simplefilter("ignore", SpatialKDEWarning)
                method = None if name == default and not asked else name
                found = widths_by_group(quiet, method, own, job.part(1 / len(names)))
        except SpatialKDEError as error:
            if asked or not rows:
                raise
            rows.append(_Row(name, None, None, str(error).split(". ")[0]))
            continue
        keys = [None] if found.keys is None else map(key_in_words, found.keys)
        for key, width in zip(keys, found.results, strict=True):
            instead = f"by {width.method}" * (width.method != name)
            notes = filter(None, ["the default" * (name == default), instead, width.note])
            rows.append(_Row(name, key, width, "; ".join(notes)))
    return rows


def _cells(width: "Bandwidth", on_the_ground: bool) -> dict[str, str]:
    """Word a width. On the ground it is round, and in one dimension it has a plain radius."""
    names = ["bandwidth"] if on_the_ground or len(width.std) == 1 else width.names
    lengths = list(zip(names, width.std, width.units, strict=False))
    lengths += [("radius", width.radius, width.units[0])] * (len(lengths) == 1)
    cells = {
        f"{name} ({unit})" if unit else str(name): f"{size:,.0f}" if size >= 1000 else f"{size:.4g}"
        for name, size, unit in lengths
    }
    if len(names) == 2:
        cells["correlation"] = f"{width.matrix[0, 1] / width.std.prod():.2f}"
    return cells


def _table(rows: list[_Row], seen: "Observations") -> str:
    """Lay the widths out: words to the left of their columns, and numbers to the right."""
    numbers = [_cells(row.width, seen.space.on_the_ground) if row.width else {} for row in rows]
    columns = [["selector", *(row.method for row in rows)]]
    columns += [["group", *(row.group or "" for row in rows)]] * (seen.groups is not None)
    laid = [[cell.ljust(max(map(len, column))) for cell in column] for column in columns]
    for head in numbers[0]:
        column = [head, *(cells.get(head, "-") for cells in numbers)]
        laid.append([cell.rjust(max(map(len, column))) for cell in column])
    laid.append(["", *(row.note for row in rows)])
    assert rows[0].width is not None
    title = f"{rows[0].width.kernel.capitalize()} kernel, {len(seen.points):,} points"
    return "\n".join([title, *("  ".join(line).rstrip() for line in zip(*laid, strict=True))])


def _save_picture(data: "SampleFile", width: Any, asked: list[str], plot: Path, job: Job) -> None:
    from matplotlib.figure import Figure

    from spatialkde.api.trials import draw_widths

    roles = dict(zip(("columns", "weights", "by"), data.roles, strict=True))
    options = {k: v for k, v in data.options.items() if k not in _FOR_LSCV} | roles
    if roles["by"] is None:  # the very width that was printed
        options = {k: v for k, v in options.items() if k not in ("shape", "adjust")}
        options |= {"bandwidth": width, "kernel": width.kernel}
    else:
        options |= {"bandwidth": next(iter(asked), None)}
    with (
        warnings.catch_warnings(action="ignore", category=SpatialKDEWarning),
        staged(plot) as draft,
    ):
        axes = draw_widths(data.frame, (0.5, 1, 2), options, Figure, job)
        axes[0].figure.savefig(draft, dpi=130)  # type: ignore[union-attr]
