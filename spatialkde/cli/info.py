"""``spatialkde info``."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from spatialkde.cli.console import Console, json_option
from spatialkde.cli.options import PATH

if TYPE_CHECKING:
    from spatialkde.api.surface import Surface


@click.command(short_help="Say what a raster holds and how it was made.")
@click.argument("raster", type=PATH)
@json_option
@click.pass_obj
def info(console: Console, /, raster: Path) -> None:
    """Say what the GeoTIFF RASTER holds, and how spatialkde made it."""
    from spatialkde.api.surface import open_surface

    describe(console, open_surface(raster), raster, {"picture": None, "map": None})


def describe(
    console: Console, surface: "Surface", path: Path, views: dict[str, str | None]
) -> None:
    """Print a stored map's summary as the command's result."""
    from spatialkde.io.tags import facts_of

    summary = repr(surface).partition("\n")[2]
    files = " and ".join(str(file) for file in (path, *views.values()) if file)
    facts = {
        "path": str(path),
        **views,
        "crs": surface.crs and surface.crs.to_string(),
        "shape": surface.values.shape,
        "bounds": surface.bounds,
        "label": surface.label,
        "peak": surface.peak,
        "total": surface.total,
    }
    console.result(f"{files}\n{summary}", facts | facts_of(surface))
