"""A kernel as a spline on the lattice, with a bound on how wrong that is.

Binning shares each height among nearby nodes by B-spline weights. Convolving those with the
spline's coefficients gives each kernel's *interpolating spline* in its place. B-spline weights are
never negative, so convolving them with the error's envelope bounds the error at every node.
"""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from scipy import ndimage

from spatialkde.core.arrays import Floats

_OFFSETS = (0.0, 0.25, 0.5, 0.75)  # where between two nodes the error is measured
_BETWEEN_OFFSETS = 1.5  # how much greater it can be elsewhere: up to 4/3, beside a kink


@dataclass(frozen=True)
class Stencil:
    """What a unit on the middle node adds to the nodes around it, and to their error bounds."""

    values: Floats
    errors: Floats


def half_size(reach: float, order: int) -> int:
    """Return how far a stencil extends: past the reach, while the spline rings."""
    return math.ceil(reach) + order + 1


def fit_stencil(
    height_at: Callable[..., Floats], reaches: tuple[float, ...], order: int
) -> Stencil:
    """Fit a spline of an even `order` to a kernel, given as a function of one offset per axis."""
    axes = np.ix_(*(np.arange(-n, n + 1.0) for n in (half_size(r, order) for r in reaches)))
    rim = order // 2 + 1  # left 0, so that the error of cutting the spline off is measured too
    inner = (slice(rim, -rim),) * len(axes)
    values = np.zeros(np.broadcast_shapes(*(axis.shape for axis in axes)))
    samples = height_at(*axes)
    degree: Any = order - 1
    values[inner] = (ndimage.spline_filter(samples, degree) if degree > 1 else samples)[inner]

    errors = np.zeros_like(values)
    for offsets in itertools.product(_OFFSETS, repeat=len(axes)):
        spline = values
        for axis, offset in enumerate(offsets):
            spline = ndimage.convolve1d(spline, _weights(order, offset), axis, origin=-1)
        exact = height_at(*(axis - offset for axis, offset in zip(axes, offsets, strict=True)))
        np.maximum(errors, np.abs(spline - exact), out=errors)

    # Charge a centre's error to the nodes on either side of it, which hold most of its weight.
    least_share = _weights(order, 0.0)[order // 2 - 1 : order // 2 + 1].sum() ** len(axes)
    errors = ndimage.maximum_filter(errors, size=2, origin=-1)
    return Stencil(values, errors * (_BETWEEN_OFFSETS / least_share))


@cache
def spline_pieces(order: int) -> Floats:
    """Return polynomials, highest power first, for the weights of a centre at ``node + offset``.

    Row ``j`` gives the weight on ``node + j + 1 - order // 2``.
    """
    pieces = np.zeros((order, order))
    for j, power in itertools.product(range(order), repeat=2):
        pieces[j, power] = math.comb(order - 1, power) * sum(
            (-1) ** k * math.comb(order, k) * (order - 1 - j - k) ** power for k in range(order - j)
        )
    return pieces / math.factorial(order - 1)


def _weights(order: int, offset: float) -> Floats:
    return spline_pieces(order) @ offset ** np.arange(order - 1.0, -1, -1)
