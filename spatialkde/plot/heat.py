"""What a printed map and a web page share: the colours, the pixels, and where numbers go."""

import math
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.colors import ListedColormap

from spatialkde.core.arrays import Floats

MOST_PIXELS = 2000
"""Along a side: more than a figure shows, and far quicker to draw."""

MOST_NUMBERED = 50
"""How many hotspots get a number. More would hide the map."""

OUTLINE = "#0b4f8a"
"""A blue that no part of the heat has."""


def heat_colours() -> ListedColormap:
    """Return a ramp that darkens evenly and fades out at 0, so that a base map shows through."""
    levels = np.linspace(0, 1, 1024)
    # Incidents crowd into a few places. A ramp that moves quickly at first still shows the rest.
    colours = mpl.colormaps["inferno_r"](0.03 + 0.9 * levels**0.6)
    colours[:, 3] = np.clip(levels / 0.04, 0, 1) ** 0.4
    return ListedColormap(colours, "heat")


def thinned(values: Floats) -> Floats:
    """Keep the greatest of each block of cells, so that no hotspot is lost from a large map."""
    step = math.ceil(max(values.shape) / MOST_PIXELS)
    for axis, length in enumerate(values.shape if step > 1 else ()):
        pixels = math.ceil(length / step)
        values = np.fmax.reduceat(values, np.arange(pixels) * length // pixels, axis)
    return values


def heart_of(shape: Any) -> Any:
    """Return the point that is deepest in a shape's largest part."""
    import shapely.ops

    largest = max(shapely.get_parts(shape), key=shapely.area)
    return shapely.ops.polylabel(largest, largest.length / 200)
