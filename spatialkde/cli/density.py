"""``spatialkde density``."""

import contextlib
import csv
import itertools
import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from spatialkde.api.progress import running
from spatialkde.cli.console import Console, json_option
from spatialkde.cli.options import PATH, Decorator, input_options, output_options, running_options
from spatialkde.core.job import Job
from spatialkde.errors import SpatialKDEError
from spatialkde.io.output import check_picture_target, staged

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

    from spatialkde.api.fits import Fits

_WITH_ENDS = ("--support", "--bounds")


class DensityCommand(click.Command):
    """A command whose ends are one word with commas, or several numbers."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Join the numbers into one word."""
        words, rest = [], list(args)
        while rest:
            words.append(rest.pop(0))
            ends = list(itertools.takewhile(lambda word: not isinstance(_value(word), str), rest))
            if words[-1] in _WITH_ENDS and len(ends) > 1:
                words.append(",".join(ends))
                del rest[: len(ends)]
        return super().parse_args(ctx, words)


def _value(text: str) -> Any:
    """Read a number, or nothing. Other text, such as a time or a rule, is the library's to read."""
    if text.strip().lower() in ("", "none"):
        return None
    with contextlib.suppress(ValueError):
        return int(text) if text.isdigit() else float(text)
    return text.strip()


def _values(text: str) -> Any:
    """Read one value, several with commas between them, or a list or a matrix in brackets."""
    if text.lstrip().startswith("["):
        try:
            return json.loads(text)
        except ValueError:
            raise click.BadParameter("write 2,5 or [[4, 1], [1, 25]]") from None
    return [_value(part) for part in text.split(",")] if "," in text else _value(text)


def _by_axis(_: click.Context, __: click.Parameter, texts: tuple[str, ...]) -> Any:
    """Read an option that is given once for all axes, once for each, or as ``COLUMN=VALUE``."""
    if not any("=" in text for text in texts):
        return [*map(_values, texts)] if len(texts) > 1 else _values("".join(texts))
    if not all("=" in text for text in texts):
        raise click.BadParameter("write COLUMN=VALUE each time, or never")
    return {name.strip(): _values(value) for name, value in (t.rsplit("=", 1) for t in texts)}


def _names(_: click.Context, __: click.Parameter, texts: tuple[str, ...]) -> list[str]:
    return [name.strip() for names in csv.reader(texts, skipinitialspace=True) for name in names]


def _axis_option(flag: str, metavar: str, help: str) -> Decorator:
    return click.option(flag, metavar=metavar, multiple=True, callback=_by_axis, help=help)


@click.command(cls=DensityCommand, short_help="Estimate the density of columns, as a table.")
@click.argument("source", metavar="INPUT", type=PATH)
@click.argument("target", metavar="OUTPUT", type=PATH)
@click.option(
    "--columns", metavar="A,B", multiple=True, callback=_names,
    help="Numbers, ISO dates or times. By default the file's points, or else all its columns.",
)  # fmt: skip
@click.option("--by", metavar="COLUMN", multiple=True, callback=_names, help="Fit each group.")
@input_options
@click.option("--method", metavar="kde|fourier", default="kde", show_default=True)
@_axis_option(
    "--bandwidth", "WIDTH",
    "The kernel's standard deviation: 0.5, one for each column (0.5,2), a time (3h), a covariance "
    "([[4, 1], [1, 25]]), or a rule (silverman, the default, normal or scott).",
)  # fmt: skip
@_axis_option("--radius", "WIDTH", "In place of --bandwidth, where the kernel ends.")
@click.option("--kernel", metavar="NAME", help="gaussian, the default, or any of a heatmap's.")
@_axis_option("--support", "LOW,HIGH", "Where values can lie. Either end may be empty: 0, or 0,1.")
@_axis_option("--period", "LENGTH", "Wrap round, as 24 for hours, 360 for bearings, or 1D.")
@click.option("--adaptive", is_flag=True, help="Narrow kernels where it is dense, wide where thin.")
@click.option("--product", is_flag=True, help="A product of one-dimensional kernels, not radial.")
@click.option("--tolerance", type=float, help="The greatest error, as a share of the peak.")
@click.option("--damping", metavar="sharp|gaussian", help="For --method fourier.")
@_axis_option("--cutoff", "FREQUENCY", "For --method fourier. By default from the data.")
@click.option("--total", metavar="one|share|count", help="What each group's density adds up to.")
@click.option("--units", metavar="NAME", help="For points: per km2, the default, m2, ha or mi2.")
@click.option("--strays", metavar="drop|keep", help="For points: as for a heatmap.")
@_axis_option("--size", "NODES", "The grid's nodes along each axis. By default 512.")
@_axis_option("--bounds", "LOW,HIGH", "The grid's ends. For points: LEFT,BOTTOM,RIGHT,TOP.")
@click.option("--per-row", is_flag=True, help="Write the input's rows with their densities.")
@click.option("--log", is_flag=True, help="With --per-row, the log of the density.")
@click.option("--leave-one-out", is_flag=True, help="With --per-row, from the other rows alone.")
@click.option("--kind", metavar="curve|violin|contour", help="What --plot draws.")
@running_options
@output_options
@json_option
@click.pass_obj
def density(
    console: Console,
    /,
    source: Path,
    target: Path,
    plot: Path | None,
    kind: str | None,
    overwrite: bool,
    per_row: bool,
    log: bool,
    leave_one_out: bool,
    size: Any,
    bounds: Any,
    total: str | None,
    workers: int | None,
    progress: bool | None,
    **options: Any,
) -> None:
    """Write the density of INPUT's columns to the table OUTPUT: .csv, .tsv or .parquet.

    The table has a row for each node of a grid, or with --per-row for each row of INPUT. An option
    that goes by column may be repeated as COLUMN=VALUE, such as --period hour=24.
    """
    from spatialkde.io.sheets import check_table_target, write_table

    idle = {
        "log=True needs per_row=True": log and not per_row,
        "leave_one_out=True needs per_row=True": leave_one_out and not per_row,
        "kind= needs plot=": kind is not None and plot is None,
        "size= and bounds= are for a grid or a plot, not per_row=True": (
            per_row and plot is None and (size, bounds) != (None, None)
        ),
    }
    for problem in filter(idle.get, idle):
        raise SpatialKDEError(f"{problem}.")
    target = check_table_target(target, overwrite=overwrite)
    plot = plot and check_picture_target(plot, overwrite=overwrite)

    with (
        running("Density", workers, console.progress(progress, "density", 0, 1)) as job,
        contextlib.ExitStack() as stack,
    ):
        fits, rows = _fit_file(source, per_row, job.part(0.3), **options)
        if rows is None:
            table = _grid_table(fits.grid(size, bounds, total, job.part(0.6)))
        else:
            table = _with_column(rows, fits.density(total, log, leave_one_out, job.part(0.6)))
        # The picture is put in place last, so that a failure of either file replaces neither.
        if plot is not None:
            from spatialkde.api.pictures import Picture

            curves = len(fits.seen.space.names) == 1
            picture = Picture(kind, size=size, bounds=bounds, total=total if curves else None)
            draft = stack.enter_context(staged(plot))
            picture.styled_by({}).save([fits], draft, source.name, job.part(0))
        write_table(table, target)
    _describe(console, fits, len(table), target, plot)


def _fit_file(
    path: Path,
    per_row: bool,
    job: Job,
    *,
    columns: list[str],
    by: list[str],
    weights: str | None,
    method: str,
    layer: str | None,
    encoding: str | None,
    where: str | None,
    **options: Any,
) -> tuple["Fits", "pa.Table | None"]:
    """Fit the file's columns or its points. For `per_row`, also return its rows."""
    from spatialkde.api.fits import fit_frame
    from spatialkde.api.inputs import stated_ground
    from spatialkde.io.samples import read_rows
    from spatialkde.io.table import read_points

    place = {name: options.pop(name) for name in ("x", "y", "crs")}
    placed = any(value is not None for value in place.values())
    file: dict[str, Any] = {
        "layer": layer,
        "encoding": encoding,
        "where": where,
        "weights": weights,
    }
    frame, rows, has_places = read_rows(
        path, columns=columns, or_all=not placed, by=by, whole=per_row,
        by_the_clock=options["period"] is not None, **file,
    )  # fmt: skip
    if not columns and (placed or has_places):
        points, axes, own_crs = read_points(path, **place, radius=None, **file)
        frame = points.assign(**{name: frame[name] for name in by})
        if rows is not None and axes and axes.x == "geometry.x":
            rows = _with_column(_with_column(rows, points[axes.x]), points[axes.y])
        place = {"crs": stated_ground(own_crs, place["crs"]).crs} | (axes._asdict() if axes else {})
    given = {k: v for k, v in (options | place).items() if v is not None and v is not False}
    fits = fit_frame(frame, method, columns or None, weights, by or None, given, job)
    return fits, rows


def _grid_table(grid: "pd.Series[float]") -> "pa.Table":
    import pyarrow as pa

    index = grid.index
    levels = [pa.array(index.get_level_values(level)) for level in range(index.nlevels)]
    return _with_column(pa.table(levels, [str(name) for name in index.names]), grid)


def _with_column(table: "pa.Table", values: "pd.Series[float]") -> "pa.Table":
    """Add a column, under a name that the table does not have."""
    import pyarrow as pa

    name, column = str(values.name), pa.array(values)
    while name in table.column_names:
        name = f"kde_{name}"
    return pa.table([*table.columns, column], [*table.column_names, name])


def _describe(console: Console, fits: "Fits", rows: int, target: Path, plot: Path | None) -> None:
    from spatialkde.api.groups import key_in_words

    space, report = fits.seen.space, fits.results[0].report
    keys = [None] if fits.keys is None else [key_in_words(key) for key in fits.keys]
    lines = [
        ("table", f"{target}, {rows:,} rows" + (f"; density {space.unit}" if space.unit else ""))
    ]
    lines += [("plot", str(plot))] * (plot is not None)
    lines += [("crs", space.crs.to_string())] if space.crs else []
    lines += [("rows", str(report))]
    shown = list(zip(keys, fits.results, strict=True))
    lines += [("fit", repr(fit) if key is None else f"{key}: {fit!r}") for key, fit in shown[:20]]
    facts = {
        "path": str(target), "picture": plot and str(plot), "rows": report.counts,
        "columns": [str(name) for name in space.names], "unit": space.unit or None,
        "crs": space.crs and space.crs.to_string(),
        "fits": [{"group": key, **fit._facts()} for key, fit in shown],
    }  # fmt: skip
    console.result("\n".join(f"{name:<6} {text}" for name, text in lines), facts)
