"""What a selector sees, and the measures of spread that the rules share."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from spatialkde.core.arrays import Box, Floats, box_of, chunks, unrepeated

_AT_ONCE = 1 << 16  # rows, so that their offsets stay in the cache


@dataclass(frozen=True)
class Sample:
    """At least two distinct points, each of which may stand for many.

    Attributes
    ----------
    points : ndarray, shape (n, d)
    weights : ndarray, shape (n,)
        Positive.
    size : float
        The effective size ``(Σw)² / Σw²`` of the data that the points stand for.
    box : list
        The least and the greatest point along each axis.
    """

    points: Floats
    weights: Floats
    size: float
    box: Box

    @classmethod
    def of(cls, points: Floats, weights: Floats, size: float | None = None) -> Self:
        """Measure the points. By default each stands for itself."""
        return cls(points, weights, size or effective_size(weights), box_of(points))

    def moved_to(self, points: Floats) -> Self:
        """Return the same weights at other points."""
        return self if points is self.points else self.of(points, self.weights, self.size)

    @property
    def dimensions(self) -> int:
        """The number of axes."""
        return int(self.points.shape[1])

    @property
    def weighted(self) -> bool:
        """Whether the weights may differ."""
        return len(unrepeated(self.weights)) > 1

    def mean(self) -> Floats:
        """Return the weighted mean."""
        if self.weighted:
            return np.asarray(self.weights @ self.points / self.weights.sum())
        return np.array([axis.sum() / len(axis) for axis in self.points.T])

    def covariance(self) -> Floats:
        """Return the weighted covariance."""
        mean, total = self.mean(), np.zeros((self.dimensions, self.dimensions))
        for part in chunks(len(self.points), _AT_ONCE):
            offsets = self.points[part] - mean
            total += (offsets.T * self.weights[part] if self.weighted else offsets.T) @ offsets
        total /= self.weights.sum() if self.weighted else len(self.points)
        # Bessel's correction, but no greater than for two points: one weight may dwarf the others.
        return total * (self.size / (self.size - 1) if self.size > 2 else 2)

    def quartiles(self, axis: int) -> tuple[float, float]:
        """Return the lower and upper quartile. With equal weights they are NumPy's and R's."""
        values = self.points[:, axis]
        if self.weighted:
            order = np.argsort(values)
            ranks = np.cumsum(self.weights[order]) - self.weights[order] / 2
            wanted = ranks[0] + (ranks[-1] - ranks[0]) * np.array([0.25, 0.75])
            lower, upper = np.interp(wanted, ranks, values[order]).tolist()
            return lower, upper
        values = values.copy()
        return _quantile(values, 0.25), _quantile(values, 0.75)


def effective_size(weights: Floats) -> float:
    """Return how many equal weights would say as much as these."""
    if len(unrepeated(weights)) == 1:
        return float(len(weights))
    return 1 / float(np.square(weights / weights.sum()).sum())


def _quantile(values: Floats, share: float) -> float:
    """Do as `np.quantile`, in place and several times as fast."""
    rest, rank = math.modf(share * (len(values) - 1))
    values.partition(int(rank))
    below = float(values[int(rank)])
    return below + rest * (float(values[int(rank) + 1 :].min()) - below)
