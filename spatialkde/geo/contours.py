"""The parts of a map that are above a level, and the levels that hold a mass or an area."""

from typing import Literal, NamedTuple

import numpy as np

from spatialkde.core.arrays import Floats, level_holding
from spatialkde.geo.polygons import Shapes, as_one, square_metres, trace
from spatialkde.geo.raster import Raster
from spatialkde.geo.units import PER_CELL

_TIE = 1 - 1e-9  # cells that tie with a level are above it, however their round-off falls
_MOST_TRIES = 10


class Cut(NamedTuple):
    """Where to cut a map: at shares of its mass or its area, at areas in m², or at levels."""

    by: Literal["mass", "area", "m2", "levels"]
    amounts: Floats


USUAL_CUT = Cut("mass", np.array([0.5, 0.8, 0.95]))


class Contours(NamedTuple):
    """For each level that any cell is above: that part's shape, share of the mass, and m²."""

    levels: Floats
    shapes: Shapes
    masses: Floats
    areas: Floats


class _Heated(NamedTuple):
    """The `values` above 0, their cells' m² and masses, and the `whole` m² that has an answer."""

    values: Floats
    areas: Floats
    masses: Floats
    whole: float


def levels_of(raster: Raster, cut: Cut) -> Floats:
    """Return the levels that a cut asks for. No area can be more than the ground that is not 0."""
    return _levels(raster, cut, _heated_cells(raster))


def _levels(raster: Raster, cut: Cut, heated: _Heated) -> Floats:
    if cut.by == "levels":
        return cut.amounts
    values, areas, masses, whole = heated
    if not len(values):
        return np.zeros(len(cut.amounts))
    if cut.by == "mass":
        return level_holding(values, masses, cut.amounts) * _TIE
    # An outline runs between the cells' centres, so it holds less than they do. Make up for that.
    wanted = asked = cut.amounts * (whole if cut.by == "area" else 1)
    gains, ratios = np.ones((2, len(wanted)))
    for _ in range(_MOST_TRIES):
        levels = level_holding(values, areas, asked / areas.sum()) * _TIE
        before, ratios = ratios, square_metres(_shapes(raster, levels), raster.grid) / wanted
        if (np.abs(ratios - 1) < 0.005).all():
            break
        gains[(ratios - 1) * (before - 1) < 0] /= 2
        asked = asked / ratios.clip(0.25, 4) ** gains
    return levels


def make_contours(raster: Raster, cut: Cut) -> Contours:
    """Trace the map at each level."""
    heated = _heated_cells(raster)
    levels = _levels(raster, cut, heated)
    levels = levels[levels < raster.peak]
    shapes, values, masses = _shapes(raster, levels), heated.values, heated.masses
    held = np.array([masses[values > level].sum() / masses.sum() for level in levels])
    return Contours(levels, shapes, held, square_metres(shapes, raster.grid))


def _shapes(raster: Raster, levels: Floats) -> Shapes:
    shapes, everything = np.empty(len(levels), object), slice(None)
    for k, level in enumerate(levels):
        shapes[k] = as_one(trace(raster.values, level, raster.grid, everything, everything))
    return shapes


def _heated_cells(raster: Raster) -> _Heated:
    found, whole = [], 0.0
    for band in raster.grid.bands:
        values = raster.values[band]
        areas, heated = np.broadcast_to(raster.grid.areas(band), values.shape), values > 0
        found.append((values[heated], areas[heated]))
        whole += areas.sum(where=~np.isnan(values))
    values, areas = (np.concatenate(each) for each in zip(*found, strict=True))
    return _Heated(values, areas, values if raster.units in PER_CELL else values * areas, whole)
