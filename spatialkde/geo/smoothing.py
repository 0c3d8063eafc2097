"""How widely a map spreads each event. Widths here are in metres."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from spatialkde.core.arrays import Floats, significant
from spatialkde.core.bandwidth import (
    SELECTORS,
    Bandwidth,
    Sample,
    checked_covariance,
    effective_size,
    select,
)
from spatialkde.core.job import Job
from spatialkde.core.kernels import Kernel
from spatialkde.errors import SpatialKDEError, TooLittleError, one_of
from spatialkde.geo.census import power_of_two, sketch_size, take_census
from spatialkde.geo.ground import Ground
from spatialkde.geo.units import distance, is_distance, metres_in, split_unit

_FINEST_SHARE = 2.0**-20  # of the span: events closer than this are one location
_MOST_LOCATIONS = 1 << 15


def read_width(
    radius: Any, bandwidth: Any, kernel: Kernel, ground: Ground, *, product: bool = False
) -> Bandwidth | str:
    """Return the width that one of the two options gives, or the selector that it names."""
    argument, value = ("radius", radius) if bandwidth is None else ("bandwidth", bandwidth)
    if value is None:
        return "normal"
    if isinstance(value, str) and not is_distance(value) and value[:1].isalpha():
        return one_of(argument, value, SELECTORS)
    if argument == "radius":
        metres = distance(argument, value, ground)
        return Bandwidth.from_radius(metres, kernel.name, 2, product=product)
    if isinstance(value, Bandwidth) and value.spread.shape == (2, 2):
        return value.for_kernel(kernel.name, product=product)
    return Bandwidth.from_matrix(_covariance(value, ground), kernel.name, product=product)


def _covariance(value: Any, ground: Ground) -> Floats:
    """Read a bandwidth that is one distance, one for each axis, or a matrix."""
    bare, unit = split_unit(value)
    entries = np.array(bare, dtype=object)
    if entries.shape == ():
        return np.eye(2) * distance("bandwidth", value, ground) ** 2
    if entries.shape == (2,):
        each = [entry if unit is None else (entry, unit) for entry in entries]
        return np.diag([distance("bandwidth", entry, ground) ** 2 for entry in each])

    matrix = np.array(entries.tolist()) if entries.shape == (2, 2) else np.array("")
    if matrix.dtype.kind not in "iuf":
        raise SpatialKDEError(
            f"bandwidth= is not one distance, two distances or a 2 × 2 matrix of numbers: it has "
            f"shape {entries.shape}. For a width per row, use radius=."
        )
    covariance = checked_covariance(matrix.astype(float))
    metres = metres_in(unit, ground, "bandwidth", covariance.max() ** 0.5, "(matrix, '{}')")
    return covariance * metres**2


def select_width(
    method: str,
    xy: Floats,
    weights: Floats,
    kernel: Kernel,
    *,
    span: float,
    metres: float,
    job: Job,
    product: bool = False,
) -> Bandwidth:
    """Apply a selector to events merged by location, so that counts equal repeated rows.

    The events lie about `span` metres across, in coordinates whose unit is `metres` long.
    """
    side = power_of_two(span * _FINEST_SHARE or 1.0) / metres
    places = take_census(xy, weights, side=side, most=_MOST_LOCATIONS, job=job)
    if len(places) < 2:
        raise TooLittleError(
            "A radius cannot be chosen from fewer than two locations. Give one, such as radius=200."
        )
    # A census that had to coarsen still has the data's shape, but has lost count of the locations.
    whole = places.side == side
    size = effective_size(places.weights) if whole else sketch_size(xy, weights, side=side, job=job)
    sample = Sample.of(places.middles * metres, places.weights, size)
    chosen = select(method, sample, kernel=kernel.name, product=product, shape="scalar")
    # Rounding makes the radius easy to quote, and the same whatever order the sums came in.
    radius = significant(chosen.radius, 4)
    return Bandwidth.from_radius(radius, kernel.name, 2, method, product=product)


@dataclass(frozen=True)
class Smoothing:
    """The kernel of a map.

    Attributes
    ----------
    bandwidth : Bandwidth
        Where each row has its own radius, that of the greatest.
    least_radius : float or None
        Where each row has its own radius, the least.
    """

    bandwidth: Bandwidth
    least_radius: float | None = None


def smoothing_by_row(radii: Floats, kernel: Kernel) -> Smoothing:
    """Sum up the rows' own radii."""
    least, greatest = float(radii.min()), float(radii.max())
    widest = Bandwidth.from_radius(greatest, kernel.name, 2)
    return Smoothing(widest, least if least < greatest else None)


def finest_radius(radii: Floats) -> float:
    """Return the least radius, unless it is an oddity that would make a grid far too fine."""
    return max(float(radii.min()), float(np.exp(np.log(radii).mean())) / 4)
