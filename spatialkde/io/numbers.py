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
    mark: rf"^[-+]?(\d*|[1-9]\d{{0,2}}(([{group}]|{_SPACES})\d{{3}})+)([{mark}]\d*)?([eE][-+]?\d+)?$"
    for mark, group in _MARKS.items()
}


def read_numbers(columns: dict[str, Column], *, usual_mark: str | None) -> dict[str, Column]:
    """Turn columns of text into numbers, and leave those that are mostly words as they are.

    A column with a few words stays text, with its numbers made plain.

    "1,234" can be read two ways. The rest of its column decides, then the other columns, and then
    `usual_mark`.
    """
    with contextlib.suppress(pa.ArrowInvalid):
        return {name: text.cast(pa.float64()) for name, text in columns.items()}
    numeric = {name: typed for name, text in columns.items() if (typed := _Typed(text)).is_numeric}
    all_marks = {mark for typed in numeric.values() for mark in typed.marks}
    for name, typed in numeric.items():
        marks = typed.marks or all_marks
        doubtful = typed.doubtful_commas
        mark = min(marks) if len(marks) == 1 else usual_mark if len(doubtful) else "."
        if mark is None:
            raise SpatialKDEError(
                f"The column {name!r} has {doubtful[0].as_py()!r}, in which the comma could mark "
                "decimals or thousands. Save the file with decimal points and no thousands marks."
            )
        columns = columns | {name: typed.read(mark)}
    return columns


class _Typed:
    """A column of text, and which of its values are numbers under each decimal mark."""

    def __init__(self, text: Column) -> None:
        text = pc.replace_substring(pc.utf8_trim_whitespace(text), "−", "-")
        self._text = pc.if_else(pc.is_in(pc.utf8_lower(text), _NOTHING), None, text)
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

    @property
    def doubtful_commas(self) -> Column:
        either = self._text.filter(pc.and_(*self._fits.values()))
        return either.filter(pc.match_substring(either, ","))

    def read(self, mark: str) -> Column:
        """Read each value by this mark, or by the other if only that explains it."""
        plain = self._text
        for each in (_MARKS[mark], mark):
            bare = pc.replace_substring_regex(self._text, rf"[{_MARKS[each]}]|{_SPACES}", "")
            plain = pc.if_else(self._fits[each], pc.replace_substring(bare, each, "."), plain)
        with contextlib.suppress(pa.ArrowInvalid):
            return plain.cast(pa.float64())
        return plain
