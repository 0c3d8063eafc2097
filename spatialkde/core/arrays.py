"""Names for the array types, and the few array chores that several modules share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Complexes = NDArray[np.complex128]
Ints = NDArray[np.signedinteger[Any]]
Mask = NDArray[np.bool_]
Box = list[tuple[float, float]]
"""A least and a greatest value for each axis."""


def repeated(value: float, count: int) -> Floats:
    """Return `count` copies of `value`, which take no memory."""
    return np.ndarray(count, np.float64, np.float64(value).tobytes(), strides=(0,))


def unrepeated(values: Floats) -> Floats:
    """Return one copy of a `repeated` value, and any other array as it is."""
    return values[:1] if values.strides == (0,) else values


def greatest(values: Floats) -> float:
    """Return the greatest value, at once if it is `repeated`."""
    return float(values[0] if values.strides == (0,) else values.max())


def least(values: Floats) -> float:
    """Return the least value, at once if it is `repeated`."""
    return float(values[0] if values.strides == (0,) else values.min())


def box_of(points: Floats) -> Box:
    """Return the box around points of shape (n, d). An axis with a NaN has NaN for its ends."""
    return [(float(axis.min()), float(axis.max())) for axis in points.T]  # quicker by axis


def take(values: Floats, which: Mask | Ints | slice) -> Floats:
    """Return ``values[which]``; a `repeated` value still takes no memory."""
    if isinstance(which, slice):
        return values[which]
    index = np.flatnonzero(which) if which.dtype == bool else which
    if values.strides == (0,) and len(values):
        return repeated(values[0], len(index))
    return values.take(index, axis=0)


def sums_by(kinds: Ints, values: Floats, count: int = 0) -> Floats:
    """Add up the values of each kind, for at least `count` kinds."""
    return np.asarray(np.bincount(kinds, values, count), np.float64)


def means_by(kinds: Ints, points: Floats) -> Floats:
    """Return the mean of the points of each kind, none of which is left out."""
    sizes = np.bincount(kinds)
    return np.column_stack([sums_by(kinds, axis) / sizes for axis in points.T])


def frozen(values: Floats) -> Floats:
    """Make an array read-only, and return it."""
    values.flags.writeable = False
    return values


def significant(value: float, digits: int) -> float:
    """Round to so many significant digits."""
    return float(f"{value:.{digits}g}")


def chunks(count: int, size: int) -> list[slice]:
    """Cut ``range(count)`` into slices of at most `size`."""
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def weighted_quantile(values: Floats, weights: Floats, share: float) -> float:
    """Return the least value at or below which lies `share` of the weight.

    Where the share falls exactly between two values, return their mean, as a median does.
    """
    order = np.argsort(values)
    running = np.cumsum(weights[order])
    target, slack = share * running[-1], 1e-12 * running[-1]
    around = np.searchsorted(running, [target - slack, target + slack]).clip(max=len(order) - 1)
    return float(values[order[around]].mean())


def by_height(values: Floats, points: Floats) -> Ints:
    """Return the order from highest to lowest. Values equal but for round-off go by position."""
    order = np.argsort(-values)
    steps = np.diff(values[order], prepend=np.inf) < -1e-11 * values[order]
    rounded = np.round(points[order] / (1e-7 * np.ptp(points, axis=0) + 1e-300))
    return order[np.lexsort((*rounded.T[::-1], np.cumsum(steps)))]


def level_holding(values: Floats, weights: Floats, shares: Floats) -> Floats:
    """Return the levels at and above which the values have these shares of the weight."""
    order = np.argsort(-values)
    held = np.cumsum(weights[order]) - weights[order] / 2
    return np.asarray(np.interp(shares * weights.sum(), held, values[order]))
