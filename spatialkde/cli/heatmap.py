"""``spatialkde heatmap``."""

import contextlib
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from spatialkde.api import heatmap as library
from spatialkde.cli.console import Console, json_option
from spatialkde.cli.info import describe
from spatialkde.cli.options import (
    PATH,
    MapCommand,
    input_options,
    map_options,
    output_options,
    running_options,
)
from spatialkde.errors import SpatialKDEError
from spatialkde.io.output import check_picture_target, staged

if TYPE_CHECKING:
    from spatialkde.api.surface import Surface


@click.command(cls=MapCommand, short_help="Map a file of points to a GeoTIFF.")
@click.argument("source", metavar="INPUT", type=PATH)
@click.argument("target", metavar="OUTPUT", type=PATH)
@input_options
@map_options
@running_options
@output_options
@json_option
@click.pass_obj
def heatmap(
    console: Console,
    /,
    source: Path,
    target: Path,
    plot: Path | None,
    overwrite: bool,
    progress: bool | None,
    **options: Any,
) -> None:
    """Map the density of the points in INPUT to the GeoTIFF OUTPUT.

    INPUT is CSV (gzipped or not), Parquet, GeoParquet, GeoPackage, or any other vector format of
    GDAL. Coordinate columns are found by their usual names, and longitude and latitude imply
    EPSG:4326. Distances are on the ground, whatever the CRS.
    """
    from spatialkde.io.geotiff import check_geotiff_target

    target = check_geotiff_target(target, overwrite=overwrite)
    plot = plot and check_picture_target(plot, overwrite=overwrite)

    surface = _map_file(source, progress=console.progress(progress, "heatmap", 0, 0.7), **options)
    with contextlib.ExitStack() as stack:
        # The picture is put in place last, so that a failure of either file replaces neither.
        if plot is not None:
            from spatialkde.plot.raster import save_picture

            save_picture(surface, stack.enter_context(staged(plot)), source.name)
        writing = console.progress(progress, "writing", 0.7, 1)
        surface.to_file(target, overwrite=overwrite, workers=options["workers"], progress=writing)
    describe(console, surface, target, plot)


def _map_file(
    path: Path,
    *,
    x: str | None,
    y: str | None,
    crs: Any,
    layer: str | None,
    encoding: str | None,
    where: str | None,
    **options: Any,
) -> "Surface":
    from spatialkde.api.inputs import stated_ground
    from spatialkde.io.table import read_points

    frame, axes, own_crs = read_points(
        path, x=x, y=y, crs=crs, layer=layer, encoding=encoding, where=where,
        weights=options["weights"], radius=options["radius"],
    )  # fmt: skip
    crs = stated_ground(own_crs, crs).crs
    if crs is None and not (axes and axes.are_degrees):
        raise SpatialKDEError(
            f"'{path}' does not say which coordinate system it is in, and a raster cannot be "
            "placed without one. Give its EPSG code with crs=, such as crs=4326 for longitude and "
            "latitude."
        )
    named = axes._asdict() if axes else {}
    return library.heatmap(frame, **named, crs=crs, **options)
