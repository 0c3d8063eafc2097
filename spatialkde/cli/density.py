"""``spatialkde density``."""

import contextlib
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from spatialkde.api.progress import running
from spatialkde.cli.axes import SampleCommand, axis_option, sample_options
from spatialkde.cli.console import Console, json_option
from spatialkde.cli.options import PATH, input_options, output_options, running_options
from spatialkde.errors import SpatialKDEError
from spatialkde.io.output import check_picture_target, staged

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

    from spatialkde.api.fits import Fits


@click.command(cls=SampleCommand, short_help="Estimate the density of columns, as a table.")
@click.argument("source", metavar="INPUT", type=PATH)
@click.argument("target", metavar="OUTPUT", type=PATH)
@sample_options
@input_options
@click.option("--method", metavar="kde|fourier", default="kde", show_default=True)
@axis_option(
    "--bandwidth", "WIDTH",
    "The kernel's standard deviation: 0.5, one for each column (0.5,2), a time (3h), a covariance "
    "([[4, 1], [1, 25]]), or a selector (plugin by default; see `spatialkde bandwidth`).",
)  # fmt: skip
@axis_option("--radius", "WIDTH", "In place of --bandwidth, where the kernel ends.")
@click.option("--kernel", metavar="NAME", help="gaussian, the default, or any of a heatmap's.")
@click.option("--adaptive", is_flag=True, help="Narrow kernels where it is dense, wide where thin.")
@click.option("--tolerance", type=float, help="The greatest error, as a share of the peak.")
@click.option("--damping", metavar="sharp|gaussian", help="For --method fourier.")
@axis_option("--cutoff", "FREQUENCY", "For --method fourier. By default from the data.")
@click.option("--total", metavar="one|share|count", help="What each group's density adds up to.")
@click.option("--units", metavar="NAME", help="For points: per km2, the default, m2, ha or mi2.")
@axis_option("--size", "NODES", "The grid's nodes along each axis. By default 512.")
@axis_option("--bounds", "LOW,HIGH", "The grid's ends. For points: LEFT,BOTTOM,RIGHT,TOP.")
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
    method: str,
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
    from spatialkde.api.fits import fit_frame
    from spatialkde.cli.sample_file import read_sample_file
    from spatialkde.io.sheets import check_table_target, with_column, write_table

    idle = {
        "log=True needs per_row=True": log and not per_row,
        "leave_one_out=True needs per_row=True": leave_one_out and not per_row,
        "kind= needs plot=": kind is not None and plot is None,
        "size= and bounds= are for a grid or a plot, not per_row=True": (
            per_row and plot is None and (size, bounds) != (None, None)
        ),
    }
    if problem := next(filter(idle.get, idle), None):
        raise SpatialKDEError(f"{problem}.")
    target = check_table_target(target, overwrite=overwrite)
    plot = plot and check_picture_target(plot, overwrite=overwrite)

    with (
        running("Density", workers, console.progress(progress, "density", 0, 1)) as job,
        contextlib.ExitStack() as stack,
    ):
        data = read_sample_file(
            source, options, whole=per_row, typed=target.suffix.lower() == ".parquet"
        )
        fits, rows = (
            fit_frame(data.frame, method, *data.roles, data.options, job.part(0.3)),
            data.rows,
        )
        if rows is None:
            table = _grid_table(fits.grid(size, bounds, total, job.part(0.6)))
        else:
            table = with_column(rows, fits.density(total, log, leave_one_out, job.part(0.6)))
        # The picture is put in place last, so that a failure of either file replaces neither.
        if plot is not None:
            from spatialkde.api.pictures import Picture

            curves = len(fits.seen.space.names) == 1
            picture = Picture(kind, size=size, bounds=bounds, total=total if curves else None)
            draft = stack.enter_context(staged(plot))
            picture.styled_by({}).save([fits], draft, source.name, job.part(0))
        write_table(table, target)
    _describe(console, fits, len(table), target, plot)


def _grid_table(grid: "pd.Series[float]") -> "pa.Table":
    import pyarrow as pa

    from spatialkde.io.sheets import with_column

    index = grid.index
    levels = [pa.array(index.get_level_values(level)) for level in range(index.nlevels)]
    return with_column(pa.table(levels, [str(name) for name in index.names]), grid)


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
        "fits": [{"group": key, **fit.describe()} for key, fit in shown],
    }  # fmt: skip
    console.result("\n".join(f"{name:<6} {text}" for name, text in lines), facts)
