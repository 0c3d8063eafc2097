"""The kernel table.

A kernel is a radial *profile*: a function of ``q = u²``, the squared distance in units of the
kernel's *scale*, that is 1 at the centre. A compact kernel ends at ``u = 1``. Every constant
follows from the profile, in any dimension, so a new kernel is one function and one row.
"""

import math
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache, reduce
from typing import Any

import numpy as np

from spatialkde.core.arrays import Floats
from spatialkde.core.compiling import inlined
from spatialkde.core.simd import decay, polynomial
from spatialkde.errors import one_of

ROUND_OFF = 1e-16
"""The level at which an endless kernel is cut when the tolerance is 0."""


@dataclass(frozen=True, eq=False)
class Kernel:
    """A radial kernel, or a product of its one-dimensional self along each axis.

    Attributes
    ----------
    name : str
    profile : callable
        Height as a function of ``q``, for arrays and inside compiled loops. A compact kernel's
        profile holds for ``q <= 1`` only.
    slopes : callable or None
        ``-k'(q)`` and ``k''(q)`` of the profile k, if it is smooth enough for mean shift to climb.
    series : tuple of float
        Where the profile is a polynomial, its coefficients of ``(1 - q)**k`` from ``k = 0``.
    depth, tail : callable or None
        For an endless kernel, ``-log(profile)`` as a function of ``q``, which never underflows,
        and the ``u`` at which that reaches a given depth.
    rim : tuple of float
        Where the profile has a kink at its rim, the first four terms of such a series.
    cusp : callable or None
        Where it has one at its centre: given ``n`` and ``u``, the coefficient of ``(u² - q)**n``.
        These two are optional, and only let the kernel be summed faster.
    product : bool
    separable : bool
        Whether it is its own product and its own marginal, as only the Gaussian is. It is then
        also its own Fourier transform, and smooth throughout.
    cost : float
        About how many nanoseconds one value takes.
    """

    name: str
    profile: Callable[[Any], Any]
    slopes: Callable[[Any], tuple[Any, Any]] | None = None
    series: tuple[float, ...] = ()
    depth: Callable[[Any], Any] | None = None
    tail: Callable[[Any], Any] | None = None
    rim: tuple[float, ...] = ()
    cusp: Callable[[int, float], float] | None = None
    product: bool = False
    separable: bool = False
    cost: float = 0.4

    @property
    def power(self) -> int | None:
        """The degree of the profile in ``q``, where it is a polynomial."""
        return len(self.series) - 1 if self.series else None

    @property
    def compact(self) -> bool:
        """Whether the kernel ends."""
        return self.tail is None

    @property
    def sheer(self) -> bool:
        """Whether the kernel ends in a step, which no spline can follow."""
        return any((self.series or self.rim)[:1])

    @property
    def flat_topped(self) -> bool:
        """Whether a smooth kernel has no curvature at its centre."""
        return self.slopes is not None and self.slopes(0.0)[0] < 1e-9

    @property
    def creased(self) -> bool:
        """Whether a smooth kernel meets its rim at a slant, which gives a sum many small maxima."""
        return self.compact and self.slopes is not None and self.slopes(1.0)[0] > 1e-9

    def reach(self, level: float) -> float:
        """Return the distance, in scales, past which the profile is below `level`."""
        return 1.0 if self.tail is None else float(self.tail(-math.log(level or ROUND_OFF)))

    def heights(self, q: Floats, reach: float) -> Floats:
        """Evaluate the profile, with 0 past `reach`."""
        return np.where(q <= reach**2, self.profile(np.minimum(q, reach**2)), 0.0)

    def at(self, offsets: Iterable[Floats], reach: float) -> Floats:
        """Evaluate the kernel at offsets in scales, given axis by axis."""
        squares = map(np.square, offsets)
        if self.product:
            return reduce(np.multiply, (self.heights(q, reach) for q in squares))
        return self.heights(reduce(np.add, squares), reach)

    def volume(self, dimensions: int) -> float:
        """Return the integral of the profile, by which a density divides it."""
        return _integral(self, dimensions)

    def variance(self, dimensions: int) -> float:
        """Return μ₂, the variance along one axis at scale 1."""
        d = 1 if self.product else dimensions
        return _integral(self, d, moment=2) / (d * self.volume(d))

    def roughness(self, dimensions: int) -> float:
        """Return R(K), the integral of the squared density."""
        return _integral(self, dimensions, exponent=2) / self.volume(dimensions) ** 2

    def radius(self, dimensions: int) -> float:
        """Return the radius at scale 1: an endless kernel's is that of a quartic as wide."""
        if self.compact:
            return 1.0
        d = 1 if self.product else dimensions
        return math.sqrt(self.variance(d) / KERNELS["quartic"].variance(d))


@cache
def _integral(kernel: Kernel, dimensions: int, *, moment: int = 0, exponent: int = 1) -> float:
    """Integrate ``u**moment * profile**exponent`` over all space, to round-off."""
    if kernel.product and dimensions > 1:
        return _integral(kernel, 1, exponent=exponent) ** dimensions
    nodes, weights = quadrature(32)
    end = kernel.reach(1e-50)
    u = end * nodes
    sphere = 2 * math.pi ** (dimensions / 2) / math.gamma(dimensions / 2)
    integrand = u ** (dimensions - 1 + moment) * kernel.profile(u * u) ** exponent
    return float(sphere * end * np.sum(weights * integrand))


@cache
def quadrature(panels: int) -> tuple[Floats, Floats]:
    """Return a rule on [0, 1]. Short Gauss-Legendre panels keep the digits that one long loses."""
    nodes, weights = np.polynomial.legendre.leggauss(16)
    nodes = (np.arange(panels)[:, None] + (nodes + 1) / 2).ravel() / panels
    return nodes, np.tile(weights / (2 * panels), panels)


@inlined
def _uniform(q: Any) -> Any:
    return 1.0 + 0.0 * q


@inlined
def _epanechnikov(q: Any) -> Any:
    return 1.0 - q


@inlined
def _epanechnikov_slopes(q: Any) -> tuple[Any, Any]:
    return 1.0, 0.0


@inlined
def _quartic(q: Any) -> Any:
    return (1.0 - q) ** 2


@inlined
def _quartic_slopes(q: Any) -> tuple[Any, Any]:
    return 2.0 * (1.0 - q), 2.0


@inlined
def _triweight(q: Any) -> Any:
    return (1.0 - q) ** 3


@inlined
def _triweight_slopes(q: Any) -> tuple[Any, Any]:
    return 3.0 * (1.0 - q) ** 2, 6.0 * (1.0 - q)


@inlined
def _triangular(q: Any) -> Any:
    return 1.0 - np.sqrt(q)


@inlined
def _tricube(q: Any) -> Any:
    return (1.0 - q * np.sqrt(q)) ** 3


@inlined
def _tricube_slopes(q: Any) -> tuple[Any, Any]:
    u = np.sqrt(q) + 1e-30  # the second slope has a pole at the top, which the offsets cancel
    rest = 1.0 - q * u
    return 4.5 * u * rest**2, 13.5 * q * rest - 2.25 * rest**2 / u


# cos(πu/2) / (1 - q) as a series in q. Unlike a call to cos, it vectorises and is 0 at the rim.
_COSINE_SERIES = tuple(
    -math.fsum((-(math.pi**2) / 4) ** k / math.factorial(2 * k) for k in range(power + 1, 20))
    for power in range(10, -1, -1)
)


@inlined
def _cosine(q: Any) -> Any:
    return (1.0 - q) * polynomial(_COSINE_SERIES, q)


_COSINE_FIRST, _COSINE_SECOND = (
    tuple(np.polyder(np.convolve([-1, 1], _COSINE_SERIES), order).tolist()) for order in (1, 2)
)


@inlined
def _cosine_slopes(q: Any) -> tuple[Any, Any]:
    return -polynomial(_COSINE_FIRST, q), polynomial(_COSINE_SECOND, q)


@inlined
def _gaussian_depth(q: Any) -> Any:
    return 0.5 * q


@inlined
def _gaussian_slopes(q: Any) -> tuple[Any, Any]:
    height = decay(0.5 * q)
    return 0.5 * height, 0.25 * height


@inlined
def _exponential_depth(q: Any) -> Any:
    return np.sqrt(q)


def endless(name: str, depth: Callable[[Any], Any], cost: float = 0.8, **rest: Any) -> Kernel:
    """Make the kernel whose profile is ``exp(-depth(q))``."""

    @inlined
    def profile(q: Any) -> Any:
        return decay(depth(q))

    return Kernel(name, profile, depth=depth, cost=cost, **rest)


def _triangular_term(n: int, u: float) -> float:
    return (n == 0) + math.comb(2 * n, n) / (2 * n - 1) * u / (2 * u) ** (2 * n)


def _exponential_term(n: int, u: float) -> float:
    bessel = sum(math.perm(n - 1 + k, 2 * k) / math.factorial(k) / (2 * u) ** k for k in range(n))
    return math.exp(-u) * (bessel or 1) / (2 * u) ** n / math.factorial(n)


KERNELS = {
    kernel.name: kernel
    for kernel in (
        Kernel("uniform", _uniform, series=(1,)),
        Kernel("epanechnikov", _epanechnikov, _epanechnikov_slopes, series=(0, 1)),
        Kernel("quartic", _quartic, _quartic_slopes, series=(0, 0, 1)),
        Kernel("triweight", _triweight, _triweight_slopes, series=(0, 0, 0, 1)),
        Kernel("triangular", _triangular, rim=(0.0, 1 / 2, 1 / 8, 1 / 16), cusp=_triangular_term),
        Kernel("tricube", _tricube, _tricube_slopes),
        Kernel(
            "cosine",
            _cosine,
            _cosine_slopes,
            rim=(0.0, math.pi / 4, math.pi / 16, math.pi * (12 - math.pi**2) / 384),
        ),
        endless(
            "gaussian",
            _gaussian_depth,
            slopes=_gaussian_slopes,
            tail=lambda depth: (2 * depth) ** 0.5,
            separable=True,
        ),
        endless(
            "exponential", _exponential_depth, tail=lambda depth: depth, cusp=_exponential_term
        ),
    )
}
_BY_ANY_NAME = KERNELS | {"biweight": KERNELS["quartic"]}


@cache
def triangular_ending_at(rim: float) -> Kernel:
    """Return the cone that sinks to this height at its rim, from 0 to 1: QGIS's *decay* ratio."""
    cone, rim = KERNELS["triangular"], round(rim, 9)
    if rim in (0, 1):
        return KERNELS["uniform"] if rim else cone

    @inlined
    def profile(q: Any) -> Any:
        return rim + (1 - rim) * _triangular(q)

    return Kernel(
        f"triangular-{rim:.9f}".rstrip("0"),
        profile,
        rim=(rim, *((1 - rim) * term for term in cone.rim[1:])),
        cusp=lambda n, u: rim * (n == 0) + (1 - rim) * _triangular_term(n, u),
    )


def kernel_named(name: object) -> Kernel:
    """Look up a kernel, or refuse the name."""
    if isinstance(name, str) and (decayed := re.fullmatch(r"triangular-(0\.\d+)", name)):
        return triangular_ending_at(float(decayed[1]))
    return _BY_ANY_NAME[one_of("kernel", name, _BY_ANY_NAME)]
