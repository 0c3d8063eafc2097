"""The events on their way to a map, with an account of those that drop out."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from spatialkde.core.arrays import Floats, Ints, Mask, repeated, take, unrepeated
from spatialkde.errors import SpatialKDEError
from spatialkde.geo.box import DEGREES, Box
from spatialkde.geo.ground import Ground
from spatialkde.geo.report import REASONS, Report, tally

_SWAPPED_SHARE = 0.01  # of the rows; more than a few typing slips


@dataclass
class Events:
    """One event for each point. The arrays shrink as events are set aside, and are never changed.

    Attributes
    ----------
    xy : ndarray, shape (n, 2)
    ground : Ground
    weights : ndarray, shape (n,)
    radii : ndarray or None
        In metres, where each row has its own.
    labels : pandas.Index
        The input's rows.
    rows : ndarray or None
        The row of each original event, where a row may have several.
    """

    xy: Floats
    ground: Ground
    weights: Floats
    radii: Floats | None
    labels: pd.Index
    rows: Ints | None = None
    _codes: Ints = field(init=False)

    def __post_init__(self) -> None:
        self._codes = np.zeros(len(self.xy), np.int8)

    def __len__(self) -> int:
        return len(self.xy)

    @property
    def say(self) -> Floats:
        """Each event's say in automatic choices: its weight, unless every weight is 0."""
        return self.weights if unrepeated(self.weights).any() else repeated(1.0, len(self))

    def set_aside(self, which: Mask, reason: str) -> None:
        """Drop these events, and note why."""
        if not which.any():
            return
        self.note(which, reason)
        if which.all():
            raise SpatialKDEError(f"No row can be mapped: {self.report()}.")
        kept = np.flatnonzero(~which)
        self.xy, self.weights = take(self.xy, kept), take(self.weights, kept)
        self.radii = None if self.radii is None else take(self.radii, kept)

    def note(self, which: Mask, reason: str) -> None:
        """Note a reason, but keep the events. None can be set aside after this."""
        self._codes[self.used] = which * np.int8(list(REASONS).index(reason))

    @property
    def used(self) -> Mask:
        """Which of the original events have had no reason noted."""
        used: Mask = self._codes == 0
        return used

    def kept_rows(self) -> Ints:
        """Return the position of each remaining event's row."""
        kept = np.flatnonzero(self.used)
        return kept if self.rows is None else self.rows[kept]

    def report(self) -> Report:
        """Account for the rows. One with several events is used if any of them is."""
        if self.rows is None:
            return tally(self.labels, self._codes)
        firsts = np.searchsorted(self.rows, np.arange(len(self.labels)))
        return tally(self.labels, np.minimum.reduceat(self._codes, firsts))

    def parts_set_aside(self) -> int:
        """Count the events that dropped out of rows that were still used."""
        if self.rows is None:
            return 0
        return int(np.isin(self.rows[~self.used], self.rows[self.used]).sum())


def screen(events: Events) -> None:
    """Set aside the events that lack a place, a weight or a radius."""
    if not len(events):
        raise SpatialKDEError("There are no rows to map. Check the input, and any filter on it.")
    if not np.isfinite([events.xy.min(), events.xy.max()]).all():
        events.set_aside(np.isnan(events.xy[:, 0]) | np.isnan(events.xy[:, 1]), "empty")
        events.set_aside(unplaced(events.xy), "impossible")
    if events.ground.turn:
        events.set_aside(_off_the_globe(events.xy, events.ground, events.ground.turn), "impossible")
    if np.isnan(unrepeated(events.weights)).any():
        events.set_aside(np.isnan(events.weights), "missing-weight")
    if events.radii is not None:
        events.set_aside(np.isnan(events.radii), "missing-radius")


def unplaced(xy: Floats) -> Mask:
    """Say which points are not finite."""
    finite: Mask = np.isfinite(xy[:, 0]) & np.isfinite(xy[:, 1])
    return ~finite


def _off_the_globe(xy: Floats, ground: Ground, turn: float) -> Mask:
    """Find impossible angles, and refuse them if they show that the whole input is misread."""
    globe = Box(*(edge * turn / 360 for edge in DEGREES))
    off = ~globe.holds(xy)
    x, y = xy[off].T
    swapped = globe.holds(xy[off, ::-1])
    geocoded = np.count_nonzero(xy.any(axis=1)) if len(x) else len(xy)  # 0,0 fits any CRS
    if swapped.sum() > max(_SWAPPED_SHARE * geocoded, len(x) / 2):
        raise SpatialKDEError(
            f"{swapped.sum():,} of {len(xy):,} rows have an impossible latitude, such as "
            f"{y[swapped][0]:g}. The coordinates look swapped: x is longitude, and y is latitude."
        )
    if 2 * len(x) >= geocoded:
        raise SpatialKDEError(
            f"{len(x):,} of {len(xy):,} rows, such as ({x[0]:.8g}, {y[0]:.8g}), cannot be degrees "
            f"in {ground.name}. They look projected: say which CRS they are in with crs=."
        )
    return off
