"""Polygons on the ground: tracing them on a grid, measuring them, and carrying them elsewhere."""

from typing import Any

import contourpy
import numpy as np
import shapely
from numpy.typing import NDArray

from spatialkde.core.arrays import Floats, Ints
from spatialkde.errors import SpatialKDEError
from spatialkde.geo.grid import Grid
from spatialkde.geo.ground import Ground, ground_of, same

Shapes = NDArray[np.object_]
"""An array of shapely geometries."""


def trace(values: Floats, level: float, grid: Grid, rows: slice, columns: slice) -> Shapes:
    """Return the valid polygons where the values of a window of cells are above a level."""
    x, y, heights = grid.x[columns], grid.y[rows], values
    if max(np.fmax.reduce(edge, None) for edge in (values[[0, -1]], values[:, [0, -1]])) > level:
        # A cell's value holds out to the window's edge, half a cell past the last centre.
        x = np.concatenate([x[:1] - grid.dx / 2, x, x[-1:] + grid.dx / 2])
        y = np.concatenate([y[:1] + grid.dy / 2, y, y[-1:] - grid.dy / 2])
        heights = np.pad(values, 1, "edge")
    elif min(values.shape) < 3:
        return np.empty(0, object)
    tracer = contourpy.contour_generator(
        x, y[::-1], heights[::-1], fill_type=contourpy.FillType.ChunkCombinedOffsetOffset
    )
    (points,), (rings,), (parts,) = tracer.filled(level, np.inf)  # type: ignore[misc]
    if points is None:
        return np.empty(0, object)
    lines = shapely.linearrings(points, indices=_owners(rings))
    return _mended(shapely.polygons(lines, indices=_owners(parts)))


def _owners(offsets: Any) -> Ints:
    return np.arange(len(offsets) - 1).repeat(offsets[1:] - offsets[:-1])


def polygons_of(shapes: Any) -> Shapes:
    """Return the polygons among the parts of geometries."""
    parts: Shapes = shapely.get_parts(shapely.get_parts(shapes))
    return parts[np.flatnonzero(shapely.area(parts))]


def _mended(polygons: Shapes) -> Shapes:
    """Part the rings that touch themselves, as one does through a value exactly at its level."""
    invalid = ~shapely.is_valid(polygons)
    if not invalid.any():
        return polygons
    return np.append(polygons[~invalid], polygons_of(shapely.make_valid(polygons[invalid])))


def as_one(polygons: Shapes) -> Any:
    """Return polygons that do not overlap as one valid geometry."""
    whole = polygons[0] if len(polygons) == 1 else shapely.MultiPolygon(polygons.tolist())
    return whole if whole.is_valid else shapely.union_all(polygons)


def square_metres(shapes: Shapes, grid: Grid) -> Floats:
    """Return the true area of shapes that lie on a grid."""
    if grid.true_scale:
        return np.asarray(shapely.area(shapes) * grid.ground.metres**2)
    ((longitude, latitude),) = grid.ground.carry(grid.box.centre, ground_of(4326))
    plane = ground_of(f"+proj=laea +datum=WGS84 +lon_0={longitude} +lat_0={latitude}")
    return np.asarray(
        shapely.area(shapely.transform(shapes, lambda xy: grid.ground.carry(xy, plane)))
    )


def carry_shapes(shapes: Shapes, source: Ground, target: Ground, near: float) -> Shapes:
    """Transform polygons. Longitudes come out within half a turn of `near`, so one may be cut."""
    if not len(shapes) or (same(source, target) and not target.turn):
        return shapes
    xy, owners = shapely.get_coordinates(shapes, return_index=True)
    moved = source.carry(xy, target)
    if target.turn:  # keep each shape in one piece, beside its own first point
        firsts = target.unwrap(moved[np.searchsorted(owners, owners)], near)
        moved = target.unwrap(moved, firsts[:, 0])
    _check_whole(xy, source, moved, target, owners)
    shapes = shapely.set_coordinates(shapes.copy(), moved)
    for k in np.flatnonzero(~shapely.is_valid(shapes)):  # where a ring all but touched itself
        shapes[k] = as_one(polygons_of(shapely.make_valid(shapes[k])))
    if target.turn:
        for k in np.unique(owners[np.abs(moved[:, 0] - near) > target.turn / 2]):
            shapes[k] = _cut_at_the_seam(shapes[k], near, target.turn)
    return shapes


def shapes_in(table: Any, target: Ground, near: float) -> Shapes:
    """Do as `carry_shapes` for a GeoDataFrame, which is taken to be there if it has no CRS."""
    source = target if table.crs is None else ground_of(table.crs)
    return carry_shapes(np.asarray(table.geometry.array), source, target, near)


def _check_whole(xy: Floats, source: Ground, moved: Floats, target: Ground, owners: Ints) -> None:
    """Refuse shapes that a seam or a pole tears open: an edge's middle then lands far from it."""
    with np.errstate(invalid="ignore"):
        lengths = np.hypot(*np.diff(moved, axis=0).T) * (np.diff(owners) == 0)
        k = int(np.nan_to_num(lengths, nan=np.inf).argmax())
        middle = target.unwrap(source.carry(xy[k : k + 2].mean(axis=0)[None], target), moved[k, 0])
        whole = np.hypot(*(middle[0] - moved[k : k + 2].mean(axis=0))) < lengths[k] / 4
    if not (whole and np.isfinite(moved).all()) or (target.turn and lengths[k] > target.turn / 2):
        raise SpatialKDEError(
            f"An outline lies on a pole or a seam of {target.name}, which would tear it. Give "
            "to_crs= a local CRS."
        )


def _cut_at_the_seam(shape: Any, near: float, turn: float) -> Any:
    world = shapely.box(near - turn / 2, -turn, near + turn / 2, turn)
    copies = [
        shapely.transform(shape, lambda xy, k=k: xy + np.array([k * turn, 0])) for k in (-1, 0, 1)
    ]
    return as_one(polygons_of(shapely.intersection(copies, world)))
