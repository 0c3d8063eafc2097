"""A kernel's width, stated either way."""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from spatialkde.core.arrays import Floats, frozen, significant
from spatialkde.core.kernels import Kernel, kernel_form
from spatialkde.errors import SpatialKDEError

_THINNEST = 1e-12  # the least eigenvalue of a correlation matrix that round-off leaves meaningful


class Curve(NamedTuple):
    """A selector's criterion, at multiples of the width that it chose.

    Attributes
    ----------
    name : str
    std : ndarray
        The kernel's standard deviation: in several dimensions, the geometric mean of its axes'.
    values : ndarray
    """

    name: str
    std: Floats
    values: Floats

    def scaled(self, factor: float) -> "Curve":
        """Return the same criterion, for widths that are so many times as great."""
        return self._replace(std=self.std * factor)


@dataclass(frozen=True, eq=False, repr=False)
class Width:
    """The width of a kernel, both as a standard deviation and as a radius.

    Attributes
    ----------
    kernel : str
        The kernel's name.
    spread : ndarray, shape (d, d)
        A², the square of the kernel's scale. A compact radial kernel ends on this ellipse.
    method : str
        The selector that chose the width, or ``"given"``.
    product : bool
        Whether the kernel is a product along the axes, and not radial.
    flattened : int
        For a marginal density, how many of the kernel's axes are integrated out.
    curve : Curve or None
        The criterion that the selector minimised, if it has one.
    note : str
        How the choice departs from the selector's own, if it does.
    """

    kernel: str
    spread: Floats
    method: str = "given"
    product: bool = False
    flattened: int = 0
    curve: Curve | None = None
    note: str = ""

    def __post_init__(self) -> None:
        object.__setattr__(self, "spread", frozen(np.array(self.spread, np.float64)))

    @classmethod
    def from_radius(
        cls,
        radius: float | Floats,
        kernel: str,
        dimensions: int,
        method: str = "given",
        *,
        product: bool = False,
    ) -> Self:
        """Make the upright kernel of this radius, or of one for each axis."""
        scale = radius / kernel_form(kernel, product).radius(dimensions)
        return cls(kernel, np.eye(dimensions) * scale**2, method, product)

    @classmethod
    def from_std(cls, std: Floats, kernel: str, *, product: bool = False) -> Self:
        """Make the upright kernel of these standard deviations."""
        return cls.from_matrix(np.diag(std**2), kernel, product=product)

    @classmethod
    def from_matrix(
        cls, matrix: Floats, kernel: str, method: str = "given", *, product: bool = False
    ) -> Self:
        """Make the kernel of this covariance."""
        variance = kernel_form(kernel, product).variance(len(matrix))
        return cls(kernel, matrix / variance, method, product)

    def for_kernel(self, kernel: str, *, product: bool = False) -> Self:
        """Return the width of the same covariance for another kernel."""
        if (kernel, product, 0) == (self.kernel, self.product, self.flattened):
            return self
        spread = self.matrix / kernel_form(kernel, product).variance(len(self.spread))
        return replace(self, kernel=kernel, spread=spread, product=product, flattened=0)

    def adjusted(self, factor: float) -> Self:
        """Return the width times a factor."""
        if factor == 1:
            return self
        note = "; ".join(filter(None, [self.note, f"times {factor:g}"]))
        return replace(self, spread=self.spread * factor**2, note=note)

    def marginal(self, axes: list[int]) -> Self:
        """Return the width of the kernel that is left when all other axes are integrated out."""
        lost = [axis for axis in range(len(self.spread)) if axis not in axes]
        if self.form.product and self.spread[np.ix_(axes, lost)].any():
            raise SpatialKDEError(
                "The marginal of a tilted product kernel is no kernel of this kind. Fit with one "
                "bandwidth= for each axis, or without product=True."
            )
        spread, flattened = self.spread[np.ix_(axes, axes)], self.flattened + len(lost)
        return replace(self, spread=spread, flattened=flattened, curve=None)

    def describe(self) -> dict[str, Any]:
        """Return the width as plain values."""
        return {
            "kernel": self.kernel, "selector": self.method, "note": self.note or None,
            "bandwidth": self.std.tolist(), "matrix": self.matrix.tolist(), "radius": self.radius,
        }  # fmt: skip

    @property
    def form(self) -> Kernel:
        """The kernel itself, at scale 1."""
        return kernel_form(self.kernel, self.product, self.flattened)

    @property
    def matrix(self) -> Floats:
        """The kernel's covariance, shape (d, d)."""
        return self.spread * self.form.variance(len(self.spread))

    @property
    def std(self) -> Floats:
        """The kernel's standard deviation along each axis, shape (d,)."""
        return np.sqrt(np.diag(self.matrix))

    @property
    def semi_axes(self) -> tuple[float, ...]:
        """The radius along each of the kernel's own axes, shortest first."""
        per_scale = self.form.radius(len(self.spread))
        # Rounded, so that a radius that was given comes back as it was typed.
        return tuple(
            significant(per_scale * math.sqrt(abs(square)), 14)
            for square in np.linalg.eigvalsh(self.spread)
        )

    @property
    def radius(self) -> float:
        """The longest semi-axis. An endless kernel's is that of a quartic as wide."""
        return self.semi_axes[-1]


def is_positive_definite(matrix: Floats) -> bool:
    """Say whether a symmetric matrix is a covariance, whatever the units of its axes."""
    variances = matrix.diagonal().tolist()
    if not all(0 < variance < math.inf for variance in variances):
        return False
    if len(matrix) == 1:
        return True
    correlation = matrix / np.sqrt(variances) / np.sqrt(variances)[:, None]
    return bool(np.isfinite(matrix).all() and np.linalg.eigvalsh(correlation)[0] > _THINNEST)


def checked_covariance(matrix: Floats) -> Floats:
    """Return a square matrix that a user gave for `bandwidth`, or refuse it."""
    symmetric = (matrix + matrix.T) / 2
    sizes = np.sqrt(np.abs(matrix.diagonal()))
    if not is_positive_definite(symmetric):
        problem = "positive definite"
    elif not (np.abs(matrix - matrix.T) <= 1e-9 * np.outer(sizes, sizes)).all():
        problem = "symmetric"
    else:
        return symmetric
    shown = matrix.tolist() if len(matrix) <= 4 else ""
    raise SpatialKDEError(
        f"bandwidth={shown} is not {problem}. Give the kernel's covariance, such as "
        "[[var x, cov], [cov, var y]]."
    )
