"""Exact, fast kernel density estimation. Importing it adds ``.kde`` to pandas and GeoPandas."""

import importlib
from typing import TYPE_CHECKING, Any

from spatialkde import accessors as accessors
from spatialkde import datasets
from spatialkde.api.frames import select_bandwidth
from spatialkde.api.heatmap import heatmap
from spatialkde.api.hotspots import hotspots
from spatialkde.errors import SpatialKDEError, SpatialKDEWarning
from spatialkde.version import __version__

if TYPE_CHECKING:
    from spatialkde.api.bandwidth import Bandwidth
    from spatialkde.api.estimator import DensityGrid
    from spatialkde.api.fourier import Fourier
    from spatialkde.api.kde import KDE
    from spatialkde.api.surface import Surface, open_surface
    from spatialkde.geo.report import Report

__all__ = [
    "KDE",
    "Bandwidth",
    "DensityGrid",
    "Fourier",
    "Report",
    "SpatialKDEError",
    "SpatialKDEWarning",
    "Surface",
    "__version__",
    "datasets",
    "heatmap",
    "hotspots",
    "open_surface",
    "select_bandwidth",
]

# These load numba and PROJ, so they wait until they are asked for.
_ON_USE = {
    "Bandwidth": "api.bandwidth",
    "DensityGrid": "api.estimator",
    "Fourier": "api.fourier",
    "KDE": "api.kde",
    "Report": "geo.report",
    "Surface": "api.surface",
    "open_surface": "api.surface",
}


def __getattr__(name: str) -> Any:
    if name not in _ON_USE:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = getattr(importlib.import_module(f"{__name__}.{_ON_USE[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
