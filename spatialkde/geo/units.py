"""Units of distance, and of a map's values."""

import math
import re
from typing import Any

import numpy as np

from spatialkde.core.arrays import Floats
from spatialkde.errors import SpatialKDEError, one_of
from spatialkde.geo.ground import Ground

_METRES = {
    name: metres
    for metres, names in (
        (1.0, "m metre metres meter meters"),
        (1000.0, "km kilometre kilometres kilometer kilometers"),
        (0.3048, "ft foot feet"),
        (0.9144, "yd yard yards"),
        (1609.344, "mi mile miles"),
    )
    for name in names.split()
}
_DISTANCE = re.compile(r"\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)\s*([a-z]*)\s*", re.IGNORECASE)

PLAIN = "unit2"
"""The units of a density that has no CRS."""

SQUARE_METRES = {"km2": 1e6, "m2": 1.0, "ha": 1e4, "mi2": 1609.344**2, PLAIN: 1.0}
"""The area that each unit of density refers to."""

PER_CELL = ("count", "probability")
"""The units whose values grow with the cell."""

LABELS = {
    "km2": "per km²",
    "m2": "per m²",
    "ha": "per hectare",
    "mi2": "per mi²",
    "count": "per cell",
    "probability": "share of the total per cell",
    "raw": "raw kernel sum",
    PLAIN: "per square unit",
}


def value_units(units: object, ground: Ground) -> str:
    """Check the `units` option. Without a CRS, the default becomes `PLAIN`."""
    name = one_of("units", units, [name for name in LABELS if name != PLAIN])
    if ground.crs is not None or name not in SQUARE_METRES:
        return name
    if name != "km2":
        raise SpatialKDEError(f"units={name!r} needs ground distances, but {_NO_CRS}")
    return PLAIN


def split_unit(value: Any) -> tuple[Any, str | None]:
    """Part ``(value, "ft")`` or ``"column ft"`` into the value and its unit, if it has one."""
    parts = value.rsplit(maxsplit=1) if isinstance(value, str) else value
    if isinstance(parts, tuple | list) and len(parts) == 2:
        bare, unit = parts
        if isinstance(unit, str) and unit.lower() in _METRES:
            return bare, unit.lower()
    return value, None


def is_distance(value: object) -> bool:
    """Say whether text is a number, with or without a unit."""
    return isinstance(value, str) and _DISTANCE.fullmatch(value) is not None


def distance(argument: str, value: Any, ground: Ground) -> float:
    """Return a number, or text such as ``"0.5 km"``, as positive metres."""
    number, unit = split_unit(value)
    if isinstance(value, str) and (match := _DISTANCE.fullmatch(value)):
        number, unit = float(match[1]), match[2].lower() or None
    is_number = np.ndim(number) == 0 and np.asarray(number).dtype.kind in "iuf"
    if not (is_number and 1e-30 < number < 1e30 and (unit is None or unit in _METRES)):
        raise SpatialKDEError(
            f"{argument}={value!r} is not a distance. Give a positive number of metres, or one "
            "with a unit (m, km, ft, yd or mi), such as '0.5 km'."
        )
    spelled = f"'{number:g} {{}}'"
    return float(number) * metres_in(unit, ground, argument, number, spelled)


def metres_in(
    unit: str | None, ground: Ground, argument: str, numbers: Floats | float, spelled: str
) -> float:
    """Return the metres in the unit of `numbers`, refusing bare numbers that are ambiguous.

    `spelled` shows how to write the value with a unit, which goes in place of ``{}``.
    """
    if ground.crs is None:
        if unit is not None:
            raise SpatialKDEError(
                f"{argument}={spelled.replace('{}', unit)} has a unit, but {_NO_CRS}"
            )
        return 1.0
    if unit is not None:
        return _METRES[unit]
    in_metres, in_feet = (f"{argument}={spelled.replace('{}', name)}" for name in ("m", "ft"))
    if ground.turn is None and ground.metres != 1:
        raise SpatialKDEError(
            f"A bare number is ambiguous in {ground.name}, whose unit is the {ground.unit}. Write "
            f"{in_metres} or {in_feet}."
        )
    if ground.turn and (greatest := float(np.nanmax(numbers, initial=0))) < 1 and greatest > 0:
        as_degrees = f"{argument}='{greatest * ground.metres:.0f} m'"
        raise SpatialKDEError(
            f"A bare number below 1 is ambiguous on degrees. Distances are on the ground: write "
            f"{in_metres} if you mean metres, or about {as_degrees} if you mean {greatest:g}°."
        )
    return 1.0


def round_size(size: float, up: int = 0) -> float:
    """Return the nearest of ... 0.5, 1, 2, 5, 10 ..., or the one so many steps `up` from it."""
    rank = round(3 * math.log10(size)) + up
    return float(f"{(1, 2, 5)[rank % 3]}e{rank // 3}")


def in_words(metres: float, ground: Ground) -> str:
    """Word a distance."""
    number = f"{metres:,.0f}" if metres >= 1000 else f"{metres:.4g}"
    return number if ground.crs is None else f"{number} m"


_NO_CRS = "the points have no CRS. Say where they are with crs=, or work in their own plain units."
