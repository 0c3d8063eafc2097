import numpy as np
import pytest
import rasterio
from affine import Affine

from spatialkde import SpatialKDEError, SpatialKDEWarning, heatmap, open_surface
from tests.reference import HOME, UTM, assert_close, assert_same_map

X, Y = HOME


def template(path, transform, crs=UTM, shape=(3, 7)):
    profile = {"height": shape[0], "width": shape[1], "count": 1, "dtype": "uint8"}
    rasterio.open(path, "w", crs=crs, transform=transform, **profile).close()
    return path


@pytest.mark.parametrize(("radius", "size"), [(200, 20), (260, 20), (480, 50), (1100, 100)])
def test_default_cells_are_round_snapped_and_cover_the_reach(city, radius, size):
    surface = heatmap(city, crs=UTM, radius=radius)
    assert surface.cell_size == surface.transform.a == -surface.transform.e == size
    assert not np.remainder(surface.bounds, size).any()
    margins = np.r_[city.min(axis=0) - surface.bounds[:2], surface.bounds[2:] - city.max(axis=0)]
    assert ((margins >= radius) & (margins < radius + size)).all()


def test_the_default_grid_coarsens_before_25_million_cells():
    surface = heatmap([HOME, HOME + 9000], crs=UTM, radius=5)
    assert surface.cell_size == 2
    assert surface.total == pytest.approx(2)


def test_a_huge_grid_is_refused_with_a_size_that_works():
    with pytest.raises(SpatialKDEError, match=r"250,000,000.*cell_size='1 m'"):
        heatmap([HOME, HOME + 9800], crs=UTM, radius=100, cell_size=0.01)


@pytest.mark.parametrize("options", [{"radius": 200}, {}, {"radius": 30, "cell_size": 20}])
def test_a_window_is_a_crop(city, options):
    whole = heatmap(city, crs=UTM, **options)
    window = heatmap(city, crs=UTM, bounds=(X - 333, Y - 100, X + 407, Y + 251), **options)
    column = round((window.bounds.left - whole.bounds.left) / whole.cell_size)
    row = round((whole.bounds.top - window.bounds.top) / whole.cell_size)
    rows, columns = window.values.shape
    assert_close(window.values, whole.values[row : row + rows, column : column + columns])


def test_a_point_outside_the_window_contributes_if_it_reaches():
    options = {"crs": UTM, "radius": 100, "bounds": (X, Y, X + 500, Y + 500)}
    surface = heatmap([[X - 50, Y + 255], [X - 101, Y]], **options)
    assert surface.values[24, 0] == pytest.approx(3e6 / np.pi / 100**2 * (1 - 0.55**2) ** 2)
    assert surface.report.counts == {"used": 1, "outside": 1}
    with pytest.warns(SpatialKDEWarning, match="No row is within reach"):
        assert not heatmap([[X - 101, Y]], **options).values.any()


def test_a_template_places_the_peak_also_after_writing(tmp_path):
    like = template(tmp_path / "like.tif", Affine(10, 0, X + 3, 0, -20, Y + 7))
    surface = heatmap([[X + 68, Y - 3]], crs=UTM, radius=80, like=like)
    for each in (surface, open_surface(surface.to_file(tmp_path / "map.tif"))):
        assert each.transform == Affine(10, 0, X + 3, 0, -20, Y + 7)
        assert np.unravel_index(each.values.argmax(), (3, 7)) == (0, 6)
    with rasterio.open(like) as dataset:
        for other in (dataset, surface):
            assert_same_map(heatmap([[X + 68, Y - 3]], crs=UTM, radius=80, like=other), surface)


def test_a_template_of_the_whole_earth_takes_a_city(city, tmp_path):
    like = template(tmp_path / "earth.tif", Affine(1, 0, -180, 0, -1, 90), 4326, (180, 360))
    surface = heatmap(city, crs=UTM, radius=500, like=like, units="count")
    assert surface.values[48, 92] == pytest.approx(1000) == surface.total


def test_a_rotated_template_is_refused(city, tmp_path):
    with pytest.raises(SpatialKDEError, match="north-up"):
        heatmap(city, crs=UTM, like=template(tmp_path / "a.tif", Affine(10, 1, X, 1, -10, Y)))


@pytest.mark.parametrize("option", [{"cell_size": 5}, {"bounds": (0, 0, 1, 1)}, {"to_crs": 4326}])
def test_like_refuses_what_it_would_override(city, option):
    with pytest.raises(SpatialKDEError, match=f"leave out {next(iter(option))}="):
        heatmap(city, crs=UTM, like=heatmap(city, crs=UTM), **option)
