"""Options that have a value for each axis: one for them all, a list, or a mapping by name."""

import math
import numbers
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from spatialkde.api.measures import Measure
from spatialkde.core.estimators.domain import Domain, Range
from spatialkde.errors import SpatialKDEError, suggest

Ends = tuple[float | None, float | None]

_LISTS = (list, tuple, np.ndarray, pd.Series, pd.Index)


def per_axis(argument: str, value: Any, names: Sequence[Hashable]) -> list[Any]:
    """Return a value for each axis. Those that a mapping leaves out get None."""
    if isinstance(value, pd.Series) and set(value.index) == set(names):
        value = value.to_dict()
    if isinstance(value, Mapping):
        if unknown := [name for name in value if name not in names]:
            raise SpatialKDEError(
                f"{argument}= names {unknown[0]!r}, no axis. {suggest(unknown[0], names)}"
            )
        return [value.get(name) for name in names]
    if not is_list(value):
        return [value] * len(names)
    if len(value) != len(names):
        raise SpatialKDEError(
            f"{argument}= has {len(value):,} entries, and the data have {len(names)} "
            f"{'axis' if len(names) == 1 else 'axes'}. Give one for each axis."
        )
    return list(value)


def pairs_per_axis(argument: str, value: Any, names: Sequence[Hashable]) -> list[Any]:
    """Do as `per_axis`, where each value is itself a pair."""
    one_pair = is_list(value) and len(value) == 2 and not any(map(is_list, value))
    return [value] * len(names) if one_pair else per_axis(argument, value, names)


def is_list(value: Any) -> bool:
    """Say whether a value holds several."""
    return isinstance(value, _LISTS) and getattr(value, "ndim", 1) > 0


def read_ends(
    argument: str, value: Any, names: Sequence[Hashable], measures: Sequence[Measure]
) -> list[Ends]:
    """Read a low and a high end for each axis, of which any may be left open."""
    if value is None:
        return [(None, None)] * len(names)
    ends: list[Ends] = []
    for pair, measure in zip(pairs_per_axis(argument, value, names), measures, strict=True):
        if pair is not None and not (is_list(pair) and len(pair) == 2):
            raise SpatialKDEError(
                f"{argument}={pair!r} is not a low and a high end. Give a pair, such as (0, 1) or "
                "(0, None), for each axis."
            )
        low, high = (
            None if end is None or (isinstance(end, float) and end == side * math.inf)
            else float(measure.read(end, f"{argument}="))
            for end, side in zip((None, None) if pair is None else pair, (-1, 1), strict=True)
        )  # fmt: skip
        if not (-math.inf if low is None else low) < (math.inf if high is None else high):
            raise SpatialKDEError(f"{argument}={pair!r} must have its low end below its high end.")
        ends.append((low, high))
    return ends


def read_domain(
    support: Any, period: Any, names: Sequence[Hashable], measures: Sequence[Measure]
) -> Domain:
    """Read `support` and `period`. On a periodic axis, the support says where the circle is cut."""
    if support is None and period is None:
        return (Range(),) * len(names)
    ranges = []
    for (low, high), turn, measure in zip(
        read_ends("support", support, names, measures),
        per_axis("period", period, names),
        measures,
        strict=True,
    ):
        if turn is None:
            ranges.append(
                Range(-math.inf if low is None else low, math.inf if high is None else high)
            )
            continue
        length = measure.length("period", turn)
        start = (0.0 if high is None else high - length) if low is None else low
        if high is not None and not math.isclose(high - start, length, rel_tol=1e-9):
            raise SpatialKDEError(
                f"With period={turn!r}, support= says where the circle is cut, so it must be one "
                "period long. Mend it, or leave one of them out."
            )
        ranges.append(Range(start, start + length, periodic=True))
    return tuple(ranges)


def read_sizes(size: Any, names: Sequence[Hashable]) -> list[int] | None:
    """Read how many nodes a grid has along each axis."""
    if size is None:
        return None
    sizes = per_axis("size", size, names)
    if not all(isinstance(each, int | numbers.Integral) and int(each) >= 2 for each in sizes):
        raise SpatialKDEError(
            f"size={size!r} is not a number of nodes. Give a whole number from 2, or one for each "
            "axis."
        )
    return [int(each) for each in sizes]
