"""CSV files, gzipped or not."""

import contextlib
import csv
import io
import itertools
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import chardet
import pyarrow as pa
import pyarrow.csv

from spatialkde.core.job import interruptibly
from spatialkde.errors import SpatialKDEError
from spatialkde.io.columns import plain
from spatialkde.io.source import Source

_DELIMITERS = "\t;|,"  # the comma last, as a name is likeliest to contain one
_COORDINATE = re.compile(r"\s*-?(\d+[.,]\d+|\d{5,})\s*")
_HEAD_BYTES, _HEAD_LINES = 1 << 20, 50  # in which to look for the header


class DelimitedFile(Source):
    """A text table. Its header is the first line that has the `expected` names, or two of them."""

    def __init__(self, path: Path, expected: Collection[str], encoding: str | None) -> None:
        self._path = path
        with pa.input_stream(path, "gzip" if path.suffix.lower() == ".gz" else None) as stream:
            data = interruptibly(stream.read)
        if encoding is None:
            era = chardet.EncodingEra.MODERN_WEB
            encoding = chardet.detect(data, encoding_era=era, max_bytes=len(data) + 1)["encoding"]
            if encoding is None:
                raise SpatialKDEError(f"'{path}' is not text. Save it as CSV in UTF-8.")
            if not encoding.lower().startswith(("ascii", "utf")):
                self.guessed_encoding = encoding
        try:
            data = data.decode(encoding).removeprefix("\ufeff").rstrip("\r\n").encode()
        except (LookupError, UnicodeError) as error:
            raise SpatialKDEError(
                f"Cannot read '{path}' as {encoding} ({error}). Name its code page with encoding=."
            ) from None

        head = data[:_HEAD_BYTES].splitlines(keepends=True)[:_HEAD_LINES]
        lines = [line.decode(errors="ignore") for line in head]
        if not any(line.strip() for line in lines):
            raise SpatialKDEError(f"'{path}' is empty.")
        row = _header_row(lines, {plain(name) for name in expected})
        self._data = pa.py_buffer(data)[sum(map(len, head[: row + 1])) :]
        self._header_line = row + 1
        self._lines = (data.count(b"\n") or data.count(b"\r")) + 1 - self._header_line
        sniffer = csv.Sniffer()
        sniffer.preferred = list(_DELIMITERS)
        alone = not re.search(f"[{_DELIMITERS}]", lines[row])  # then a comma below is in a number
        self.delimiter: str = "\t" if alone else sniffer.sniff(lines[row], _DELIMITERS).delimiter
        self.columns = next(self._split([lines[row]]))

    def read(self, columns: Sequence[str], *, geometry: bool) -> pa.Table:
        """Read these columns as text."""
        positions = [self.columns.index(column) for column in columns]
        # Arrow is quick, but takes no uneven rows, and lets an unclosed quote swallow the rest.
        with contextlib.suppress(pa.ArrowInvalid):
            table = pa.table(self._read_even_rows(positions), columns)
            if len(table) == self._lines:
                return table
        return pa.table(self._read_row_by_row(positions), columns)

    def _read_even_rows(self, positions: Sequence[int]) -> list[pa.ChunkedArray]:
        names = [str(position) for position in range(len(self.columns))]  # headers may repeat
        wanted = [names[position] for position in positions]
        table = pa.csv.read_csv(
            pa.BufferReader(self._data),
            pa.csv.ReadOptions(column_names=names),
            pa.csv.ParseOptions(delimiter=self.delimiter, newlines_in_values=True),
            pa.csv.ConvertOptions(
                include_columns=wanted,
                column_types=dict.fromkeys(wanted, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
            ),
        )
        return list(table.columns)

    def _read_row_by_row(self, positions: Sequence[int]) -> list[pa.ChunkedArray]:
        """Read rows that lack their last fields, end in spare delimiters, or span several lines."""
        text: list[list[str]] = [[] for _ in positions]
        for row in self._checked_rows():
            for values, position in zip(text, positions, strict=True):
                values.append(row[position] if position < len(row) else "")
        return [pa.chunked_array([values], pa.string()) for values in text]

    def _checked_rows(self) -> Iterator[list[str]]:
        """Yield each row that is not blank. Refuse one that has shifted, or swallowed others."""
        rows = self._split(io.TextIOWrapper(pa.BufferReader(self._data), "utf-8", newline=""))
        width, done = len(self.columns), 0

        def refusal(fault: str) -> SpatialKDEError:
            return SpatialKDEError(
                f"Line {self._header_line + done + 1:,} of '{self._path}' {fault}"
            )

        unclosed = (
            'opens a quote (") that takes in the rows below it. Close the quote, or delete it.'
        )
        try:
            for row in rows:
                if rows.line_num > done + 1 and any(map(self._looks_like_rows, row)):
                    raise refusal(unclosed)
                if "".join(row[width:]).strip():
                    raise refusal(
                        f"has {len(row)} fields, and the header has {width}: "
                        f"{self.delimiter.join(row)[:200]!r}. Text or numbers that contain "
                        f"{self.delimiter!r} need double quotes."
                    )
                done = rows.line_num
                if len(row) == width or width == 1 or any(row):  # a lone column's blank is a gap
                    yield row
        except csv.Error:  # a field longer than any text
            raise refusal(unclosed) from None

    def _looks_like_rows(self, field: str) -> bool:
        """Say whether a field holds a row's worth of fields, with coordinates among them."""
        parts = re.split(f"[{self.delimiter}\r\n]+", field)
        numbers = sum(bool(_COORDINATE.fullmatch(part)) for part in parts)
        return numbers >= 2 and field.count(self.delimiter) >= len(self.columns) - 1

    def _split(self, lines: Iterable[str]) -> Any:
        return csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True)


def _header_row(lines: Sequence[str], expected: set[str]) -> int:
    """Skip any title above the header. Without names to go by, take the first line of several."""
    fields = [re.split(f"[{_DELIMITERS}]", line) for line in lines]
    names = [{plain(field.strip().strip('"')) for field in line} - {""} for line in fields]
    # pandas numbers the columns of a frame that has no names.
    worded = [
        any(map(str.isalpha, "".join(line).replace("e", ""))) or line == {"e"}
        or (bool(line) and line == set(map(str, range(len(line)))))
        for line in names
    ]  # fmt: skip
    first = next(row for row, line in enumerate(lines) if line.strip())
    rows = itertools.chain(
        (row for row, line in enumerate(names) if len(line & expected) >= min(len(expected), 2)),
        (row for row, line in enumerate(names) if len(line) >= 2 and worded[row]),
        [first] * worded[first],
    )
    if (row := next(rows, None)) is None:
        raise SpatialKDEError("The file has no header. Add a first line that names its columns.")
    return row
