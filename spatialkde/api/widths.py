"""From a sample and the options about its width, to the width."""

import numbers
from typing import Any, NamedTuple

from spatialkde.api.bandwidth import Bandwidth
from spatialkde.api.checks import check_one_width, checked_adjust, checked_flag
from spatialkde.api.observations import Observations
from spatialkde.core.bandwidth import Sample, Width
from spatialkde.core.bandwidth.selectors import SHAPES, Selection
from spatialkde.core.estimators.domain import Domain, unrolled, wrapped
from spatialkde.core.job import Job
from spatialkde.core.kernels import kernel_named
from spatialkde.errors import SpatialKDEError, one_of


class WidthOptions(NamedTuple):
    """The options about a width, as the user gave them."""

    bandwidth: Any = None
    radius: Any = None
    kernel: Any = "gaussian"
    product: Any = False
    adjust: Any = 1.0
    shape: Any = None
    folds: Any = None
    seed: Any = None


def sample_and_width(
    seen: Observations, domain: Domain, options: WidthOptions, job: Job
) -> tuple[Sample, Bandwidth]:
    """Return the points that have a weight, on their circles, and the width for them."""
    check_one_width(options.radius, options.bandwidth)
    kernel, product = kernel_named(options.kernel), checked_flag("product", options.product)
    adjust, space, sample = checked_adjust(options.adjust), seen.space, _sample_within(seen, domain)
    width = space.width(options.radius, options.bandwidth, kernel, product)
    if not isinstance(width, Width):
        shape = None if options.shape is None else one_of("shape", options.shape, SHAPES)
        selection = Selection(
            width, kernel.name, product, shape, *_folds(options.folds, options.seed)
        )
        width = space.select(unrolled(domain, sample), selection, job)
    elif options.shape is not None:
        raise SpatialKDEError("shape= is for a selector, and this width is given. Leave it out.")
    return sample, Bandwidth.along(width.adjusted(adjust), space.names, space.units)


def _folds(folds: Any, seed: Any) -> tuple[int | None, int]:
    if folds is None and seed is not None:
        raise SpatialKDEError("seed= deals the rows into folds=. Give that too, or leave it out.")
    for name, value in ("folds", folds), ("seed", seed):
        if value is not None and not (isinstance(value, numbers.Integral) and int(value) >= 0):
            raise SpatialKDEError(f"{name}={value!r} must be a whole number, such as 5.")
    return folds, seed or 0


def _sample_within(seen: Observations, domain: Domain) -> Sample:
    """Return the points that have a weight, on their circles. Refuse any outside the support."""
    for axis, (low, high, periodic) in enumerate(domain):
        if periodic or not domain[axis].bounded:
            continue
        values = seen.points[:, axis]
        outside = (values < low) | (values > high)
        if (outside := outside if seen.weights is None else outside & (seen.weights > 0)).any():
            first = int(outside.argmax())
            value = seen.space.measures[axis].write(values[first : first + 1])[0]
            raise SpatialKDEError(
                f"{seen.space.in_words(axis)} has {value} in row {seen.label_of(first)!r}, the "
                f"first of {outside.sum():,} values outside support=. Widen it, or drop those rows."
            )
    sample = seen.sample()
    return sample.moved_to(wrapped(domain, sample.points))
