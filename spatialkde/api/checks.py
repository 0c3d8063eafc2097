"""Checks of the plain options that maps and samples share."""

import math
import numbers
from typing import Any

import numpy as np

from spatialkde.api.measures import Measure, is_real
from spatialkde.core.arrays import Floats
from spatialkde.errors import SpatialKDEError


def check_one_width(radius: Any, bandwidth: Any) -> None:
    """Refuse both ways of giving a width at once."""
    if radius is not None and bandwidth is not None:
        raise SpatialKDEError(
            "Give radius= (where the kernel ends) or bandwidth= (its standard deviation), not both."
        )


def checked_tolerance(tolerance: Any) -> float:
    """Return the `tolerance` option, or refuse it."""
    if not (is_real(tolerance) and 0 <= float(tolerance) < 1):
        raise SpatialKDEError(
            f"tolerance={tolerance!r} is not a share of the peak. Give 0 for the exact sum, or a "
            "small number such as 1e-5."
        )
    return float(tolerance)


def checked_adjust(factor: Any, argument: str = "adjust") -> float:
    """Return a factor on a width, or refuse it."""
    if not (is_real(factor) and 1e-6 <= float(factor) <= 1e6):
        raise SpatialKDEError(f"{argument}={factor!r} is not a factor. Give one such as 0.5 or 2.")
    return float(factor)


def checked_whole(argument: str, value: Any, least: int, most: float = math.inf) -> int:
    """Return a whole number in a range, or refuse it."""
    if isinstance(value, bool) or not (
        isinstance(value, numbers.Integral) and least <= int(value) <= most
    ):
        limit = f"from {least} to {most:,}" if most < math.inf else f"of {least} or more"
        raise SpatialKDEError(f"{argument}={value!r} must be a whole number {limit}.")
    return int(value)


def checked_flag(argument: str, value: Any) -> bool:
    """Return an option that is on or off. Text such as "no" would pass for on."""
    if not isinstance(value, bool | np.bool_):
        raise SpatialKDEError(f"{argument}={value!r} must be True or False.")
    return bool(value)


def checked_shares(argument: str, value: Any, *, ends: bool) -> Floats:
    """Return numbers from 0 to 1, which may be 0 or 1 themselves if `ends` says so."""
    shares = Measure().read(value, f"{argument}=")
    sound = (shares >= 0) & (shares <= 1) if ends else (shares > 0) & (shares < 1)
    if not sound.all():
        raise SpatialKDEError(
            f"{argument}={shares[~sound].flat[0]:g} is not a share. Give a number "
            f"{'from 0 to' if ends else 'between 0 and'} 1, such as 0.95."
        )
    return shares
