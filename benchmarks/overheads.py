"""Measure start-up, compilation, working memory, growth, and the wait after Ctrl-C.

python benchmarks/overheads.py
"""

import os
import signal
import statistics
import subprocess
import sys
import tempfile
import threading
import time
import tracemalloc
import warnings

import geopandas
import numpy as np

import spatialkde

CRS = 32616
FIRST_CALL = """
import time, pandas
start = time.perf_counter()
import spatialkde
imported = time.perf_counter()
xy = spatialkde.datasets.synthetic_incidents({n})[["x", "y"]].to_numpy()
begun = time.perf_counter()
spatialkde.heatmap(xy, crs=32616, radius=200, cell_size=10, kernel="{kernel}")
print(imported - start, time.perf_counter() - begun)
"""


def start_up(n, kernel):
    with tempfile.TemporaryDirectory() as cache:
        command = [sys.executable, "-c", FIRST_CALL.format(n=n, kernel=kernel)]
        environment = os.environ | {"NUMBA_CACHE_DIR": cache}
        runs = [subprocess.check_output(command, env=environment).split() for _ in range(6)]
    imports, calls = np.array(runs, float).T
    print(
        f"{n:,} points, {kernel}: import adds {statistics.median(imports):.3f} s to pandas; the "
        f"first call takes {calls[0]:.1f} s, and {statistics.median(calls[1:]):.2f} s in later "
        "processes"
    )


def memory_and_growth(n):
    frame = spatialkde.datasets.synthetic_incidents(n, repeats=0)
    frame["reach"] = 100 + 10 * frame.harm.clip(upper=20)
    xy = np.ascontiguousarray(frame[["x", "y"]])
    frame.loc[:99, "x"] = np.nan
    layer = geopandas.GeoDataFrame(frame, geometry=geopandas.points_from_xy(frame.x, frame.y))
    layer = layer.set_crs(CRS).to_crs(4326)
    for work, points, options in (
        ("array", xy, {"crs": CRS, "radius": 200}),
        ("array, Gaussian", xy, {"crs": CRS, "radius": 200, "kernel": "gaussian"}),
        ("degrees, weights, gaps", layer, {"radius": 200, "weights": "harm"}),
        ("the same, automatic radius", layer, {"weights": "harm"}),
        ("the same, radius per row", layer, {"radius": "reach", "weights": "harm"}),
    ):
        for _ in range(2):  # the first may compile
            start = time.perf_counter()
            spatialkde.heatmap(points, cell_size=10, **options)
        seconds = time.perf_counter() - start
        tracemalloc.start()
        grid = spatialkde.heatmap(points, cell_size=10, **options).values.nbytes
        extra = max(tracemalloc.get_traced_memory()[1] - 2 * grid, 0)
        tracemalloc.stop()
        print(
            f"{n:,} points, {work}: {seconds:.2f} s, twice the grid + {extra / n:.0f} bytes a point"
        )


def interruption(work, call):
    """Send Ctrl-C at several moments of a long call."""
    waits = []
    for moment in (0.5, 0.9, 1.4, 2.0):
        timer = threading.Timer(moment, os.kill, (os.getpid(), signal.SIGINT))
        start = time.perf_counter()
        timer.start()
        try:
            while True:
                call()
        except KeyboardInterrupt:
            waits.append(time.perf_counter() - start - moment)
    print(f"Ctrl-C during {work}: stops within {max(waits):.2f} s")


def main():
    warnings.simplefilter("ignore", spatialkde.SpatialKDEWarning)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    start_up(1_000, "quartic")
    start_up(1_000_000, "gaussian")
    for n in (1_000_000, 10_000_000):
        memory_and_growth(n)

    frame = spatialkde.datasets.synthetic_incidents(5_000_000, repeats=0)
    for work, options in (
        ("a sweep", {"radius": 2000, "tolerance": 0, "cell_size": 2}),
        ("a direct sum", {"radius": 2000, "tolerance": 0, "cell_size": 2, "kernel": "gaussian"}),
        ("binning", {"radius": 1000, "cell_size": 2, "kernel": "gaussian"}),
        ("a map in degrees", {"radius": 1000, "cell_size": 10, "to_crs": 4326}),
    ):
        interruption(work, lambda options=options: frame.kde.heatmap(crs=CRS, **options))
    surface = frame[:100_000].kde.heatmap(crs=CRS, radius=300, cell_size=1.5)
    with tempfile.TemporaryDirectory() as folder:
        interruption("writing", lambda: surface.to_file(f"{folder}/map.tif"))


if __name__ == "__main__":
    main()
