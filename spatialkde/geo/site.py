"""Where the map goes: its working CRS, its output CRS and its grid."""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from spatialkde.core.arrays import Floats, Mask, significant, weighted_quantile
from spatialkde.errors import SpatialKDEError
from spatialkde.geo.box import DEGREES, Box
from spatialkde.geo.census import Census, merge
from spatialkde.geo.grid import Grid, lay_grid
from spatialkde.geo.ground import Ground, same
from spatialkde.geo.projection import working_ground
from spatialkde.geo.strays import Verdict

_SAMPLE_CELLS = 64  # at whose corners a CRS is tested
_HUDDLE_ROWS, _HUDDLE_SPAN = 5, 5.0  # so many points within so many units are taken for degrees
_MOST_WARP = 4  # the factor by which an output's scale may differ from that amid the data


class Window(NamedTuple):
    """An extent that the user chose, and the CRS that it is in."""

    box: Box
    ground: Ground

    def holds(self, xy: Floats, ground: Ground) -> Mask:
        """Say which points, given in `ground`, lie in the window."""
        return self.box.holds(ground.carry_near(xy, self.ground, self.box))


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
    def warp(self) -> float | None:
        """The metres in one unit of an output that is not true to scale, amid the data."""
        if self.output is self.work:
            return None
        return math.sqrt(
            self.output.unit_areas(self.work.carry(self.extent.centre, self.output))[0]
        )

    @property
    def to_output(self) -> Floats:
        """The matrix that turns a short step in `work` into one in `output`, amid the data."""
        if self.output is self.work:
            return np.eye(2)
        ends = self._in_output(self.extent.centre + np.array([[0, 0], [1, 0], [0, 1]]))
        return np.transpose(ends[1:] - ends[0])

    def check_output(self, margins: Floats) -> None:
        """Refuse an output CRS that has a pole, a seam or its end among the kernels."""
        if self.output is self.work:
            return
        mesh = self.extent.grown(*margins).mesh
        with np.errstate(invalid="ignore", divide="ignore"):
            expected = np.hypot(*(self.to_output @ np.diff(mesh, axis=0).T))
            ratios = np.hypot(*np.diff(self._in_output(mesh), axis=0).T) / expected
        if not ((ratios < _MOST_WARP) & (ratios > 1 / _MOST_WARP)).all():
            raise SpatialKDEError(
                f"The points lie at a pole, a seam or the end of {self.output.name}, which would "
                "tear the map. Leave out to_crs= and like=, or give a local CRS."
            )

    def _in_output(self, xy: Floats) -> Floats:
        middle = Box.around(self.work.carry(self.extent.centre, self.output))
        return self.work.carry_near(xy, self.output, middle)

    def grid(
        self, window: Window | None, margins: Floats, *, cell_size: float | None, radius: float
    ) -> Grid:
        """Lay cells over the window, or else over the data and these margins in `work`."""
        box, ground = window or (self.extent.grown(*margins), self.work)
        box = ground.carry_box(box, self.output)
        return lay_grid(box, self.output, cell_size=cell_size, radius=radius, warp=self.warp)

    def adopt(self, template: Grid) -> Grid:
        """Return a template's grid, with what its cells measure amid these data."""
        warp = self.warp
        side = math.sqrt(template.dx * template.dy)
        size = significant(side * warp, 4) if warp else significant(side * self.output.metres, 12)
        return replace(template, cell_size=size, true_scale=warp is None)


def check_plausible(census: Census, ground: Ground, window: Window | None) -> None:
    """Refuse points that could be mapped, but surely not where the user means."""
    if ground.geodetic is None:
        return
    if census.zero_zero.all():
        if window is None or not window.holds(census.low, ground).all():
            raise SpatialKDEError(
                f"All {census.rows.sum():,.0f} rows are at 0,0, which marks a missing geocode. If "
                "it is their true place, give bounds= around it."
            )
        return
    placed = census[~census.zero_zero]
    box = placed.box
    huddled = 0 < box.span < _HUDDLE_SPAN and placed.rows.sum() >= _HUDDLE_ROWS
    if huddled and not ground.turn and DEGREES.covers(box):
        raise SpatialKDEError(
            f"The points, such as ({box.left:.6g}, {box.bottom:.6g}), look like degrees, but their "
            f"CRS is {ground.name}. Say crs=4326. To choose the map's CRS, use to_crs=."
        )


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
        extent = cells.box if same(source, work) else Box.around(source.carry(cells.corners, work))
        return Site(work, wanted or work, extent, partial=False)

    if window is not None and (work := working_ground(window.box.mesh, window.ground, wanted)):
        return Site(work, wanted or work, window.ground.carry_box(window.box, work), partial=True)
    middle = [
        weighted_quantile(axis, cells.rows, share)
        for corner, share in ((cells.low, 0.1), (cells.high, 0.9))
        for axis in corner.T
    ]
    raise SpatialKDEError(
        f"The points span {_in_words(cells.box)} in {source.name}, and no flat map "
        f"keeps distances true over all that. Most lie in {_in_words(Box(*middle))}. Check crs=, "
        "mend the far rows, or map a part, up to about 3,000 km across, with bounds=."
    )


def _in_words(box: Box) -> str:
    return f"x {box.left:.8g} to {box.right:.8g}, y {box.bottom:.8g} to {box.top:.8g}"


def _samples(cells: Census) -> Floats:
    return merge([cells], _SAMPLE_CELLS).corners
