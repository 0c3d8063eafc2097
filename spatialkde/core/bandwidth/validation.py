"""Selectors that score how well the other points predict each one."""

import math

import numpy as np

from spatialkde.core.arrays import Floats, repeated
from spatialkde.core.bandwidth.correlation import raised_shares
from spatialkde.core.bandwidth.pairs import Pairs, laps_of
from spatialkde.core.bandwidth.search import Found, Search
from spatialkde.core.kernels import KERNELS
from spatialkde.core.sums import Mixture
from spatialkde.errors import SpatialKDEError

_RANGE = 36  # from the finest width of a scan to its widest
_TOLERANCE = 1e-4  # of a log density. Its true error is far less, and smooth in the width.
_ALONE = 100  # spreads from every other point, at which one point outweighs all the rest


def least_squares(search: Search) -> Found:
    """Minimise an unbiased estimate of the integrated squared error, less a constant."""

    def choose(pairs: Pairs) -> Found:
        def error(matrix: Floats) -> tuple[float, Floats]:
            square, by_square = pairs.gaussian(2 * matrix)
            held_out, by_held_out = pairs.gaussian(matrix, apart=True)
            return square - 2 * held_out, 2 * (by_square - by_held_out)

        count = 40 if pairs.dimensions == 1 else 14
        return search.scan(error, pairs.finest, min(_RANGE * pairs.finest, search.widest), count)

    return search.on_pairs(choose, search.widest / _RANGE, 1.5 * search.widest, narrowing=True)


def likelihood(search: Search) -> Found:
    """Minimise the mean of ``-log`` of the density that the other points give each one."""
    from spatialkde.core.sums.scattered import log_sum_at_points

    sample, job, shares = search.sample, search.job.part(0), search.sample.shares
    points, own = (sample.points - sample.middle) @ search.whitening.T, np.arange(len(shares))
    centres = np.vstack([points + lap for lap in laps_of(sample, search.whitening, 1.0)])
    heights, stretches = np.resize(shares, len(centres)), repeated(1.0, len(centres))
    raised = np.log(raised_shares(shares, own))

    def logs(matrix: Floats) -> Floats:
        mixture = Mixture(KERNELS["gaussian"], matrix, centres, heights, stretches)
        found = log_sum_at_points(mixture, points, tolerance=_TOLERANCE, job=job, without=own)
        return found + raised - mixture.log_unit_volume

    def choose(finest: float, widest: float) -> tuple[Found, float]:
        return search.scan(
            lambda m: (-float(np.sum(shares * logs(m))), None), finest, widest, 7
        ), finest

    farthest = float(np.abs(points).max())
    if farthest > _ALONE and logs(np.eye(sample.dimensions)).min() < -(_ALONE**2) / 2:
        raise SpatialKDEError(
            "The selector 'likelihood' would be decided by one value that lies far from all the "
            "rest. Drop it, or choose one that stands up to outliers, such as 'plugin' or 'lscv'."
        )
    # A lone point in a long tail can call for a kernel as wide as the data.
    widest = 2 * max(search.widest, farthest / math.sqrt(len(points)))
    found = search.deepening(choose, search.widest / _RANGE, widest, narrowing=True)
    return found._replace(logarithmic=True)
