"""Rules that choose one width for all axes from weighted points. A new rule is one table row."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from spatialkde.core.arrays import Floats, weighted_quantile
from spatialkde.core.bandwidth.width import Bandwidth
from spatialkde.core.kernels import KERNELS, Kernel


@dataclass(frozen=True)
class Sample:
    """What a selector sees: at least two distinct points, each of which may stand for many.

    Attributes
    ----------
    points : ndarray, shape (n, d)
    weights : ndarray, shape (n,)
        Positive.
    size : float
        The effective size ``(Σw)² / Σw²`` of the data that the points stand for.
    """

    points: Floats
    weights: Floats
    size: float

    @property
    def dimensions(self) -> int:
        """The number of axes."""
        return int(self.points.shape[1])

    @property
    def squared_distances(self) -> Floats:
        """Each point's squared distance from the weighted mean."""
        offsets = self.points - np.average(self.points, axis=0, weights=self.weights)
        squares: Floats = np.square(offsets).sum(axis=1)
        return squares


def effective_size(weights: Floats) -> float:
    """Return how many equal weights would say as much as these."""
    return 1 / float(np.square(weights / weights.sum()).sum())


def _normal(sample: Sample, kernel: Kernel) -> Bandwidth:
    """Return the width with the least asymptotic error if the points were normal."""
    d, size = sample.dimensions, sample.size
    variance = np.average(sample.squared_distances, weights=sample.weights) / d
    # Bessel's correction, but no greater than for two points: one weight may dwarf the others.
    variance *= size / (size - 1) if size > 2 else 2
    curvature = (2 * math.sqrt(math.pi)) ** -d * (d / 2 + d * d / 4)
    canonical = math.sqrt(variance) * (d / curvature / size) ** (1 / (d + 4))
    return Bandwidth.from_radius(canonical * _radius_factor(kernel, d), kernel.name, d, "normal")


def _arcgis(sample: Sample, kernel: Kernel) -> Bandwidth:
    """Return ArcGIS's default quartic radius, carried to the kernel that smooths alike."""
    d, squares = sample.dimensions, sample.squared_distances
    standard = math.sqrt(np.average(squares, weights=sample.weights))
    median = weighted_quantile(np.sqrt(squares), sample.weights, 0.5) / math.sqrt(math.log(2))
    radius = 0.9 * min(standard, median or standard) * float(sample.weights.sum()) ** -0.2
    canonical = radius / _radius_factor(KERNELS["quartic"], d)
    return Bandwidth.from_radius(canonical * _radius_factor(kernel, d), kernel.name, d, "arcgis")


def _radius_factor(kernel: Kernel, d: int) -> float:
    """Return a kernel's radius at the canonical width 1, at which all kernels smooth alike."""
    scale = (kernel.roughness(d) / kernel.variance(d) ** 2) ** (1 / (d + 4))
    return float(scale * kernel.radius(d))


SELECTORS: dict[str, Callable[[Sample, Kernel], Bandwidth]] = {
    "normal": _normal,
    "arcgis": _arcgis,
}
