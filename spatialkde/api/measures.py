"""How one column's values become floats and come back: as numbers, durations or instants."""

import datetime
import numbers
import re
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from pandas.api import types

from spatialkde.core.arrays import Floats
from spatialkde.errors import SpatialKDEError

DAY = pd.Timedelta(np.timedelta64(86_400, "s"))
"""The unit of time, whatever a column's own resolution."""

_NUMERIC = {"integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty"}
_RESOLUTIONS = ("s", "ms", "us", "ns")
_LONGEST_IN_NANOSECONDS = 1.5e18  # about 50 years; a grid around more could overflow
_CLOCK = re.compile(r"\s*\d\d?:\d\d(:\d\d(\.\d+)?)?\s*")
_LEAST_TICKS = 1e6  # across the data, so that rounding to a tick never shows in a result


@dataclass(frozen=True)
class Measure:
    """Plain numbers."""

    unit: ClassVar[str | None] = None

    def read(self, values: Any, what: str) -> Floats:
        """Return places on the axis, in the shape given, with NaN for those that are missing."""
        if isinstance(values, pd.Series | pd.Index | pd.api.extensions.ExtensionArray):
            values = pd.Series(values, copy=False)
            measure, floats = measured(values, what)
            if type(measure) is Measure:
                return floats
        elif (array := _array(values, what)).dtype.kind in "fiub":
            return np.asarray(array, np.float64)
        elif array.dtype == object:
            return self.read(pd.Series(array.ravel()), what).reshape(array.shape)
        raise SpatialKDEError(f"{what} must be numbers, as the data are, and not {_first(values)}.")

    def length(self, argument: str, value: Any) -> float:
        """Return a width or a period."""
        number = value[()] if isinstance(value, np.ndarray) else value
        real = is_real(number) and not isinstance(number, np.timedelta64)
        if not (real and 1e-100 < float(number) < 1e100):
            raise SpatialKDEError(
                f"{argument}={value!r} is not a length. Give a positive number, in the data's own "
                "units."
            )
        return float(number)

    def write(self, floats: Floats) -> Any:
        """Return places on the axis in the column's own type."""
        return floats


@dataclass(frozen=True)
class Durations(Measure):
    """Timedeltas, in days. They come back to this `resolution`."""

    unit: ClassVar[str | None] = "day"
    resolution: Any = "us"

    def read(self, values: Any, what: str) -> Floats:
        """Return places on the axis, in the shape given, with NaN for those that are missing."""
        flat = values if isinstance(values, pd.Series | pd.Index) else _array(values, what).ravel()
        try:
            if types.infer_dtype(flat) in _NUMERIC and not np.all(pd.isna(flat)):
                raise TypeError
            days = self._days(flat)
        except (TypeError, ValueError):
            raise SpatialKDEError(
                f"{what} must be {self._in_words()}, as the data are, and not {_first(flat)}."
            ) from None
        return np.asarray(days, np.float64).reshape(np.shape(values))

    def length(self, argument: str, value: Any) -> float:
        """Return a width or a period. A bare number is refused, as it has no unit."""
        timed = isinstance(value, datetime.timedelta | np.timedelta64 | pd.offsets.Tick)
        worded = isinstance(value, str) and value.strip()[-1:].isalpha()
        try:
            if (timed or worded) and (days := pd.Timedelta(value) / DAY) > 0:
                return float(days)
        except ValueError:
            pass
        raise SpatialKDEError(
            f"{argument}={value!r} is not a length of time. Give one with its unit, such as "
            f"{argument}='2D', '3h' or '30min'."
        )

    def write(self, floats: Floats) -> Any:
        """Return places on the axis in the column's own type."""
        ticks = np.round(floats * (DAY / pd.Timedelta(1, self.resolution)))
        return pd.TimedeltaIndex(
            np.where(np.abs(ticks) < 2.0**63, ticks, np.nan).astype(f"m8[{self.resolution}]")
        )

    def _days(self, flat: Any) -> Any:
        return pd.TimedeltaIndex(flat) / DAY

    def _in_words(self) -> str:
        return "timedeltas"


@dataclass(frozen=True)
class Instants(Durations):
    """Datetimes, in days from an origin.

    Attributes
    ----------
    origin : Timestamp
        The midnight that begins a Monday, so that a daily or a weekly period begins there.
    zone : tzinfo or None
    by_the_clock : bool
        Whether days are counted as the local clock shows them, so that 9:00 is always 9:00.
    """

    origin: pd.Timestamp = pd.Timestamp(0)  # noqa: RUF009
    zone: Any = None
    by_the_clock: bool = False

    def write(self, floats: Floats) -> Any:
        """Return places on the axis in the column's own type."""
        times = self.origin + super().write(floats)
        if self.zone is None or self.by_the_clock:
            return self._localized(times)
        return times.tz_localize("UTC").tz_convert(self.zone)

    def _days(self, flat: Any) -> Any:
        if len(flat) and _CLOCK.fullmatch(
            str(np.asarray(flat[:1])[0])
        ):  # pandas would add today's date
            if not self.by_the_clock:
                raise TypeError
            clocks = [str(each).strip() for each in flat]
            return super()._days([each + ":00" * (each.count(":") == 1) for each in clocks])
        times = pd.DatetimeIndex(flat)
        if times.unit == "ns" != self.resolution:
            times = times.as_unit("us")
        if times.tz is not None and self.zone is None:
            raise TypeError
        if self.by_the_clock:
            times = times if times.tz is None else times.tz_convert(self.zone).tz_localize(None)
        elif self.zone is not None:
            times = (self._localized(times) if times.tz is None else times).tz_convert(None)
        return (times - self.origin) / DAY

    def _localized(self, times: pd.DatetimeIndex) -> pd.DatetimeIndex:
        summer = np.ones(len(times), bool)
        return times.tz_localize(self.zone, ambiguous=summer, nonexistent=DAY / 24)

    def _in_words(self) -> str:
        return "datetimes" + (" with no time zone" if self.zone is None else "")


def is_real(value: Any) -> bool:
    """Say whether an option is one real number. True and False are not."""
    return isinstance(value, float | numbers.Real) and not isinstance(value, bool)


def measured(
    series: "pd.Series[Any]", what: str, *, periodic: bool = False
) -> tuple[Measure, Floats]:
    """Find how a column is measured, and read it."""
    dtype = series.dtype
    if dtype.kind in "fiub":
        plain = isinstance(dtype, np.dtype)
        floats = (
            np.asarray(series.values, np.float64)
            if plain
            else series.to_numpy(float, na_value=np.nan)
        )
        return Measure(), floats
    if isinstance(dtype, pd.CategoricalDtype):
        return measured(pd.Series(series.to_numpy(), series.index), what, periodic=periodic)

    kind = {"M": "datetime", "m": "timedelta"}.get(dtype.kind) or types.infer_dtype(series)
    if kind in _NUMERIC or series.isna().all():
        return Measure(), series.astype(object).where(series.notna(), np.nan).to_numpy(np.float64)
    if kind.startswith("timedelta"):
        spans = pd.TimedeltaIndex(series)
        measure = Durations(_resolution(spans))
        return measure, measure.read(spans, what)
    if kind.startswith("date"):
        try:
            times = pd.DatetimeIndex(series)
        except ValueError:
            raise SpatialKDEError(
                f"{what} mixes time zones. Bring it to one with pd.to_datetime(..., utc=True)."
            ) from None
        measure = Instants(_resolution(times), _monday_before(times), times.tz, periodic)
        return measure, measure.read(times, what)

    present = series.dropna()
    words = present[pd.to_numeric(present.astype(str), errors="coerce").isna()]
    raise SpatialKDEError(
        f"{what} holds {'text' if 'string' in kind or 'mixed' in kind else kind + ' values'}, such "
        f"as {_first(words if len(words) else present)}. A density needs numbers, datetimes or "
        "timedeltas: convert it, or choose other columns=, or places with x= and y=."
    )


def _resolution(times: pd.DatetimeIndex | pd.TimedeltaIndex) -> Any:
    """Return the times' own resolution, or a finer one if they span only a few of its ticks."""
    span = float(np.ptp(times.dropna().asi8.astype(float))) * pd.Timedelta(1, times.unit).value
    finer: Any = _RESOLUTIONS[_RESOLUTIONS.index(times.unit) :]
    if span > _LONGEST_IN_NANOSECONDS and times.unit == "ns":
        return "us"
    enough = (unit for unit in finer if span / pd.Timedelta(1, unit).value >= _LEAST_TICKS)
    return next(enough, "ns" if span or times.unit == "ns" else "us")


def _monday_before(times: pd.DatetimeIndex) -> pd.Timestamp:
    """Return a midnight that begins a week in which the clocks do not change."""
    first = times.min().as_unit("s").tz_localize(None).normalize()
    monday = first - first.weekday() * DAY
    ends = ((monday + days * DAY).tz_localize("UTC").tz_convert(times.tz) for days in (-1, 8))
    return monday - 14 * DAY if len({end.utcoffset() for end in ends}) > 1 else monday


def _array(values: Any, what: str) -> Any:
    try:
        return np.asarray(values)
    except ValueError:
        raise SpatialKDEError(f"{what} has rows of different lengths.") from None


def _first(values: Any) -> str:
    return repr(pd.Series(np.ravel(values)[:1]).tolist()[0]) if np.size(values) else "that"
