"""The naive sum that every fast path is held against. It shares no code with the package."""

import numpy as np
from scipy.integrate import quad
from scipy.linalg import sqrtm
from scipy.spatial.distance import cdist
from scipy.special import gamma

UTM = 32616
HOME = np.array([448_000.0, 4_636_000.0])

PROFILES = {
    "uniform": lambda u: np.where(u <= 1, 1.0, 0.0),
    "epanechnikov": lambda u: np.clip(1 - u**2, 0, None),
    "quartic": lambda u: np.clip(1 - u**2, 0, None) ** 2,
    "triweight": lambda u: np.clip(1 - u**2, 0, None) ** 3,
    "triangular": lambda u: np.clip(1 - u, 0, None),
    "tricube": lambda u: np.clip(1 - u**3, 0, None) ** 3,
    "cosine": lambda u: np.where(u < 1, np.cos(np.pi * u / 2), 0.0),
    "gaussian": lambda u: np.exp(-(u**2) / 2),
    "exponential": lambda u: np.exp(-u),
}
ENDLESS = ("gaussian", "exponential")


def moment(kernel, power):
    """The integral over the plane of u**power times the profile."""
    end = np.inf if kernel in ENDLESS else 1
    return 2 * np.pi * quad(lambda u: u ** (power + 1) * PROFILES[kernel](u), 0, end)[0]


def variance(kernel):
    return moment(kernel, 2) / moment(kernel, 0) / 2


def spread_of_radius(kernel, radius):
    return np.eye(2) * radius**2 * (1 / 8 / variance(kernel) if kernel in ENDLESS else 1)


def naive_sum(kernel, spread, centres, queries, heights=1.0, stretches=1.0):
    whiten = np.linalg.inv(np.linalg.cholesky(spread))
    total = np.zeros(len(queries))
    for centre, height, stretch in zip(
        centres, *np.broadcast_arrays(heights, stretches, np.empty(len(centres)))[:2], strict=True
    ):
        u = np.hypot(*(whiten @ (queries - centre).T)) / stretch
        total += height * PROFILES[kernel](u)
    return total


def naive_density(kernel, spread, centres, queries, weights=1.0, stretches=1.0):
    """Weight per km², for coordinates in metres."""
    volumes = moment(kernel, 0) * np.sqrt(np.linalg.det(spread)) * np.square(stretches)
    return naive_sum(kernel, spread, centres, queries, 1e6 * weights / volumes, stretches)


def cell_centres(surface):
    rows, columns = np.indices(surface.values.shape) + 0.5
    a, _, left, _, e, top = surface.transform[:6]
    return np.column_stack([left + a * columns.ravel(), top + e * rows.ravel()])


def peak_place(surface):
    return cell_centres(surface)[surface.values.argmax()]


def assert_close(values, expected, tolerance=1e-11):
    assert expected.max() > 0
    assert np.abs(values.ravel() - expected.ravel()).max() <= tolerance * expected.max()


def assert_same_map(one, other, tolerance=1e-11):
    assert (one.crs, one.transform, one.radius) == (other.crs, other.transform, other.radius)
    assert one.values.shape == other.values.shape
    assert_close(one.values, other.values, tolerance)


def _radial_integral(kernel, power):
    end = np.inf if kernel in ENDLESS else 1
    return quad(lambda u: u**power * PROFILES[kernel](u), 0, end, epsabs=0, epsrel=1e-12)[0]


def naive_pdf(x, data, matrix, kernel="gaussian", weights=None, product=False, stretches=None):
    """The density at x, shape (m, d), for a kernel whose covariance is `matrix`."""
    count, d = data.shape
    k = 1 if product else d
    shell = 2 * np.pi ** (k / 2) / gamma(k / 2)
    volume = (shell * _radial_integral(kernel, k - 1)) ** (d / k)
    variance = _radial_integral(kernel, k + 1) / _radial_integral(kernel, k - 1) / k
    scale = sqrtm(np.asarray(matrix, float) / variance).real
    inverse, total = np.linalg.inv(scale), np.zeros(len(x))
    weights = np.ones(count) if weights is None else weights
    stretches = np.ones(count) if stretches is None else stretches
    for centre, weight, stretch in zip(data, weights, stretches, strict=True):
        u = np.abs((x - centre) @ inverse) / stretch
        profile = PROFILES[kernel]
        heights = profile(u).prod(axis=1) if product else profile(np.linalg.norm(u, axis=1))
        total += weight * heights / stretch**d
    return total / (volume * np.linalg.det(scale) * weights.sum())


def clusters(count, d, seed=0):
    """Three tilted clusters of different sizes."""
    random = np.random.default_rng(seed)
    which = random.integers(3, size=count)
    offsets = random.normal(size=(count, d)) @ (np.eye(d) + 0.3 * random.normal(size=(d, d)))
    return 2 * random.normal(size=(3, d))[which] + offsets * np.array([[1], [0.5], [0.2]])[which]


def tilted(d, size=0.4):
    """A covariance whose axes are all correlated, and of different lengths."""
    lengths = size * np.linspace(1, 1.5, d)
    return (0.4 + 0.6 * np.eye(d)) * np.outer(lengths, lengths)


def nodes_of(grid):
    return np.stack(np.meshgrid(*grid.axes, indexing="ij"), axis=-1).reshape(-1, len(grid.axes))


def integral(grid, values=None):
    values = grid.values if values is None else values
    for axis in grid.axes:
        values = np.tensordot(np.convolve(np.diff(axis), [0.5, 0.5]), values, 1)
    return values


SHADOWS = {  # mean shift's weights, as functions of the distance in scales
    "gaussian": PROFILES["gaussian"],
    "epanechnikov": lambda u: np.where(u < 1, 1.0, 0.0),
    "quartic": PROFILES["epanechnikov"],
    "triweight": PROFILES["quartic"],
    "cosine": lambda u: np.where(u < 1, np.sinc(u / 2), 0.0),
}


def naive_mean_shift(starts, data, matrix, kernel="gaussian", weights=1.0):
    """Where plain mean shift ends from each start, for a kernel whose covariance is `matrix`."""
    d = data.shape[1]
    variance = _radial_integral(kernel, d + 1) / _radial_integral(kernel, d - 1) / d
    whiten = np.linalg.inv(np.linalg.cholesky(np.asarray(matrix) / variance)).T
    ends, going = np.array(starts, float), np.arange(len(starts))
    while len(going):
        pulls = weights * SHADOWS[kernel](cdist(ends[going] @ whiten, data @ whiten))
        steps = pulls @ data / pulls.sum(axis=1, keepdims=True) - ends[going]
        ends[going] += steps
        going = going[np.linalg.norm(steps @ whiten, axis=1) > 1e-7]
    return ends
