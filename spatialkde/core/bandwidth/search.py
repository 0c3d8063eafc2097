"""Search for the best width, in coordinates where the sample's spread is 1 in every direction."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np

from spatialkde.core.arrays import Floats, Ints
from spatialkde.core.bandwidth.pairs import Pairs, pair_up
from spatialkde.core.bandwidth.rules import normal_width
from spatialkde.core.bandwidth.sample import Sample
from spatialkde.core.job import Job

Criterion = Callable[[Floats], tuple[float, Floats | None]]
"""Takes a covariance. Returns a value, and its gradient if that is known."""

_AROUND = (0.5, 0.7, 1.4, 2.0)  # multiples of a matrix, at which to show its criterion
_AT_AN_END = 1.02  # the factor within which a width is at a bound
_NUDGE = 1e-3  # in the log of a width, for a slope that is not known
_FINER, _TRIES = 8, 4  # how a search that ends at its finest width goes on


class Found(NamedTuple):
    """A Gaussian's covariance, and the criterion that it minimises.

    Attributes
    ----------
    matrix : ndarray, shape (d, d)
    finest : float
        The narrowest width that the choice rested on.
    factors, values : ndarray
        Rising multiples of the width, and the criterion at each.
    logarithmic : bool
        Whether the criterion is of the density's log.
    end : {"", "finest", "widest"}
        At which end of its search the choice lies, if at either.
    """

    matrix: Floats
    finest: float
    factors: Floats
    values: Floats
    logarithmic: bool = False
    end: str = ""


Choice = TypeVar("Choice", Found, Found | None)


@dataclass(frozen=True)
class Search:
    """A selector's task.

    Attributes
    ----------
    sample : Sample
    whitening : ndarray, shape (d, d)
        Carries the points to the search's coordinates, where `shape` means the same.
    shape : {"scalar", "diagonal", "full"}
    folds : ndarray or None
        Each point's fold, for cross-validation.
    """

    sample: Sample
    whitening: Floats
    shape: str
    folds: Ints | None
    job: Job

    @property
    def normal(self) -> float:
        """The best width if the points were normal."""
        return normal_width(self.sample.size, self.sample.dimensions)

    @property
    def widest(self) -> float:
        """The widest that is tried. It is far past what any density on a line needs."""
        return 3 * self.normal

    def variance(self, matrix: Floats) -> tuple[float, Floats]:
        """Return the variance term of the mean squared error, and its gradient."""
        value = 1 / (self.sample.size * math.sqrt(np.linalg.det(4 * math.pi * matrix)))
        return value, np.linalg.inv(matrix) * (-value / 2)

    def on_pairs(
        self,
        choose: Callable[[Pairs], Choice],
        finest: float,
        widest: float,
        *,
        narrowing: bool = False,
    ) -> Choice:
        """Do as `deepening`, with a choice from pairs that suit the widths."""

        def once(finest: float, widest: float) -> tuple[Choice, float]:
            pairs = pair_up(self.sample, self.whitening, (finest, widest), self.job, self.folds)
            return choose(pairs), pairs.finest

        return self.deepening(once, finest, widest, narrowing=narrowing)

    def deepening(
        self,
        choose: Callable[[float, float], tuple[Choice, float]],
        finest: float,
        widest: float,
        *,
        narrowing: bool,
    ) -> Choice:
        """Choose between two widths, and again from finer ones while the choice is the finest.

        `choose` also returns the finest that it could try. With `narrowing`, it needs no width
        much greater than its last choice.
        """
        before = math.inf
        for _ in range(_TRIES):
            found, reached = choose(finest, widest)
            if found is None or found.finest > _AT_AN_END * reached:
                return found
            last = found
            if _AT_AN_END * reached > before:  # no lattice is finer
                break
            before, finest = reached, reached / _FINER
            widest = min(widest, _FINER / 2 * widths_of(found.matrix)[-1]) if narrowing else widest
        return last._replace(end="finest")

    def scan(self, criterion: Criterion, low: float, high: float, count: int) -> Found:
        """Find the best round width between two, and refine it in the search's shape."""
        high = max(high, 2 * low)
        widths, unit = np.geomspace(low, high, count), np.eye(self.sample.dimensions)
        trials = [criterion(unit * width**2) for width in widths]
        values, exact_slopes = np.array([value for value, _ in trials]), trials[0][1] is not None
        inner = int(np.clip(values.argmin(), 1, count - 2))
        bend = np.diff(values[inner - 1 : inner + 2], 2)[0] / math.log(widths[1] / widths[0]) ** 2
        matrix, least = self.refine(
            criterion, widths[values.argmin()], abs(bend), (low, high), exact_slopes
        )
        if len(unit) == 1 or self.shape == "scalar":
            factors = widths / math.sqrt(matrix[0, 0])
        else:
            factors = np.array(_AROUND)
            values = np.array([criterion(matrix * factor**2)[0] for factor in factors])
        at, (finest, *_) = int(np.searchsorted(factors, 1)), widths_of(matrix)
        factors, values = np.insert(factors, at, 1), np.insert(values, at, least)
        # The bounds are on the diagonal of the matrix's Cholesky factor.
        own = np.linalg.cholesky(matrix).diagonal()
        end = (
            "widest"
            if _AT_AN_END * own.max() > high
            else "finest"
            if own.min() < _AT_AN_END * low
            else ""
        )
        return Found(matrix, finest, factors, values, end=end)

    def refine(
        self,
        criterion: Criterion,
        start: float,
        bend: float,
        limits: tuple[float, float],
        exact_slopes: bool = True,
    ) -> tuple[Floats, float]:
        """Go downhill from a round width, and return the matrix and the value at the bottom.

        `bend` is about the criterion's second derivative in the log of that width. It makes the
        first step Newton's, and the slope at which to stop an error in the log of a width.
        """
        from scipy import optimize

        d = self.sample.dimensions
        below = np.tril_indices(d if self.shape == "full" else 0, -1)
        scales = 1 if self.shape == "scalar" else d
        size = bend / scales or 1.0

        def root(steps: Floats) -> Floats:
            """Return a Cholesky factor, from the logs of its diagonal and the rest as they are."""
            lower = np.eye(d) * np.exp(steps[:scales])
            lower[below] = steps[scales:]
            return lower * start

        def downhill(steps: Floats) -> tuple[float, Floats]:
            lower = root(steps)
            value, gradient = criterion(_square(lower))
            if gradient is None:
                nudged = (root(steps + _NUDGE * unit) for unit in np.eye(len(steps)))
                slopes = np.array(
                    [(criterion(_square(each))[0] - value) / _NUDGE for each in nudged]
                )
            else:
                by_root = 2 * gradient @ lower
                by_log = (by_root * lower).diagonal().reshape(scales, -1).sum(axis=1)
                slopes = np.append(by_log, by_root[below] * start)
            return value / size, slopes / size

        low, high = np.log(np.divide(limits, start))
        bounds = [(low, high)] * scales + [(-math.exp(high), math.exp(high))] * len(below[0])
        near_enough = 1e-4 if exact_slopes else 1e-3 if scales == 1 else 1e-2
        best = optimize.minimize(
            downhill, np.zeros(len(bounds)), jac=True, method="L-BFGS-B", bounds=bounds,
            options={"gtol": near_enough, "ftol": 1e-14, "maxfun": 200},
        )  # fmt: skip
        return _square(root(best.x)), float(best.fun) * size


def _square(root: Floats) -> Floats:
    """Return a covariance that stays positive definite however thin a trial step makes it."""
    matrix = root @ root.T
    return matrix + np.diag(1e-10 * matrix.diagonal())


def widths_of(matrix: Floats) -> list[float]:
    """Return a Gaussian's widths along its own axes, narrowest first."""
    widths: list[float] = np.sqrt(
        np.linalg.eigvalsh(matrix) if len(matrix) > 1 else matrix[0]
    ).tolist()
    return widths
