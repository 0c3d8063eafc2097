"""Densities as pictures: curves, violins and contours."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import matplotlib as mpl
import numpy as np
from matplotlib import dates
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import to_rgba
from matplotlib.lines import Line2D
from matplotlib.ticker import AutoLocator, MaxNLocator, ScalarFormatter

from spatialkde.core.arrays import Floats

_RUG_PLACES = 1500  # along an axis; ticks that are closer would be drawn over each other
_RUG_HEIGHT, _MOST_RUGS_HEIGHT = 0.03, 0.2  # of the Axes
_MOST_DOTS = 4000
_LONGEST_LEGEND = 20


class Drawn(NamedTuple):
    """One density, in the coordinates of the picture.

    Attributes
    ----------
    label : str or None
    nodes : list of ndarray
    values : ndarray
    rows : ndarray, shape (n, d)
        The points to mark.
    marks : ndarray
        For a violin its quartiles, and for contours their levels.
    """

    label: str | None
    nodes: list[Floats]
    values: Floats
    rows: Floats
    marks: Floats


class Ruler(NamedTuple):
    """What an axis says. Dates are matplotlib's numbers, shown in the time `zone`."""

    label: str
    dated: bool = False
    zone: Any = None
    recurring: bool = False

    def mark(self, axis: Axis) -> None:
        """Label the axis, and its ticks if they are dates."""
        axis.set_label_text(self.label, parse_math=False)
        if self.dated:
            axis.axis_date(self.zone)
            locator: Any = dates.AutoDateLocator(self.zone, minticks=4, maxticks=9)  # type: ignore[no-untyped-call]
            axis.set_major_locator(locator)
            axis.set_major_formatter(self._dates(locator))
        elif isinstance(formatter := axis.get_major_formatter(), ScalarFormatter):
            formatter.set_useOffset(False)
            formatter.set_powerlimits((-4, 8))
            if axis.axis_name == "x" and np.abs(axis.get_view_interval()).max() >= 1e5:  # type: ignore[attr-defined]
                axis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))  # long labels collide

    def _dates(self, locator: Any) -> Any:
        """Word dates briefly. Times that recur have a weekday and a time, and no date."""
        words: dict[str, Any] = {}
        if self.recurring:
            formats = ["%b", "%b", "%a", "%H:%M", "%H:%M", "%S.%f"]
            words = {"formats": formats, "zero_formats": formats, "show_offset": False}
        return dates.ConciseDateFormatter(locator, self.zone, **words)  # type: ignore[no-untyped-call]


class _NotNegative(AutoLocator):
    def tick_values(self, vmin: float, vmax: float) -> Any:
        return [tick for tick in super().tick_values(vmin, vmax) if tick >= 0]


def draw_curves(
    ax: Axes, curves: Sequence[Drawn], title: str | None, style: dict[str, Any]
) -> None:
    """Draw each density over a row of ticks of its own."""
    height = min(_RUG_HEIGHT, _MOST_RUGS_HEIGHT / len(curves))
    lines = []
    for row, (curve, colour) in enumerate(zip(curves, _colours(len(curves), style), strict=True)):
        (x,) = curve.nodes
        lines += ax.plot(x, curve.values, **_line(curve, colour, style))
        colour = lines[-1].get_color()
        ax.fill_between(x, curve.values, color=colour, alpha=0.25 / len(curves), linewidth=0)
        if len(ticks := _thinned(curve.rows[:, 0], x)):
            ax.vlines(
                ticks, row * height, (row + 0.9) * height, transform=ax.get_xaxis_transform(),
                color=colour, linewidth=0.8, alpha=min(0.8, max(0.15, 100 / len(ticks))),
            )  # fmt: skip
    if any(len(curve.rows) for curve in curves):  # the rug lies below 0, where no curve goes
        below, peak = len(curves) * height - 0.03, max(curve.values.max() for curve in curves)
        ax.update_datalim([(curves[0].nodes[0][0], -1.2 * below * peak / (1 - below))])
        ax.autoscale_view()
        ax.yaxis.set_major_locator(_NotNegative())
    _legend(ax, lines, curves, title)


def draw_violins(
    ax: Axes, violins: Sequence[Drawn], style: dict[str, Any], *, one_scale: bool
) -> None:
    """Draw each density on its side and mirrored, with its median and quartiles.

    They are equally wide unless they have `one_scale`, on which a spike would flatten the rest.
    """
    widest = max(violin.values.max() for violin in violins)
    for place, (violin, colour) in enumerate(
        zip(violins, _colours(len(violins), style), strict=True)
    ):
        (y,), half = (
            violin.nodes,
            0.45 * violin.values / ((widest if one_scale else violin.values.max()) or 1),
        )
        held = np.convolve(violin.values > 1e-4 * violin.values.max(), np.ones(3), "same") > 0
        outline: dict[str, Any] = {"alpha": 0.6, "linewidth": 1} | style | {"color": colour or "C0"}
        ax.fill_betweenx(y, place - half, place + half, held, **outline)
        if len(ticks := _thinned(violin.rows[:, 0], y)):
            faint = min(0.5, max(0.05, 30 / len(ticks)))
            ax.hlines(ticks, place - 0.04, place + 0.04, color="0.15", linewidth=0.6, alpha=faint)
        lower, median, upper = violin.marks
        ends = ([lower], [upper]) if lower <= upper else ([y[0], lower], [upper, y[-1]])  # a circle
        ax.vlines([place] * len(ends[0]), *ends, color="0.15", linewidth=4)
        ax.plot(place, median, "o", color="white", markeredgecolor="0.15", markersize=6)
    labels = [violin.label or "" for violin in violins]
    crowded = max(map(len, labels)) * len(labels) > 60
    turned = (
        {"rotation": 45, "size": "small", "ha": "right", "rotation_mode": "anchor"}
        if crowded
        else {}
    )
    ax.set_xticks(range(len(violins)), labels, parse_math=False, **turned)  # type: ignore[arg-type]
    ax.set_xlim(-0.6, len(violins) - 0.4)


def draw_contours(
    ax: Axes, sheets: Sequence[Drawn], masses: Floats, title: str | None, style: dict[str, Any]
) -> None:
    """Draw the contours that hold the `masses`, each labelled with its own."""
    keys = []
    for sheet, colour in zip(sheets, _colours(len(sheets), style), strict=True):
        (key,) = ax.plot([], [], **_line(sheet, colour, style))
        colour, (x, y) = key.get_color(), sheet.nodes
        keys.append(key)
        inside = (sheet.rows >= [x[0], y[0]]).all(axis=1) & (sheet.rows <= [x[-1], y[-1]]).all(
            axis=1
        )
        dots = sheet.rows[inside]
        if len(dots) > (most := max(_MOST_DOTS // len(sheets), 100)):
            dots = np.random.default_rng(0).choice(dots, most, replace=False)
        if len(dots):
            ax.scatter(dots[:, 0], dots[:, 1], s=5, color=colour, alpha=0.3, linewidths=0)

        words = {
            level: f"{100 * mass:.4g}%" for level, mass in zip(sheet.marks, masses, strict=True)
        }
        levels = sorted(level for level in words if level < sheet.values.max())
        if not levels:
            continue
        if len(sheets) == 1:
            tints = [to_rgba(colour, 0.4 * (k + 1) / len(levels)) for k in range(len(levels))]
            ax.contourf(x, y, sheet.values.T, [*levels, 2 * sheet.values.max()], colors=tints)
        lines = ax.contour(
            x, y, sheet.values.T, levels, colors=[colour], alpha=key.get_alpha(),
            linewidths=style.get("linewidth", 1.2), linestyles=key.get_linestyle(),
        )  # fmt: skip
        ax.clabel(lines, fmt=words, fontsize="small", colors="0.1", zorder=5)
    _legend(ax, keys, sheets, title)


def _line(drawn: Drawn, colour: Any, style: dict[str, Any]) -> dict[str, Any]:
    return {"label": drawn.label} | style | {"color": colour}


def _colours(count: int, style: dict[str, Any]) -> list[Any]:
    """Return colours that never repeat. None takes the Axes' next, so that layers differ."""
    if "color" in style or count == 1:
        given = style.get("color")
        return given if isinstance(given, list) else [given] * count
    if count <= len(mpl.rcParams["axes.prop_cycle"]):
        return [f"C{k}" for k in range(count)]
    return [tuple(colour) for colour in mpl.colormaps["turbo"](np.linspace(0.05, 0.95, count))]


def _thinned(places: Floats, nodes: Floats) -> Floats:
    """Keep one of the places in each pixel or so of the axis."""
    places = places[(nodes[0] <= places) & (places <= nodes[-1])]
    kept: Floats = np.full(_RUG_PLACES + 1, np.nan)
    kept[((places - nodes[0]) / (nodes[-1] - nodes[0]) * _RUG_PLACES).astype(int)] = places
    return np.compress(~np.isnan(kept), kept)


def _legend(ax: Axes, keys: list[Line2D], drawn: Sequence[Drawn], title: str | None) -> None:
    if drawn[0].label is None:
        return
    # Beside the Axes, a long legend hides nothing.
    beside: dict[str, Any] = (
        {"loc": "upper left", "bbox_to_anchor": (1, 1)} if len(keys) > 6 else {}
    )
    legend = ax.legend(
        keys, [" "] * len(keys), title=title, edgecolor="none", fontsize="small",
        ncols=-(-len(keys) // _LONGEST_LEGEND), **beside,
    )  # fmt: skip
    legend.get_title().set_parse_math(False)
    for text, each in zip(legend.get_texts(), drawn, strict=True):
        text.set(text=each.label, parse_math=False)  # names with "_" or "$" stay as they are
