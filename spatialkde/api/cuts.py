"""The options that say where to cut a map: `mass`, `area` and `levels`."""

import re
from typing import Any

import numpy as np

from spatialkde.api.checks import checked_shares
from spatialkde.api.measures import Measure
from spatialkde.errors import SpatialKDEError
from spatialkde.geo.contours import Cut
from spatialkde.geo.ground import Ground
from spatialkde.geo.units import PLAIN, SQUARE_METRES

_AMOUNT = re.compile(r"\s*(\d+\.?\d*(?:e[-+]?\d+)?|\.\d+)\s*(%|km2|m2|ha|mi2|)\s*")


def amount(value: Any) -> tuple[Any, str]:
    """Part text such as ``"2 km²"`` or ``"25%"`` into its number and its unit, if it has one."""
    match = isinstance(value, str) and _AMOUNT.fullmatch(value.lower().replace("²", "2"))
    if not match:
        return value, ""
    return float(match[1]) / (100 if match[2] == "%" else 1), match[2]


def read_cut(ground: Ground, **options: Any) -> Cut | None:
    """Read the one of `mass`, `area` and `levels` that is given, if any is."""
    given = {name: value for name, value in options.items() if value is not None}
    if len(given) > 1:
        raise SpatialKDEError(f"Give only one of {' and '.join(f'{name}=' for name in given)}.")
    if not given:
        return None
    ((name, value),) = given.items()
    if not (entries := np.array(value, object).ravel().tolist()):
        raise SpatialKDEError(f"{name}= is empty. Give one number or more.")
    numbers, units = zip(*map(amount, entries), strict=True)
    sizes = [SQUARE_METRES.get(unit) for unit in units]
    if (name != "area" and any(sizes)) or (name == "levels" and any(units)):
        raise SpatialKDEError(f"{name}={value!r} cannot have that unit. Give plain numbers.")
    amounts = Measure().read(list(numbers), f"{name}=")

    if name == "levels":
        if not (amounts >= 0).all():
            raise SpatialKDEError(f"levels={value!r} must be 0 or more, in the map's units.")
        return Cut("levels", amounts)
    if any(sizes):
        if ground.crs is None or not all(sizes) or not amounts.all():
            raise SpatialKDEError(
                f"area={value!r} must be all shares, or all areas above 0 on a map that has a CRS."
            )
        return Cut("m2", amounts * np.array(sizes))
    if name == "area" and ground.crs and not any(units) and (most := amounts.max()) >= 1:
        raise SpatialKDEError(
            f"area={most:g} is not a share of the map. Write area='{most:g} km2' for an area, or "
            f"area='{most:g}%' for a share."
        )
    return Cut("mass" if name == "mass" else "area", checked_shares(name, amounts, ends=False))


def area_column(square_metres: Any, ground: Ground) -> dict[str, Any]:
    """Return the column of areas, which claims km² only where there is a CRS."""
    unit = "km2" if ground.crs else PLAIN
    return {f"area_{unit}": square_metres / SQUARE_METRES[unit]}
