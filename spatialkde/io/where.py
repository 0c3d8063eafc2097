"""Filter rows by an SQL condition, in one dialect (SQLite's) whatever the file's format."""

import contextlib
import re
import sqlite3
import unicodedata
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spatialkde.core.arrays import Mask
from spatialkde.errors import SpatialKDEError
from spatialkde.io.numbers import Column, is_text, read_numbers
from spatialkde.io.source import Source

_TEXT = "'[^']*'"
_ORDER = r"\s*(?:<=|>=|<(?!>)|(?<!<)>|(?:not\s+)?between)\s*"
_TRUTHS = {"true": "1", "false": "0"}
_NUMERAL = re.compile(r"-?\d+(\.\d*)?")
_ISO_TIME = re.compile(r"\d{4}-\d\d(-\d\d([ T]\d\d:\d\d.*)?)?")
_OTHER_DATE = r"^\s*(\d\d?[-/.]\d\d?[-/.]\d\d|\d{4}[/.]\d\d?[/.]\d)"


def columns_in(condition: str, columns: Sequence[str]) -> list[str]:
    """Return the columns that a condition mentions."""
    code = re.sub(_TEXT, "''", _as_seen(condition))
    if bare := re.search(r"\b\d{4}-\d\d-\d\d\b", code):
        raise SpatialKDEError(f"where= would subtract in {bare[0]}. Quote a date: '{bare[0]}'.")
    found = [name for name in columns if name.strip() and re.search(_mention(name), code, re.I)]
    if not found:
        raise SpatialKDEError(f"where={condition!r} names no column. {_how(columns)}")
    return found


def rows_where(condition: str, table: pa.Table, source: Source) -> Mask:
    """Say which rows meet the condition. `table` has only the columns that it mentions."""
    names = table.column_names
    table = pa.table([_for_sqlite(name, table[name], condition, source) for name in names], names)
    # Conditions are mostly on categories, so each distinct combination is tested once.
    kinds = table.to_pandas().groupby(names, dropna=False, sort=False).ngroup().to_numpy()
    distinct = table.take(np.unique(kinds, return_index=True)[1])
    if source.guessed_encoding:
        _check_letters(condition, distinct, source.guessed_encoding)
    try:
        meets = _evaluate(condition, distinct)
    except (sqlite3.Error, UnicodeError) as error:
        raise SpatialKDEError(
            f"where={condition!r} cannot be run ({error}). {_how(source.columns)}"
        ) from None
    if len(table) and not meets.any():
        values = "; ".join(
            f"{name} has {', '.join(map(repr, distinct[name].unique()[:12].to_pylist()))}"
            for name in names
        )
        raise SpatialKDEError(f"No row meets where={condition!r}. Among other values, {values}.")
    kept: Mask = meets[kinds]
    return kept


def _evaluate(condition: str, table: pa.Table) -> Mask:
    fields = ", ".join(
        '"{}" {}'.format(
            _as_seen(name).replace('"', '""'),
            "TEXT COLLATE numerals" if is_text(table[name]) else "NUMERIC",
        )
        for name in table.column_names
    )
    rows = zip(*(map(_as_seen, column.to_pylist()) for column in table.columns), strict=True)
    meets = np.zeros(len(table), bool)
    with contextlib.closing(sqlite3.connect(":memory:")) as database:
        database.create_collation("numerals", _compare)
        database.execute(f"CREATE TABLE input ({fields})")
        database.executemany(
            f"INSERT INTO input VALUES ({','.join('?' * table.num_columns)})", rows
        )
        query = f"SELECT _rowid_ - 1 FROM input WHERE (\n{_quoted_strictly(condition)}\n)"
        meets[[row for (row,) in database.execute(query)]] = True
    return meets


def _compare(one: str, other: str) -> int:
    """Order text as people do: "01" equals 1, "True" equals true, and a day holds all its times."""
    pair: list[Any] = [_TRUTHS.get(text.lower(), text) for text in (one, other)]
    if all(map(_NUMERAL.fullmatch, pair)):
        pair = [Decimal(text) for text in pair]
    elif all(map(_ISO_TIME.fullmatch, pair)):
        pair = [text.replace("T", " ")[: min(len(one), len(other))] for text in pair]
    return int(pair[0] > pair[1]) - int(pair[0] < pair[1])


def _quoted_strictly(condition: str) -> str:
    """Respell "names" as `names`, which SQLite does not take for text when they are no column."""

    def respell(match: re.Match[str]) -> str:
        name = match[1]
        return (
            match[0] if name is None else "`{}`".format(name.replace('""', '"').replace("`", "``"))
        )

    return re.sub(rf'{_TEXT}|"((?:[^"]|"")*)"', respell, _as_seen(condition))


def _mention(name: str) -> str:
    """Return the pattern of a column's whole name."""
    return rf"(?<!\w){re.escape(_as_seen(name))}(?!\w)"


def _as_seen(value: Any) -> Any:
    """Make text that looks the same be the same: its accents, its kinds of space, its padding."""
    return unicodedata.normalize("NFKC", value).strip() if isinstance(value, str) else value


def _for_sqlite(name: str, column: Column, condition: str, source: Source) -> Column:
    """Turn categories and times into text, and text into numbers unless it holds codes."""
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if pa.types.is_nested(column.type):
        raise SpatialKDEError(f"where= cannot test {name!r}, which holds lists or records.")
    if pa.types.is_timestamp(column.type):
        column = pc.local_timestamp(column).cast(pa.timestamp("s"), safe=False)
    if pa.types.is_temporal(column.type):
        return column.cast(pa.string())
    if not is_text(column):
        return column.cast(pa.float64()) if pa.types.is_decimal(column.type) else column

    mention, code = f'"?{_mention(name)}"?', _as_seen(condition)
    ordered = re.search(rf"{mention}{_ORDER}|{_ORDER}{mention}", code, re.I)
    if ordered and len(dates := column.filter(pc.match_substring_regex(column, _OTHER_DATE))):
        raise SpatialKDEError(
            f"where= cannot put dates such as {dates[0].as_py()!r} in order. Save {name!r} as "
            "2019-12-31, or match it with LIKE."
        )
    if not pc.any(pc.match_substring_regex(column, r"^\s*0\d|\d{16}$")).as_py():
        numbers = read_numbers(pa.table({name: column}), source.delimiter)[name]
        if not is_text(numbers):
            return numbers
    # A word is neither above nor below a number.
    if re.search(rf"{mention}{_ORDER}-?\.?\d|\b\d+\.?{_ORDER}{mention}", code, re.I):
        return pc.if_else(
            pc.match_substring_regex(column, rf"^\s*{_NUMERAL.pattern}\s*$"), column, None
        )
    return column


def _check_letters(condition: str, table: pa.Table, encoding: str) -> None:
    """Refuse a condition with letters that the file lacks, as its code page may be misjudged."""
    values = (value for column in table.columns for value in column.unique().to_pylist())
    found = set(_as_seen(f"{table.column_names} {[*values]}").casefold())
    if lacking := [x for x in _as_seen(condition).casefold() if not x.isascii() and x not in found]:
        raise SpatialKDEError(
            f"where={condition!r} has {lacking[0]!r}, which the file lacks if its code page is "
            f"{encoding}, as it seems. Name its code page with encoding=, such as encoding=cp1252."
        )


def _how(columns: Sequence[str]) -> str:
    return (
        "Write SQL with text in single quotes and spaced names in double quotes, such as "
        f"\"Crime type\" = 'Burglary'. The columns are: {', '.join(map(repr, columns))}."
    )
