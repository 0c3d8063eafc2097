"""Read the columns of any file that a density needs, as numbers, times and keys."""

import contextlib
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.tseries.api import guess_datetime_format

from spatialkde.errors import SpatialKDEError
from spatialkde.io.columns import LATITUDES, LONGITUDES, USUAL_NAMES, plain
from spatialkde.io.numbers import is_text, missing, read_numbers
from spatialkde.io.table import file_column, open_table, reading
from spatialkde.io.where import columns_in, rows_where

_ISO_DATE = r"^\s*\d{4}-\d\d(-\d\d([T ]\d\d.*)?)?\s*$"
_OTHER_DATE = r"^\s*(\d{1,4}[-/.]\d\d?[-/.]|\d\d?[ -]\pL{3,9}[ -]|\pL{3,9} \d\d?, )\d{1,4}\b"
_CLOCK = r"^\s*\d+:\d\d(:\d\d(\.\d+)?)?\s*$"
_OFFSET = r"(?<=\d\d:\d\d)(:\d\d(?:\.\d+)?)?\s*(?:Z|[-+]\d\d(?::?\d\d)?)$"


class Rows(NamedTuple):
    """A file's rows.

    Attributes
    ----------
    frame : DataFrame
        The columns that were asked for, by those names, and indexed by position in the file from 1.
    whole : pyarrow.Table or None
        If asked for, every column of those rows as the file has it.
    placed : bool
        Whether the file has a geometry, or longitude and latitude.
    """

    frame: pd.DataFrame
    whole: pa.Table | None
    placed: bool


def read_rows(
    path: Path,
    *,
    columns: Sequence[str],
    or_all: bool,
    by: Sequence[str],
    weights: str | None,
    whole: bool,
    by_the_clock: bool,
    layer: str | None,
    encoding: str | None,
    where: str | None,
) -> Rows:
    """Read `columns`, `by` and `weights`. Names match in any letter case.

    Parameters
    ----------
    or_all : bool
        Whether no `columns` means all the others, unless the file has places.
    by_the_clock : bool
        Whether times with several offsets from UTC keep their clock time, and not their instant.
    """
    numeric = [("columns", name) for name in columns] + [("weights", weights)] * (
        weights is not None
    )
    with reading(path):
        source = open_table(path, layer, encoding, {*columns} or USUAL_NAMES)
        named = [name for name in source.columns if name.strip()]
        plains = set(map(plain, named))
        placed = source.geometry is not None or all(plains & {*n} for n in (LONGITUDES, LATITUDES))
        values = {str(name): file_column(what, str(name), source.columns) for what, name in numeric}
        keys = {name: file_column("by", name, source.columns) for name in by}
        if or_all and not columns and not placed:
            rest = [name for name in named if name not in (*values.values(), *keys.values())]
            values = {name: file_column("columns", name, named) for name in rest} | values
        every = [file_column("columns", name, named) for name in named] if whole else []
        tested = columns_in(where, source.columns) if where is not None else []
        wanted = [*dict.fromkeys([*every, *values.values(), *keys.values(), *tested])]
        table = source.read(wanted, geometry=False) if wanted else pa.table({})

    numbers = read_numbers(table.select([*dict.fromkeys(values.values())]), source.delimiter)
    index: pd.Index = pd.RangeIndex(1, len(table) + 1)
    if where is not None and wanted:
        kept = rows_where(where, table.select(tested), source)
        table, numbers, index = (
            table.filter(kept),
            numbers.filter(kept) if values else numbers,
            index[kept],
        )
    series = {name: _keys(table[own]) for name, own in keys.items()}
    series |= {name: _values(name, numbers[own], by_the_clock) for name, own in values.items()}
    frame = pd.DataFrame(series, pd.RangeIndex(len(index))).set_axis(index)
    return Rows(frame, table.select(every) if whole else None, placed)


def _values(name: str, column: pa.ChunkedArray, by_the_clock: bool) -> "pd.Series[Any]":
    """Read what is still text as ISO dates, or as times of the clock, if it looks like them."""
    if pa.types.is_time(column.type):
        column = column.cast(pa.string())
    series: pd.Series[Any] = column.to_pandas()
    if not is_text(column):
        return series

    def mostly(pattern: str) -> bool:
        return bool((pc.mean(pc.match_substring_regex(column, pattern)).as_py() or 0) > 0.5)

    text = series.astype("string").str.strip().mask(missing(column).to_numpy())
    try:
        if mostly(_CLOCK):
            return pd.to_timedelta(text.mask(text.str.count(":") == 1, text + ":00"))
        if mostly(_ISO_DATE):
            return _instants(text, by_the_clock)
    except ValueError as error:
        raise SpatialKDEError(
            f"The column {name!r} has a time that cannot be read ({str(error).split('. ')[0]}). "
            "Write it as 2024-03-31 17:30, or leave it empty."
        ) from None
    return _local_dates(name, text) if mostly(_OTHER_DATE) else series


def _local_dates(name: str, text: "pd.Series[str]") -> "pd.Series[Any]":
    """Read dates in any one format, if the column leaves no doubt which is the day."""
    first, readings = text.dropna().iloc[0], []
    with warnings.catch_warnings(action="ignore"):  # pandas says which way round it guessed
        forms = {
            guess_datetime_format(first, dayfirst=each) for each in (False, not first[:4].isdigit())
        }
    for form in filter(None, forms):
        with contextlib.suppress(ValueError):
            readings.append(pd.to_datetime(text, format=form))
    if readings and readings[0].equals(readings[-1]):
        return readings[0]
    fault = "whose day and month could be either way round" if readings else "not all in one format"
    raise SpatialKDEError(
        f"The column {name!r} has dates such as {first!r}, {fault}. Save them as 2024-03-31."
    )


def _instants(text: "pd.Series[str]", by_the_clock: bool) -> "pd.Series[pd.Timestamp]":
    offsets = text.dropna().str.extract(r"\d\d:\d\d.*?(Z|[-+]\d\d(?::?\d\d)?)$")[0]
    if offsets.nunique(dropna=False) == 1:
        return pd.to_datetime(text, format="ISO8601")
    if by_the_clock:  # as in summer and winter
        return pd.to_datetime(text.str.replace(_OFFSET, r"\1", regex=True), format="ISO8601")
    return pd.to_datetime(text, format="ISO8601", utc=True)


def _keys(column: pa.ChunkedArray) -> "pd.Series[Any]":
    """Read groups' keys. Text stays text, unless it is whole numbers, which sort otherwise."""
    if is_text(column):
        column = pc.utf8_trim_whitespace(pc.replace_substring(column, "\xa0", " "))
        column = pc.if_else(pc.equal(column, ""), None, column)
        with contextlib.suppress(pa.ArrowInvalid):
            if (numbers := column.cast(pa.int64())).cast(column.type).equals(column):
                column = numbers
    series: pd.Series[Any] = column.to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get)
    return series
