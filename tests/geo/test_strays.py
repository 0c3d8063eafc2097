import numpy as np
import pytest

from spatialkde import SpatialKDEError, SpatialKDEWarning, heatmap
from tests.reference import HOME, UTM, assert_same_map

FAR = HOME + np.array([0, 300_000])


def test_a_stray_and_missing_geocodes_change_nothing_and_are_reported(city):
    dirty = np.vstack([city, np.zeros((3000, 2)), FAR])
    with pytest.warns(SpatialKDEWarning, match="3,000 at 0,0.*1 off the map") as caught:
        surface = heatmap(dirty, crs=UTM)
    assert len(caught) == 1
    assert caught[0].filename == __file__
    assert_same_map(surface, heatmap(city, crs=UTM))
    assert surface.report.counts == {"used": 1000, "zero-zero": 3000, "stray": 1}
    assert surface.report.rows("stray").tolist() == [4000]


def test_strays_do_not_choose_the_working_crs(gdf):
    degrees = gdf.to_crs(4326).get_coordinates().to_numpy()
    with pytest.warns(SpatialKDEWarning, match="2 off the map"):
        surface = heatmap(np.vstack([degrees, [[87.6, 41.9], [2.0, -1.0]]]), crs=4326)
    assert_same_map(surface, heatmap(degrees, crs=4326))


@pytest.mark.parametrize(
    "options",
    [{"strays": "keep"}, {"bounds": (*(HOME - 5000), *(FAR + 5000))}],
    ids=["asked", "reached"],
)
def test_a_stray_can_be_kept(city, options):
    surface = heatmap(np.vstack([city, FAR]), crs=UTM, radius=1000, **options)
    assert surface.report.counts == {"used": 1001}
    assert surface.total == pytest.approx(1001, rel=1e-4)


def test_a_stray_in_the_window_still_has_no_say_in_the_radius(city):
    bounds = (*(HOME - 5000), *(FAR + 5000))
    surface = heatmap(np.vstack([city, FAR]), crs=UTM, bounds=bounds)
    assert surface.radius == heatmap(city, crs=UTM).radius


def test_neither_a_stray_s_radius_nor_a_weightless_row_s_sets_the_grid(city):
    plain = heatmap(city, crs=UTM, radius=200)
    with pytest.warns(SpatialKDEWarning, match="1 off the map"):
        window = heatmap([*city, FAR], crs=UTM, radius=[200] * 1000 + [9], bounds=plain.bounds)
    assert_same_map(window, plain)
    weightless = {"radius": [200] * 1000 + [9000], "weights": [1] * 1000 + [0]}
    assert_same_map(heatmap([*city, HOME], crs=UTM, **weightless), plain)


def test_a_second_town_stays_but_one_far_address_does_not(city):
    big = np.tile(city, (5, 1))
    town = FAR + (city[:21] - HOME)
    assert heatmap(np.vstack([big, town]), crs=UTM, radius=999).report.counts == {"used": 5021}
    for far in (town[:20], np.tile(FAR, (40, 1))):
        with pytest.warns(SpatialKDEWarning, match=f"{len(far)} off the map"):
            heatmap(np.vstack([big, far]), crs=UTM, radius=999)


def test_far_rows_stay_if_they_are_over_a_hundredth_of_the_rows_or_the_weight(city):
    ring = HOME + 90_000 * np.column_stack([np.cos(np.arange(12) / 2), np.sin(np.arange(12) / 2)])
    assert heatmap(np.vstack([city, ring]), crs=UTM, radius=999).report.counts == {"used": 1012}
    heavy = heatmap(np.vstack([city, FAR]), crs=UTM, radius=999, weights=[1] * 1000 + [20])
    assert heavy.report.counts == {"used": 1001}


def test_a_row_under_ten_kilometres_away_stays(city):
    near = [HOME[0], city[:, 1].min() - 9000]
    assert heatmap(np.vstack([city, near]), crs=UTM, radius=999).report.counts == {"used": 1001}


def test_zero_zero_is_a_place_among_other_points_or_alone(city):
    assert heatmap(np.vstack([city - HOME, [0, 0]]), radius=99).report.counts == {"used": 1001}
    assert heatmap([[0, 0]], radius=99).report.counts == {"used": 1}


def test_rows_that_are_all_at_zero_zero_need_a_window_there():
    with pytest.raises(SpatialKDEError, match="All 19 rows are at 0,0"):
        heatmap(np.zeros((19, 2)), crs=UTM, radius=99)
    surface = heatmap([[0, 0]], crs=4326, radius=99, bounds=(-0.01, -0.01, 0.01, 0.01))
    assert surface.total == pytest.approx(1, rel=1e-3)


def test_zero_zero_just_off_a_national_grid_is_missing():
    britain = np.random.default_rng(0).uniform([150e3, 50e3], [600e3, 900e3], (500, 2))
    with pytest.warns(SpatialKDEWarning, match="40 at 0,0"):
        heatmap(np.vstack([britain, np.zeros((40, 2))]), crs=27700, radius="30 km")
