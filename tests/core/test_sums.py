"""Every method of summing against the naive sum, on seeded random mixtures."""

import numpy as np
import pytest

from spatialkde.core.job import Job
from spatialkde.core.kernels import KERNELS
from spatialkde.core.sums import (
    Lattice,
    Mixture,
    batches,
    binned,
    direct,
    split,
)
from spatialkde.core.sums.choose import sum_on_lattice
from spatialkde.core.sums.direct import spread_on_lattice
from spatialkde.core.sums.plane import Footprint
from spatialkde.core.sums.scattered import sum_at_points
from tests.reference import ENDLESS, PROFILES, assert_close, naive_sum

each_kernel = pytest.mark.parametrize("kernel", PROFILES)


def random_case(kernel, seed, *, stretched=None, scale=None):
    """A mixture that overhangs its lattice, with repeats, and often tilted or unevenly weighted."""
    random = np.random.default_rng(seed)
    dx, dy = random.uniform(0.5, 3, 2) * [1, random.choice([-1, 1])]
    lattice = Lattice(*random.uniform(-1e5, 1e5, 2), dx, dy, *random.integers(1, 70, 2).tolist())
    size = np.array([lattice.columns * dx, lattice.rows * dy])
    places = [lattice.x, lattice.y] + size * random.uniform(-0.2, 1.2, (60, 2))
    places[0] = lattice.x, lattice.y
    centres = np.vstack([places, places[random.integers(60, size=60)]])

    scale = scale or 10 ** random.uniform(0, 1.8)
    axes = scale * np.array([1, random.choice([1, 0.6, 0.15])]) / KERNELS[kernel].radius(2)
    angle = random.uniform(0, np.pi)
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    heights = 10 ** (random.uniform(-1, 1, 120) * random.choice([0, 1, 7]))
    heights[-5:] = 0
    stretched = seed % 2 if stretched is None else stretched
    stretches = 2 ** random.uniform(-3, 0, 120) if stretched else np.ones(120)
    spread = turn @ np.diag(axes**2) @ turn.T
    return Mixture(KERNELS[kernel], spread, centres, heights, stretches), lattice


def nodes_of(lattice):
    rows, columns = np.indices((lattice.rows, lattice.columns)).reshape(2, -1)
    return np.column_stack([lattice.x + columns * lattice.dx, lattice.y + rows * lattice.dy])


def naive(mixture, queries):
    m = mixture
    return naive_sum(m.kernel.name, m.spread, m.centres, queries, m.heights, m.stretches)


def assert_promise(values, mixture, queries, tolerance):
    expected = naive(mixture, queries)
    peak = max(expected.max(), naive(mixture, mixture.centres).max())
    assert np.abs(values.ravel() - expected).max() <= max(tolerance, 2e-10) * peak
    assert values.min() >= 0
    if mixture.kernel.compact:
        assert not values.ravel()[expected == 0].any()


@each_kernel
@pytest.mark.parametrize("tolerance", [0, 1e-5])
def test_lattice_sums_keep_the_promise(kernel, tolerance):
    for seed in range(16):
        mixture, lattice = random_case(kernel, seed)
        values = sum_on_lattice(mixture, lattice, tolerance=tolerance, job=Job(2))
        assert_promise(values, mixture, nodes_of(lattice), tolerance)


@each_kernel
def test_the_direct_sum_is_exact_also_where_the_sweep_would_be_chosen(kernel):
    for seed in range(4):
        mixture, lattice = random_case(kernel, seed, stretched=False)
        values = np.zeros((lattice.rows, lattice.columns))
        footprint = Footprint.of(mixture, lattice, mixture.kernel.reach(0))
        direct.add(mixture, lattice, footprint, values, Job())
        assert_promise(values, mixture, nodes_of(lattice), 0)


@each_kernel
def test_sums_at_scattered_points_keep_the_promise(kernel):
    for seed in range(8):
        mixture, _ = random_case(kernel, seed)
        queries = mixture.centres + np.random.default_rng(seed).normal(size=(120, 2)) * 9
        tolerance = (0, 1e-4)[seed // 4]
        values = sum_at_points(mixture, queries, tolerance=tolerance, job=Job(2))
        assert_promise(values, mixture, queries, tolerance)


@pytest.mark.parametrize(
    ("method", "kernel"),
    [(binned, name) for name in PROFILES if name not in ("uniform", "exponential")]
    + [(split, name) for name in ("cosine", "triangular", "exponential")],
)
def test_binning_keeps_the_promise_or_declines(method, kernel):
    accepted = 0
    for seed in range(9):
        mixture, lattice = random_case(kernel, seed, stretched=False, scale=60)
        tolerance = (1e-1, 1e-2, 1e-5)[seed % 3]
        footprint = Footprint.of(mixture, lattice, mixture.kernel.reach(tolerance / 1e3))
        values = method.try_sum(
            mixture, lattice, footprint, tolerance=0.9 * tolerance, budget=np.inf, job=Job(2)
        )
        if values is not None:
            accepted += 1
            assert_promise(values, mixture, nodes_of(lattice), tolerance)
    assert accepted >= (4 if method is split else 1)


@pytest.mark.parametrize(
    ("kernel", "tolerance"),
    [
        ("quartic", 1e-2),
        ("quartic", 1e-4),
        ("gaussian", 1e-5),
        ("exponential", 1e-5),
        ("cosine", 1e-5),
        ("triangular", 1e-5),
    ],
)
def test_a_large_job_is_binned_within_the_tolerance(kernel, tolerance, monkeypatch):
    results, try_sum = [], binned.try_sum
    monkeypatch.setattr(
        binned, "try_sum", lambda *a, **k: results.append(try_sum(*a, **k)) or results[-1]
    )
    centres = np.random.default_rng(0).normal(200, 40, (400_000, 2))
    spread = np.eye(2) * (50 / KERNELS[kernel].radius(2)) ** 2
    mixture = Mixture(KERNELS[kernel], spread, centres, *np.ones((2, len(centres))))
    lattice = Lattice(0, 0, 1, 1, 400, 600)
    values = sum_on_lattice(mixture, lattice, tolerance=tolerance, job=Job(2))
    assert values is results[-1]
    some = nodes_of(lattice)[::97] * 1.0
    exact = sum_at_points(mixture, some, tolerance=0, job=Job(2))
    assert_close(values.ravel()[::97], exact, tolerance)
    assert kernel in ENDLESS or not values.ravel()[::97][exact == 0].any()
    assert np.array_equal(values, sum_on_lattice(mixture, lattice, tolerance=tolerance, job=Job(3)))


@each_kernel
def test_spreading_keeps_each_height_and_a_window_is_a_crop(kernel):
    mixture, small = random_case(kernel, 3, scale=2.0)
    large = Lattice(
        small.x - 80 * small.dx, small.y - 80 * small.dy, small.dx, small.dy, 240, 240
    )  # fmt: skip
    whole = spread_on_lattice(mixture, large, tolerance=1e-5, job=Job(2))
    assert whole.sum() == pytest.approx(mixture.heights.sum(), rel=1e-12)
    window = spread_on_lattice(mixture, small, tolerance=1e-5, job=Job())
    assert_close(window, whole[80 : 80 + small.rows, 80 : 80 + small.columns], 1e-9)


def test_the_rim_of_the_uniform_kernel_is_inside():
    mixture = Mixture(KERNELS["uniform"], np.eye(2) * 25, np.array([[6.0, 6.0]]), *np.ones((2, 1)))
    values = sum_on_lattice(mixture, Lattice(0, 0, 1, 1, 13, 13), tolerance=0, job=Job())
    assert values.sum() == 81  # the lattice points in a circle of radius 5


@pytest.mark.parametrize("kernel", ["quartic", "triweight"])
def test_a_kernel_far_narrower_than_a_step_keeps_its_digits(kernel):
    centres, stretches = np.array([[3.0002, 4.0001], [9, 9]]), np.array([1e-4, 1])
    mixture = Mixture(KERNELS[kernel], np.eye(2) * 9, centres, np.ones(2), stretches)
    lattice = Lattice(0, 0, 1, 1, 13, 13)
    values = sum_on_lattice(mixture, lattice, tolerance=0, job=Job())
    assert_promise(values, mixture, nodes_of(lattice), 0)


def test_a_tall_kernel_leaves_no_round_off_on_a_low_one():
    centres, heights = np.array([[10.3, 10.2], [27.1, 10.4]]), np.array([1e9, 1e-6])
    mixture = Mixture(KERNELS["quartic"], np.eye(2) * 100, centres, heights, np.ones(2))
    lattice = Lattice(0, 0, 1, 1, 21, 40)
    values = sum_on_lattice(mixture, lattice, tolerance=0, job=Job())
    expected = naive(mixture, nodes_of(lattice)).reshape(values.shape)
    assert_close(values[:, 21:], expected[:, 21:])


def test_batches_hold_every_kernel_of_any_height_once():
    mixture, _ = random_case("quartic", 1)
    parts = list(batches.batches(mixture, Job(), size=50, height_range=10))
    heights = np.concatenate([batch.heights for batch, _ in parts])
    assert sorted(heights[heights > 0]) == sorted(mixture.heights[mixture.heights > 0])
    assert all(batch.widest <= 2 * batch.stretches.min() for batch, _ in parts)
