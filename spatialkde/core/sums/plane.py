"""A raster's nodes, and a kernel as it lies on them."""

import math
from typing import Any, NamedTuple, Self

import numpy as np

from spatialkde.core.compiling import inlined
from spatialkde.core.sums.mixture import Mixture


class Lattice(NamedTuple):
    """Even nodes in a plane: ``[row, column]`` is at ``(x + column * dx, y + row * dy)``."""

    x: float
    y: float
    dx: float
    dy: float
    rows: int
    columns: int

    @property
    def frame(self) -> tuple[float, float, float, float]:
        """The origin and the steps, as compiled loops take them."""
        return float(self.x), float(self.y), float(self.dx), float(self.dy)


class Footprint(NamedTuple):
    """A kernel's ellipse, in lattice steps.

    At an offset ``(dx, dy)``, ``q = ((dx - shear * dy)² + squash * dy²) / width²``. Kept in this
    form, a circle's rim is decided without round-off wherever the offsets have none.
    """

    width_squared: float
    squash: float
    shear: float
    reach: float

    @classmethod
    def of(cls, mixture: Mixture, lattice: Lattice, reach: float) -> Self:
        """Measure the mixture's unstretched kernel, cut at `reach` scales."""
        steps = np.array([lattice.dx, lattice.dy])
        (xx, xy), (_, yy) = (mixture.spread / np.outer(steps, steps)).tolist()
        width_squared = xx - xy * xy / yy
        return cls(width_squared, width_squared / yy, xy / yy, float(reach))

    def half_rows(self, stretch: float = 1.0) -> float:
        """Return how many rows the kernel reaches from its centre."""
        return stretch * self.reach * math.sqrt(self.width_squared / self.squash)

    def half_chord(self, stretch: float = 1.0) -> float:
        """Return how many columns the kernel reaches along its middle row."""
        return stretch * self.reach * math.sqrt(self.width_squared)

    def half_columns(self, stretch: float = 1.0) -> float:
        """Return how many columns the kernel reaches along any row."""
        return math.hypot(self.half_chord(stretch), self.shear * self.half_rows(stretch))


@inlined
def scaled_distance(footprint: Any, dx: Any, dy: Any) -> Any:
    """Return ``q * width²`` at an offset in lattice steps."""
    _, squash, shear, _ = footprint
    return (dx - shear * dy) ** 2 + squash * dy * dy
