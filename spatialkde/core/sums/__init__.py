"""Sums of kernels, by the cheapest method that keeps the accuracy promise.

The promise: each value is within ``tolerance`` × the peak of the plain sum, is never negative, and
is exactly 0 out of a compact kernel's reach. The number of threads never changes a bit.

`choose` sums on a raster's lattice, and `scattered` anywhere. Each compiles only what it needs.
"""

from spatialkde.core.sums.mixture import Mixture
from spatialkde.core.sums.plane import Lattice

__all__ = ["Lattice", "Mixture"]
