"""Selectors that score how well the other points predict each one."""

import itertools
import math

import numpy as np

from spatialkde.core.arrays import Floats, repeated
from spatialkde.core.bandwidth.pairs import Pairs
from spatialkde.core.bandwidth.search import Found, Search
from spatialkde.core.kernels import KERNELS
from spatialkde.core.sums import Mixture
from spatialkde.errors import SpatialKDEError

_FAR = 100  # spreads from every other point, at which one point outweighs all the rest


def least_squares(search: Search) -> Found:
    """Minimise an unbiased estimate of the integrated squared error, less a constant."""

    def choose(pairs: Pairs) -> Found:
        def error(matrix: Floats) -> tuple[float, Floats]:
            square, by_square = pairs.gaussian(2 * matrix)
            held_out, by_held_out = pairs.gaussian(matrix, apart=True)
            return square - 2 * held_out, 2 * (by_square - by_held_out)

        count = 40 if pairs.dimensions == 1 else 14
        return search.scan(error, pairs.finest, min(40 * pairs.finest, widest), count)

    widest = 3 * search.normal
    return search.on_pairs(choose, search.normal / 12, 1.5 * widest, narrowing=True)


def likelihood(search: Search) -> Found:
    """Minimise the mean of ``-log`` of the density that the other points give each one."""
    from spatialkde.core.sums.scattered import log_sum_at_points

    sample, job = search.sample, search.job.part(0)
    points, shares, d = (
        (sample.points - sample.middle) @ search.whitening.T,
        sample.shares,
        sample.dimensions,
    )
    turns = [
        (0 * turn, turn, -turn) if turn.any() else (turn,)
        for turn in (search.whitening * sample.periods).T
    ]
    centres = np.vstack([points + sum(shifts) for shifts in itertools.product(*turns)])
    heights, own = np.resize(shares, len(centres)), np.arange(len(points))
    constant = float(np.sum(shares * np.log(np.maximum(1 - shares, 1e-16))))

    def logs(matrix: Floats) -> Floats:
        mixture = Mixture(
            KERNELS["gaussian"], matrix, centres, heights, repeated(1.0, len(centres))
        )
        found = log_sum_at_points(mixture, points, tolerance=1e-6, job=job, without=own)
        return found - mixture.log_unit_volume

    def loss(matrix: Floats) -> tuple[float, None]:
        return constant - float(np.sum(shares * logs(matrix))), None

    widest = 6 * search.normal
    if np.abs(points).max() > _FAR and logs(np.eye(d)).min() < -(_FAR**2) / 2:
        raise SpatialKDEError(
            "The rule 'likelihood' would be decided by one value that lies far from all the rest. "
            "Drop it, or choose a rule that stands up to outliers, such as 'plugin' or 'lscv'."
        )
    # A lone point in a long tail can call for a kernel as wide as the data.
    widest = max(widest, float(np.abs(points).max()) / math.sqrt(len(points)) * 2)

    def choose(finest: float, widest: float) -> tuple[Found, float]:
        return search.scan(loss, finest, widest, 8), finest

    return search.deepening(choose, search.normal / 12, widest, narrowing=True)._replace(
        logarithmic=True
    )
