"""The axes of a sample: how users' values, widths and bounds become floats, and come back."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Literal

import numpy as np
import pandas as pd

from spatialkde.api.bandwidth import Bandwidth
from spatialkde.api.measures import Measure
from spatialkde.api.per_axis import Ends, is_list, per_axis, read_domain, read_ends
from spatialkde.core.arrays import Floats
from spatialkde.core.bandwidth import Sample, Width, checked_covariance
from spatialkde.core.bandwidth.selectors import SELECTORS, Selection, default_selector, select
from spatialkde.core.estimators.domain import Domain
from spatialkde.core.job import Job
from spatialkde.core.kernels import Kernel
from spatialkde.errors import SpatialKDEError, TooLittleError, one_of


@dataclass(frozen=True)
class Space:
    """Axes of numbers or of time.

    Attributes
    ----------
    names : tuple
        The columns' names, or for an array their positions.
    measures : tuple of Measure
    form : {"array", "series", "frame"}
        What the data came as, and so what rows go back as.
    """

    names: tuple[Hashable, ...]
    measures: tuple[Measure, ...]
    form: Literal["array", "series", "frame"]
    on_the_ground: ClassVar[bool] = False

    @property
    def per(self) -> float:
        """The size of the unit that densities are given per, in the axes' own."""
        return 1.0

    @property
    def unit(self) -> str:
        """That unit in words, as in "per day", if it has a name."""
        return " ".join(f"per {measure.unit}" for measure in self.measures if measure.unit)

    @cached_property
    def units(self) -> tuple[str, ...]:
        """Each axis's unit of length, if it has a name."""
        return tuple(f"{measure.unit}s" if measure.unit else "" for measure in self.measures)

    @property
    def default_selector(self) -> str:
        """What chooses a width unasked."""
        return default_selector(len(self.names))

    @property
    def crs(self) -> Any:
        """The CRS of a grid's axes."""
        return None

    def in_words(self, axis: int) -> str:
        """Name an axis at the start of a message."""
        return axis_in_words(self.names[axis], self.form, len(self.names))

    def read(self, x: Any, what: str = "x") -> tuple[Floats, tuple[int, ...]]:
        """Return points of shape (m, d), and the shape that their results take."""
        d = len(self.names)
        if isinstance(x, pd.DataFrame):
            x = self._own_columns(x, what)
            columns = [x.iloc[:, axis] for axis in range(d)]
            return self._stacked(columns, what), (len(x),)
        if d == 1:
            places = self.measures[0].read(x, what)
            column = places.ndim == 2 and places.shape[1] == 1
            return places.reshape(-1, 1), places.shape[:1] if column else places.shape

        if isinstance(x, pd.Series) and set(self.names) <= set(x.index):
            x = x.reindex(list(self.names))  # one row of a frame
        timed = any(measure.unit for measure in self.measures)
        array = np.array(x, object) if timed else Measure().read(x, what)
        if array.shape == (0,):
            array = array.reshape(0, d)
        if array.shape[-1:] != (d,):
            fix = " Transpose it." if array.ndim == 2 and len(array) == d else ""
            raise SpatialKDEError(
                f"{what} has shape {array.shape}, and the density needs (m, {d}): a row of {d} "
                f"coordinates for each point.{fix}"
            )
        rows = array.reshape(-1, d)
        return self._stacked(list(rows.T), what) if timed else rows, array.shape[:-1]

    def rows(self, points: Floats) -> Any:
        """Return points in the form that the data came in."""
        columns = self.axes(list(points.T))
        if self.form == "frame":
            return pd.DataFrame(dict(enumerate(columns))).set_axis(list(self.names), axis=1)
        if self.form == "series":
            return pd.Series(columns[0], name=self.names[0])
        return np.asarray(columns[0]) if len(columns) == 1 else np.column_stack(columns)

    def table(self, points: Floats) -> pd.DataFrame:
        """Return points as a frame."""
        table = pd.DataFrame(self.rows(points))
        return table.set_axis(["value"], axis=1) if self.names == (None,) else table

    def axes(self, nodes: list[Floats]) -> tuple[Any, ...]:
        """Return places along each axis in that axis's own type."""
        return tuple(m.write(axis) for m, axis in zip(self.measures, nodes, strict=True))

    def bounds(self, bounds: Any) -> list[Ends]:
        """Read a grid's extent."""
        return read_ends("bounds", bounds, self.names, self.measures)

    def domain(self, support: Any, period: Any) -> Domain:
        """Read where the density lives."""
        return read_domain(support, period, self.names, self.measures)

    def width(
        self, radius: Any, bandwidth: Any, kernel: Kernel, product: bool
    ) -> Width | str | None:
        """Return the width that one of the two options gives, or any selector that it names."""
        argument, value = ("radius", radius) if bandwidth is None else ("bandwidth", bandwidth)
        if value is None:
            return None
        if isinstance(value, str) and value[:1].isalpha():
            return one_of(argument, value, SELECTORS)
        if isinstance(value, Bandwidth):
            return self._adopted(argument, value).for_kernel(kernel.name, product=product)
        if isinstance(value, pd.DataFrame) or (is_list(value) and any(map(is_list, value))):
            return Width.from_matrix(
                self._covariance(argument, value), kernel.name, product=product
            )

        lengths = np.empty(len(self.names))
        for axis, length in enumerate(per_axis(argument, value, self.names)):
            if length is None:
                raise SpatialKDEError(
                    f"{argument}= has no width for {self.names[axis]!r}. Give one."
                )
            lengths[axis] = self.measures[axis].length(argument, length)
        if argument == "radius":
            return Width.from_radius(lengths, kernel.name, len(lengths), product=product)
        return Width.from_std(lengths, kernel.name, product=product)

    def select(self, sample: Sample, selection: Selection, job: Job) -> Width:
        """Choose a width."""
        for axis, (low, high) in enumerate(sample.box):
            if low == high:
                where = " round its period" * bool(
                    np.broadcast_to(sample.periods, len(self.names))[axis]
                )
                raise TooLittleError(
                    f"{self.in_words(axis)} has only one distinct value{where}, from which no "
                    "width can be chosen. Give one with bandwidth=."
                )
        return select(sample, selection, job)

    def marginal(self, axes: list[int]) -> "Space":
        """Return the space of these axes alone."""
        names = [self.names[axis] for axis in axes] if self.form != "array" else range(len(axes))
        form = "series" if self.form == "frame" and len(axes) == 1 else self.form
        measures = tuple(self.measures[axis] for axis in axes)
        return replace(self, names=tuple(names), measures=measures, form=form)

    def as_numbers(self) -> "Space":
        """Return the same axes, for plain numbers."""
        return Space(self.names, (Measure(),) * len(self.names), self.form)

    def _adopted(self, argument: str, width: Bandwidth) -> Bandwidth:
        """Put another estimate's width in the order of these axes, or refuse it."""
        if self.form == "frame" and self.names != width.names and {*self.names} == {*width.names}:
            width = width.marginal([width.names.index(name) for name in self.names])
        if len(width.spread) != len(self.names) or width.units not in ((), self.units):
            raise SpatialKDEError(
                f"{argument}={width!r} was made for other axes than the data's. Give a width in "
                "their own number and units."
            )
        return width

    def _own_columns(self, frame: pd.DataFrame, what: str) -> pd.DataFrame:
        """Take a frame's columns by name, or by position if the data had no names."""
        if self.form != "array" and set(self.names) <= set(frame.columns):
            frame = frame[list(self.names)]
        elif self.form == "frame":
            raise SpatialKDEError(
                f"{what} must have the columns {list(self.names)}. To go by position, pass its "
                ".to_numpy()."
            )
        if frame.shape[1] != len(self.names):
            raise SpatialKDEError(
                f"{what} has {frame.shape[1]} columns, and the density has {len(self.names)}."
            )
        return frame

    def _stacked(self, columns: list[Any], what: str) -> Floats:
        pairs = zip(self.measures, columns, strict=True)
        return np.column_stack([measure.read(column, what) for measure, column in pairs])

    def _covariance(self, argument: str, value: Any) -> Floats:
        d = len(self.names)
        if isinstance(value, pd.DataFrame) and set(value.index) == set(value) == set(self.names):
            value = value.loc[list(self.names), list(self.names)]
        matrix = Measure().read(value, f"{argument}=")
        if argument == "radius" or matrix.shape != (d, d):
            raise SpatialKDEError(
                f"{argument}= has shape {matrix.shape}. Give one width, one for each axis, or as "
                f"bandwidth= a {d} × {d} covariance."
            )
        if any(measure.unit for measure in self.measures):
            raise SpatialKDEError(
                "bandwidth= is a matrix of plain numbers, which have no unit of time. Give a "
                "width for each axis, or another estimate's .bandwidth."
            )
        return checked_covariance(matrix)


def axis_in_words(name: Hashable, form: str, dimensions: int) -> str:
    """Name an axis at the start of a message."""
    if name is None or (form == "array" and dimensions == 1):
        return "The sample"
    return f"Column {name}" if form == "array" else f"The column {name!r}"
