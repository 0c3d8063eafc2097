"""How wide a kernel is, and the rules that choose it."""

from spatialkde.core.bandwidth.selectors import SELECTORS, Sample, effective_size
from spatialkde.core.bandwidth.width import Bandwidth

__all__ = ["SELECTORS", "Bandwidth", "Sample", "effective_size"]
