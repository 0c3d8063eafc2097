"""The automatic radius of a map."""

import numpy as np
import pandas as pd
import pytest

from spatialkde import KDE, SpatialKDEError, heatmap, select_bandwidth
from spatialkde.core.bandwidth.selectors import selectors_for
from spatialkde.datasets import synthetic_incidents
from tests.reference import HOME, UTM, assert_same_map


def radius(xy, **options):
    return select_bandwidth(xy, crs=UTM, **options).radius


@pytest.mark.parametrize("method", selectors_for(2))
def test_every_selector_is_round_and_takes_counts_for_repeats(city, method):
    counts = np.arange(len(city)) % 4 + 1
    raw = heatmap(np.repeat(city, counts, axis=0), crs=UTM, radius=method)
    assert_same_map(heatmap(city, crs=UTM, weights=counts, bandwidth=method), raw)
    assert (raw.bandwidth.method, raw.bandwidth.matrix[0, 1]) == (method, 0)
    assert select_bandwidth(city, method, crs=UTM, weights=counts).radius == raw.radius


def test_the_default_is_near_the_best_for_normal_points_at_any_scale():
    for count, scale in (500, 20), (5000, 2000), (300_000, 1e5):
        xy = np.random.default_rng(0).normal(size=(count, 2)) * scale
        assert radius(HOME + xy) == pytest.approx(2.78 * scale / count ** (1 / 6), rel=0.25)
    assert heatmap(xy / 1e9).radius == pytest.approx(heatmap(xy).radius / 1e9, rel=0.05)


@pytest.mark.parametrize("count", [20_000, 600_000])
def test_it_stands_up_to_repeats_noise_rounding_order_and_counting(count):
    frame = synthetic_incidents(count)[["x", "y"]]
    xy, chosen = frame.to_numpy(), radius(frame)
    noise = np.random.default_rng(0).normal(size=xy.shape) * 20
    assert [radius(xy + noise), radius(xy.round(-2))] == pytest.approx([chosen] * 2, rel=0.15)
    assert radius(xy[::-1]) == radius(frame.value_counts().reset_index(), weights="count") == chosen
    assert radius(frame, weights=np.full(count, 1e-6)) == chosen


@pytest.mark.parametrize("share", [0.02, 0.2, 5])
@pytest.mark.parametrize("noise", [0, 20])
def test_one_busy_address_does_not_blur_the_map(share, noise):
    xy = synthetic_incidents(3000)[["x", "y"]].to_numpy()
    piled = np.vstack([xy, np.tile(xy[0], (int(3000 * share), 1))])
    piled = piled + np.random.default_rng(0).normal(size=piled.shape) * noise
    assert radius(piled) == pytest.approx(radius(xy), rel=0.25)


def test_two_far_towns_have_about_the_radius_of_one(city):
    both = np.vstack([city, np.add(city, [60_000, 0])])
    assert radius(city) < radius(both) < 2 * radius(city)


def test_few_places_and_a_regular_grid_get_a_sound_radius():
    assert 50 < radius(np.add(HOME, [[0, 0], [300, 0]])) < 1000
    assert (
        100
        < radius(HOME + np.repeat(np.random.default_rng(0).normal(size=(6, 2)), 99, 0) * 500)
        < 2000
    )
    cells = np.indices((60, 60)).reshape(2, -1).T * 250.0
    bump = np.exp(-np.square(cells - 7500).sum(axis=1) / 2000**2 / 2)
    assert 500 < radius(HOME + cells, weights=bump) < 3000


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("vancouver_crimes_2020.csv", {"crs": 32610}),
        ("2021-08-nottinghamshire-street.csv", {}),
        ("memphis_robberies_2019.csv", {}),
    ],
)
@pytest.mark.filterwarnings("ignore:Rows")
def test_noise_of_20_m_hardly_moves_it_on_real_files(real_data, name, options):
    frame = pd.read_csv(real_data / name).rename(columns=str.lower)
    axes = ["x", "y"] if options else ["longitude", "latitude"]
    frame = frame[axes][frame[axes[0]] != 0]
    per_metre = (
        [1, 1] if options else [1 / np.cos(np.radians(frame.latitude.median())) / 111e3, 1 / 111e3]
    )
    noise = np.random.default_rng(0).normal(size=frame.shape) * 20 * per_metre
    moved = (frame + noise).kde.heatmap(**options).radius
    assert moved == pytest.approx(frame.kde.heatmap(**options).radius, rel=0.1)


def test_adjust_scales_any_width(gdf):
    assert gdf.kde.heatmap(adjust=0.5).radius == pytest.approx(gdf.kde.heatmap().radius / 2)
    assert_same_map(gdf.kde.heatmap(radius=100, adjust=3), gdf.kde.heatmap(radius=300))
    assert_same_map(gdf.kde.heatmap(radius="r", adjust=2), gdf.kde.heatmap(radius=2 * gdf.r))


def test_a_width_keeps_its_units_and_its_axes(gdf):
    degrees = gdf.to_crs(4326)
    with pytest.raises(SpatialKDEError, match="ambiguous on degrees"):
        degrees.kde.heatmap(bandwidth=select_bandwidth(degrees.get_coordinates()))
    with pytest.raises(SpatialKDEError, match="made for other axes"):
        KDE(degrees.get_coordinates(), bandwidth=degrees.kde.bandwidth())
    width = select_bandwidth(gdf.get_coordinates())
    assert gdf.kde.heatmap(bandwidth=width).bandwidth.matrix == pytest.approx(width.matrix)
    assert KDE(gdf.get_coordinates()[["y", "x"]], bandwidth=width).bandwidth.std == pytest.approx(
        width.std[::-1]
    )
