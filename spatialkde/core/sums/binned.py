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

from spatialkde.core.arrays import Floats, chunks, compact
from spatialkde.core.compiling import FINITE, FLOAT, FOUR_FLOATS, compiled, reads, writes
from spatialkde.core.job import Job
from spatialkde.core.sums.batches import BATCH
from spatialkde.core.sums.mixture import Footprint, Lattice, Mixture, scaled_distance
from spatialkde.core.sums.stencil import Stencil, fit_stencil, half_size, spline_pieces

_ORDERS = (2, 4, 6)
_SINGLE_PRECISION_FROM = 1e-3  # the tolerance from which float32 transforms are good enough
_FFT_NOISE = 16  # in machine epsilons of a tile's greatest value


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
        cost = _cost(len(mixture), lattice, reaches, order)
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


def _cost(count: int, lattice: Lattice, reaches: tuple[float, float], order: int) -> float:
    """Return about how many nanoseconds the sum takes."""
    halves = [half_size(reach, order) for reach in reaches]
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
    return float(cut.errors @ rings / (cut.values @ rings))


def _tile(nodes: int, half: int) -> int:
    """Return a tile's length along an axis: small enough for the cache, long beside its overlap."""
    return math.ceil(nodes / math.ceil(nodes / max(6 * half, 256)))


def _convolve(
    mixture: Mixture, lattice: Lattice, stencil: Stencil, order: int, tolerance: float, job: Job
) -> Floats | None:
    shape = lattice.rows, lattice.columns
    halves = [size // 2 for size in stencil.values.shape]
    unit = float(compact(mixture.heights).max()) or 1.0  # keeps any heights in float32's range

    bins = np.zeros([nodes + 2 * half for nodes, half in zip(shape, halves, strict=True)])
    x, y, dx, dy = lattice.frame
    share = _binner(order)
    for part in chunks(len(mixture), BATCH):
        centres, heights = mixture.centres[part], mixture.heights[part]
        share(centres, heights, (x, y, dx, dy), halves[0], halves[1], bins)
        job.advance(job.share / 2 * len(centres) / len(mixture))

    dtype: Any = np.dtype(np.float32 if tolerance >= _SINGLE_PRECISION_FROM else np.float64)
    tile = [_tile(nodes, half) for nodes, half in zip(shape, halves, strict=True)]
    size = [
        fft.next_fast_len(n + 2 * half, real=True) for n, half in zip(tile, halves, strict=True)
    ]
    spectra = [fft.rfft2(part.astype(dtype), size) for part in (stencil.values, stencil.errors)]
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
        values, errors = (fft.irfft2(spectrum * part, size, overwrite_x=True) for part in spectra)
        noise = _FFT_NOISE * float(np.finfo(dtype).eps * values.max())
        valid = np.s_[2 * halves[0] :, 2 * halves[1] :]
        return settle(values[valid], errors[valid], noise, unit, out[where])

    tiles = list(itertools.product(chunks(shape[0], tile[0]), chunks(shape[1], tile[1])))
    least_peak, worst_error = np.max(job.part(0.5).map(fill, tiles), axis=0)
    return out if worst_error <= tolerance * least_peak else None


@cache
def _binner(order: int) -> Callable[..., None]:
    pieces = spline_pieces(order)

    @compiled(
        reads(2, strided=True), reads(1, strided=True), FOUR_FLOATS, FLOAT, FLOAT, writes(2),
        variant=order,
    )  # fmt: skip
    def share(
        centres: Floats,
        heights: Floats,
        frame: tuple[float, ...],
        extra_rows: float,
        extra_columns: float,
        bins: Floats,
    ) -> None:
        x0, y0, dx, dy = frame
        across, down = np.empty(order), np.empty(order)
        for i in range(len(centres)):
            x = (centres[i, 0] - x0) / dx + (extra_columns + 1 - order // 2)
            y = (centres[i, 1] - y0) / dy + (extra_rows + 1 - order // 2)
            if not (0 <= x < bins.shape[1] - order + 1 and 0 <= y < bins.shape[0] - order + 1):
                continue
            column, row = int(x), int(y)
            for j in range(order):
                along_x = along_y = 0.0
                for power in range(order):
                    along_x = along_x * (x - column) + pieces[j, power]
                    along_y = along_y * (y - row) + pieces[j, power]
                across[j], down[j] = along_x, along_y * heights[i]
            for j in range(order):
                for k in range(order):
                    bins[np.uint64(row + j), np.uint64(column + k)] += down[j] * across[k]

    return share


@cache
def _settler(dtype: np.dtype[Any]) -> Callable[..., tuple[float, float]]:
    tile = reads(2, from_dtype(dtype), strided=True)

    @compiled(tile, tile, FLOAT, FLOAT, writes(2, strided=True), fastmath=FINITE, variant=dtype)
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
