"""Time heatmaps beside their peers, in one run, and print a Markdown table.

    python benchmarks/speed.py [--qgis PATH_TO_qgis_process] [--rounds 9] [WORDS ...]

With WORDS, only the rows that contain one of them run. xarray-spatial needs Python 3.12.
"""

import argparse
import importlib.util
import os
import subprocess
import sys
import tempfile
from functools import cache, partial
from pathlib import Path

import geopandas
import numpy as np
from KDEpy import FFTKDE
from timing import machine, median_seconds

import spatialkde
from spatialkde.core.kernels import KERNELS

CRS, CELL, CELLS = 32616, 10.0, 1200
LEFT, BOTTOM = 440_000.0, 4_630_000.0
BOUNDS = (LEFT, BOTTOM, LEFT + CELL * CELLS, BOTTOM + CELL * CELLS)
MILLION = 1_000_000
KDEPY_NAMES = {"quartic": "biweight", "uniform": "box", "epanechnikov": "epa", "triangular": "tri"}


@cache
def points(n, repeats=0.0):
    """Clustered points. By default all are distinct, so that merging repeats gains nothing."""
    frame = spatialkde.datasets.synthetic_incidents(n, repeats=repeats)
    return np.ascontiguousarray(frame[["x", "y"]])


@cache
def layer(n):
    return geopandas.GeoDataFrame(geometry=geopandas.points_from_xy(*points(n).T), crs=CRS)


def ours(data, radius=200, **options):
    options = {"crs": CRS, "radius": radius, "cell_size": CELL, "bounds": BOUNDS} | options
    return [partial(spatialkde.heatmap, data, **options)]


def kdepy(xy, radius=200, kernel="quartic"):
    """KDEpy on the same cells, and on as many of its own choice, which spares it their checks."""
    axes = [edge + (np.arange(CELLS) + 0.5) * CELL for edge in (LEFT, BOTTOM)]
    grid = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, 2)
    # Its width is the standard deviation that the kernel would have in one dimension.
    width = radius / KERNELS[kernel].radius(2) * KERNELS[kernel].variance(1) ** 0.5
    name = KDEPY_NAMES.get(kernel, kernel)
    return [
        lambda where=where: FFTKDE(kernel=name, bw=width).fit(xy).evaluate(where)
        for where in (grid, CELLS)
    ]


def xarray_spatial(xy):
    from xrspatial.kde import kde

    x, y = np.ascontiguousarray(xy.T)
    grid = {"x_range": BOUNDS[::2], "y_range": BOUNDS[1::2], "width": CELLS, "height": CELLS}
    return [partial(kde, x, y, bandwidth=200, kernel="quartic", **grid)]


def commands(qgis, folder):
    """Our command and QGIS's, each from a GeoPackage to a GeoTIFF."""
    source, target = folder / "points.gpkg", folder / "map.tif"
    layer(MILLION).to_file(source)
    mine = [sys.executable, "-m", "spatialkde", "heatmap", source, target, "--overwrite"]
    mine += ["--radius", "200", "--cell-size", "10"]
    theirs = [qgis, "run", "qgis:heatmapkerneldensityestimation", "--", f"INPUT={source}"]
    theirs += ["RADIUS=200", "PIXEL_SIZE=10", "KERNEL=0", f"OUTPUT={folder / 'qgis.tif'}"]
    run = partial(subprocess.run, check=True, capture_output=True)
    headless = os.environ | {"QT_QPA_PLATFORM": "offscreen", "PROJ_NETWORK": "OFF"}
    headless["PATH"] = f"{Path(qgis).parent}{os.pathsep}{os.defpath}"  # QGIS must find its Python
    return [partial(run, mine)], [partial(run, theirs, env=headless)]


def cases(qgis, folder):
    """Yield each row's work, peer, target, and a function that makes both sides' calls."""

    def beside_kdepy(n=MILLION, radius=200, repeats=0.0, kernel="quartic", **options):
        xy = points(n, repeats)
        return ours(xy, radius, kernel=kernel, **options), kdepy(xy, radius, kernel)

    base = partial(beside_kdepy, tolerance=0)
    yield "Base case, `tolerance=0`", "KDEpy", 3, base
    if importlib.util.find_spec("xrspatial"):
        yield "The same", "xarray-spatial", 25, lambda: (base()[0], xarray_spatial(points(MILLION)))
    yield (
        "From a GeoDataFrame", "KDEpy", 2,
        lambda: (ours(layer(MILLION), tolerance=0), kdepy(points(MILLION))),
    )  # fmt: skip
    yield "60% repeated addresses", "KDEpy", 2, partial(base, repeats=0.6)
    yield "10,000 points", "KDEpy", 20, partial(beside_kdepy, 10_000)
    yield "Radius of 100 cells", "KDEpy", 1, partial(beside_kdepy, radius=1000)
    yield "10 million points", "KDEpy", 1, partial(beside_kdepy, 10 * MILLION)
    yield "`tolerance=1e-2`", "KDEpy", 6, partial(beside_kdepy, tolerance=1e-2)
    yield "Gaussian kernel", "KDEpy", 2, partial(beside_kdepy, kernel="gaussian")
    for kernel in sorted(KERNELS.keys() - {"quartic", "gaussian"}):
        yield f"{kernel.title()} kernel", "KDEpy", 2, partial(beside_kdepy, kernel=kernel)
    if qgis:
        yield "Command, GeoPackage to GeoTIFF", "QGIS", 6, partial(commands, qgis, folder)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--qgis")
    parser.add_argument("--rounds", type=int, default=9)
    arguments = parser.parse_args()

    print(machine())
    print("| Work | spatialkde | Peer | Peer's time | Ratio | Goal | Ratio, peer's own grid |")
    print("|---|--:|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        for work, peer, goal, make in cases(arguments.qgis, Path(folder)):
            if arguments.words and not any(word in work + peer for word in arguments.words):
                continue
            mine, theirs = make()
            own, same, *free = median_seconds(mine + theirs, arguments.rounds)
            row = [
                work,
                f"{own * 1e3:,.0f} ms",
                peer,
                f"{same * 1e3:,.0f} ms",
                f"{same / own:.1f}×",
            ]
            row += [f"{goal}×", "".join(f"{seconds / own:.1f}×" for seconds in free)]
            print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
