"""From fitted frames to what `plot.densities` draws: the view, the units and the labels."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from matplotlib import dates
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from spatialkde.api.checks import checked_flag, checked_shares
from spatialkde.api.fit import Fit
from spatialkde.api.fits import Fits, fit_frame
from spatialkde.api.groups import key_in_words
from spatialkde.api.measures import Durations, Instants
from spatialkde.api.observations import chosen_columns, is_on_the_ground
from spatialkde.api.per_axis import Ends, pairs_per_axis, per_axis
from spatialkde.api.space import Space
from spatialkde.core.arrays import Floats
from spatialkde.core.estimators.nodes import together
from spatialkde.core.job import Job
from spatialkde.errors import SpatialKDEError, one_of
from spatialkde.plot.densities import Drawn, Ruler, draw_contours, draw_curves, draw_violins
from spatialkde.plot.figures import FIGURE, axes_or_new

KINDS = ("curve", "violin", "contour")

_STYLE = {"color": "c", "label": "label", "linewidth": "lw", "linestyle": "ls", "alpha": "alpha"}
_BY_AXIS = dict.fromkeys(("bandwidth", "radius", "period", "cutoff"), per_axis) | {
    "support": pairs_per_axis
}
_MASSES = (0.5, 0.8, 0.95)
_MARGIN = 20  # of a grid's steps: about the width of one kernel
_SQUEEZE = 3  # how many times longer far values may make an axis
_FEW_GROUPS, _MOST_DRAWN = 3, 100
_IN_A_DAY = {"day": 1, "hour": 24, "minute": 1440, "second": 86_400, "millisecond": 86_400_000}


class _Paper(NamedTuple):
    """How an axis's floats are drawn: at ``scale * x + shift``, with densities per `unit`."""

    ruler: Ruler
    scale: float = 1.0
    shift: float = 0.0
    unit: str | None = None


@dataclass(frozen=True)
class Picture:
    """The options of `plot` that are not those of the fit."""

    kind: str | None = None
    rug: bool = True
    mass: Any = None
    size: Any = None
    bounds: Any = None
    total: Any = None
    style: dict[str, Any] | None = None

    def styled_by(self, options: dict[str, Any]) -> Self:
        """Check the options, and take the style of the lines out of the fit's."""
        style = {
            name: options.pop(spelled)
            for name, short in _STYLE.items()
            for spelled in (short, name)
            if spelled in options
        }
        kind = None if self.kind is None else one_of("kind", self.kind, KINDS)
        return replace(self, kind=kind, rug=checked_flag("rug", self.rug), style=style)

    def fit(
        self,
        data: Any,
        method: Any,
        columns: Any,
        weights: Any,
        by: Any,
        options: dict[str, Any],
        job: Job,
    ) -> list[Fits]:
        """Fit the columns together for contours, and else each by itself."""
        placed = is_on_the_ground(data, columns, options)
        if self.kind in (None, "contour") or placed or not isinstance(data, pd.DataFrame):
            return [fit_frame(data, method, columns, weights, by, options, job)]
        names = chosen_columns(data, columns, weights, by)
        part, owns = job.part(1 / len(names)), [dict(options) for _ in names]
        for option, split in _BY_AXIS.items():
            for own, value in zip(owns, split(option, options.get(option), names), strict=True):
                own.update({option: value} if option in options else {})
        return [
            fit_frame(data, method, [name], weights, by, own, part)
            for name, own in zip(names, owns, strict=True)
        ]

    def draw(self, fits: Sequence[Fits], ax: Axes | None, job: Job) -> Axes:
        """Draw on these Axes, or on those of a new figure."""
        kind, first = self.kind_for(fits), fits[0]
        usual = _MASSES if len(first.results) <= _FEW_GROUPS else _MASSES[:1]
        masses = checked_shares("mass", usual if self.mass is None else self.mass, ends=False)
        space = first.seen.space
        papers = [_paper(fits, axis) for axis in range(len(space.names))]
        drawn, hidden = [], np.zeros(len(papers), int)
        for each in fits:
            own = [_paper(fits, axis, each.seen.space) for axis in range(len(papers))]
            bounds, beyond = self._view(each)
            name = str(each.seen.space.names[0]) if len(fits) > 1 else None
            drawn += self._drawn(
                each, kind, bounds, own, masses.ravel(), name, job.part(1 / len(fits))
            )
            hidden += beyond

        ax = axes_or_new(ax)
        rulers = [_noted(paper.ruler, count) for paper, count in zip(papers, hidden, strict=True)]
        names = [] if first.keys is None else first.keys.names
        title, style = ", ".join(str(name) for name in names if name is not None), self.style or {}
        if kind == "curve":
            draw_curves(ax, drawn, title, style)
            rulers.append(Ruler(self._density_label(first, papers[0].unit)))
        elif kind == "violin":
            draw_violins(ax, drawn, style, one_scale=self.total is not None)
            rulers.insert(0, Ruler(title))
        else:
            draw_contours(ax, drawn, masses.ravel(), title, style)
        if space.on_the_ground:
            ax.set_aspect("equal")
        rulers[0].mark(ax.xaxis)
        rulers[1].mark(ax.yaxis)
        return ax

    def save(self, fits: Sequence[Fits], path: Path, title: str, job: Job) -> None:
        """Write a picture, with no window and no change to pyplot's state."""
        figure = Figure(**FIGURE)
        self.draw(fits, figure.add_subplot(), job).set_title(title, parse_math=False)
        figure.savefig(path, dpi=150, bbox_inches="tight")

    def kind_for(self, fits: Sequence[Fits]) -> str:
        """Return the kind of picture, or refuse one that these fits cannot make."""
        d = len(fits[0].seen.space.names)
        kind = self.kind or ("curve" if d == 1 else "contour")
        if d != (2 if kind == "contour" else 1):
            raise SpatialKDEError(
                f"The data have {d} {'axis' if d == 1 else 'axes'}. Contours take two columns; "
                "choose them with columns=. With kind='curve' or kind='violin', each column that "
                "it names is drawn by itself."
            )
        if len({type(each.seen.space.measures[0]) for each in fits}) > 1:
            raise SpatialKDEError(
                "Numbers, dates and durations cannot share an axis. Choose columns=."
            )
        if kind != "contour" and self.mass is not None:
            raise SpatialKDEError(f"mass= is for contours, and this is a {kind}. Leave it out.")
        if kind == "contour" and self.total is not None:
            raise SpatialKDEError(
                "Contours hold a share of each group's own mass. Leave out total=."
            )
        if (count := sum(len(each.results) for each in fits)) > _MOST_DRAWN:
            raise SpatialKDEError(
                f"One picture cannot show {count:,} densities; the limit is {_MOST_DRAWN}. Choose "
                "fewer groups."
            )
        style = self.style or {}
        if "label" in style and count > 1:
            raise SpatialKDEError(
                "label= names one density, and these have their own. Leave it out."
            )
        if isinstance(style.get("color"), list) and len(style["color"]) != count:
            raise SpatialKDEError(
                f"color= is a list, and must have {count} colours: one for each density."
            )
        return kind

    def _view(self, fits: Fits) -> tuple[list[Ends], list[int]]:
        """Return each axis's ends, and how many far values they leave out unasked."""
        bounds, hidden = fits.seen.space.bounds(self.bounds), []
        for axis, values in enumerate(fits.seen.points.T):
            outline = together([each.density.outline(axis) for each in fits.fitted])
            margin = _MARGIN * outline.step
            near = np.concatenate(
                [_near(each.seen.points[:, axis], margin) for each in fits.fitted]
            )
            squeezed = np.ptp(values) > _SQUEEZE * (np.ptp(near) + margin)
            if (
                squeezed
                and bounds[axis] == (None, None)
                and outline.high - outline.low >= np.ptp(values)
            ):
                margins = values.min() - outline.low, outline.high - values.max()
                below, above = np.minimum(margins, np.ptp(near) + margin)
                bounds[axis] = near.min() - below, near.max() + above
                hidden.append(len(values) - len(near))
            else:
                hidden.append(0)
        return bounds, hidden

    def _drawn(
        self,
        fits: Fits,
        kind: str,
        bounds: list[Ends],
        papers: list[_Paper],
        masses: Floats,
        name: str | None,
        job: Job,
    ) -> list[Drawn]:
        nodes, grids = fits.on_a_grid(
            self.size, bounds, "one" if kind == "contour" else self.total, job
        )
        scales, shifts = np.array([(paper.scale, paper.shift) for paper in papers]).T
        placed = [axis * k + c for axis, k, c in zip(nodes, scales, shifts, strict=True)]
        keys: list[Any] = [None] if fits.keys is None else fits.keys.tolist()
        drawn = []
        for key, fit, values in zip(keys, fits.fitted, grids, strict=True):
            marks = np.empty(0)
            if kind == "contour":
                marks = fit.density.level(masses, job.part(0)) * fit.seen.space.per
            elif kind == "violin":
                marks = _quartiles(fit, nodes[0], values, job.part(0)) * scales + shifts
            words = [name, None if fits.keys is None else key_in_words(key)]
            label = ", ".join(word for word in words if word is not None) or None
            rows = fit.marked()[: None if self.rug else 0] * scales + shifts
            drawn.append(Drawn(label, placed, values / scales[0] ** (kind == "curve"), rows, marks))
        return drawn

    def _density_label(self, fits: Fits, unit: str | None) -> str:
        counted = str(self.total).lower() == "count"
        what = ("Count" if fits.seen.weights is None else "Weight") if counted else "Density"
        return f"{what} per {unit}" if unit else f"{what} per unit" if counted else what


def _paper(fits: Sequence[Fits], axis: int, space: Space | None = None) -> _Paper:
    """Choose how to draw an axis that these fits share, for one of their spaces."""
    space = space or fits[0].seen.space
    measure, name = space.measures[axis], space.names[axis]
    label = "Value" if name is None or len(fits) > 1 else str(name)
    if space.on_the_ground:
        scale = float(space.axes([np.ones(1)])[0][0])
        where = f", {space.crs.name}" if space.crs and axis == 0 else ""
        unit = f" ({space.crs.axis_info[0].unit_name}{where})" if space.crs else ""
        return _Paper(Ruler(label + unit), scale)
    if isinstance(measure, Instants):
        zone = None if measure.by_the_clock else measure.zone
        label += "" if measure.zone is None else f" ({measure.zone})"
        ruler = Ruler(label, dated=True, zone=zone, recurring=measure.by_the_clock)
        origin: Any = dates.date2num(measure.origin.to_datetime64())  # type: ignore[no-untyped-call]
        return _Paper(ruler, 1.0, float(origin), "day")
    if isinstance(measure, Durations):
        days = max(np.quantile(np.abs(each.seen.points[:, axis]), 0.9) for each in fits)
        unit = next((unit for unit, count in _IN_A_DAY.items() if days * count >= 2), "second")
        return _Paper(Ruler(f"{label} ({unit}s)"), _IN_A_DAY[unit], 0.0, unit)
    return _Paper(Ruler(label))


def _near(values: Floats, margin: float) -> Floats:
    """Drop the values that are farther from the middle 98% than that is wide, as strays are."""
    skipped = math.ceil(len(values) / 100) if len(values) >= 20 else 0
    low, high = np.partition(values, [skipped, -1 - skipped])[[skipped, -1 - skipped]]
    room = high - low + margin
    return np.compress((low - room <= values) & (values <= high + room), values)


def _quartiles(fit: Fit, nodes: Floats, values: Floats, job: Job) -> Floats:
    """Return the quartiles and the median. A circle is cut for them where it is emptiest."""
    shares = np.array([0.25, 0.5, 0.75])
    if fit.density.periodic:
        shares = (shares + fit.density.cdf(nodes[[values.argmin()]], job)) % 1
    return fit.density.quantile(shares, job)


def _noted(ruler: Ruler, hidden: int) -> Ruler:
    note = f"\n{hidden:,} far {'value lies' if hidden == 1 else 'values lie'} beyond the axis"
    return ruler._replace(label=ruler.label + note) if hidden else ruler
