"""``spatialkde heatmap``."""

from pathlib import Path
from typing import Any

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
from spatialkde.cli.point_file import read_point_file
from spatialkde.cli.views import Views, web_options


@click.command(cls=MapCommand, short_help="Map a file of points to a GeoTIFF.")
@click.argument("source", metavar="INPUT", type=PATH)
@click.argument("target", metavar="OUTPUT", type=PATH)
@input_options
@map_options
@running_options
@web_options
@output_options
@json_option
@click.pass_obj
def heatmap(
    console: Console,
    /,
    source: Path,
    target: Path,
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
    views = Views.taken_from(options, overwrite=overwrite)

    points, options = read_point_file(source, **options)
    surface = library.heatmap(
        points, progress=console.progress(progress, "heatmap", 0, 0.7), **options
    )
    del points  # the room that they take is better spent on writing
    with views.drawn(surface, None, source.name):
        writing = console.progress(progress, "writing", 0.7, 1)
        surface.to_file(target, overwrite=overwrite, workers=options["workers"], progress=writing)
    describe(console, surface, target, views.facts)
