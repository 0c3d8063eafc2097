"""Mean shift against the naive one, and modes against closed forms and the density itself."""

import pickle

import numpy as np
import pandas as pd
import pytest

from spatialkde import KDE, Fourier, SpatialKDEError, SpatialKDEWarning
from spatialkde.core.job import Job
from spatialkde.core.modes.basins import find_basins
from tests.reference import SHADOWS, clusters, naive_mean_shift, tilted

EVEN = np.linspace(0, 1, 1001)


def agreement(density, starts, data, matrix, kernel="gaussian", weights=1.0):
    ends = naive_mean_shift(starts, data, matrix, kernel, weights)
    ours = density.modes().reshape(-1, data.shape[1])[density.cluster(starts)]
    return np.mean(np.linalg.norm(ours - ends, axis=1) < 0.01 * np.sqrt(matrix[0][0]))


@pytest.mark.parametrize("d", [1, 2, 4])
@pytest.mark.parametrize("kernel", SHADOWS)
def test_labels_are_those_of_a_naive_mean_shift(kernel, d):
    data, matrix = clusters(500, d, seed=d), tilted(d, 0.15 * d**0.5)
    weights = np.random.default_rng(0).random(len(data))
    density = KDE(data, bandwidth=matrix, kernel=kernel, weights=weights)
    assert len(density.modes()) > 3
    assert agreement(density, data, data, matrix, kernel, weights) >= 0.99


@pytest.mark.parametrize(("kernel", "d"), [("gaussian", 1), ("quartic", 2), ("gaussian", 4)])
def test_a_crowd_gets_the_same_labels(kernel, d):
    data, matrix = clusters(12_000, d, seed=5), tilted(d, 0.12 * d)
    density = KDE(data, bandwidth=matrix, kernel=kernel)
    ours = density.modes().reshape(-1, d)[density.cluster(data)][:150]
    ends = naive_mean_shift(data[:150], data, matrix, kernel)
    assert np.mean(np.linalg.norm(ours - ends, axis=1) < 0.01) >= 0.99


@pytest.mark.parametrize("count", [400, 12_000])
def test_neither_row_order_nor_threads_change_anything(count):
    data, order = clusters(count, 2), np.random.default_rng(1).permutation(count)
    one, other = KDE(data, bandwidth=0.15, workers=1), KDE(data[order], bandwidth=0.15, workers=3)
    np.testing.assert_allclose(one.modes(), other.modes(), atol=1e-7)
    np.testing.assert_array_equal(one.cluster(data)[order], other.cluster(data[order]))


@pytest.mark.parametrize(
    "options",
    [
        {"kernel": "tricube"},
        {"kernel": "quartic", "product": True},
        {"kernel": "epanechnikov", "product": True},
        {"kernel": "quartic", "adaptive": True},
        {"support": [(-0.5, None), (None, None)]},
        {"period": [3, None]},
    ],
    ids=str,
)
def test_modes_are_the_maxima_of_the_pdf_in_order(options):
    data = clusters(500, 2, seed=3)
    data = data[data[:, 0] > -0.5]
    density = KDE(data, bandwidth=tilted(2, 0.25), tolerance=0, **options)
    modes, angles = density.modes(), np.arange(16) * np.pi / 8
    heights = density.pdf(modes)
    assert (np.diff(heights) <= 0).all()
    around = density.pdf(modes[:, None] + 1e-5 * np.c_[np.cos(angles), np.sin(angles)])
    assert (around < heights[:, None]).all()
    assert heights[0] >= density.grid(200).values.max()
    np.testing.assert_array_equal(density.cluster(modes), np.arange(len(modes)))


@pytest.mark.parametrize("kernel", ["quartic", "epanechnikov"])
def test_a_marginal_has_its_own_modes(kernel):
    density = KDE(clusters(300, 2), bandwidth=0.25, kernel=kernel, tolerance=0).marginal(0)
    grid = density.grid(20_000)
    values = grid.values
    turns = grid.axes[0][1:-1][(values[1:-1] > values[2:]) & (values[1:-1] > values[:-2])]
    np.testing.assert_allclose(np.sort(density.modes()), turns, atol=1e-3)


def test_a_point_belongs_to_the_mode_it_climbs_to_and_not_the_nearest():
    density = KDE([0] * 100 + [5], bandwidth=1)
    np.testing.assert_allclose(density.modes(), [0, 4.998], atol=2e-4)
    assert density.cluster(3) == 0
    assert density.cluster([4.5, 9.7, 9.9, np.nan, np.inf]).tolist() == [1, 1, -1, -1, -1]


def test_out_of_reach_is_minus_one():
    assert KDE([0], radius=1, kernel="quartic").cluster([0.999, 1, 5]).tolist() == [0, -1, -1]
    assert KDE([0], bandwidth=1, support=(0, None)).cluster([-0.1, 1]).tolist() == [-1, 0]
    assert KDE([0], bandwidth=1).cluster([]).shape == (0,)


@pytest.mark.parametrize(
    ("data", "options", "modes"),
    [
        ([0, 2], {"bandwidth": 1}, [1]),  # a top with no curvature
        ([0, 2.5, 5], {"bandwidth": 0.8, "weights": [1, 1e-9, 1]}, [0, 5]),  # a row in the valley
        ([0, 1, 2], {"radius": 1, "kernel": "epanechnikov"}, [0.5, 1.5]),  # rows on the rims
        ([0, 0.1], {"radius": 1, "kernel": "tricube"}, [0.05]),  # where plain steps swing for ever
        (EVEN, {"bandwidth": 0.01}, [0.5]),  # a plateau
        (EVEN, {"bandwidth": 0.05, "support": (0, 1)}, [0, 1]),  # a level valley
        ([23, 1, 0.5, 23.5, 12], {"bandwidth": 1, "period": 24}, [0, 12]),
        ([0, 50, 1e7], {"bandwidth": 1, "weights": [1e9, 1e-6, 1]}, [0, 1e7, 50]),
        (1e9 + np.array([0, 1, 10]), {"bandwidth": 1}, [1e9 + 0.5, 1e9 + 10]),
    ],
)
def test_no_saddles_and_no_round_off_peaks(data, options, modes):
    np.testing.assert_allclose(KDE(data, **options).modes(), modes, rtol=0, atol=5e-3)


def test_a_mode_that_no_row_climbs_to_is_found():
    angles = np.arange(3) * 2 * np.pi / 3
    density = KDE(np.c_[np.cos(angles), np.sin(angles)], bandwidth=0.72)
    assert len(density.modes()) == 4
    np.testing.assert_allclose(density.modes()[density.cluster([0.01, 0])], 0, atol=1e-7)


@pytest.mark.parametrize("kernel", ["uniform", "triangular", "exponential"])
def test_kernels_that_cannot_be_climbed_are_refused_by_name(kernel):
    with pytest.raises(SpatialKDEError, match=f"kernel='{kernel}'.*'quartic'"):
        KDE([0, 1], bandwidth=1, kernel=kernel).modes()


def test_the_fourier_estimate_has_modes_too():
    density = Fourier(np.random.default_rng(0).normal([0, 0, 6], 1, (300, 3)).ravel())
    np.testing.assert_allclose(density.modes()[:2], [0, 6], atol=0.3)
    assert density.cluster([-1, 1, 5, 7, 1e6]).tolist() == [0, 0, 1, 1, -1]


def test_an_estimate_that_has_found_its_modes_still_pickles():
    density = KDE([0, 5, 5], bandwidth=1)
    modes = density.modes()
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(density)).modes(), modes)


def test_the_accessor_labels_rows_by_group_on_their_own_index():
    frame = pd.DataFrame({"v": [0, 9, 9, np.nan, 4, 20, 4], "g": [*"aaaabbb"]}, index=[*"zzyxwvu"])
    with pytest.warns(SpatialKDEWarning):
        modes = frame.kde.modes(by="g", bandwidth=1)
    with pytest.warns(SpatialKDEWarning):
        labels = frame.kde.cluster(by="g", bandwidth=1)
    assert modes.index.tolist() == [("a", 0), ("a", 1), ("b", 0), ("b", 1)]
    np.testing.assert_allclose(modes["v"], [9, 0, 4, 20], atol=1e-9)
    np.testing.assert_allclose(modes["density"], np.array([2, 1, 2, 1]) / 3 / np.sqrt(2 * np.pi))
    assert labels.index.equals(frame.index)
    assert labels.tolist() == [1, 0, 0, -1, 0, 1, 0]


def test_modes_come_back_as_times_and_as_places(gdf):
    times = pd.Series(pd.to_datetime(["2020-01-01", "2020-03-01", "2020-03-01"]))
    modes = times.kde.modes(bandwidth="1D")["value"].dt.round("s")
    assert modes.tolist() == times[[1, 0]].tolist()

    options = {"kernel": "quartic", "radius": 500}
    modes = gdf.to_crs(4326).kde.modes(**options)
    spots = gdf.to_crs(4326).kde.hotspots(top=2, **options)
    assert modes.crs == 4326
    np.testing.assert_allclose(modes[["x", "y", "density"]][:2], spots[["x", "y", "peak"]], 1e-8)


def test_saddles_are_those_of_a_flood():
    from scipy import ndimage

    values = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(60, 70)), 2).clip(-0.05)
    basins = find_basins(values + 0.05, Job(2))
    assert len(basins.cells) > 20
    for cell, height, saddle in zip(*basins[1:4], strict=True):

        def top_above(level, cell=cell):
            islands = ndimage.label(values + 0.05 > level, np.ones((3, 3)))[0]
            return values[islands == islands.flat[cell]].max() + 0.05

        assert top_above(saddle * (1 + 1e-6)) == height
        assert saddle == 0 or top_above(saddle * (1 - 1e-6)) > height


def test_a_climber_does_not_bounce_on_a_wall_for_ever():
    assert KDE(np.arange(1000.0), kernel="quartic", support=(0, None)).modes()[0] == 0


@pytest.mark.parametrize("product", [False, True])
def test_a_faint_wide_kernel_does_not_pull_a_point_off_a_flat_top(product):
    data = np.array([[5, 8, 2, 7], [6, 0, 3, 7.0]])
    options = {"kernel": "tricube", "adaptive": True, "weights": [100, 1], "product": product}
    density = KDE(data, bandwidth=1, **options)
    np.testing.assert_allclose(density.modes(), data, atol=0.01)
    assert density.cluster(data).tolist() == [0, 1]


def test_a_level_ridge_is_one_mode_in_any_order():
    line, random = np.outer(np.linspace(0, 8, 30), np.ones(8)), np.random.default_rng(0)
    for _ in range(4):
        modes = KDE(random.permutation(line), bandwidth=1).modes()
        np.testing.assert_allclose(modes, KDE(line, bandwidth=1).modes(), atol=1e-4)
        assert len(modes) == 1
