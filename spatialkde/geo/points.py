"""The one place where geometry becomes coordinates."""

from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from spatialkde.core.arrays import Floats, Ints, chunks
from spatialkde.core.job import Job
from spatialkde.errors import SpatialKDEError

_TASK = 1 << 16  # geometries
_POINT, _MULTIPOINT = shapely.GeometryType.POINT, shapely.GeometryType.MULTIPOINT


def coordinates(geometries: NDArray[Any], job: Job) -> tuple[Floats, Ints | None]:
    """Return x and y of each point, with NaN for a missing or empty geometry.

    Returns
    -------
    xy : ndarray, shape (n, 2)
    rows : ndarray or None
        Where there are multipoints, the row that each point came from, in rising order.
    """
    xy = np.empty((len(geometries), 2))
    kinds = np.empty(len(geometries), np.int8)

    def read(part: slice) -> None:
        # A point's bounds are its coordinates, and the quickest way that shapely has to them.
        with np.errstate(invalid="ignore"):  # NaN is reported later, with its row
            xy[part] = shapely.bounds(geometries[part])[:, :2]
        kinds[part] = shapely.get_type_id(geometries[part])

    try:
        job.map(read, chunks(len(geometries), _TASK))
    except TypeError:
        raise SpatialKDEError(
            f"The points hold {geometries[~shapely.is_valid_input(geometries)][0]!r}, and must be "
            "geometries. Text such as 'POINT (1 2)' is read by GeoSeries.from_wkt."
        ) from None
    others = np.flatnonzero(kinds > _POINT)
    others = others[~shapely.is_empty(geometries[others])]
    if not len(others):
        return xy, None

    if len(wrong := others[kinds[others] != _MULTIPOINT]):
        raise SpatialKDEError(
            f"A heatmap needs points, but {len(wrong):,} of {len(geometries):,} rows are not: the "
            f"first is a {geometries[wrong[0]].geom_type}. Map their centroids instead "
            "(gdf.centroid in GeoPandas, Centroids in QGIS)."
        )
    parts = np.ones(len(geometries), np.int64)
    parts[others] = shapely.get_num_coordinates(geometries[others])
    rows = np.repeat(np.arange(len(geometries)), parts)
    xy = xy[rows]
    xy[np.isin(rows, others, kind="table")] = shapely.get_coordinates(geometries[others])
    return xy, rows
