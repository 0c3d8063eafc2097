import numpy as np
import pytest
import shapely
from matplotlib import pyplot
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from spatialkde import SpatialKDEWarning, heatmap
from tests.reference import HOME, UTM


def test_the_picture_is_placed_labelled_and_clear_where_empty():
    bounds = (*HOME, *(HOME + 3000))
    surface = heatmap([HOME + np.array([2500, 2500])], crs=UTM, radius=400, bounds=bounds)
    ax = surface.plot()
    assert (ax.get_aspect(), ax.images[0].colorbar.ax.get_ylabel()) == (1, "events per km²")
    assert ax.artists[0].txt_label.get_text() == "500 m"

    ax.set_facecolor("blue")
    ax.figure.canvas.draw()
    pixels = np.asarray(ax.figure.canvas.buffer_rgba())[::-1]

    def colour_at(*offset):
        column, row = ax.transData.transform(HOME + offset).astype(int)
        return pixels[row, column, :3].tolist()

    assert colour_at(500, 2500) == colour_at(2500, 1000) == [0, 0, 255]
    assert max(colour_at(2500, 2500)) < 80
    pyplot.close(ax.figure)


def test_it_draws_on_given_axes_with_given_style(gdf):
    ax = Figure().add_subplot()
    assert gdf.kde.heatmap().plot(ax, colorbar=False, scalebar=False, norm=LogNorm()) is ax
    assert (ax.figure.axes, len(ax.artists), pyplot.get_fignums()) == ([ax], 0, [])
    assert isinstance(ax.images[0].norm, LogNorm)


def test_a_layer_in_another_crs_is_pointed_out(gdf):
    surface = gdf.kde.heatmap()
    surface.plot(gdf.plot(ax=Figure().add_subplot()))
    with pytest.warns(SpatialKDEWarning, match="to_crs"):
        surface.plot(gdf.to_crs(4326).plot(ax=Figure().add_subplot()))


def test_degrees_are_drawn_with_the_ground_s_aspect():
    surface = heatmap([[10, 60]], crs=4326, radius=3000, to_crs=4326)
    ax = surface.plot(Figure().add_subplot())
    assert ax.get_aspect() == pytest.approx(2, rel=0.01)
    assert ax.artists[0].txt_label.get_text() == "1 km"


def test_a_large_map_keeps_its_peak_in_the_picture():
    surface = heatmap([HOME, HOME + np.array([9000, 0])], crs=UTM, radius=4, cell_size=1)
    shown = surface.plot(Figure().add_subplot()).images[0].get_array()
    assert shown.shape[1] <= 2000
    assert shown.max() == surface.peak


def test_hotspots_are_numbered_where_they_lie_whatever_their_crs(gdf):
    spots = gdf.kde.hotspots(radius=400, top=2)
    ax = gdf.kde.heatmap(radius=400).plot(hotspots=spots.to_crs(4326))
    numbers = {text.get_text(): text.xy for text in ax.texts}
    assert sorted(numbers) == ["1", "2"]
    for spot in spots.itertuples():
        assert shapely.intersects_xy(spot.geometry, *numbers[str(spot.rank)])
    (lines,) = ax.collections
    np.testing.assert_allclose(lines.get_segments()[0], spots.geometry[0].exterior.coords)
