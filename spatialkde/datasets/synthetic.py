"""Invented incidents that are shaped like real ones."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from spatialkde.errors import SpatialKDEError

if TYPE_CHECKING:
    from spatialkde.core.arrays import Floats

_CRS = "EPSG:32616"
_CORNER, _SIDE = np.array([440_000.0, 4_630_000.0]), 12_000.0
_BLOCK = 150.0  # metres between streets
_DISTRICTS = 40
# Each type's share of the incidents, and the hour around which it happens.
_TYPES = {
    "theft": (0.4, 15),
    "burglary": (0.2, 11),
    "assault": (0.2, 23),
    "vandalism": (0.12, 20),
    "robbery": (0.08, 22),
}


def synthetic_incidents(n: int = 10_000, *, seed: int = 0, repeats: float = 0.6) -> pd.DataFrame:
    """Invent a year of incidents in a city 12 km square.

    They cluster in districts, mostly lie along streets, and recur at the same addresses. Each
    district favours some types, and each type has its time of day.

    Parameters
    ----------
    n : int
        The number of rows.
    seed : int
        The same seed gives the same city, at any `n`.
    repeats : float
        The share of rows at an address that an earlier row has. A few addresses get many.

    Returns
    -------
    pandas.DataFrame
        ``x`` and ``y`` in EPSG:32616 (also in ``.attrs["crs"]``), ``type``, ``time``, and ``harm``,
        a positive weight.
    """
    if n < 1 or not 0 <= repeats < 1:
        raise SpatialKDEError(
            f"n={n!r} must be 1 or more, and repeats={repeats!r} from 0 to under 1."
        )
    random = np.random.default_rng(seed)
    centres = random.beta(2.5, 2.5, (_DISTRICTS, 2)) * _SIDE
    widths = random.uniform(120, 800, _DISTRICTS)
    pulls = random.dirichlet(np.full(_DISTRICTS, 1.5))
    shares, hours = np.transpose(list(_TYPES.values()))
    mixes = random.dirichlet(20 * shares, _DISTRICTS).cumsum(axis=1)

    addresses = max(round(n * (1 - repeats)), 1)
    districts = random.choice(_DISTRICTS, addresses, p=pulls)
    xy = _addresses(centres[districts], widths[districts], random)
    # Every address has one incident. The rest go to addresses by a long-tailed popularity.
    popularity = random.lognormal(sigma=1.5, size=addresses)
    again = random.choice(addresses, n - addresses, p=popularity / popularity.sum())
    at = random.permutation(np.concatenate([np.arange(addresses), again]))

    draws, kinds = random.random(n), np.zeros(n, np.int8)
    for threshold in mixes.T[:-1]:
        kinds += draws > threshold[districts[at]]
    hour = (hours[kinds] + random.vonmises(0, 1.5, n) * 12 / np.pi) % 24
    minutes = random.integers(365, size=n) * 1440 + (hour * 60).astype(np.int64)
    frame = pd.DataFrame(
        {
            "x": xy[at, 0],
            "y": xy[at, 1],
            "type": pd.Categorical.from_codes(kinds, pd.Index(list(_TYPES))),
            "time": np.datetime64("2025-01-01", "s") + minutes * np.timedelta64(60, "s"),
            "harm": np.ceil(random.lognormal(1, 1, n)),
        }
    )
    frame.attrs["crs"] = _CRS
    return frame


def _addresses(centres: Floats, widths: Floats, random: np.random.Generator) -> Floats:
    """Scatter addresses around their districts, a few of them anywhere, and most on a street."""
    count = len(centres)
    xy = centres + widths[:, None] * random.standard_normal((count, 2))
    anywhere = (random.random(count) < 0.1) | ((xy < _BLOCK) | (xy > _SIDE - _BLOCK)).any(axis=1)
    xy[anywhere] = random.uniform(_BLOCK, _SIDE - _BLOCK, (anywhere.sum(), 2))
    rows = np.flatnonzero(random.random(count) < 0.7)
    axes = random.integers(2, size=len(rows))
    xy[rows, axes] = np.round(xy[rows, axes] / _BLOCK) * _BLOCK + random.uniform(-8, 8, len(rows))
    placed: Floats = xy + _CORNER
    return placed
