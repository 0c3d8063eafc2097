"""Points sorted into tiles, so that those in a small box or a polygon are quickly found."""

from typing import Any

import numpy as np
import shapely

from spatialkde.core.arrays import Floats, Ints, take
from spatialkde.core.compiling import FOUR_FLOATS, INT, compiled, reads, writes
from spatialkde.geo.box import Box


class Tiles:
    """Points by the tile of a box that each is in. Those outside go to the tiles at its edge."""

    def __init__(self, xy: Floats, box: Box) -> None:
        self.xy, self._side = xy, int(np.clip(np.sqrt(len(xy) / 8), 1, 1024))
        sizes = (box.right - box.left) / self._side, (box.top - box.bottom) / self._side
        self._frame = box.left, box.bottom, *(size or 1.0 for size in sizes)
        self._order, self._starts = (
            np.empty(len(xy), np.int64),
            np.zeros(self._side**2 + 2, np.int64),
        )
        _sort(xy, self._frame, self._side, self._order, self._starts)

    def around(self, box: Box) -> Ints:
        """Return the positions of the points in a box, and of some that are near it."""
        corners = (np.reshape(box, (2, 2)) - self._frame[:2]) / self._frame[2:]
        (west, south), (east, north) = corners.clip(0, self._side - 1).astype(int).tolist()
        rows = np.arange(south, north + 1) * self._side
        runs = zip(
            self._starts[rows + west].tolist(), self._starts[rows + east + 1].tolist(), strict=True
        )
        return np.concatenate([self._order[start:stop] for start, stop in runs])

    def covered_by(self, shape: Any) -> Ints:
        """Return the positions of the points that a spatial join would match with a polygon."""
        found = [np.empty(0, np.int64)]
        for polygon in shapely.get_parts(shape):
            near = self.around(Box(*polygon.bounds))
            shapely.prepare(polygon)
            x, y = take(self.xy, near).T
            found.append(near[shapely.intersects_xy(polygon, x, y)])
        return found[1] if len(found) == 2 else np.unique(np.concatenate(found))


@compiled(reads(2, strided=True), FOUR_FLOATS, INT, writes(1, INT), writes(1, INT))
def _sort(xy: Floats, frame: tuple[float, ...], side: int, order: Ints, starts: Ints) -> None:
    """Sort by counting. A point that is NaN goes to the first tile."""
    left, bottom, width, height = frame
    tiles = np.empty(len(xy), np.int32)
    for i in range(len(xy)):
        column, row = (xy[i, 0] - left) / width, (xy[i, 1] - bottom) / height
        tiles[i] = int(min(row, side - 1)) * side if row > 0 else 0
        tiles[i] += int(min(column, side - 1)) if column > 0 else 0
        starts[tiles[i] + 2] += 1
    for tile in range(2, len(starts)):
        starts[tile] += starts[tile - 1]
    for i in range(len(xy)):
        order[starts[tiles[i] + 1]] = i
        starts[tiles[i] + 1] += 1
