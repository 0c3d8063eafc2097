"""A map's peaks, found on its grid and refined off it, and the outline of each."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import shapely

from spatialkde.core.arrays import Floats, Ints, by_height, least
from spatialkde.core.job import Job
from spatialkde.core.modes.basins import Basins, find_basins
from spatialkde.core.modes.climb import ascend
from spatialkde.core.modes.landscape import Landscape
from spatialkde.core.sums import Mixture
from spatialkde.geo.ground import Ground
from spatialkde.geo.polygons import Shapes, polygons_of, trace
from spatialkde.geo.raster import Raster
from spatialkde.geo.units import PER_CELL

_SHOULDER = 0.1  # of its height, by which a peak must at least rise above its saddle, by default
_CHANCE = 1.5  # times √(one kernel's height × a sum) is about two standard errors of that sum
_FIRST_BATCH = 64  # peaks to refine
_INSIDE = 0.501  # of a basin's indicator. The hair between neighbours keeps them apart in any CRS.


class Prominence(NamedTuple):
    """How far a peak must stand above its saddle: a `share` of its value, and a `height`."""

    share: float = 0.0
    height: float = 0.0


class Peak(NamedTuple):
    """A mode, with its `basin`, its place in the working CRS, and its value in the map's units."""

    basin: int
    xy: Floats
    value: float


@dataclass(frozen=True)
class Relief:
    """A map whose shoulders are folded into their peaks.

    Attributes
    ----------
    raster : Raster
    mixture : Mixture
        The map's kernels of positive height, in its units and in the CRS `work`.
    work : Ground
    basins : Basins
    owners : ndarray
        The kept peak that each basin goes to, or -1.
    level : float or None
        Where all outlines are cut, if not at half of each peak.
    shortfall : float
        The share of a mode's value by which the cell that holds it may be lower.
    """

    raster: Raster
    mixture: Mixture
    work: Ground
    basins: Basins
    owners: Ints
    level: float | None
    shortfall: float

    @classmethod
    def of(
        cls,
        raster: Raster,
        mixture: Mixture,
        work: Ground,
        cells: float,
        *,
        prominence: Prominence | None,
        level: float | None,
        job: Job,
    ) -> Self:
        """Find the peaks of a map whose kernels' radius spans so many `cells`."""
        basins, mixture = find_basins(raster.values, job), mixture.without_zeros()
        heights, rises = basins.heights, basins.heights - basins.saddles
        if prominence is not None:
            kept = rises >= np.maximum(prominence.share * heights, prominence.height)
        else:
            one = least(mixture.heights) if len(mixture) else 0.0
            one *= raster.cell_size**2 if raster.units in PER_CELL else 1.0
            chance = _CHANCE * np.sqrt(one * heights)
            kept = rises >= chance.clip(_SHOULDER * heights, heights / 2)
            if level is not None:  # a shoulder that the level cuts off stands alone
                kept |= basins.saddles <= level
        shortfall = 2 / cells**2  # that of a Gaussian, half a cell's diagonal from its top
        kept &= rises > shortfall / 2 * heights  # a grid gives a ridge false peaks, but slight ones
        return cls(raster, mixture, work, basins, basins.folded(kept), level, shortfall)

    @property
    def candidates(self) -> Ints:
        """The kept peaks that are above the level."""
        kept = self.owners == np.arange(len(self.owners))
        return np.flatnonzero(kept & (self.basins.heights > (self.level or 0)))

    def owners_at(self, cells: Ints) -> Ints:
        """Return the kept peak of each cell of `Grid.cells_of`, or -1."""
        labels = np.where(cells < 0, -1, self.basins.labels.reshape(-1)[cells])
        return np.append(self.owners, -1)[labels]

    def ranked(self, candidates: Ints, job: Job) -> Iterator[Peak]:
        """Yield the modes of these kept peaks, highest first, refining no more than needed."""
        waiting: list[Peak] = []
        done = 0
        while done < len(candidates):
            batch = candidates[done : 4 * done + _FIRST_BATCH]
            waiting, done = waiting + self._refined(batch, job), done + len(batch)
            if not waiting:
                continue
            _, places, values = (np.array(each) for each in zip(*waiting, strict=True))
            waiting = [waiting[k] for k in by_height(values, places)]
            rival = self.basins.heights[candidates[done : done + 1]].sum() / (1 - self.shortfall)
            sure = np.count_nonzero(values > rival)
            yield from waiting[:sure]
            del waiting[:sure]

    def outline(self, peak: Peak) -> Any:
        """Trace the part of a peak's basin that is above the level, and joined to the peak."""
        grid, level, height = self.raster.grid, self.level, self.basins.heights[peak.basin]
        if level is None:  # one row's own radius may be so small that no cell sees its top
            level = min(peak.value, 1.5 * height) / 2
        rows, columns, own = self.basins.summit(self.raster.values, self.owners, peak.basin, level)
        row, column = divmod(self.basins.cells[peak.basin], grid.columns)

        def around_top(polygons: Shapes) -> Any:
            if len(polygons) == 1:
                return polygons[0]
            return polygons[
                shapely.distance(polygons, shapely.Point(grid.x[column], grid.y[row])).argmin()
            ]

        outline = around_top(trace(self.raster.values[rows, columns], level, grid, rows, columns))
        if own is None:
            return outline
        basin = around_top(trace(own.astype(float), _INSIDE, grid, rows, columns))
        return around_top(polygons_of(outline.intersection(basin)))

    def cell_areas(self, xy: Floats) -> Floats:
        """Return the factor that makes a value of the mixture's sum, at points of `work`."""
        grid = self.raster.grid
        if self.raster.units not in PER_CELL:
            return np.ones(len(xy))
        if grid.true_scale:
            return np.full(len(xy), grid.areas(slice(1)).item())
        return grid.ground.unit_areas(grid.place(xy, self.work)) * grid.dx * grid.dy

    def _refined(self, peaks: Ints, job: Job) -> list[Peak]:
        """Climb from the peaks' cells. Leave out any that lead away, as at the edge of a window."""
        grid, land = self.raster.grid, self._land
        rows, columns = np.divmod(self.basins.cells[peaks], grid.columns)
        starts = grid.ground.carry(np.column_stack([grid.x[columns], grid.y[rows]]), self.work)
        ends, which = ascend(land, land.whiten(starts), math.inf, job, from_afar=False)
        peaks, ends = peaks[which >= 0], ends[which[which >= 0]]
        xy = land.points(ends)
        values = land.at(ends, job).values * self.cell_areas(xy)
        stayed = self.owners_at(grid.cells_of(grid.place(xy, self.work))) == peaks
        return [Peak(*each) for each in zip(peaks[stayed], xy[stayed], values[stayed], strict=True)]

    @cached_property
    def _land(self) -> Landscape:
        return Landscape.of(self.mixture, leaf=max(len(self.mixture) // 32, 128))
