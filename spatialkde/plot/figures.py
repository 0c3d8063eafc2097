"""Where pictures go."""

from typing import Any

from matplotlib.axes import Axes

from spatialkde.errors import SpatialKDEError

FIGURE: dict[str, Any] = {"figsize": (7, 4.8), "layout": "constrained"}


def axes_or_new(ax: Any) -> Axes:
    """Return the `ax` option, or the Axes of a new figure."""
    if ax is None:
        from matplotlib import pyplot

        return pyplot.figure(**FIGURE).add_subplot()
    if not isinstance(ax, Axes):
        raise SpatialKDEError(f"ax= is of type {type(ax).__name__}. Give one matplotlib Axes.")
    return ax
