"""Filter rows by an SQL condition, in one dialect (SQLite's) whatever the file's format."""

import contextlib
import re
import sqlite3
import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from spatialkde.core.arrays import Mask
from spatialkde.errors import SpatialKDEError


def columns_in(condition: str, columns: Sequence[str]) -> list[str]:
    """Return the columns that a condition mentions."""
    code = re.sub(r"'[^']*'", "''", _as_seen(condition))
    found = [
        name
        for name in columns
        if name.strip() and re.search(rf"(?<!\w){re.escape(_as_seen(name))}(?!\w)", code, re.I)
    ]
    if not found:
        raise SpatialKDEError(f"where={condition!r} names no column. {_how(columns)}")
    return found


def rows_where(condition: str, table: pa.Table, all_columns: Sequence[str]) -> Mask:
    """Say which rows meet the condition. `table` has only the columns that it mentions."""
    table = pa.table([_for_sqlite(column) for column in table.columns], table.column_names)
    # Conditions are mostly on categories, so each distinct combination is tested once.
    frame = table.to_pandas()
    kinds = frame.groupby(table.column_names, dropna=False, sort=False).ngroup().to_numpy()
    distinct = table.take(np.unique(kinds, return_index=True)[1])

    fields = ", ".join(
        '"{}" {}'.format(_as_seen(field.name).replace('"', '""'), _affinity(field.type))
        for field in table.schema
    )
    meets = np.zeros(len(distinct), bool)
    with contextlib.closing(sqlite3.connect(":memory:")) as database:
        try:
            database.execute(f"CREATE TABLE input ({fields})")
            database.executemany(
                f"INSERT INTO input VALUES ({', '.join('?' * table.num_columns)})",
                zip(
                    *(map(_as_seen, column.to_pylist()) for column in distinct.columns), strict=True
                ),
            )
            query = f"SELECT _rowid_ - 1 FROM input WHERE (\n{_as_seen(condition)}\n)"
            found = database.execute(query)
            meets[[row for (row,) in found]] = True
        except (sqlite3.Error, UnicodeError) as error:
            raise SpatialKDEError(
                f"where={condition!r} cannot be run ({error}). {_how(all_columns)}"
            ) from None
    if len(table) and not meets.any():
        values = "; ".join(
            f"{name} has {', '.join(map(repr, distinct[name].unique()[:12].to_pylist()))}"
            for name in table.column_names
        )
        raise SpatialKDEError(f"No row meets where={condition!r}. Among other values, {values}.")
    kept: Mask = meets[kinds]
    return kept


def _as_seen(value: Any) -> Any:
    """Make text that looks the same be the same: its accents, its kinds of space, its padding."""
    return unicodedata.normalize("NFKC", value).strip() if isinstance(value, str) else value


def _for_sqlite(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Turn categories and times into text, and decimals into floats."""
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if pa.types.is_timestamp(column.type):
        column = column.cast(pa.timestamp("s", column.type.tz), safe=False)
    if pa.types.is_temporal(column.type):
        return column.cast(pa.string())
    return column.cast(pa.float64()) if pa.types.is_decimal(column.type) else column


def _affinity(kind: pa.DataType) -> str:
    return "TEXT" if pa.types.is_string(kind) or pa.types.is_large_string(kind) else "NUMERIC"


def _how(columns: Sequence[str]) -> str:
    return (
        "Write SQL with text in single quotes and spaced names in double quotes, such as "
        f"\"Crime type\" = 'Burglary'. The columns are: {', '.join(map(repr, columns))}."
    )
