"""Data to try things on."""

from spatialkde.datasets.london import LONDON_CYCLE_HIRE, london_cycle_hire
from spatialkde.datasets.synthetic import synthetic_incidents

__all__ = ["LONDON_CYCLE_HIRE", "london_cycle_hire", "synthetic_incidents"]
