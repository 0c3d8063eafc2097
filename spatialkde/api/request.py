"""Check a heatmap's input and options, and put them as the layers below take them."""

import os
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from spatialkde.api.bandwidth import on_the_ground
from spatialkde.api.checks import check_one_width, checked_adjust, checked_tolerance
from spatialkde.api.inputs import locate, per_row
from spatialkde.api.measures import is_real
from spatialkde.core.arrays import Floats, repeated, take
from spatialkde.core.job import Job
from spatialkde.core.kernels import Kernel, kernel_named, triangular_ending_at
from spatialkde.errors import SpatialKDEError, one_of
from spatialkde.geo.events import Events
from spatialkde.geo.grid import Grid
from spatialkde.geo.ground import Ground, ground_of, same
from spatialkde.geo.plan import Request
from spatialkde.geo.raster import Raster
from spatialkde.geo.site import Window, window_of
from spatialkde.geo.smoothing import read_width
from spatialkde.geo.units import distance, metres_in, split_unit, value_units
from spatialkde.io.columns import radius_column


def read_events(
    points: Any, *, x: Hashable, y: Hashable, crs: Any, weights: Any, radius: Any, job: Job
) -> Events:
    """Gather each event's place, weight and own radius."""
    found = locate(points, x, y, crs, job)
    if weights is None:
        weights = repeated(1.0, len(found.labels))
    else:
        weights = per_row("weights", weights, points, found.labels, positive=False)
    radii = _radii(radius, points, found.labels, found.ground)
    if found.rows is not None:
        weights = take(weights, found.rows)
        radii = None if radii is None else radii[found.rows]
    events = Events(found.xy, found.ground, weights, radii, found.labels, found.rows)
    if found.unreadable is not None:
        events.set_aside(found.unreadable, "unreadable")
    return events


def read_map(options: Mapping[str, Any], job: Job) -> tuple[Events, Request]:
    """Read all the arguments of `heatmap`."""
    of_rows = {name: options[name] for name in ("x", "y", "crs", "weights", "radius")}
    events = read_events(options["points"], **of_rows, job=job)
    return events, _read_request(events, **options)


def _read_request(
    events: Events,
    *,
    radius: Any,
    bandwidth: Any,
    adjust: Any,
    cell_size: Any,
    kernel: Any,
    decay: Any,
    weights: Any,
    units: Any,
    bounds: Any,
    like: Any,
    to_crs: Any,
    strays: Any,
    tolerance: Any,
    **_: Any,
) -> Request:
    """Check the options against each other and against the events' CRS."""
    ground, kernel = events.ground, _kernel(kernel, decay)
    check_one_width(radius, bandwidth)
    output = None if to_crs is None else ground_of(to_crs, "to_crs")
    window = None if bounds is None else window_of(bounds, ground)
    template = None if like is None else _template(like)
    if template is not None:
        clashes = {
            "cell_size": cell_size is not None,
            "bounds": bounds is not None,
            "to_crs": output is not None and not same(output, template.ground),
        }
        if clash := next((name for name, clashes in clashes.items() if clashes), None):
            raise SpatialKDEError(f"like= sets the whole grid, so leave out {clash}=.")
        output, window = template.ground, Window(template.box, template.ground)
    return Request(
        kernel=kernel,
        width=read_width(radius, on_the_ground(bandwidth, ground.crs is not None), kernel, ground)
        if events.radii is None
        else None,
        adjust=checked_adjust(adjust),
        cell_size=None if cell_size is None else distance("cell_size", cell_size, ground),
        units=value_units(units, ground),
        window=window,
        template=template,
        output=output,
        keep_strays=one_of("strays", strays, ("drop", "keep")) == "keep",
        tolerance=checked_tolerance(tolerance),
        weighted=weights is not None,
    )


def _kernel(name: Any, decay: Any) -> Kernel:
    kernel = kernel_named(name)
    if not (is_real(decay) and 0 <= decay <= 1):
        raise SpatialKDEError(
            f"decay={decay!r} must be from 0 to 1: a density is never negative, and never rises "
            "away from its point."
        )
    if decay and kernel.name != "triangular":
        raise SpatialKDEError(f"decay={decay!r} is for kernel='triangular' alone. Leave it at 0.")
    return triangular_ending_at(float(decay)) if decay else kernel


def _radii(radius: Any, points: Any, labels: pd.Index, ground: Ground) -> Floats | None:
    """Return each row's radius in metres, if `radius` is a column or has a value for each row."""
    columns = points.columns.tolist() if isinstance(points, pd.DataFrame) else []
    bare, unit = split_unit(radius)
    if name := radius_column(radius, columns, columns.__contains__):
        bare, unit, spelled = name, None if name == radius else unit, f"'{name} {{}}'"
    elif np.ndim(bare) > 0:
        spelled = "(values, '{}')"
    else:
        return None
    radii = per_row("radius", bare, points, labels, positive=True)
    return radii * metres_in(unit, ground, "radius", radii, spelled)


def _template(like: Any) -> Grid:
    if isinstance(like, Raster):
        return like.grid
    from spatialkde.io.geotiff import grid_of, read_grid

    if isinstance(like, str | os.PathLike):
        return read_grid(like)
    if all(hasattr(like, name) for name in ("transform", "crs", "height", "width")):
        return grid_of(like)
    raise SpatialKDEError(
        f"like= is a {type(like).__name__}. Give a Surface, the name of a raster file, or a "
        "raster that rasterio has open."
    )
