import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

from spatialkde import KDE, Fourier, SpatialKDEError
from tests.reference import assert_close, clusters, integral

DATA = clusters(400, 1)[:, 0]
X = np.linspace(-40, 40, 8001)


def squared_error(density, truth):
    return np.square(density.pdf(X) - truth).sum() * (X[1] - X[0])


def test_gaussian_damping_is_the_inverse_transform_and_the_gaussian_kde():
    t, x = np.linspace(-40, 40, 4001), X[3000:5000:10]
    damped = np.exp(1j * np.outer(t, DATA)).mean(axis=1) * np.exp(-((t / 4) ** 2) / 2)
    inverse = (np.exp(-1j * np.outer(x, t)) @ damped).real * (t[1] - t[0]) / (2 * np.pi)
    values = Fourier(DATA, damping="gaussian", cutoff=4).pdf(x)
    assert_close(values, inverse, 1e-5)
    assert_close(values, KDE(DATA, bandwidth=0.25).pdf(x), 1e-5)


def test_a_sharp_cut_is_the_sinc_kernel_lowered_to_a_density():
    weights = np.linspace(0, 2, len(DATA))
    raw = 4 / np.pi * np.sinc(4 / np.pi * (X[:, None] - DATA)) @ weights / weights.sum()
    excess = optimize.brentq(lambda c: np.maximum(raw - c, 0).sum() * (X[1] - X[0]) - 1, 0, 1)
    assert raw.min() < -0.001
    assert_close(Fourier(DATA, cutoff=4, weights=weights).pdf(X), np.maximum(raw - excess, 0), 1e-4)


@pytest.mark.parametrize("damping", ["sharp", "gaussian"])
def test_it_has_the_methods_of_a_kde(damping):
    density = pickle.loads(pickle.dumps(Fourier(DATA, damping=damping)))
    grid = density.grid(20_001)
    (x,), values = grid.axes, grid.values
    assert values.min() >= 0
    np.testing.assert_allclose(density.cdf(x), np.cumsum(values) * (x[1] - x[0]), atol=1e-3)
    assert density.cdf(density.quantile([0.01, 0.6])) == pytest.approx([0.01, 0.6])
    assert stats.kstest(density.sample(5000, seed=0), density.cdf).pvalue > 0.01
    assert density.characteristic(2) == pytest.approx(
        integral(grid, values * np.exp(2j * x)), abs=1e-4
    )
    assert integral(grid, values * (values >= density.level(0.9))) == pytest.approx(0.9, abs=2e-3)
    assert density.logpdf(DATA[0]) == pytest.approx(np.log(density.pdf(DATA[0])))


def test_the_automatic_cutoff_beats_a_kernel_on_a_smooth_density_and_finds_fine_detail():
    random = np.random.default_rng(0)
    truth, errors = stats.norm.pdf(X), np.zeros(3)
    for normal in random.normal(size=(20, 20_000)):
        fits = KDE(normal, bandwidth="normal"), Fourier(normal), Fourier(normal, damping="gaussian")
        errors += [squared_error(each, truth) for each in fits]
    assert errors[1] < 0.6 * errors[0]
    assert errors[2] < 1.1 * errors[0]

    teeth = np.arange(-1, 1.1, 0.5)  # Marron and Wand's claw
    claw = np.append(normal, random.choice(teeth, 20_000) + normal / 10)
    truth = truth / 2 + stats.norm.pdf(X[:, None], teeth, 0.1).sum(axis=1) / 10
    assert squared_error(Fourier(claw), truth) < squared_error(KDE(claw), truth) / 2


@pytest.mark.parametrize("damping", ["sharp", "gaussian"])
def test_the_cutoff_follows_the_scale_and_stands_up_to_outliers_and_rounding(damping):
    data = np.random.default_rng(1).normal(size=2000)
    plain = Fourier(data, damping=damping)
    changed = [(20 * data, 20), (data / 1000, 1e-3), (data + 1e9, 1), (data.round(1), 1)]
    for other, scale in changed:
        assert Fourier(other, damping=damping).cutoff * scale == pytest.approx(
            plain.cutoff, rel=0.03
        )
    stray = Fourier(np.append(data, 1e6), damping=damping)
    assert_close(stray.pdf(X), plain.pdf(X), 0.01)
    assert integral(stray.grid()) == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize("data", [[0, 1], [0] * 7 + [3], np.repeat(np.arange(20), 5)], ids=len)
def test_few_or_tied_values_give_a_density(data):
    assert integral(Fourier(data).grid()) == pytest.approx(1, abs=1e-3)


def test_repeats_do_not_sway_the_cutoff():
    plain = Fourier(DATA).cutoff
    assert Fourier(np.repeat(DATA, 5)).cutoff == pytest.approx(plain)
    assert Fourier(np.append(DATA, np.zeros(400))).cutoff == pytest.approx(plain, rel=0.2)


def test_times_take_a_timedelta():
    times = pd.Timestamp("2024-01-01") + pd.to_timedelta(pd.Series(DATA), unit="D")
    density = times.kde.fit("fourier", cutoff="6h")
    assert density.cutoff == pd.Timedelta("6h")
    assert_close(density.pdf(times), Fourier(DATA, cutoff=4).pdf(DATA), 1e-4)


@pytest.mark.parametrize(
    ("data", "options", "cause"),
    [
        (clusters(9, 2), {}, "one dimension"),
        ([2, 2], {}, "one distinct value"),
        (np.arange(1e5), {"cutoff": 1e4}, "smaller one smooths more"),
        (DATA, {"cutoff": 0}, "positive number"),
        (DATA, {"damping": "soft"}, "not known"),
    ],
)
def test_bad_input_is_refused_by_cause(data, options, cause):
    with pytest.raises(SpatialKDEError, match=cause):
        Fourier(data, **options)
