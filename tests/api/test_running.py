"""Threads, forks, interruption, start-up and memory."""

import doctest
import importlib
import multiprocessing
import os
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import spatialkde
from spatialkde.datasets import synthetic_incidents
from tests.reference import UTM


def busy_map(workers, **options):
    options = {"radius": 200, "weights": "harm"} | options
    return synthetic_incidents(150_000).kde.heatmap(crs=UTM, workers=workers, **options).values


def run_python(code, **environment):
    command = [sys.executable, "-W", "error::RuntimeWarning", "-c", code]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


@pytest.mark.parametrize(
    "options",
    [{}, {"radius": None}, {"kernel": "tricube"}, {"to_crs": 4326}, {"cell_size": 100}],
    ids=str,
)
def test_threads_never_change_a_bit(options):
    serial = busy_map(1, **options)
    with ThreadPoolExecutor(4) as pool:
        for values in pool.map(lambda workers: busy_map(workers, **options), [1, 2, 3, 7]):
            assert np.array_equal(values, serial)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_fork_pool_works_after_a_first_call():
    first = busy_map(2)
    with multiprocessing.get_context("fork").Pool(2) as pool:
        for values in pool.map_async(busy_map, [2, 3]).get(timeout=120):
            assert np.array_equal(values, first)


def test_progress_rises_to_one_and_a_bar_shows_only_if_wanted(capsys):
    told = []
    busy_map(1, progress=told.append)  # with helpers, how often it is told depends on their pace
    assert len(told) > 5
    assert told == sorted(told)
    assert told[-1] == 1
    busy_map(2)
    assert capsys.readouterr().err == ""
    busy_map(2, progress=True)
    assert "100%" in capsys.readouterr().err


def test_an_interrupt_ends_the_work():
    told = []

    def interrupt(done):
        told.append(done)
        if done > 0.2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        busy_map(2, kernel="tricube", tolerance=0, progress=interrupt)
    assert told[-1] < 1


def test_importing_loads_nothing_heavy():
    heavy = "{'numba', 'scipy', 'pyproj', 'rasterio', 'shapely', 'matplotlib', 'click'}"
    assert run_python(f"import sys, spatialkde; print({heavy} & set(sys.modules))") == "set()"


def test_it_works_with_no_cache_folder_and_within_array_bounds():
    code = """
import numpy as np, spatialkde
from numba.core.caching import CacheImpl
CacheImpl._locator_classes = []  # as when no folder is writable, which root cannot arrange
edges = np.array([[x, y] for x in (-40, -5, 0, 5, 95, 100, 140) for y in (-40, 0, 5, 100, 140)])
for options in ({}, {"kernel": "cosine"}, {"cell_size": 50}, {"to_crs": 4326}):
    options = {"cell_size": 10, "bounds": (5e5, 4e6, 5e5 + 100, 4e6 + 100)} | options
    print(spatialkde.heatmap(edges + [5e5, 4e6], crs=32616, radius=40, **options).peak > 0)
on_a_strip_s_edge = {"radius": 80, "cell_size": 25, "bounds": (0, 0, 775, 2500)}
print(spatialkde.heatmap([[300, 300], [867.5, 300]], **on_a_strip_s_edge).peak > 0)
"""
    assert run_python(code, NUMBA_BOUNDSCHECK="1").split() == ["True"] * 5


@pytest.mark.parametrize("crs", [UTM, 4326])
def test_working_memory_is_under_64_bytes_a_point_and_twice_the_grid(crs):
    import geopandas

    frame = synthetic_incidents(400_000, repeats=0)
    frame.loc[:99, "x"] = np.nan
    points = geopandas.GeoDataFrame(frame, geometry=geopandas.points_from_xy(frame.x, frame.y))
    points = points.set_crs(UTM).to_crs(crs)
    with pytest.warns(spatialkde.SpatialKDEWarning):
        points[:999].kde.heatmap(radius=200)  # compiling is not working memory
    tracemalloc.start()
    with pytest.warns(spatialkde.SpatialKDEWarning):
        surface = points.kde.heatmap(radius=200, weights="harm", workers=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 64 * len(points) + 2 * surface.values.nbytes


def test_the_docstring_example_runs():
    assert doctest.testmod(importlib.import_module("spatialkde.api.heatmap")) == (0, 3)
