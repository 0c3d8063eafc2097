"""The error of our selectors over that of R's, on normal mixtures whose density is known.

    python benchmarks/errors.py

Both get the same samples. Each integrated squared error is exact, and the table has the ratio of
their means.
"""

import numpy as np
from in_r import in_r

from spatialkde import select_bandwidth


def line(*parts):
    """A mixture from each part's weight, mean and standard deviation."""
    return [(weight, [mean], [[std**2]]) for weight, mean, std in parts]


def plane(*parts):
    """A mixture from each part's weight, two means, two standard deviations and correlation."""
    return [(w, [a, b], [[s * s, r * s * t], [r * s * t, t * t]]) for w, a, b, s, t, r in parts]


MARRON_WAND = {
    "Gaussian": line((1, 0, 1)),
    "skewed": line((0.2, 0, 1), (0.2, 1 / 2, 2 / 3), (0.6, 13 / 12, 5 / 9)),
    "strongly skewed": line(*[(1 / 8, 3 * ((2 / 3) ** k - 1), (2 / 3) ** k) for k in range(8)]),
    "kurtotic": line((2 / 3, 0, 1), (1 / 3, 0, 0.1)),
    "outlier": line((0.1, 0, 1), (0.9, 0, 0.1)),
    "bimodal": line((0.5, -1, 2 / 3), (0.5, 1, 2 / 3)),
    "separated bimodal": line((0.5, -1.5, 0.5), (0.5, 1.5, 0.5)),
    "skewed bimodal": line((0.75, 0, 1), (0.25, 1.5, 1 / 3)),
    "trimodal": line((0.45, -1.2, 0.6), (0.45, 1.2, 0.6), (0.1, 0, 0.25)),
    "claw": line((0.5, 0, 1), *[(0.1, k / 2 - 1, 0.1) for k in range(5)]),
    "double claw": line(
        (0.49, -1, 2 / 3), (0.49, 1, 2 / 3), *[(1 / 350, (k - 3) / 2, 0.01) for k in range(7)]
    ),
    "asymmetric claw": line(
        (0.5, 0, 1), *[(2 ** (1 - k) / 31, k + 0.5, 2.0**-k / 10) for k in range(-2, 3)]
    ),
    "asymmetric double claw": line(
        (0.46, -1, 2 / 3),
        (0.46, 1, 2 / 3),
        *[(1 / 300, -k / 2, 0.01) for k in (1, 2, 3)],
        *[(7 / 300, k / 2, 0.07) for k in (1, 2, 3)],
    ),
    "smooth comb": line(
        *[(2 ** (5 - k) / 63, (65 - 96 / 2**k) / 21, 32 / 63 / 2**k) for k in range(6)]
    ),
    "discrete comb": line(
        *[(2 / 7, (12 * k - 15) / 7, 2 / 7) for k in range(3)],
        *[(1 / 21, 2 * k / 7, 1 / 21) for k in (8, 9, 10)],
    ),
}

# From Wand and Jones (1993).
PLANE = {
    "uncorrelated": plane((1, 0, 0, 0.5, 1, 0)),
    "correlated": plane((1, 0, 0, 1, 1, 0.7)),
    "skewed": plane(
        (0.2, 0, 0, 1, 1, 0),
        (0.2, 0.5, 0.5, 2 / 3, 2 / 3, 0),
        (0.6, 13 / 12, 13 / 12, 5 / 9, 5 / 9, 0),
    ),
    "kurtotic": plane((2 / 3, 0, 0, 1, 2, 0.5), (1 / 3, 0, 0, 2 / 3, 1 / 3, -0.5)),
    "bimodal": plane((0.5, -1, 0, 2 / 3, 2 / 3, 0), (0.5, 1, 0, 2 / 3, 2 / 3, 0)),
    "separated bimodal": plane((0.5, -1.5, 0, 0.25, 1, 0), (0.5, 1.5, 0, 0.25, 1, 0)),
    "tilted bimodal": plane((0.5, 1, -1, 2 / 3, 2 / 3, 0.7), (0.5, -1, 1, 2 / 3, 2 / 3, 0.7)),
    "trimodal": plane(
        (3 / 7, -1, 0, 0.6, 0.7, 0.6),
        (3 / 7, 1, 1.155, 0.6, 0.7, 0),
        (1 / 7, 1, -1.155, 0.6, 0.7, 0),
    ),
}


def draw(mixture, count, random):
    weights, means, covariances = map(np.array, zip(*mixture, strict=True))
    parts = random.choice(len(weights), count, p=weights / weights.sum())
    noise = random.normal(size=(count, means.shape[1]))
    return means[parts] + np.einsum("nij,nj->ni", np.linalg.cholesky(covariances)[parts], noise)


def mean_normal(offsets, covariance):
    squares = np.einsum("...i,...i", offsets @ np.linalg.inv(covariance), offsets)
    return np.exp(-squares / 2).mean() / np.sqrt(np.linalg.det(2 * np.pi * covariance))


def squared_error(points, matrix, mixture):
    """The integral of a product of two Gaussians is a Gaussian of the sum of their covariances."""
    across = sum(w * mean_normal(points - mean, matrix + own) for w, mean, own in mixture)
    truth = sum(
        v * w * mean_normal(np.subtract(a, b), np.add(s, t))
        for v, a, s in mixture
        for w, b, t in mixture
    )
    return mean_normal(points[:, None] - points, 2 * matrix) - 2 * across + truth


def main():
    print("| Ours | R's | Mixtures | n | Median ratio | Worst |\n|---|---|--:|--:|--:|---|")
    for method, call, mixtures, repeats in [
        ("sheather-jones", "bw.SJ(x)^2", MARRON_WAND, 100),
        ("plugin", "hpi(x)^2", MARRON_WAND, 100),
        ("plugin", "Hpi(x)", PLANE, 40),
    ]:
        for count in 200, 1000:
            random, ratios = np.random.default_rng(count), {}
            for name, mixture in mixtures.items():
                samples = np.array([draw(mixture, count, random) for _ in range(repeats)])
                ours = [select_bandwidth(each, method).matrix for each in samples]
                errors = [
                    sum(
                        squared_error(*each, mixture)
                        for each in zip(samples, matrices, strict=True)
                    )
                    for matrices in (ours, in_r(call, samples)[1])
                ]
                ratios[name] = errors[0] / errors[1]
            worst, median = max(ratios, key=ratios.get), np.median([*ratios.values()])
            row = [
                f"`{method}`",
                f"`{call.split('(')[0]}`",
                len(mixtures),
                f"{count:,}",
                f"{median:.3f}",
            ]
            print("|", " | ".join(map(str, row)), f"| {ratios[worst]:.3f}, {worst} |", flush=True)


if __name__ == "__main__":
    main()
