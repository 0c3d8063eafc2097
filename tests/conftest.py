import os
from pathlib import Path

import geopandas
import matplotlib as mpl
import numpy as np
import pytest

from tests.reference import HOME, UTM

mpl.use("agg")


@pytest.fixture
def city():
    """1,000 points in two clusters, in UTM."""
    random = np.random.default_rng(1)
    offsets = np.repeat([[0, 0], [1500, 900]], [700, 300], axis=0)
    return HOME + offsets + random.normal(size=(1000, 2)) * 300


@pytest.fixture
def gdf(city):
    random = np.random.default_rng(2)
    columns = {"w": random.uniform(0, 5, len(city)), "r": random.uniform(100, 450, len(city))}
    return geopandas.GeoDataFrame(columns, geometry=geopandas.points_from_xy(*city.T), crs=UTM)


@pytest.fixture
def real_data():
    folder = os.environ.get("SPATIALKDE_TEST_DATA")
    if not folder:
        pytest.skip("SPATIALKDE_TEST_DATA does not name a folder of real incident files")
    return Path(folder).resolve()
