"""How wide a kernel is, and the rules that choose it."""

from spatialkde.core.bandwidth.sample import Sample, effective_size
from spatialkde.core.bandwidth.selectors import SELECTORS, SHAPES, select
from spatialkde.core.bandwidth.width import Bandwidth, checked_covariance

__all__ = [
    "SELECTORS",
    "SHAPES",
    "Bandwidth",
    "Sample",
    "checked_covariance",
    "effective_size",
    "select",
]
