"""CSV files, gzipped or not."""

import csv
import io
import itertools
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path

import charset_normalizer
import pyarrow as pa
import pyarrow.csv

from spatialkde.core.job import interruptibly
from spatialkde.errors import SpatialKDEError
from spatialkde.io.columns import plain
from spatialkde.io.numbers import read_numbers

_DELIMITERS = ",;\t|"
_HEAD_BYTES, _HEAD_LINES = 1 << 20, 50  # in which to look for the header


class DelimitedFile:
    """A text table. Its header is the first line that has two of the `coordinates` names."""

    crs = None
    geometry = None

    def __init__(self, path: Path, coordinates: Collection[str]) -> None:
        self._path = path
        with pa.input_stream(path, "gzip" if path.suffix.lower() == ".gz" else None) as stream:
            decoded = charset_normalizer.from_bytes(interruptibly(stream.read)).best()
        if decoded is None:
            raise SpatialKDEError(f"'{path}' is not text. Save it as CSV in UTF-8.")
        self._data = pa.py_buffer(str(decoded).encode())

        head = self._data[:_HEAD_BYTES].to_pybytes().splitlines(keepends=True)[:_HEAD_LINES]
        lines = [line.decode(errors="ignore") for line in head]
        if not any(line.strip() for line in lines):
            raise SpatialKDEError(f"'{path}' is empty.")
        row = _header_row(lines, {plain(name) for name in coordinates})
        self._data = self._data[sum(map(len, head[: row + 1])) :]
        self._delimiter = csv.Sniffer().sniff(lines[row], _DELIMITERS).delimiter
        self.columns = next(self._split([lines[row]]))

    def read(self, columns: Sequence[str], *, geometry: bool) -> pa.Table:
        """Read these columns, as numbers where they hold nothing else."""
        positions = [self.columns.index(column) for column in columns]
        try:
            text = self._read_even_rows(positions)
        except pa.ArrowInvalid:  # Arrow takes neither rows of uneven length, nor none at all
            text = self._read_uneven_rows(positions)
        # Spreadsheets choose semicolons exactly where the comma is the decimal mark.
        usual_mark = "," if self._delimiter == ";" else None
        return pa.table(read_numbers(dict(zip(columns, text, strict=True)), usual_mark=usual_mark))

    def _read_even_rows(self, positions: Sequence[int]) -> list[pa.ChunkedArray]:
        names = [str(position) for position in range(len(self.columns))]  # headers may repeat
        wanted = [names[position] for position in positions]
        table = pa.csv.read_csv(
            pa.BufferReader(self._data),
            pa.csv.ReadOptions(column_names=names),
            pa.csv.ParseOptions(delimiter=self._delimiter, newlines_in_values=True),
            pa.csv.ConvertOptions(
                include_columns=wanted,
                column_types=dict.fromkeys(wanted, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
            ),
        )
        return list(table.columns)

    def _read_uneven_rows(self, positions: Sequence[int]) -> list[pa.ChunkedArray]:
        """Read rows that lack their last fields, or end in spare delimiters. Refuse longer ones."""
        width = len(self.columns)
        text: list[list[str]] = [[] for _ in positions]
        for row in self._split(io.TextIOWrapper(pa.BufferReader(self._data), "utf-8", newline="")):
            if "".join(row[width:]).strip():
                raise SpatialKDEError(
                    f"A row of '{self._path}' has {len(row)} fields, and the header has {width}: "
                    f"{self._delimiter.join(row)[:200]!r}. Text or numbers that contain "
                    f"{self._delimiter!r} need double quotes."
                )
            for values, position in zip(text, positions if any(row) else (), strict=False):
                values.append(row[position] if position < len(row) else "")
        return [pa.chunked_array([values], pa.string()) for values in text]

    def _split(self, lines: Iterable[str]) -> Iterator[list[str]]:
        return csv.reader(lines, delimiter=self._delimiter, skipinitialspace=True)


def _header_row(lines: Sequence[str], coordinates: set[str]) -> int:
    """Skip any title above the header. Without coordinates, take the first line that has fields."""
    fields = [re.split(f"[{_DELIMITERS}]", line) for line in lines]
    names = [{plain(field.strip().strip('"')) for field in line} for line in fields]
    rows = itertools.chain(
        (row for row, line in enumerate(names) if len(line & coordinates) >= 2),
        (row for row, line in enumerate(names) if len(line - {""}) >= 2),
    )
    if (row := next(rows, None)) is None:
        raise SpatialKDEError(
            "The file has only one column. Separate its fields with commas, semicolons or tabs."
        )
    return row
