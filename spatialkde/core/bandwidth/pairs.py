"""The differences between all pairs of points, which are all that most selectors need.

In one and two dimensions many points are binned once, and a criterion is then a sum of a Gaussian
or its derivatives over a short list of offsets. Otherwise they are paired one by one.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import reduce

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from spatialkde.core.arrays import Floats, Ints, chunks
from spatialkde.core.bandwidth.correlation import STEPS, correlate, lay_lattice, raised_shares
from spatialkde.core.bandwidth.hermite import Degrees, degree_table, degrees_of, hermite_sums
from spatialkde.core.bandwidth.sample import Sample
from spatialkde.core.job import Job

MOST_PAIRED = {1: 64, 2: 300, 3: 4000, 4: 3000, 5: 2000, 6: 1500}
"""By dimensions, the most points that are paired one by one."""

_REACH = 7.0  # widths, past which a Gaussian adds nothing
_LONGEST_TURN = 40  # spreads; on a longer circle, no pair meets the other way round
_MOST_LAPS, _MOST_CIRCLES = 5, 3
_TASK = 1 << 16  # offsets

_Sums = Callable[[Floats, Floats, slice], Floats]


class Pairs(ABC):
    """Offsets between points, each with a mass: the product of the points' shares of the weight.

    Each point is paired with itself too. The masses *apart* are those of cross-validation: a point
    meets only those of other folds, whose shares are raised to add up to 1.

    Attributes
    ----------
    dimensions : int
    finest : float
        The narrowest Gaussian that they are meant for.
    """

    dimensions: int
    finest: float

    def partials(self, width: float, degrees: Degrees) -> Floats:
        """Sum a round Gaussian's derivatives, each of so many `degrees` along each axis."""
        sums = self._hermite(np.eye(self.dimensions) / width, width, degrees)
        return sums / width ** (self.dimensions + sum(degrees[0]))

    def tensor(self, covariance: Floats, order: int) -> Floats:
        """Sum all of a Gaussian's derivatives of an even order, shape ``(d,) * order``."""
        whitening, widest, scale = _roots(covariance)
        degrees, layout = degrees_of(self.dimensions, order)
        tensor = self._hermite(whitening, widest, degrees)[layout]
        for _ in range(order):
            tensor = np.tensordot(tensor, whitening, (0, 0))
        return tensor * scale

    def gaussian(self, covariance: Floats, *, apart: bool = False) -> tuple[float, Floats]:
        """Sum a Gaussian. Also return the sum's gradient with respect to the covariance."""
        whitening, widest, scale = _roots(covariance)
        degrees, layout = degrees_of(self.dimensions, 2)
        sums = self._hermite(whitening, widest, ((0,) * self.dimensions, *degrees), apart) * scale
        return float(sums[0]), whitening.T @ sums[1:][layout] @ whitening / 2  # the heat equation

    def _hermite(
        self, whitening: Floats, widest: float, degrees: Degrees, apart: bool = False
    ) -> Floats:
        table = degree_table(degrees)
        parts = self._each_part(
            lambda offsets, masses, part: hermite_sums(
                offsets, masses, part.start, part.stop, whitening, table
            ),
            (_REACH + sum(degrees[-1]) / 3) * widest,
            apart,
        )
        return np.asarray(reduce(np.add, parts) / (2 * math.pi) ** (self.dimensions / 2))

    @abstractmethod
    def _each_part(self, sums: _Sums, reach: float, apart: bool) -> list[Floats]:
        """Sum over parts that hold every offset up to `reach`, or else its opposite."""


def pair_up(
    sample: Sample,
    whitening: Floats,
    widths: tuple[float, float],
    job: Job,
    folds: Ints | None = None,
    *,
    wrapping: bool = True,
) -> Pairs:
    """Pair the points once whitened, for Gaussians between these two widths.

    `folds` numbers each point's fold. Without it, each point is a fold of its own. With `wrapping`,
    points that are too far apart for one fine lattice wrap round it, which adds false pairs in
    proportion to how many do. Without, the lattice is coarser.
    """
    reach = _REACH * widths[1]
    laps = laps_of(sample, whitening, reach)
    if len(sample.points) <= MOST_PAIRED[sample.dimensions]:
        pairs = _OneByOne(sample, whitening, folds, laps, widths[0], job.part(0))
        if sample.dimensions > 2:
            return pairs
        every = slice(0, len(sample.points) // 2 + 1)
        (offsets, masses), (_, apart) = pairs.listed(every, False), pairs.listed(every, True)
        return _Listed(offsets, masses, apart, widths[0], job.part(0))
    reach += np.abs(laps).max()  # a pair that is a lap apart is near
    lattice = lay_lattice(sample, whitening, widths[0], reach, wrapping)
    offsets, masses, apart = correlate(sample, lattice, folds, job)
    masses, apart = (np.tile(each, len(laps)) for each in (masses, apart))
    return _Listed(_round_circles(offsets, laps), masses, apart, lattice.step * STEPS, job.part(0))


class _Listed(Pairs):
    """Offsets in order of length, so that a narrow Gaussian meets few."""

    def __init__(
        self, offsets: Floats, masses: Floats, apart: Floats, finest: float, job: Job
    ) -> None:
        lengths = np.sqrt(np.einsum("km,km->m", offsets, offsets))
        order = np.argsort(lengths)
        self._offsets, self._lengths = offsets.take(order, 1), lengths[order]
        self._masses, self._job = (masses[order], apart[order]), job
        self.dimensions, self.finest = len(offsets), finest

    def _each_part(self, sums: _Sums, reach: float, apart: bool) -> list[Floats]:
        parts = chunks(int(self._lengths.searchsorted(reach)), _TASK)
        return self._job.map(lambda part: sums(self._offsets, self._masses[apart], part), parts)


class _OneByOne(Pairs):
    """Each point against the one so many places on, round the list. Offsets are made as needed."""

    def __init__(
        self,
        sample: Sample,
        whitening: Floats,
        folds: Ints | None,
        laps: Floats,
        finest: float,
        job: Job,
    ) -> None:
        count, shares = len(sample.points), sample.shares
        folds = np.arange(count) if folds is None else folds
        points = whitening @ (sample.points - sample.middle).T
        table = np.vstack([points, shares, raised_shares(shares, folds), folds])
        self._shifted = sliding_window_view(np.tile(table, 2), count, axis=1)
        self._laps, self._job = laps, job
        self.dimensions, self.finest = len(points), finest

    def listed(self, shifts: slice, apart: bool) -> tuple[Floats, Floats]:
        """Return the offsets and the masses at these shifts."""
        d, own, others = self.dimensions, self._shifted[:, :1], self._shifted[:, shifts]
        # A shift also stands for its opposite, unless it is that itself.
        twice = 1 + (2 * np.arange(shifts.start, shifts.stop) % own.shape[-1] > 0)
        masses = own[d] * twice[:, None] * others[d]
        if apart:
            masses *= (own[d + 1] + others[d + 1]) / 2 * (own[d + 2] != others[d + 2])
        offsets = np.subtract(others[:d], own[:d], order="C").reshape(d, -1)
        return _round_circles(offsets, self._laps), np.tile(masses.ravel(), len(self._laps))

    def _each_part(self, sums: _Sums, reach: float, apart: bool) -> list[Floats]:
        def of_part(shifts: slice) -> Floats:
            offsets, masses = self.listed(shifts, apart)
            return sums(offsets, masses, slice(0, len(masses)))

        count = self._shifted.shape[-1]
        return self._job.map(of_part, chunks(count // 2 + 1, _TASK // count // len(self._laps) + 1))


def _round_circles(offsets: Floats, laps: Floats) -> Floats:
    """Return the offsets at which pairs meet, by every way round the circles."""
    return offsets if len(laps) == 1 else np.hstack([offsets + lap[:, None] for lap in laps])


def laps_of(sample: Sample, whitening: Floats, reach: float) -> Floats:
    """Return the whitened shifts, from none on, by which points recur round the circles.

    With several circles, or in many dimensions, only the nearest count.
    """
    turns = [
        turn for turn in (whitening * sample.periods).T if 0 < math.hypot(*turn) < _LONGEST_TURN
    ]
    most = _MOST_LAPS if len(turns) == 1 and sample.dimensions < 3 else 1
    laps = np.zeros((1, sample.dimensions))
    for turn in turns[:_MOST_CIRCLES]:
        count = min(math.ceil(reach / math.hypot(*turn)), most)
        laps = np.vstack([laps + k * turn for k in sorted(range(-count, count + 1), key=abs)])
    return laps


def _roots(covariance: Floats) -> tuple[Floats, float, float]:
    """Return what whitens a Gaussian, its greatest width, and that matrix's determinant."""
    variances, axes = np.linalg.eigh(covariance)
    whitening = np.ascontiguousarray((axes / np.sqrt(variances)).T)
    return whitening, math.sqrt(variances[-1]), 1 / math.sqrt(variances.prod())
