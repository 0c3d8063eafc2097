import pickle

import numpy as np
import pytest
import rioxarray  # noqa: F401  (adds .rio)
import shapely

from spatialkde import SpatialKDEError, SpatialKDEWarning, heatmap
from tests.reference import HOME, UTM, assert_same_map, cell_centres


def test_a_surface_never_changes(gdf):
    surface = gdf.kde.heatmap()
    with pytest.raises(ValueError, match="read-only"):
        surface.values[0, 0] = 1
    for name in ("units", "radius"):
        with pytest.raises(AttributeError):
            setattr(surface, name, 1)
    surface.report.counts["used"] = 0
    assert surface.report.counts == {"used": 1000}


def test_a_surface_pickles(gdf):
    surface = gdf.kde.heatmap()
    copy = pickle.loads(pickle.dumps(surface))
    assert_same_map(copy, surface)
    assert not copy.values.flags.writeable
    assert len(copy.report.rows("used")) == 1000


def test_the_repr_says_what_was_done():
    assert repr(heatmap([HOME + 2.5], crs=UTM, radius=200, cell_size=5)).splitlines() == [
        "Surface",
        "  values events per km²; peak 23.8732, total 1",
        "  kernel quartic, radius 200 m (bandwidth 70.71 m)",
        "  grid   81 rows × 81 columns, cell size 5 m",
        "  crs    EPSG:32616 (WGS 84 / UTM zone 16N)",
        "  rows   all 1 used",
    ]


def test_at_reads_cells_on_the_points_own_index(gdf):
    surface = gdf.kde.heatmap(radius=200)
    assert np.array_equal(surface.at(cell_centres(surface) + 9), surface.values.ravel())
    some = gdf.iloc[[5, 3, 3]]
    found = surface.at(some.to_crs(4326))
    assert found.index.tolist() == [5, 3, 3]
    assert found.equals(surface.at(some))
    assert surface.at(tuple(HOME)).equals(surface.at(shapely.Point(HOME)))
    assert surface.at([HOME, [np.nan, 0], HOME + 1e5]).isna().tolist() == [False, True, True]


def test_at_says_when_points_seem_to_be_in_another_crs(gdf):
    surface = gdf.kde.heatmap()
    with pytest.warns(SpatialKDEWarning, match="give crs="):
        surface.at([[-87.6, 41.9]])
    with pytest.raises(SpatialKDEError, match="multipoint"):
        surface.at(gdf.dissolve())


def test_xarray_gets_the_place_of_every_cell(gdf):
    surface = gdf.kde.heatmap(radius=200)
    array = surface.to_xarray()
    assert (array.rio.crs.to_epsg(), array.rio.transform()) == (UTM, surface.transform)
    assert array.attrs["units"] == "km-2"
    x, y = HOME + 3
    assert array.sel(x=x, y=y, method="nearest") == surface.at((x, y)).item() > 0
