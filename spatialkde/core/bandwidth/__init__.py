"""How wide a kernel is, and the selectors that choose it.

They are in `selectors`, which loads more than a given width needs.
"""

from spatialkde.core.bandwidth.sample import Sample, effective_size
from spatialkde.core.bandwidth.width import Curve, Width, checked_covariance

__all__ = ["Curve", "Sample", "Width", "checked_covariance", "effective_size"]
