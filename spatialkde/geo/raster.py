"""A finished map: its values, and all that is needed to read them rightly."""

from dataclasses import dataclass

import numpy as np
from affine import Affine
from pyproj import CRS

from spatialkde.core.arrays import Floats, frozen
from spatialkde.core.bandwidth import Width
from spatialkde.geo.box import Box
from spatialkde.geo.grid import Grid
from spatialkde.geo.ground import Ground
from spatialkde.geo.report import Report
from spatialkde.geo.smoothing import Smoothing
from spatialkde.geo.units import LABELS, SQUARE_METRES, in_words


@dataclass(frozen=True, eq=False, repr=False)
class Raster:
    """The data of a `Surface`, which documents them."""

    values: Floats
    grid: Grid
    smoothing: Smoothing
    units: str
    report: Report
    tolerance: float
    weighted: bool
    coarse: bool

    def __post_init__(self) -> None:
        frozen(self.values)

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return type(self), tuple(vars(self).values())  # through __init__, so a copy is frozen too

    @property
    def transform(self) -> Affine:
        """The map from (column, row) to coordinates, as rasterio takes it."""
        return self.grid.transform

    @property
    def crs(self) -> CRS | None:
        """The map's CRS, which is not the input's where that distorts distances."""
        return self.grid.ground.crs

    @property
    def bounds(self) -> Box:
        """The outer edges in `crs`: left, bottom, right, top."""
        return self.grid.box

    @property
    def cell_size(self) -> float:
        """The side of a cell, in metres."""
        return self.grid.cell_size

    @property
    def kernel(self) -> str:
        """The kernel's name."""
        return self.bandwidth.kernel

    @property
    def bandwidth(self) -> Width:
        """The kernel's width in metres, with ``.std``, ``.matrix`` and ``.method``."""
        return self.smoothing.bandwidth

    @property
    def radius(self) -> float:
        """The kernel's radius in metres: the longest, for a matrix or a radius per row."""
        return self.bandwidth.radius

    @property
    def peak(self) -> float:
        """The greatest value."""
        return float(np.fmax.reduce(self.values, axis=None))

    @property
    def total(self) -> float:
        """What the map adds up to: the events or weight on it, unless the units are no density."""
        if self.units not in SQUARE_METRES:
            return float(np.nansum(self.values))
        grid = self.grid
        sums = (np.nansum(self.values[band] * grid.areas(band)) for band in grid.bands)
        return float(sum(sums)) / SQUARE_METRES[self.units]

    @property
    def label(self) -> str:
        """What a value means, in words, such as "events per km²"."""
        words = LABELS[self.units]
        counted = "weight" if self.weighted else "events"
        return f"{counted} {words}" if words.startswith("per") else words

    def _values_at(self, xy: Floats, ground: Ground) -> Floats:
        """Return the value of the cell that holds each point, or NaN."""
        cells = self.grid.cells_of(self.grid.place(xy, ground))
        return np.where(cells < 0, np.nan, self.values.flat[cells])

    def __repr__(self) -> str:
        grid = self.grid
        lines = {
            "values": f"{self.label}; peak {self.peak:,.6g}, total {self.total:,.6g}",
            "kernel": self.kernel_in_words,
            "grid": f"{grid.rows:,} rows × {grid.columns:,} columns, cell size "
            f"{in_words(self.cell_size, grid.ground)}",
            "crs": grid.ground.name,
            "rows": str(self.report),
        }
        if self.coarse:
            lines["note"] = (
                "coarse grid (radius under 3 cells): kernels are scaled to keep the count"
            )
        body = "".join(f"\n  {name:<7}{text}" for name, text in lines.items())
        return type(self).__name__ + body

    @property
    def kernel_in_words(self) -> str:
        """The kernel, its width, and the rule that chose the width."""

        def words(*lengths: float, between: str = " × ") -> str:
            return between.join(dict.fromkeys(in_words(x, self.grid.ground) for x in lengths))

        width = self.bandwidth
        if self.smoothing.least_radius is not None:
            radii = words(self.smoothing.least_radius, self.radius, between=" to ")
            return f"{self.kernel}, radius {radii} by row"
        rule = "" if width.method == "given" else f", chosen by {width.method!r}"
        radii = words(*width.semi_axes[::-1])
        return f"{self.kernel}, radius {radii} (bandwidth {words(*width.std)}){rule}"
