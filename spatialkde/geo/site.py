"""Where the map goes: its working CRS, its output CRS and its grid."""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from spatialkde.core.arrays import Floats, Mask, significant
from spatialkde.errors import SpatialKDEError
from spatialkde.geo.box import Box
from spatialkde.geo.census import Census, merge
from spatialkde.geo.grid import Grid, lay_grid
from spatialkde.geo.ground import Ground, same
from spatialkde.geo.projection import working_ground
from spatialkde.geo.strays import Verdict

_SAMPLE_CELLS = 64  # at whose corners a CRS is tested


class Window(NamedTuple):
    """An extent that the user chose, and the CRS that it is in."""

    box: Box
    ground: Ground

    def holds(self, xy: Floats, ground: Ground) -> Mask:
        """Say which points, given in `ground`, lie in the window."""
        middle = (self.box.left + self.box.right) / 2
        return self.box.holds(self.ground.unwrap(ground.carry(xy, self.ground), middle))


def window_of(bounds: Any, ground: Ground) -> Window:
    """Check the `bounds` option."""
    try:
        box = Box(*map(float, () if isinstance(bounds, str) else bounds))
    except (TypeError, ValueError):
        box = Box(*[math.nan] * 4)
    if ground.turn and box.left - box.right > ground.turn / 2:  # across the antimeridian
        box = box._replace(right=box.right + ground.turn)
    if not (np.isfinite(box).all() and box.left < box.right and box.bottom < box.top):
        raise SpatialKDEError(
            f"bounds={bounds!r} is not a rectangle. Give four numbers in the input's coordinates: "
            "least x, least y, greatest x, greatest y."
        )
    if ground.turn and max(-box.bottom, box.top) > ground.turn / 4:
        raise SpatialKDEError(
            f"bounds={bounds!r} cannot be degrees in {ground.name}. Give the input's coordinates: "
            "west, south, east, north."
        )
    return Window(box, ground)


@dataclass(frozen=True)
class Site:
    """The planes of a map.

    Attributes
    ----------
    work, output : Ground
        Kernels are summed in `work`. It is the `output` too, unless that is not true to scale.
    extent : Box
        Around the data, in `work`.
    partial : bool
        Whether `work` suits only the window, as the data lie too far apart for any one plane.
    """

    work: Ground
    output: Ground
    extent: Box
    partial: bool

    @property
    def span(self) -> float:
        """The longer side of `extent`, in metres."""
        left, bottom, right, top = self.extent
        return max(right - left, top - bottom) * self.work.metres

    @property
    def warp(self) -> float | None:
        """The metres in one unit of an output that is not true to scale, amid the data."""
        if self.output is self.work:
            return None
        middle = self.work.carry(self.extent.outline[4:5], self.output)
        if not (area := float(self.output.unit_areas(middle)[0])) > 0:
            raise SpatialKDEError(
                f"The points lie beyond what {self.output.name} can show. Check crs=, to_crs= and "
                "like=."
            )
        return math.sqrt(area)

    @property
    def to_output(self) -> Floats:
        """The matrix that turns a short step in `work` into one in `output`, amid the data."""
        if self.output is self.work:
            return np.eye(2)
        steps = self.extent.outline[4] + np.array([[0, 0], [1, 0], [0, 1]])
        ends = self.work.carry(steps, self.output)
        ends = self.output.unwrap(ends, ends[0, 0])
        return np.transpose(ends[1:] - ends[0])

    def grid(
        self, window: Window | None, margins: Floats, *, cell_size: float | None, radius: float
    ) -> Grid:
        """Lay cells over the window, or else over the data and these margins in `work`."""
        box, ground = window or (self.extent.grown(*margins), self.work)
        warp = self.warp
        box = ground.carry_box(box, self.output)
        return lay_grid(box, self.output, cell_size=cell_size, radius=radius, warp=warp)

    def adopt(self, template: Grid) -> Grid:
        """Return a template's grid, with what its cells measure amid these data."""
        warp = self.warp
        side = math.sqrt(template.dx * template.dy)
        size = significant(side * warp, 4) if warp else significant(side * self.output.metres, 12)
        return replace(template, cell_size=size, true_scale=warp is None)


def choose_site(
    verdict: Verdict, source: Ground, wanted: Ground | None, window: Window | None
) -> Site:
    """Choose the planes. A window changes them only if it must, so that it equals a crop."""
    cells = verdict.home
    if window is not None and len(strays := verdict.strays):
        cells = merge(
            [cells, strays[window.holds(strays.middles, source)]], len(cells) + len(strays)
        )
    work = working_ground(_samples(cells), source, wanted)
    if work is not None:
        unmoved = same(source, work)
        corners = np.vstack([cells.low, cells.high]) if unmoved else cells.corners
        return Site(work, wanted or work, Box.around(source.carry(corners, work)), partial=False)

    if window is not None and (work := working_ground(window.box.outline, window.ground, wanted)):
        return Site(work, wanted or work, window.ground.carry_box(window.box, work), partial=True)
    left, bottom, right, top = Box.around(cells.corners)
    raise SpatialKDEError(
        f"The points run from ({left:.8g}, {bottom:.8g}) to ({right:.8g}, {top:.8g}) in "
        f"{source.name}, and no flat map keeps distances true over all that. Check crs=, or map a "
        "part, up to about 3,000 km across, with bounds=."
    )


def _samples(cells: Census) -> Floats:
    return merge([cells], _SAMPLE_CELLS).corners
