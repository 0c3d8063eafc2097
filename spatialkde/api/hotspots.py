"""The hotspot calls, which the accessors and the command line share.

Their imports wait for the first call, so that ``import spatialkde`` loads neither numba nor PROJ.
"""

from __future__ import annotations

from collections.abc import Hashable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import geopandas
    import pandas as pd


def hotspots(
    points: Any,
    /,
    *,
    top: int | None = 20,
    min_count: int | None = None,
    prominence: float | str | None = None,
    mass: float | str | None = None,
    area: float | str | None = None,
    bootstrap: int = 0,
    seed: int = 0,
    **options: Any,
) -> geopandas.GeoDataFrame:
    """Rank the places where the density of points peaks, and outline each.

    An outline is the part of a mode's basin that is above half its peak, and joined to it.

    Parameters
    ----------
    points : GeoDataFrame, GeoSeries, DataFrame or array of shape (n, 2)
        As for `heatmap`. The accessor passes its own frame.
    top : int or None
        How many to list at most. None lists all.
    min_count : int, optional
        The fewest events that an outline must cover. By default it must hold the weight of three
        (of the lightest), or as much as the highest hotspot does.
    prominence : float or str, optional
        How far a peak must stand above its saddle toward a higher one: a height in the map's
        units, or a share of the peak such as ``"25%"``. Others are folded into their neighbours.
        By default it is two standard errors, but from 10% to 50%.
    mass, area : float or str, optional
        Cuts all hotspots at one level, that of `Surface.contours` with the same option.
    bootstrap : int
        How many times to draw the events again, for the column ``stability``.
    seed : int
        For those draws.
    **options
        Those of `heatmap`. The kernel must be smooth: any but the uniform, triangular and
        exponential. `to_crs` chooses the CRS of the result.

    Returns
    -------
    geopandas.GeoDataFrame
        A polygon for each hotspot, highest first, in the input's CRS. The columns are:

        ``rank``
            From 1.
        ``x``, ``y``, ``peak``
            The mode, and the density there.
        ``prominence``
            Its height above the saddle toward a higher peak.
        ``count``, ``weight``, ``share``
            The events that the polygon covers, their weight, and its share of all that is used.
        ``area_km2``
            Without a CRS, ``area_unit2``.
        ``locations``, ``top_location_share``
            The distinct places in it, and the share of its weight that is at the busiest. Near 1,
            the hotspot is one address.
        ``stability``
            With `bootstrap`, the share of resamples in which it again stands clear of chance.

    Warns
    -----
    SpatialKDEWarning
        Once, if rows were set aside. ``.attrs["rows"]`` counts them.

    Examples
    --------
    >>> import spatialkde
    >>> docks = spatialkde.datasets.london_cycle_hire()
    >>> docks.kde.hotspots(radius="500 m", weights="nbikes", top=3)["rank"].tolist()
    [1, 2, 3]
    """
    choices = {name: value for name, value in locals().items() if name != "options"}
    from spatialkde.api.hotspot_table import search_hotspots

    return search_hotspots(choices | options)[0]


def label(
    points: Any,
    hotspots: geopandas.GeoDataFrame,
    *,
    x: Hashable = None,
    y: Hashable = None,
    crs: Any = None,
) -> pd.Series[int]:
    """Say which hotspot covers each row.

    Parameters
    ----------
    points : GeoDataFrame, GeoSeries, DataFrame or array of shape (n, 2)
        Those that the hotspots were found in, or any others. The accessor passes its own frame.
    hotspots : GeoDataFrame
        From `hotspots`, or from its file.
    x, y, crs : optional
        As for `heatmap`. Points that have no CRS are taken to be in the hotspots'.

    Returns
    -------
    pandas.Series
        The hotspot's ``rank``, or missing, on the rows' own index. A multipoint has its best.
    """
    from spatialkde.api.hotspot_table import label_rows

    return label_rows(points, hotspots, x, y, crs)
