"""A kernel's width, stated either way."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from spatialkde.core.arrays import Floats, frozen, significant
from spatialkde.core.kernels import KERNELS


@dataclass(frozen=True, eq=False, repr=False)
class Bandwidth:
    """The width of a kernel, both as a standard deviation and as a radius.

    Attributes
    ----------
    kernel : str
        The kernel's name.
    spread : ndarray, shape (d, d)
        A², the square of the kernel's scale. A compact kernel ends on this ellipse.
    method : str
        The selector that chose the width, or ``"given"``.
    """

    kernel: str
    spread: Floats
    method: str = "given"

    def __post_init__(self) -> None:
        object.__setattr__(self, "spread", frozen(np.array(self.spread, np.float64)))

    @classmethod
    def from_radius(
        cls, radius: float, kernel: str, dimensions: int, method: str = "given"
    ) -> Self:
        """Make the round kernel of this radius."""
        scale = radius / KERNELS[kernel].radius(dimensions)
        return cls(kernel, np.eye(dimensions) * scale**2, method)

    @classmethod
    def from_matrix(cls, matrix: Floats, kernel: str, method: str = "given") -> Self:
        """Make the kernel of this covariance."""
        return cls(kernel, matrix / KERNELS[kernel].variance(len(matrix)), method)

    @property
    def matrix(self) -> Floats:
        """The kernel's covariance, shape (d, d)."""
        return self.spread * KERNELS[self.kernel].variance(len(self.spread))

    @property
    def std(self) -> Floats:
        """The kernel's standard deviation along each axis, shape (d,)."""
        return np.sqrt(np.diag(self.matrix))

    @property
    def semi_axes(self) -> tuple[float, ...]:
        """The radius along each of the kernel's own axes, shortest first."""
        per_scale = KERNELS[self.kernel].radius(len(self.spread))
        # Rounded, so that a radius that was given comes back as it was typed.
        return tuple(
            significant(per_scale * math.sqrt(square), 14)
            for square in np.linalg.eigvalsh(self.spread)
        )

    @property
    def radius(self) -> float:
        """The longest semi-axis. An endless kernel's is that of a quartic as wide."""
        return self.semi_axes[-1]

    def __repr__(self) -> str:
        std = ", ".join(f"{value:.4g}" for value in self.std)
        return f"Bandwidth({self.kernel}, std=({std}), radius={self.radius:.6g}, {self.method})"
