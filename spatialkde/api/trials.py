"""The same data at several widths, side by side."""

import warnings
from collections.abc import Callable
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from spatialkde.api.checks import checked_adjust
from spatialkde.api.heatmap import heatmap
from spatialkde.api.kde import KDE
from spatialkde.api.observations import is_on_the_ground
from spatialkde.api.per_axis import is_list
from spatialkde.api.pictures import Picture
from spatialkde.core.job import Job
from spatialkde.errors import SpatialKDEError, SpatialKDEWarning
from spatialkde.geo.units import in_words

_MOST_PANELS = 6


def draw_widths(
    data: Any, factors: Any, options: dict[str, Any], new_figure: Callable[..., Figure], job: Job
) -> list[Axes]:
    """Draw heatmaps of points on the ground, and else what `plot` draws, at each factor."""
    if not (is_list(factors) and 0 < len(factors) <= _MOST_PANELS):
        raise SpatialKDEError(f"factors={factors!r} must be a list of 1 to {_MOST_PANELS} numbers.")
    if "method" in options:
        raise SpatialKDEError("Name the selector with bandwidth=, in place of method=.")
    adjust = checked_adjust(options.pop("adjust", 1.0))
    factors = [checked_adjust(factor, "factors") for factor in factors]
    prepare = _map if is_on_the_ground(data, options.get("columns"), options) else _sample
    panels: list[Callable[[Axes], str]] = []
    for factor in factors:
        with warnings.catch_warnings():
            if panels:  # the first has said it all
                warnings.simplefilter("ignore", SpatialKDEWarning)
            panels.append(
                prepare(data, options | {"adjust": adjust * factor}, job.part(1 / len(factors)))
            )

    figure = new_figure(figsize=(4.6 * len(factors), 4.4), layout="constrained")
    axes: list[Axes] = [
        *figure.subplots(1, len(factors), sharex=True, sharey=True, squeeze=False)[0]
    ]
    for ax, draw, factor in zip(axes, panels, factors, strict=True):
        ax.set_title(f"{factor:g} × the width{draw(ax)}", size="medium")
        ax.label_outer()
    return axes


def _map(data: Any, options: dict[str, Any], job: Job) -> Callable[[Axes], str]:
    options.pop("columns", None)
    if options.pop("by", None) is not None:
        raise SpatialKDEError("A heatmap has no groups. Leave out by=, or choose one group's rows.")
    surface = heatmap(data, **options, workers=job.workers, progress=False)
    job.advance(job.share)

    def draw(ax: Axes) -> str:
        surface.plot(ax)
        return f": radius {in_words(surface.radius, surface.grid.ground)}"

    return draw


def _sample(data: Any, options: dict[str, Any], job: Job) -> Callable[[Axes], str]:
    own = {name: options.pop(name) for name in vars(Picture()).keys() & options.keys() - {"style"}}
    picture = Picture(**own).styled_by(options)
    columns, weights, by = (options.pop(name, None) for name in ("columns", "weights", "by"))
    fits = picture.fit(data, "kde", columns, weights, by, options, job.part(0.2))
    picture.kind_for(fits)

    def draw(ax: Axes) -> str:
        picture.draw(fits, ax, job.part(0.8))
        first, *others = (each for group in fits for each in group.results)
        assert isinstance(first, KDE)
        return "" if others else f": bandwidth {first.bandwidth.in_words()}"

    return draw
