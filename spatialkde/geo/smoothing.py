"""How widely a map spreads each event. Widths here are in metres."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from spatialkde.core.arrays import Floats, significant
from spatialkde.core.bandwidth import Sample, Width, checked_covariance, effective_size
from spatialkde.core.job import Job
from spatialkde.core.kernels import Kernel
from spatialkde.errors import SpatialKDEError, TooLittleError, one_of
from spatialkde.geo.census import power_of_two, sketch_size, take_census
from spatialkde.geo.ground import Ground
from spatialkde.geo.units import distance, is_distance, metres_in, split_unit

if TYPE_CHECKING:
    from spatialkde.core.bandwidth.selectors import Selection

MAP_SELECTOR = "blocks"

_BLOCK = 100.0  # metres
_TOWN, _TOWN_CELL = 2000.0, 8.0  # metres: across so much, finer cells would only cost time
_FINEST_SHARE = 2.0**-20  # of the span: events closer than this are one location
_MOST_LOCATIONS = 1 << 15
_MOST_CELLS = 1 << 16  # enough for a large city in cells of about a block


def read_width(
    radius: Any, bandwidth: Any, kernel: Kernel, ground: Ground, *, product: bool = False
) -> Width | str:
    """Return the width that one of the two options gives, or the selector that it names."""
    argument, value = ("radius", radius) if bandwidth is None else ("bandwidth", bandwidth)
    if value is None:
        return MAP_SELECTOR
    if isinstance(value, str) and not is_distance(value) and value[:1].isalpha():
        from spatialkde.core.bandwidth.selectors import SELECTORS

        return one_of(argument, value, SELECTORS)
    if argument == "radius":
        metres = distance(argument, value, ground)
        return Width.from_radius(metres, kernel.name, 2, product=product)
    if isinstance(value, Width) and value.spread.shape == (2, 2):
        return value.for_kernel(kernel.name, product=product)
    return Width.from_matrix(_covariance(value, ground), kernel.name, product=product)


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
    selection: "Selection", xy: Floats, weights: Floats, *, span: float, ground: Ground, job: Job
) -> Width:
    """Apply a selector to events merged by location, so that counts equal repeated rows.

    The events lie about `span` metres across, in the coordinates of `ground`. The width is round.
    """
    from spatialkde.core.bandwidth.selectors import select

    if selection.shape not in (None, "scalar"):
        raise SpatialKDEError(
            f"A width that is chosen on the ground is round: drop shape={selection.shape!r}."
        )
    block, by_blocks = _BLOCK if ground.crs else np.inf, selection.method == MAP_SELECTOR
    town = by_blocks and ground.crs is not None and span > _TOWN
    side = (_TOWN_CELL if town else power_of_two(span * _FINEST_SHARE or 1.0)) / ground.metres
    places = take_census(
        xy, weights, side=side, most=_MOST_CELLS if by_blocks else _MOST_LOCATIONS, job=job
    )
    if len(places) < 2:
        raise TooLittleError(
            "A radius cannot be chosen from fewer than two locations. Give one, such as radius=200."
        )
    # A census that had to coarsen still has the data's shape, but has lost count of the locations.
    counted = places.side == side or by_blocks
    size = (
        effective_size(places.weights) if counted else sketch_size(xy, weights, side=side, job=job)
    )
    sample = Sample.of(places.middles * ground.metres, places.weights, size)
    sample = replace(sample, block=(places.side * ground.metres, block))
    chosen = select(sample, selection._replace(shape="scalar"), job.part(0))
    # Rounding makes the radius easy to quote, and the same whatever order the sums came in.
    rounded = Width.from_radius(
        significant(chosen.radius, 4), chosen.kernel, 2, product=chosen.product
    )
    return replace(chosen, spread=rounded.spread)


@dataclass(frozen=True)
class Smoothing:
    """The kernel of a map.

    Attributes
    ----------
    bandwidth : Width
        Where each row has its own radius, that of the greatest.
    least_radius : float or None
        Where each row has its own radius, the least.
    """

    bandwidth: Width
    least_radius: float | None = None


def smoothing_by_row(radii: Floats, kernel: Kernel) -> Smoothing:
    """Sum up the rows' own radii."""
    least, greatest = float(radii.min()), float(radii.max())
    widest = Width.from_radius(greatest, kernel.name, 2)
    return Smoothing(widest, least if least < greatest else None)


def finest_radius(radii: Floats) -> float:
    """Return the least radius, unless it is an oddity that would make a grid far too fine."""
    return max(float(radii.min()), float(np.exp(np.log(radii).mean())) / 4)
