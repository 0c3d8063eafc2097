"""Numbers as people type them: padded, with either decimal mark, or with a word for nothing."""

import pyarrow as pa
import pyarrow.compute as pc

from spatialkde.errors import SpatialKDEError

_NOTHING = pa.array(["", "-", "#n/a", "<null>", "\\n", "n/a", "na", "nan", "none", "null"])
_MARKS = {".": ",", ",": "."}  # each decimal mark, and the thousands mark that goes with it
_SPACES = r"[ \x{a0}\x{202f}']"  # which also group thousands


def read_numbers(
    columns: dict[str, pa.ChunkedArray], *, usual_mark: str | None
) -> dict[str, pa.ChunkedArray]:
    """Turn columns of text into numbers. One with other text stays text, with its numbers plain.

    "1,234" can be read two ways. The rest of its column decides, then the other columns, and then
    `usual_mark`.
    """
    try:
        return {name: text.cast(pa.float64()) for name, text in columns.items()}
    except pa.ArrowInvalid:
        columns = {name: _tidy(text) for name, text in columns.items()}
    marks = {name: _sure_marks(text) for name, text in columns.items()}
    all_marks = set().union(*marks.values())
    return {
        name: _parse(name, text, marks[name] or all_marks, usual_mark)
        for name, text in columns.items()
    }


def _tidy(text: pa.ChunkedArray) -> pa.ChunkedArray:
    text = pc.replace_substring(pc.utf8_trim_whitespace(text), "−", "-")
    return pc.if_else(pc.is_in(pc.utf8_lower(text), _NOTHING), None, text)


def _written_with(text: pa.ChunkedArray, mark: str) -> pa.ChunkedArray:
    """Say which values are numbers if this is the decimal mark."""
    whole = rf"(\d*|[1-9]\d{{0,2}}(([{_MARKS[mark]}]|{_SPACES})\d{{3}})+)"
    return pc.match_substring_regex(text, rf"^[-+]?{whole}([{mark}]\d*)?([eE][-+]?\d+)?$")


def _sure_marks(text: pa.ChunkedArray) -> set[str]:
    """Return the decimal marks without which some value could not be read."""
    fits = {mark: _written_with(text, mark) for mark in _MARKS}
    return {
        mark
        for mark, other in _MARKS.items()
        if pc.any(pc.and_not(fits[mark], fits[other])).as_py()
    }


def _parse(name: str, text: pa.ChunkedArray, marks: set[str], usual: str | None) -> pa.ChunkedArray:
    fits = {mark: _written_with(text, mark) for mark in _MARKS}
    either = text.filter(pc.and_(fits["."], fits[","]))
    doubtful = {mark: either.filter(pc.match_substring(either, mark)) for mark in _MARKS}
    mark = next(iter(marks)) if len(marks) == 1 else usual if len(doubtful[","]) else "."
    if mark is None:
        raise SpatialKDEError(
            f"The column {name!r} has {doubtful[','][0].as_py()!r}, in which the comma could mark "
            "decimals or thousands. Save the file with decimal points and no thousands marks."
        )
    # A value that only the other mark can explain is read by that mark.
    out = text
    for each in (_MARKS[mark], mark):
        bare = pc.replace_substring_regex(text, rf"[{_MARKS[each]}]|{_SPACES}", "")
        out = pc.if_else(fits[each], pc.replace_substring(bare, each, "."), out)
    try:
        return out.cast(pa.float64())
    except pa.ArrowInvalid:
        return out
