"""Read the points of any file, and only the columns that a map needs."""

import contextlib
import csv
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from spatialkde.core.arrays import Floats
from spatialkde.errors import SpatialKDEError
from spatialkde.geo.ground import ground_of
from spatialkde.io.columns import USUAL_NAMES, Axes, find_axes, matching, only_column, radius_column
from spatialkde.io.numbers import read_numbers
from spatialkde.io.source import Source
from spatialkde.io.where import columns_in, rows_where

_TEXT = (".csv", ".tsv", ".txt")
_PARQUET = (".parquet", ".geoparquet", ".pq", ".parq")
_WKB_POINT = np.dtype([("order", "u1"), ("kind", "<u4"), ("xy", "<f8", 2)])


class Points(NamedTuple):
    """A file's points.

    Attributes
    ----------
    frame : DataFrame
        Indexed by position in the file, from 1.
    axes : Axes or None
        The coordinate columns. Without them, `frame` is a GeoDataFrame.
    crs : str or None
        The CRS that the file states.
    """

    frame: pd.DataFrame
    axes: Axes | None
    crs: str | None


def read_points(
    path: Path,
    *,
    x: str | None,
    y: str | None,
    crs: str | None,
    layer: str | None,
    encoding: str | None,
    where: str | None,
    weights: str | None,
    radius: str | None,
) -> Points:
    """Read a file's geometry, or else its coordinate columns.

    Names match in any letter case, and come back as they were asked for.

    Parameters
    ----------
    crs : str or None
        What the user says the coordinates are in, which decides between two pairs of columns.
    weights, radius : str or None
        The options that may name more columns to read.
    """
    with reading(path):
        coordinates = USUAL_NAMES if x is None or y is None else (x, y)
        source = open_table(path, layer, encoding, coordinates)
        wanted = [] if weights is None else [("weights", weights)]
        if name := radius_column(radius, source.columns, partial(matching, columns=source.columns)):
            wanted.append(("radius", name))
        axes = None
        if source.geometry is None or x is not None or y is not None:
            projected = crs is not None and ground_of(crs).turn is None
            axes = find_axes(source.columns, x, y, projected=projected)
            wanted += [("x", str(axes.x)), ("y", str(axes.y))]
        names = {name: file_column(argument, name, source.columns) for argument, name in wanted}
        tested = columns_in(where, source.columns) if where is not None else []
        table = source.read([*dict.fromkeys([*names.values(), *tested])], geometry=axes is None)

    kept = None if where is None else rows_where(where, table.select(tested), source)
    numbers = read_numbers(table.select([*dict.fromkeys(names.values())]), source.delimiter)
    frame = pd.DataFrame(
        {name: numbers[own].to_pandas() for name, own in names.items()}, pd.RangeIndex(len(table))
    )
    frame.index += 1
    if kept is not None:
        frame, table = frame[kept], table.filter(kept)
    if axes is not None:
        return Points(frame, axes, None)
    return _with_geometry(frame, table[source.geometry], source.crs)


@contextlib.contextmanager
def reading(path: Path) -> Iterator[None]:
    """Word whatever a reader raises on a broken file."""
    try:
        yield
    except (OSError, RuntimeError, UnicodeError, csv.Error, pa.ArrowException) as error:
        raise SpatialKDEError(
            f"Cannot read '{path}': {str(error).rstrip('.')}. Check that it is whole, and that its "
            "name ends as its format does (.csv, .csv.gz, .parquet, .gpkg, .geojson, .shp ...)."
        ) from None


def open_table(
    path: Path, layer: str | None, encoding: str | None, expected: Iterable[str]
) -> Source:
    """Open a file by its name's ending. In a CSV, the `expected` names mark the header."""
    if not path.exists():
        raise SpatialKDEError(f"'{path}' does not exist. Check its name and folder.")
    name = path.name.lower()
    is_text = name.removesuffix(".gz").endswith(_TEXT)
    if layer is not None and (is_text or name.endswith(_PARQUET)):
        raise SpatialKDEError(f"'{path}' has no layers. Leave out layer=.")
    if is_text:
        from spatialkde.io.delimited import DelimitedFile

        return DelimitedFile(path, set(expected), encoding)
    if encoding is not None:
        raise SpatialKDEError(f"'{path}' is not a CSV file. Leave out encoding=.")
    from spatialkde.io.layers import ParquetFile, VectorLayer

    return ParquetFile(path) if name.endswith(_PARQUET) else VectorLayer(path, layer)


def file_column(argument: str, name: str, columns: Sequence[str]) -> str:
    """Return a file's one column of this name, in any letter case."""
    matches = matching(name, columns)
    only_column(argument, name, matches, columns)
    return matches[0]


def _with_geometry(frame: pd.DataFrame, geometry: pa.ChunkedArray, crs: str | None) -> Points:
    if isinstance(geometry.type, pa.BaseExtensionType):
        geometry = geometry.cast(geometry.type.storage_type)
    xy = _plain_points(geometry)
    if xy is not None:
        names = "geometry.x", "geometry.y"
        return Points(frame.assign(**dict(zip(names, xy, strict=True))), Axes(*names), crs)

    import geopandas

    if not (pa.types.is_binary(geometry.type) or pa.types.is_large_binary(geometry.type)):
        raise SpatialKDEError(
            "The geometry is GeoArrow, and not plain points. Save the file with WKB geometry."
        )
    shapes = geopandas.GeoSeries.from_wkb(geometry.to_numpy(), frame.index, on_invalid="ignore")
    return Points(geopandas.GeoDataFrame(frame, geometry=shapes), None, crs)


def _plain_points(geometry: pa.ChunkedArray) -> tuple[Floats, Floats] | None:
    """Return x and y if every geometry is a 2-D point. This spares making an object of each."""
    if pa.types.is_struct(geometry.type):  # GeoArrow's own encoding of points
        x, y, *_ = geometry.flatten()
        return x.to_numpy(), y.to_numpy()
    try:
        packed = geometry.drop_null().cast(pa.binary(_WKB_POINT.itemsize)).combine_chunks()
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return None
    start = packed.offset * _WKB_POINT.itemsize
    points = np.frombuffer(packed.buffers()[1] or b"", _WKB_POINT, len(packed), start)
    if not ((points["order"] == 1) & (points["kind"] == 1)).all():
        return None
    xy = np.full((2, len(geometry)), np.nan)
    xy[:, geometry.is_valid().to_numpy() if geometry.null_count else slice(None)] = points["xy"].T
    return xy[0], xy[1]
