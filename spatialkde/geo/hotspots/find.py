"""From events to ranked hotspots: map them, outline the peaks, and count what each holds."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from spatialkde.core.arrays import take
from spatialkde.core.job import Job
from spatialkde.core.modes.landscape import check_smooth
from spatialkde.errors import SpatialKDEError
from spatialkde.geo.contours import Cut, levels_of
from spatialkde.geo.events import Events
from spatialkde.geo.grid import MOST_CELLS
from spatialkde.geo.ground import Ground
from spatialkde.geo.heatmap import map_events
from spatialkde.geo.hotspots.holdings import Holding, Tally
from spatialkde.geo.hotspots.peaks import Peak, Prominence, Relief
from spatialkde.geo.plan import Plan, Request, make_plan
from spatialkde.geo.polygons import Shapes, square_metres
from spatialkde.geo.raster import Raster
from spatialkde.geo.smoothing import finest_radius
from spatialkde.geo.units import PER_CELL, in_words, round_size
from spatialkde.geo.values import COARSE, in_units, radius_in_cells

_FEWEST = 3  # events that make a hotspot, unless asked otherwise
_MANY = 1000  # peaks, past which it pays to count each basin before any is traced
_TRACEABLE = 5  # cells to a radius, to which a grid that is too coarse is divided
_MOST_TRACED = MOST_CELLS // 2


@dataclass(frozen=True)
class Search:
    """The options that choose and outline hotspots, checked. None means the default."""

    top: int | None
    min_count: int | None
    prominence: Prominence | None
    cut: Cut | None
    resamples: int
    seed: int


class Hotspots(NamedTuple):
    """Hotspots by rank: their `columns`, with areas in m², their `shapes`, and their map."""

    columns: dict[str, Any]
    shapes: Shapes
    raster: Raster


def find_hotspots(
    events: Events, request: Request, search: Search, to: Ground, job: Job
) -> Hotspots:
    """Find the events' hotspots, in the CRS `to`. The events are used up in the making."""
    check_smooth(request.kernel, request.kernel.name)
    xy, weights, source, before = events.xy, events.weights, events.ground, events.used
    plan, cells = _traceable(make_plan(events, request, job.part(0.05)), events, request)
    if not (used := events.used[before]).all():
        xy, weights = take(xy, used), take(weights, used)
    tally = Tally(source.carry(xy, to, job.part(0)), weights, to)

    searching = job.part(0.2 if search.resamples else 0.95)
    raster = map_events(events, plan, request, searching.part(0.5))
    relief = Relief.of(
        raster, in_units(plan.mixture(events), plan, request.units), plan.site.work, cells,
        prominence=search.prominence,
        level=None if search.cut is None else float(levels_of(raster, search.cut)[0]),
        job=searching.part(0.2),
    )  # fmt: skip
    found = _holding_enough(relief, events, tally, search.min_count, searching.part(0))
    chosen = list(islice(found, search.top))
    peaks, held = [peak for peak, _, _ in chosen], [holding for _, _, holding in chosen]
    outlines = np.array([outline for _, outline, _ in chosen], object)

    columns = _columns(relief, peaks, outlines, held, tally)
    if search.resamples:
        from spatialkde.geo.hotspots.stability import stability

        columns["stability"] = stability(
            relief, peaks, outlines, search.resamples, search.seed, job.part(0.75)
        )
    return Hotspots(columns, np.array([each.shape for each in held], object), raster)


def _traceable(plan: Plan, events: Events, request: Request) -> tuple[Plan, float]:
    """Divide cells that are too coarse to trace an outline on. Return the cells to a radius too."""
    cells, ground = radius_in_cells(plan.mixture(events), plan), plan.grid.ground
    if events.radii is not None:
        cells *= finest_radius(take(events.radii, events.say > 0)) / plan.smoothing.bandwidth.radius
    if cells >= COARSE - 1e-9:
        return plan, cells
    if request.units in PER_CELL:
        raise SpatialKDEError(
            f"units={request.units!r} are per cell, and cells over a third of the radius are too "
            "coarse to show a peak. Give a smaller cell_size=, or units='km2'."
        )
    parts = math.ceil(_TRACEABLE / cells)
    grid = plan.grid.divided(parts)
    if grid.rows * grid.columns > _MOST_TRACED:
        works = in_words(round_size(COARSE * plan.grid.cell_size, 1), ground).replace(",", "")
        raise SpatialKDEError(
            f"A radius of {in_words(cells * plan.grid.cell_size, ground)} is too small to outline "
            f"hotspots over so wide an area. Search a part with bounds=, or give radius={works!r}."
        )
    return replace(plan, grid=grid), cells * parts


def _holding_enough(
    relief: Relief, events: Events, tally: Tally, min_count: int | None, job: Job
) -> Iterator[tuple[Peak, Any, Holding]]:
    """Yield each `Peak` that holds enough, from the highest, with its outline and `Holding`."""
    grid, candidates, by_count = relief.raster.grid, relief.candidates, min_count is not None
    least = _FEWEST * tally.lightest if min_count is None else min_count
    if len(candidates) > _MANY:
        # Spare the tracing of basins that hold far too little. An outline strays but a hair.
        owners = 1 + relief.owners_at(grid.cells_of(grid.place(events.xy, relief.work)))
        held = np.bincount(owners, None if by_count else events.weights, len(relief.owners) + 1)[1:]
        enough = least if by_count else min(least, held[candidates[0]])
        candidates = candidates[held[candidates] >= enough / 2]

    for position, peak in enumerate(relief.ranked(candidates, job)):
        outline = relief.outline(peak)
        holding = tally.within(outline, grid.ground)
        if not (position or by_count):  # in a handful of points, the highest still counts
            least = min(least, holding.weight)
        if (holding.events if by_count else holding.weight) >= least * (1 - 1e-9):
            yield peak, outline, holding


def _columns(
    relief: Relief, peaks: list[Peak], outlines: Shapes, held: list[Holding], tally: Tally
) -> dict[str, Any]:
    modes = relief.work.carry(np.reshape([peak.xy for peak in peaks], (-1, 2)), tally.ground)
    x, y = tally.ground.unwrap(modes, tally.longitude).T
    values = np.array([peak.value for peak in peaks])
    events, weights, locations, busiest = np.reshape([each[1:] for each in held], (-1, 4)).T
    return {
        "rank": np.arange(1, len(peaks) + 1),
        "x": x,
        "y": y,
        "peak": values,
        "prominence": values - relief.basins.saddles[[peak.basin for peak in peaks]],
        "count": events.astype(np.int64),
        "weight": weights,
        "share": weights / (tally.weights.sum() or 1),
        "area": square_metres(outlines, relief.raster.grid),
        "locations": locations.astype(np.int64),
        "top_location_share": busiest / np.where(weights > 0, weights, 1),
    }
