"""The plain sum on a lattice, by the sweep where that applies and else directly."""

import math

from spatialkde.core.arrays import Floats
from spatialkde.core.job import Job
from spatialkde.core.sums import direct, sweep
from spatialkde.core.sums.batches import batches
from spatialkde.core.sums.mixture import Mixture
from spatialkde.core.sums.plane import Footprint, Lattice

_SORT_COST = 10  # nanoseconds a kernel
_LONGEST_ROW = 2e8  # nanoseconds; a row is the least that a thread does between looks at Ctrl-C


def cost(mixture: Mixture, lattice: Lattice, footprint: Footprint) -> float:
    """Return about how many nanoseconds `add` takes."""
    rows = min(2 * footprint.half_rows(mixture.widest), lattice.rows)
    return len(mixture) * (_SORT_COST + rows * _row_cost(mixture, lattice, footprint))


def add(mixture: Mixture, lattice: Lattice, footprint: Footprint, out: Floats, job: Job) -> None:
    """Add the mixture to `out`."""
    size = math.ceil(_LONGEST_ROW / _row_cost(mixture, lattice, footprint))
    height_range = sweep.HEIGHT_RANGE if sweep.applies(mixture, footprint) else math.inf
    for batch, part in batches(mixture, job, size=size, height_range=height_range):
        add_batch = sweep.add if sweep.applies(batch, footprint) else direct.add
        add_batch(batch, lattice, footprint, out, part)


def _row_cost(mixture: Mixture, lattice: Lattice, footprint: Footprint) -> float:
    if sweep.applies(mixture, footprint):
        return sweep.ROW_COST
    return direct.row_cost(mixture, min(2 * footprint.half_chord(mixture.widest), lattice.columns))
