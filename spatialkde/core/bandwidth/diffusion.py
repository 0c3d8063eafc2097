"""The fixed point of Botev, Grotowski and Kroese (2010), in one and two dimensions.

It is a plug-in with several stages. In place of a normal reference, the first pilot is the very
width that the last stage gives. A *time* is a Gaussian's variance.
"""

import math

import numpy as np

from spatialkde.core.arrays import Floats
from spatialkde.core.bandwidth.hermite import degrees_of
from spatialkde.core.bandwidth.pairs import Pairs
from spatialkde.core.bandwidth.plugin import least_error, round_width
from spatialkde.core.bandwidth.search import Found, Search

_STRIDE = 1.7  # between the widths at which a fixed point is looked for
_PILOTS = 0.6  # about how much wider the pilots are than the width
_DEEPEST = {1: 7, 2: 5}  # the order of the derivative whose roughness is estimated first


def diffusion(search: Search) -> Found | None:
    """Return the least fixed point, or None if there is none, as for very few points."""
    from scipy import optimize

    n = search.sample.size

    def choose(pairs: Pairs) -> Found | None:
        def excess(width: float) -> float:
            return width - round_width(search, np.einsum("iijj", _curvature(pairs, n, width**2)))

        low = high = pairs.finest
        while excess(high) < 0:
            if (low := high) * _STRIDE >= search.widest:
                return None
            high = _STRIDE * low
        width = optimize.brentq(excess, low, high, rtol=1e-5) if low < high else low
        return least_error(search, _curvature(pairs, n, width**2), width)

    return search.on_pairs(choose, search.normal / 8, search.widest + _PILOTS)


def _curvature(pairs: Pairs, n: float, time: float) -> Floats:
    """Return ψ₄'s entries that are even along each axis, from a first pilot at this time."""
    d = pairs.dimensions
    known: dict[tuple[int, ...], float] = {}

    def roughness(degrees: tuple[int, ...]) -> float:
        """Estimate the integral of the square of one derivative."""
        if degrees not in known:
            order, own_time = sum(degrees), time
            if order < _DEEPEST[d]:
                above = sum(
                    roughness((*degrees[:k], degrees[k] + 1, *degrees[k + 1 :])) for k in range(d)
                )
                at_zero = math.prod(math.prod(range(1, 2 * k, 2)) for k in degrees)
                factor = 2 * (1 + 0.5 ** (order + d / 2)) / 3 * at_zero / (2 * math.pi) ** (d / 2)
                own_time = math.pow(factor / (n * above or 1e-300), 1 / (order + 1 + d / 2))
            twice = (tuple(2 * k for k in degrees),)
            known[degrees] = abs(float(pairs.partials(math.sqrt(2 * own_time), twice)[0]))
        return known[degrees]

    entries, layout = degrees_of(d, 4)
    values = [
        0.0 if any(k % 2 for k in entry) else roughness(tuple(k // 2 for k in entry))
        for entry in entries
    ]
    return np.array(values)[layout]
