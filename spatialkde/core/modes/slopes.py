"""A sum of kernels with its first and second derivatives, at scattered points."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from spatialkde.core.arrays import Floats, Ints, chunks
from spatialkde.core.compiling import FINITE, FLOAT, compiled, inlined, reads, summing, writes
from spatialkde.core.job import Job
from spatialkde.core.kernels import Kernel
from spatialkde.core.simd import BLOCK
from spatialkde.core.sums.tree import (
    AXIS,
    CHILD,
    HEIGHT,
    HIGH,
    LEAST_TO_Q,
    LOW,
    MASS,
    START,
    STOP,
    TO_Q,
    TREE_TYPES,
    Tree,
)

_LEAST_TASK, _MOST_TASK = 1e7, 1e8  # terms, if every kernel reached every point
_FARTHEST = 1400.0  # the q past which a Gaussian underflows
_VALUE, _PULL, _NEAREST = range(3)
_Q, _TERM, _FIRST, _SECOND, _OFFSETS = range(5)  # the rows of a block of terms


class Slopes(NamedTuple):
    """The lie of the land at m points, in coordinates where the kernel is round.

    Attributes
    ----------
    values : ndarray, shape (m,)
    pulls : ndarray, shape (m,)
        The sum of mean shift's weights. Its step is the gradient divided by this.
    nearest : ndarray, shape (m,)
        The distance to the nearest kernel in that kernel's own scales, or a great one if none is
        in reach.
    gradients : ndarray, shape (m, d)
    hessians : ndarray, shape (m, d, d)
    """

    values: Floats
    pulls: Floats
    nearest: Floats
    gradients: Floats
    hessians: Floats


def slopes_at(kernel: Kernel, tree: Tree, points: Floats, share: float, job: Job) -> Slopes:
    """Sum a tree's kernels at whitened points. A node that adds under a `share` is left out."""
    count, d = points.shape
    sums, gradients, hessians = np.zeros((count, 3)), np.zeros((count, d)), np.zeros((count, d, d))
    measure, points, each = _measurer(kernel), np.ascontiguousarray(points), tree.table.size
    task = min(max(each * count / 16, _LEAST_TASK), _MOST_TASK)
    job.map(
        lambda at: measure(*tree, points[at], share, sums[at], gradients[at], hessians[at]),
        chunks(count, int(task / each) + 16),
    )
    return Slopes(sums[:, _VALUE], sums[:, _PULL], np.sqrt(sums[:, _NEAREST]), gradients, hessians)


@summing
def _total(values: Floats) -> float:
    total = 0.0
    for j in range(len(values)):
        total += values[j]
    return total


@summing
def _dot(one: Floats, other: Floats, count: int) -> float:
    total = 0.0
    for j in range(count):
        total += one[j] * other[j]
    return total


@inlined
def _add_moments(block: Floats, count: int, gradient: Floats, hessian: Floats) -> None:
    """Add a block's offsets, weighted by `_FIRST`, and their products, weighted by `_SECOND`."""
    for a in range(len(gradient)):
        gradient[a] += _dot(block[_FIRST], block[_OFFSETS + a], count)
        for j in range(count):
            block[_Q, j] = block[_SECOND, j] * block[_OFFSETS + a, j]
        for b in range(a + 1):
            hessian[a, b] += _dot(block[_Q], block[_OFFSETS + b], count)
            hessian[b, a] = hessian[a, b]


@cache
def _measurer(kernel: Kernel) -> Callable[..., None]:
    """Compile the walk. Each short loop does one thing for a block of kernels, so it vectorises."""
    profile, slopes, product, compact = (
        kernel.profile,
        kernel.slopes,
        kernel.product,
        kernel.compact,
    )
    end = 1.0 if compact else _FARTHEST
    assert slopes is not None
    # By its own slope, such a kernel would not hold a point on its top against the faintest other.
    flat_topped = kernel.flat_topped

    @inlined
    def radial_terms(heights: Floats, to_q: Floats, block: Floats, hessian: Floats) -> float:
        """Fill a block's rows from its offsets, and add to the diagonal. Return its pull."""
        for j in range(len(heights)):
            q, height = min(block[_Q, j], end), heights[j] * (block[_Q, j] < end)
            falls, bends = slopes(q)
            block[_TERM, j] = height * profile(q)
            block[_FIRST, j] = 2 * height * falls * to_q[j]
            block[_SECOND, j] = 4 * height * bends * to_q[j] ** 2
        pull = _total(block[_FIRST, : len(heights)])
        for axis in range(len(hessian)):
            hessian[axis, axis] -= pull
        return max(pull, _dot(block[_TERM], to_q, len(heights))) if flat_topped else pull

    @inlined
    def product_terms(heights: Floats, to_q: Floats, block: Floats, hessian: Floats) -> float:
        """Do likewise, with each axis's offset scaled by the log slope of its own factor."""
        d, pull = len(hessian), 0.0
        for j in range(len(heights)):
            term = heights[j] * (block[_Q, j] < 1 - 1e-12)
            for axis in range(d if term else 0):
                term *= profile(block[_OFFSETS + axis, j] ** 2 * to_q[j])
            block[_TERM, j] = block[_FIRST, j] = block[_SECOND, j] = term
            for axis in range(d if term else 0):
                q = block[_OFFSETS + axis, j] ** 2 * to_q[j]
                (falls, bends), factor = slopes(q), profile(q)
                rate = 2 * falls * to_q[j] / factor
                block[_OFFSETS + axis, j] *= rate
                own = 4 * bends * q * to_q[j] / factor - rate - block[_OFFSETS + axis, j] ** 2
                hessian[axis, axis] += term * own
                pull += term * max(rate, to_q[j]) / d
        return pull

    terms = product_terms if product else radial_terms

    @inlined
    def joined(q: float, square: float) -> float:
        return max(q, square) if product else q + square

    @compiled(
        *TREE_TYPES, reads(2), FLOAT, writes(2), writes(2), writes(3),
        fastmath=FINITE | {"reassoc"}, variant=kernel.name,
    )  # fmt: skip
    def measure(
        table: Floats,
        links: Ints,
        boxes: Floats,
        node_sums: Floats,
        points: Floats,
        share: float,
        sums: Floats,
        gradients: Floats,
        hessians: Floats,
    ) -> None:
        d = points.shape[1]
        stack, block = np.zeros(len(links) + 1, np.int64), np.empty((_OFFSETS + d, BLOCK))
        for i in range(len(points)):
            x, value, pull, nearest, limit = points[i], 0.0, 0.0, _FARTHEST, end
            stack[0], waiting = 0, 1
            while waiting:
                waiting -= 1
                node, near, far = stack[waiting], 0.0, 0.0
                for a in range(d):
                    below, above = boxes[node, LOW, a] - x[a], x[a] - boxes[node, HIGH, a]
                    near = joined(near, max(below, above, 0.0) ** 2 * node_sums[node, LEAST_TO_Q])
                    far = joined(far, min(below, above) ** 2 * node_sums[node, LEAST_TO_Q])
                if not compact and value > 0:  # the Gaussian is the one such kernel that is smooth
                    limit = min(2 * np.log(min(node_sums[node, MASS] / value, 1e280) / share), end)
                if near >= limit:
                    continue
                child = links[node, CHILD]
                if child and not (far < limit and (compact or value > 0)):
                    upper = x[links[node, AXIS]] > boxes[child, HIGH, links[node, AXIS]]
                    stack[waiting], stack[waiting + 1] = child + 1 - upper, child + upper
                    waiting += 2
                    continue

                for start in range(links[node, START], links[node, STOP], BLOCK):
                    run = slice(start, min(start + BLOCK, links[node, STOP]))
                    heights, to_q = table[HEIGHT, run], table[TO_Q, run]
                    for j in range(len(heights)):
                        block[_Q, j] = 0.0
                    for a in range(d):
                        centres, offsets, at = table[a, run], block[_OFFSETS + a], x[a]
                        for j in range(len(heights)):
                            offsets[j] = centres[j] - at
                            block[_Q, j] = joined(block[_Q, j], offsets[j] ** 2 * to_q[j])
                    least = _FARTHEST
                    for j in range(len(heights)):
                        least = min(least, block[_Q, j])
                    if least < limit:
                        nearest, pull = (
                            min(nearest, least),
                            pull + terms(heights, to_q, block, hessians[i]),
                        )
                        value += _total(block[_TERM, : len(heights)])
                        _add_moments(block, len(heights), gradients[i], hessians[i])
            sums[i, _VALUE], sums[i, _PULL], sums[i, _NEAREST] = value, pull, nearest

    return measure
