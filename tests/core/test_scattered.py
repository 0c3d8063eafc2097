"""Sums at scattered points, on inputs that are large enough for the lattice and the tree."""

import numpy as np
import pytest

from spatialkde.core.job import Job
from spatialkde.core.kernels import kernel_form
from spatialkde.core.sums import Mixture, interpolated, neighbours
from spatialkde.core.sums.scattered import log_sum_at_points, sum_at_points
from tests.reference import PROFILES, assert_close, clusters, naive_sum, tilted


def mixture_of(kernel, centres, size=0.4, heights=None, stretches=None, product=False):
    ones = np.ones(len(centres))
    spread = tilted(centres.shape[1], size)
    heights, stretches = (ones if each is None else each for each in (heights, stretches))
    return Mixture(kernel_form(kernel, product), spread, centres, heights, stretches)


def exact(mixture, queries):
    return neighbours.sums(mixture, queries, 0, Job(2))


@pytest.fixture
def always_bin(monkeypatch):
    monkeypatch.setattr(neighbours, "is_quicker", lambda *_: False)


@pytest.mark.parametrize("kernel", PROFILES)
def test_the_tree_with_merged_repeats_is_the_naive_sum(kernel):
    random = np.random.default_rng(0)
    centres = clusters(1500, 2)[random.integers(1500, size=2500)]
    mixture = mixture_of(kernel, centres, 1.0, heights=random.uniform(0.1, 9, 2500))
    queries = np.vstack([centres, random.normal(size=(200, 2)) * 9])
    expected = naive_sum(kernel, mixture.spread, centres, queries, mixture.heights)
    values = exact(mixture, queries)
    np.testing.assert_allclose(values, expected, rtol=1e-9, atol=1e-11 * mixture.kernel.compact)
    assert np.array_equal(values, neighbours.sums(mixture, queries, 0, Job(1)))


@pytest.mark.parametrize(
    ("kernel", "d", "accuracy", "product"),
    [(name, 1, 1e-3 if name == "uniform" else 1e-5, False) for name in PROFILES]
    + [(name, 2, 1e-2, False) for name in PROFILES if name != "uniform"]
    + [("gaussian", 2, 1e-6, False), ("quartic", 2, 1e-2, True), ("gaussian", 3, 1e-3, False)],
)
def test_the_lattice_bounds_its_own_error(kernel, d, accuracy, product, always_bin):
    """A few lone kernels are the worst case, as no errors cancel."""
    random = np.random.default_rng(d)
    mixture = mixture_of(kernel, random.normal(size=(3, d)), 1.0, product=product)
    queries = mixture.centres[random.integers(3, size=60_000)]
    queries = queries + random.normal(size=queries.shape) * random.choice([0.01, 1], (60_000, 1))
    reach = mixture.kernel.reach(1e-9)
    found = interpolated.estimate(mixture, queries, reach=reach, accuracy=accuracy, job=Job(2))
    values, bounds = found
    assert np.median(bounds) < 30 * accuracy * values.max()
    assert (np.abs(values - exact(mixture, queries)) <= bounds + 3e-9).all()


SHAPES = {
    "clusters": lambda random, n, d: clusters(n, d),
    "outlier": lambda random, n, d: np.vstack([clusters(n - 1, d), np.full(d, 1e6)]),
    "far apart": lambda random, n, d: clusters(n, d) + 1e5 * random.integers(2, size=(n, 1)),
    "heavy tails": lambda random, n, d: random.standard_t(1, (n, d)),
    "rounded": lambda random, n, d: clusters(n, d).round(),
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    ("kernel", "d"), [("gaussian", 1), ("gaussian", 2), ("quartic", 1), ("exponential", 2)]
)
def test_large_sums_keep_the_promise_and_are_mostly_read_from_lattices(
    shape, kernel, d, monkeypatch
):
    random = np.random.default_rng(0)
    centres = SHAPES[shape](random, 50_000, d)
    mixture = mixture_of(kernel, centres, heights=random.uniform(0.5, 2, 50_000))
    some = np.append(np.arange(0, 50_000, 100), -1)
    expected = exact(mixture, centres[some])

    walked, walk = [], neighbours._walk
    monkeypatch.setattr(
        neighbours, "_walk", lambda m, q, *a: walked.append(len(q)) or walk(m, q, *a)
    )
    values = sum_at_points(mixture, centres, tolerance=1e-5, job=Job(2))
    assert sum(walked) < 10_000 or kernel == "exponential"  # whose tips are always walked
    assert_close(values[some], expected, 1e-5)
    assert values.min() > 0
    assert np.array_equal(values, sum_at_points(mixture, centres, tolerance=1e-5, job=Job(3)))

    logs = log_sum_at_points(mixture, centres, tolerance=1e-5, job=Job(2))
    np.testing.assert_allclose(logs[some], np.log(expected), atol=1e-5, rtol=0)


@pytest.mark.parametrize("d", [1, 2])
def test_kernels_of_many_widths_are_read_from_lattices(d, always_bin):
    centres, stretches = clusters(2000, d), 2 ** np.random.default_rng(0).uniform(-1, 2, 2000)
    mixture = mixture_of("gaussian", centres, heights=stretches**-d, stretches=stretches)
    values = sum_at_points(mixture, centres, tolerance=1e-5, job=Job(2))
    assert_close(values, exact(mixture, centres), 1e-5)
    assert not np.allclose(values, exact(mixture, centres), rtol=1e-11, atol=0)


def test_a_lattice_leaves_exact_zeros_out_of_reach(always_bin):
    mixture = mixture_of("quartic", np.repeat([[0.0], [3.0]], 500, axis=0), 1.0)
    queries = np.linspace(-2, 5, 70_001)[:, None]
    values, expected = (
        sum_at_points(mixture, queries, tolerance=1e-5, job=Job()),
        exact(mixture, queries),
    )
    assert_close(values, expected, 1e-5)
    assert values.min() == 0
    assert not values[expected == 0].any()
