"""What a raster's tags say about its map. Stored files depend on this: see docs/rasters.md."""

import json
import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from spatialkde.core.arrays import Floats, significant
from spatialkde.core.bandwidth import Width
from spatialkde.core.kernels import kernel_named
from spatialkde.errors import SpatialKDEError, one_of
from spatialkde.geo.grid import Grid
from spatialkde.geo.projection import AREA_ERROR
from spatialkde.geo.raster import Raster
from spatialkde.geo.report import Report
from spatialkde.geo.smoothing import Smoothing
from spatialkde.geo.units import LABELS
from spatialkde.version import __version__

FORMAT_VERSION = 1
_VERSION_TAG = "spatialkde_format_version"


def facts_of(raster: Raster) -> dict[str, object]:
    """Return the facts that are stored with a map, as plain values."""
    return {
        _VERSION_TAG: FORMAT_VERSION,
        "spatialkde_version": __version__,
        "units": raster.units,
        "kernel": raster.kernel,
        "radius": raster.radius,
        "least_radius": raster.smoothing.least_radius,
        "bandwidth": raster.bandwidth.std.tolist(),
        "spread": raster.bandwidth.spread.tolist(),
        "method": raster.bandwidth.method,
        "cell_size": raster.cell_size,
        "true_scale": raster.grid.true_scale,
        "tolerance": raster.tolerance,
        "weighted": raster.weighted,
        "coarse": raster.coarse,
        "rows": raster.report.counts,
    }


def tags_of(raster: Raster) -> dict[str, str]:
    """Return those facts as text."""
    return as_tags(facts_of(raster))


def as_tags(facts: Mapping[str, object]) -> dict[str, str]:
    """Return words as they are, and other facts as JSON."""
    return {key: fact if isinstance(fact, str) else json.dumps(fact) for key, fact in facts.items()}


def check_version(tags: Mapping[str, str], name: str) -> None:
    """Refuse a raster whose tags this release cannot read."""
    if _VERSION_TAG not in tags:
        raise SpatialKDEError(
            f"'{name}' was not made by spatialkde, so its units and kernel are unknown. Make the "
            "map with spatialkde's own heatmap, or read this one with rasterio."
        )
    if tags[_VERSION_TAG] != str(FORMAT_VERSION):
        raise SpatialKDEError(
            f"'{name}' has format version {tags[_VERSION_TAG]}, and this release reads version "
            f"{FORMAT_VERSION}. Upgrade spatialkde."
        )


def raster_from(values: Floats, grid: Grid, tags: Mapping[str, str], name: str) -> Raster:
    """Put a map together again."""
    try:
        kernel = kernel_named(tags["kernel"]).name
        bandwidth = Width(kernel, json.loads(tags["spread"]), tags["method"])
        return Raster(
            values,
            _measured(grid, values, float(tags["cell_size"]), tags["true_scale"] == "true"),
            Smoothing(bandwidth, json.loads(tags["least_radius"])),
            one_of("units", tags["units"], LABELS),
            Report(json.loads(tags["rows"])),
            float(tags["tolerance"]),
            weighted=tags["weighted"] == "true",
            coarse=tags["coarse"] == "true",
        )
    except (KeyError, ValueError) as error:
        raise SpatialKDEError(
            f"The tags of '{name}' are damaged ({error!r}). Read its values with rasterio, or make "
            "the map again."
        ) from None


def _measured(grid: Grid, values: Floats, cell_size: float, true_scale: bool) -> Grid:
    """Believe the tags, unless the map has since been warped to another CRS, which keeps them."""
    row, column = divmod(int((values == np.fmax.reduce(values, axis=None)).argmax()), grid.columns)
    area = grid.ground.unit_areas(np.array([[grid.x[column], grid.y[row]]])).item()
    if true_scale and (grid.ground.turn or abs(area / grid.ground.metres**2 - 1) > 4 * AREA_ERROR):
        cell_size, true_scale = significant(math.sqrt(area * grid.dx * grid.dy), 4), False
    return replace(grid, cell_size=cell_size, true_scale=true_scale)
