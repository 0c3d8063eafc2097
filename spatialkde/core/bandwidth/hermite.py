"""Sums of a Gaussian's derivatives, which are the Gaussian times Hermite polynomials."""

import itertools
from functools import cache

import numpy as np

from spatialkde.core.arrays import Floats, Ints
from spatialkde.core.compiling import FINITE, INT, compiled, reads
from spatialkde.core.simd import BLOCK, decay

Degrees = tuple[tuple[int, ...], ...]
"""Several derivatives, each as its degree along each axis."""


@cache
def degrees_of(dimensions: int, order: int) -> tuple[Degrees, Ints]:
    """Return the distinct derivatives of an order, and which of them each entry of a tensor is."""
    entries = np.indices((dimensions,) * order).reshape(order, -1)
    counts = (entries == np.arange(dimensions)[:, None, None]).sum(axis=1)
    codes = np.ravel_multi_index(tuple(counts), (order + 1,) * dimensions)
    _, firsts, layout = np.unique(codes, return_index=True, return_inverse=True)
    return tuple(map(tuple, counts.T[firsts].tolist())), layout.reshape((dimensions,) * order)


@cache
def degree_table(degrees: Degrees) -> Ints:
    """Append to each row the first axis on which it differs from the row before."""
    rows = [(*degrees[0], 0)]
    for before, row in itertools.pairwise(degrees):
        rows.append(
            (*row, next(k for k, (a, b) in enumerate(zip(before, row, strict=True)) if a != b))
        )
    return np.array(rows, np.int64)


@compiled(reads(2), reads(1), INT, INT, reads(2), reads(2, INT), fastmath=FINITE | {"reassoc"})
def hermite_sums(
    offsets: Floats, masses: Floats, start: int, stop: int, whitening: Floats, degrees: Ints
) -> Floats:
    """Sum ``exp(-u²/2)`` times a product of Hermite polynomials, one of each axis of u."""
    d, top = len(offsets), max(degrees[:, :-1].max(), 1)
    hermite, products = np.ones((d, top + 1, BLOCK)), np.empty((d, BLOCK))
    sums = np.zeros(len(degrees))
    for block in range(start, stop, BLOCK):
        count, weights = min(BLOCK, stop - block), products[0]
        for j in range(count):
            weights[j] = 0.0
        for axis in range(d):
            u = hermite[axis, 1]
            for j in range(count):
                u[j] = 0.0
            for k in range(d):
                along, factor = offsets[k, block:], whitening[axis, k]
                for j in range(count):
                    u[j] += factor * along[j]
            for j in range(count):
                weights[j] += u[j] * u[j] / 2
                u[j] = min(max(u[j], -30.0), 30.0)  # so that no power overflows
            for n in range(1, top):
                before, last, new = hermite[axis, n - 1], hermite[axis, n], hermite[axis, n + 1]
                for j in range(count):
                    new[j] = u[j] * last[j] - n * before[j]
        own = masses[block:]
        for j in range(count):
            weights[j] = own[j] * decay(min(weights[j], 450.0))

        # Rows in order share their first factors.
        for row in range(len(degrees)):
            for axis in range(degrees[row, d], d - 1):
                so_far, line, new = (
                    products[axis],
                    hermite[axis, degrees[row, axis]],
                    products[axis + 1],
                )
                for j in range(count):
                    new[j] = so_far[j] * line[j]
            so_far, line, total = products[d - 1], hermite[d - 1, degrees[row, d - 1]], 0.0
            for j in range(count):
                total += so_far[j] * line[j]
            sums[row] += total
    return sums
