"""The modes of a curve that is known at knots. A point climbs to the one between its valleys."""

from typing import NamedTuple, Self

import numpy as np

from spatialkde.core.arrays import Floats, Ints, by_height
from spatialkde.core.job import Job


class CurvePeaks(NamedTuple):
    """A curve's modes, highest first, with the `valleys` and their `ranks` from left to right."""

    points: Floats
    values: Floats
    knots: Floats
    heights: Floats
    valleys: Floats
    ranks: Ints

    @classmethod
    def of(cls, knots: Floats, heights: Floats) -> Self:
        """Find where the curve turns. It is taken to be 0 beyond its knots."""
        signs = np.sign(np.diff(heights, prepend=0, append=0))
        sloping = np.flatnonzero(signs)
        turns = np.flatnonzero(np.diff(signs[sloping]))
        places = (knots[sloping[turns]] + knots[sloping[turns + 1] - 1]) / 2
        points, values = places[::2, None], heights[sloping[turns[::2]]]
        order = by_height(values, points)
        return cls(points[order], values[order], knots, heights, places[1::2], np.argsort(order))

    def labels(self, points: Floats, job: Job) -> Ints:
        """Return the mode that each point climbs to, or -1 where the curve is 0."""
        x = points[:, 0]
        held = np.interp(x, self.knots, self.heights, 0, 0) > 0
        return np.where(held, self.ranks[np.searchsorted(self.valleys, x)], -1)
