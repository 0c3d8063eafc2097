"""Rules of thumb. Each returns a Gaussian kernel's covariance, in the `shape` asked for."""

import math
from functools import cache

import numpy as np

from spatialkde.core.arrays import Floats, weighted_quantile
from spatialkde.core.bandwidth.sample import Sample
from spatialkde.core.kernels import KERNELS, Kernel

_SLACK = 1.3  # in a matrix, quartiles count only past this: their noise would distort its shape
_FEWEST_WEIGHTED, _FEWEST_CLUSTERED = 8, 40
_CLUSTER = 10  # times the shortest fifth of the data, which for normal data is 5 σ
_FENCE = 3  # interquartile ranges beyond a quartile, past which a value is far out


def normal(sample: Sample, shape: str) -> Floats:
    """Return the width with the least asymptotic error if the points were normal."""
    return shaped(sample.covariance(), shape) * normal_width(sample.size, sample.dimensions) ** 2


def scott(sample: Sample, shape: str) -> Floats:
    """Return SciPy's default."""
    return shaped(sample.covariance(), shape) * math.pow(sample.size, -2 / (sample.dimensions + 4))


def silverman(sample: Sample, shape: str) -> Floats:
    """Return 0.85 of the normal width, for a spread and a tilt that outliers do not move."""
    factor = 0.9 * normal_width(sample.size, sample.dimensions) / normal_width(1, 1)
    return robust_spread(sample, shape, as_silverman=True) * factor**2


def oversmoothed(sample: Sample, shape: str) -> Floats:
    """Return the best width for the smoothest density of this covariance (Terrell, 1990)."""
    factor = oversmoothed_width(sample.size, sample.dimensions)
    return shaped(sample.covariance(), shape) * factor**2


def arcgis(sample: Sample, _: str) -> Floats:
    """Return the Gaussian that smooths as ArcGIS's default quartic does. It is always round."""
    d, squares = sample.dimensions, np.square(sample.points - sample.mean()).sum(axis=1)
    standard = math.sqrt(np.average(squares, weights=sample.weights))
    median = weighted_quantile(np.sqrt(squares), sample.weights, 0.5) / math.sqrt(math.log(2))
    radius = 0.9 * min(standard, median or standard) * float(sample.weights.sum()) ** -0.2
    return np.diag(np.full(d, radius / alike(KERNELS["quartic"], d)) ** 2)


def normal_width(size: float, d: int) -> float:
    """Return the best width for standard normal points."""
    return math.pow(4 / (d + 2) / size, 1 / (d + 4))


def oversmoothed_width(size: float, d: int) -> float:
    """Return the greatest width that is best for any density of standard spread."""
    top = (d + 8) ** (d / 2 + 3) * math.pi ** (d / 2) * KERNELS["gaussian"].roughness(d)
    return math.pow(top / (16 * size * math.gamma(d / 2 + 4) * (d + 2)), 1 / (d + 4))


def robust_spread(sample: Sample, shape: str, *, as_silverman: bool = False) -> Floats:
    """Return a covariance whose spreads the quartiles limit, and which far values do not move."""
    d = sample.dimensions
    iqr_in_sigmas = 1.34 if as_silverman else 1.349 if d == 1 else 1.349 / _SLACK
    quartiles = [sample.quartiles(axis) for axis in range(d)]
    # Where a few weights dwarf the rest, the quartiles may lie within one of them.
    telling = sample.size >= _FEWEST_WEIGHTED or not sample.weighted
    ranges = [(upper - lower) * telling for lower, upper in quartiles]
    whole = not telling or (as_silverman and all(ranges))
    near = sample if whole else sample.without_far_values(quartiles)
    variances = [
        min(variance, (iqr / iqr_in_sigmas) ** 2 or variance)
        for variance, iqr in zip(near.covariance().diagonal().tolist(), ranges, strict=True)
    ]
    if d == 1 or shape != "full":
        return shaped(np.diag(variances), shape)
    lower, upper = np.transpose(quartiles)
    fence = _FENCE * np.where(ranges, ranges, np.inf)
    covariance = near.moved_to(near.points.clip(lower - fence, upper + fence)).covariance()
    factors = np.sqrt(variances / np.maximum(covariance.diagonal(), 1e-300))
    return np.asarray(covariance * factors * factors[:, None])


def cluster_spread(sample: Sample, shape: str) -> Floats:
    """Do as `robust_spread`. Where a line's clusters are far apart, go by the spread within one."""
    spread = robust_spread(sample, shape)
    if sample.dimensions > 1 or sample.size < _FEWEST_CLUSTERED:
        return spread

    def within(some: Sample) -> float:
        tenths = some.quantiles(0, np.linspace(0, 1, 11))
        return float((_CLUSTER * (tenths[2:] - tenths[:-2]).min()) ** 2) or math.inf

    # The whole is sorted only if a part gives cause.
    return (
        np.minimum(spread, within(sample)) if within(sample.probe()) < 4 * spread[0, 0] else spread
    )


def rough_spread(sample: Sample, shape: str) -> Floats:
    """Do as `robust_spread`, for a search that in one dimension needs only a scale to start at."""
    return robust_spread(sample.probe() if sample.dimensions == 1 else sample, shape)


def bulk_spread(sample: Sample, shape: str) -> Floats:
    """Return the covariance of all but far values. Unlike quartiles, it turns with the axes."""
    return shaped(sample.without_far_values().covariance(), shape)


def shaped(covariance: Floats, shape: str) -> Floats:
    """Drop a covariance's tilt, and for a scalar shape give each axis the mean variance."""
    if shape == "full":
        return covariance
    variances: Floats = covariance.diagonal()
    return np.diag(np.full(len(variances), variances.mean()) if shape == "scalar" else variances)


@cache
def alike(kernel: Kernel, d: int) -> float:
    """Return the scale at which a kernel smooths as a Gaussian of scale 1 does."""
    own, gaussian = (k.roughness(d) / k.variance(d) ** 2 for k in (kernel, KERNELS["gaussian"]))
    return math.pow(own / gaussian, 1 / (d + 4))
