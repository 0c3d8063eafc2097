"""Find the columns that a map needs, by the names that users give or by their usual ones."""

from collections.abc import Callable, Container, Hashable, Sequence
from typing import NamedTuple

from spatialkde.errors import SpatialKDEError, suggest
from spatialkde.geo.units import is_distance, split_unit

LONGITUDES, LATITUDES = ("longitude", "lon", "lng", "long"), ("latitude", "lat")
_PAIRS = ((LONGITUDES, LATITUDES), (("easting",), ("northing",)), (("x",), ("y",)))
USUAL_NAMES = frozenset(name for pair in _PAIRS for names in pair for name in names)


class Axes(NamedTuple):
    """The columns of x and y."""

    x: Hashable
    y: Hashable

    @property
    def are_degrees(self) -> bool:
        """Whether the names say longitude and latitude."""
        return plain(self.x) in LONGITUDES and plain(self.y) in LATITUDES


def plain(name: object) -> str:
    """Return a name without its letter case and stray spaces."""
    return str(name).strip().casefold()


def find_axes(columns: Sequence[Hashable], x: Hashable, y: Hashable, *, projected: bool) -> Axes:
    """Check the columns that the user named, or else find them.

    Where a table has both kinds, `projected` says that the user's CRS is not in degrees.
    """
    if x is not None and y is not None:
        if plain(x) in LATITUDES and plain(y) in LONGITUDES:
            raise SpatialKDEError(
                f"x={x!r} and y={y!r} look swapped: x is longitude, and y is latitude."
            )
        if x == y:
            raise SpatialKDEError(f"x= and y= both name {x!r}. Give two columns.")
        return Axes(x, y)
    if x is not None or y is not None:
        raise SpatialKDEError("Name both coordinate columns, with x= and y=, or neither.")

    found = [
        Axes(x, y)
        for xs, ys in _PAIRS
        for x in columns
        for y in (columns if plain(x) in xs else ())
        if plain(y) in ys
    ]
    found = [axes for axes in found if axes.are_degrees != projected] or found
    if len(found) == 1:
        return found[0]
    if found:
        pairs = " or ".join(f"{x!r} and {y!r}" for x, y in found)
        raise SpatialKDEError(f"The coordinates could be {pairs}. Choose with x= and y=.")
    raise SpatialKDEError(
        "No columns are named like coordinates (longitude and latitude, x and y, or easting and "
        f"northing). Name them with x= and y=. The columns are: {', '.join(map(repr, columns))}."
    )


def matching(name: str, columns: Sequence[str]) -> list[str]:
    """Return a file's columns of this name: exactly, or else in any letter case."""
    exact = [column for column in columns if column == name]
    return exact or [column for column in columns if plain(column) == plain(name)]


def radius_column(
    radius: object, columns: Sequence[Hashable], is_column: Callable[[str], object]
) -> str | None:
    """Return the column that `radius` names, with or without a unit, if it names one."""
    if not isinstance(radius, str) or is_distance(radius):
        return None
    from spatialkde.core.bandwidth.selectors import SELECTORS

    bare, _ = split_unit(radius)
    name = next(filter(is_column, (radius, bare)), None)
    if name is None and radius[:1].isalpha() and radius.lower() not in SELECTORS:
        raise SpatialKDEError(
            f"radius={radius!r} is not a distance (such as '200 m'), a selector or a column. "
            + suggest(bare, [*SELECTORS, *columns])
        )
    return name


def unused_name(name: str, taken: Container[object]) -> str:
    """Return a name for a column of ours that is none of the user's."""
    while name in taken:
        name = f"kde_{name}"
    return name


def only_column(
    argument: str, name: Hashable, matches: Sequence[Hashable], columns: Sequence[Hashable]
) -> None:
    """Refuse a name that matches no column, or several."""
    if not matches:
        raise SpatialKDEError(f"{argument}={name!r} is not a column. {suggest(name, columns)}")
    if len(matches) > 1:
        raise SpatialKDEError(
            f"{argument}={name!r} names {len(matches)} columns. Rename or drop all but one."
        )
