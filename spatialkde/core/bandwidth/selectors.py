"""Rules that choose one width for all axes from weighted points. A new rule is one table row."""

import math
from collections.abc import Callable

import numpy as np

from spatialkde.core.arrays import Floats, weighted_quantile
from spatialkde.core.bandwidth.width import Bandwidth
from spatialkde.core.kernels import KERNELS, Kernel


def _normal(points: Floats, weights: Floats, kernel: Kernel) -> float:
    """Return the radius with the least asymptotic error if the points were normal."""
    d = points.shape[1]
    shares = weights / weights.sum()
    size = 1 / float(shares @ shares)
    # Bessel's correction, but no greater than for two points: one weight may dwarf the others.
    variance = shares @ _squared_distances(points, shares) / d * min(size / (size - 1 or 1), 2)
    curvature = (2 * math.sqrt(math.pi)) ** -d * (d / 2 + d * d / 4)
    factor = d * kernel.roughness(d) / (kernel.variance(d) ** 2 * curvature)
    return float((factor / size) ** (1 / (d + 4)) * math.sqrt(variance) * kernel.radius(d))


def _arcgis(points: Floats, weights: Floats, kernel: Kernel) -> float:
    """Return ArcGIS's default quartic radius, carried to the kernel that smooths alike."""
    d = points.shape[1]
    shares = weights / weights.sum()
    squares = _squared_distances(points, shares)
    standard = math.sqrt(shares @ squares)
    median = weighted_quantile(np.sqrt(squares), shares, 0.5) / math.sqrt(math.log(2))
    radius = 0.9 * min(standard, median or standard) * float(weights.sum()) ** -0.2
    return float(radius * _canonical_radius(kernel, d) / _canonical_radius(KERNELS["quartic"], d))


def _squared_distances(points: Floats, shares: Floats) -> Floats:
    """Return each point's squared distance from the weighted mean."""
    squares: Floats = np.square(points - shares @ points).sum(axis=1)
    return squares


def _canonical_radius(kernel: Kernel, d: int) -> float:
    return float(
        (kernel.roughness(d) / kernel.variance(d) ** 2) ** (1 / (d + 4)) * kernel.radius(d)
    )


SELECTORS: dict[str, Callable[[Floats, Floats, Kernel], float]] = {
    "normal": _normal,
    "arcgis": _arcgis,
}


def select(method: str, points: Floats, weights: Floats, kernel: Kernel) -> Bandwidth:
    """Apply a selector to at least two distinct points, shape (n, d), of positive weight."""
    radius = SELECTORS[method](points, weights, kernel)
    return Bandwidth.from_radius(radius, kernel.name, points.shape[1], method)
