"""Check the options of `hotspots`, make its table, and label rows from such a table."""

import inspect
import math
import sys
from collections.abc import Hashable
from typing import Any

import geopandas
import numpy as np
import pandas as pd

from spatialkde.api.checks import checked_whole
from spatialkde.api.cuts import amount, area_column, read_cut
from spatialkde.api.heatmap import heatmap
from spatialkde.api.hotspots import hotspots
from spatialkde.api.inputs import locate, ranked_shapes
from spatialkde.api.measures import is_real
from spatialkde.api.progress import running
from spatialkde.api.request import read_map
from spatialkde.api.surface import Surface
from spatialkde.core.job import Job
from spatialkde.errors import SpatialKDEError, suggest
from spatialkde.geo.box import Box
from spatialkde.geo.ground import Ground, ground_of
from spatialkde.geo.hotspots.find import Search, find_hotspots
from spatialkde.geo.hotspots.peaks import Prominence
from spatialkde.geo.tiles import Tiles
from spatialkde.io.tags import facts_of

_MOST_RESAMPLES = 100_000
_DEFAULTS = {
    name: each.default
    for call in (hotspots, heatmap)
    for name, each in inspect.signature(call).parameters.items()
    if each.kind == each.KEYWORD_ONLY
}


def search_hotspots(arguments: dict[str, Any]) -> tuple[geopandas.GeoDataFrame, Surface]:
    """Do as `hotspots` with these arguments, and return the map that they were found on too."""
    if unknown := [name for name in arguments if name not in {"points", *_DEFAULTS}]:
        raise SpatialKDEError(f"{unknown[0]}= is not an option. {suggest(unknown[0], _DEFAULTS)}")
    options = _DEFAULTS | arguments
    with running("Hotspots", options["workers"], options["progress"]) as job:
        events, request = read_map(options, job.part(0.05))
        search = _read_search(events.ground, **options)
        to = events.ground if options["to_crs"] is None else ground_of(options["to_crs"])
        found = find_hotspots(events, request, search, to, job.part(0.95))

    columns: dict[str, Any] = {}
    for name, values in found.columns.items():
        columns |= area_column(values, to) if name == "area" else {name: values}
    table = geopandas.GeoDataFrame(columns, geometry=found.shapes, crs=to.crs)
    table.attrs = facts_of(found.raster)
    return table, Surface(**vars(found.raster))


def _read_search(
    ground: Ground,
    *,
    top: Any,
    min_count: Any,
    prominence: Any,
    mass: Any,
    area: Any,
    bootstrap: Any,
    seed: Any,
    **_: Any,
) -> Search:
    cut = read_cut(ground, mass=mass, area=area)
    if cut is not None and len(cut.amounts) > 1:
        raise SpatialKDEError("Hotspots are cut at one level, so give one mass= or one area=.")
    resamples = checked_whole(
        "bootstrap", 0 if bootstrap is None else bootstrap, 0, _MOST_RESAMPLES
    )
    return Search(
        top=None if top is None else min(checked_whole("top", top, 1), sys.maxsize),
        min_count=None if min_count is None else checked_whole("min_count", min_count, 0),
        prominence=None if prominence is None else _read_prominence(prominence),
        cut=cut,
        resamples=resamples,
        seed=checked_whole("seed", seed, 0),
    )


def _read_prominence(value: Any) -> Prominence:
    number, unit = amount(value)
    if not (is_real(number) and 0 <= number <= {"": math.inf, "%": 1}.get(unit, -1)):
        raise SpatialKDEError(
            f"prominence={value!r} is not a height. Give one in the map's units, or a share of "
            "each peak such as '25%'."
        )
    return Prominence(share=number) if unit else Prominence(height=float(number))


def label_rows(points: Any, table: Any, x: Hashable, y: Hashable, crs: Any) -> "pd.Series[int]":
    """Do as `label`."""
    table, found = ranked_shapes(table), locate(points, x, y, crs, Job())
    table = table.sort_values("rank")
    ground, best = ground_of(table.crs), np.full(len(found.labels), -1)
    if len(table):
        box = Box(*table.total_bounds)
        xy = found.ground_or(ground).carry(found.xy, ground)
        tiles = Tiles(ground.unwrap(xy, (box.left + box.right) / 2), box)
        for position in reversed(range(len(table))):
            members = tiles.covered_by(table.geometry.array[position])
            best[members if found.rows is None else found.rows[members]] = position
    ranks = table["rank"].convert_dtypes().array.take(best, allow_fill=True)
    return pd.Series(ranks, found.labels, name="hotspot")
