import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot

from spatialkde import KDE, SpatialKDEError, SpatialKDEWarning
from tests.reference import assert_close, clusters

VALUES = pd.Series(clusters(300, 1)[:, 0], name="a")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


@pytest.mark.parametrize("method", ["plugin", "lscv", "likelihood"])
def test_a_criterion_is_drawn_with_its_minimum_and_any_other_width_in_use(method):
    width = VALUES.kde.bandwidth(method, kernel="quartic")
    curve, least = width.plot().lines
    assert least.get_xdata() == pytest.approx(width.std)
    assert least.get_ydata() == curve.get_ydata().min()
    assert width.adjusted(2).plot().lines[2].get_xdata()[0] == pytest.approx(2 * width.std[0])


def test_a_maps_criterion_goes_by_radius(gdf):
    surface = gdf.kde.heatmap()
    ax = surface.bandwidth.plot()
    assert ax.get_xlabel() == "Radius (m)"
    assert ax.lines[1].get_xdata() == pytest.approx(surface.radius, rel=1e-3)
    with pytest.raises(SpatialKDEError, match="no criterion"):
        gdf.kde.bandwidth("normal").plot()


def test_half_once_and_twice_the_width_with_one_warning():
    with pytest.warns(SpatialKDEWarning) as said:
        axes = pd.concat([VALUES, pd.Series([np.nan])]).kde.plot_widths(bandwidth="lscv")
    assert len(said) == 1
    for ax, factor in zip(axes, (0.5, 1, 2), strict=True):
        density = KDE(VALUES, bandwidth="lscv", adjust=factor)
        x, y = ax.lines[0].get_data()
        assert_close(y, density.pdf(x), 2e-5)
        assert f"{density.bandwidth.std[0]:.4g}" in ax.get_title()


def test_points_are_drawn_as_heatmaps(gdf):
    axes = gdf.kde.plot_widths(radius=200, factors=[1, 3])
    assert [ax.get_title().split(": ")[1] for ax in axes] == ["radius 200 m", "radius 600 m"]
    assert all(ax.images for ax in axes)
