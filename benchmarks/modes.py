"""Time hotspots and mean shift beside scikit-learn and beside a heatmap, as Markdown tables.

python benchmarks/modes.py [--rounds 9]
"""

import argparse
import tracemalloc
from functools import partial

import geopandas
import numpy as np
from sklearn.cluster import MeanShift
from timing import in_ms, machine, median_seconds

import spatialkde

CRS = 32616


def incidents(n, repeats=0.0):
    return spatialkde.datasets.synthetic_incidents(n, repeats=repeats)[["x", "y"]]


def layer(frame):
    return geopandas.GeoDataFrame(geometry=geopandas.points_from_xy(frame.x, frame.y), crs=CRS)


def mixture(n, d):
    random = np.random.default_rng(0)
    return 4 * random.normal(size=(6, d))[random.integers(6, size=n)] + random.normal(size=(n, d))


def beside_scikit_learn(rounds):
    frame = incidents(20_000)
    cases = [
        (f"`hotspots`, a city, radius {radius:,} m", frame.to_numpy(), radius,
         partial(layer(frame).kde.hotspots, radius=radius, top=10))
        for radius in (200, 500, 1500)
    ]  # fmt: skip
    random = np.random.default_rng(0)
    blobs = random.uniform(5e5, 5.1e5, (10, 2)).repeat(2000, axis=0) + random.normal(
        0, 150, (20_000, 2)
    )
    for radius in 150, 300, 500:
        ours = partial(spatialkde.hotspots, blobs, crs=CRS, radius=radius, top=10)
        cases.append((f"`hotspots`, ten lone blobs, radius {radius} m", blobs, radius, ours))
    for n, d, radius in (20_000, 1, 1.0), (20_000, 2, 1.5), (10_000, 4, 2.5):
        x = mixture(n, d)
        ours = partial(lambda x, r: spatialkde.KDE(x, radius=r).cluster(x), x, radius)
        cases.append((f"`cluster`, {n:,} {d}-D points", x, radius, ours))

    print("| Work | spatialkde | scikit-learn | Ratio |\n|---|--:|--:|--:|")
    for name, x, radius, ours in cases:
        peer = partial(MeanShift(bandwidth=radius, bin_seeding=True).fit, x)
        own, theirs = median_seconds([ours, peer], rounds)
        print(f"| {name} | {in_ms(own)} | {in_ms(theirs)} | {theirs / own:,.1f}× |", flush=True)


def beside_a_heatmap(rounds):
    million, metres = incidents(1_000_000), {"crs": CRS}
    noise = million.assign(
        **dict(
            zip("xy", 5e5 + 12e3 * np.random.default_rng(0).random((2, len(million))), strict=True)
        )
    )
    cases = {
        "1 million points, radius 200 m": (million, metres | {"radius": 200}),
        "Radius 50 m": (million, metres | {"radius": 50}),
        "Radius 1,000 m": (million, metres | {"radius": 1000}),
        "Radius chosen": (million, metres),
        "Gaussian kernel": (million, metres | {"radius": 200, "kernel": "gaussian"}),
        "60% repeated addresses": (incidents(1_000_000, 0.6), metres | {"radius": 200}),
        "Uniform noise": (noise, metres | {"radius": 200}),
        "GeoDataFrame in degrees": (layer(million).to_crs(4326), {"radius": 200}),
        "10 million points": (incidents(10_000_000), metres | {"radius": 200}),
    }
    print("\n| Top ten | `hotspots` | `heatmap` | Heatmaps' time | Memory |\n|---|--:|--:|--:|--:|")
    for name, (frame, options) in cases.items():
        ours = partial(frame.kde.hotspots, top=10, **options)
        own, heat = median_seconds([ours, partial(frame.kde.heatmap, **options)], rounds)
        tracemalloc.start()
        ours()
        memory = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
        print(
            f"| {name} | {in_ms(own)} | {in_ms(heat)} | {own / heat:.1f} | {memory:,.0f} MB |",
            flush=True,
        )


def growth():
    print("\n| Defaults | `modes` | `cluster` |\n|---|--:|--:|")
    for n, d in (10**5, 1), (10**6, 1), (10**5, 2), (10**6, 2), (10**4, 4):
        x = mixture(n, d)
        times = median_seconds(
            [lambda x=x: spatialkde.KDE(x).modes(), lambda x=x: spatialkde.KDE(x).cluster(x)], 1
        )
        print(f"| {n:,} {d}-D points | {' | '.join(map(in_ms, times))} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--rounds", type=int, default=9)
    rounds = parser.parse_args().rounds
    print(machine())
    beside_scikit_learn(rounds)
    beside_a_heatmap(rounds)
    growth()
