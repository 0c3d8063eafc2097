"""How often a hotspot comes back when the events are drawn again.

Any cloud of points has peaks, and a resample repeats most of them: it has the same chance clumps.
So a peak counts as back only if it again stands out by more than chance would give among all the
map's peaks.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import shapely

from spatialkde.core.arrays import Floats, take
from spatialkde.core.job import Job
from spatialkde.core.modes.climb import climb
from spatialkde.core.modes.landscape import Landscape
from spatialkde.core.sums import Mixture
from spatialkde.geo.box import Box
from spatialkde.geo.hotspots.peaks import Peak, Relief
from spatialkde.geo.polygons import Shapes
from spatialkde.geo.tiles import Tiles

_FALSE_ALARMS = 0.2  # about how many of a map's peaks would pass by chance


def stability(
    relief: Relief, peaks: Sequence[Peak], outlines: Shapes, resamples: int, seed: int, job: Job
) -> Floats:
    """Return the share of resamples in which each peak stands out, and stays in its outline."""
    if not peaks:
        return np.empty(0)
    grid, work = relief.raster.grid, relief.work
    xy = np.array([peak.xy for peak in peaks])
    extent = Box.around(relief.mixture.centres)
    kernels, repeats, errors = _nearby(relief, extent, xy, outlines)
    # The top of an island has no saddle, and is measured from the map's usual ground.
    bases = relief.basins.saddles[[peak.basin for peak in peaks]].clip(
        _usual_ground(relief, extent)
    )
    chance = math.sqrt(2 * math.log(len(relief.basins.cells) / _FALSE_ALARMS))
    needed = bases / relief.cell_areas(xy) + chance * errors
    shapely.prepare(outlines)

    def climb_again(random: np.random.Generator) -> Floats:
        drawn = replace(kernels, heights=kernels.heights * random.poisson(repeats)).without_zeros()
        if not len(drawn):
            return np.full(xy.shape, np.nan)
        land = Landscape.of(drawn, leaf=max(len(drawn) // (8 * len(xy)), 128))
        starts, found = land.whiten(xy), np.full(xy.shape, np.nan)
        # Measured before the climb, which would find the resample's own luck.
        high = land.at(starts, Job()).values > needed
        ends, which = climb(land, starts[high], math.inf, Job(), from_afar=False)
        found[high] = land.points(ends)[which]
        return found

    found = job.map(climb_again, np.random.default_rng(seed).spawn(resamples))
    x, y = grid.place(np.concatenate(found), work).reshape(resamples, -1, 2).transpose(2, 0, 1)
    return np.asarray(shapely.intersects_xy(outlines, x, y).mean(axis=0))


def _usual_ground(relief: Relief, extent: Box) -> float:
    """Return the median value amid the events, or of all the heated ground if that is more."""
    values, grid = relief.raster.values, relief.raster.grid
    box = relief.work.carry_box(extent, grid.ground)
    rows, columns = (
        (box.bottom <= grid.y) & (grid.y <= box.top),
        (box.left <= grid.x) & (grid.x <= box.right),
    )
    amid = values[rows][:, columns]
    # Amid a single cluster, that median would be the hotspot's own slope.
    wide = min(rows.sum(), columns.sum()) * grid.cell_size > 4 * relief.raster.radius
    return float(max(np.median(values[values > 0]), np.median(amid) if wide else 0))


def _nearby(
    relief: Relief, extent: Box, xy: Floats, outlines: Shapes
) -> tuple[Mixture, Floats, Floats]:
    """Return the distinct kernels that reach an outline, their repeats, and each mode's error.

    They are sorted, so that the rows' order cannot change what a seed draws.
    """
    mixture, grid = relief.mixture, relief.raster.grid
    margins = np.multiply(mixture.scale.extent, mixture.kernel.reach(1e-6) * mixture.widest)
    tiles = Tiles(mixture.centres, extent)
    reached, errors = np.zeros(len(mixture), bool), np.empty(len(xy))
    for k, outline in enumerate(outlines):
        edge = grid.ground.carry(shapely.get_coordinates(outline), relief.work)
        box = Box.around(edge).grown(*margins)
        near = tiles.around(box)
        near = near[box.holds(take(mixture.centres, near))]
        terms = take(mixture.heights, near) * np.exp(mixture.log_terms(near, xy[k]))
        reached[near], errors[k] = True, np.linalg.norm(terms)

    some = mixture[reached]
    rows = np.column_stack([some.centres, some.heights, some.stretches])
    order = np.lexsort(rows.T)
    firsts = np.flatnonzero(np.diff(rows[order], axis=0, prepend=np.nan).any(axis=1))
    return some[order[firsts]], np.diff(firsts, append=len(order)).astype(float), errors
