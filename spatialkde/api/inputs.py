"""Turn what users hold (frames, geometries, arrays, columns) into plain arrays."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types
from pandas.api.extensions import ExtensionDtype

from spatialkde.core.arrays import Floats, Ints, Mask
from spatialkde.core.job import Job
from spatialkde.errors import SpatialKDEError
from spatialkde.geo.box import DEGREES
from spatialkde.geo.ground import Ground, ground_of, same
from spatialkde.io.columns import Axes, find_axes, only_column

GREATEST = 1e100
"""Past this, sums and squares could overflow."""

ONE_POINT_EACH = "A multipoint has no one value. Explode the rows into points."


@dataclass(frozen=True)
class Located:
    """Where an input's rows lie.

    Attributes
    ----------
    xy : ndarray, shape (n, 2)
    rows : ndarray or None
        Each point's row, where a row may have several.
    unreadable : ndarray or None
        Which rows had text for a coordinate, if any did.
    """

    xy: Floats
    ground: Ground
    labels: pd.Index
    rows: Ints | None = None
    unreadable: Mask | None = None

    def ground_or(self, assumed: Ground) -> Ground:
        """Return the points' CRS, or the one that they are taken to be in if they have none."""
        return self.ground if self.ground.crs else assumed

    def refuse_multipoints(self) -> None:
        """Refuse rows that have several points, where each row is to get one value."""
        if len(self.xy) != len(self.labels):
            raise SpatialKDEError(ONE_POINT_EACH)


def has_geometry(data: Any) -> bool:
    """Say whether data are a GeoSeries, or a GeoDataFrame that has its geometry."""
    if isinstance(data, pd.DataFrame):
        return (
            type(data) is not pd.DataFrame
            and getattr(data, "active_geometry_name", None) in data.columns
        )
    return (
        isinstance(data, pd.Series)
        and isinstance(data.dtype, ExtensionDtype)
        and data.dtype.name == "geometry"
    )


def locate(points: Any, x: Hashable, y: Hashable, crs: Any, job: Job) -> Located:
    """Find the coordinates of a frame, of geometries or of an array, and their CRS."""
    is_frame = isinstance(points, pd.DataFrame)
    named = x is not None or y is not None
    if named and not (is_frame and types.is_hashable(x) and types.is_hashable(y)):
        raise SpatialKDEError(
            "x= and y= are the names of a DataFrame's columns. Give other coordinates as the "
            "points themselves: spatialkde.heatmap(np.column_stack([x, y]))."
        )
    if is_frame and (named or not has_geometry(points)):
        return _from_columns(points, x, y, crs)
    if is_frame:
        points = points.geometry

    values = np.asarray(points.array) if isinstance(points, pd.Series) else _as_array(points)
    labels = points.index if isinstance(points, pd.Series) else pd.RangeIndex(len(values))
    if values.dtype != object or values.ndim > 1:
        return Located(_pairs(values), ground_of(crs), labels)

    from spatialkde.geo.points import coordinates

    xy, rows = coordinates(values, job)
    own = getattr(points.array if isinstance(points, pd.Series) else points, "crs", None)
    return Located(xy, stated_ground(own, crs), labels, rows)


def ranked_shapes(table: Any) -> Any:
    """Check a table of hotspots that comes back as an argument."""
    if not (
        isinstance(table, pd.DataFrame)
        and has_geometry(table)
        and (table.geom_type.isin(["Polygon", "MultiPolygon"]) & ~table.is_empty).all()
        and "rank" in table
        and (table.empty or types.is_numeric_dtype(table["rank"]))
    ):
        raise SpatialKDEError(
            "hotspots= must be a GeoDataFrame of polygons with numbers in the column 'rank', as "
            ".kde.hotspots() returns and geopandas.read_file reads."
        )
    return table


def stated_ground(own: Any, crs: Any) -> Ground:
    """Return the CRS that geometries carry, or else the one that the user gives them."""
    ground, given = ground_of(own), ground_of(crs)
    if own is not None and crs is not None and not same(ground, given):
        raise SpatialKDEError(
            f"The points are in {ground.name}, but crs= says {given.name}. To choose the map's "
            "CRS, use to_crs=. If the points' own is wrong, replace it with GeoPandas' set_crs, or "
            "with `ogr2ogr -a_srs` for a file."
        )
    return given if own is None else ground


def per_row(argument: str, value: Any, points: Any, labels: pd.Index, *, positive: bool) -> Floats:
    """Return a column, or a value for each row, as numbers that are NaN where missing."""
    name = f"{argument}="
    if isinstance(points, pd.DataFrame) and types.is_scalar(value):
        name, value = f"{argument}={value!r}", column(argument, value, points)
    elif isinstance(value, pd.Series) and isinstance(points, pd.Series | pd.DataFrame):
        value = aligned(argument, value, labels)
    shape = np.shape(np.array(value, object) if isinstance(value, list | tuple) else value)
    if shape != (len(labels),):
        found = f"of shape {shape}" if shape else repr(value)
        raise SpatialKDEError(
            f"{argument}= is {found}. Give one number for each of the {len(labels):,} rows, or "
            "the name of a frame's column."
        )
    series = value if isinstance(value, pd.Series) else pd.Series(value, copy=False)
    numbers, text = _numbers(series)
    bad = (numbers <= 0 if positive else numbers < 0) | (numbers > GREATEST) | text
    if bad.any():
        first = int(bad.argmax())
        found, label = (
            series.iloc[first : first + 1].tolist()[0],
            labels[first : first + 1].tolist()[0],
        )
        raise SpatialKDEError(
            f"{name} has {found!r} in row {label!r}, the first of {bad.sum():,} bad values. Each "
            f"must be a number under 1e100, {'above 0' if positive else '0 or more'}, or be left "
            "empty."
        )
    return numbers


def column(argument: str, name: Hashable, frame: pd.DataFrame) -> "pd.Series[Any]":
    """Return a frame's one column of this name."""
    columns = frame.columns.tolist()
    only_column(argument, name, [each for each in columns if each == name], columns)
    return frame[name]


def _from_columns(frame: pd.DataFrame, x: Hashable, y: Hashable, crs: Any) -> Located:
    ground = ground_of(crs)
    axes = find_axes(frame.columns.tolist(), x, y, projected=crs is not None and not ground.turn)
    xy, unreadable = np.empty((len(frame), 2)), np.zeros(len(frame), bool)
    for axis, name in enumerate(axes):
        series = column("xy"[axis], name, frame)
        xy[:, axis], text = _numbers(series)
        if np.count_nonzero(text) > np.count_nonzero(np.isfinite(xy[:, axis])):
            raise SpatialKDEError(
                f"The column {name!r} holds no coordinates: it has {series[text].iloc[0]!r}. Give "
                "plain numbers, such as decimal degrees, or choose other columns with x= and y=."
            )
        unreadable |= text
    if axes.are_degrees:
        ground = _in_degrees(axes, xy, ground)
    elif crs is None and getattr(frame, "active_geometry_name", None) and frame.crs is not None:
        raise SpatialKDEError(
            f"The columns {axes.x!r} and {axes.y!r} need not be in the geometry's CRS. Say which "
            "they are in with crs=, or leave out x= and y= to map the geometry."
        )
    return Located(xy, ground, frame.index, None, unreadable if unreadable.any() else None)


def _in_degrees(axes: Axes, xy: Floats, ground: Ground) -> Ground:
    """Return the CRS of columns named longitude and latitude, which some files fill with metres."""
    if ground.crs is None:
        return ground_of(4326)
    placed = np.isfinite(xy[:, 0]) & (xy[:, 0] != 0)
    if not ground.turn and 2 * (DEGREES.holds(xy) & placed).sum() > placed.sum():
        raise SpatialKDEError(
            f"The columns {axes.x!r} and {axes.y!r} hold degrees, but crs= says {ground.name}. "
            "Leave it out. To choose the map's CRS, use to_crs=."
        )
    return ground


def _numbers(series: "pd.Series[Any]") -> tuple[Floats, Mask]:
    """Return a series as floats, and where it holds something else than a number or nothing."""
    if types.is_numeric_dtype(series) and not types.is_complex_dtype(series):
        return series.to_numpy(np.float64, na_value=np.nan), np.zeros(len(series), bool)
    words = series.astype("string").str.strip().fillna("")
    words = words.str.lower().replace({"true": "1", "false": "0"})
    numbers = pd.to_numeric(words, errors="coerce").to_numpy(np.float64, na_value=np.nan)
    return numbers, np.isnan(numbers) & (words != "").to_numpy(bool)


def aligned(argument: str, values: "pd.Series[Any]", labels: pd.Index) -> "pd.Series[Any]":
    """Match a Series to the rows by label, as pandas would."""
    if values.index.equals(labels):
        return values
    if values.index.is_unique and labels.isin(values.index).all():
        return values.reindex(labels)
    raise SpatialKDEError(
        f"{argument}= is a Series whose index does not match the rows'. Give it their index, or "
        "pass its .to_numpy() to go by position."
    )


def _as_array(points: Any) -> Any:
    if isinstance(points, str) or hasattr(points, "__fspath__"):
        raise SpatialKDEError(
            f"'{points}' is a file's name, not points. Read it with pandas or GeoPandas, or run "
            "`spatialkde heatmap` on it."
        )
    if np.ma.isMaskedArray(points):
        return np.ma.filled(points.astype(np.float64), np.nan)
    try:
        return np.atleast_1d(np.asarray(points))
    except ValueError:
        raise SpatialKDEError("The points differ in length. Give an x and a y for each.") from None


def _pairs(values: Any) -> Floats:
    if values.shape == (0,):
        return np.empty((0, 2))
    if values.ndim != 2 or values.shape[1] != 2:
        fix = " Transpose it." if values.ndim == 2 and len(values) == 2 else ""
        raise SpatialKDEError(
            f"The points have shape {values.shape}, and a map needs (n, 2): a row of x and y for "
            f"each, or else geometries.{fix}"
        )
    try:
        return np.require(values, np.float64, "A")
    except (TypeError, ValueError) as error:
        raise SpatialKDEError(f"The points must be numbers: {error}.") from None
