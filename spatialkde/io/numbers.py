"""Numbers as people type them: padded, with either decimal mark, or with a word for nothing."""

import contextlib
from typing import TypeAlias

import pyarrow as pa
import pyarrow.compute as pc

from spatialkde.errors import SpatialKDEError

Column: TypeAlias = pa.ChunkedArray

_NOTHING = pa.array(["", "-", "#n/a", "<null>", "\\n", "n/a", "na", "nan", "none", "null"])
_MARKS = {".": ",", ",": "."}  # each decimal mark, and the thousands mark that goes with it
_SPACES = r"[ \x{a0}\x{202f}']"  # which also group thousands
_NUMBER = {
    mark: rf"^[-+]?(\d*|[1-9]\d{{0,2}}(([{group}]|{_SPACES})\d{{3}})+)"
    rf"([{mark}]\d*)?([eE][-+]?\d+)?$"
    for mark, group in _MARKS.items()
}


def read_numbers(table: pa.Table, delimiter: str | None) -> pa.Table:
    """Turn columns of text into numbers, and leave those that are mostly words as they are.

    A column with a few words stays text, with its numbers made plain. "1,234" and "1.234" can be
    read two ways: the rest of the column decides, then the other columns, then the delimiter.
    """
    columns = dict(zip(table.column_names, table.columns, strict=True))
    texts = {name: column for name, column in columns.items() if is_text(column)}
    with contextlib.suppress(pa.ArrowInvalid):
        return pa.table(columns | {name: text.cast(pa.float64()) for name, text in texts.items()})
    numeric = {name: typed for name, text in texts.items() if (typed := _Typed(text)).is_numeric}
    all_marks = {mark for typed in numeric.values() for mark in typed.marks}
    for name, typed in numeric.items():
        columns[name] = typed.read(_decimal_mark(name, typed, typed.marks or all_marks, delimiter))
    return pa.table(columns)


def is_text(column: Column) -> bool:
    """Say whether a column holds text."""
    return bool(pa.types.is_string(column.type) or pa.types.is_large_string(column.type))


def _decimal_mark(name: str, typed: "_Typed", seen: set[str], delimiter: str | None) -> str:
    """Choose how to read a column's doubtful values, given the decimal marks seen near them."""
    points, commas = typed.doubtful("."), typed.doubtful(",")
    if seen == {"."} or not (commas or (points and seen)):
        return "."
    # Spreadsheets choose semicolons exactly where the comma is the decimal mark. Between commas, a
    # decimal comma is more likely a slip than proof that points mark thousands.
    if (seen == {","} and not (points and delimiter == ",")) or (not points and delimiter == ";"):
        return ","
    raise SpatialKDEError(
        f"The column {name!r} has {commas or points!r}, in which the mark could be for decimals or "
        "thousands. Save the file with decimal points throughout, and no thousands marks."
    )


def missing(text: Column) -> Column:
    """Say where text is one of the words for nothing."""
    return pc.is_in(pc.utf8_lower(pc.utf8_trim_whitespace(text)), _NOTHING)


class _Typed:
    """A column of text, and which of its values are numbers under each decimal mark."""

    def __init__(self, text: Column) -> None:
        text = pc.replace_substring(pc.utf8_trim_whitespace(text), "−", "-")
        self._text = pc.if_else(missing(text), None, text)
        self._fits = {mark: pc.match_substring_regex(self._text, _NUMBER[mark]) for mark in _MARKS}

    @property
    def is_numeric(self) -> bool:
        share = pc.mean(pc.or_(*self._fits.values())).as_py()
        return share is None or bool(share >= 0.5)

    @property
    def marks(self) -> set[str]:
        """The decimal marks without which some value could not be read."""
        only = {mark: pc.and_not(self._fits[mark], self._fits[_MARKS[mark]]) for mark in _MARKS}
        return {mark for mark in _MARKS if pc.any(only[mark]).as_py()}

    def doubtful(self, mark: str) -> str | None:
        """Return a value with this mark that can be read both ways, if there is one."""
        either = self._text.filter(pc.and_(*self._fits.values()))
        return next(iter(either.filter(pc.match_substring(either, mark))[:1].to_pylist()), None)

    def read(self, mark: str) -> Column:
        """Read each value by this mark, or by the other if only that explains it."""
        plain = self._text
        for each in (_MARKS[mark], mark):
            bare = pc.replace_substring_regex(self._text, rf"[{_MARKS[each]}]|{_SPACES}", "")
            plain = pc.if_else(self._fits[each], pc.replace_substring(bare, each, "."), plain)
        with contextlib.suppress(pa.ArrowInvalid):
            return plain.cast(pa.float64())
        return plain
