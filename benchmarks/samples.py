"""Time `KDE` and the accessor beside their peers, in one run, and print a Markdown table.

    python benchmarks/samples.py [WORDS ...]

Every time includes the fit. With WORDS, only the rows that contain one of them run.
"""

import sys
from functools import partial

import numpy as np
import pandas as pd
from KDEpy import FFTKDE
from scipy.stats import gaussian_kde
from sklearn.neighbors import KernelDensity
from statsmodels.nonparametric.kde import KDEUnivariate
from timing import in_ms, machine, median_seconds

import spatialkde
from spatialkde import KDE
from spatialkde.core.kernels import KERNELS

NODES = 1024


def on_a_grid(n, peer, bandwidth):
    random = np.random.default_rng(0)
    values = random.normal(size=n) + 4 * random.integers(2, size=n)
    series = pd.Series(values)
    theirs = {
        "KDEpy": lambda: FFTKDE(bw=bandwidth).fit(values).evaluate(NODES),
        "statsmodels": lambda: KDEUnivariate(values).fit(bw=bandwidth, gridsize=NODES),
        "SciPy": lambda: gaussian_kde(values, 0.1)(np.linspace(-5, 9, NODES)),
    }
    return [
        lambda: KDE(values, bandwidth=bandwidth).grid(NODES),
        lambda: series.kde.grid(size=NODES, bandwidth=bandwidth),
        theirs[peer],
    ]


def incidents(n):
    return spatialkde.datasets.synthetic_incidents(n, repeats=0)[["x", "y"]]


def at_each_row(frame, peer):
    """Scott's rule for all, which scikit-learn takes as one width."""
    points = np.ascontiguousarray(frame)
    width = spatialkde.select_bandwidth(points, "scott", shape="scalar").std[0]
    bandwidth = "scott" if peer == "SciPy" else width
    theirs = {
        "SciPy": lambda: gaussian_kde(points.T)(points.T),
        "scikit-learn": lambda: (
            KernelDensity(bandwidth=width, rtol=1e-5).fit(points).score_samples(points)
        ),
    }
    return [
        lambda: KDE(points, bandwidth=bandwidth).pdf(points),
        lambda: frame.kde.density(bandwidth=bandwidth),
        theirs[peer],
    ]


def cases():
    """Yield each row's work, peer, goal, rounds, and a function that makes the three calls."""
    for n, peer, bandwidth, goal in [
        (1_000_000, "KDEpy", 0.2, 2),
        (1_000_000, "KDEpy", "silverman", 2),
        (1000, "statsmodels", 0.2, 1),
        (1000, "statsmodels", "silverman", 1),
        (1000, "KDEpy", 0.2, 1),
        (1000, "SciPy", 0.2, 1),
    ]:
        work = f"1-D grid, {n:,} values, {'a given width' if bandwidth == 0.2 else 'Silverman’s'}"
        yield work, peer, goal, 201, partial(on_a_grid, n, peer, bandwidth)
    for peer, goal in ("scikit-learn", 10), ("SciPy", 50):
        yield (
            "Each of 20,000 2-D points",
            peer,
            goal,
            5,
            partial(at_each_row, incidents(20_000), peer),
        )
    for d in 3, 6, 20:
        frame = pd.DataFrame(np.random.default_rng(0).normal(size=(10_000, d)))
        goal = 5 if d == 6 else 2
        yield f"Each of 10,000 {d}-D points", "SciPy", goal, 5, partial(at_each_row, frame, "SciPy")


def main(words):
    def wanted(text):
        return not words or any(word in text for word in words)

    print(machine())
    print("| Work | Arrays | Accessor | Peer | Peer's time | Ratios | Goal |")
    print("|---|--:|--:|---|--:|--:|--:|")
    for work, peer, goal, rounds, make in cases():
        if wanted(work + peer):
            arrays, accessor, theirs = median_seconds(make(), rounds)
            ratios = f"{theirs / arrays:,.1f}×, {theirs / accessor:,.1f}×"
            row = [work, in_ms(arrays), in_ms(accessor), peer, in_ms(theirs), ratios, f"{goal}×"]
            print(f"| {' | '.join(row)} |", flush=True)

    print("\n| Density at each 2-D row | 100,000 | 1 million | Growth |\n|---|--:|--:|--:|")
    variants = [{}, {"bandwidth": 50}, {"leave_one_out": True}, {"adaptive": True}]
    variants += [{"kernel": name} for name in KERNELS if name != "gaussian"]
    variants += [{"kernel": name, "bandwidth": "silverman"} for name in ("epanechnikov", "cosine")]
    for options in variants:
        work = ", ".join(f"`{name}={value!r}`" for name, value in options.items()) or "Defaults"
        if wanted(f"row {work}"):
            calls = [partial(incidents(n).kde.density, **options) for n in (100_000, 1_000_000)]
            small, large = median_seconds(calls, 3)
            print(
                f"| {work} | {in_ms(small)} | {in_ms(large)} | {large / small:.0f}× |", flush=True
            )


if __name__ == "__main__":
    main(sys.argv[1:])
