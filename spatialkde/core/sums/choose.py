"""Choose how to sum. The choice follows from the input alone, never from the machine."""

import math

import numpy as np

from spatialkde.core.arrays import Floats, unrepeated
from spatialkde.core.job import Job
from spatialkde.core.kernels import ROUND_OFF
from spatialkde.core.sums import exact, neighbours
from spatialkde.core.sums.batches import batches
from spatialkde.core.sums.mixture import Footprint, Lattice, Mixture

_TAIL_SHARE = 0.1  # of the tolerance, spent on cutting off an endless kernel
_WORTH_BINNING = 5e7  # nanoseconds; below this the exact sum ends before SciPy has loaded


def sum_on_lattice(mixture: Mixture, lattice: Lattice, *, tolerance: float, job: Job) -> Floats:
    """Evaluate a mixture at every node.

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
    """Evaluate a mixture at finite points, shape (m, 2)."""
    out = np.zeros(len(queries))
    if len(mixture) and len(queries):
        reach = _reach(mixture, tolerance)
        for batch, part in batches(mixture, job):
            neighbours.add(batch, queries, reach, out, part)
    return out


def _can_bin(mixture: Mixture) -> bool:
    """Say whether one stencil serves every kernel, and has no step that a spline would miss."""
    return mixture.kernel.power != 0 and bool((unrepeated(mixture.stretches) == 1).all())


def _reach(mixture: Mixture, tolerance: float) -> float:
    """Return where to cut the kernel, so that all the tails together stay within the tolerance.

    The peak is at least the tallest kernel, and at least the mean over the centres' surroundings.
    """
    kernel, heights = mixture.kernel, mixture.heights
    if kernel.compact or not (total := float(heights.sum())):
        return 1.0
    margins = 2 * kernel.reach(1e-3) * mixture.widest * np.sqrt(np.diag(mixture.spread))
    area = math.prod(np.ptp(mixture.centres[:, axis]) + margins[axis] for axis in range(2))
    least_volume = mixture.unit_volume * unrepeated(mixture.stretches).min() ** 2
    peak_share = max(unrepeated(heights).max() / total, 0.99 * least_volume / area)
    return kernel.reach(max(_TAIL_SHARE * tolerance, ROUND_OFF) * peak_share)
