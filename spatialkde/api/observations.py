"""Turn an array, a frame's columns or its points into a sample, with an account of the rows."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from spatialkde.api.groups import Groups, read_groups
from spatialkde.api.inputs import GREATEST, ONE_POINT_EACH, column, has_geometry, per_row
from spatialkde.api.measures import Measure, measured
from spatialkde.api.per_axis import is_list, per_axis
from spatialkde.api.space import Space, axis_in_words
from spatialkde.core.arrays import Box, Floats, Ints, Mask, box_of, frozen, least, repeated, take
from spatialkde.core.bandwidth import Sample, effective_size
from spatialkde.core.job import Job, worker_count
from spatialkde.errors import SpatialKDEError, one_of, warn
from spatialkde.geo.report import REASONS, Report, tally

MOST_DIMENSIONS = 20


class OnTheGround(NamedTuple):
    """The options of `heatmap` that say where a frame's points are."""

    x: Hashable = None
    y: Hashable = None
    crs: Any = None
    units: str | None = None
    strays: str | None = None


@dataclass(frozen=True)
class Observations:
    """The rows that can be used.

    Attributes
    ----------
    space : Space
    points : ndarray, shape (n, d)
    weights : ndarray or None
        Not negative.
    labels : pandas.Index
        All the input's rows.
    rows : ndarray or None
        The position of each point's row, unless each row is one point.
    groups : Groups or None
        The group of each of the input's rows.
    report : Report or None
        What became of the rows, if any were set aside.
    """

    space: Space
    points: Floats
    weights: Floats | None
    labels: pd.Index
    rows: Ints | None = None
    groups: Groups | None = None
    report: Report | None = None

    def __getitem__(self, which: Ints) -> Self:
        weights = None if self.weights is None else self.weights[which]
        rows = which if self.rows is None else self.rows[which]
        return replace(self, points=frozen(take(self.points, which)), weights=weights, rows=rows)

    @cached_property
    def box(self) -> Box:
        """The least and the greatest point along each axis."""
        return box_of(self.points)

    @property
    def total(self) -> float:
        """The number of points, or their weight."""
        return len(self.points) if self.weights is None else float(self.weights.sum())

    def sample(self) -> Sample:
        """Return the points that have a weight."""
        if self.weights is None:
            count = len(self.points)
            return Sample(self.points, repeated(1.0, count), count, self.box)
        if not self.weights.any():
            raise SpatialKDEError("Every weight is 0, so there is no density. Check weights=.")
        heard = self if least(self.weights) else self[np.flatnonzero(self.weights)]
        assert heard.weights is not None
        if not np.ptp(heard.weights):  # equal weights are as none, to the last digit
            return Sample.of(heard.points, repeated(heard.weights[0], len(heard.weights)))
        return Sample(heard.points, heard.weights, effective_size(heard.weights), heard.box)

    def label_of(self, point: int) -> Hashable:
        """Return the label of a point's row."""
        row = point if self.rows is None else int(self.rows[point])
        label: Hashable = self.labels[row : row + 1].tolist()[0]
        return label

    def by_row(self, values: NDArray[Any], out: NDArray[Any] | None = None) -> NDArray[Any]:
        """Put each point's value in its row of `out`, which by default is NaN for all the rest."""
        if self.rows is not None and not np.diff(self.rows).all():
            raise SpatialKDEError(ONE_POINT_EACH)
        out = np.full(len(self.labels), np.nan) if out is None else out
        out[slice(None) if self.rows is None else self.rows] = values
        return out

    def announce(self, notes: Sequence[str] = ()) -> None:
        """Warn, once, of the rows that were set aside and of anything else in `notes`."""
        notes = [*([] if self.report is None else self.report.notes()), *notes]
        if notes:
            warn(" ".join(notes))


def observe(
    data: Any,
    *,
    columns: Any = None,
    weights: Any = None,
    by: Any = None,
    period: Any = None,
    ground: OnTheGround = OnTheGround(),  # noqa: B008
    workers: int | None = None,
    keep: bool = True,
) -> Observations:
    """Read the data, and set aside the rows that lack a value, a weight or a group.

    Unless the result is to `keep`, it may share a column's memory.
    """
    given = [name for name, value in zip(ground._fields, ground, strict=True) if value is not None]
    if is_on_the_ground(data, columns, ground._asdict() if given else {}):
        return _on_the_ground(data, weights, by, ground, workers)
    if given:
        raise SpatialKDEError(
            f"{given[0]}= is for points on the ground, and the data are plain columns. Leave it "
            "out, or give the points with x=, y= and crs= and without columns=."
        )

    if isinstance(data, pd.Series | pd.DataFrame | pd.Index | pd.api.extensions.ExtensionArray):
        data = data if isinstance(data, pd.Series | pd.DataFrame) else pd.Series(data, copy=False)
        space, points = _from_frame(data, columns, weights, by, period)
        points, labels = points.copy() if keep and not points.flags.owndata else points, data.index
    else:
        space, points = _from_array(data, period)
        labels = _positions(len(points))
    if not len(points):
        raise SpatialKDEError("There are no rows. Check the input, and any filter on it.")
    if weights is not None:
        weights = per_row("weights", weights, data, labels, positive=False).copy()
    groups = None if by is None else read_groups(by, data, labels)
    return _screened(Observations(space, frozen(points), weights, labels, None, groups))


def is_on_the_ground(data: Any, columns: Any, options: Mapping[str, Any]) -> bool:
    """Say whether the data are points on the ground, and not plain columns."""
    placed = any(options.get(name) is not None for name in ("x", "y", "crs"))
    return columns is None and (placed or has_geometry(data))


def _screened(seen: Observations) -> Observations:
    gaps: dict[str, Mask] = {}
    if not all(-GREATEST < low <= high < GREATEST for low, high in seen.box):
        for axis, values in enumerate(seen.points.T):
            if (wild := np.abs(values) >= GREATEST).any():
                raise SpatialKDEError(
                    f"{seen.space.in_words(axis)} has {values[wild][0]:g} in row "
                    f"{seen.label_of(int(wild.argmax()))!r}. Mend such values, or leave them empty."
                )
        gaps["missing-value"] = np.asarray(np.isnan(seen.points).any(axis=1))
    if seen.weights is not None and np.isnan(seen.weights.sum()):
        gaps["missing-weight"] = np.isnan(seen.weights)
    if seen.groups is not None and seen.groups.codes.min() < 0:
        gaps["missing-group"] = seen.groups.codes < 0
    if not gaps:
        return seen
    codes = np.select([*gaps.values()], [list(REASONS).index(reason) for reason in gaps])
    report = tally(seen.labels, codes.astype(np.int8))
    if codes.all():
        raise SpatialKDEError(f"No row can be used: {report}.")
    return replace(seen[np.flatnonzero(codes == 0)], report=report)


def chosen_columns(frame: pd.DataFrame, columns: Any, weights: Any, by: Any) -> list[Hashable]:
    """Return the names that `columns` gives: by default all but those that other options name."""
    if columns is None:
        others = [weights, *(by[:MOST_DIMENSIONS] if isinstance(by, list) else [by])]
        taken = {name for name in others if pd.api.types.is_hashable(name)}
        columns = [name for name in frame.columns if name not in taken]
    elif not is_list(columns) or (isinstance(columns, tuple) and columns in frame.columns):
        columns = [columns]
    if not len(columns):
        raise SpatialKDEError("There are no columns to fit. Name some with columns=.")
    return list(columns)


def _from_frame(
    data: "pd.Series[Any] | pd.DataFrame", columns: Any, weights: Any, by: Any, period: Any
) -> tuple[Space, Floats]:
    if isinstance(data, pd.Series):
        if columns is not None:
            raise SpatialKDEError("columns= is for a DataFrame, not a Series. Leave it out.")
        return _from_columns([data], (data.name,), "series", period)
    names = tuple(chosen_columns(data, columns, weights, by))
    _check_shape((len(data), len(names)))
    series = [column("columns", name, data) for name in names]
    if len(set(names)) < len(names):
        raise SpatialKDEError(f"columns={list(names)} names a column twice.")
    return _from_columns(series, names, "frame", period)


def _from_array(data: Any, period: Any) -> tuple[Space, Floats]:
    if isinstance(data, str) or hasattr(data, "__fspath__"):
        raise SpatialKDEError(
            f"'{data}' is a file's name, not data. Read it with pandas, or run "
            "`spatialkde density` on it."
        )
    try:
        masked = isinstance(data, np.ma.MaskedArray)
        array = np.ma.filled(data.astype(float), np.nan) if masked else np.array(data, order="C")
    except ValueError:
        raise SpatialKDEError("The rows differ in length. Give each the same columns.") from None
    _check_shape(array.shape)
    array = array[:, None] if array.ndim == 1 else array
    if array.dtype.kind in "fiub":
        return _plain_space(array.shape[1]), np.ascontiguousarray(array, np.float64)
    series = [pd.Series(axis) for axis in array.T]
    return _from_columns(series, tuple(range(len(series))), "array", period)


def _from_columns(
    columns: "list[pd.Series[Any]]", names: tuple[Hashable, ...], form: Any, period: Any
) -> tuple[Space, Floats]:
    turns = per_axis("period", period, names)
    measures, floats = zip(
        *(
            measured(each, axis_in_words(name, form, len(names)), periodic=turn is not None)
            for each, name, turn in zip(columns, names, turns, strict=True)
        ),
        strict=True,
    )
    points = (
        np.column_stack(floats) if len(floats) > 1 else np.ascontiguousarray(floats[0][:, None])
    )
    return Space(names, measures, form), points


def _check_shape(shape: tuple[int, ...]) -> None:
    if len(shape) == 1 or (len(shape) == 2 and 1 <= shape[1] <= MOST_DIMENSIONS):
        return
    flipped = len(shape) == 2 and shape[0] <= MOST_DIMENSIONS < shape[1]
    raise SpatialKDEError(
        f"The data have shape {shape}, and must be (n,) or (n, d): a row for each point, with 1 to "
        f"{MOST_DIMENSIONS} columns. {'Transpose them.' if flipped else 'Choose with columns=.'}"
    )


def _on_the_ground(
    data: Any, weights: Any, by: Any, options: OnTheGround, workers: int | None
) -> Observations:
    from spatialkde.api.ground_space import GroundSpace
    from spatialkde.api.request import read_events
    from spatialkde.geo.plan import place

    (x, y, crs, units, strays), job = options, Job(worker_count(workers))
    events = read_events(data, x=x, y=y, crs=crs, weights=weights, radius=None, job=job)
    source, groups = events.ground, None if by is None else read_groups(by, data, events.labels)
    if groups is not None and len(events):
        events.set_aside(groups.codes[events.kept_rows()] < 0, "missing-group")
    keep = one_of("strays", "drop" if strays is None else strays, ("drop", "keep")) == "keep"
    site, _ = place(events, job, keep_strays=keep)
    report = events.report()
    metres = frozen(np.multiply(events.xy, site.work.metres, order="C"))
    weights = None if weights is None else events.weights.copy()
    return Observations(
        GroundSpace.of(source, site.work, units), metres, weights, events.labels,
        events.kept_rows(), groups, report if len(report.counts) > 1 else None,
    )  # fmt: skip


def _positions(count: int) -> pd.Index:
    return pd.RangeIndex.from_range(range(count))


@cache
def _plain_space(dimensions: int) -> Space:
    return Space(tuple(range(dimensions)), (Measure(),) * dimensions, "array")
