"""`support` and `period`."""

import itertools

import numpy as np
import pytest
from scipy import stats

from spatialkde import KDE, SpatialKDEError
from tests.reference import assert_close, integral, naive_pdf, tilted

DOMAINS = [
    {"support": (0, 1)},
    {"support": (0, None)},
    {"support": (-np.inf, 1)},
    {"period": 1},
    {"period": 1, "support": (-0.5, 0.5)},
]
each_domain = pytest.mark.parametrize("domain", DOMAINS, ids=str)
DATA = np.random.default_rng(0).beta(0.6, 0.9, 200)


def test_even_values_stay_flat_up_to_the_ends():
    density = KDE(np.linspace(0, 1, 1001), bandwidth=0.05, support=(0, 1))
    assert density.pdf([0, 0.5, 1]) == pytest.approx(1, rel=0.02)
    assert density.pdf([-1e-9, 1.1]).tolist() == [0, 0]
    assert density.logpdf(-1) == -np.inf
    assert density.grid().axes[0][[0, -1]].tolist() == density.quantile([0, 1]).tolist() == [0, 1]


@each_domain
@pytest.mark.parametrize("kernel", ["gaussian", "quartic"])
@pytest.mark.parametrize(
    "options", [{"bandwidth": 0.05, "adaptive": True}, {"bandwidth": 3}], ids=str
)
def test_all_the_methods_describe_one_folded_density(domain, kernel, options):
    density = KDE(DATA, kernel=kernel, **domain, **options)
    grid = density.grid(4001)
    (x,), values = grid.axes, grid.values
    running = np.cumsum(np.diff(x) * (values[1:] + values[:-1]) / 2)
    assert running[-1] == pytest.approx(1, abs=1e-4)
    np.testing.assert_allclose(density.cdf(x[1:]), running, atol=1e-4)
    assert_close(np.exp(density.logpdf(x)), values, 2e-5)
    assert density.cdf(density.quantile([0.1, 0.7])) == pytest.approx([0.1, 0.7])
    assert stats.kstest(density.sample(5000, seed=0), density.cdf).pvalue > 0.01
    assert density.characteristic(2) == pytest.approx(
        integral(grid, values * np.exp(2j * x)), abs=1e-4
    )


def test_a_tilted_kernel_is_mirrored_too():
    data, matrix = DATA.reshape(-1, 2), tilted(2, 0.15)
    density = KDE(data, bandwidth=matrix, support=[(0, 1), None], period=[None, 1])
    x = np.random.default_rng(1).uniform(size=(300, 2))
    mirrors = itertools.product([(1, 0), (-1, 0), (-1, 2), (1, 2), (1, -2)], range(-2, 3))
    expected = sum(
        naive_pdf(x * [sign, 1] + [shift, k], data, matrix) for (sign, shift), k in mirrors
    )
    assert_close(density.pdf(x), expected, 1e-5)
    np.testing.assert_allclose(density.logpdf(x), np.log(expected), atol=1e-5)
    assert integral(density.grid(200)) == pytest.approx(1, abs=1e-4)


def test_far_tails_count_their_mirror_images():
    plain = KDE([0], bandwidth=1).logpdf(50)
    assert KDE([0], bandwidth=1, support=(0, None)).logpdf(50) == pytest.approx(plain + np.log(2))
    assert KDE([0], bandwidth=1, period=100).logpdf(50) == pytest.approx(plain + np.log(2))
    assert KDE([0], bandwidth=1, period=1000).logpdf(950) == pytest.approx(plain)
    matrix, images = [[1, 0.9], [0.9, 1]], [[k, 30] for k in range(60)]
    expected = np.logaddexp.reduce(stats.multivariate_normal(cov=matrix).logpdf(images))
    assert KDE([[0, 0]], bandwidth=matrix, period=[1, None]).logpdf([0, 30]) == pytest.approx(
        expected
    )


@each_domain
@pytest.mark.parametrize("copies", [1, 30])
def test_leaving_one_out_takes_its_images_too(domain, copies):
    data = np.tile(np.sort(DATA), copies)
    values = KDE(data, bandwidth=0.1, **domain).leave_one_out()
    for row in (0, 1, -1):
        rest = KDE(np.delete(data, row), bandwidth=0.1, **domain)
        assert values[row] == pytest.approx(rest.pdf(data[row]), rel=1e-5)


def test_a_circle_has_no_seam():
    hours = np.random.default_rng(0).normal(0, 1, 500)
    midnight, noon = KDE(hours % 24, period=24), KDE(hours + 12, period=24)
    assert midnight.bandwidth.std == pytest.approx(KDE(hours).bandwidth.std)
    assert midnight.cdf([-1, 47, 24]) == pytest.approx([midnight.cdf(23)] * 2 + [1])
    assert midnight.pdf([-1, 23, 47, 0.5]) == pytest.approx(noon.pdf([11, 11, 11, 12.5]))


@pytest.mark.parametrize(
    ("data", "options", "cause"),
    [
        ([0.5, 2, 3], {"support": (0, 1)}, "2.0 in row 1, the first of 2 values outside support="),
        ([0, 1], {"support": (1, 0)}, "low end below"),
        ([0, 1], {"support": 5}, "not a low and a high end"),
        ([0, 1], {"support": (0, 1), "period": 24}, "one period long"),
        ([0, 1], {"period": 0}, "not a length"),
        ([0, 1], {"period": 1, "bandwidth": 1e5}, "would be flat"),
        (np.full((2, 20), 0.1), {"support": (0, None), "bandwidth": 1}, "mirror images"),
    ],
)
def test_bad_domains_are_refused_by_cause(data, options, cause):
    with pytest.raises(SpatialKDEError, match=cause):
        KDE(data, **options).pdf(data)
