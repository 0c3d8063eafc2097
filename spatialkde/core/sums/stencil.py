"""A kernel as a spline on a lattice, with a bound on how wrong that is.

Binning shares each height among nearby nodes by B-spline weights. Convolving those with the
spline's coefficients gives each kernel's *interpolating spline* in its place. B-spline weights are
never negative, so convolving them with the error's envelope bounds the error at every node.

To be read *between* the nodes, the result must itself be a spline's coefficients. The stencil is
then fitted twice over, and its envelope holds for the whole cell above each node.
"""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import fft, ndimage

from spatialkde.core.arrays import Floats
from spatialkde.core.kernels import Kernel
from spatialkde.core.sums.splines import spline_pieces

ORDERS = (2, 4, 6)

_OFFSETS = (0.0, 0.25, 0.5, 0.75)  # where between two nodes the error is measured
_BETWEEN_OFFSETS = 1.5  # how much greater it can be elsewhere: up to 4/3, beside a kink
_FFT_NOISE = 32  # in units of the last place of a result's greatest value


@dataclass(frozen=True)
class Stencil:
    """What a unit on the middle node adds to the nodes around it, and to their error bounds."""

    values: Floats
    errors: Floats


class Convolver:
    """Applies a stencil by FFT, to bins of up to a given shape."""

    def __init__(self, stencil: Stencil, shape: Sequence[int], dtype: Any = np.float64) -> None:
        self._size = [fft.next_fast_len(nodes, real=True) for nodes in shape]
        self._overlap = [nodes - 1 for nodes in stencil.values.shape]
        self._dtype = dtype
        self._of_values = fft.rfftn(stencil.values.astype(dtype), self._size)
        # A bound needs few digits.
        self._of_errors = fft.rfftn(stencil.errors.astype(np.float32), self._size)

    def __call__(self, bins: Floats, factor: float) -> tuple[Floats, Floats, float]:
        """Return values and error bounds for ``factor * bins``, and the transforms' own noise.

        They cover the nodes that are half a stencil or more from the edge.
        """
        padded = np.zeros(self._size, self._dtype)
        np.multiply(bins, factor, out=padded[tuple(map(slice, bins.shape))], casting="unsafe")
        spectrum = fft.rfftn(padded)
        del padded  # each thread holds as few arrays as it can
        errors = fft.irfftn(np.multiply(spectrum, self._of_errors, dtype=np.complex64), self._size)
        spectrum *= self._of_values
        values = fft.irfftn(spectrum, self._size, overwrite_x=True)
        noise = _FFT_NOISE * sum(float(np.spacing(part.max())) for part in (values, errors))
        inner = tuple(map(slice, self._overlap, bins.shape))
        return values[inner], errors[inner], noise


def half_size(reach: float, order: int, *, between: bool = False) -> int:
    """Return how far a stencil extends: past the reach, while the spline rings."""
    return math.ceil(reach) + order * (1 + between) + 1


def stencil_values(
    height_at: Callable[..., Floats], reaches: Sequence[float], order: int, *, between: bool = False
) -> Floats:
    """Fit a spline of an even `order` to a kernel, given as a function of one offset per axis."""
    fitted = height_at(*_offsets(reaches, order, between))
    degree: Any = order - 1
    for _ in range(1 + between if degree > 1 else 0):
        fitted = ndimage.spline_filter(fitted, degree)
    rim = order // 2 * (1 + between) + 1  # left 0, so that cutting the spline off is measured too
    return np.pad(fitted[(slice(rim, -rim),) * fitted.ndim], rim)


def fit_stencil(
    height_at: Callable[..., Floats], reaches: Sequence[float], order: int, *, between: bool = False
) -> Stencil:
    """Do as `stencil_values`, and measure the spline's error."""
    axes = _offsets(reaches, order, between)
    values = stencil_values(height_at, reaches, order, between=between)
    errors = np.zeros_like(values)
    for offsets in _trial_offsets(len(axes), between):
        spline = values
        for axis, (centre, query) in enumerate(offsets):
            spline = ndimage.convolve1d(spline, _weights(order, centre), axis, origin=-1)
            if between:
                spline = ndimage.correlate1d(spline, _weights(order, query), axis, origin=-1)
        places = (
            axis - centre + query for axis, (centre, query) in zip(axes, offsets, strict=True)
        )
        np.maximum(errors, np.abs(spline - height_at(*places)), out=errors)

    # Charge a centre's error to the nodes on either side of it, which hold most of its weight.
    least_share = _weights(order, 0.0)[order // 2 - 1 : order // 2 + 1].sum() ** len(axes)
    errors = ndimage.maximum_filter(errors, size=2, origin=-1)
    return Stencil(values, errors * (_BETWEEN_OFFSETS / least_share))


def likely_error(
    kernel: Kernel,
    reach: float,
    steps: float,
    order: int,
    dimensions: int,
    *,
    between: bool = False,
) -> float:
    """Estimate the bound, as a share of the value, where centres are evenly spread.

    It is measured on a cut across a kernel that has so many `steps` to its scale.
    """
    cut = fit_stencil(
        lambda dx: kernel.at([dx / steps], reach), [reach * steps], order, between=between
    )
    offsets = np.arange(len(cut.values)) - len(cut.values) // 2
    rings = (np.abs(offsets) + 0.25) ** (0 if kernel.product else dimensions - 1)
    # A round rim errs across itself alone, as the cut does. Other kernels err along every axis.
    caution = 1 if kernel.compact and not kernel.product else 1.25 * dimensions
    return caution * float(cut.errors @ rings / (kernel.at([offsets / steps], reach) @ rings))


def _offsets(reaches: Sequence[float], order: int, between: bool) -> tuple[Floats, ...]:
    halves = (half_size(reach, order, between=between) for reach in reaches)
    return np.ix_(*(np.arange(-half, half + 1.0) for half in halves))


def _trial_offsets(dimensions: int, between: bool) -> Iterator[Sequence[tuple[float, float]]]:
    """Yield where in their cells a centre and a query lie, on each axis."""
    if not between:
        yield from itertools.product([(offset, 0.0) for offset in _OFFSETS], repeat=dimensions)
        return
    # The axes' errors add, so the worst case has one pair of offsets on some axes, and no more.
    for pair in itertools.product(_OFFSETS, repeat=2):
        yield from itertools.islice(
            itertools.product([(0.0, 0.0), pair], repeat=dimensions), 1, None
        )


def _weights(order: int, offset: float) -> Floats:
    return spline_pieces(order) @ offset ** np.arange(order - 1.0, -1, -1)
