"""Time the selectors beside their peers, in one run, and print a Markdown table.

    python benchmarks/widths.py [WORDS ...]

With WORDS, only the rows that contain one of them run. R times its own calls, without its start-up.
"""

import sys
import time
import warnings
from functools import partial

import numpy as np
import pandas as pd
from errors import MARRON_WAND, PLANE, draw
from in_r import in_r
from KDEpy.bw_selection import improved_sheather_jones
from statsmodels.nonparametric.api import KDEMultivariate
from timing import in_ms, machine, median_seconds

import spatialkde


def r_seconds(call, points):
    return np.median(in_r(call, np.array([points] * 5))[0])


def kdepy_seconds(points):
    return median_seconds([partial(improved_sheather_jones, points)], 15)[0]


def statsmodels_seconds(name, points):
    start = time.perf_counter()
    with warnings.catch_warnings(action="ignore"):
        KDEMultivariate(points, "cc", name)
    return time.perf_counter() - start


CASES = [
    ("plugin", 100_000, 2, "`ks::Hpi`", partial(r_seconds, "Hpi(x)"), 10),
    ("scv", 100_000, 2, "`ks::Hscv`", partial(r_seconds, "Hscv(x)"), 10),
    ("sheather-jones", 1_000_000, 1, "`bw.SJ`", partial(r_seconds, "bw.SJ(x)"), 4),
    ("diffusion", 1_000_000, 1, "KDEpy's ISJ", kdepy_seconds, 2),
    ("lscv", 2000, 2, "statsmodels' `cv_ls`", partial(statsmodels_seconds, "cv_ls"), 100),
    ("likelihood", 2000, 2, "statsmodels' `cv_ml`", partial(statsmodels_seconds, "cv_ml"), 100),
]


def main(words):
    print(machine())
    print("| Work | Arrays | Accessor | Peer | Peer's time | Ratios | Goal |")
    print("|---|--:|--:|---|--:|--:|--:|")
    for method, count, d, peer, time_peer, goal in CASES:
        work = f"`{method}`, {count:,} {d}-D points"
        if words and not any(word in work for word in words):
            continue
        points = draw((MARRON_WAND, PLANE)[d - 1]["trimodal"], count, np.random.default_rng(0))
        calls = [
            partial(spatialkde.select_bandwidth, each, method)
            for each in (points, pd.DataFrame(points))
        ]
        (arrays, accessor), theirs = median_seconds(calls, 15), time_peer(points)
        ratios = f"{theirs / arrays:,.1f}×, {theirs / accessor:,.1f}×"
        row = [work, in_ms(arrays), in_ms(accessor), peer, in_ms(theirs), ratios, f"{goal}×"]
        print(f"| {' | '.join(row)} |", flush=True)

    print("\n| Heatmap of 1 million points | Radius given | Chosen | Factor |\n|---|--:|--:|--:|")
    for repeats, scale in (0, 1), (0.6, 1), (0.6, 4):
        frame = spatialkde.datasets.synthetic_incidents(1_000_000, repeats=repeats)[["x", "y"]]
        xy = np.ascontiguousarray(frame.mean() + (frame - frame.mean()) * scale)
        chosen = partial(spatialkde.heatmap, xy, crs=32616)
        given, whole = median_seconds([partial(chosen, radius=chosen().radius), chosen], 9)
        work = f"{12 * scale} km across, {repeats:.0%} repeats"
        print(f"| {work} | {in_ms(given)} | {in_ms(whole)} | {whole / given:.1f}× |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
