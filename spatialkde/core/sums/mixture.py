"""What is summed, and where."""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from spatialkde.core.arrays import Floats, Ints, Mask, take, unrepeated
from spatialkde.core.compiling import inlined
from spatialkde.core.kernels import Kernel


@dataclass(frozen=True)
class Mixture:
    """The function ``Σ heights[i] * profile(|A⁻¹ (x - centres[i])|² / stretches[i]²)``.

    Attributes
    ----------
    kernel : Kernel
    spread : ndarray, shape (2, 2)
        A², the square of the kernel's scale.
    centres : ndarray, shape (n, 2)
        Finite.
    heights : ndarray, shape (n,)
        Not negative.
    stretches : ndarray, shape (n,)
        Each kernel's own factor on the scale. Positive.
    """

    kernel: Kernel
    spread: Floats
    centres: Floats
    heights: Floats
    stretches: Floats

    def __len__(self) -> int:
        return len(self.centres)

    def __getitem__(self, which: Mask | Ints | slice) -> Self:
        return replace(
            self,
            centres=take(self.centres, which),
            heights=take(self.heights, which),
            stretches=take(self.stretches, which),
        )

    @property
    def widest(self) -> float:
        """The greatest stretch."""
        return float(unrepeated(self.stretches).max())

    @property
    def unit_volume(self) -> float:
        """The integral of a kernel of height 1 and stretch 1."""
        return self.kernel.volume(2) * math.sqrt(np.linalg.det(self.spread))


class Lattice(NamedTuple):
    """Evenly spaced nodes: ``[row, column]`` lies at ``(x + column * dx, y + row * dy)``."""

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
