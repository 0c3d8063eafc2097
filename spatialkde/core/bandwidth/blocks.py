"""Cross-validation that leaves out a whole block at a time: the default for maps.

Geocoded events pile up on addresses, and rounding or a little noise spreads each pile over a few
neighbours. Leaving out one row, or one exact location, then rewards a spike on each. Here a pair
counts as a repeat to the extent that it is closer than a block, *beyond what the surroundings
explain*. That excess is the same for raw events and for counts, and hardly moves under noise.
"""

import math

import numpy as np

from spatialkde.core.bandwidth.pairs import Pairs, pair_up
from spatialkde.core.bandwidth.rules import normal_width
from spatialkde.core.bandwidth.search import Found, Search

_WIDEST_BLOCK = 1 / 25  # of the spread
_OVERSMOOTHED = 1.0846  # times the normal width: no density of this spread needs more
_BAND, _TRIALS = 4, 9  # one lattice serves widths within this factor, of which so many are tried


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
    top = max(_OVERSMOOTHED * normal_width(1 / repeats, d), block)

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
    return Found(
        unit * best**2, best, np.insert(widths / best, at, 1), np.insert(values, at, lowest)
    )
