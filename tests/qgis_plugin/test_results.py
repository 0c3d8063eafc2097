"""Each algorithm gives what the Python API gives."""

import json

import geopandas
import numpy as np
import pandas as pd
import pytest
import rasterio
from matplotlib.image import imread

from spatialkde import open_surface
from tests.reference import HOME, assert_same_map

BUILT_IN = "qgis:heatmapkerneldensityestimation"


def assert_same_table(path, expected):
    found = geopandas.read_file(path)
    assert found.crs == expected.crs
    assert found.geom_equals(expected.geometry).all()
    figures = [pd.DataFrame(each.drop(columns="geometry")) for each in (found, expected)]
    pd.testing.assert_frame_equal(*figures, check_dtype=False)


@pytest.fixture(params=["processing.run", "qgis_process"])
def run(request, qgis):
    def by_python(name, **parameters):
        found = qgis.run(name, **parameters)
        assert found["error"] is None
        return found["outputs"]

    def by_program(name, **parameters):
        pairs = (f"{key}={value}" for key, value in parameters.items())
        done = qgis.process("--json", "run", f"spatialkde:{name}", "--", *pairs)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)["results"]

    return by_python if request.param == "processing.run" else by_program


def test_heatmap_then_contours(run, gdf, points, tmp_path):
    outputs, surface = run("heatmap", INPUT=points, OUTPUT=tmp_path / "a.tif"), gdf.kde.heatmap()
    assert_same_map(open_surface(outputs["OUTPUT"]), surface)
    assert outputs["RADIUS"] == surface.radius
    run("contours", INPUT=outputs["OUTPUT"], MASS="25%, 0.5", OUTPUT=tmp_path / "a.gpkg")
    assert_same_table(tmp_path / "a.gpkg", surface.contours(mass=[0.25, 0.5]))
    assert not list(tmp_path.glob(".*"))


def test_hotspots(run, gdf, points, tmp_path):
    target, page = tmp_path / "a.gpkg", tmp_path / "a.html"
    options = {"RADIUS": 150, "TOP": 0, "BOOTSTRAP": 9, "SEED": 4, "PROMINENCE": "5%"}
    run("hotspots", INPUT=points, OUTPUT=target, WEB_MAP=page, **options)
    expected = gdf.kde.hotspots(radius=150, top=None, bootstrap=9, seed=4, prominence="5%")
    assert_same_table(target, expected)
    assert "Hotspot 1" in page.read_text("utf-8")


def test_bandwidth(run, gdf, points):
    outputs = run("bandwidth", INPUT=points, METHOD=1, WEIGHT_FIELD="w")
    width = gdf.kde.bandwidth("arcgis", weights="w")
    assert outputs == pytest.approx({"RADIUS": width.radius, "BANDWIDTH": width.std[0]})


@pytest.mark.parametrize(
    ("parameters", "options"),
    [
        (
            {"RADIUS": 800, "PIXEL_SIZE": 50, "DISTANCE_UNIT": 2, "OUTPUT_VALUE": 3, "KERNEL": 5},
            {"radius": "800 ft", "cell_size": "50 ft", "units": "ha", "kernel": "gaussian"},
        ),
        (
            {"RADIUS": 100, "RADIUS_FIELD": "r", "WEIGHT_FIELD": "W", "TARGET_CRS": "EPSG:3857"},
            {"radius": "r", "weights": "w", "to_crs": 3857},
        ),
        (
            {"RADIUS": 200, "EXTENT": "448000,449000,4636000,4636500 [EPSG:32616]"},
            {"radius": 200, "bounds": (*HOME, 449000, 4636500)},
        ),
    ],
)
def test_each_parameter_reaches_the_engine(qgis, gdf, points, tmp_path, parameters, options):
    assert not qgis.run("heatmap", INPUT=points, OUTPUT=tmp_path / "a.tif", **parameters)["error"]
    assert_same_map(open_surface(tmp_path / "a.tif"), gdf.kde.heatmap(**options))


@pytest.mark.parametrize(
    ("kernel", "decay", "value"), [(0, 0, 0), (1, 0.3, 1), (2, 0, 0), (3, 0, 0), (4, 0, 1)]
)
def test_a_script_moves_over_by_changing_the_id(qgis, points, tmp_path, kernel, decay, value):
    script = {
        "INPUT": points, "RADIUS": 300, "RADIUS_FIELD": "", "PIXEL_SIZE": 10, "WEIGHT_FIELD": "w",
        "KERNEL": kernel, "DECAY": decay, "OUTPUT_VALUE": value,
    }  # fmt: skip
    figures = []
    for name, path in (BUILT_IN, tmp_path / "theirs.tif"), ("heatmap", tmp_path / "ours.tif"):
        assert not qgis.run(name, OUTPUT=path, **script)["error"]
        with rasterio.open(path) as file:
            values = file.read(1, masked=True)
            figures.append([values.max(), values.sum()])
    np.testing.assert_allclose(*figures, rtol=0.02)


def test_a_model_chains_the_tools(qgis, gdf, points, tmp_path):
    qgis.in_a_model(tmp_path / "chain.model3")
    assert not qgis.run_model(tmp_path / "chain.model3", points, tmp_path / "a.gpkg")["error"]
    assert_same_table(tmp_path / "a.gpkg", gdf.kde.heatmap(radius="arcgis").contours())


def test_a_batch_leaves_empty_cells_automatic(qgis, gdf, points, tmp_path):
    rows = [{"RADIUS": 250, "OUTPUT": tmp_path / "a.tif"}, {"OUTPUT": tmp_path / "b.tif"}]
    found = qgis.in_a_batch("heatmap", [{"INPUT": points} | row for row in rows])
    assert [each["error"] for each in found] == [None, None]
    assert_same_map(open_surface(tmp_path / "a.tif"), gdf.kde.heatmap(radius=250))
    assert_same_map(open_surface(tmp_path / "b.tif"), gdf.kde.heatmap())


def test_the_heat_arrives_styled(qgis, gdf, points, tmp_path):
    found = qgis.loaded("heatmap", tmp_path / "a.png", INPUT=points, RADIUS=300)
    peak, picture = gdf.kde.heatmap(radius=300).peak, imread(tmp_path / "a.png")
    assert found["top"] == pytest.approx(peak)
    assert found["legend"] == [f"{peak:,.0f} events per km²"]
    assert picture[80, 20, 3] == 0
    assert picture[picture[..., 3] > 0.8, :3].sum(axis=1).min() < 0.3  # the ramp's dark end


def test_hotspots_and_contours_arrive_styled(qgis, gdf, points, tmp_path):
    found = qgis.loaded("hotspots", tmp_path / "a.png", INPUT=points, RADIUS=400, TOP=2)
    assert found["labels"] == ["1", "2"]
    assert 0.01 < np.mean(imread(tmp_path / "a.png")[..., 3] > 0) < 0.1  # outlines, and no fill

    gdf.kde.heatmap(radius=400).to_file(tmp_path / "a.tif")
    found = qgis.loaded("contours", tmp_path / "a.png", INPUT=tmp_path / "a.tif")
    assert [label[:4] for label in found["legend"]] == ["50%:", "80%:", "95%:"]
    colours = np.unique(imread(tmp_path / "a.png").reshape(-1, 4), axis=0, return_counts=True)[1]
    assert np.count_nonzero(colours > 3000) == 4  # three bands, and the ground


def test_everything_has_help_and_the_plugin_reloads(qgis):
    assert qgis.reloaded() == [True, ["bandwidth", "contours", "heatmap", "hotspots", "setup"]]
    for each in qgis.described().values():
        assert len(each["help"]) > 200
        assert all(each["parameters"].values())
