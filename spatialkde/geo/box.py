"""Rectangles along the axes."""

from typing import NamedTuple, Self

import numpy as np

from spatialkde.core.arrays import Floats, Mask


class Box(NamedTuple):
    """A rectangle, in the order of GeoPandas' ``total_bounds``."""

    left: float
    bottom: float
    right: float
    top: float

    @classmethod
    def around(cls, xy: Floats) -> Self:
        """Return the least box that holds the points."""
        x, y = xy.T
        return cls(float(x.min()), float(y.min()), float(x.max()), float(y.max()))

    @property
    def span(self) -> float:
        """The longer side."""
        return max(self.right - self.left, self.top - self.bottom)

    @property
    def centre(self) -> Floats:
        """The middle, shape (1, 2)."""
        return np.array([[(self.left + self.right) / 2, (self.bottom + self.top) / 2]])

    @property
    def mesh(self) -> Floats:
        """Points spread evenly over the box, its edges included, shape (81, 2)."""
        x, y = np.linspace(self.left, self.right, 9), np.linspace(self.bottom, self.top, 9)
        return np.stack(np.meshgrid(x, y), axis=-1).reshape(-1, 2)

    def grown(self, x: float, y: float) -> Self:
        """Return the box with these margins."""
        return type(self)(self.left - x, self.bottom - y, self.right + x, self.top + y)

    def covers(self, other: "Box") -> bool:
        """Say whether the other box lies wholly in this one."""
        return bool(self.holds(np.reshape(other, (2, 2))).all())

    def holds(
        self, xy: Floats, x_margins: Floats | float = 0, y_margins: Floats | float = 0
    ) -> Mask:
        """Say which points lie in the box, or within their margins of it."""
        x, y = xy.T
        inside: Mask = (x >= self.left - x_margins) & (x <= self.right + x_margins)
        inside &= (y >= self.bottom - y_margins) & (y <= self.top + y_margins)
        return inside


DEGREES = Box(-180, -90, 360, 90)
"""Where longitudes and latitudes can lie."""
