"""A map as a picture."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke
from matplotlib.ticker import MaxNLocator, StrMethodFormatter
from mpl_toolkits.axes_grid1.anchored_artists import AnchoredSizeBar

from spatialkde.geo.raster import Raster
from spatialkde.geo.units import in_words, round_size
from spatialkde.plot.heat import MOST_NUMBERED, OUTLINE, heart_of, heat_colours, thinned

_ROOMY = 0.025  # of the map's side: how wide an outline must be to hold its own number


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

    values = thinned(raster.values)
    if "norm" not in style:
        style = {"vmin": 0, "vmax": raster.peak or 1} | style
    # A density is smooth between its cell centres, unless the cells are too coarse to follow it.
    interpolation = "nearest" if raster.coarse else "bilinear"
    style = {"cmap": heat_colours(), "aspect": up / across, "interpolation": interpolation} | style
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


def draw_hotspots(raster: Raster, hotspots: pd.DataFrame, ax: Axes) -> None:
    """Outline the hotspots, and number them: inside where there is room, and else beside."""
    import shapely

    from spatialkde.geo.polygons import shapes_in

    box = raster.bounds
    shapes = shapes_in(hotspots, raster.grid.ground, (box.left + box.right) / 2)
    rings = shapely.get_rings(shapely.get_parts(shapes))
    halo = [withStroke(linewidth=2.4, foreground="white")]
    lines = LineCollection(
        [shapely.get_coordinates(ring) for ring in rings],
        colors=OUTLINE, linewidths=1.1, path_effects=halo,
    )  # fmt: skip
    ax.add_collection(lines, autolim=False)
    badge = {"boxstyle": "circle,pad=0.2", "facecolor": OUTLINE, "edgecolor": "white", "lw": 0.6}
    for k in np.argsort(hotspots["rank"].to_numpy())[:MOST_NUMBERED][::-1]:
        heart, offset = heart_of(shapes[k]), (0, 0)
        place = heart.x, heart.y
        if np.sqrt(shapes[k].area) < _ROOMY * box.span:
            edge = shapely.get_coordinates(shapes[k])
            place, offset = edge[edge.sum(axis=1).argmax()], (4, 4)
        ax.annotate(
            str(hotspots["rank"].iloc[k]), place, offset, textcoords="offset points", bbox=badge,
            color="white", size=7.5, weight="bold", ha="center", va="center", parse_math=False,
        )  # fmt: skip


def save_picture(
    raster: Raster, path: Path, title: str, hotspots: pd.DataFrame | None = None
) -> None:
    """Write a picture, with no window and no change to pyplot's state."""
    figure = Figure(**figure_options(raster))
    ax = figure.add_subplot()
    draw(raster, ax, colorbar=True, scalebar=True)
    if hotspots is not None:
        draw_hotspots(raster, hotspots, ax)
    ax.set_title(title, parse_math=False)
    ax.set_xlabel(
        f"{raster.kernel_in_words}\n{raster.grid.ground.name}", size="small", color="0.35"
    )
    figure.savefig(path, dpi=150, bbox_inches="tight")
