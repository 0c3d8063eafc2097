"""The heatmap call, which the accessors and the command line share."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from spatialkde.api.bandwidth import Bandwidth
    from spatialkde.api.surface import Surface


def heatmap(
    points: Any,
    *,
    x: Hashable = None,
    y: Hashable = None,
    crs: Any = None,
    radius: ArrayLike | tuple[ArrayLike, str] | None = None,
    bandwidth: ArrayLike | tuple[ArrayLike, str] | Bandwidth | None = None,
    adjust: float = 1.0,
    cell_size: float | str | None = None,
    kernel: str = "quartic",
    decay: float = 0.0,
    weights: ArrayLike | None = None,
    units: str = "km2",
    bounds: Sequence[float] | ArrayLike | None = None,
    like: Any = None,
    to_crs: Any = None,
    strays: str = "drop",
    tolerance: float = 1e-5,
    workers: int | None = None,
    progress: bool | Callable[[float], object] | None = None,
) -> Surface:
    """Map the density of points.

    Distances are on the ground, whatever the CRS: a number of metres, or text such as
    ``"0.5 km"`` or ``"800 ft"``. Without a CRS they are plain coordinate units.

    Parameters
    ----------
    points : GeoDataFrame, GeoSeries, DataFrame or array of shape (n, 2)
        Each part of a multipoint is an event. The accessor passes its own frame.
    x, y : str, optional
        A frame's coordinate columns. By default its geometry is used, or else columns with the
        usual names. Longitude and latitude imply EPSG:4326.
    crs : optional
        What plain coordinates are in: an EPSG code, or anything else that pyproj takes.
    radius : distance, str or array, optional
        Where the kernel ends. It may instead name a selector (``"blocks"``, the default, or any of
        `select_bandwidth`), name a column, or hold a value for each row. The last two take a unit
        as ``"column ft"`` and ``(values, "ft")``.
    bandwidth : distance, pair of distances, 2 × 2 matrix or str, optional
        In place of `radius`: the kernel's standard deviation, one for each axis, its covariance,
        or a selector.
    adjust : float
        A factor on the width, however that is set.
    cell_size : distance, optional
        By default a round size near a tenth of the radius, coarser if the grid would pass 25
        million cells. A grid past 250 million is refused.
    kernel : str
        ``"quartic"``, ``"epanechnikov"``, ``"triweight"``, ``"tricube"``, ``"triangular"``,
        ``"cosine"``, ``"uniform"``, ``"gaussian"`` or ``"exponential"``.
    decay : float
        For the triangular kernel, its height at the rim as a share of its centre's, as in QGIS.
    weights : str or array, optional
        A column, or a number for each row, none negative.
    units : str
        Events (or weight) per ``"km2"``, ``"m2"``, ``"ha"`` or ``"mi2"``; ``"count"`` per cell;
        ``"probability"``, each cell's share of the total; or ``"raw"``, QGIS's unscaled sum.
    bounds : (left, bottom, right, top), optional
        The extent to map, in the input's coordinates. It is widened to whole cells.
    like : Surface, path or rasterio dataset, optional
        A raster whose grid and CRS the map takes.
    to_crs : optional
        The map's CRS. By default it is the input's, or a local one if that distorts distances.
    strays : {"drop", "keep"}
        What to do with the odd row far from all the rest.
    tolerance : float
        The greatest error, as a share of the peak. 0 gives the plain sum to round-off.
    workers : int, optional
        Threads; by default one for each core. They never change the result.
    progress : bool or callable, optional
        Whether to show a bar, or a function to tell the share that is done. By default long work
        shows a bar on a terminal or in a notebook.

    Returns
    -------
    Surface

    Raises
    ------
    SpatialKDEError
        If the input or an option cannot give a sound map.

    Warns
    -----
    SpatialKDEWarning
        Once, if rows were set aside. ``surface.report`` has them.

    Examples
    --------
    >>> import spatialkde
    >>> docks = spatialkde.datasets.london_cycle_hire()
    >>> round(docks.kde.heatmap(radius="500 m").total)
    742
    """
    options = dict(locals())
    # Imported here, so that `import spatialkde` loads neither numba nor PROJ.
    from spatialkde.api.progress import running
    from spatialkde.api.request import read_map
    from spatialkde.api.surface import Surface
    from spatialkde.geo.heatmap import make_heatmap

    with running("Heatmap", workers, progress) as job:
        events, request = read_map(options, job.part(0.05))
        return Surface(**vars(make_heatmap(events, request, job.part(0.95))))
