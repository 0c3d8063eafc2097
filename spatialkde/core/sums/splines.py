"""Between points and lattices, by B-spline weights, in one to three dimensions."""

import itertools
import math
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numba.types import UniTuple

from spatialkde.core.arrays import Floats, Ints, chunks, unrepeated
from spatialkde.core.compiling import FINITE, INT, compiled, inlined, reads, writes
from spatialkde.core.job import Job
from spatialkde.core.simd import BLOCK, add_lanes, polynomial

_TASK = 1 << 18  # points


class Placement(NamedTuple):
    """A lattice of this `shape`, on which a point is at ``matrix @ (point - origin) + offset``."""

    origin: Floats
    matrix: Floats
    offset: Floats
    shape: tuple[int, ...]


@cache
def spline_pieces(order: int) -> Floats:
    """Return polynomials, highest power first, for the weights of a point at ``node + offset``.

    Row ``j`` gives the weight on ``node + j + 1 - order // 2``.
    """
    pieces = np.zeros((order, order))
    for j, power in itertools.product(range(order), repeat=2):
        pieces[j, power] = math.comb(order - 1, power) * sum(
            (-1) ** k * math.comb(order, k) * (order - 1 - j - k) ** power for k in range(order - j)
        )
    return pieces / math.factorial(order - 1)


def scatter(points: Floats, heights: Floats, place: Placement, order: int, job: Job) -> Floats:
    """Share each height among the nodes around its point. Points off the lattice add nothing."""
    share = _scatterer(len(place.shape), order)

    def share_out(part: slice, bins: Floats | None = None) -> Floats:
        bins = np.zeros(place.shape) if bins is None else bins
        some = np.ascontiguousarray(points[part]), np.ascontiguousarray(unrepeated(heights[part]))
        share(*some, *place, bins.reshape(-1))
        return bins

    parts = chunks(len(points), _TASK)
    if len(parts) == 1:
        return job.map(share_out, parts)[0]
    if math.prod(place.shape) < _TASK // 8:  # each part can afford its own
        return sum(job.map(share_out, parts), np.zeros(place.shape))
    bins = np.zeros(place.shape)
    for part in parts:
        share_out(part, bins)
        job.advance(job.share / len(parts))
    return bins


def gather(
    spline: Floats, cells: Floats, points: Floats, place: Placement, order: int, job: Job
) -> Floats:
    """Return a spline's value at each point, and the value of the cell that it is in.

    A cell goes by its lowest node. Both are 0 off the lattice. The result has shape (2, m).
    """
    collect, out = _gatherer(len(place.shape), order), np.empty((2, len(points)))
    spline, cells = spline.reshape(-1), cells.reshape(-1)
    job.map(
        lambda part: collect(points[part], *place, spline, cells, out[0, part], out[1, part]),
        chunks(len(points), _TASK // 8),
    )
    return out


@inlined
def _stage(
    points: Floats,
    origin: Floats,
    matrix: Floats,
    offset: Floats,
    shape: tuple[int, ...],
    pieces: tuple[tuple[float, ...], ...],
    inside: Floats,
    corners: Ints,
    weights: Floats,
) -> None:
    """For a block of points, find the lowest of each one's nodes and its weights on each axis.

    Each short loop does one thing for the whole block, so that it vectorises.
    """
    d, order, count = len(shape), len(pieces), len(points) // len(shape)
    for j in range(count):
        inside[j], corners[j] = 1.0, 0
    for axis in range(d):
        start, nodes = offset[axis] + 1 - order // 2, shape[axis]
        rests = weights[(axis * order + order - 1) * BLOCK :]
        for j in range(count):
            x = start
            for k in range(d):
                x += matrix[axis, k] * (points[j * d + k] - origin[k])
            within = (x >= 0) & (x < nodes - order + 1)
            x, inside[j] = (x, inside[j]) if within else (0.0, 0.0)
            corners[j], rests[j] = corners[j] * nodes + np.int64(x), x - np.floor(x)
        for k in range(order - 1):
            piece, line = pieces[k], weights[(axis * order + k) * BLOCK :]
            for j in range(count):
                line[j] = polynomial(piece, rests[j])
        for j in range(count):
            rests[j] = polynomial(pieces[order - 1], rests[j])


@inlined
def _row(
    row: int, shape: tuple[int, ...], order: int, weights: Floats, j: int
) -> tuple[int, float]:
    """Return how far one of a point's rows of nodes is from its lowest node, and its weight."""
    start, stride, weight = 0, 1, 1.0
    for axis in range(len(shape) - 2, -1, -1):
        stride *= shape[axis + 1]
        start += row % order * stride
        weight *= weights[(axis * order + row % order) * BLOCK + j]
        row //= order
    return start, weight


def _placement_types(d: int) -> tuple[Any, ...]:
    return reads(1), reads(2), reads(1), UniTuple(INT, d)


@cache
def _scatterer(d: int, order: int) -> Callable[..., None]:
    pieces, rows = tuple(map(tuple, spline_pieces(order).tolist())), order ** (d - 1)
    last = (d - 1) * order * BLOCK

    @compiled(
        reads(2), reads(1), *_placement_types(d), writes(1), fastmath=FINITE, variant=f"{d}_{order}"
    )
    def share(
        points: Floats,
        heights: Floats,
        origin: Floats,
        matrix: Floats,
        offset: Floats,
        shape: tuple[int, ...],
        bins: Floats,
    ) -> None:
        tops, corners = np.empty(BLOCK), np.empty(BLOCK, np.int64)
        weights, flat = np.empty(d * order * BLOCK), points.reshape(-1)
        for block in range(0, len(points), BLOCK):
            count = min(BLOCK, len(points) - block)
            some = flat[block * d : (block + count) * d]
            _stage(some, origin, matrix, offset, shape, pieces, tops, corners, weights)
            if len(heights) > 1:
                for j in range(count):
                    tops[j] *= heights[np.uint64(block + j)]
            common = heights[0] if len(heights) == 1 else 1.0
            for j in range(count):
                line = (
                    weights[last + j],
                    weights[last + BLOCK + j],
                    weights[last + 2 * BLOCK + j] if order > 2 else 0.0,
                    weights[last + 3 * BLOCK + j] if order > 2 else 0.0,
                    weights[last + 4 * BLOCK + j] if order > 4 else 0.0,
                    weights[last + 5 * BLOCK + j] if order > 4 else 0.0,
                )
                corner, top = corners[j], tops[j] * common
                for row in range(rows):
                    start, weight = _row(row, shape, order, weights, j)
                    add_lanes(bins, corner + start, line[:order], weight * top)

    return share


@cache
def _gatherer(d: int, order: int) -> Callable[..., None]:
    pieces, rows = tuple(map(tuple, spline_pieces(order).tolist())), order ** (d - 1)
    last = (d - 1) * order * BLOCK

    @compiled(
        reads(2), *_placement_types(d), reads(1), reads(1), writes(1), writes(1),
        fastmath=FINITE, variant=f"{d}_{order}",
    )  # fmt: skip
    def collect(
        points: Floats,
        origin: Floats,
        matrix: Floats,
        offset: Floats,
        shape: tuple[int, ...],
        spline: Floats,
        cells: Floats,
        values: Floats,
        of_cells: Floats,
    ) -> None:
        inside, corners = np.empty(BLOCK), np.empty(BLOCK, np.int64)
        weights, flat = np.empty(d * order * BLOCK), points.reshape(-1)
        to_cell = 0
        for nodes in shape:
            to_cell = to_cell * nodes + order // 2 - 1
        for block in range(0, len(points), BLOCK):
            count = min(BLOCK, len(points) - block)
            some = flat[block * d : (block + count) * d]
            _stage(some, origin, matrix, offset, shape, pieces, inside, corners, weights)
            for j in range(count):
                total = 0.0
                for row in range(rows):
                    start, weight = _row(row, shape, order, weights, j)
                    along = 0.0
                    for k in range(order):
                        node = np.uint64(corners[j] + start + k)
                        along += weights[last + k * BLOCK + j] * spline[node]
                    total += weight * along
                values[block + j] = total * inside[j]
                of_cells[block + j] = cells[np.uint64(corners[j] + to_cell)] * inside[j]

    return collect
