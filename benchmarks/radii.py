"""Score the candidates for a map's default radius on real files, with whole addresses held out.

    python benchmarks/radii.py FOLDER [PICTURE]

FOLDER holds the files named below. PICTURE gets every candidate's map.
"""

import sys
import warnings
from pathlib import Path

import geopandas
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import spatialkde

CANDIDATES = ("blocks", "normal", "arcgis", "plugin", "lscv", "likelihood")
FOLDS, NOISE = 10, 20  # the noise is a standard deviation in metres, on each axis
FLOOR = 0.01  # of the mass, spread evenly, so that a log score survives an event out of reach

FILES = {
    "Berlin": ("berlin_unfaelle_2019.csv", "XGCSWGS84", "YGCSWGS84", 4326),
    "Chicago": ("chicago_aggravated_assaults_2010_2019.csv.gz", "longitude", "latitude", 4326),
    "London": ("london_cycle_hire.geojson", None, None, None),
    "Memphis": ("memphis_robberies_2019.csv", "longitude", "latitude", 4326),
    "Nottinghamshire": ("2021-08-nottinghamshire-street.csv", "Longitude", "Latitude", 4326),
    "Vancouver": ("vancouver_crimes_2020.csv", "X", "Y", 32610),
}


def read(path, x, y, crs):
    """Return the points that a heatmap uses, in its CRS."""
    if x is None:
        points = geopandas.read_file(path).geometry
    else:
        german = {"sep": ";", "decimal": ",", "encoding": "cp1252"} if "berlin" in path.name else {}
        table = pd.read_csv(path, **german)
        points = geopandas.GeoSeries.from_xy(table[x], table[y], crs=crs)
    surface = points.kde.heatmap()
    used = points[surface.report.rows("used")].to_crs(surface.crs)
    return used.get_coordinates().to_numpy(), surface.crs


def scores(xy, crs, radius):
    """Return the quadratic score, 2 mean(f) - ∫f², and the log score, on the held-out addresses."""
    places, addresses = np.unique(xy, axis=0, return_inverse=True)
    folds = np.random.default_rng(0).permutation(len(places))[addresses] % FOLDS
    even, quadratic, logs = FLOOR / np.ptp(xy, axis=0).prod(), 0.0, 0.0
    for fold in range(FOLDS):
        seen, unseen = xy[folds != fold], xy[folds == fold]
        density = spatialkde.KDE(seen, radius=radius, kernel="quartic").pdf(unseen)
        surface = spatialkde.heatmap(
            seen, crs=crs, radius=radius, units="probability", strays="keep"
        )
        square = np.square(surface.values).sum() / surface.cell_size**2
        quadratic += (2 * density - square).sum()
        logs += np.log((1 - FLOOR) * density + even).sum()
    return np.array([quadratic, logs]) / len(xy)


def main(folder, picture=None):
    warnings.simplefilter("ignore", spatialkde.SpatialKDEWarning)
    figure = Figure(figsize=(4 * len(CANDIDATES), 3.6 * len(FILES)), layout="constrained")
    rows = []
    for axes, (city, (name, *where)) in zip(
        figure.subplots(len(FILES), len(CANDIDATES)), FILES.items(), strict=True
    ):
        xy, crs = read(Path(folder, name), *where)
        noisy = xy + np.random.default_rng(0).normal(size=xy.shape) * NOISE
        best = np.max([scores(xy, crs, radius) for radius in np.geomspace(100, 3200, 16)], axis=0)
        for ax, method in zip(axes, CANDIDATES, strict=True):
            surface = spatialkde.heatmap(xy, crs=crs, radius=method)
            surface.plot(ax, colorbar=False).set(
                title=f"{method}, {surface.radius:,.0f} m", xticks=[], yticks=[]
            )
            quadratic, logs = scores(xy, crs, surface.radius)
            moved = spatialkde.select_bandwidth(noisy, method, crs=crs).radius / surface.radius - 1
            rows.append(
                (method, city, surface.radius, quadratic / best[0], best[1] - logs, abs(moved))
            )

    table = pd.DataFrame(rows, columns=["method", "city", "radius", "quadratic", "lost", "moved"])
    print("| Selector |", " | ".join(FILES), "| Log score lost | Moved by noise |")
    print("|---|" + "--:|" * (len(FILES) + 2))
    for method, own in table.groupby("method", sort=False):
        cells = [f"{row.radius:,.0f} m, {row.quadratic:.0%}" for row in own.itertuples()]
        print(
            f"| `{method}` |",
            " | ".join(cells),
            f"| {own.lost.mean():.2f} | {own.moved.max():.0%} |",
        )
    if picture:
        figure.savefig(picture, dpi=70)


if __name__ == "__main__":
    main(*sys.argv[1:])
