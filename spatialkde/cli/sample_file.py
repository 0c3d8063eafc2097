"""From a file and a command's options to a frame and the library's options."""

from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa

from spatialkde.api.inputs import stated_ground
from spatialkde.errors import SpatialKDEError
from spatialkde.io.columns import matching, plain
from spatialkde.io.samples import read_rows
from spatialkde.io.sheets import with_column
from spatialkde.io.table import read_points


class SampleFile(NamedTuple):
    """A file's columns, or its points.

    Attributes
    ----------
    frame : DataFrame
    roles : tuple
        The options `columns`, `weights` and `by`.
    options : dict
        The other options that were given.
    rows : pyarrow.Table or None
        Every column of the file, if that was asked for.
    """

    frame: pd.DataFrame
    roles: tuple[Any, Any, Any]
    options: dict[str, Any]
    rows: pa.Table | None


def read_sample_file(
    path: Path, flags: dict[str, Any], *, whole: bool = False, typed: bool = False
) -> SampleFile:
    """Read what the flags ask for. With `typed`, `rows` has the fitted columns as read."""
    options = dict(flags)
    columns, by = options.pop("columns"), options.pop("by")
    file = {name: options.pop(name) for name in ("layer", "encoding", "where", "weights")}
    place = {name: options.pop(name) for name in ("x", "y", "crs")}
    placed = any(value is not None for value in place.values())
    frame, rows, has_places = read_rows(
        path, columns=columns, or_all=not placed, by=by, whole=whole,
        by_the_clock=options["period"] is not None, **file,
    )  # fmt: skip
    if rows is not None and typed:
        for name in frame.columns:
            (own,) = matching(name, rows.column_names)
            rows = rows.set_column(rows.column_names.index(own), own, pa.array(frame[name]))

    if not columns and (placed or has_places):
        points, axes, own_crs = read_points(path, **place, radius=None, **file)
        frame = points.assign(**{name: frame[name] for name in by})
        if rows is not None and axes and axes.x == "geometry.x":
            rows = with_column(with_column(rows, points[axes.x]), points[axes.y])
        place = {"crs": stated_ground(own_crs, place["crs"]).crs} | (axes._asdict() if axes else {})
    elif not columns and _x_and_y_among_others(frame.drop(columns=by)):
        raise SpatialKDEError(
            f"'{path}' has x and y among other columns. To take them as points on the ground, "
            "give their EPSG code with crs=. Otherwise choose with columns=."
        )
    given = {k: v for k, v in (options | place).items() if v is not None and v is not False}
    return SampleFile(frame, (columns or None, file["weights"], by or None), given, rows)


def _x_and_y_among_others(frame: pd.DataFrame) -> bool:
    numeric = all(dtype.kind in "fiu" for dtype in frame.dtypes)
    return {"x", "y"} <= set(map(plain, frame)) and not numeric
