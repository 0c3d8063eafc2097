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
from scipy import fft

from spatialkde.core.arrays import Floats, Ints, chunks, unrepeated
from spatialkde.core.compiling import FINITE, FLOAT, FOUR_FLOATS, INT, compiled, reads, writes
from spatialkde.core.job import Job
from spatialkde.core.simd import BLOCK, LANES, add_lanes, polynomial
from spatialkde.core.sums.batches import BATCH
from spatialkde.core.sums.mixture import Footprint, Lattice, Mixture, scaled_distance
from spatialkde.core.sums.stencil import Stencil, fit_stencil, half_size, spline_pieces

_ORDERS = (2, 4, 6)
_SINGLE_PRECISION_FROM = 1e-3  # the tolerance from which float32 transforms are good enough
_FFT_NOISE = 32  # in units of the last place of a tile's greatest value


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
    for order in _ORDERS:
        cost = cost_of(len(mixture), lattice, footprint, order)
        if cost > budget:
            break
        if _likely_error(mixture, footprint, order) > tolerance:
            continue
        stencil = fit_stencil(height_at, reaches, order)
        out = _convolve(mixture, lattice, stencil, order, tolerance, job)
        if out is not None:
            return out
        budget -= cost
    return None


def cost_of(count: int, lattice: Lattice, footprint: Footprint, order: int = _ORDERS[1]) -> float:
    """Return about how many nanoseconds the sum takes."""
    halves = [half_size(n, order) for n in (footprint.half_rows(), footprint.half_columns())]
    transformed = math.prod(
        math.ceil(nodes / _tile(nodes, half)) * (_tile(nodes, half) + 2 * half)
        for nodes, half in zip((lattice.rows, lattice.columns), halves, strict=True)
    )
    return 2e6 + count * (6 + order**2) + 20 * transformed + 300 * 4 * math.prod(halves)


def _likely_error(mixture: Mixture, footprint: Footprint, order: int) -> float:
    """Estimate the bound for evenly spread centres, from a cut across the kernel's narrow way."""
    reach = min(footprint.half_chord(), footprint.half_rows())
    cut = fit_stencil(
        lambda dx: mixture.kernel.heights((dx * footprint.reach / reach) ** 2, footprint.reach),
        (reach,),
        order,
    )
    rings = np.abs(np.arange(len(cut.values)) - len(cut.values) // 2) + 0.25
    # A rim errs across itself alone, as the cut does. A smooth kernel errs along both axes.
    caution = 1 if mixture.kernel.compact else 2.5
    return caution * float(cut.errors @ rings / (cut.values @ rings))


def _tile(nodes: int, half: int) -> int:
    """Return a tile's length along an axis: small enough for the cache, long beside its overlap."""
    longest = max(256, min(6 * half, 400), 2 * half)
    return math.ceil(nodes / math.ceil(nodes / longest))


def _bin(mixture: Mixture, lattice: Lattice, halves: list[int], order: int, job: Job) -> Floats:
    """Share each height among the nodes around it, on the lattice with these margins."""
    rows, columns = lattice.rows + 2 * halves[0], lattice.columns + 2 * halves[1]
    # A last, spare line takes the idle lanes of the last node's vector.
    bins = np.zeros(rows * columns + LANES)
    offsets = halves[1] + 1.0 - order // 2, halves[0] + 1.0 - order // 2
    share = _binner(order)
    for part in chunks(len(mixture), BATCH):
        centres, heights = mixture.centres[part], mixture.heights[part]
        share(
            centres, heights, lattice.frame, *offsets, rows, columns,
            np.empty((2 * order + 3) * BLOCK), np.empty(BLOCK, np.int64), bins,
        )  # fmt: skip
        job.advance(job.share * len(centres) / len(mixture))
    return bins[:-LANES].reshape(rows, columns)


def _convolve(
    mixture: Mixture, lattice: Lattice, stencil: Stencil, order: int, tolerance: float, job: Job
) -> Floats | None:
    shape = lattice.rows, lattice.columns
    halves = [size // 2 for size in stencil.values.shape]
    unit = float(unrepeated(mixture.heights).max()) or 1.0  # keeps any heights in float32's range

    bins = _bin(mixture, lattice, halves, order, job.part(0.5))

    dtype: Any = np.dtype(np.float32 if tolerance >= _SINGLE_PRECISION_FROM else np.float64)
    tile = [_tile(nodes, half) for nodes, half in zip(shape, halves, strict=True)]
    size = [
        fft.next_fast_len(n + 2 * half, real=True) for n, half in zip(tile, halves, strict=True)
    ]
    of_values = fft.rfft2(stencil.values.astype(dtype), size)
    of_errors = fft.rfft2(stencil.errors.astype(np.float32), size)  # a bound needs few digits
    settle = _settler(dtype)
    out = np.zeros(shape)

    def fill(where: tuple[slice, ...]) -> tuple[float, float]:
        near = bins[
            tuple(slice(s.start, s.stop + 2 * h) for s, h in zip(where, halves, strict=True))
        ]
        if not near.any():
            return 0.0, 0.0
        padded = np.zeros(size, dtype)
        np.multiply(near, 1 / unit, out=padded[: near.shape[0], : near.shape[1]], casting="unsafe")
        spectrum = fft.rfft2(padded)
        del padded  # each thread holds as few tiles as it can
        errors = fft.irfft2(np.multiply(spectrum, of_errors, dtype=np.complex64), size)
        spectrum *= of_values
        values = fft.irfft2(spectrum, size, overwrite_x=True)
        noise = _FFT_NOISE * sum(float(np.spacing(part.max())) for part in (values, errors))
        valid = np.s_[2 * halves[0] :, 2 * halves[1] :]
        return settle(values[valid], errors[valid], noise, unit, out[where])

    tiles = list(itertools.product(chunks(shape[0], tile[0]), chunks(shape[1], tile[1])))
    least_peak, worst_error = np.max(job.part(0.5).map(fill, tiles), axis=0)
    return out if worst_error <= tolerance * least_peak else None


@cache
def _binner(order: int) -> Callable[..., None]:
    pieces = tuple(map(tuple, spline_pieces(order).tolist()))

    @compiled(
        reads(2, strided=True), reads(1, strided=True), FOUR_FLOATS, FLOAT, FLOAT, INT, INT,
        writes(1), writes(1, INT), writes(1),
        fastmath=FINITE, variant=order,
    )  # fmt: skip
    def share(
        centres: Floats,
        heights: Floats,
        frame: tuple[float, ...],
        extra_columns: float,
        extra_rows: float,
        rows: int,
        columns: int,
        staged: Floats,
        corners: Ints,
        bins: Floats,
    ) -> None:
        x0, y0, dx, dy = frame
        across, down = staged[: order * BLOCK], staged[order * BLOCK : 2 * order * BLOCK]
        xs, ys, tops = staged[-3 * BLOCK :], staged[-2 * BLOCK :], staged[-BLOCK:]
        # Each short loop does one thing for a whole block, so that it vectorises.
        for block in range(0, len(centres), BLOCK):
            count = min(BLOCK, len(centres) - block)
            for j in range(count):
                i = np.uint64(block + j)
                xs[j], ys[j], tops[j] = centres[i, 0], centres[i, 1], heights[i]
            for j in range(count):
                x, y = (xs[j] - x0) / dx + extra_columns, (ys[j] - y0) / dy + extra_rows
                inside = (x >= 0) & (x < columns - order + 1) & (y >= 0) & (y < rows - order + 1)
                x, y, tops[j] = (x, y, tops[j]) if inside else (0.0, 0.0, 0.0)
                xs[j], ys[j] = x - np.floor(x), y - np.floor(y)
                corners[j] = np.int64(np.floor(y) * columns + np.floor(x))
            for k in range(order):
                piece, along_x, along_y = pieces[k], across[k * BLOCK :], down[k * BLOCK :]
                for j in range(count):
                    along_x[j] = polynomial(piece, xs[j])
                for j in range(count):
                    along_y[j] = polynomial(piece, ys[j]) * tops[j]
            for j in range(count):
                line = (
                    across[j],
                    across[BLOCK + j],
                    across[2 * BLOCK + j] if order > 2 else 0.0,
                    across[3 * BLOCK + j] if order > 2 else 0.0,
                    across[4 * BLOCK + j] if order > 4 else 0.0,
                    across[5 * BLOCK + j] if order > 4 else 0.0,
                    0.0,
                    0.0,
                )
                for k in range(order):
                    add_lanes(bins, corners[j] + k * columns, line, down[k * BLOCK + j])

    return share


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
