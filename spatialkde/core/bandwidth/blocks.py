"""Cross-validation that leaves out a whole block at a time: the default for maps.

Geocoded events pile up on addresses, and rounding or a little noise spreads each pile over a few
neighbours. Leaving out one row, or one exact location, then rewards a spike on each. Here a pair
counts as a repeat to the extent that it is closer than a block, *beyond what the surroundings
explain*. That excess is the same for raw events and for counts, and hardly moves under noise.
"""

import math
from dataclasses import replace

import numpy as np

from spatialkde.core.arrays import Floats, repeated, sums_by
from spatialkde.core.bandwidth.pairs import Pairs, pair_up
from spatialkde.core.bandwidth.rules import oversmoothed_width
from spatialkde.core.bandwidth.sample import Sample, effective_size
from spatialkde.core.bandwidth.search import Found, Search
from spatialkde.core.bandwidth.ties import Untied
from spatialkde.core.job import Job
from spatialkde.core.kernels import KERNELS
from spatialkde.core.sums import Mixture, neighbours
from spatialkde.core.sums.tree import merge_repeats

_WIDEST_BLOCK = 1 / 25  # of the spread
_PILE, _PILE_OF_PLACES = 0.005, 10  # a block may stand out by this share, or so many usual places
_ROUNDS = 8
_BAND, _TRIALS = 4, 9  # one lattice serves widths within this factor, of which so many are tried


def without_pile_ups(sample: Sample) -> Untied:
    """Lighten any block that stands far above its surroundings, as a default geocode does.

    It would otherwise count as the sample's whole size, and have the map smoothed to match.
    """
    points, weights = sample.points, np.array(sample.shares)
    places = Sample.of(points, repeated(1.0, len(points)))
    if sample.block[1] == math.inf:  # a map's strays are already gone
        places = places.without_far_values()
    spread = math.sqrt(np.trace(places.covariance()) / 2)
    block = max(sample.block[0], min(sample.block[1], _WIDEST_BLOCK * spread))

    # To save time, a cell of a few blocks is looked into only if its heaviest place stands out.
    corners = np.floor(points / (3 * block))
    firsts, cells = merge_repeats(corners)
    notable, tops = _PILE * _least_total(weights) / 4, np.zeros(len(firsts))
    np.maximum.at(tops, cells, weights)
    leaders = np.flatnonzero((weights == tops[cells]) & (sums_by(cells, weights)[cells] > notable))
    if len(leaders):
        leaders = leaders[_around(points[leaders], points, weights, block)[1] > 3 * notable]
    if not len(leaders):
        return Untied(sample, np.zeros(2))
    heavy = np.flatnonzero(np.isin(cells, cells[leaders]))
    # Cells go by complex numbers, which `isin` can look up.
    keys, steps = corners[firsts] @ [1, 1j], np.add.outer(np.arange(-2, 3), 1j * np.arange(-2, 3))
    nearby = np.flatnonzero(np.isin(keys, np.add.outer(keys[cells[leaders]], steps))[cells])

    usual = _PILE_OF_PLACES * float(np.median(weights))
    for _ in range(_ROUNDS):  # the limit is a share of what is left, and a wide pile hides in part
        near, excess = _around(points[heavy], points[nearby], weights[nearby], block)
        if excess.max() < 1.25 * (most := max(_PILE * weights.sum(), usual)):
            break
        weights[heavy] *= np.clip(1 - (excess - most) / near, 1e-9, 1)
    return Untied(replace(sample, weights=weights, size=effective_size(weights)), np.zeros(2))


def _around(at: Floats, points: Floats, weights: Floats, block: float) -> tuple[Floats, Floats]:
    """Return the weight within a block of each place, and its excess over the background."""
    kernels = Mixture(
        KERNELS["gaussian"], np.eye(2) * block**2, points, weights, repeated(1.0, len(points))
    )
    narrow, wide = (
        neighbours.sums(each, at, 1e-4, Job())
        for each in (kernels, replace(kernels, spread=2 * kernels.spread))
    )
    return narrow, 2 * narrow - wide


def _least_total(weights: Floats) -> float:
    """Return the weight without that of the few heaviest places."""
    return float(np.minimum(weights, np.quantile(weights, 0.99, method="lower")).sum())


def by_blocks(search: Search) -> Found:
    """Minimise the integrated squared error, from a block's width up to the oversmoothed one."""
    sample, unit = search.sample, np.eye(search.sample.dimensions)
    least, most = np.multiply(sample.block, search.whitening[0, 0])

    def paired(low: float) -> Pairs:
        widths = low, math.sqrt(2) * _BAND * low
        return pair_up(sample, search.whitening, widths, search.job, wrapping=False)

    def total(pairs: Pairs, width: float) -> float:
        return float(pairs.partials(width, ((0,) * len(unit),))[0])

    pairs = paired(max(least, min(most, _WIDEST_BLOCK)))
    # A Gaussian less one of twice its variance is blind to any level background.
    block, d = pairs.finest, len(unit)
    narrow, wide = total(pairs, block), total(pairs, math.sqrt(2) * block)
    at_zero = (2 * math.pi) ** (-d / 2)
    repeats = float(np.clip((narrow - wide) * block**d / at_zero / (1 - 2 ** (-d / 2)), 1e-12, 0.9))
    top = max(oversmoothed_width(1 / repeats, d), block)

    def error(pairs: Pairs, width: float) -> float:
        held_out = (total(pairs, width) - repeats * at_zero / width**d) / (1 - repeats)
        return float(total(pairs, math.sqrt(2) * width) - 2 * held_out)

    step = _BAND ** (1 / _TRIALS)
    widths = block * step ** np.arange(math.ceil(math.log(top / block, step)) + 3)
    values = np.empty(len(widths))
    for k, width in enumerate(widths):
        pairs = paired(width) if k and k % _TRIALS == 0 else pairs
        values[k] = error(pairs, width)

    # The parabola through the least value and its neighbours finds the bottom between them.
    at = int(np.clip(values.argmin(), 1, len(values) - 2))
    parabola = np.polynomial.Polynomial.fit(
        np.log(widths[at - 1 : at + 2]), values[at - 1 : at + 2], 2
    )
    best = float(widths[values.argmin()])
    if best == widths[at]:
        best = math.exp(parabola.deriv().roots()[0].real)
    best, at = min(best, top), int(np.searchsorted(widths, min(best, top)))
    lowest = parabola(math.log(best)) if best < top else error(pairs, best)
    factors, values = np.insert(widths / best, at, 1), np.insert(values, at, lowest)
    return Found(
        unit * best**2, best, factors, values, end={top: "widest", block: "finest"}.get(best, "")
    )
