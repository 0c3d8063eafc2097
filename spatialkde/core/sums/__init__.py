"""Sums of kernels, by the cheapest method that keeps the accuracy promise.

The promise: each value is within ``tolerance`` × the peak of the plain sum, is never negative, and
is exactly 0 out of a compact kernel's reach. The number of threads never changes a bit.
"""

from spatialkde.core.sums.choose import at_nodes, log_sum_at_points, sum_at_points, sum_on_lattice
from spatialkde.core.sums.direct import spread_on_lattice
from spatialkde.core.sums.mixture import Lattice, Mixture

__all__ = [
    "Lattice",
    "Mixture",
    "at_nodes",
    "log_sum_at_points",
    "spread_on_lattice",
    "sum_at_points",
    "sum_on_lattice",
]
