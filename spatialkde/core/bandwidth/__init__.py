"""How wide a kernel is, and the rules that choose it."""

from spatialkde.core.bandwidth.selectors import SELECTORS, select
from spatialkde.core.bandwidth.width import Bandwidth

__all__ = ["SELECTORS", "Bandwidth", "select"]
