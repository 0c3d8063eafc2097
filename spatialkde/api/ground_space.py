"""The axes of points on the ground: metres in a plane where distances are true."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from spatialkde.api.bandwidth import METRES, on_the_ground
from spatialkde.api.inputs import locate
from spatialkde.api.measures import Measure
from spatialkde.api.per_axis import Ends
from spatialkde.api.space import Space
from spatialkde.core.arrays import Floats
from spatialkde.core.bandwidth import Sample, Width
from spatialkde.core.bandwidth.selectors import Selection
from spatialkde.core.estimators.domain import Domain
from spatialkde.core.job import Job
from spatialkde.core.kernels import Kernel
from spatialkde.errors import SpatialKDEError
from spatialkde.geo.ground import Ground
from spatialkde.geo.site import window_of
from spatialkde.geo.smoothing import MAP_SELECTOR, read_width, select_width
from spatialkde.geo.units import LABELS, SQUARE_METRES, value_units


@dataclass(frozen=True)
class GroundSpace(Space):
    """Points that came in the CRS `source`, and are summed in `work`, with densities per `area`."""

    source: Ground
    work: Ground
    area: str
    on_the_ground: ClassVar[bool] = True

    @classmethod
    def of(cls, source: Ground, work: Ground, units: Any) -> "GroundSpace":
        """Check the `units` option, and make the space."""
        area = value_units("km2" if units is None else units, source)
        if area not in SQUARE_METRES:
            raise SpatialKDEError(
                f"units={units!r} is for a heatmap's cells. Give 'km2', 'm2', 'ha' or 'mi2'."
            )
        return cls(("x", "y"), (Measure(), Measure()), "frame", source, work, area)

    @property
    def per(self) -> float:
        """The square metres in the area that densities are given per."""
        return SQUARE_METRES[self.area]

    @property
    def unit(self) -> str:
        """That area in words."""
        return LABELS[self.area]

    @cached_property
    def units(self) -> tuple[str, ...]:
        """Metres, if there is a CRS."""
        return METRES if self.crs else ("", "")

    @property
    def default_selector(self) -> str:
        """What chooses a width unasked."""
        return MAP_SELECTOR

    @property
    def crs(self) -> Any:
        """The CRS of a grid's axes."""
        return self.work.crs

    def read(self, x: Any, what: str = "x") -> tuple[Floats, tuple[int, ...]]:
        """Return points in metres. Plain coordinates are taken to be in the data's own CRS."""
        if hasattr(x, "geom_type") and isinstance(x.geom_type, str):
            points, _ = self.read([x], what)
            return points, ()
        if isinstance(x, tuple | list | np.ndarray) and len(x) and np.asarray(x[0]).dtype != object:
            xy, shape = super().read(x, what)
            ground = self.source
        else:
            found = locate(x, None, None, None, Job())
            found.refuse_multipoints()
            xy, shape, ground = found.xy, (len(found.xy),), found.ground_or(self.source)
        return ground.carry(xy, self.work) * self.work.metres, shape

    def rows(self, points: Floats) -> Any:
        """Return points as geometries in the data's own CRS."""
        import geopandas

        xy = self.work.carry(points / self.work.metres, self.source)
        return geopandas.GeoSeries.from_xy(*xy.T, crs=self.source.crs, index=pd.RangeIndex(len(xy)))

    def table(self, points: Floats) -> pd.DataFrame:
        """Return points as a GeoDataFrame, with their coordinates."""
        places = self.rows(points)
        table: pd.DataFrame = places.get_coordinates().set_geometry(places)
        return table

    def axes(self, nodes: list[Floats]) -> tuple[Any, ...]:
        """Return places along each axis, in the working CRS."""
        return tuple(axis / self.work.metres for axis in nodes)

    def bounds(self, bounds: Any) -> list[Ends]:
        """Read a grid's extent, as `heatmap` does."""
        if bounds is None:
            return super().bounds(None)
        box = self.source.carry_box(window_of(bounds, self.source).box, self.work)
        left, bottom, right, top = (edge * self.work.metres for edge in box)
        return [(left, right), (bottom, top)]

    def domain(self, support: Any, period: Any) -> Domain:
        """Refuse any ends, as the plane's axes are not the user's."""
        if support is not None or period is not None:
            raise SpatialKDEError(
                "support= and period= are for columns, and these are points on the ground. Leave "
                "them out, or name plain coordinates with columns=."
            )
        return super().domain(None, None)

    def width(self, radius: Any, bandwidth: Any, kernel: Kernel, product: bool) -> Width | str:
        """Read a width as `heatmap` does."""
        bandwidth = on_the_ground(bandwidth, self.crs is not None)
        return read_width(radius, bandwidth, kernel, self.source, product=product)

    def select(self, sample: Sample, selection: Selection, job: Job) -> Width:
        """Choose a width as `heatmap` does."""
        xy, span = sample.points / self.work.metres, float(np.hypot(*np.ptp(sample.box, axis=1)))
        return select_width(selection, xy, sample.weights, span=span, ground=self.work, job=job)

    def marginal(self, axes: list[int]) -> Space:
        """Return the space of these axes alone, in plain metres."""
        return self.as_numbers().marginal(axes)
