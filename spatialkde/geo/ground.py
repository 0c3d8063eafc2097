"""What coordinates mean on the ground, and how to carry them from one CRS to another."""

import math
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from pyproj import CRS, Transformer
from pyproj.exceptions import CRSError, ProjError

from spatialkde.core.arrays import Floats, chunks
from spatialkde.core.job import Job
from spatialkde.errors import SpatialKDEError
from spatialkde.geo.box import Box

_TASK = 1 << 16  # points to transform at a time
_STEP = 10.0  # metres; long beside PROJ's round-off, and short beside the earth's curve


@dataclass(frozen=True)
class Ground:
    """A coordinate system, with x east and y north whatever its own axis order.

    Attributes
    ----------
    crs : pyproj.CRS or None
    metres : float
        The nominal length of one unit: at the equator for degrees, and 1 without a CRS.
    turn : float or None
        The units in a full circle, where coordinates are angles.
    """

    crs: CRS | None = field(compare=False)
    metres: float
    turn: float | None
    _definition: str

    @cached_property
    def name(self) -> str:
        """The CRS in a few words."""
        if self.crs is None:
            return "no CRS"
        code = self.crs.to_authority(min_confidence=100)
        if code:
            return f"{':'.join(code)} ({self.crs.name})"
        return self.crs.srs if self.crs.name == "unknown" else self.crs.name

    @cached_property
    def unit(self) -> str:
        """The name of the coordinates' unit."""
        return "unit" if self.crs is None else str(self.crs.axis_info[0].unit_name)

    @cached_property
    def geodetic(self) -> "Ground | None":
        """The longitudes and latitudes beneath, unless this is a plane with no place on earth."""
        beneath = self.crs and self.crs.geodetic_crs
        return ground_of(beneath) if beneath else None

    def carry(self, xy: Floats, to: "Ground", job: Job | None = None) -> Floats:
        """Transform points. Those that have no place in the other CRS become infinite."""
        transformer = _transformer(self, to)
        if transformer is None:
            return xy
        out = np.empty(xy.shape)

        def carry_part(part: slice) -> None:
            out[part, 0], out[part, 1] = transformer.transform(xy[part, 0], xy[part, 1])

        (job or Job()).map(carry_part, chunks(len(xy), _TASK))
        return out

    def carry_box(self, box: Box, to: "Ground") -> Box:
        """Return the least box that holds this one. Across the antimeridian, it runs past 180°."""
        transformer = _transformer(self, to)
        if transformer is None:
            return box
        moved = Box(*transformer.transform_bounds(*box, densify_pts=200))
        if to.turn and moved.right < moved.left:
            moved = moved._replace(right=moved.right + to.turn)
        # PROJ follows only the edges, which hold nothing if the box is torn or turned inside out.
        slack = 1e-3 * (moved.right - moved.left)
        if not (
            np.isfinite(moved).all()
            and moved.holds(self.carry_near(box.mesh, to, moved), slack, slack).all()
        ):
            raise SpatialKDEError(
                f"The map reaches beyond what {to.name} can show. Give smaller bounds=, or a CRS "
                "that holds it all, such as to_crs=4326."
            )
        return moved

    def carry_near(self, xy: Floats, to: "Ground", box: Box) -> Floats:
        """Transform points, with longitudes on the same side of the antimeridian as `box`."""
        return to.unwrap(self.carry(xy, to), (box.left + box.right) / 2)

    def unwrap(self, xy: Floats, near: Floats | float) -> Floats:
        """Return the points with each longitude moved, by whole turns, to be `near` this one."""
        if self.turn is None:
            return xy
        with np.errstate(invalid="ignore"):  # an infinite longitude becomes NaN
            turns = np.round((xy[:, 0] - near) / self.turn)
            return np.column_stack([xy[:, 0] - turns * self.turn, xy[:, 1]])

    def metric(self, xy: Floats) -> Floats:
        """Return G, shape (n, 2, 2): a small step v from each point is √(vᵀGv) metres long.

        It is NaN where the coordinates are no place on earth.
        """
        if self.geodetic is None:
            return np.broadcast_to(np.eye(2) * self.metres**2, (len(xy), 2, 2))
        step = _STEP / self.metres
        ends = xy + np.array([[[0.5, 0]], [[-0.5, 0]], [[0, 0.5]], [[0, -0.5]]]) * step
        with np.errstate(invalid="ignore"):
            space = self.geodetic._in_space(self.carry(ends.reshape(-1, 2), self.geodetic))
        space = space.reshape(2, 2, -1, 3)
        tangents = (space[:, 0] - space[:, 1]) / step
        metric: Floats = np.einsum("ink,jnk->nij", tangents, tangents)
        return metric

    def unit_areas(self, xy: Floats) -> Floats:
        """Return the square metres in a square unit at each point."""
        (xx, xy_), (_, yy) = self.metric(xy).transpose(1, 2, 0)
        areas: Floats = np.sqrt(np.abs(xx * yy - xy_ * xy_))
        return areas

    @cached_property
    def _semi_axes(self) -> tuple[float, float]:
        assert self.crs is not None
        assert self.crs.ellipsoid is not None
        return self.crs.ellipsoid.semi_major_metre, self.crs.ellipsoid.semi_minor_metre

    def _in_space(self, angles: Floats) -> Floats:
        """Place longitudes and latitudes on the ellipsoid, in metres from its centre."""
        assert self.turn is not None
        a, b = self._semi_axes
        longitude, latitude = angles.T * (math.tau / self.turn)
        cos, sin = np.cos(latitude), np.sin(latitude)
        scale = 1 / np.hypot(a * cos, b * sin)
        ring = a * a * cos * scale
        return np.column_stack(
            [ring * np.cos(longitude), ring * np.sin(longitude), b * b * sin * scale]
        )


NO_CRS = Ground(None, 1.0, None, "")


def ground_of(crs: Any, argument: str = "crs") -> Ground:
    """Read a CRS in any form that pyproj takes, or None."""
    if crs is None:
        return NO_CRS
    try:
        if not isinstance(crs, str | int):
            crs = CRS.from_user_input(crs).srs
        return _ground(crs)
    except CRSError:
        raise SpatialKDEError(
            f"{argument}={crs!r} is not a two-dimensional coordinate system. Give an EPSG code, "
            "such as 4326 for longitude and latitude."
        ) from None


def same(one: Ground, other: Ground) -> bool:
    """Say whether coordinates mean the same in both."""
    if one.crs is None or other.crs is None:
        return one.crs is other.crs
    return one == other or one.crs.equals(other.crs, ignore_axis_order=True)


@lru_cache(maxsize=64)
def _ground(definition: str | int) -> Ground:
    crs = CRS.from_user_input(definition)
    if len(crs.axis_info) < 2 or crs.is_geocentric:
        raise CRSError(str(definition))
    if len(crs.axis_info) > 2:
        crs = crs.to_2d()
    factor = crs.axis_info[0].unit_conversion_factor
    if crs.is_geographic and crs.ellipsoid:
        turn = float(round(math.tau / factor, 6))
        return Ground(crs, factor * crs.ellipsoid.semi_major_metre, turn, crs.srs)
    return Ground(crs, factor or 1.0, None, crs.srs)


@lru_cache(maxsize=64)
def _transformer(source: Ground, target: Ground) -> Transformer | None:
    if same(source, target):
        return None
    try:
        return Transformer.from_crs(source.crs, target.crs, always_xy=True)
    except (CRSError, ProjError):
        raise SpatialKDEError(
            f"Coordinates in {source.name} cannot be carried to {target.name}. Both need a place "
            "on earth: crs= gives plain coordinates one, and a raster for like= must have its own."
        ) from None
