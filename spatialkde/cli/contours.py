"""``spatialkde contours``."""

import re
from pathlib import Path
from typing import Any

import click

from spatialkde.cli.console import Console, json_option
from spatialkde.cli.options import PATH, number_or_text, overwrite_option
from spatialkde.cli.polygons import describe_polygons


def _several(text: str) -> list[float | str]:
    if re.search(r"(?<![\d.])[1-9]\d{0,2},\d{3}(?!\d)", text):
        raise ValueError(f"'{text}' may be one number or two. Write 2500 for one, or '2, 500'.")
    return [number_or_text(each) for each in text.split(",")]


@click.command(short_help="Outline the densest parts of a raster.")
@click.argument("raster", type=PATH)
@click.argument("target", metavar="OUTPUT", type=PATH)
@click.option(
    "--mass", type=_several, metavar="SHARES", multiple=True,
    help="The least areas that hold these shares of the map. By default 0.5,0.8,0.95.",
)  # fmt: skip
@click.option(
    "--area", type=_several, metavar="AREAS", multiple=True,
    help="The densest parts of these sizes (2km2,50ha), or of these shares of the map.",
)  # fmt: skip
@click.option(
    "--levels", type=_several, metavar="VALUES", multiple=True, help="In the map's units."
)
@overwrite_option
@json_option
@click.pass_obj
def contours(console: Console, /, raster: Path, target: Path, overwrite: bool, **cuts: Any) -> None:
    """Write the parts of RASTER that are above some levels to OUTPUT, a row for each level.

    RASTER is from `spatialkde heatmap`. OUTPUT ends in .gpkg, .geojson, .parquet or .csv.
    """
    from spatialkde.api.surface import open_surface
    from spatialkde.io.features import check_features_target, write_features

    target, surface = check_features_target(target, overwrite=overwrite), open_surface(raster)
    given = {
        name: [each for some in lists for each in some] for name, lists in cuts.items() if lists
    }
    table = surface.contours(**given)
    write_features(table, target)
    describe_polygons(console, "contours", table, surface, target, {})
