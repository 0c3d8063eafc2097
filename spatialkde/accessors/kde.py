"""The ``.kde`` accessor: the public calls, with the frame as their first argument."""

import functools
from collections.abc import Callable
from typing import Any, Concatenate, ParamSpec, TypeVar

from spatialkde.api import frames
from spatialkde.api.heatmap import heatmap
from spatialkde.api.hotspots import hotspots, label

Options = ParamSpec("Options")
Result = TypeVar("Result")


def _method(
    call: Callable[Concatenate[Any, Options], Result],
) -> Callable[Concatenate["KDEAccessor", Options], Result]:
    """Make a method that has the call's own options and help."""

    @functools.wraps(call)
    def method(self: "KDEAccessor", /, *args: Options.args, **options: Options.kwargs) -> Result:
        return call(self._frame, *args, **options)

    return method


class KDEAccessor:
    """Kernel density estimates of a frame's rows.

    It holds nothing but the frame, since pandas 2 keeps an accessor while the frame changes.
    """

    def __init__(self, frame: Any) -> None:
        self._frame = frame

    fit = _method(frames.fit)
    grid = _method(frames.grid)
    density = _method(frames.density)
    modes = _method(frames.modes)
    cluster = _method(frames.cluster)
    bandwidth = _method(frames.select_bandwidth)
    plot = _method(frames.plot)
    plot_widths = _method(frames.plot_widths)
    heatmap = _method(heatmap)
    hotspots = _method(hotspots)
    label = _method(label)
