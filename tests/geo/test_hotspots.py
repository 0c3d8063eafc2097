import itertools

import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely

import spatialkde
from spatialkde import SpatialKDEError, SpatialKDEWarning
from tests.reference import HOME, UTM, naive_density, peak_place, spread_of_radius

COLUMNS = [
    "rank", "x", "y", "peak", "prominence", "count", "weight", "share", "area_km2", "locations",
    "top_location_share", "geometry",
]  # fmt: skip
PLANTED = HOME + np.array([[1000, 1000], [4000, 2000], [2500, 4200]])


def layer(xy, crs=UTM, **columns):
    return geopandas.GeoDataFrame(columns, geometry=geopandas.points_from_xy(*xy.T), crs=crs)


def stacks(offsets, counts):
    return layer(HOME + np.repeat(np.array(offsets, float), counts, axis=0))


def noise(count, seed=0):
    return HOME + np.random.default_rng(seed).uniform(0, 5000, (count, 2))


@pytest.fixture
def town():
    frame = spatialkde.datasets.synthetic_incidents(8000, seed=3)
    return layer(frame[["x", "y"]].to_numpy(), harm=frame["harm"])


def assert_sound(spots, points):
    assert spots.is_valid.all()
    assert (np.diff(spots["peak"]) <= 1e-9).all()
    one, other = spots.sindex.query(spots.geometry, predicate="intersects")
    np.testing.assert_array_equal(one, other)
    assert shapely.intersects_xy(spots.geometry.array, spots.x, spots.y).all()
    joined = geopandas.sjoin(points, spots[["rank", "geometry"]])
    counts = joined["rank"].value_counts().reindex(spots["rank"], fill_value=0)
    assert counts.tolist() == spots["count"].tolist()
    return joined


def test_one_address_has_its_closed_form():
    (spot,) = stacks([[3.3, 7.1]], [5]).kde.hotspots(radius=200).itertuples()
    np.testing.assert_allclose([spot.x, spot.y], HOME + np.array([3.3, 7.1]), rtol=0, atol=1e-6)
    assert spot.peak == spot.prominence == pytest.approx(5 * 23.8732, 1e-5)
    assert spot.area_km2 == pytest.approx(np.pi * 0.2**2 * (1 - 0.5**0.5), 0.01)
    assert (spot.count, spot.share, spot.locations, spot.top_location_share) == (5, 1, 1, 1)


def test_prominence_is_the_height_above_the_saddle():
    points = stacks([[0, 0], [260, 0]], [300, 200])
    spots = points.kde.hotspots(radius=200, cell_size=2)
    line = HOME + np.c_[np.arange(260.0), np.zeros(260)]
    values = naive_density("quartic", np.eye(2) * 200**2, points.get_coordinates().values, line)
    np.testing.assert_allclose(spots.prominence, spots.peak - [0, values.min()], 1e-3)


@pytest.mark.parametrize(
    "options",
    [{}, {"prominence": 0}, {"mass": 0.6}, {"area": "3 km2"}, {"kernel": "gaussian"},
     {"kernel": "epanechnikov"}, {"cell_size": 200}],
    ids=str,
)  # fmt: skip
@pytest.mark.parametrize("crs", [UTM, 4326])
def test_polygons_are_valid_apart_and_counted_as_a_join_counts(town, crs, options):
    town = town.to_crs(crs)
    spots = town.kde.hotspots(radius=250, weights="harm", top=60, **options)
    assert spots.columns.tolist() == COLUMNS
    assert spots.crs == crs
    assert len(spots) > 5
    joined = assert_sound(spots, town)
    by_place = joined.groupby(["rank", joined.geometry.x, joined.geometry.y])["harm"].sum()
    weights = by_place.groupby("rank").sum().to_numpy()
    np.testing.assert_allclose(spots.weight, weights)
    np.testing.assert_allclose(spots.share, weights / town.harm.sum())
    np.testing.assert_array_equal(spots.locations, by_place.groupby("rank").size())
    np.testing.assert_allclose(spots.top_location_share, by_place.groupby("rank").max() / weights)
    labels = town.kde.label(spots)
    assert labels.dropna().to_dict() == joined["rank"].to_dict()


@pytest.mark.parametrize("kernel", ["quartic", "gaussian", "tricube"])
def test_the_top_hotspot_is_at_the_maps_maximum(town, kernel):
    spots, surface = (
        call(radius=300, kernel=kernel) for call in (town.kde.hotspots, town.kde.heatmap)
    )
    modes = spots[["x", "y"]].to_numpy()
    assert np.abs(modes[0] - peak_place(surface)).max() <= surface.cell_size
    xy, spread = town.get_coordinates().to_numpy(), spread_of_radius(kernel, 300)
    np.testing.assert_allclose(spots.peak, naive_density(kernel, spread, xy, modes), 1e-8)


def test_row_order_and_counts_as_weights_change_nothing(town):
    spots = town.kde.hotspots(radius=200, bootstrap=10)
    shuffled = town.sample(frac=1, random_state=0).kde.hotspots(radius=200, bootstrap=10, workers=1)
    pd.testing.assert_frame_equal(spots.drop(columns="geometry"), shuffled.drop(columns="geometry"))
    counts = town.get_coordinates().value_counts().reset_index()
    merged = counts.kde.hotspots(crs=UTM, radius=200, weights="count")
    same = [name for name in COLUMNS[:-1] if name != "count"]
    pd.testing.assert_frame_equal(spots[same], merged[same])


def test_a_shorter_list_is_the_start_of_a_longer(town):
    every = town.kde.hotspots(radius=100, top=None, min_count=1)
    assert len(every) > 300
    assert len(town.kde.hotspots(radius=100)) == 20
    pd.testing.assert_frame_equal(town.kde.hotspots(radius=100, top=70, min_count=1), every[:70])
    large = town.kde.hotspots(radius=100, top=None, min_count=25)
    assert large.peak.tolist() == every.peak[every["count"] >= 25].tolist()
    assert town.kde.hotspots(radius=100, top=None, prominence=2000).prominence.min() >= 2000


def test_shoulders_fold_into_their_peak_and_lone_events_are_no_hotspots():
    points = stacks([[0, 0], [225, 0], [2000, 0]], [1000, 800, 2])
    assert points.kde.hotspots(radius=200)["count"].tolist() == [1800]
    assert points.kde.hotspots(radius=200, prominence="1%")["count"].tolist() == [1000, 800]
    assert points.kde.hotspots(radius=200, min_count=1)["count"].tolist() == [1800, 2]


def test_one_level_cuts_as_the_contour_does(town):
    spots = town.kde.hotspots(radius=300, mass=0.5, top=None, min_count=0)
    contour = town.kde.heatmap(radius=300).contours(mass=0.5)
    assert spots.area_km2.sum() == pytest.approx(contour.area_km2[0], 0.005)


@pytest.mark.parametrize(
    "options", [{"min_count": 10**6}, {"prominence": 1e12}, {"weights": "none"}]
)
def test_no_hotspot_gives_an_empty_table_with_the_same_columns(town, options):
    town = town.assign(none=0).to_crs(4326)
    full = town.kde.hotspots(radius=200, top=1, bootstrap=2)
    empty = town.kde.hotspots(radius=200, bootstrap=2, **options)
    assert empty.empty
    assert empty.crs == 4326
    pd.testing.assert_series_equal(empty.dtypes, full.dtypes)
    assert town.kde.label(empty).isna().all()


def test_planted_clusters_are_stable_and_noise_is_not():
    random = np.random.default_rng(1)
    planted = np.repeat(PLANTED, [300, 150, 70], axis=0) + random.normal(0, 90, (520, 2))
    spots = layer(np.r_[planted, noise(2000)]).kde.hotspots(radius=250, top=10, bootstrap=100)
    np.testing.assert_allclose(spots[["x", "y"]][:3], PLANTED, rtol=0, atol=50)
    assert spots.stability[:3].min() >= 0.97
    assert spots.stability[3:].max() < 0.5


@pytest.mark.parametrize(("count", "radius"), [(300, 200), (3000, 200), (5000, 500), (2000, None)])
def test_the_peaks_of_uniform_noise_seldom_come_back(count, radius):
    found = [
        layer(noise(count, seed)).kde.hotspots(radius=radius, top=5, bootstrap=40).stability
        for seed in range(4)
    ]
    assert pd.concat(found).mean() < 0.35


def test_the_seed_sets_the_resamples():
    def drawn(seed):
        return layer(noise(3000)).kde.hotspots(radius=200, bootstrap=20, seed=seed).stability

    assert drawn(1).equals(drawn(1))
    assert not drawn(1).equals(drawn(2))


@pytest.mark.parametrize("crs", [4326, 3857, "+proj=utm +zone=33 +datum=WGS84 +units=us-ft"])
def test_any_crs_gives_the_same_hotspots(city, crs):
    points = layer(city - HOME + [500_000, 6_650_000], 32633)  # at 60° N
    spots, moved = points.kde.hotspots(radius=400), points.to_crs(crs).kde.hotspots(radius="400 m")
    assert_sound(moved, points.to_crs(crs))
    figures = ["peak", "prominence", "count", "area_km2"]
    np.testing.assert_allclose(moved[figures][:2], spots[figures][:2], 0.01)
    modes = geopandas.GeoSeries.from_xy(moved.x, moved.y, crs=crs).to_crs(32633).get_coordinates()
    np.testing.assert_allclose(modes[:2], spots[["x", "y"]][:2], rtol=0, atol=4)


@pytest.mark.parametrize("units", ["km2", "ha", "count", "probability", "raw"])
@pytest.mark.parametrize("to_crs", [None, 4326])
def test_peaks_are_in_the_maps_units_with_a_radius_for_each_row(gdf, units, to_crs):
    options = {"radius": "r", "weights": "w", "units": units, "to_crs": to_crs, "cell_size": 10}
    spots, surface = gdf.kde.hotspots(**options), gdf.kde.heatmap(**options)
    assert surface.peak <= spots.peak[0] <= 1.003 * surface.peak
    assert spots.crs == (to_crs or UTM)
    assert spots.area_km2[0] == pytest.approx(spots.to_crs(UTM).area[0] / 1e6, 0.002)


@pytest.mark.parametrize("east", [-179.999, 180.001])
def test_a_hotspot_across_the_antimeridian_is_one(east):
    points = layer(np.array([[179.999, -17], [east, -17]] * 2), 4326)
    spots = points.kde.hotspots(radius=500)
    assert_sound(spots, points)
    assert spots["count"].tolist() == [4]
    assert spots.geometry[0].area < 1e-4
    assert points.kde.label(spots).tolist() == [1] * 4


def test_an_outline_that_its_crs_would_tear_is_refused():
    pole = layer(np.array([[0, 89.9999], [120, 89.9999], [-120, 89.9999]]), 4326)
    seam = layer(np.array([[179.999, -17], [-179.999, -17]]), 4326).to_crs(3857)
    for points in pole, seam:
        with pytest.raises(SpatialKDEError, match=r"tear.*to_crs="):
            points.kde.hotspots(radius=500)
    assert len(pole.kde.hotspots(radius=500, to_crs=3413)) == 1


@pytest.mark.parametrize(
    ("kernel", "tolerance"), [*itertools.product(["quartic", "gaussian"], [0, 1e-5])]
)
def test_round_off_makes_no_peaks(kernel, tolerance):
    random = np.random.default_rng(0)
    points = layer(HOME + random.normal(0, 5, (5000, 2)), w=10 ** random.uniform(-6, 9, 5000))
    spots = points.kde.hotspots(
        radius=200, weights="w", kernel=kernel, tolerance=tolerance, cell_size=10, prominence=0,
        min_count=0, top=None, bounds=(*(HOME - 5000), *(HOME + 5000)),
    )  # fmt: skip
    assert spots["count"].tolist() == [5000]


def test_a_slope_that_a_window_cuts_is_no_hotspot():
    points = stacks([[-50, 500], [500, 500]], [100, 10])
    spots = points.kde.hotspots(radius=200, min_count=0, bounds=(*HOME, *(HOME + 1000)))
    assert spots["count"].tolist() == [10]


def test_rows_that_are_set_aside_are_not_counted_and_labels_keep_the_index(gdf):
    dirty = pd.concat([layer(np.array([[0, 0], [np.nan, np.nan], HOME + 3e5])), gdf[["geometry"]]])
    with pytest.warns(SpatialKDEWarning) as caught:
        spots = dirty.kde.hotspots(radius=300)
    assert len(caught) == 1
    assert spots.attrs["rows"] == {"used": 1000, "empty": 1, "zero-zero": 1, "stray": 1}
    pd.testing.assert_frame_equal(spots, gdf.kde.hotspots(radius=300))
    labels = dirty.kde.label(spots.to_crs(4326))
    assert labels.index.equals(dirty.index)
    assert labels.value_counts().sort_index().tolist() == spots["count"].tolist()


def test_each_part_of_a_multipoint_is_an_event():
    parts = [HOME + np.array(each) for each in ([[0, 0]] * 4 + [[900, 0]], [[900, 0]] * 2)]
    points = geopandas.GeoSeries([shapely.MultiPoint(each) for each in parts], crs=UTM)
    spots = points.kde.hotspots(radius=100)
    assert spots["count"].tolist() == [4, 3]
    assert points.kde.label(spots).tolist() == [1, 2]


def test_without_a_crs_nothing_claims_km2():
    spots = spatialkde.hotspots([[1, 1]], radius=1)
    assert spots.crs is None
    assert spots.area_unit2[0] == pytest.approx(spots.area[0])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kernel": "uniform"}, "kernel='uniform'"),
        ({"top": 0}, "top=0"),
        ({"min_count": 1.5}, "min_count=1.5"),
        ({"bootstrap": True}, "bootstrap=True"),
        ({"prominence": -1}, "prominence=-1"),
        ({"prominence": "2 km2"}, "prominence='2 km2'"),
        ({"mass": 50}, "mass=50"),
        ({"mass": [0.5, 0.9]}, "one level"),
        ({"mass": 0.5, "area": 0.1}, "only one of mass= and area="),
        ({"area": 2}, "area='2 km2'.*area='2%'"),
        ({"units": "count", "cell_size": 100}, "per cell"),
        ({"raduis": 2}, "Did you mean 'radius'"),
        ({"radius": 0.5, "cell_size": 50}, "too small.*radius='"),
    ],
)
def test_bad_options_are_named(gdf, options, message):
    with pytest.raises(SpatialKDEError, match=message):
        gdf.kde.hotspots(**{"radius": 200} | options)


def test_twin_peaks_fold_the_same_way_in_any_order():
    twins = np.array([[446850, 4630000], [447150, 4630000]])
    one, other = (
        layer(xy).kde.hotspots(radius=300, kernel="gaussian") for xy in (twins, twins[::-1])
    )
    np.testing.assert_allclose(one[["x", "y"]], other[["x", "y"]], rtol=0, atol=1e-4)
