"""Choose how to sum on a lattice. The choice follows from the input alone, not the machine."""

import numpy as np

from spatialkde.core.arrays import Floats
from spatialkde.core.job import Job
from spatialkde.core.sums import exact
from spatialkde.core.sums.mixture import TAIL_SHARE, Mixture
from spatialkde.core.sums.plane import Footprint, Lattice

_WORTH_BINNING = 5e7  # nanoseconds; below this the exact sum ends before SciPy has loaded


def sum_on_lattice(mixture: Mixture, lattice: Lattice, *, tolerance: float, job: Job) -> Floats:
    """Evaluate a mixture of radial kernels at every node of a plane.

    Returns
    -------
    ndarray, shape (lattice.rows, lattice.columns)
    """
    shape = lattice.rows, lattice.columns
    if not len(mixture):
        return np.zeros(shape)
    footprint = Footprint.of(mixture, lattice, mixture.reach(tolerance))
    budget = exact.cost(mixture, lattice, footprint)
    if tolerance > 0 and budget > _WORTH_BINNING and _can_bin(mixture):
        from spatialkde.core.sums import binned, split

        allowed = tolerance * (1 if mixture.kernel.compact else 1 - TAIL_SHARE)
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


def _can_bin(mixture: Mixture) -> bool:
    """Say whether one stencil serves every kernel, and has no step that a spline would miss."""
    return not mixture.kernel.sheer and not mixture.stretched
