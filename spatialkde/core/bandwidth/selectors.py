"""Rules that choose a width from weighted points. A new rule is one function and one table row.

A rule returns the covariance of a Gaussian kernel, and `select` carries that to any other kernel.
"""

import math
from collections.abc import Callable
from functools import cache

import numpy as np

from spatialkde.core.arrays import Floats, weighted_quantile
from spatialkde.core.bandwidth.sample import Sample
from spatialkde.core.bandwidth.width import Bandwidth, is_positive_definite
from spatialkde.core.kernels import KERNELS, Kernel, kernel_form
from spatialkde.errors import SpatialKDEError

SHAPES = ("scalar", "diagonal", "full")

_IQR_IN_SIGMAS = 1.34
_FENCE = 3  # interquartile ranges beyond a quartile, past which a value is far out


def select(
    method: str, sample: Sample, *, kernel: str, product: bool = False, shape: str = "full"
) -> Bandwidth:
    """Apply a rule. `shape` says whether the axes share one width, and whether the kernel tilts."""
    gaussian = SELECTORS[method](sample, shape)
    if not is_positive_definite(gaussian):
        raise SpatialKDEError(
            f"The rule {method!r} cannot choose a width, as some columns follow exactly from the "
            "others, or there are too few rows. Drop a column, or give bandwidth=."
        )
    factor = _alike(kernel_form(kernel, product), sample.dimensions)
    return Bandwidth(kernel, gaussian * factor**2, method, product)


def _normal(sample: Sample, shape: str) -> Floats:
    """Return the width with the least asymptotic error if the points were normal."""
    return _scott(sample, shape) * _normal_factor(sample.dimensions) ** 2


def _scott(sample: Sample, shape: str) -> Floats:
    return _shaped(sample.covariance(), shape) * _shrinking(sample) ** 2


def _silverman(sample: Sample, shape: str) -> Floats:
    """Return 0.85 of the normal width, for a spread and a tilt that outliers do not move."""
    covariance, d = sample.covariance(), sample.dimensions
    quartiles = [sample.quartiles(axis) for axis in range(d)]
    variances = [
        min(variance, ((upper - lower) / _IQR_IN_SIGMAS) ** 2 or variance)
        for variance, (lower, upper) in zip(covariance.diagonal().tolist(), quartiles, strict=True)
    ]
    if d > 1 and shape == "full":
        lower, upper = np.transpose(quartiles)
        fence = np.where(upper > lower, _FENCE * (upper - lower), np.inf)
        fenced = sample.moved_to(sample.points.clip(lower - fence, upper + fence))
        covariance = fenced.covariance()
    factors = np.sqrt(variances / np.maximum(covariance.diagonal(), 1e-300))
    constant = 0.9 * _normal_factor(d) / _normal_factor(1) * _shrinking(sample)
    return _shaped(covariance * factors * factors[:, None], shape) * constant**2


def _arcgis(sample: Sample, _: str) -> Floats:
    """Return the Gaussian that smooths as ArcGIS's default quartic does. It is always round."""
    d, squares = sample.dimensions, np.square(sample.points - sample.mean()).sum(axis=1)
    standard = math.sqrt(np.average(squares, weights=sample.weights))
    median = weighted_quantile(np.sqrt(squares), sample.weights, 0.5) / math.sqrt(math.log(2))
    radius = 0.9 * min(standard, median or standard) * float(sample.weights.sum()) ** -0.2
    return np.diag(np.full(d, radius / _alike(KERNELS["quartic"], d)) ** 2)


def _normal_factor(d: int) -> float:
    return math.pow(4 / (d + 2), 1 / (d + 4))


def _shrinking(sample: Sample) -> float:
    return math.pow(sample.size, -1 / (sample.dimensions + 4))


def _shaped(covariance: Floats, shape: str) -> Floats:
    if shape == "full":
        return covariance
    variances: Floats = covariance.diagonal()
    return np.diag(np.full(len(variances), variances.mean()) if shape == "scalar" else variances)


@cache
def _alike(kernel: Kernel, d: int) -> float:
    """Return the scale at which a kernel smooths as a Gaussian of scale 1 does."""
    own, gaussian = (k.roughness(d) / k.variance(d) ** 2 for k in (kernel, KERNELS["gaussian"]))
    return math.pow(own / gaussian, 1 / (d + 4))


SELECTORS: dict[str, Callable[[Sample, str], Floats]] = {
    "normal": _normal,
    "silverman": _silverman,
    "scott": _scott,
    "arcgis": _arcgis,
}
