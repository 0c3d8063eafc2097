"""The working CRS: a plane in which the data's distances and areas are true."""

from collections.abc import Iterator

import numpy as np
from pyproj.crs import ProjectedCRS
from pyproj.crs.coordinate_operation import LambertAzimuthalEqualAreaConversion

from spatialkde.core.arrays import Floats
from spatialkde.geo.ground import Ground, ground_of

AREA_ERROR, LENGTH_ERROR = 0.005, 0.01


def working_ground(samples: Floats, source: Ground, wanted: Ground | None) -> Ground | None:
    """Return the first plane that is true at all the samples, or None if they lie too far apart."""
    for plane in _candidates(samples, source, wanted):
        if is_true(plane, source.carry(samples, plane)):
            return plane
    return None


def is_true(ground: Ground, xy: Floats) -> bool:
    """Say whether a CRS's own lengths and areas are the ground's, at all these points."""
    if ground.turn or not np.isfinite(xy).all():
        return False
    metric = ground.metric(xy)
    if not np.isfinite(metric).all():
        return False
    scales = np.sqrt(np.abs(np.linalg.eigvalsh(metric))) / ground.metres
    lengths, areas = np.abs(scales - 1).max(), np.abs(scales.prod(axis=1) - 1).max()
    return bool(lengths <= LENGTH_ERROR and areas <= AREA_ERROR)


def mean_direction(radians: Floats, weights: Floats | None = None) -> float:
    """Return the mean of angles, which has no seam at the antimeridian."""
    return float(np.angle(np.average(np.exp(1j * radians), weights=weights)))


def _candidates(samples: Floats, source: Ground, wanted: Ground | None) -> Iterator[Ground]:
    if wanted is not None:
        yield wanted
    # Axes that run west and south, as in Krovak, would turn the map upside down.
    if not (source.crs and any(axis.direction == "west" for axis in source.crs.axis_info)):
        yield source
    degrees = source.carry(samples, ground_of(4326))
    if not np.isfinite(degrees).all():
        return
    longitude, latitude = _middle(degrees)
    # UTM suits an output, as other software knows it. Otherwise equal areas keep totals exact.
    if wanted is None and -80 <= latitude <= 84:
        zone = int((longitude + 180) // 6) % 60 + 1
        yield ground_of((32600 if latitude >= 0 else 32700) + zone)
    longitude, latitude = round(longitude), round(latitude)
    yield ground_of(
        ProjectedCRS(
            LambertAzimuthalEqualAreaConversion(latitude, longitude),
            name=f"Lambert azimuthal equal area at latitude {latitude}, longitude {longitude}",
        )
    )


def _middle(degrees: Floats) -> tuple[float, float]:
    """Return the middle of the points' box in space, which has no seam and no pole."""
    longitude, latitude = np.radians(degrees.T)
    ring = np.cos(latitude)
    space = np.array([ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)])
    x, y, z = space.min(axis=1) + space.max(axis=1)
    return float(np.degrees(np.arctan2(y, x))), float(np.degrees(np.arctan2(z, np.hypot(x, y))))
