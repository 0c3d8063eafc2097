"""London's cycle hire docks."""

from pathlib import Path
from typing import Any

LONDON_CYCLE_HIRE = Path(__file__).with_name("london_cycle_hire.geojson")
"""The file that `london_cycle_hire` reads."""


def london_cycle_hire() -> Any:
    """Return the 742 docking stations of London's cycle hire scheme.

    The data are from the R package spData 2.2.1, which credits data.gov.uk, under CC0.

    Returns
    -------
    geopandas.GeoDataFrame
        In EPSG:4326. ``nbikes`` counts the bicycles at a dock, and ``nempty`` its free places.
    """
    import geopandas

    return geopandas.read_file(LONDON_CYCLE_HIRE)
