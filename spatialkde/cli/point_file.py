"""From a file of points and a command's options to the library's arguments."""

from pathlib import Path
from typing import Any

from spatialkde.errors import SpatialKDEError


def read_point_file(
    path: Path,
    *,
    x: str | None,
    y: str | None,
    crs: Any,
    layer: str | None,
    encoding: str | None,
    where: str | None,
    **options: Any,
) -> tuple[Any, dict[str, Any]]:
    """Return the points, and the options to map them with."""
    from spatialkde.api.inputs import stated_ground
    from spatialkde.io.table import read_points

    frame, axes, own_crs = read_points(
        path, x=x, y=y, crs=crs, layer=layer, encoding=encoding, where=where,
        weights=options["weights"], radius=options["radius"],
    )  # fmt: skip
    crs = stated_ground(own_crs, crs).crs
    if crs is None and not (axes and axes.are_degrees):
        raise SpatialKDEError(
            f"'{path}' does not say which coordinate system it is in, and a map cannot be "
            "placed without one. Give its EPSG code with crs=, such as crs=4326 for longitude and "
            "latitude."
        )
    return frame, options | (axes._asdict() if axes else {}) | {"crs": crs}
