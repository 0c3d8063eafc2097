"""The pictures that a command may make beside its output: ``--plot`` and ``--map``."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import click

from spatialkde.cli.options import PATH, together
from spatialkde.errors import SpatialKDEError
from spatialkde.io.output import check_page_target, check_picture_target, staged

if TYPE_CHECKING:
    from spatialkde.api.surface import Surface

web_options = together(
    click.option("--map", type=PATH, metavar="PAGE", help="Also make an interactive map: .html."),
    click.option(
        "--tiles", metavar="NAME",
        help="The base map of --map: a name from xyzservices, an address with {z}, or none.",
    ),
)  # fmt: skip


class Views(NamedTuple):
    """Where the picture and the web page go, if they are wanted, and the page's base map."""

    plot: Path | None
    page: Path | None
    tiles: str | None

    @classmethod
    def taken_from(cls, options: dict[str, Any], *, overwrite: bool) -> Self:
        """Remove these options from a command's, and check them before any work is done."""
        plot, page, tiles = (options.pop(name) for name in ("plot", "map", "tiles"))
        if tiles is not None and page is None:
            raise SpatialKDEError("tiles= needs map=.")
        return cls(
            plot and check_picture_target(plot, overwrite=overwrite),
            page and check_page_target(page, overwrite=overwrite),
            tiles,
        )

    @property
    def facts(self) -> dict[str, str | None]:
        """The files, for a command's result."""
        return {"picture": _name(self.plot), "map": _name(self.page)}

    @contextlib.contextmanager
    def drawn(self, surface: "Surface", hotspots: Any, title: str) -> Iterator[None]:
        """Draw them, and put them in place last, so that a failure of any file replaces none."""
        with contextlib.ExitStack() as stack:
            if self.plot is not None:
                from spatialkde.plot.raster import save_picture

                save_picture(surface, stack.enter_context(staged(self.plot)), title, hotspots)
            if self.page is not None:
                from spatialkde.plot.web import only_leaflet

                tiles = self.tiles is None or (self.tiles.lower() != "none" and self.tiles)
                page = only_leaflet(surface.explore(hotspots, tiles=tiles, title=title))
                page.save(stack.enter_context(staged(self.page)))
            yield


def _name(path: Path | None) -> str | None:
    return None if path is None else str(path)
