"""Write a table, for spreadsheets or for programs."""

from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from spatialkde.core.job import interruptibly
from spatialkde.errors import SpatialKDEError
from spatialkde.io.columns import unused_name
from spatialkde.io.numbers import is_text
from spatialkde.io.output import FilePath, check_target, staged

_DELIMITERS = {".csv": ",", ".tsv": "\t"}
_ENDINGS = (*_DELIMITERS, ".parquet")
_FORMULA = r"^\s*[-+=@]|^[\t\r]"
_NUMBER = r"^\s*[-+]?[\d.,]*([eE][-+]?\d+)?\s*$"


def check_table_target(path: FilePath, *, overwrite: bool) -> Path:
    """Refuse a path that a table cannot be written to."""
    if Path(path).suffix.lower() not in _ENDINGS:
        raise SpatialKDEError(f"'{path}' must end in one of {', '.join(_ENDINGS)}.")
    return check_target(path, overwrite=overwrite)


def write_table(table: pa.Table, target: Path) -> None:
    """Write the table in the format that the name's ending says."""
    import pyarrow.csv
    import pyarrow.parquet

    with staged(target) as draft:
        if (delimiter := _DELIMITERS.get(target.suffix.lower())) is None:
            interruptibly(lambda: pyarrow.parquet.write_table(table, draft))
            return
        # Arrow would write a duration as a bare count of ticks.
        suffixes = ("_seconds" * pa.types.is_duration(field.type) for field in table.schema)
        names = pa.chunked_array([[*map(str.__add__, table.column_names, suffixes)]])
        cells = pa.table(
            [_for_a_sheet(each) for each in table.columns], _as_text(names).to_pylist()
        )
        options = pyarrow.csv.WriteOptions(delimiter=delimiter)
        interruptibly(lambda: pyarrow.csv.write_csv(cells, draft, options))


def _for_a_sheet(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if pa.types.is_duration(column.type):
        return pa.chunked_array([pa.array(column.to_pandas().dt.total_seconds())])
    if pa.types.is_nested(column.type) or pa.types.is_binary(column.type):  # which CSV lacks
        words = column.to_pandas().map(str, na_action="ignore").astype("string")
        column = pa.chunked_array([pa.array(words, pa.string())])
    return _as_text(column) if is_text(column) else column


def _as_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Put an apostrophe before any text that a spreadsheet would run as a formula."""
    runs = pc.and_not(*(pc.match_substring_regex(column, each) for each in (_FORMULA, _NUMBER)))
    return pc.if_else(runs, pc.utf8_replace_slice(column, 0, 0, "'"), column)


def with_column(table: pa.Table, values: "pd.Series[Any]") -> pa.Table:
    """Add a column, under a name that the table does not have."""
    name, column = unused_name(str(values.name), table.column_names), pa.array(values)
    return pa.table([*table.columns, column], [*table.column_names, name])
