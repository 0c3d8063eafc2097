import numpy as np
import pytest

from spatialkde import SpatialKDEError, heatmap, open_surface
from spatialkde.datasets import synthetic_incidents
from tests.reference import (
    HOME,
    PROFILES,
    UTM,
    assert_close,
    assert_same_map,
    cell_centres,
    naive_density,
    naive_sum,
    spread_of_radius,
    variance,
)


@pytest.mark.parametrize(
    ("units", "peak"),
    [
        ("km2", 23.873),
        ("m2", 23.873e-6),
        ("ha", 0.23873),
        ("mi2", 23.873 * 2.589988),
        ("count", 23.873 * 25e-6),
        ("probability", 23.873 * 25e-6),
    ],
)
def test_one_point_has_the_textbook_peak_and_adds_up_to_one(units, peak):
    surface = heatmap([HOME + 2.5], crs=UTM, radius=200, cell_size=5, units=units)
    assert surface.peak == pytest.approx(peak, rel=2e-5)
    assert surface.total == pytest.approx(1, rel=1e-5)


@pytest.mark.parametrize("kernel", PROFILES)
def test_every_kernel_gives_the_naive_density(gdf, city, kernel):
    surface = gdf[:40].kde.heatmap(
        radius=300, cell_size=60, kernel=kernel, weights="w", tolerance=0
    )
    spread = spread_of_radius(kernel, 300)
    expected = naive_density(kernel, spread, city[:40], cell_centres(surface), gdf.w[:40])
    assert_close(surface.values, expected, 1e-9)
    assert surface.bandwidth.matrix == pytest.approx(spread * variance(kernel))


def test_each_row_can_have_its_own_radius(gdf, city):
    surface = gdf.kde.heatmap(radius="r", weights="w", cell_size=30)
    centres = cell_centres(surface)
    assert_close(surface.values, naive_density("quartic", np.eye(2), city, centres, gdf.w, gdf.r))
    assert surface.radius == pytest.approx(gdf.r.max())
    raw = gdf.kde.heatmap(radius=gdf.r, like=surface, units="raw")
    assert_close(raw.values, naive_sum("quartic", np.eye(2), city, centres, 1.0, gdf.r))
    for feet in ("ft ft", (gdf.r.to_numpy() / 0.3048, "ft")):
        again = gdf.assign(ft=gdf.r / 0.3048).kde.heatmap(radius=feet, weights="w", like=surface)
        assert_close(again.values, surface.values)


@pytest.mark.parametrize("kernel", ["quartic", "gaussian"])
def test_a_bandwidth_matrix_tilts_the_kernel(city, kernel):
    matrix = np.array([[2.0, 1.0], [1.0, 2.0]]) * 100**2
    surface = heatmap(city[:20], crs=UTM, bandwidth=matrix, kernel=kernel)
    expected = naive_density(kernel, matrix / variance(kernel), city[:20], cell_centres(surface))
    assert_close(surface.values, expected, 1e-5)
    assert (surface.radius, surface.cell_size) == (pytest.approx(100 * np.sqrt(24)), 20)
    assert surface.total == pytest.approx(20, rel=1e-4)


def test_the_ways_to_state_a_width_agree(city):
    first = heatmap(city, crs=UTM, bandwidth=100)
    assert first.radius == pytest.approx(100 * np.sqrt(8))
    ways = ["0.1km", (100, "100 m"), ([0.1, 0.1], "km"), np.eye(2) * 1e4, first.bandwidth]
    for bandwidth in ways:
        assert_same_map(heatmap(city, crs=UTM, bandwidth=bandwidth), first)


@pytest.mark.parametrize("offset", [50, 0], ids=["centre", "corner"])
def test_a_coarse_grid_keeps_the_count_and_says_so(offset):
    options = {"crs": UTM, "radius": 10, "cell_size": 100}
    surface = heatmap([HOME + offset], **options)
    assert surface.values.sum() * 0.01 == pytest.approx(1)
    assert "coarse" in repr(surface)
    raw = heatmap([HOME + offset], units="raw", **options)
    assert (raw.peak, raw.coarse) == (pytest.approx(offset / 50, abs=1e-14), False)


def test_only_the_narrow_kernels_are_scaled():
    points = HOME + np.array([[3, 3], [2003, 3]])
    surface = heatmap(points, crs=UTM, radius=[5, 400], cell_size=100, units="count")
    wide = heatmap(points[1:], crs=UTM, radius=400, like=surface, units="count")
    extra = surface.values - wide.values
    assert extra[np.abs(extra) > 1e-12].tolist() == pytest.approx([1])


def test_round_off_makes_no_negative_value_and_no_false_peak():
    random = np.random.default_rng(5)
    points, weights = HOME + random.normal(size=(500, 2)), 10 ** random.uniform(-6, 9, 500)
    bounds = (*(HOME - 3000), *(HOME + 3000))
    surface = heatmap(points, crs=UTM, weights=weights, radius=200, bounds=bounds)
    values = surface.values
    assert values.min() == 0
    assert not values.ravel()[np.hypot(*(cell_centres(surface) - HOME).T) > 205].any()
    neighbours = [np.roll(values, shift, axis) for shift in (-1, 1) for axis in (0, 1)]
    assert (values > np.max(neighbours, axis=0)).sum() == 1


@pytest.mark.parametrize("rule", ["normal", "arcgis"])
def test_counts_give_the_map_of_their_raw_events(city, rule):
    counts = np.random.default_rng(6).geometric(0.2, len(city))
    raw = heatmap(np.repeat(city, counts, axis=0), crs=UTM, radius=rule)
    assert_same_map(heatmap(city, crs=UTM, weights=counts, radius=rule), raw)
    assert raw.bandwidth.method == rule


def test_the_normal_rule_holds_at_any_scale(city):
    expected = 2.7779 * np.sqrt(city.var(axis=0, ddof=1).mean()) * 1000 ** (-1 / 6)
    assert heatmap(city, crs=UTM, radius="normal").radius == pytest.approx(expected, rel=1e-3)
    assert heatmap(city / 1e6, radius="normal").radius == pytest.approx(expected / 1e6, rel=1e-3)


@pytest.mark.parametrize("repeats", [0, 0.6])
def test_the_normal_rule_holds_past_the_size_of_its_summary(repeats):
    frame = synthetic_incidents(600_000, repeats=repeats)[["x", "y"]]
    counts = frame.value_counts()
    size = len(frame) ** 2 / (counts**2).sum()
    radius = frame.kde.heatmap(crs=UTM, radius="normal").radius
    assert radius == pytest.approx(2.7779 * frame.var().mean() ** 0.5 / size ** (1 / 6), rel=4e-3)
    assert (
        counts.reset_index().kde.heatmap(crs=UTM, weights="count", radius="normal").radius == radius
    )


def test_probability_is_a_share_of_all_the_weight(gdf):
    whole = gdf.kde.heatmap(radius=200, weights="w", units="probability")
    assert whole.values.sum() == pytest.approx(1, rel=1e-4)
    left, bottom, _, top = whole.bounds
    window = gdf.kde.heatmap(
        radius=200, weights="w", units="probability", bounds=(left, bottom, left + 1000, top)
    )
    assert_close(window.values, whole.values[:, :50])


@pytest.mark.parametrize("decay", [0.3, 1])
@pytest.mark.parametrize("to_crs", [None, 4326])
def test_decay_is_a_cone_on_a_drum(gdf, tmp_path, decay, to_crs):
    options = {"radius": 200, "to_crs": to_crs, "units": "raw"}
    cone, drum = (gdf.kde.heatmap(kernel=name, **options) for name in ("triangular", "uniform"))
    mixed = gdf.kde.heatmap(kernel="triangular", decay=decay, **options)
    assert_close(mixed.values, (1 - decay) * cone.values + decay * drum.values, 1e-5)
    density = gdf.kde.heatmap(kernel="triangular", decay=decay)
    assert density.total == pytest.approx(len(gdf), 0.005)
    stored = open_surface(density.to_file(tmp_path / "a.tif"))
    assert (stored.kernel, stored.radius) == (density.kernel, density.radius)


@pytest.mark.parametrize("options", [{"decay": 0.5}, {"decay": -1, "kernel": "triangular"}])
def test_a_decay_that_means_nothing_is_refused(gdf, options):
    with pytest.raises(SpatialKDEError, match="decay="):
        gdf.kde.heatmap(radius=200, **options)
