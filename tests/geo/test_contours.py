import numpy as np
import pytest
import rasterio
import rasterio.shutil
from rasterio.vrt import WarpedVRT

import spatialkde
from spatialkde import SpatialKDEError
from tests.reference import HOME, UTM


@pytest.mark.parametrize("options", [{}, {"to_crs": 4326}, {"to_crs": 3857, "units": "count"}])
def test_one_point_has_its_closed_form(options):
    surface = spatialkde.heatmap([HOME], crs=UTM, radius=100, cell_size=1, **options)
    found = surface.contours(mass=[0.5, "95%"])
    assert found.crs == surface.crs
    assert found.columns.tolist() == ["level", "mass", "area_km2", "geometry"]
    np.testing.assert_allclose(found.area_km2 * 1e6, [6481, 19842], 0.003)
    np.testing.assert_allclose(found.mass, [0.5, 0.95], atol=0.002)
    np.testing.assert_allclose(found.level / surface.peak, np.array([0.5, 0.05]) ** (2 / 3), 0.005)


def test_areas_and_levels(gdf):
    surface = gdf.kde.heatmap(radius=300, cell_size=10)
    np.testing.assert_allclose(
        surface.contours(area=["0.5 km²", "20ha"]).area_km2, [0.5, 0.2], 0.01
    )
    assert surface.contours(area=0.02).area[0] == pytest.approx(2 * surface.values.size, 0.01)
    found = surface.contours(levels=[0, 300, 1e9])
    assert found.level.tolist() == [0, 300]
    assert found.mass[1] == pytest.approx(surface.values[surface.values > 300].sum() / 1e7, 1e-3)
    assert surface.contours().mass.round(2).tolist() == [0.5, 0.8, 0.95]
    assert surface.contours(levels=1e9).empty


def test_a_ring_has_a_hole():
    angles = np.linspace(0, 2 * np.pi, 200, endpoint=False)
    ring = HOME + 500 * np.c_[np.cos(angles), np.sin(angles)]
    (shape,) = spatialkde.heatmap(ring, crs=UTM, radius=100).contours(mass=0.9).geometry
    assert len(shape.interiors) == 1


def test_values_exactly_at_the_level_still_give_valid_polygons():
    xy = HOME + 5 + 10 * np.random.default_rng(0).integers(40, size=(150, 2))
    surface = spatialkde.heatmap(
        xy, crs=UTM, radius=25, cell_size=10, kernel="uniform", units="raw"
    )
    found = surface.contours(levels=[0, 1, 2, 3])
    assert found.is_valid.all()
    assert set(found.geom_type) <= {"Polygon", "MultiPolygon"}
    assert (np.diff(found.area) < 0).all()


def test_a_contour_runs_out_to_the_edge_of_a_window():
    surface = spatialkde.heatmap([HOME], crs=UTM, radius=100, bounds=(*HOME, *(HOME + 200)))
    assert surface.contours(mass=0.5).total_bounds[:2].tolist() == HOME.tolist()


def test_an_empty_map_has_no_contours():
    assert spatialkde.heatmap([HOME], crs=UTM, radius=100, weights=[0]).contours().empty


@pytest.mark.parametrize(
    "options",
    [{"mass": 1}, {"mass": "2 km2"}, {"mass": []}, {"levels": -1}, {"levels": "5%"},
     {"area": [0.1, "1 km2"]}, {"area": "two"}, {"mass": 0.5, "levels": 1}],
    ids=str,
)  # fmt: skip
def test_bad_options_are_named(options):
    with pytest.raises(SpatialKDEError, match=f"{next(iter(options))}="):
        spatialkde.heatmap([HOME], crs=UTM, radius=100).contours(**options)


def test_an_area_is_met_on_coarse_cells_too():
    incidents = spatialkde.datasets.synthetic_incidents(3000)
    surface = incidents.kde.heatmap(crs=UTM, radius=150, cell_size=100)
    assert surface.contours(area="1 km2").area_km2[0] == pytest.approx(1, 0.02)


@pytest.mark.parametrize("crs", [3857, 4326])
def test_a_map_that_was_warped_since_still_has_true_areas(gdf, tmp_path, crs):
    surface = gdf.kde.heatmap(radius=300, cell_size=10)
    with (
        rasterio.open(surface.to_file(tmp_path / "a.tif")) as file,
        WarpedVRT(file, crs=crs) as vrt,
    ):
        rasterio.shutil.copy(vrt, tmp_path / "b.tif", driver="GTiff")
        tags = file.tags()
    with rasterio.open(tmp_path / "b.tif", "r+") as file:
        file.update_tags(**tags)
    warped = spatialkde.open_surface(tmp_path / "b.tif")
    assert warped.total == pytest.approx(len(gdf), 0.01)
    np.testing.assert_allclose(warped.contours().area_km2, surface.contours().area_km2, 0.01)
