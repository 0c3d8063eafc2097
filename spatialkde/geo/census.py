"""A summary of where events lie, from which every automatic choice is drawn.

A census has a bounded size and merges by addition, so neither the order of the rows nor the way
they are cut into batches changes it. Cells are squares whose side is a power of two. Only those
that hold events are kept, and the side doubles until there are few enough.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from spatialkde.core.arrays import Floats, Ints, Mask, chunks, repeated
from spatialkde.core.compiling import FLOAT, INT32, compiled, inlined, reads, writes
from spatialkde.core.job import Job
from spatialkde.geo.box import Box

_TASK = 1 << 19  # events
_COUNTERS = 1 << 16
_LOW, _HIGH, _ROWS, _WEIGHT, _KEY = slice(0, 2), slice(2, 4), 4, 5, slice(6, 8)


@dataclass(frozen=True)
class Census:
    """Events by cell. Those exactly at 0,0 have a cell to themselves.

    Attributes
    ----------
    side : float
    table : ndarray, shape (cells, 8)
        For each cell: the box around its events, their number, their weight, and the cell's place.
    """

    side: float
    table: Floats

    def __len__(self) -> int:
        return len(self.table)

    def __getitem__(self, cells: Mask) -> Self:
        return replace(self, table=self.table[cells])

    @property
    def low(self) -> Floats:
        """The least x and y in each cell."""
        return self.table[:, _LOW]

    @property
    def high(self) -> Floats:
        """The greatest x and y in each cell."""
        return self.table[:, _HIGH]

    @property
    def box(self) -> Box:
        """The box around all the events."""
        return Box.around(np.vstack([self.low, self.high]))

    @property
    def middles(self) -> Floats:
        """The middle of each cell's events."""
        return self.low / 2 + self.high / 2

    @property
    def corners(self) -> Floats:
        """All four corners of the box around each cell's events."""
        return self.table[:, [0, 1, 0, 3, 2, 1, 2, 3]].reshape(-1, 2)

    @property
    def rows(self) -> Floats:
        """The number of events in each cell."""
        return self.table[:, _ROWS]

    @property
    def weights(self) -> Floats:
        """The weight in each cell."""
        return self.table[:, _WEIGHT]

    @property
    def zero_zero(self) -> Mask:
        """Which cell, if any, is that of the events at 0,0."""
        return np.isinf(self.table[:, _KEY.start])

    def holds(self, xy: Floats) -> Mask:
        """Say which points fall in one of these cells, other than that of 0,0."""
        found = np.zeros(len(xy), bool)
        keys = self.table[:, _KEY].copy().view(np.complex128)
        for part in chunks(len(xy) if len(self) else 0, _TASK):
            # One axis first, which is quick and leaves few points to look up.
            near = np.flatnonzero(np.isin(np.floor(xy[part, 0] / self.side), keys.real))
            cells = np.floor(xy[part][near] / self.side).view(np.complex128)
            found[part][near] = np.isin(cells.ravel(), keys)
        return found


def take_census(xy: Floats, weights: Floats, *, side: float, most: int, job: Job) -> Census:
    """Count the finite events of positive weight in at most `most` cells, of `side` or wider."""

    def count(part: slice) -> Census:
        nonlocal side
        points = xy[part]
        census = _group(points, points, repeated(1.0, len(points)), weights[part], side, most)
        # The whole is no finer than a part, so later parts can skip ahead.
        side = max(side, census.side)
        return census

    return merge(job.map(count, chunks(len(xy), _TASK)), most)


def sketch_size(xy: Floats, weights: Floats, *, side: float, job: Job) -> float:
    """Estimate ``(Σw)² / Σw²`` over cells of this side, however many they are, to about 0.5%.

    Each cell adds its weight, with a sign from its hash, to one of a fixed number of counters. The
    cross terms of their squares cancel on average (Alon, Matias and Szegedy's sketch). Sketches
    merge by addition, as censuses do.
    """

    def sketch(part: slice) -> Floats:
        counters = np.zeros(_COUNTERS)
        _add_signed(xy[part], weights[part], side, counters)
        return counters

    shares = np.sum(job.map(sketch, chunks(len(xy), _TASK)), axis=0) / weights.sum()
    return 1 / float(np.square(shares).sum())


def merge(parts: Sequence[Census], most: int) -> Census:
    """Add censuses up, in at most `most` cells."""
    whole = Census(max(part.side for part in parts), np.concatenate([part.table for part in parts]))
    if len(parts) == 1 and len(whole) <= most:
        return whole
    return _group(whole.low, whole.high, whole.rows, whole.weights, whole.side, most)


def power_of_two(value: float) -> float:
    """Return the nearest power of two."""
    return float(2.0 ** round(math.log2(value)))


def _group(
    low: Floats, high: Floats, rows: Floats, weights: Floats, side: float, most: int
) -> Census:
    table = np.empty((min(most, len(low)), 8))
    slots = np.empty(4 << len(table).bit_length(), np.int32)
    while (cells := _fill(low, high, rows, weights, side, slots, table)) < 0:
        side *= 2
    return Census(side, table[:cells])


@inlined
def _cell(x: float, y: float, per_side: float) -> tuple[float, float]:
    return np.floor(x * per_side) + 0.0, np.floor(y * per_side) + 0.0  # never -0.0


@inlined
def _hash(column: float, row: float) -> Any:
    """Mix the bits of a cell's place, so that neighbours get unrelated hashes."""
    bits = np.uint64(0)
    for value in (column, row):
        bits ^= np.float64(value).view(np.uint64)
        bits = (bits ^ (bits >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
        bits ^= bits >> np.uint64(32)
    return bits


_BOXES, _EACH = reads(2, strided=True), reads(1, strided=True)


@compiled(_BOXES, _BOXES, _EACH, _EACH, FLOAT, writes(1, INT32), writes(2))
def _fill(
    low: Floats,
    high: Floats,
    rows: Floats,
    weights: Floats,
    side: float,
    slots: Ints,
    table: Floats,
) -> int:
    """Add boxes to a hash table of cells. Return the cells used, or -1 if `table` is too short."""
    for slot in range(len(slots)):
        slots[slot] = -1
    per_side, last_slot, used = 1 / side, np.uint64(len(slots) - 1), 0
    for i in range(len(low)):
        if not weights[i] > 0:
            continue
        left, bottom, right, top = low[i, 0], low[i, 1], high[i, 0], high[i, 1]
        column, row = _cell(left, bottom, per_side)
        if left == 0 and bottom == 0 and right == 0 and top == 0:
            column = row = np.inf
        at = _hash(column, row) & last_slot
        cell = slots[at]
        while cell >= 0 and (table[cell, 6] != column or table[cell, 7] != row):
            at = (at + np.uint64(1)) & last_slot
            cell = slots[at]
        if cell >= 0:
            table[cell, 0], table[cell, 1] = min(table[cell, 0], left), min(table[cell, 1], bottom)
            table[cell, 2], table[cell, 3] = max(table[cell, 2], right), max(table[cell, 3], top)
            table[cell, 4] += rows[i]
            table[cell, 5] += weights[i]
        elif used < len(table):
            for k, value in enumerate((left, bottom, right, top, rows[i], weights[i], column, row)):
                table[used, k] = value
            slots[at] = used
            used += 1
        else:
            return -1
    return used


@compiled(_BOXES, _EACH, FLOAT, writes(1))
def _add_signed(xy: Floats, weights: Floats, side: float, counters: Floats) -> None:
    for i in range(len(xy)):
        column, row = _cell(xy[i, 0], xy[i, 1], 1 / side)
        bits = _hash(column, row)
        sign = 1.0 if bits >> np.uint64(63) else -1.0
        counters[bits & np.uint64(_COUNTERS - 1)] += sign * weights[i]
