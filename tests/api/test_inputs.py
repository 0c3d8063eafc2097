import inspect

import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely

from spatialkde import SpatialKDEError, SpatialKDEWarning, heatmap
from tests.reference import HOME, UTM, assert_same_map


def test_every_interface_gives_one_map_and_changes_no_input(gdf, city):
    frame = pd.DataFrame(city, columns=["E", "N"])
    before = gdf.copy(), frame.copy(), city.copy()
    expected = heatmap(city, crs=UTM)
    for surface in (
        gdf.kde.heatmap(),
        gdf.geometry.kde.heatmap(),
        gdf.rename_geometry("place").kde.heatmap(crs=UTM),
        gdf.set_crs(None, allow_override=True).kde.heatmap(crs=f"EPSG:{UTM}"),
        gdf.force_3d(12).kde.heatmap(),
        frame.kde.heatmap(x="E", y="N", crs=UTM),
        frame.set_axis([" Easting", "NORTHING"], axis=1).kde.heatmap(crs=UTM),
        frame.astype("Float64").kde.heatmap(x="E", y="N", crs=UTM),
        frame.astype("double[pyarrow]").kde.heatmap(x="E", y="N", crs=UTM),
        frame.astype(str).kde.heatmap(x="E", y="N", crs=UTM),
        heatmap(gdf),
        heatmap(gdf.geometry.array),
        heatmap(list(gdf.geometry), crs=UTM),
        heatmap(city.tolist(), crs=UTM),
        heatmap(np.asfortranarray(city), crs=UTM),
    ):
        assert_same_map(surface, expected)
    assert gdf.equals(before[0])
    assert frame.equals(before[1])
    assert np.array_equal(city, before[2])


def test_the_accessor_shows_the_options_and_follows_its_frame(gdf):
    assert inspect.signature(gdf.kde.heatmap).parameters["kernel"].default == "quartic"
    gdf.kde.heatmap(weights="w")
    gdf["w"] = 2.0
    assert gdf.kde.heatmap(weights="w").total == pytest.approx(2000, rel=1e-3)


def test_missing_values_leave_the_map_of_the_other_rows(gdf):
    dirty = gdf.set_axis([f"r{i}" for i in range(len(gdf))])
    dirty.loc[["r0", "r1", "r2", "r3"], "geometry"] = [
        None, shapely.Point(), shapely.Point(np.nan, 1), shapely.Polygon(),
    ]  # fmt: skip
    dirty.loc["r4", "w"] = dirty.loc["r5", "r"] = np.nan
    with pytest.warns(SpatialKDEWarning, match="994 of 1,000 used") as caught:
        surface = dirty.kde.heatmap(weights="w", radius="r")
    assert len(caught) == 1
    assert_same_map(surface, gdf[6:].kde.heatmap(weights="w", radius="r"))
    counts = {"used": 994, "empty": 4, "missing-weight": 1, "missing-radius": 1}
    assert surface.report.counts == counts
    assert surface.report.rows("missing-weight").tolist() == ["r4"]
    assert surface.report.rows("stray").empty


def test_text_among_coordinates_is_reported(city):
    frame = pd.DataFrame(city, columns=["x", "y"]).astype(object)
    frame.loc[3, "x"], frame.loc[4, "y"] = "withheld", " "
    with pytest.warns(SpatialKDEWarning, match="not numbers"):
        report = frame.kde.heatmap(crs=UTM).report
    assert report.counts == {"used": 998, "empty": 1, "unreadable": 1}


def test_each_part_of_a_multipoint_is_an_event(city):
    parts = [shapely.MultiPoint(city[[0, 0, 1]]), shapely.MultiPoint(), shapely.Point(city[2])]
    frame = geopandas.GeoDataFrame({"w": [2, 7, 5]}, geometry=parts, crs=UTM)
    with pytest.warns(SpatialKDEWarning):
        surface = frame.kde.heatmap(radius=200, weights="w")
    assert_same_map(surface, heatmap(city[:3], crs=UTM, radius=200, weights=[4, 2, 5]))
    assert surface.report.counts == {"used": 2, "empty": 1}


def test_a_lost_part_of_a_multipoint_is_announced(city):
    rows = geopandas.GeoSeries([shapely.MultiPoint([*city, (0, 0)])], crs=UTM)
    with pytest.warns(SpatialKDEWarning, match="1 points of multipoint rows"):
        assert rows.kde.heatmap().report.counts == {"used": 1}


def test_order_and_labels_change_nothing(gdf):
    expected = gdf.kde.heatmap(weights="w")
    shuffled = gdf.sample(frac=1, random_state=0)
    assert_same_map(shuffled.kde.heatmap(weights=gdf.w), expected)
    assert_same_map(shuffled.set_axis([7] * len(gdf)).kde.heatmap(weights="w"), expected)


def test_zero_weights_change_nothing_and_all_zero_is_a_zero_map(gdf):
    weights = np.arange(1000) < 700
    assert_same_map(gdf.kde.heatmap(weights=weights), gdf[:700].kde.heatmap())
    for units in ("km2", "probability"):
        surface = gdf.kde.heatmap(weights=np.zeros(1000), units=units)
        assert (surface.peak, surface.report.counts) == (0, {"used": 1000})


def test_longitude_and_latitude_imply_their_crs(gdf):
    degrees = gdf.to_crs(4326)
    frame = gdf.assign(Lat=degrees.geometry.y, LNG=degrees.geometry.x).drop(columns="geometry")
    assert_same_map(frame.kde.heatmap(), degrees.kde.heatmap())
    with pytest.raises(SpatialKDEError, match=r"hold degrees.*to_crs="):
        frame.kde.heatmap(crs=UTM)
    with pytest.raises(SpatialKDEError, match="swapped"):
        frame.kde.heatmap(x="Lat", y="LNG")


@pytest.mark.parametrize("offsets", [[[0, 0]], [[0, 0]] * 5, [[0, 0], [100, 0], [300, 0]]])
def test_degenerate_points_work_with_a_radius(offsets):
    points = HOME + np.array(offsets)
    assert heatmap(points, crs=UTM, radius=90).total == pytest.approx(len(points), rel=1e-3)
    if len(np.unique(points, axis=0)) == 1:
        with pytest.raises(SpatialKDEError, match="radius=200"):
            heatmap(points, crs=UTM)
    else:
        assert 100 < heatmap(points, crs=UTM).radius < 400


@pytest.mark.parametrize(
    ("points", "message"),
    [
        ([], "no rows"),
        (geopandas.GeoSeries([], crs=UTM), "no rows"),
        (geopandas.GeoSeries([None], crs=UTM), "No row can be mapped.*1 with no coordinates"),
        (geopandas.GeoSeries([shapely.box(0, 0, 1, 1)]), "Polygon.*centroids"),
        (np.ones((2, 50)), "Transpose"),
        (np.ones((5, 3)), r"shape \(5, 3\)"),
        ([[1, 2], [3]], "differ in length"),
        ([["a", "b"]], "must be numbers"),
        (pd.Series([1.0, 2.0]), "geometries"),
        (pd.Series(["POINT (1 2)"]), "geometries"),
        (None, "No row can be mapped"),
        ("crimes.csv", "file's name"),
        (pd.DataFrame({"a": [1], "b": [2]}), "x= and y=.*'a', 'b'"),
        (pd.DataFrame({"x": ["41°N"], "y": [2]}), "'x' holds no coordinates.*41°N"),
        (pd.DataFrame([[1, 2, 3]], columns=["x", "X", "y"]), "could be"),
    ],
)
def test_bad_points_are_refused_by_cause(points, message):
    with pytest.raises(SpatialKDEError, match=message):
        heatmap(points, radius=5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weights": "text"}, "weights='text' has 'many' in row 2"),
        ({"weights": "signed"}, "weights='signed' has -1 in row 1"),
        ({"weights": "when"}, "weights='when' has Timestamp"),
        ({"weights": "W"}, "Did you mean 'w'"),
        ({"weights": [1, 2]}, "each of the 3 rows"),
        ({"weights": [1, np.inf, 2]}, "inf in row 1"),
        ({"weights": pd.Series([1, 2, 3], [7, 8, 9])}, "index does not match"),
        ({"radius": "signed"}, "radius='signed' has -1"),
        ({"radius": "nromal"}, "Did you mean 'normal'"),
        *(
            ({"radius": bad}, "not a distance")
            for bad in (0, -1, np.nan, True, "5 px", "1,5 km", "")
        ),
        ({"radius": 1, "bandwidth": 1}, "not both"),
        ({"bandwidth": [[1, 2], [2, 1]]}, "positive definite"),
        ({"bandwidth": [[2, 1], [0, 2]]}, "symmetric"),
        ({"bandwidth": [1, 2, 3]}, "use radius="),
        ({"cell_size": "fine"}, "cell_size='fine'"),
        ({"units": "acres"}, "'km2'"),
        ({"strays": True}, "'drop', 'keep'"),
        *(({"tolerance": bad}, "tolerance=") for bad in (-1, 1, np.nan, "0", None)),
        *(({"bounds": bad}, "not a rectangle") for bad in ((0, 1, 0, 1), (1, 2), "1234", 4)),
        ({"workers": 0}, "workers=0"),
        ({"progress": "yes"}, "progress="),
        ({"like": 3}, "like="),
        ({"like": "absent.tif"}, "absent.tif"),
        ({"crs": 4326}, "to_crs="),
        ({"x": "w"}, "both"),
        ({"x": np.ones(3), "y": np.ones(3)}, "column_stack"),
        ({"weights": [1, 1e308, 2]}, "1e\\+308 in row 1"),
        ({"weights": [[1], [1, 2], 3]}, "in row 0"),
        ({"cell_size": "1e300 m"}, "not a distance"),
        ({"x": "w", "y": "r"}, "crs="),
    ],
)
def test_bad_options_are_refused_by_name(gdf, options, message):
    frame = gdf[:3].assign(text=["1", "2", "many"], signed=[1, -1, 1], when=pd.Timestamp(0))
    with pytest.raises(SpatialKDEError, match=message):
        frame.kde.heatmap(**options)
