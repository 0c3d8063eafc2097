"""Choose how to sum at scattered points: from a lattice where that is sure, and else by a tree."""

from collections.abc import Callable, Sequence

import numpy as np

from spatialkde.core.arrays import Floats, Ints, chunks, take
from spatialkde.core.job import Job
from spatialkde.core.kernels import ROUND_OFF
from spatialkde.core.sums import interpolated, neighbours
from spatialkde.core.sums.mixture import TAIL_SHARE, Mixture

_LATTICE_SHARE = 0.8  # of the tolerance, spent on reading sums between the nodes of a lattice
_CAUTIONS = (3.0, 40.0)  # how many times finer than the tolerance such lattices are, in turn
_WORTH_INTERPOLATING = 1e5  # pairs of a centre and a query
_MOST_DIMENSIONS = 3  # in which a lattice can pay
_NODES_AT_ONCE = 1 << 21


def sum_at_points(mixture: Mixture, queries: Floats, *, tolerance: float, job: Job) -> Floats:
    """Evaluate a mixture at finite points, shape (m, d)."""
    mixture, queries = mixture.without_zeros(), np.ascontiguousarray(queries)
    if not (len(mixture) and len(queries)):
        return np.zeros(len(queries))
    return _sums(mixture, queries, tolerance, _CAUTIONS, 0.0, job)


def _sums(
    mixture: Mixture,
    queries: Floats,
    tolerance: float,
    cautions: tuple[float, ...],
    peak: float,
    job: Job,
) -> Floats:
    """Read what a lattice is sure of, and try again for the rest. The peak is at least `peak`."""
    if cautions and _may_interpolate(mixture, queries, tolerance):
        reach, accuracy = mixture.reach(tolerance), tolerance / cautions[0]
        found = interpolated.estimate(mixture, queries, reach=reach, accuracy=accuracy, job=job)
        if found is not None:
            peak = max(peak, mixture.least_peak)
            values, unsure, peak = interpolated.settle(found, peak, _LATTICE_SHARE * tolerance)
            if unsure:
                again = np.isnan(values)
                values[again] = _sums(
                    mixture, queries[again], tolerance, cautions[1:], peak, job.part(0)
                )
            return values
    return neighbours.sums(mixture, queries, TAIL_SHARE * tolerance, job)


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
    queries, logs, rest = (
        np.ascontiguousarray(queries),
        np.empty(len(queries)),
        np.arange(len(queries)),
    )
    for caution in _CAUTIONS:
        some, reach = take(queries, rest), mixture.kernel.reach(ROUND_OFF)
        if not _may_interpolate(mixture, some, tolerance):
            break
        accuracy = tolerance / caution / 3  # a slope errs more than level ground does
        found = interpolated.estimate(
            mixture, some, reach=reach, accuracy=accuracy, job=job.part(0.5)
        )
        if found is None:
            break
        (values, bounds), job = found, job.part(0.5)
        bounds += 4 * ROUND_OFF * mixture.total_height
        if without is not None:
            own = without[rest]
            values -= take(mixture.heights, own) * np.exp(mixture.log_terms(own, some))
        with np.errstate(divide="ignore"):
            logs[rest] = np.log(np.maximum(values, 0))
        wholes = values if beside is None else values + np.exp(beside[rest])
        rest = rest[bounds >= _LATTICE_SHARE * tolerance * wholes]
    if len(rest):
        skips = None if without is None else without[rest]
        logs[rest] = neighbours.log_sums(mixture, queries[rest], TAIL_SHARE * tolerance, skips, job)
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


def _may_interpolate(mixture: Mixture, queries: Floats, tolerance: float) -> bool:
    return (
        tolerance > 1e3 * ROUND_OFF
        and mixture.dimensions <= _MOST_DIMENSIONS
        and len(mixture) * len(queries) > _WORTH_INTERPOLATING
    )
