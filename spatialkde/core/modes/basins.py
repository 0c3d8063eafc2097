"""Split a raster among its peaks, and measure how far each stands above its surroundings."""

from typing import Any, NamedTuple

import numpy as np

from spatialkde.core.arrays import Floats, Ints, Mask
from spatialkde.core.compiling import BOOL, FLOAT, FLOAT32, INT, INT32, compiled, reads, writes
from spatialkde.core.job import Job

_NOWHERE = -1


class Basins(NamedTuple):
    """A raster's peaks, highest first, each with the cells that climb to it.

    Attributes
    ----------
    labels : ndarray, shape (rows, columns)
        Each cell's peak, or -1 where the raster is not above 0.
    cells : ndarray
        Each peak's position in the flattened raster.
    heights : ndarray
    saddles : ndarray
        The lowest point on the highest way to a higher peak, or 0 if every way sinks to that.
    beyond : ndarray
        The peak whose basin is across that saddle, or -1.
    """

    labels: Ints
    cells: Ints
    heights: Floats
    saddles: Floats
    beyond: Ints

    def folded(self, kept: Mask) -> Ints:
        """Return the kept peak that each peak is a shoulder of, or itself if kept, or -1."""
        owners = np.append(np.where(kept, np.arange(len(kept)), self.beyond), _NOWHERE)
        for _ in range(len(kept).bit_length() + 1):
            owners = owners[owners]
        return np.where(np.append(kept, False)[owners], owners, _NOWHERE)[:-1]

    def summit(self, values: Floats, owners: Ints, peak: int, level: float) -> "Summit":
        """Find the cells above a level that are joined to a kept peak, among those that it owns."""
        seen = np.zeros(values.shape, np.bool_)  # only the pages that are touched cost anything
        top, bottom, left, right, alone = _flood(
            values, self.labels, owners, self.cells[peak], level, seen
        )
        window = slice(max(top - 2, 0), bottom + 3), slice(max(left - 2, 0), right + 3)
        return Summit(*window, None if alone else seen[window])


class Summit(NamedTuple):
    """A window around a peak's top, with a margin.

    If another basin is beside that top, `own` marks the top's cells and its own neighbours.
    """

    rows: slice
    columns: slice
    own: Mask | None


def find_basins(values: Floats, job: Job) -> Basins:
    """Send each cell to its steepest neighbour of eight, and join the basins from the top down."""
    labels, peak = np.empty(values.shape, np.int32), float(np.fmax.reduce(values, None)) or 1.0
    # With fewer digits, values that differ by round-off are equal, and go by their position.
    shares = np.multiply(values, 1 / peak, out=np.empty(values.shape, np.float32))
    rows = np.linspace(0, len(values), min(values.size // 100_000, len(values) - 1) + 2).astype(int)
    bands = list(zip(rows[:-1].tolist(), rows[1:].tolist(), strict=True))
    job.part(0.5).map(lambda band: _point_uphill(shares, *band, labels), bands)

    cells = _peaks(labels.reshape(-1))
    cells = cells[np.argsort(-shares.reshape(-1)[cells], kind="stable")]
    _label(cells, labels.reshape(-1))

    found = job.part(0.5).map(lambda band: _passes(shares, labels, *band), bands)
    passes = np.concatenate(found)
    saddles, beyond = np.zeros(len(cells)), np.full(len(cells), _NOWHERE)
    _join(passes[np.argsort(-passes[:, 0], kind="stable")], saddles, beyond)
    return Basins(labels, cells, values.reshape(-1)[cells], peak * saddles, beyond)


@compiled(reads(2, FLOAT32), INT, INT, writes(2, INT32))
def _point_uphill(values: Floats, first: int, stop: int, uphill: Ints) -> None:
    rows, columns = values.shape
    for row in range(first, stop):
        above, here, below = values[max(row - 1, 0)], values[row], values[min(row + 1, rows - 1)]
        north, south = -columns * (row > 0), columns * (row < rows - 1)
        for column in range(columns):
            value = np.float64(here[column])
            if not value > 0:
                uphill[row, column] = _NOWHERE
                continue
            west, east = max(column - 1, 0), min(column + 1, columns - 1)
            steepest, way = np.float64(0), column
            for rise, to in (
                (here[west] - value, west),
                (here[east] - value, east),
                (above[column] - value, north + column),
                (below[column] - value, south + column),
                ((above[west] - value) * 0.5**0.5, north + west),
                ((above[east] - value) * 0.5**0.5, north + east),
                ((below[west] - value) * 0.5**0.5, south + west),
                ((below[east] - value) * 0.5**0.5, south + east),
            ):
                steepest, way = (rise, to) if rise > steepest else (steepest, way)
            uphill[row, column] = row * columns + way


@compiled(reads(1, INT32))
def _peaks(uphill: Ints) -> Ints:
    return np.array([cell for cell in range(len(uphill)) if uphill[cell] == cell], np.int64)


@compiled(reads(1, INT), writes(1, INT32))
def _label(peaks: Ints, uphill: Ints) -> None:
    """Turn pointers into labels, which meanwhile stand as ``-2 - label``."""
    for label in range(len(peaks)):
        uphill[peaks[label]] = -2 - label
    for start in range(len(uphill)):
        found = uphill[start]
        while found >= 0:
            found = uphill[found]
        cell = start
        while uphill[cell] >= 0:
            uphill[cell], cell = found, uphill[cell]
    for cell in range(len(uphill)):
        uphill[cell] = -2 - uphill[cell]


@compiled(reads(2, FLOAT32), reads(2, INT32), INT, INT)
def _passes(values: Floats, labels: Ints, first: int, stop: int) -> Floats:
    """Return a height and two labels for each pair of neighbours that are in different basins."""
    rows, columns = values.shape
    found = [0.0 for _ in range(0)]
    for row in range(first, stop):
        south = min(row + 1, rows - 1)
        for column in range(columns):
            own = labels[row, column]
            if own == _NOWHERE:
                continue
            west, east = max(column - 1, 0), min(column + 1, columns - 1)
            for r, c in ((row, east), (south, west), (south, column), (south, east)):
                other = labels[r, c]
                if other != own and other != _NOWHERE:
                    height: Any = np.float64(min(values[row, column], values[r, c]))
                    if len(found) and found[-2] == own and found[-1] == other:
                        found[-3] = max(found[-3], height)
                    else:
                        found.append(height)
                        found.append(float(own))
                        found.append(float(other))
    return np.array(found).reshape(-1, 3)


@compiled(reads(2), writes(1), writes(1, INT))
def _join(passes: Floats, saddles: Floats, beyond: Ints) -> None:
    """Let water sink through the passes. Where two islands meet is the lower one's saddle."""
    tops = np.arange(len(saddles))
    for k in range(len(passes)):
        one, other = int(passes[k, 1]), int(passes[k, 2])
        top, other_top = one, other
        while tops[top] != top:
            tops[top] = top = tops[tops[top]]
        while tops[other_top] != other_top:
            tops[other_top] = other_top = tops[tops[other_top]]
        if top != other_top:
            lower, across = (top, other) if top > other_top else (other_top, one)
            tops[lower], saddles[lower], beyond[lower] = min(top, other_top), passes[k, 0], across


@compiled(reads(2), reads(2, INT32), reads(1, INT), INT, FLOAT, writes(2, BOOL))
def _flood(
    values: Floats, labels: Ints, owners: Ints, start: int, level: float, seen: Mask
) -> tuple[int, int, int, int, bool]:
    rows, columns = values.shape
    top, left = divmod(start, columns)
    bottom, right, peak, alone, waiting = top, left, labels[top, left], True, [start]
    seen[top, left] = True
    while waiting:
        row, column = divmod(waiting.pop(), columns)
        top, bottom = min(top, row), max(bottom, row)
        left, right = min(left, column), max(right, column)
        for r in range(max(row - 1, 0), min(row + 2, rows)):
            for c in range(max(column - 1, 0), min(column + 2, columns)):
                if seen[r, c]:
                    continue
                if labels[r, c] == _NOWHERE or owners[labels[r, c]] != peak:
                    alone = False
                    continue
                seen[r, c] = True
                if values[r, c] > level:
                    waiting.append(r * columns + c)
    return top, bottom, left, right, alone
