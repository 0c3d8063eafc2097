"""Close the wide gaps between values, so that outliers and far clusters fit on one lattice."""

from typing import NamedTuple

import numpy as np

from spatialkde.core.arrays import Floats


class Closed(NamedTuple):
    """Values whose *islands* are laid end to end, from 0.

    Attributes
    ----------
    places : ndarray
        Where each value then lies.
    starts : ndarray
        Where each island began.
    edges : ndarray
        Where each now begins, and where the last one ends.
    """

    places: Floats
    starts: Floats
    edges: Floats


def close_gaps(x: Floats, margin: float) -> Closed:
    """Leave only a `margin` on each side of the values."""
    starts, stops = np.array([x.min() - margin]), np.array([x.max() + margin])
    if stops[0] - starts[0] > 8 * margin:
        starts, stops = joined(x - margin, x + margin)
    edges = np.append(0.0, np.cumsum(stops - starts))
    island = np.searchsorted(starts, x, "right") - 1 if len(starts) > 1 else 0
    return Closed(x - starts[island] + edges[island], starts, edges)


def joined(starts: Floats, stops: Floats) -> tuple[Floats, Floats]:
    """Merge the stretches that overlap."""
    starts, stops = np.sort(starts), np.sort(stops)
    gaps = starts[1:] > stops[:-1]
    return starts[np.append(True, gaps)], stops[np.append(gaps, True)]
