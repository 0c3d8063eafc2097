import numpy as np
import pytest
from pyproj import CRS, Geod, Transformer

from spatialkde import SpatialKDEError, SpatialKDEWarning, heatmap
from tests.reference import HOME, PROFILES, UTM, assert_close, cell_centres, peak_place

GEOD = Geod(ellps="WGS84")
FEET = "+proj=tmerc +lat_0=60 +lon_0=10.5 +x_0=300000 +y_0=90000 +datum=WGS84 +units=us-ft"


def carried(xy, source, target):
    transformer = Transformer.from_crs(source, target, always_xy=True)
    return np.column_stack(transformer.transform(*np.transpose(np.atleast_2d(xy))))


def geodesic_density(degrees, surface):
    lon, lat = carried(cell_centres(surface), surface.crs, 4326).T
    total = 0
    for x, y in degrees:
        metres = GEOD.inv(lon, lat, np.full_like(lon, x), np.full_like(lon, y))[2]
        total += PROFILES["quartic"](metres / surface.radius)
    return total * 3e6 / (np.pi * surface.radius**2)


@pytest.fixture
def oslo():
    return np.random.default_rng(3).normal([10.75, 60], [0.004, 0.002], (30, 2))


@pytest.mark.parametrize(
    ("crs", "working"), [(32632, 32632), (4326, 32632), (3857, 32632), (FEET, FEET), (4807, 32632)]
)
def test_any_crs_gives_the_ground_density(oslo, crs, working):
    surface = heatmap(carried(oslo, 4326, crs), crs=crs, radius="0.3 km", cell_size="20m")
    assert surface.crs == CRS(working)
    assert (surface.radius, surface.cell_size) == (300, 20)
    assert_close(surface.values, geodesic_density(oslo, surface), 2e-3)
    assert surface.total == pytest.approx(30, rel=1e-4)


def test_a_crs_that_runs_west_and_south_still_gives_a_north_up_map():
    assert heatmap(carried([14.4, 50.1], 4326, 5513), crs=5513, radius=99).crs == CRS(32633)


def test_the_default_radius_does_not_depend_on_the_crs(oslo):
    radii = [heatmap(carried(oslo, 4326, crs), crs=crs).radius for crs in (4326, 3857, FEET)]
    assert radii == pytest.approx([radii[0]] * 3, rel=2e-3)


@pytest.mark.parametrize("to_crs", [4326, 3857, 3035, 32636])
def test_any_output_crs_holds_ground_densities_that_add_up(oslo, to_crs):
    options = {"crs": 4326, "radius": 300, "to_crs": to_crs}
    surface = heatmap(oslo, **options)
    assert surface.crs == CRS(to_crs)
    assert_close(surface.values, geodesic_density(oslo, surface), 1e-2 if to_crs == 3035 else 1e-4)
    assert surface.total == pytest.approx(30, rel=1e-4)
    assert heatmap(oslo, units="count", **options).values.sum() == pytest.approx(30, rel=1e-4)
    coarse = heatmap(oslo, cell_size=500, **options)
    assert coarse.coarse
    assert coarse.total == pytest.approx(30)


def test_a_window_in_degrees_is_a_crop(oslo):
    whole = heatmap(oslo, crs=4326, radius=300, to_crs=4326)
    left, bottom, right, top = whole.bounds
    half = heatmap(
        oslo, crs=4326, radius=300, to_crs=4326, bounds=(left, bottom, (left + right) / 2, top)
    )
    assert_close(half.values, whole.values[:, : half.values.shape[1]], 1e-8)
    assert half.report.counts["outside"] > 0


@pytest.mark.parametrize(
    "options", [{}, {"to_crs": 4326}, {"bounds": (179.99, -17.01, -179.99, -16.99)}]
)
def test_points_across_the_antimeridian_make_one_small_map(options):
    points = [[179.999, -17], [-179.999, -17]]
    surface = heatmap(points, crs=4326, radius=500, **options)
    assert max(surface.values.shape) < 60
    assert surface.total == pytest.approx(2, rel=1e-3)
    longitude = carried(peak_place(surface), surface.crs, 4326)[0, 0]
    assert abs(longitude % 360 - 180) < 5e-4
    assert (surface.at(points, crs=4326) > 0.8 * surface.peak).all()


@pytest.mark.parametrize(
    "points",
    [[[0, 89.99], [120, 89.99], [-120, 89.98]], [[-9, 39], [24, 38], [10, 55]], [[272, 42]]],
    ids=["pole", "europe", "0-360"],
)
def test_awkward_places_get_a_true_plane(points):
    surface = heatmap(points, crs=4326, radius="100 km")
    assert_close(surface.values, geodesic_density(points, surface), 1e-2)


def test_the_whole_earth_is_refused_but_a_part_can_be_mapped():
    places = [[-87.6, 41.9], [-87.61, 41.91], [139.7, 35.7], [18.4, -33.9], [2.4, -1]]
    with pytest.raises(SpatialKDEError, match=r"no flat map.*bounds="):
        heatmap(places, crs=4326, radius=500)
    surface = heatmap(places, crs=4326, bounds=(-88, 41.5, -87, 42.3))
    assert surface.report.counts == {"used": 2, "outside": 3}
    assert surface.radius < 5000
    assert surface.total == pytest.approx(2, rel=1e-3)


@pytest.mark.parametrize(
    ("points", "options", "message"),
    [
        ([[0, 89.999], [90, 89.999]], {"to_crs": 4326}, "pole, a seam"),
        ([[179.999, 0], [-179.999, 0]], {"to_crs": 3857}, "pole, a seam"),
        ([[100, 0]], {"to_crs": "+proj=ortho +datum=WGS84"}, "pole, a seam"),
        ([[-0.1, 51.5]], {"bounds": (-180, -90, 180, 90)}, "to_crs=4326"),
    ],
)
def test_a_crs_that_would_tear_the_map_is_refused(points, options, message):
    with pytest.raises(SpatialKDEError, match=message):
        heatmap(points, crs=4326, radius=5000, **options)


def test_degrees_hold_a_window_of_the_whole_earth():
    earth = {"bounds": (-180, -90, 180, 90), "to_crs": 4326, "cell_size": "100 km"}
    assert heatmap([[-0.1, 51.5]], crs=4326, radius=5000, **earth).total == pytest.approx(1)


def test_impossible_degrees_are_diagnosed(oslo):
    with pytest.raises(SpatialKDEError, match="swapped"):
        heatmap([[49.2, -122.0], [49.3, -123.0]], crs=4326, radius=100)
    with pytest.raises(SpatialKDEError, match="look projected"):
        heatmap([HOME, [0, 0], [0, 0]], crs=4326, radius=100)
    with pytest.raises(SpatialKDEError, match="look like degrees"):
        heatmap(oslo, crs=32632, radius=100)
    with pytest.warns(SpatialKDEWarning, match="2 with impossible coordinates"):
        heatmap(np.vstack([oslo, [[999, 999], [np.inf, 60]]]), crs=4326, radius=100)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"crs": 3435, "radius": 500}, r"radius='500 m' or radius='500 ft'"),
        ({"crs": 3435, "cell_size": 20}, r"cell_size='20 m' or cell_size='20 ft'"),
        ({"crs": 3435, "bandwidth": [[9, 0], [0, 9]]}, r"\(matrix, 'ft'\)"),
        ({"crs": 3435, "radius": [5, 6]}, r"\(values, 'ft'\)"),
        ({"crs": 4326, "radius": 0.01}, r"radius='0.01 m'.*radius='1113 m'"),
        ({"radius": "500 m"}, "no CRS"),
        ({"units": "ha"}, "no CRS"),
        ({"to_crs": UTM}, "crs="),
        ({"crs": "Chicago please"}, "not a two-dimensional coordinate system"),
        ({"crs": UTM, "to_crs": 4978}, "to_crs=4978"),
    ],
)
def test_ambiguous_units_are_refused(options, message):
    with pytest.raises(SpatialKDEError, match=message):
        heatmap([[10, 60], [10.1, 60]], **options)


def test_without_a_crs_nothing_claims_square_kilometres():
    surface = heatmap([[0.025, 0.025]], radius=2, cell_size=0.05)
    assert (surface.crs, surface.units) == (None, "unit2")
    assert surface.peak == pytest.approx(3 / np.pi / 4)
    assert "km" not in repr(surface)
