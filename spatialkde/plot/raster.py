"""A map as a picture."""

import math
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, StrMethodFormatter
from mpl_toolkits.axes_grid1.anchored_artists import AnchoredSizeBar

from spatialkde.core.arrays import Floats
from spatialkde.geo.raster import Raster
from spatialkde.geo.units import in_words, round_size

_MOST_PIXELS = 2000  # along a side; more than a figure shows, and far quicker to draw


def _heat() -> ListedColormap:
    """Return a ramp that darkens evenly and fades out at 0, so that a base map shows through."""
    levels = np.linspace(0, 1, 1024)
    # Incidents crowd into a few places. A ramp that moves quickly at first still shows the rest.
    colours = mpl.colormaps["inferno_r"](0.03 + 0.9 * levels**0.6)
    colours[:, 3] = np.clip(levels / 0.04, 0, 1) ** 0.4
    return ListedColormap(colours, "heat")


def figure_options(raster: Raster) -> dict[str, Any]:
    """Return the options of a figure that fits the map."""
    grid = raster.grid
    tall = min(max(grid.rows / grid.columns, 0.35), 1.6)
    width = min(7.0, 7.0 / tall)
    return {"figsize": (width + 2.0, width * tall + 0.9), "layout": "compressed"}


def draw(raster: Raster, ax: Axes, *, colorbar: bool, scalebar: bool, **style: Any) -> None:
    """Draw the map in its own coordinates."""
    left, bottom, right, top = raster.bounds
    middle = raster.bounds.centre
    across, up = np.sqrt(np.diag(raster.grid.ground.metric(middle)[0]))
    if raster.grid.true_scale or not across * up > 0:
        across = up = raster.grid.ground.metres

    values = _thinned(raster.values)
    if "norm" not in style:
        style = {"vmin": 0, "vmax": raster.peak or 1} | style
    # A density is smooth between its cell centres, unless the cells are too coarse to follow it.
    interpolation = "nearest" if raster.coarse else "bilinear"
    style = {"cmap": _heat(), "aspect": up / across, "interpolation": interpolation} | style
    shown = np.ma.masked_where(~(values > 0), values)
    image = ax.imshow(shown, extent=(left, right, bottom, top), origin="upper", **style)

    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(StrMethodFormatter("{x:.10g}"))
    ax.tick_params(labelsize="small", colors="0.35")
    if colorbar:
        ax.figure.colorbar(image, ax=ax, label=raster.label, shrink=0.8, format="{x:,.10g}")
    if scalebar:
        metres = round_size((right - left) * across / 6)
        words = in_words(metres, raster.grid.ground).replace(",000 m", " km")
        bar = AnchoredSizeBar(ax.transData, metres / across, words, "lower right", pad=0.4, sep=4)
        bar.size_bar.get_children()[0].set_linewidth(2.5)
        bar.patch.set(alpha=0.7, linewidth=0)
        ax.add_artist(bar)


def save_picture(raster: Raster, path: Path, title: str) -> None:
    """Write a picture, with no window and no change to pyplot's state."""
    figure = Figure(**figure_options(raster))
    ax = figure.add_subplot()
    draw(raster, ax, colorbar=True, scalebar=True)
    ax.set_title(title, parse_math=False)
    ax.set_xlabel(
        f"{raster.kernel_in_words}\n{raster.grid.ground.name}", size="small", color="0.35"
    )
    figure.savefig(path, dpi=150, bbox_inches="tight")


def _thinned(values: Floats) -> Floats:
    """Keep the greatest of each block of cells, so that no hotspot is lost from a large map."""
    step = math.ceil(max(values.shape) / _MOST_PIXELS)
    for axis, length in enumerate(values.shape if step > 1 else ()):
        pixels = math.ceil(length / step)
        values = np.fmax.reduceat(values, np.arange(pixels) * length // pixels, axis)
    return values
