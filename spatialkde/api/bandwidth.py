"""The width that users get: it knows its axes, and can draw how it was chosen."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from spatialkde.core.bandwidth import Width
from spatialkde.errors import SpatialKDEError

if TYPE_CHECKING:
    from matplotlib.axes import Axes

METRES = ("m", "m")


@dataclass(frozen=True, eq=False, repr=False)
class Bandwidth(Width):
    """The width of a kernel, both as a standard deviation and as a radius.

    Give it as ``bandwidth=`` to smooth other data alike.

    Attributes
    ----------
    std : ndarray, shape (d,)
        The kernel's standard deviation along each axis.
    matrix : ndarray, shape (d, d)
        Its covariance.
    radius : float
        Where it ends, along its longest axis. An endless kernel's is that of a quartic as wide.
    kernel : str
    method : str
        The selector that chose it, or ``"given"``.
    note : str
        How it departs from that selector's own choice, if it does.
    curve : Curve or None
        The criterion that the selector minimised, as ``.values`` at each ``.std``.
    names : tuple
        The axes' names.
    units : tuple of str
        Each axis's unit: ``"m"`` on the ground, ``"days"`` for times, and else ``""``.
    """

    names: tuple[Hashable, ...] = ()
    units: tuple[str, ...] = ()

    @classmethod
    def along(cls, width: Width, names: tuple[Hashable, ...], units: tuple[str, ...]) -> Self:
        """Name a width's axes."""
        fields: dict[str, Any] = vars(width) | {"names": names, "units": units}
        return cls(**fields)

    def marginal(self, axes: list[int]) -> Self:
        """Return the width of the kernel that is left when all other axes are integrated out."""
        names = tuple(self.names[axis] for axis in axes if self.names)
        units = tuple(self.units[axis] for axis in axes if self.units)
        return replace(super().marginal(axes), names=names, units=units)

    def plot(self, ax: Axes | None = None, **style: Any) -> Axes:
        """Draw the selector's criterion against the width, with its minimum marked.

        A matrix keeps its shape, and is scaled up and down.

        Parameters
        ----------
        ax : matplotlib Axes, optional
            By default, those of a new figure.
        **style
            For the line, such as `color`.

        Returns
        -------
        matplotlib Axes
        """
        if self.curve is None:
            raise SpatialKDEError(
                f"A width that is {self.method!r} has no criterion to draw. Choose one by a "
                "selector such as 'plugin' or 'lscv'."
            )
        from spatialkde.plot.criterion import draw_criterion
        from spatialkde.plot.figures import axes_or_new

        d, ax = len(self.spread), axes_or_new(ax)
        used = float(np.linalg.det(self.matrix) ** (0.5 / d))
        unit = f" ({self.units[0]})" if len(set(self.units)) == 1 and self.units[0] else ""
        label, factor = "Bandwidth" if d == 1 else "Bandwidth, geometric mean of the axes", 1.0
        if self.units == METRES:
            label, factor = "Radius", self.radius / used
        draw_criterion(
            ax, self.curve.scaled(factor), used * factor, label + unit, self.method, style
        )
        return ax

    def in_words(self) -> str:
        """Word the standard deviations, with their units."""
        units = self.units or ("",) * len(self.spread)
        return ", ".join(
            f"{std:.4g} {unit}".strip() for std, unit in zip(self.std, units, strict=True)
        )

    def __repr__(self) -> str:
        kernel = f"{self.kernel} product" if self.product else self.kernel
        method = f"{self.method}: {self.note}" if self.note else self.method
        return f"Bandwidth({kernel}, std=({self.in_words()}), radius={self.radius:.6g}, {method})"


def on_the_ground(value: Any, has_crs: bool) -> Any:
    """Return a map's `bandwidth` option. With a CRS, a width from plain columns is bare numbers."""
    if not isinstance(value, Bandwidth) or value.units in (METRES, ()):
        return value
    if value.units == ("", "") and not has_crs:
        return value
    if any(value.units) or len(value.units) != 2:
        raise SpatialKDEError(f"bandwidth={value!r} is no width on the ground. Give a distance.")
    return value.matrix
