"""The selectors against R, against their formulas, and on awkward samples."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import linalg, stats

from spatialkde import KDE, SpatialKDEError, SpatialKDEWarning, select_bandwidth
from spatialkde.core.bandwidth import Sample, correlation, pairs
from spatialkde.core.bandwidth.selectors import SELECTORS, Learner
from spatialkde.core.job import Job
from tests.reference import clusters, tilted

FOLDER = Path(__file__).parents[1] / "data" / "reference"
REFERENCE = json.loads((FOLDER / "bandwidths.json").read_text())
NORMAL = np.random.default_rng(0).normal(size=(2000, 8))

LEARNERS = [
    name for name, each in SELECTORS.items() if isinstance(each, Learner) and name != "blocks"
]
SUITED = [(name, d) for name in SELECTORS for d in (1, 2, 3) if d in SELECTORS[name].dimensions]
each_selector = pytest.mark.parametrize(("method", "d"), SUITED)


def ratios(matrix, other):
    """How many times as wide one kernel is as another, along each of their common axes."""
    return np.sqrt(linalg.eigvalsh(matrix, other))


def exact_lscv(data, matrix, weights=None, folds=None):
    count = len(data)
    shares = np.full(count, 1 / count) if weights is None else weights / weights.sum()
    folds = np.arange(count) if folds is None else folds
    offsets = data[:, None] - data
    once, twice = (stats.multivariate_normal(cov=k * matrix).pdf(offsets) for k in (1, 2))
    others = (folds[:, None] != folds) * shares
    return shares @ twice @ shares - 2 * shares @ ((once * others).sum(axis=1) / others.sum(axis=1))


@pytest.mark.parametrize("name", REFERENCE)
def test_widths_agree_with_r(name):
    data = pd.read_csv(FOLDER / f"{name}.csv").to_numpy()
    for method in SELECTORS.keys() & REFERENCE[name].keys():
        width, theirs = select_bandwidth(data, method), np.array(REFERENCE[name][method])
        if data.shape[1] == 1:
            assert width.std[0] == pytest.approx(theirs, rel=2e-3)
        elif method == "lscv":
            assert exact_lscv(data, width.matrix) <= exact_lscv(data, theirs) + 1e-10
        else:
            assert ratios(width.matrix, theirs) == pytest.approx(
                1, abs=1e-5 if method == "normal" else 0.01
            )


@pytest.mark.parametrize(
    ("method", "kernel", "d", "factor"),
    [
        ("normal", "gaussian", 2, 1), ("normal", "epanechnikov", 2, 2.40),
        ("normal", "quartic", 2, 2.78), ("normal", "triweight", 2, 3.12),
        ("oversmoothed", "gaussian", 1, 1.1439), ("oversmoothed", "gaussian", 2, 1.0846),
        ("silverman", "quartic", 1, 0.9 * 2.6226),
    ],
)  # fmt: skip
def test_the_rules_have_the_published_factors(method, kernel, d, factor):
    data = np.random.default_rng(0).uniform(size=(1000, d))
    found = ratios(
        select_bandwidth(data, method, kernel=kernel).spread, np.atleast_2d(np.cov(data.T))
    )
    assert found * 1000 ** (1 / (d + 4)) == pytest.approx(factor, rel=2e-3 if factor > 2 else 1e-4)


def test_the_arcgis_rule_follows_its_formula(city):
    distances = np.hypot(*(city - city.mean(axis=0)).T)
    spread = min(np.sqrt(np.mean(distances**2)), np.median(distances) / np.sqrt(np.log(2)))
    chosen = select_bandwidth(city, "arcgis", weights=np.full(1000, 3.0), kernel="quartic")
    assert chosen.radius == pytest.approx(0.9 * spread * 3000**-0.2)
    assert chosen.std == pytest.approx([chosen.radius / np.sqrt(8)] * 2)


def test_the_diffusion_selector_agrees_with_botevs_cosine_form():
    """His fixed point, from the cosine transform of a histogram on a wide interval."""
    from scipy import fft, optimize

    data = clusters(2000, 1)[:, 0]
    counts, _ = np.histogram(data, 1 << 15, (-40, 40))
    squares, powers = np.arange(1.0, 1 << 15) ** 2, (fft.dct(counts / 2000)[1:] / 2) ** 2

    def roughness(order, time):
        return (
            2
            * np.pi ** (2 * order)
            * np.sum(squares**order * powers * np.exp(-squares * np.pi**2 * time))
        )

    def excess(time):
        value = roughness(7, time)
        for order in range(6, 1, -1):
            factor = (1 + 0.5 ** (order + 0.5)) / 3 * np.prod(np.arange(1, 2 * order, 2))
            value = roughness(
                order, (2 * factor / np.sqrt(2 * np.pi) / 2000 / value) ** (2 / (3 + 2 * order))
            )
        return time - (2 * 2000 * np.sqrt(np.pi) * value) ** -0.4

    expected = 80 * np.sqrt(optimize.brentq(excess, 1e-7, 1e-4, xtol=1e-14))
    assert select_bandwidth(data, "diffusion").std[0] == pytest.approx(expected, rel=5e-3)


@pytest.mark.parametrize("d", [1, 2, 3])
@pytest.mark.parametrize("kind", ["plain", "weights", "folds", "each a fold", "outlier"])
def test_sums_over_pairs_are_the_exact_double_sum(d, kind, monkeypatch):
    data, matrix = clusters(500, d), tilted(d, 0.3)
    data[0] += 1e6 * (kind == "outlier")
    weights = np.linspace(1, 9, 500) if kind != "plain" else np.broadcast_to(1.0, 500)
    folds = {"folds": np.arange(500) % 7, "each a fold": np.arange(500)}.get(kind)
    monkeypatch.setattr(correlation, "_MOST_FOLDS", 500)
    paired = pairs.pair_up(Sample.of(data, weights), np.eye(d), (0.2, 1.0), Job(2), folds)
    assert isinstance(paired, pairs._OneByOne) == (d == 3)
    value = paired.gaussian(2 * matrix)[0] - 2 * paired.gaussian(matrix, apart=True)[0]
    assert value == pytest.approx(exact_lscv(data, matrix, weights, folds), rel=1e-5)

    nudge = 1e-5 * tilted(d, 1.0)
    (above, _), (below, gradient) = paired.gaussian(matrix + nudge), paired.gaussian(matrix)
    assert above - below == pytest.approx((gradient * nudge).sum(), rel=1e-3)
    np.testing.assert_allclose(paired.tensor(matrix, 2), 2 * gradient, rtol=1e-9)


@pytest.mark.parametrize("d", [1, 2])
def test_the_curves_are_the_criteria_with_the_choice_at_their_bottom(d):
    data = clusters(400, d)
    for method in LEARNERS if d == 1 else ("plugin", "lscv", "likelihood", "blocks"):
        width = pickle.loads(pickle.dumps(select_bandwidth(data, method)))
        _, sizes, values = width.curve
        size = np.linalg.det(width.matrix) ** (0.5 / d)
        assert sizes[values.argmin()] == pytest.approx(
            size, rel=0.1 if method == "blocks" else 1e-6
        )
        for at in (values.argmin(), -1):
            matrix = width.matrix * (sizes[at] / size) ** 2
            if method == "lscv":
                assert values[at] == pytest.approx(exact_lscv(data, matrix), rel=1e-4)
            if method == "likelihood":
                logs = KDE(data, bandwidth=matrix).leave_one_out(log=True)
                assert values[at] == pytest.approx(-logs.mean(), abs=1e-5)


def test_folds():
    data = clusters(400, 1)
    whole, ten = (select_bandwidth(data, "lscv", folds=folds).std for folds in (400, 10))
    assert whole == select_bandwidth(data, "lscv").std != ten
    assert ten == pytest.approx(select_bandwidth(data[::-1], "lscv", folds=10, seed=0).std)
    assert ten != select_bandwidth(data, "lscv", folds=10, seed=1).std
    assert ten == pytest.approx(whole, rel=0.3)


@each_selector
def test_a_width_follows_the_scale_and_not_the_place_or_the_order(method, d):
    data = clusters(400, d)
    width = select_bandwidth(data, method).matrix
    for other, factor in (20 * data, 20), (data / 1000, 1e-3), (data + 1e9, 1), (data[::-1], 1):
        assert ratios(select_bandwidth(other, method).matrix, width) == pytest.approx(
            factor, rel=1e-3
        )


@each_selector
def test_weights_are_relative_and_count(method, d):
    data = clusters(400, d)
    weights = np.exp(-np.abs(data[:, 0] - data[0, 0]))
    plain, once, many = (
        select_bandwidth(data, method, weights=w).matrix for w in (None, weights, weights * 1e9)
    )
    assert np.abs(ratios(once, plain) - 1).max() > 0.002
    assert method == "arcgis" or ratios(many, once) == pytest.approx(1, rel=1e-3)


@each_selector
def test_ties_leave_a_sound_width(method, d):
    data = NORMAL[:, :d]
    usual = select_bandwidth(data, "arcgis" if method == "arcgis" else "normal").std
    assert select_bandwidth(data.round(1), method).std / usual == pytest.approx(1, abs=0.65)
    places = np.repeat(data[:20], 5, axis=0)
    assert (select_bandwidth(places, method).std / data[:20].std(axis=0)).min() > 0.1
    if d == 1:
        assert 0.1 < select_bandwidth([0] * 7 + [3], method).std[0] < 1


@pytest.mark.parametrize("method", LEARNERS)
def test_a_search_sees_through_rounding_and_through_one_common_value(method):
    values = np.random.default_rng(1).normal(size=50_000)
    whole = select_bandwidth((3 * values).round(), method)
    assert 0.499 < whole.std[0] < 0.7
    assert ("rounding" in whole.note) == (whole.std[0] < 0.501)
    plain, inflated = (
        select_bandwidth(x, method) for x in (values, np.append(values, np.zeros(50_000)))
    )
    assert inflated.std == pytest.approx(plain.std, rel=0.1)


@pytest.mark.parametrize(("method", "d"), [*SUITED, (None, 1), (None, 8)])
def test_an_outlier_leaves_the_width_of_the_bulk(method, d):
    bulk = NORMAL[:400, :d]
    data = np.vstack([bulk, np.full(d, 1e6)])
    if method == "likelihood":
        with pytest.raises(SpatialKDEError, match="'likelihood' would be decided by one value"):
            select_bandwidth(data, method)
    elif method not in ("normal", "scott", "oversmoothed", "arcgis"):
        found = ratios(select_bandwidth(data, method).matrix, select_bandwidth(bulk, method).matrix)
        assert found == pytest.approx(1, abs=0.15 if method == "silverman" else 0.05)
    else:
        assert select_bandwidth(data, method).std.max() > 50


def test_silverman_stands_up_to_near_ties_to_zeros_and_to_one_great_weight():
    values = NORMAL[:1000, 0]

    def width(data, **options):
        return select_bandwidth(data, "silverman", **options).std[0]

    intervals = np.append(np.diff(np.arange(901) * 0.1), np.linspace(0.1, 1, 100))
    assert width(intervals) == pytest.approx(width(intervals.round(9)))
    inflated = np.append(np.zeros(4000), values)
    assert width(np.append(inflated, 1e6)) == pytest.approx(width(inflated), rel=1e-3)
    assert width(values, weights=np.append(2000, np.ones(999))) > width(values)


@pytest.mark.parametrize(("method", "d"), [(name, d) for name, d in SUITED if d == 2])
def test_a_line_gets_an_error_or_a_usable_width(method, d):
    line = NORMAL[:200, :1] * [1, 2]
    if SELECTORS[method].shapes[-1] == "full":
        with pytest.raises(SpatialKDEError, match="follow exactly"):
            select_bandwidth(line, method)
    assert KDE(line, bandwidth=method, shape="scalar").pdf(line).min() > 0


@pytest.mark.parametrize("method", ["normal", "plugin", "scv", "lscv", "likelihood"])
@pytest.mark.parametrize("d", [2, 6])
def test_shapes(method, d):
    data = NORMAL[:400, :d] @ np.linalg.cholesky(tilted(d)).T
    full, diagonal, scalar = (
        select_bandwidth(data, method, shape=s).matrix for s in ("full", "diagonal", "scalar")
    )
    assert stats.gmean(ratios(full, select_bandwidth(data, "normal").matrix)) == pytest.approx(
        1, abs=0.4
    )
    assert (np.count_nonzero(full), np.count_nonzero(diagonal), len({*scalar.ravel()})) == (
        d * d,
        d,
        2,
    )
    assert np.ptp(diagonal.diagonal()) > 0


def test_the_default_is_the_plugin_and_above_six_dimensions_the_normal_matrix():
    assert [KDE(NORMAL[:300, :d]).bandwidth.method for d in (1, 6, 7)] == [
        "plugin",
        "plugin",
        "normal",
    ]
    assert np.array_equal(
        select_bandwidth(NORMAL).matrix, select_bandwidth(NORMAL, "normal").matrix
    )
    assert "silverman: too few distinct values for plugin" in repr(KDE([1, 2, 4]).bandwidth)


def test_a_thinned_sample_gives_a_width_for_the_whole():
    data = np.random.default_rng(0).normal(size=(100_000, 3))
    width = select_bandwidth(data)
    assert ratios(width.matrix, select_bandwidth(data, "normal").matrix) == pytest.approx(
        1, abs=0.1
    )
    assert "4,000" in width.note
    np.testing.assert_allclose(select_bandwidth(data[::-1]).matrix, width.matrix, atol=1e-6)


@pytest.mark.parametrize("method", LEARNERS)
def test_a_circle_has_no_edges(method):
    hours = (np.random.default_rng(0).vonmises(0, 0.5, 3000) * 12 / np.pi) % 24
    widths = [select_bandwidth((hours + shift) % 24, method, period=24).std[0] for shift in (0, 7)]
    assert widths[0] == pytest.approx(widths[1], rel=1e-3)
    assert widths[0] > 1.15 * select_bandwidth(hours, method).std[0]


@pytest.mark.parametrize("method", ["lscv", "diffusion", "likelihood"])
def test_far_clusters_are_searched_down_to_their_own_scale(method):
    values = NORMAL[:1000, 0]
    both = select_bandwidth(np.append(values, NORMAL[:1000, 1] + 1000), method)
    assert both.std[0] == pytest.approx(0.27, rel=0.4)


def test_the_end_of_a_search_is_announced():
    twins = np.repeat(NORMAL[:200, 0], 5) + 1e-9 * NORMAL[:1000, 1]
    with pytest.warns(SpatialKDEWarning, match="stopped at the finest"):
        assert "the finest" in select_bandwidth(twins, "lscv").note


def test_a_flat_circle_gets_the_widest_width_and_says_so():
    for hours in np.tile(np.arange(24), 20), np.arange(0, 24, 0.1):
        flat = KDE(hours, period=24)
        assert "the widest" in flat.bandwidth.note
        assert flat.pdf([0, 0.5, 7.7]) == pytest.approx(1 / 24)
        with pytest.warns(SpatialKDEWarning, match="stopped at the widest"):
            select_bandwidth(hours, "scv", period=24)


@pytest.mark.parametrize("method", ["plugin", "lscv", "diffusion"])
def test_a_circle_beside_an_outlier(method):
    data = np.column_stack([np.random.default_rng(0).vonmises(0, 2, 2000), NORMAL[:, 0]])
    plain, stray = (
        select_bandwidth(each, method, period=[2 * np.pi, None])
        for each in (data, np.vstack([data, [0, 1e6]]))
    )
    assert stray.std == pytest.approx(plain.std, rel=0.02)


@pytest.mark.parametrize("method", LEARNERS)
def test_rounded_values_keep_their_width_beside_imputed_ones_and_in_any_order(method):
    values, weights = (3 * NORMAL[:, 0]).round(), np.exp(NORMAL[:, 1])
    plain = select_bandwidth(values, method).std
    for odd in [0.37], [0.37] * 40, [0] * 2000:
        assert select_bandwidth(np.append(values, odd), method).std == pytest.approx(
            plain, rel=0.45
        )
    one, other = (select_bandwidth(values[::k], method, weights=weights[::k]).std for k in (1, -1))
    assert one == pytest.approx(other)


def test_uneven_rounding_far_clusters_and_mostly_zeros():
    inches = (5 * NORMAL[:, 0]).round()
    converted = select_bandwidth((2.54 * inches).round()).std
    assert converted == pytest.approx(2.54 * select_bandwidth(inches).std, rel=0.1)
    assert select_bandwidth(NORMAL[:, 0] + 1e4 * (NORMAL[:, 1] > 0)).std == pytest.approx(
        0.3, rel=0.6
    )
    assert 3 < select_bandwidth(np.append(np.zeros(980), 100 + 10 * NORMAL[:20, 0])).std < 12
    assert select_bandwidth([0] * 7 + [3, 1e6]).std < 1


def test_a_common_value_in_one_column_does_not_narrow_it():
    data = NORMAL[:, :2] * (NORMAL[:, 2:4] > [0.3, -9])
    assert select_bandwidth(data).std == pytest.approx(0.33, rel=0.2)


def test_a_search_goes_finer_than_its_first_lattice():
    data = np.vstack([NORMAL[:300, :2] / 100, NORMAL[300:1200, :2]])
    assert select_bandwidth(data, "lscv").std == pytest.approx(0.005, rel=0.3)


def test_adjust_and_kernels():
    data = clusters(300, 2)
    plain, half = (select_bandwidth(data, adjust=factor) for factor in (1, 0.5))
    np.testing.assert_allclose(half.matrix, plain.matrix / 4)
    assert KDE(data, radius=2, kernel="quartic", adjust=3).bandwidth.radius == 6
    quartic = select_bandwidth(data, kernel="quartic")
    assert ratios(quartic.spread, plain.matrix) == pytest.approx(2.78, rel=1e-3)
    assert quartic.curve.std / plain.curve.std == pytest.approx(quartic.std[0] / plain.std[0])


@pytest.mark.parametrize(
    ("data", "method", "options", "cause"),
    [
        ([1.0], "plugin", {}, "one distinct value.*bandwidth="),
        (NORMAL, "plugin", {}, "'plugin' is for 1 to 6-D.*'normal'"),
        (NORMAL[:, :2], "sheather-jones", {}, "is for 1-D"),
        (NORMAL[:, :2], "arcgis", {"shape": "full"}, "is round"),
        (NORMAL[:, 0], "plugin", {"folds": 5}, "is for the selector 'lscv'"),
        (NORMAL[:, 0], "lscv", {"folds": 1}, "from 2 up to"),
        (NORMAL[:, 0], "lscv", {"folds": 500}, "too many"),
        (NORMAL[:, 0], "lscv", {"folds": 2.5}, "whole number"),
        (NORMAL[:, 0], "lscv", {"seed": 1}, "folds="),
        (NORMAL[:, 0], "lscv", {"adjust": 0}, "not a factor"),
        (NORMAL[:, 0] * 1e-200, "plugin", {}, "differ too little"),
    ],
)
def test_bad_requests_are_refused_by_cause(data, method, options, cause):
    with pytest.raises(SpatialKDEError, match=cause):
        select_bandwidth(data, method, **options)
