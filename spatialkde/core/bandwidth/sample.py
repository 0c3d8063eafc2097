"""What a selector sees, and the measures of spread that the rules share."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from spatialkde.core.arrays import Box, Floats, Ints, box_of, chunks, repeated, take, unrepeated

_ROUND_OFF = 1e-12  # of a value, below which a difference is none
_FAR = 30  # interquartile ranges, past which a value is no part of the bulk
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
    periods : ndarray or 0
        The length of each axis that is a circle, and 0 for the others.
    block : (float, float)
        The least and the most that the distance can be within which points are one place.
    """

    points: Floats
    weights: Floats
    size: float
    box: Box
    periods: Floats | float = 0.0
    block: tuple[float, float] = (0.0, math.inf)

    @classmethod
    def of(cls, points: Floats, weights: Floats, size: float | None = None) -> Self:
        """Measure the points. By default each stands for itself."""
        return cls(points, weights, size or effective_size(weights), box_of(points))

    def moved_to(self, points: Floats) -> Self:
        """Return the same weights at other points."""
        return self if points is self.points else replace(self, points=points, box=box_of(points))

    @property
    def dimensions(self) -> int:
        """The number of axes."""
        return int(self.points.shape[1])

    @property
    def weighted(self) -> bool:
        """Whether the weights may differ."""
        return len(unrepeated(self.weights)) > 1

    @property
    def shares(self) -> Floats:
        """Each point's share of the weight."""
        count = len(self.points)
        return self.weights / self.weights.sum() if self.weighted else repeated(1 / count, count)

    @property
    def middle(self) -> Floats:
        """A place amid the points, which no outlier moves."""
        return np.asarray(np.median(self.points[:: len(self.points) // 99 + 1], axis=0))

    def part(self, which: Ints) -> Self:
        """Return some of the points, as a sample of their own."""
        some = self.of(take(self.points, which), take(self.weights, which))
        return replace(some, periods=self.periods, block=self.block)

    def in_order(self) -> Self:
        """Return the points in an order that does not depend on the rows' own."""
        lengths = np.ptp(self.box, axis=1) * np.sqrt(np.arange(self.dimensions) + math.pi)
        along = (self.points - np.array(self.box)[:, 0]) @ (1 / np.where(lengths, lengths, 1))
        return replace(self.part(self._order_by(along)), size=self.size)

    def thinned(self, most: float) -> Self:
        """Return up to so many of the points, the same in any order of the rows."""
        return self if len(self.points) <= most else self.in_order()._drawn(int(most))

    def probe(self) -> Self:
        """Return enough of the points to meet any ties that matter, in far less time."""
        most = max(4096, 8 * math.isqrt(len(self.points)))
        return self if len(self.points) <= most else self._drawn(most)

    def without_far_values(self, quartiles: list[tuple[float, float]] | None = None) -> Self:
        """Drop the points that are very far from the bulk along any axis."""
        near = None
        for axis, (lower, upper) in enumerate(
            quartiles or map(self.quartiles, range(self.dimensions))
        ):
            values, (low, high) = self.points[:, axis], self.box[axis]
            room = _FAR * (upper - lower)
            if not room:  # most values are equal, so the others say what is far
                gaps = np.abs(values - lower)
                gaps = gaps[gaps > _ROUND_OFF * abs(lower)]
                room = (
                    _FAR * float(np.quantile(gaps, 0.5, method="lower")) if len(gaps) else math.inf
                )
            if low < lower - room or high > upper + room:
                within = (lower - room <= values) & (values <= upper + room)
                near = within if near is None else near & within
        return self if near is None or near.sum() < 2 else self.part(np.flatnonzero(near))

    def _order_by(self, values: Floats) -> Ints:
        """Sort the points, and equal ones by weight."""
        order = np.argsort(values)
        tied = self.weighted and not np.diff(values[order]).all()
        return np.lexsort((self.weights, values)) if tied else order

    def _drawn(self, count: int) -> Self:
        return self.part(np.random.default_rng(0).choice(len(self.points), count, replace=False))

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

    def quantiles(self, axis: int, shares: Floats) -> Floats:
        """Return the values below which lie these shares of the weight."""
        order = self._order_by(self.points[:, axis])
        ranks = np.cumsum(self.weights[order]) - self.weights[order] / 2
        return np.interp(  # type: ignore[no-any-return]
            ranks[0] + (ranks[-1] - ranks[0]) * shares, ranks, self.points[order, axis]
        )

    def quartiles(self, axis: int) -> tuple[float, float]:
        """Return the lower and upper quartile. With equal weights they are NumPy's and R's."""
        values = self.points[:, axis]
        if self.weighted:
            lower, upper = self.quantiles(axis, np.array([0.25, 0.75])).tolist()
        else:
            values = values.copy()
            lower, upper = _quantile(values, 0.25), _quantile(values, 0.75)
        return lower, upper if upper - lower > _ROUND_OFF * abs(lower) else lower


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
