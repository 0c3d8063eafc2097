"""Choose how to sum. The choice follows from the input alone, never from the machine."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from spatialkde.core.arrays import Floats, Ints, chunks, greatest, take
from spatialkde.core.job import Job
from spatialkde.core.kernels import ROUND_OFF
from spatialkde.core.sums import exact
from spatialkde.core.sums.mixture import Footprint, Lattice, Mixture

_TAIL_SHARE = 0.1  # of the tolerance, spent on cutting off an endless kernel
_WORTH_BINNING = 5e7  # nanoseconds; below this the exact sum ends before SciPy has loaded
_WORTH_INTERPOLATING = 1e5  # pairs of a centre and a query
_MOST_DIMENSIONS = 3  # in which a lattice can pay
_NODES_AT_ONCE = 1 << 21


def sum_on_lattice(mixture: Mixture, lattice: Lattice, *, tolerance: float, job: Job) -> Floats:
    """Evaluate a mixture of radial kernels at every node of a plane.

    Returns
    -------
    ndarray, shape (lattice.rows, lattice.columns)
    """
    shape = lattice.rows, lattice.columns
    if not len(mixture):
        return np.zeros(shape)
    footprint = Footprint.of(mixture, lattice, _reach(mixture, tolerance))
    budget = exact.cost(mixture, lattice, footprint)
    if tolerance > 0 and budget > _WORTH_BINNING and _can_bin(mixture):
        from spatialkde.core.sums import binned, split

        allowed = tolerance * (1 if mixture.kernel.compact else 1 - _TAIL_SHARE)
        methods = [binned.try_sum, split.try_sum]
        if not mixture.kernel.rim:  # a split then needs no sweep, so it is the surer first try
            methods.reverse()
        for try_sum in methods:
            out = try_sum(mixture, lattice, footprint, tolerance=allowed, budget=budget, job=job)
            if out is not None:
                return out

    out = np.zeros(shape)
    exact.add(mixture, lattice, footprint, out, job)
    return out


def sum_at_points(mixture: Mixture, queries: Floats, *, tolerance: float, job: Job) -> Floats:
    """Evaluate a mixture at finite points, shape (m, d)."""
    from spatialkde.core.sums import neighbours

    mixture, queries = mixture.without_zeros(), np.ascontiguousarray(queries)
    if not (len(mixture) and len(queries)):
        return np.zeros(len(queries))
    found = None
    if _may_interpolate(mixture, queries, tolerance):
        from spatialkde.core.sums import interpolated

        reach = _reach(mixture, tolerance)
        found = interpolated.estimate(
            mixture, queries, reach=reach, accuracy=tolerance / 3, job=job
        )
    if found is None:
        return neighbours.sums(mixture, queries, _TAIL_SHARE * tolerance, job)

    values: Floats = found[0]
    least_peak = mixture.total_height * _peak_share(mixture)
    if interpolated.settle(values, found[1], least_peak, (1 - 2 * _TAIL_SHARE) * tolerance):
        again = np.isnan(values)
        values[again] = neighbours.sums(
            mixture, queries[again], _TAIL_SHARE * tolerance, job.part(0)
        )
    return values.copy()


def log_sum_at_points(
    mixture: Mixture,
    queries: Floats,
    *,
    tolerance: float,
    job: Job,
    without: Ints | None = None,
    beside: Floats | None = None,
) -> Floats:
    """Return the log of a mixture of positive heights, within `tolerance` however small it is.

    Each query leaves out the kernel that `without` names for it. If its value is to be added to
    another, whose log is in `beside`, only that total need be as accurate.
    """
    from spatialkde.core.sums import neighbours

    queries = np.ascontiguousarray(queries)
    logs, again = np.empty(len(queries)), np.ones(len(queries), bool)
    if _may_interpolate(mixture, queries, tolerance):
        from spatialkde.core.sums import interpolated

        job, reach = job.part(0.5), mixture.kernel.reach(ROUND_OFF)
        found = interpolated.estimate(
            mixture, queries, reach=reach, accuracy=tolerance / 10, job=job
        )
        if found is not None:
            values, bounds = found
            bounds += 4 * ROUND_OFF * mixture.total_height
            if without is not None:
                values -= take(mixture.heights, without) * np.exp(
                    mixture.log_terms(without, queries)
                )
            again = bounds >= 0.8 * tolerance * (values + (0 if beside is None else np.exp(beside)))
            with np.errstate(divide="ignore"):
                logs = np.log(np.maximum(values, 0))
    if again.any():
        skips = None if without is None else without[again]
        logs[again] = neighbours.log_sums(
            mixture, queries[again], _TAIL_SHARE * tolerance, skips, job
        )
    return logs


def at_nodes(evaluate: Callable[[Floats, Job], Floats], axes: Sequence[Floats], job: Job) -> Floats:
    """Evaluate a function of scattered points at every node of a grid."""
    if len(axes) == 1:
        return evaluate(axes[0][:, None], job)
    out = np.empty([len(axis) for axis in axes])
    for part in chunks(out.size, _NODES_AT_ONCE):
        index = np.unravel_index(np.arange(part.start, part.stop), out.shape)
        nodes = np.column_stack([axis[at] for axis, at in zip(axes, index, strict=True)])
        out.reshape(-1)[part] = evaluate(nodes, job.part(len(nodes) / out.size))
    return out


def _can_bin(mixture: Mixture) -> bool:
    """Say whether one stencil serves every kernel, and has no step that a spline would miss."""
    return mixture.kernel.power != 0 and not mixture.stretched


def _may_interpolate(mixture: Mixture, queries: Floats, tolerance: float) -> bool:
    return (
        tolerance > 1e3 * ROUND_OFF
        and mixture.dimensions <= _MOST_DIMENSIONS
        and len(mixture) * len(queries) > _WORTH_INTERPOLATING
    )


def _reach(mixture: Mixture, tolerance: float) -> float:
    """Return where to cut the kernel, so that all the tails together stay within the tolerance."""
    if mixture.kernel.compact or not mixture.total_height:
        return 1.0
    return mixture.kernel.reach(max(_TAIL_SHARE * tolerance, ROUND_OFF) * _peak_share(mixture))


def _peak_share(mixture: Mixture) -> float:
    """Return a lower bound on the peak, as a share of the total height.

    The peak is at least the tallest kernel, and at least the mean over the centres' surroundings.
    """
    margin = 2 * mixture.kernel.reach(1e-4) * mixture.widest
    room = math.prod(
        high - low + margin * extent
        for (low, high), extent in zip(mixture.box, mixture.scale.extent, strict=True)
    )
    least_volume = mixture.unit_volume * mixture.narrowest**mixture.dimensions
    return max(greatest(mixture.heights) / mixture.total_height, 0.99 * least_volume / room)
