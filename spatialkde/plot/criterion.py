"""A selector's criterion as a picture."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from spatialkde.core.arrays import significant
from spatialkde.core.bandwidth import Curve

_SHOWN = 3  # a curve is shown up to this many times the lower of its rises on either side


def draw_criterion(
    ax: Axes, curve: Curve, used: float, label: str, method: str, style: dict[str, Any]
) -> None:
    """Draw the curve, its minimum, and the width that is `used` if that is another."""
    _, widths, values = curve
    at = int(values.argmin())
    dotted: dict[str, Any] = {"marker": ".", "markersize": 4}
    (line,) = ax.plot(widths, values, **dotted | style)
    own = abs(np.log(used / widths[at])) < 0.01
    ax.plot(
        widths[at], values[at], "o", color=line.get_color(), markersize=8,
        label=f"{method}: least at {significant(widths[at], 4):,.10g}",
    )  # fmt: skip
    if not own:
        ax.axvline(
            used,
            color="0.4",
            linestyle="--",
            linewidth=1,
            label=f"used: {significant(used, 4):,.10g}",
        )

    # Toward a width of 0 the criterion soars, which would flatten its minimum.
    sides = [side.max() - values[at] for side in (values[:at], values[at + 1 :]) if len(side)]
    if len(sides) == 2 and _SHOWN * min(sides) < max(sides) and len(ax.lines) <= 3:
        rise = max(_SHOWN * min(sides), max(sides) / 50)
        ax.set_ylim(values[at] - rise / 20, values[at] + rise)
    ax.set_xscale("log")
    ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if widths[-1] < 100 * widths[0] else (1,)))
    ax.xaxis.set_major_formatter(StrMethodFormatter("{x:,.10g}"))
    ax.xaxis.set_minor_formatter(NullFormatter())
    ax.set(xlabel=label, ylabel=curve.name.capitalize())
    ax.legend(edgecolor="none")
