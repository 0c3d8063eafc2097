"""The map that users get, and what they can do with it."""

from __future__ import annotations

from collections.abc import Hashable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from spatialkde.api.bandwidth import METRES, Bandwidth
from spatialkde.api.inputs import locate, ranked_shapes
from spatialkde.api.progress import Progress, running
from spatialkde.core.job import Job
from spatialkde.errors import SpatialKDEError, warn
from spatialkde.geo.events import unplaced
from spatialkde.geo.ground import ground_of
from spatialkde.geo.raster import Raster
from spatialkde.io.output import FilePath
from spatialkde.io.tags import facts_of, tags_of

if TYPE_CHECKING:
    import folium
    import geopandas
    import xarray
    from matplotlib.axes import Axes
    from numpy.typing import ArrayLike


class Surface(Raster):
    """A density on a grid. It comes from `heatmap` or `open_surface`, and never changes.

    Attributes
    ----------
    values : ndarray, shape (rows, columns)
        The value at each cell's centre, north up. Empty ground is 0.
    units : str
        The `units` option, or ``"unit2"`` for a density without a CRS. `label` has it in words.
    report : Report
        What became of each input row.
    tolerance : float
        The greatest error, as a share of the density's peak, which may lie outside a window.
    weighted : bool
        Whether the values are of weights, not of events.
    coarse : bool
        Whether a radius was under 3 cells. Such a kernel's samples are scaled to keep its weight,
        which overrides `tolerance`.
    """

    @property
    def bandwidth(self) -> Bandwidth:
        """The kernel's width, in metres."""
        units = METRES if self.crs else ("", "")
        return Bandwidth.along(self.smoothing.bandwidth, ("x", "y"), units)

    def to_file(
        self,
        path: FilePath,
        *,
        overwrite: bool = True,
        workers: int | None = None,
        progress: Progress = None,
    ) -> Path:
        """Write a Cloud Optimized GeoTIFF, which `open_surface` reads back whole.

        An existing file is replaced only once the new one is complete.

        Parameters
        ----------
        path : str or path
            Ending in ``.tif`` or ``.tiff``.
        overwrite : bool
            If False, refuse to replace a file.
        workers, progress : optional
            As for `heatmap`.

        Returns
        -------
        pathlib.Path
        """
        from spatialkde.io.geotiff import check_geotiff_target, write_geotiff

        target = check_geotiff_target(path, overwrite=overwrite)
        with running("Writing", workers, progress) as job:
            write_geotiff(self, target, job)
        return target

    def at(
        self, points: Any, *, x: Hashable = None, y: Hashable = None, crs: Any = None
    ) -> pd.Series[float]:
        """Look up the cell that holds each point.

        Parameters
        ----------
        points : GeoDataFrame, GeoSeries, DataFrame, array of shape (n, 2), or one point
            Points with a CRS are carried to the map's. Others are taken to be in it.
        x, y, crs : optional
            As for `heatmap`.

        Returns
        -------
        pandas.Series
            On the points' own index; NaN for a point that is missing or off the map.
        """
        if isinstance(points, tuple | list | np.ndarray) and len(points) == 2:
            points = [points] if np.isscalar(points[0]) else points
        found = locate(points, x, y, crs, Job())
        found.refuse_multipoints()
        values = self._values_at(found.xy, found.ground_or(self.grid.ground))
        if found.ground.crs is None and self.crs and len(values) and np.isnan(values).all():
            warn(
                f"No point is on the map. They were taken to be in {self.grid.ground.name}; if "
                "they are not, give crs=."
            )
        return pd.Series(values, found.labels, name="density")

    def contours(
        self, *, mass: Any = None, area: Any = None, levels: ArrayLike | None = None
    ) -> geopandas.GeoDataFrame:
        """Outline the parts of the map that are above some levels.

        Give one of the three options, as one value or a list. The default is the `mass` of 50%,
        80% and 95%.

        Parameters
        ----------
        mass : share, optional
            Of what the map adds up to, such as 0.5 or ``"50%"``, for the least area that holds it.
        area : share or area, optional
            For the densest part of this size: a share of the map's extent, such as 0.02, or an
            area such as ``"2 km2"``, ``"50 ha"`` or ``"1 mi2"``.
        levels : float, optional
            In the map's units.

        Returns
        -------
        geopandas.GeoDataFrame
            In the map's CRS, a row for each level that any cell is above: its ``level``, ``mass``
            and ``area_km2`` (``area_unit2`` without a CRS), and all its polygons as one geometry.
        """
        import geopandas

        from spatialkde.api.cuts import area_column, read_cut
        from spatialkde.geo.contours import USUAL_CUT, make_contours

        ground = self.grid.ground
        found = make_contours(
            self, read_cut(ground, mass=mass, area=area, levels=levels) or USUAL_CUT
        )
        columns = {"level": found.levels, "mass": found.masses} | area_column(found.areas, ground)
        table = geopandas.GeoDataFrame(columns, geometry=found.shapes, crs=self.crs)
        table.attrs = facts_of(self)
        return table

    def to_xarray(self) -> xarray.DataArray:
        """Return the map with cell centres as ``y`` and ``x``, and its CRS as rioxarray reads it.

        Returns
        -------
        xarray.DataArray
        """
        try:
            import xarray
        except ImportError:
            raise ImportError("to_xarray() needs xarray: pip install xarray") from None

        place = self.crs.to_cf() if self.crs else {}
        place["GeoTransform"] = " ".join(map(repr, self.transform.to_gdal()))
        coordinates = {"y": self.grid.y, "x": self.grid.x, "spatial_ref": ((), 0, place)}
        about = tags_of(self) | {"long_name": self.label, "grid_mapping": "spatial_ref"}
        # CF's `units` is what a value is measured in, where ours names the area that it is per.
        about["units"] = _CF_UNITS.get(self.units, "1")
        return xarray.DataArray(self.values.copy(), coordinates, ("y", "x"), "density", about)

    def plot(
        self,
        ax: Axes | None = None,
        *,
        hotspots: geopandas.GeoDataFrame | None = None,
        colorbar: bool = True,
        scalebar: bool = True,
        **style: Any,
    ) -> Axes:
        """Draw the map in its own CRS, with empty ground transparent.

        Parameters
        ----------
        ax : matplotlib Axes, optional
            By default, those of a new figure.
        hotspots : GeoDataFrame, optional
            From `hotspots`, in any CRS, to be outlined. The first 50 are numbered.
        colorbar, scalebar : bool
        **style
            For ``imshow``, such as `cmap`, `vmax`, `norm` or `alpha`.

        Returns
        -------
        matplotlib Axes
        """
        from matplotlib.transforms import Bbox

        from spatialkde.plot.raster import draw, draw_hotspots, figure_options

        hotspots = None if hotspots is None else ranked_shapes(hotspots)
        if ax is None:
            from matplotlib import pyplot

            ax = pyplot.figure(**figure_options(self)).add_subplot()
        elif ax.has_data() and not ax.dataLim.overlaps(Bbox.from_extents(*self.bounds)):
            warn(
                f"The map is in {self.grid.ground.name}, far from what these Axes already show. "
                "Draw other layers with .to_crs(surface.crs), or make the map with to_crs=."
            )
        draw(self, ax, colorbar=colorbar, scalebar=scalebar, **style)
        if hotspots is not None:
            draw_hotspots(self, hotspots, ax)
        return ax

    def explore(
        self,
        hotspots: geopandas.GeoDataFrame | None = None,
        *,
        points: Any = None,
        tiles: Any = True,
        title: str = "",
    ) -> folium.Map:
        """Make an interactive map, which shows in a notebook and has ``.save("map.html")``.

        Parameters
        ----------
        hotspots : GeoDataFrame, optional
            From `hotspots`. Each one's pop-up has its columns, those that you added too.
        points : GeoDataFrame, GeoSeries, DataFrame or array, optional
            Up to 100,000 points to mark, as `at` takes them. Without this the page holds none,
            and with it only their places.
        tiles : str, bool or folium.TileLayer
            The base map: a name from xyzservices, or an address with ``{z}``, ``{x}`` and ``{y}``.
            By default OpenStreetMap, with Esri's to switch to. None asks no server for any.
        title : str

        Returns
        -------
        folium.Map
        """
        from spatialkde.plot.web import MOST_POINTS, web_map

        if points is not None and self.crs:
            found = locate(points, None, None, None, Job())
            if len(found.xy) > MOST_POINTS:
                raise SpatialKDEError(
                    f"points= has {len(found.xy):,} points, and a page can show {MOST_POINTS:,}. "
                    "Give a sample of them."
                )
            points = found.ground_or(self.grid.ground).carry(found.xy, ground_of(4326))
            points = points[~unplaced(points)]
        hotspots = None if hotspots is None else ranked_shapes(hotspots)
        return web_map(self, hotspots, points, tiles, str(title))


_CF_UNITS = {"km2": "km-2", "m2": "m-2", "ha": "ha-1", "mi2": "mi-2"}


def open_surface(path: FilePath) -> Surface:
    """Read a map that `Surface.to_file` or the command line wrote.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    Surface
        Its report has the counts of rows, but not their labels.
    """
    from spatialkde.io.geotiff import read_geotiff

    return Surface(**vars(read_geotiff(path)))
