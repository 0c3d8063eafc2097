"""Binning and an FFT, used only where the result proves that it kept the accuracy promise.

Beside the sum, the same transform gives a bound on each node's error (see `stencil`). Values within
their bound of 0 become 0, which clears everything out of reach. If any bound is too great, the
result is dropped and an exact method runs instead.
"""

import itertools
import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numba import from_dtype

from spatialkde.core.arrays import Floats, chunks, greatest
from spatialkde.core.compiling import FINITE, FLOAT, compiled, reads, writes
from spatialkde.core.job import Job
from spatialkde.core.sums.mixture import Mixture
from spatialkde.core.sums.plane import Footprint, Lattice, scaled_distance
from spatialkde.core.sums.splines import Placement, scatter
from spatialkde.core.sums.stencil import (
    ORDERS,
    Convolver,
    Stencil,
    fit_stencil,
    half_size,
    likely_error,
)

_SINGLE_PRECISION_FROM = 1e-3  # the tolerance from which float32 transforms are good enough


def try_sum(
    mixture: Mixture,
    lattice: Lattice,
    footprint: Footprint,
    *,
    tolerance: float,
    budget: float,
    job: Job,
) -> Floats | None:
    """Sum unstretched kernels, or return None rather than pass `tolerance` or `budget` (ns)."""

    def height_at(dy: Any, dx: Any) -> Floats:
        q = scaled_distance(footprint, dx, dy) / footprint.width_squared
        return mixture.kernel.heights(q, footprint.reach)

    reaches = footprint.half_rows(), footprint.half_columns()
    steps = min(footprint.half_chord(), footprint.half_rows()) / footprint.reach
    for order in ORDERS:
        cost = cost_of(len(mixture), lattice, footprint, order)
        if cost > budget:
            break
        if likely_error(mixture.kernel, footprint.reach, steps, order, 2) > tolerance:
            continue
        stencil = fit_stencil(height_at, reaches, order)
        out = _convolve(mixture, lattice, stencil, order, tolerance, job)
        if out is not None:
            return out
        budget -= cost
    return None


def cost_of(count: int, lattice: Lattice, footprint: Footprint, order: int = ORDERS[1]) -> float:
    """Return about how many nanoseconds the sum takes."""
    halves = [half_size(n, order) for n in (footprint.half_rows(), footprint.half_columns())]
    transformed = math.prod(
        math.ceil(nodes / _tile(nodes, half)) * (_tile(nodes, half) + 2 * half)
        for nodes, half in zip((lattice.rows, lattice.columns), halves, strict=True)
    )
    return 2e6 + count * (6 + order**2) + 20 * transformed + 300 * 4 * math.prod(halves)


def _tile(nodes: int, half: int) -> int:
    """Return a tile's length along an axis: small enough for the cache, long beside its overlap."""
    longest = max(256, min(6 * half, 400), 2 * half)
    return math.ceil(nodes / math.ceil(nodes / longest))


def _convolve(
    mixture: Mixture, lattice: Lattice, stencil: Stencil, order: int, tolerance: float, job: Job
) -> Floats | None:
    shape = lattice.rows, lattice.columns
    halves = [size // 2 for size in stencil.values.shape]
    unit = greatest(mixture.heights) or 1.0  # keeps any heights in float32's range

    x, y, dx, dy = lattice.frame
    with_margins = Placement(
        np.array([x, y]), np.array([[0, 1 / dy], [1 / dx, 0]]), np.array(halves, float),
        (shape[0] + 2 * halves[0], shape[1] + 2 * halves[1]),
    )  # fmt: skip
    bins = scatter(mixture.centres, mixture.heights, with_margins, order, job.part(0.5))

    dtype: Any = np.dtype(np.float32 if tolerance >= _SINGLE_PRECISION_FROM else np.float64)
    tile = [_tile(nodes, half) for nodes, half in zip(shape, halves, strict=True)]
    convolve = Convolver(stencil, [n + 2 * h for n, h in zip(tile, halves, strict=True)], dtype)
    settle = _settler(dtype)
    out = np.zeros(shape)

    def fill(where: tuple[slice, ...]) -> tuple[float, float]:
        near = bins[
            tuple(slice(s.start, s.stop + 2 * h) for s, h in zip(where, halves, strict=True))
        ]
        return settle(*convolve(near, 1 / unit), unit, out[where]) if near.any() else (0.0, 0.0)

    tiles = list(itertools.product(chunks(shape[0], tile[0]), chunks(shape[1], tile[1])))
    least_peak, worst_error = np.max(job.part(0.5).map(fill, tiles), axis=0)
    return out if worst_error <= tolerance * least_peak else None


@cache
def _settler(dtype: np.dtype[Any]) -> Callable[..., tuple[float, float]]:
    tiles = (reads(2, from_dtype(np.dtype(each)), strided=True) for each in (dtype, np.float32))

    @compiled(*tiles, FLOAT, FLOAT, writes(2, strided=True), fastmath=FINITE, variant=dtype)
    def settle(
        values: Floats, errors: Floats, noise: float, unit: float, out: Floats
    ) -> tuple[float, float]:
        """Keep the values that are surely above 0; return bounds on the peak and on the error."""
        least_peak = worst_error = 0.0
        for row in range(out.shape[0]):
            for column in range(out.shape[1]):
                value, bound = values[row, column], errors[row, column] + noise
                sure = value > bound
                out[row, column] = value * unit if sure else 0.0
                least_peak = max(least_peak, value - bound)
                worst_error = max(worst_error, bound if sure else bound + value)
        return least_peak, worst_error

    return settle
