"""Kernels sorted by where they lie, so that those near a row of nodes are one contiguous run."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from spatialkde.core.arrays import Floats, Ints, chunks
from spatialkde.core.compiling import (
    FLOAT,
    FOUR_FLOATS,
    INT,
    INT32,
    compiled,
    reads,
    writes,
)
from spatialkde.core.job import Job
from spatialkde.core.simd import clamp
from spatialkde.core.sums.mixture import Mixture
from spatialkde.core.sums.plane import Footprint, Lattice

BUCKET_TYPES = (reads(2), reads(2, INT), reads(2, INT))
"""The types of `Buckets.arguments`."""

_MERGE_SLOTS = 2048
_SORT_TASK = 1 << 16  # kernels
# Nanoseconds of work in one task: enough to be worth a thread, and short enough for Ctrl-C.
_LEAST_TASK, _MOST_TASK = 3e5, 5e7


@dataclass(frozen=True)
class Buckets:
    """The kernels that reach a lattice, by strip of columns and then by row.

    Kernels with the same centre and stretch are merged. Most are, in geocoded data.

    Attributes
    ----------
    table : ndarray, shape (4, m)
        Column, row, height and squared stretch. Columns and rows are fractional.
    starts, stops : ndarray, shape (strips, rows)
        ``table[:, starts[strip, row]:stops[strip, row]]`` holds every kernel of that strip that
        reaches that row. Both rise with the row.
    first_column, strip_width : float
        Strip ``k`` begins at column ``first_column + k * strip_width``.
    """

    table: Floats
    starts: Ints
    stops: Ints
    first_column: float
    strip_width: float

    @property
    def arguments(self) -> tuple[Floats, Ints, Ints]:
        """What a compiled loop needs to walk the buckets."""
        return self.table, self.starts, self.stops

    def for_bands(self, add_band: Callable[[int, int], None], row_cost: float, job: Job) -> None:
        """Call ``add_band(first, stop)`` on disjoint bands of rows that hold even shares of work.

        `row_cost` is about how many nanoseconds one kernel takes on one row.
        """
        work = np.cumsum((self.stops - self.starts).sum(axis=0)) * row_cost
        task = min(max(work[-1] / (32 * job.workers), _LEAST_TASK), _MOST_TASK)
        edges = np.unique([0, *np.searchsorted(work, np.arange(task, work[-1], task)), len(work)])
        job.map(lambda band: add_band(*band), list(itertools.pairwise(edges.tolist())))


def sort_into_buckets(
    mixture: Mixture, lattice: Lattice, footprint: Footprint, strip_width: float, job: Job
) -> Buckets:
    """Sort a mixture by counting, which keeps the kernels of a bucket in their own order."""
    # A whole step of margin keeps a kernel that reaches no node but lies in an outer node's cell.
    half_columns = footprint.half_columns(mixture.widest) + 1
    half_rows = footprint.half_rows(mixture.widest)
    # Bucket k of a strip holds the rows from k - 1 up to k; the end buckets hold all beyond.
    depth = lattice.rows + 1
    window = (-half_columns, lattice.columns - 1 + half_columns, -half_rows - 1, depth + half_rows)
    strips = int((window[1] - window[0]) / strip_width) + 1  # as `_find_keys` rounds the last edge

    edges = np.zeros(strips * depth + 2, np.int64)
    order = _order(mixture, lattice, window, strip_width, edges, job)
    table = np.empty((4, edges[-1]))
    # Merging leaves a gap after each strip, so each strip needs a last edge of its own.
    strip_edges = edges[depth * np.arange(strips)[:, None] + np.arange(depth + 1)]
    job.map(
        lambda part: _gather(
            mixture.centres, mixture.heights, mixture.stretches, lattice.frame, order,
            strip_edges[part], np.empty(_MERGE_SLOTS, np.int64), table,
        ),
        chunks(strips, math.ceil(strips * _SORT_TASK / len(mixture))),
    )  # fmt: skip

    rows, half_rows = np.arange(lattice.rows), max(half_rows, 0.5)
    first = (np.floor(rows - half_rows) + 1).clip(0, depth - 1).astype(np.int64)
    last = (np.floor(rows + half_rows) + 1).clip(0, depth - 1).astype(np.int64)
    starts, stops = strip_edges.take(first, axis=1), strip_edges.take(last + 1, axis=1)
    return Buckets(table, starts, stops, window[0], strip_width)


def _order(
    mixture: Mixture,
    lattice: Lattice,
    window: tuple[float, ...],
    strip_width: float,
    edges: Ints,
    job: Job,
) -> Ints:
    """Return the kernels' positions by bucket, and fill in where each bucket begins."""
    keys, order = np.empty(len(mixture), np.int32), np.empty(len(mixture), np.int32)
    job.map(
        lambda part: _find_keys(
            mixture.centres[part], mixture.heights[part], lattice.frame, window,
            float(strip_width), lattice.rows + 1, keys[part],
        ),
        chunks(len(mixture), _SORT_TASK),
    )  # fmt: skip
    _order_by_key(keys, edges, order)
    return order


_CENTRES, _EACH = reads(2, strided=True), reads(1, strided=True)


@compiled(_CENTRES, _EACH, FOUR_FLOATS, FOUR_FLOATS, FLOAT, INT, writes(1, INT32))
def _find_keys(
    centres: Floats,
    heights: Floats,
    frame: tuple[float, ...],
    window: tuple[float, ...],
    strip_width: float,
    depth: int,
    keys: Ints,
) -> None:
    """Give each kernel its bucket's number, or -1 where it adds nothing."""
    x0, y0, dx, dy = frame
    left, right, low, high = window
    for i in range(len(keys)):
        column, row = (centres[i, 0] - x0) / dx, (centres[i, 1] - y0) / dy
        if left <= column <= right and low <= row <= high and heights[i] > 0:
            keys[i] = int((column - left) / strip_width) * depth + int(clamp(row + 1, 0, depth - 1))
        else:
            keys[i] = -1


@compiled(reads(1, INT32), writes(1, INT), writes(1, INT32))
def _order_by_key(keys: Ints, edges: Ints, order: Ints) -> None:
    """Fill `order` so that bucket ``k`` is ``order[edges[k]:edges[k + 1]]``."""
    for key in keys:
        if key >= 0:
            edges[key + 2] += 1
    for k in range(1, len(edges)):
        edges[k] += edges[k - 1]
    for i in range(len(keys)):
        if keys[i] >= 0:
            order[edges[keys[i] + 1]] = i
            edges[keys[i] + 1] += 1


@compiled(
    _CENTRES, _EACH, _EACH, FOUR_FLOATS, reads(1, INT32), writes(2, INT), writes(1, INT), writes(2)
)
def _gather(
    centres: Floats,
    heights: Floats,
    stretches: Floats,
    frame: tuple[float, ...],
    order: Ints,
    edges: Ints,
    slots: Ints,
    table: Floats,
) -> None:
    """Fill these strips of `table` in `order`, merging repeats, and move `edges` to match."""
    x0, y0, dx, dy = frame
    columns, rows, sums, squares = table[0], table[1], table[2], table[3]
    for strip in range(len(edges)):
        first = kept = start = edges[strip, 0]
        if first == edges[strip, -1]:
            continue
        # A short loop with no branch, so that the scattered reads overlap.
        for j in range(np.uint64(first), np.uint64(edges[strip, -1])):
            i = np.uint64(order[j])
            columns[j], rows[j] = centres[i, 0], centres[i, 1]
            sums[j], squares[j] = heights[i], stretches[i]

        # A slot remembers the last kernel that hashed to it. A repeat it forgot only costs time.
        for slot in range(_MERGE_SLOTS):
            slots[slot] = first
        for bucket in range(1, edges.shape[1]):
            for j in range(np.uint64(start), np.uint64(edges[strip, bucket])):
                column, row, square = (columns[j] - x0) / dx, (rows[j] - y0) / dy, squares[j] ** 2
                slot = int(column * 7919.0 + row * 104729.0) & (_MERGE_SLOTS - 1)
                twin = slots[slot]
                if (
                    columns[twin] == column
                    and rows[twin] == row
                    and squares[twin] == square
                    and twin < kept
                ):
                    sums[twin] += sums[j]
                else:
                    columns[kept], rows[kept], sums[kept], squares[kept] = (
                        column,
                        row,
                        sums[j],
                        square,
                    )
                    slots[slot] = kept
                    kept += 1
            start, edges[strip, bucket] = edges[strip, bucket], kept
