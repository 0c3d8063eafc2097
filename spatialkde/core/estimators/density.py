"""What every fitted density offers, and all that follows from its pdf and its cdf."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from typing import Protocol

import numpy as np

from spatialkde.core.arrays import Complexes, Floats, Ints, Mask, chunks, level_holding
from spatialkde.core.estimators.nodes import Outline, lay_axes, node_masses
from spatialkde.core.job import Job
from spatialkde.core.sums.scattered import at_nodes

_FINER = {1: 128, 2: 2}  # than a usual grid, for finding a level
_DRAWS = 1 << 16  # for finding a level where no grid will do
_FINEST = 1e-10  # the tolerance of a table of the cdf, where a fine one costs little


class Peaks(Protocol):
    """A density's modes, highest first."""

    @property
    def points(self) -> Floats:
        """Where they are, shape (m, d)."""

    @property
    def values(self) -> Floats:
        """The density at each."""

    def labels(self, points: Floats, job: Job) -> Ints:
        """Return the mode that each point climbs to, or -1 if there is no density to climb."""


class Density(ABC):
    """A probability density. Points have shape (m, d), and are finite."""

    @property
    def dimensions(self) -> int:
        """The number of axes."""
        return 1

    @property
    def periodic(self) -> bool:
        """Whether the first axis is a circle."""
        return False

    @abstractmethod
    def pdf(self, points: Floats, job: Job) -> Floats:
        """Evaluate the density."""

    @abstractmethod
    def outline(self, axis: int) -> Outline:
        """Say where the mass lies along an axis."""

    @abstractmethod
    def ends(self) -> tuple[float, float]:
        """Return where a one-dimensional density begins and ends, which may be nowhere."""

    @abstractmethod
    def exact_cdf(self, x: Floats, job: Job) -> Floats:
        """Return the mass at or below each x, in one dimension."""

    @abstractmethod
    def peaks(self, job: Job) -> Peaks:
        """Find the modes."""

    def cdf_tolerance(self, evaluations: int) -> float:
        """Return the error that is worth bearing to spare so many calls of `exact_cdf`, if any."""
        return 0.0

    def logpdf(self, points: Floats, job: Job) -> Floats:
        """Evaluate the log of the density."""
        with np.errstate(divide="ignore"):
            return np.log(self.pdf(points, job))

    def on_axes(self, axes: Sequence[Floats], job: Job) -> Floats:
        """Evaluate the density at every node of a grid."""
        return at_nodes(self.pdf, axes, job)

    def cdf(self, x: Floats, job: Job) -> Floats:
        """Do as `exact_cdf`, by interpolation where that is much quicker."""
        if not (tolerance := self.cdf_tolerance(len(x))):
            return self.exact_cdf(x, job)
        wanted = partial(_any_between, np.sort(x))
        return np.interp(x, *self._cdf_table(lambda knots, _: wanted(knots), tolerance, job))

    def quantile(self, shares: Floats, job: Job) -> Floats:
        """Invert the cdf."""
        tolerance = self.cdf_tolerance(30 * len(shares)) or _FINEST
        wanted = partial(_any_between, np.sort(shares))
        knots, below = self._cdf_table(lambda _, below: wanted(below), tolerance, job)
        return np.select([shares == 0, shares == 1], self.ends(), np.interp(shares, below, knots))

    def draw(self, uniform: Callable[[], Floats], random: np.random.Generator, job: Job) -> Floats:
        """Draw points, as many as a call of `uniform` gives shares from 0 to 1."""
        return self.quantile(uniform(), job)[:, None]

    def characteristic(self, frequencies: Floats, job: Job) -> Complexes:
        """Return the mean of ``exp(i t·x)`` for each t, shape (m, d)."""
        knots, below = self._cdf_table(lambda knots, _: np.ones(len(knots) - 1, bool), 1e-7, job)
        middles, widths, masses = (knots[1:] + knots[:-1]) / 2, np.diff(knots), np.diff(below)

        def of_part(part: slice) -> Complexes:
            t = frequencies[part]
            return np.asarray(np.exp(1j * t * middles) * np.sinc(t * widths / (2 * np.pi)) @ masses)

        return by_parts(of_part, len(frequencies), len(knots), job)

    def level(self, masses: Floats, job: Job) -> Floats:
        """Return the densities at and above which lie these shares of the mass."""
        if finer := _FINER.get(self.dimensions):
            outlines = [self.outline(axis) for axis in range(self.dimensions)]
            axes = lay_axes(outlines, None, [(None, None)] * len(outlines), finer=finer)
            values = self.on_axes(axes, job)
            weights = node_masses(values, axes)
            if abs(weights.sum() - 1) < 2e-3:
                return level_holding(values[values > 0], weights[values > 0], masses)

        # One draw from each stratum of every share is far steadier than as many free ones.
        random = np.random.default_rng(0)
        draws = self.draw(lambda: (random.permutation(_DRAWS) + 0.5) / _DRAWS, random, job)
        return level_holding(self.pdf(draws, job), np.ones(_DRAWS), masses)

    def _cdf_table(
        self, wanted: Callable[[Floats, Floats], Mask], tolerance: float, job: Job
    ) -> tuple[Floats, Floats]:
        """Halve the `wanted` intervals until the cdf is straight on each. Return x and the cdf.

        The error allowed shrinks toward the tails as the noise of an empirical cdf does.
        """
        outline = self.outline(0)
        starts, stops = outline.islands()
        knots = np.array([starts[0], stops[-1]])
        below, bent = np.array([0.0, 1.0]), np.array([True])
        while len(at := np.flatnonzero(bent & wanted(knots, below))):
            left, right, least, most = knots[at], knots[at + 1], below[at], below[at + 1]
            middles = (left + right) / 2
            found = self.exact_cdf(middles, job.part(0)).clip(least, most)
            allowed = tolerance * np.sqrt(found * (1 - found)) + 1e-15 * found
            # On a long interval, the middle may lie on the straight line by chance.
            straight = (np.abs(found - (least + most) / 2) <= allowed) & (
                right - left <= outline.step / 8
            )
            bent[at] = ~straight & (most - least > allowed) & (left < middles) & (middles < right)
            knots, below = np.insert(knots, at + 1, middles), np.insert(below, at + 1, found)
            bent = np.insert(bent, at + 1, bent[at])
        return knots, below


def by_parts(of_part: Callable[[slice], Complexes], count: int, terms: int, job: Job) -> Complexes:
    """Work out `count` sums of so many terms, a few at a time so that they fit in the cache."""
    return np.concatenate(
        [np.empty(0, complex), *job.map(of_part, chunks(count, (1 << 20) // terms + 1))]
    )


def _any_between(rising: Floats, edges: Floats) -> Mask:
    """Say which intervals, ends included, hold any of the values."""
    return np.searchsorted(rising, edges[:-1]) < np.searchsorted(rising, edges[1:], "right")
