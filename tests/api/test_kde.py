"""`KDE` against SciPy, the naive sum and closed forms."""

import pickle
import tracemalloc

import numpy as np
import pytest
from scipy import special, stats

from spatialkde import KDE, SpatialKDEError, SpatialKDEWarning
from tests.reference import PROFILES, assert_close, clusters, integral, naive_pdf, nodes_of, tilted

each_kernel = pytest.mark.parametrize("kernel", PROFILES)
each_form = pytest.mark.parametrize("product", [False, True])
WEIGHTS = np.random.default_rng(5).uniform(0, 3, 100_000)


def test_known_values():
    assert KDE([0], bandwidth=2).pdf(0) == pytest.approx(0.199471, abs=1e-6)
    assert KDE([0], bandwidth=5000).pdf(10_000) == pytest.approx(1.079819e-5)
    matrix = KDE([[0, 0]], bandwidth=[[2, 1], [1, 2]])
    values = matrix.pdf([[0, 0], [1, 1], [1, -1]])
    assert values == pytest.approx([0.091888, 0.065841, 0.033804], abs=1e-6)
    assert KDE([0], radius=1, kernel="quartic").pdf([0, 5]).tolist() == [pytest.approx(0.9375), 0]
    assert KDE([0] * 9, bandwidth=1).logpdf(50) == pytest.approx(-1250.918939, abs=1e-6)


@pytest.mark.parametrize("copies", [1, 100_000])
def test_weights_hold_on_every_path_and_a_zero_changes_nothing(copies):
    density = KDE([0, 10, 500] * copies, weights=[3, 1, 0] * copies, bandwidth=1)
    paths = density.pdf(0), np.exp(density.logpdf(0)), density.grid(1001, (0, 10)).values[0]
    assert paths == pytest.approx([0.299207] * 3, abs=3e-6)
    assert density.grid().axes[0][-1] < 20
    plain, padded = KDE([1, 2, 4, 8]), KDE([1, 2, 4, 8, 99], weights=[2, 2, 2, 2, 0])
    assert padded.bandwidth.std == pytest.approx(plain.bandwidth.std)


@pytest.mark.parametrize("d", [1, 2, 3, 6, 20])
@pytest.mark.parametrize("weighted", [False, True])
def test_agrees_with_scipy(d, weighted):
    data, weights = clusters(1500, d), WEIGHTS[:1500] if weighted else None
    theirs, ours = (
        stats.gaussian_kde(data.T, weights=weights),
        KDE(data, bandwidth="scott", weights=weights),
    )
    np.testing.assert_allclose(ours.bandwidth.matrix, theirs.covariance, rtol=1e-10)
    x = np.vstack([data, 30 * clusters(100, d, 1)])
    assert_close(ours.pdf(x), theirs(x.T), 1e-5)
    np.testing.assert_allclose(ours.logpdf(x), theirs.logpdf(x.T), atol=1e-5, rtol=1e-9)


@each_kernel
@each_form
@pytest.mark.parametrize("d", [1, 2, 3, 7])
def test_agrees_with_the_naive_sum(kernel, product, d):
    data, matrix, weights = clusters(200, d), tilted(d), WEIGHTS[:200]
    for tolerance in (0, 1e-5):
        density = KDE(
            data,
            bandwidth=matrix,
            kernel=kernel,
            product=product,
            weights=weights,
            tolerance=tolerance,
        )
        grid = density.grid({1: 900, 2: 40, 3: 9, 7: 2}[d])
        x = np.vstack([data + 0.1, nodes_of(grid)])
        expected = naive_pdf(x, data, matrix, kernel, weights, product)
        values = np.append(density.pdf(data + 0.1), grid.values)
        assert_close(values, expected, tolerance or 1e-10)
        assert values.min() >= 0
        some = expected > (1e-9 * expected.max() if density.bandwidth.form.compact else 1e-300)
        assert density.logpdf(x[some]) == pytest.approx(np.log(expected[some]), abs=1e-5)


@each_kernel
@each_form
@pytest.mark.parametrize("d", [1, 2, 3])
def test_every_kernel_integrates_to_one(kernel, product, d):
    density = KDE(clusters(3, d) / 4, bandwidth=tilted(d), kernel=kernel, product=product)
    assert integral(density.grid(None if d < 3 else 100)) == pytest.approx(1, abs=4e-3)


@each_kernel
@each_form
def test_samples_have_the_covariance_of_the_data_plus_the_kernel(kernel, product):
    data, matrix, weights = clusters(20, 3) / 4, tilted(3, 1.0), WEIGHTS[:20]
    density = KDE(data, bandwidth=matrix, kernel=kernel, product=product, weights=weights)
    draws = density.sample(200_000, seed=0)
    expected = np.cov(data.T, aweights=weights, bias=True) + matrix
    np.testing.assert_allclose(np.cov(draws.T), expected, atol=0.03)
    assert np.isfinite(density.logpdf(draws[:2000])).all()
    assert np.array_equal(density.sample(5, seed=1), density.sample(5, seed=1))


@each_kernel
def test_the_cdf_integrates_the_pdf_and_quantiles_invert_it(kernel):
    density = KDE(clusters(30, 1), bandwidth=0.3, kernel=kernel, weights=WEIGHTS[:30], tolerance=0)
    x = np.linspace(-12, 12, 400_001)
    running = np.cumsum(density.pdf((x[1:] + x[:-1]) / 2)) * (x[1] - x[0])
    np.testing.assert_allclose(density.cdf(x[1::100]), running[::100], atol=2e-5)
    shares = np.array([1e-9, 0.01, 0.5, 0.9, 1 - 1e-6])
    np.testing.assert_allclose(density.cdf(density.quantile(shares)), shares, rtol=1e-5)
    assert stats.kstest(density.sample(5000, seed=0), density.cdf).pvalue > 0.01
    assert np.isinf(density.quantile([0, 1])).all() != density.bandwidth.form.compact


def test_a_large_cdf_is_within_the_tolerance():
    data = np.append(clusters(30_000, 1), 1e6)
    density = KDE(data, bandwidth=0.1)
    expected = special.ndtr((data[::100, None] - data) / 0.1).mean(axis=1)
    np.testing.assert_allclose(density.cdf(data[::100]), expected, atol=1e-12)
    np.testing.assert_allclose(density.cdf(data)[::100], expected, atol=1e-5)
    shares = np.linspace(0.001, 0.999, 5000)
    np.testing.assert_allclose(density.cdf(density.quantile(shares)[::50]), shares[::50], atol=1e-5)


@pytest.mark.parametrize("d", [1, 2, 3, 8])
def test_the_level_of_one_gaussian(d):
    density, masses = KDE(np.zeros((1, d)), bandwidth=tilted(d)), np.array([0.5, 0.95])
    expected = density.pdf(np.zeros(d)) * np.exp(-stats.chi2.ppf(masses, d) / 2)
    np.testing.assert_allclose(density.level(masses), expected, rtol=3e-3)


@pytest.mark.parametrize("d", [1, 2, 4])
def test_a_level_holds_its_mass(d):
    density = KDE(clusters(300, d), kernel="quartic")
    held = np.mean(density.pdf(density.sample(100_000, seed=3)) >= density.level(0.8))
    assert held == pytest.approx(0.8, abs=0.006)


@each_kernel
@each_form
def test_the_characteristic_function_is_the_transform_of_the_pdf(kernel, product):
    density = KDE(
        clusters(5, 2) / 3, bandwidth=tilted(2), kernel=kernel, product=product, adaptive=True
    )
    grid, t = density.grid(), np.array([[0, 0], [1, -2], [0.5, 3]])
    waves = np.exp(1j * nodes_of(grid) @ t.T).reshape(*grid.values.shape, -1)
    expected = integral(grid, grid.values[..., None] * waves)
    np.testing.assert_allclose(density.characteristic(t), expected, atol=2e-3)


def test_characteristic_functions_at_many_and_high_frequencies():
    for t in (np.linspace(-9, 9, 5000), np.array([0.1, 300, 7000])):
        box = KDE([2], radius=1, kernel="uniform").characteristic(t)
        np.testing.assert_allclose(box, np.exp(2j * t) * np.sin(t) / t, atol=1e-9)
        laplace = KDE([0], bandwidth=2**0.5, kernel="exponential").characteristic(t)
        np.testing.assert_allclose(laplace, 1 / (1 + t**2), atol=1e-9)


@pytest.mark.parametrize(
    ("kernel", "product"),
    [
        *((name, False) for name in ("gaussian", "uniform", "triangular", "exponential")),
        ("quartic", True),
    ],
)
def test_a_marginal_is_the_integral_over_the_other_axes(kernel, product):
    matrix = np.diag([0.2, 0.1, 0.3]) if product else tilted(3)
    density = KDE(clusters(4, 3) / 4, bandwidth=matrix, kernel=kernel, product=product)
    grid = density.grid([7, 7, 20_001])
    expected = grid.values @ np.convolve(np.diff(grid.axes[2]), [0.5, 0.5])
    flat = density.marginal([1, 0])
    x = np.stack(np.meshgrid(*grid.axes[:2], indexing="ij"), axis=-1)
    assert_close(flat.pdf(x[..., ::-1]), expected, 5e-4)
    line = density.marginal(2)
    assert line.bandwidth.matrix[0, 0] == pytest.approx(matrix[2, 2], rel=1e-5)
    assert stats.kstest(density.sample(20_000, seed=0)[:, 2], line.cdf).pvalue > 0.01


@pytest.mark.parametrize(("kernel", "d"), [("gaussian", 1), ("epanechnikov", 2), ("gaussian", 9)])
@pytest.mark.parametrize("count", [40, 3000])
def test_leaving_one_out_is_refitting_without_it(kernel, d, count):
    data, weights = clusters(count, d), WEIGHTS[:count].copy()
    data[1], data[2], weights[3] = data[0], 40, 0  # a twin, a loner, and a row with no say
    options = {"bandwidth": tilted(d), "kernel": kernel}
    logs = KDE(data, weights=weights, **options).leave_one_out(log=True)
    for row in range(8):
        rest = KDE(np.delete(data, row, 0), weights=np.delete(weights, row), **options)
        assert logs[row] == pytest.approx(rest.logpdf(data[row : row + 1])[0], abs=1e-5)


@pytest.mark.parametrize("d", [1, 2])
def test_adaptive_widths_follow_abramson_up_to_the_cap(d):
    data, matrix = np.vstack([clusters(300, d), np.full(d, 9)]), tilted(d)
    pilot = naive_pdf(data, data, matrix)
    stretches = (pilot / stats.gmean(pilot)) ** -0.5
    assert stretches.max() > 5
    density = KDE(data, bandwidth=matrix, adaptive=True)
    expected = naive_pdf(data + 0.2, data, matrix, stretches=np.minimum(stretches, 5))
    assert_close(density.pdf(data + 0.2), expected, 1e-5)
    assert integral(density.grid()) == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize("d", [1, 2])
@pytest.mark.parametrize("sign", [1, -1])
def test_an_outlier_leaves_the_bulk_unchanged_and_the_total_one(d, sign):
    bulk = np.random.default_rng(0).normal(size=(200, d))
    density = KDE(np.vstack([bulk, np.full(d, sign * 1e6)]))
    assert_close(density.pdf(bulk), KDE(bulk).pdf(bulk), 0.04)
    for size in (None, 512):
        assert integral(density.grid(size)) == pytest.approx(1, abs=1e-4)


def test_a_grid_follows_heavy_tails_or_says_that_it_cannot():
    random = np.random.default_rng(0)
    assert integral(KDE(random.standard_cauchy(20_000)).grid()) == pytest.approx(1, abs=1e-4)
    with pytest.warns(SpatialKDEWarning, match="too fine for a grid"):
        KDE(random.normal(size=(500, 3)), bandwidth=1e-4).grid()


def test_a_usual_grid_is_even_and_its_axes_are_in_order():
    grid = KDE(clusters(50, 2)).grid([30, 20], bounds=[(0, 1), (None, 9)])
    assert grid.values.shape == (30, 20)
    assert (grid.axes[0].tolist(), grid.axes[1][-1]) == (np.linspace(0, 1, 30).tolist(), 9)
    (axis,) = KDE(clusters(50, 1)).grid().axes
    np.testing.assert_allclose(axis, np.linspace(axis[0], axis[-1], 512))


def test_results_take_the_shape_of_the_points_and_gaps_stay_gaps():
    line, plane = KDE([1, 2, 4]), KDE(clusters(9, 2))
    shapes = [np.shape(line.pdf(np.ones(shape))) for shape in ((), (3,), (3, 1), (2, 3), (0,))]
    assert shapes == [(), (3,), (3,), (2, 3), (0,)]
    assert [np.shape(plane.pdf(np.ones(s))) for s in ((2,), (5, 2), (3, 4, 2))] == [
        (),
        (5,),
        (3, 4),
    ]
    x = [np.nan, -np.inf, np.inf, 1e300]
    np.testing.assert_equal(line.pdf(x), [np.nan, 0, 0, 0])
    np.testing.assert_equal(line.cdf(x), [np.nan, 0, 1, 1])
    assert line.logpdf(x)[2] == -np.inf < line.logpdf(x)[3] < -1e290
    assert (line.sample(4).shape, plane.sample(4).shape) == ((4,), (4, 2))


def test_axes_of_very_different_sizes_lose_no_digits():
    data, factors = clusters(500, 3), np.array([1e-9, 1, 1e12])
    plain, scaled = KDE(data), KDE(data * factors + [0, 1e6, 0])
    assert_close(scaled.pdf(data * factors + [0, 1e6, 0]) * factors.prod(), plain.pdf(data), 1e-7)


def test_the_uniform_kernel_holds_its_rim():
    density = KDE(np.arange(1e5), radius=5, kernel="uniform")
    np.testing.assert_allclose(density.pdf(np.arange(5, 1e5 - 5)), 11 / 1e6)


def test_it_pickles_and_never_shares_the_input():
    data, weights = clusters(2000, 1), WEIGHTS[:2000].copy()
    x = data.copy()
    density = KDE(data, adaptive=True, weights=weights, support=(-9, None))
    before = density.pdf(x), density.cdf(x)
    data += 1
    weights[:9] = 0
    again = pickle.loads(pickle.dumps(density))
    np.testing.assert_array_equal((again.pdf(x), again.cdf(x)), before)
    assert pickle.loads(pickle.dumps(KDE(data, progress=lambda _: None))).pdf(0) > 0


@pytest.mark.parametrize("d", [2, 6])
def test_nothing_allocates_points_times_queries(d):
    data = clusters(8000, d)
    KDE(data).leave_one_out()
    tracemalloc.start()
    KDE(data).leave_one_out()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8000**2 / 2


@pytest.mark.parametrize(
    ("data", "options", "cause"),
    [
        (np.zeros((2, 50_000)), {}, "Transpose"),
        (np.zeros((3, 3, 3)), {}, r"shape \(3, 3, 3\)"),
        ([[1, 2], [3]], {}, "differ in length"),
        ([], {}, "no rows"),
        ([np.nan], {}, "No row can be used"),
        (["a", "b"], {}, "holds text, such as 'a'"),
        ([1j, 2], {}, "complex"),
        ([1, np.inf], {}, "inf in row 1"),
        ([0.1] * 3, {}, "one distinct value.*bandwidth="),
        ([[1, 2], [2, 4], [3, 6]], {}, "follow exactly"),
        ([[0, 0]], {"bandwidth": [[1, 2], [2, 1]]}, "not positive definite"),
        ([[0, 0]], {"bandwidth": [[1, 0.5], [0.1, 1]]}, "not symmetric"),
        ([[0, 0]], {"bandwidth": [1, 2, 3]}, "3 entries"),
        ([[0, 0]], {"radius": np.eye(2)}, "covariance"),
        ([0], {"bandwidth": -1}, "not a length"),
        ([0], {"bandwidth": "2h"}, "not a length"),
        ([0], {"bandwidth": "scot"}, "Did you mean 'scott'"),
        ([0], {"bandwidth": 1, "radius": 1}, "not both"),
        ([0, 1], {"weights": [0, 0]}, "Every weight is 0"),
        ([0, 1], {"weights": [1, -1]}, "-1 in row 1"),
        ([0, 1], {"adaptive": "no"}, "True or False"),
        ([0, 1], {"tolerance": 2}, "share of the peak"),
    ],
)
def test_bad_input_is_refused_by_cause(data, options, cause):
    with pytest.raises(SpatialKDEError, match=cause):
        KDE(data, **options)


@pytest.mark.parametrize(
    ("d", "call", "cause"),
    [
        (12, lambda k: k.grid(), "12 dimensions"),
        (12, lambda k: k.grid(512), "size=4 or less"),
        (1, lambda k: k.grid(1), "number of nodes"),
        (1, lambda k: k.grid(bounds=(3, 1)), "low end below"),
        (2, lambda k: k.pdf(np.zeros((2, 9))), "Transpose"),
        (1, lambda k: k.pdf(["a"]), "must be numbers"),
        (2, lambda k: k.cdf([0, 0]), "marginal"),
        (1, lambda k: k.quantile(50), "not a share"),
        (1, lambda k: k.level(1), "not a share"),
        (1, lambda k: k.sample(2.5), "whole number"),
        (2, lambda k: k.marginal(2), "not an axis"),
    ],
)
def test_bad_calls_are_refused_by_cause(d, call, cause):
    with pytest.raises(SpatialKDEError, match=cause):
        call(KDE(clusters(99, d)))


def test_extreme_weights_and_scales():
    faint = KDE([0, 100], weights=[1, 1e-200], bandwidth=1).logpdf(100)
    assert faint == pytest.approx(np.log(1e-200) + stats.norm.logpdf(0))
    data, weights = np.append([1000, 1000], clusters(3000, 1)), np.append(1e17, np.ones(3001))
    twin = KDE(data, weights=weights, bandwidth=1).leave_one_out()[0]
    assert twin == pytest.approx(stats.norm.pdf(0) / 3001)
    assert KDE(clusters(50, 20) * 1e-16, bandwidth=1e-17).pdf(np.full(20, 1e-13)) == 0
