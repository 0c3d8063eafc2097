"""It behaves as a native tool: what reaches the engine, and what comes back from a failure."""

import geopandas
import pandas as pd
import pytest
import shapely

from spatialkde import open_surface
from spatialkde.datasets import synthetic_incidents
from tests.reference import UTM, assert_same_map


@pytest.fixture
def target(tmp_path):
    return tmp_path / "a.tif"


@pytest.mark.parametrize(
    ("change", "changed"),
    [
        ("selection", lambda gdf: gdf[gdf.w > 2]),
        ("unused selection", lambda gdf: gdf),
        ("expression", lambda gdf: gdf),
        ("filter", lambda gdf: gdf[gdf.w > 2]),
        ("edits", lambda gdf: gdf[gdf.w > 2]),
        ("memory", lambda gdf: gdf[gdf.w > 2]),
        ("limit", lambda gdf: gdf[:300]),
        ("crs", lambda gdf: gdf.set_crs(32617, allow_override=True)),
        ("virtual field", lambda gdf: gdf.assign(w=2 * gdf.w)),
    ],
)
def test_the_engine_sees_the_layer_as_qgis_does(qgis, gdf, points, target, change, changed):
    weights = "twice" if change == "virtual field" else "w"
    found = qgis.run_changed(change, points, RADIUS=200, WEIGHT_FIELD=weights, OUTPUT=target)
    assert found["error"] is None
    assert_same_map(open_surface(target), changed(gdf).kde.heatmap(radius=200, weights="w"))


def test_the_layer_that_is_chosen_in_a_file_of_several_is_the_one_mapped(qgis, gdf, points, target):
    gdf[:100].to_file(points, layer="it's second")
    for source, count in (points, 1000), (f"{points}|layername=it's second", 100):
        assert qgis.run("heatmap", INPUT=source, RADIUS=200, OUTPUT=target)["error"] is None
        assert open_surface(target).report.counts == {"used": count}


@pytest.mark.parametrize("change", ["none", "edits", "text"])
def test_rows_that_are_set_aside_are_in_the_log(qgis, gdf, tmp_path, target, change):
    odd = [shapely.Point(0, 0), shapely.Point(9e5, 4e6), None, gdf.geometry[0]]
    odd = geopandas.GeoDataFrame({"w": 3.0, "r": [1, 1, 1, None]}, geometry=odd, crs=UTM)
    dirty, path = pd.concat([gdf.assign(w=3.0), odd], ignore_index=True), tmp_path / "dirty.gpkg"
    dirty.to_file(path, VERSION="1.2")
    if change == "text":
        path = tmp_path / "dirty.csv"
        dirty.assign(x=dirty.geometry.x, y=dirty.geometry.y)[["x", "y", "r"]].to_csv(path)
    found = qgis.run_changed(change, path, RADIUS=200, WEIGHT_FIELD="r", OUTPUT=target)
    (warning,) = found["warnings"]
    for words in "1,000 of 1,004", "no coordinates", "no weight", "0,0", "tick “Keep strays”":
        assert words in warning


@pytest.mark.parametrize("name", ["-w", "pöids «é» 'a' \"b\"", "200", "--json", "fid m", "$(ls) &"])
def test_odd_names_of_files_and_fields(qgis, gdf, tmp_path, name):
    folder = tmp_path / "-dé ja 'vu' \"x\" $HOME"
    folder.mkdir()
    source, target = folder / "-é.gpkg", folder / "--out 'é'.tif"
    gdf.rename(columns={"r": name}).to_file(source, layer="a", VERSION="1.2")
    found = qgis.run("heatmap", INPUT=source, RADIUS_FIELD=name, WEIGHT_FIELD=name, OUTPUT=target)
    assert found["error"] is None
    assert_same_map(open_surface(target), gdf.kde.heatmap(radius="r", weights="r"))


@pytest.mark.parametrize(("crs", "radius"), [(3435, 500), (4326, 0.005)])
def test_a_distance_in_doubt_needs_its_unit(qgis, gdf, tmp_path, target, crs, radius):
    gdf.to_crs(crs).to_file(source := tmp_path / "a.gpkg", VERSION="1.2")
    error = qgis.run("heatmap", INPUT=source, RADIUS=radius, OUTPUT=target)["error"]
    assert error.endswith("choose their “Distance unit”.")
    assert not qgis.run("heatmap", INPUT=source, RADIUS=500, DISTANCE_UNIT=0, OUTPUT=target)[
        "error"
    ]
    assert open_surface(target).radius == 500


@pytest.mark.parametrize(
    ("change", "parameters", "words"),
    [
        ("empty", {}, "has no features"),
        ("no crs", {}, "has no CRS"),
        ("none", {"PIXEL_SIZE": 0.001}, "Use “Pixel size” '"),
        ("none", {"DECAY": 0.5}, "“Decay ratio” 0.5 is for “Kernel shape” 'triangular'"),
        ("none", {"RADIUS": 0}, "“Radius” '0.0' is not a distance"),
        ("none", {"KERNEL": 1, "DECAY": "0,5"}, "“Decay ratio” is '0,5'"),
        ("by feature", {}, "not for each feature"),
        ("none", {"WEIGHT_FIELD": "nope"}, "'nope', which is not a field"),
    ],
)
def test_an_error_is_one_message_and_costs_nothing(qgis, points, target, change, parameters, words):
    target.write_text("earlier")
    found = qgis.run_changed(change, points, OUTPUT=target, **parameters)
    assert words in found["error"]
    assert "Traceback" not in found["error"] + found["log"]
    assert target.read_text() == "earlier"
    assert not list(target.parent.glob(".*"))


def test_an_empty_file_is_refused(qgis, gdf, tmp_path, target):
    gdf[:0].to_file(tmp_path / "a.gpkg", geometry_type="Point", VERSION="1.2")
    assert "no rows" in qgis.run("heatmap", INPUT=tmp_path / "a.gpkg", OUTPUT=target)["error"]


@pytest.fixture(scope="module")
def many(tmp_path_factory):
    frame, path = synthetic_incidents(40_000), tmp_path_factory.mktemp("many") / "many.gpkg"
    geopandas.GeoSeries.from_xy(frame.x, frame.y, crs=UTM).to_file(path, VERSION="1.2")
    return path


def test_progress_moves(qgis, many, target):
    steps = qgis.run("heatmap", INPUT=many, RADIUS=200, OUTPUT=target)["steps"]
    assert steps == sorted(steps)
    assert len(set(steps)) > 5
    assert steps[-1] == 100


@pytest.mark.parametrize(("filtered", "percent"), [(True, 10), (False, 10), (False, 72)])
def test_cancel_ends_the_child_and_leaves_no_file(qgis, many, target, filtered, percent):
    target.write_text("earlier")
    source = f"{many}|subset=fid > 1" if filtered else many
    options = {"RADIUS": 200, "PIXEL_SIZE": 2, "OUTPUT": target}
    found = qgis.run("heatmap", cancel_at=percent, INPUT=source, **options)
    assert max(found["steps"]) < 90
    assert found["error"] is None
    assert not found["children"]
    assert list(target.parent.iterdir()) == [target]
    assert target.read_text() == "earlier"


def test_a_path_that_looks_like_a_url_is_read_through_qgis(qgis, points, tmp_path):
    (folder := tmp_path / "done!").mkdir()
    found = qgis.run("hotspots", INPUT=points.rename(folder / "a.gpkg"), OUTPUT=folder / "b.gpkg")
    assert found["error"] is None


def test_the_points_are_not_written_over(qgis, points):
    assert "holds the points" in qgis.run("hotspots", INPUT=points, OUTPUT=points)["error"]
    selected = qgis.run_changed("selection", points, "hotspots", OUTPUT=points)
    assert "holds the points" in selected["error"]
    assert len(geopandas.read_file(points)) == 1000


def test_advice_names_only_what_the_dialog_has(qgis, points, target):
    elsewhere = "460000,461000,4650000,4651000 [EPSG:32616]"
    found = qgis.run("heatmap", INPUT=points, RADIUS=200, EXTENT=elsewhere, OUTPUT=target)
    assert found["warnings"][0].endswith("Check “Extent”, and the layer's CRS.")
