"""Selectors that estimate the density's curvature with a pilot width, and plug that in.

ψᵣ is the integral of the density times its r-th derivatives. The best width depends on ψ₄, the best
pilot for ψ₄ on ψ₆, and the pilot for that is taken as for normal data (Wand and Jones, 1994; Chacón
and Duong, 2010 and 2011).
"""

import math

import numpy as np

from spatialkde.core.arrays import Floats
from spatialkde.core.bandwidth.pairs import Pairs
from spatialkde.core.bandwidth.search import Found, Search, widths_of

_FINEST_PILOT, _WIDEST_PILOT = 1 / 6, 1.5  # of the first pilot; the next is seldom past either
_FACTORS = 2 ** np.linspace(-1.25, 1, 37)  # at which to show the error; one of them is 1


def plugin(search: Search) -> Found:
    """Minimise the asymptotic mean squared error, with ψ₄ from two stages."""

    def choose(pairs: Pairs) -> Found:
        pilot = _pilot(search, pairs, first)
        return least_error(search, pairs.tensor(pilot, 4), widths_of(pilot)[0])

    first = _first_pilot(search)
    return search.on_pairs(choose, _FINEST_PILOT * first, _WIDEST_PILOT * first)


def smoothed_cross_validation(search: Search) -> Found:
    """Minimise the mean squared error that the pilot estimate would give, with its bias exact."""

    def choose(pairs: Pairs) -> Found:
        pilot = _pilot(search, pairs, first)
        constant, _ = pairs.gaussian(pilot)

        def error(matrix: Floats) -> tuple[float, Floats]:
            (twice, by_twice), (once, by_once) = (
                pairs.gaussian(k * matrix + pilot) for k in (2, 1)
            )
            variance, by_variance = search.variance(matrix)
            return variance + twice - 2 * once + constant, by_variance + 2 * (by_twice - by_once)

        found = search.scan(error, widths_of(pilot)[0] / 20, search.widest, 12)
        return found._replace(finest=widths_of(pilot)[0])

    first = _first_pilot(search) / math.sqrt(2)  # as in R's ks: the pilot here is applied twice
    return search.on_pairs(choose, _FINEST_PILOT * first, 3 * first)


def sheather_jones(search: Search) -> Found:
    """Solve for the width that is best for ψ₄ as a pilot tied to that width estimates it."""
    from scipy import optimize

    n = search.sample.size
    # Their constants, for a spread of 1.
    fourth, sixth = 1.24 * n ** (-1 / 7), 1.23 * n ** (-1 / 9)

    def choose(pairs: Pairs) -> Found:
        def psi(order: int, width: float) -> float:
            return abs(float(pairs.partials(width, ((order,),))[0]))

        ratio = 1.357 * (psi(4, fourth) / psi(6, sixth)) ** (1 / 7)

        def excess(width: float) -> float:
            return width - round_width(search, psi(4, ratio * width ** (5 / 7)))

        # The greatest root, as the others come from noise.
        low = high = search.widest * 1.01
        least = (pairs.finest / ratio) ** (7 / 5)
        while low > least and excess(low) > 0:
            low, high = max(low / 1.5, least), low
        width = (
            optimize.brentq(excess, low, high, rtol=1e-8)
            if low < high and excess(low) <= 0
            else low
        )
        pilot = ratio * width ** (5 / 7)
        return least_error(search, np.full((1,) * 4, psi(4, pilot)), pilot)

    return search.on_pairs(choose, _FINEST_PILOT / 2 * sixth, 3 * sixth)


def least_error(search: Search, curvature: Floats, finest: float) -> Found:
    """Minimise the asymptotic mean squared error, given ψ₄."""
    d = len(curvature)
    flat, unit = curvature.reshape(d * d, d * d), np.eye(d)

    def error(matrix: Floats) -> tuple[float, Floats]:
        variance, by_variance = search.variance(matrix)
        by_bias = (flat @ matrix.ravel()).reshape(d, d) / 2
        return variance + float((by_bias * matrix).sum()) / 2, by_variance + by_bias

    width = round_width(search, float(np.einsum("iijj", curvature)))
    matrix, flat_density = unit * width**2, width == search.widest
    if d > 1 and search.shape != "scalar":
        bend, limits = d * (d + 4) * search.variance(matrix)[0], (width / 100, search.widest)
        matrix, _ = search.refine(error, width, bend, limits)
    bias, (variance, _) = float(matrix.ravel() @ flat @ matrix.ravel()) / 4, search.variance(matrix)
    errors = variance * _FACTORS**-d + max(bias, 0) * _FACTORS**4
    return Found(matrix, finest, _FACTORS, errors, end="widest" * flat_density)


def round_width(search: Search, laplacian: float) -> float:
    """Return the best round width, given the integral of the density's squared Laplacian.

    Round a circle the density may be flat, and then any width is too narrow.
    """
    d = search.sample.dimensions
    roughness = d * (4 * math.pi) ** (-d / 2) / search.sample.size
    if laplacian * search.widest ** (d + 4) <= roughness:
        return search.widest
    return math.pow(roughness / laplacian, 1 / (d + 4))


def _first_pilot(search: Search) -> float:
    """Return the best width for ψ₆ of normal data."""
    d = search.sample.dimensions
    return math.sqrt(2) * math.pow(2 / (d + 6) / search.sample.size, 1 / (d + 8))


def _pilot(search: Search, pairs: Pairs, first: float) -> Floats:
    """Return the covariance for ψ₄ at which its two biases come nearest to cancelling.

    One is from pairing each point with itself, and the other is from smoothing.
    """
    d, unit = pairs.dimensions, np.eye(pairs.dimensions)
    sixth = pairs.tensor(unit * first**2, 6).reshape(d**4, d * d) / 2
    own = (2 * math.pi) ** (-d / 2) / search.sample.size

    def at_zero(precision: Floats) -> Floats:
        """Return the fourth derivatives of ``exp(-x'Px / 2)`` at 0."""
        twice = np.multiply.outer(precision, precision)
        return np.ravel(twice + twice.transpose(0, 2, 1, 3) + twice.transpose(0, 3, 2, 1))

    def bias(matrix: Floats) -> tuple[float, Floats]:
        precision = np.asarray(np.linalg.inv(matrix), np.float64)
        height = own / math.sqrt(np.linalg.det(matrix))
        of_self = height * at_zero(precision)
        total = of_self + sixth @ matrix.ravel()
        folded = (total.reshape(d * d, -1) @ precision.ravel()).reshape(d, d)
        by_self = -precision * (total @ of_self) / 2 - 6 * height * precision @ folded @ precision
        return float(total @ total), 2 * (by_self + (total @ sixth).reshape(d, d))

    # For a round pilot, the least is at the root of a quadratic in width ** (d + 6).
    of_self, of_smoothing = own * at_zero(unit), sixth @ unit.ravel()
    a, b, c = of_self @ of_self, (d + 2) * of_self @ of_smoothing, of_smoothing @ of_smoothing
    root = (b + math.sqrt(b * b + 8 * (d + 4) * a * c)) / (4 * c) if c else math.inf
    width = min(math.pow(root, 1 / (d + 6)), _WIDEST_PILOT * first)
    if d == 1 or search.shape == "scalar":
        return unit * width**2
    return search.refine(
        bias, width, float(2 * (d + 6) ** 2 * c * width**4), (width / 100, 2 * first)
    )[0]
