"""The fixed point of Botev, Grotowski and Kroese (2010), in one and two dimensions.

It is a plug-in with several stages. In place of a normal reference, the first pilot is the very
width that the last stage gives. A *time* is a Gaussian's variance.
"""

import math

import numpy as np

from spatialkde.core.arrays import Floats
from spatialkde.core.bandwidth.hermite import degrees_of
from spatialkde.core.bandwidth.pairs import Pairs
from spatialkde.core.bandwidth.plugin import least_error
from spatialkde.core.bandwidth.search import Found, Search

_DEEPEST = {1: 7, 2: 5}  # the order of the derivative whose roughness is estimated first


def diffusion(search: Search) -> Found | None:
    """Return the least fixed point, or None if there is none, as for very few points."""
    from scipy import optimize

    d, n, widest = search.sample.dimensions, search.sample.size, 3 * search.normal

    def choose(pairs: Pairs) -> Found:
        def excess(width: float) -> float:
            laplacian = np.einsum("iijj", _curvature(pairs, n, width**2))
            return width - math.pow(d * (4 * math.pi) ** (-d / 2) / (n * laplacian), 1 / (d + 4))

        low = high = pairs.finest
        while excess(high) < 0:
            if high > widest:
                return Found(np.zeros((d, d)), math.inf, np.empty(0), np.empty(0))
            low, high = high, 1.7 * high
        width = optimize.brentq(excess, low, high, rtol=1e-5) if low < high else low
        return least_error(search, _curvature(pairs, n, width**2), width)

    found = search.on_pairs(choose, search.normal / 8, 4 * search.normal + 0.5)
    return found if found.matrix.any() else None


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
                own_time = math.pow(factor / (n * above), 1 / (order + 1 + d / 2))
            twice = (tuple(2 * k for k in degrees),)
            known[degrees] = abs(float(pairs.partials(math.sqrt(2 * own_time), twice)[0]))
        return known[degrees]

    entries, layout = degrees_of(d, 4)
    values = [
        0.0 if any(k % 2 for k in entry) else roughness(tuple(k // 2 for k in entry))
        for entry in entries
    ]
    return np.array(values)[layout]
