"""Rows that lie too far from the rest to belong on their map."""

import math
from typing import NamedTuple

import numpy as np

from spatialkde.core.arrays import Floats, Mask, weighted_quantile
from spatialkde.geo.census import Census
from spatialkde.geo.ground import Ground
from spatialkde.geo.projection import mean_direction

_TRIM = 0.01  # of the rows, at each end of each axis
_FAR = 10_000.0  # metres
_TOWN = 20  # rows
_MOST = 0.01  # of the rows, and of the weight


class Verdict(NamedTuple):
    """A census sorted into the data's home and the rest.

    Attributes
    ----------
    home, strays : Census
    zero_zero : bool
        Whether the rows at 0,0 are missing geocodes. They are then in neither census.
    """

    home: Census
    strays: Census
    zero_zero: bool


def judge(census: Census, ground: Ground, *, keep_strays: bool) -> Verdict:
    """Find the missing geocodes and the strays."""
    stray, origin = np.zeros(len(census), bool), census.zero_zero
    width = np.hypot(*(census.high.max(axis=0) - census.low.min(axis=0))) * ground.metres
    if width < _FAR or origin.all():
        return Verdict(census, census[stray], zero_zero=False)

    low, high = _in_metres(census, ground)
    rows = np.where(origin, 0, census.rows)
    box_low = np.array([weighted_quantile(axis, rows, _TRIM) for axis in low.T])
    box_high = np.array([weighted_quantile(axis, rows, 1 - _TRIM) for axis in high.T])
    beyond = _gaps(low, high, box_low, box_high)
    far = beyond > max(math.hypot(*(box_high - box_low)), _FAR)

    # In a national grid, 0,0 can be nearer than the diagonal and still far out at sea.
    missing = origin & far
    if (origin & (beyond > 0)).any():
        missing |= origin & (_gaps(low, high, low[origin], high[origin])[~origin].min() > _FAR)

    if not keep_strays:
        stray = far & ~missing
        stray[stray] = ~_in_towns(census[stray], (low[stray] + high[stray]) / 2)
        if any(x[stray].sum() > _MOST * x[~missing].sum() for x in (census.rows, census.weights)):
            stray[:] = False
    return Verdict(census[~stray & ~missing], census[stray], bool(missing.any()))


def _in_metres(census: Census, ground: Ground) -> tuple[Floats, Floats]:
    """Return each cell's box at the ground's scale in the midst of the data."""
    low, rows = census.low, np.where(census.zero_zero, 0, census.rows)
    if ground.turn:
        per_unit = math.tau / ground.turn
        low = ground.unwrap(low, mean_direction(low[:, 0] * per_unit, rows) / per_unit)
    midst = np.array([[weighted_quantile(axis, rows, 0.5) for axis in low.T]])
    scales = np.nan_to_num(np.sqrt(np.diag(ground.metric(midst)[0])), nan=ground.metres)
    return low * scales, (low + (census.high - census.low)) * scales


def _gaps(low: Floats, high: Floats, box_low: Floats, box_high: Floats) -> Floats:
    """Return the distance from each box to one other."""
    gaps: Floats = np.hypot(*np.maximum(np.maximum(low - box_high, box_low - high), 0).T)
    return gaps


def _in_towns(far: Census, metres: Floats) -> Mask:
    """Say which far cells belong to a second town: many rows near each other, at several places."""
    if far.rows.sum() <= _TOWN:
        return np.zeros(len(far), bool)
    from scipy.cluster.hierarchy import fclusterdata

    groups = np.zeros(1, int)
    if len(far) > 1:
        groups = fclusterdata(metres.clip(-1e100, 1e100), _FAR, criterion="distance")
    places = 1 + (far.low != far.high).any(axis=1)
    towns: Mask = (np.bincount(groups, far.rows) > _TOWN) & (np.bincount(groups, places) > 1)
    return towns[groups]
