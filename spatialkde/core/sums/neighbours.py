"""The plain sum at scattered points, in any dimension, over only the kernels near each.

Each query walks a tree, nearest side first, and adds runs of kernels in vectors. Where nothing can
be left out, as in many dimensions, that is a blocked direct sum. An endless kernel's sum is kept
as a multiple of one of its greatest terms, so that it keeps its digits however far the query is,
and is cut where all the rest is a given share *of the sum itself*.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from spatialkde.core.arrays import Floats, Ints, chunks, sums_by, unrepeated
from spatialkde.core.compiling import FINITE, FLOAT, INT, compiled, inlined, reads, summing, writes
from spatialkde.core.job import Job
from spatialkde.core.kernels import ROUND_OFF, Kernel
from spatialkde.core.simd import decay
from spatialkde.core.sums.mixture import Mixture
from spatialkde.core.sums.tree import (
    AXIS,
    CHILD,
    HEIGHT,
    HIGH,
    LEAST_TO_Q,
    LOW,
    MASS,
    MEAN,
    PADDING,
    SCATTER,
    START,
    STOP,
    TO_Q,
    TREE_TYPES,
    grow_tree,
    merge_repeats,
)

_LEAF = 256
_SMALL = 10_000  # coordinates, among which such leaves would span many kernels
_MANY = 1 << 22  # pairs, from which merging and ordering the points pays
_LEAST_TASK, _MOST_TASK = 5e5, 2e8  # nanoseconds, if every kernel reached every query
_NOWHERE = 1e305  # a q beyond any reach
_LEEWAY = 100.0  # the log of how many times its level a term may be
_RIM = 1 + 1e-9  # whitening must not push a point off the uniform kernel's rim


def sums(mixture: Mixture, queries: Floats, share: float, job: Job) -> Floats:
    """Return the mixture's value at each query, short by at most a `share` of it."""
    multiples, depths = _collect(mixture, queries, share, None, job)
    return multiples * np.exp(-depths)


def log_sums(
    mixture: Mixture, queries: Floats, share: float, without: Ints | None, job: Job
) -> Floats:
    """Return the log of `sums`. Each query leaves out the kernel that `without` names for it."""
    multiples, depths = _collect(mixture, queries, share, without, job)
    with np.errstate(divide="ignore"):
        return np.log(multiples) - depths


def is_quicker(mixture: Mixture, queries: Floats, reach: float, nanoseconds: float) -> bool:
    """Say whether `sums` is likely to end within this time."""
    least = (
        2e4 + (60 if _worth_merging(mixture, queries) else 5) * len(mixture) + 100 * len(queries)
    )
    all_pairs = len(mixture) * len(queries) * mixture.kernel.cost
    if least > nanoseconds or least + all_pairs < nanoseconds:
        return least < nanoseconds
    some = mixture[:: len(mixture) // 256 + 1]
    offsets = mixture.whitened(queries[:: len(queries) // 32 + 1])[:, None]
    offsets = offsets - mixture.whitened(some.centres)
    near = np.mean(np.square(offsets).sum(axis=2) < (1.2 * reach * some.stretches) ** 2)
    return bool(least + 100 * min(len(mixture), len(queries)) + near * all_pairs < nanoseconds)


def _worth_merging(mixture: Mixture, queries: Floats) -> bool:
    return len(mixture) * len(queries) >= _MANY and len(queries) >= 64


def _collect(
    mixture: Mixture, queries: Floats, share: float, without: Ints | None, job: Job
) -> tuple[Floats, Floats]:
    """Return each sum as ``multiples * exp(-depths)``."""
    if not _worth_merging(mixture, queries):
        return _walk(mixture, queries, share, without, job)

    # Geocoded and rounded data repeat, among the queries as among the centres.
    firsts, kinds = merge_repeats(np.column_stack([mixture.centres, mixture.stretches]))
    merged = replace(mixture[firsts], heights=sums_by(kinds, mixture.heights))
    skips = None if without is None else kinds[without]
    asked, answers = merge_repeats(queries if skips is None else np.column_stack([queries, skips]))
    # Queries that follow each other then meet the same kernels, while those are in the cache.
    order = grow_tree(merged.whitened(queries[asked]), 1.0, 1.0, 8 * _LEAF).order
    asked, answers = asked[order], _inverse(order)[answers]
    found = _walk(merged, queries[asked], share, None if skips is None else skips[asked], job)
    multiples, depths = (each[answers] for each in found)
    if without is None:
        return multiples, depths

    # Put back the twins of each kernel that was left out. Taking a heavy one off would lose them.
    heavy = mixture.heights > merged.heights[kinds] / 2
    rests = sums_by(kinds, np.where(heavy, 0, mixture.heights))[kinds]
    with np.errstate(divide="ignore"):
        twins = np.log(np.where(heavy, rests, merged.heights[kinds] - mixture.heights)[without])
        logs = np.logaddexp(np.log(multiples) - depths, twins + mixture.log_terms(without, queries))
    return np.ones(len(logs)), -logs


def _walk(
    mixture: Mixture, queries: Floats, share: float, without: Ints | None, job: Job
) -> tuple[Floats, Floats]:
    # A level of the tree costs about as much as a few queries that meet every kernel.
    least = _LEAF if len(mixture) * mixture.dimensions > _SMALL else _LEAF // 4
    leaf = max(least, 8 * len(mixture) // len(queries))
    heights, stretches = unrepeated(mixture.heights), unrepeated(mixture.stretches)
    tree = grow_tree(mixture.whitened(mixture.centres), heights, stretches, leaf)
    skips = np.full(len(queries), -1) if without is None else _inverse(tree.order)[without]
    white, out = mixture.whitened(queries), np.empty((2, len(queries)))
    collect = _collector(mixture.kernel, mixture.dimensions, mixture.stretched)
    floor = math.log(mixture.total_height / max(share, ROUND_OFF))

    each = len(mixture) * (mixture.kernel.cost + 0.1 * mixture.dimensions)
    task = min(max(each * len(queries) / 16, _LEAST_TASK), _MOST_TASK)
    job.map(
        lambda part: collect(*tree, white[part], skips[part], floor, out[0, part], out[1, part]),
        chunks(len(queries), int(task / each) + 1),
    )
    return out[0], out[1]


def _inverse(order: Ints) -> Ints:
    places = np.empty_like(order)
    places[order] = np.arange(len(order))
    return places


@inlined
def _itself(q: Any) -> Any:
    return q


@cache
def _collector(kernel: Kernel, dimensions: int, stretched: bool) -> Callable[..., None]:
    """Compile the walk with the kernel's profile and each axis inside its innermost loop."""
    profile, endless, product = kernel.profile, not kernel.compact, kernel.product
    depth_at = kernel.depth if endless else _itself  # a compact kernel is cut by q itself
    assert depth_at is not None
    # The mean of a profile that is linear in q is the profile at the mean of q.
    linear = kernel.power in (0, 1) and not stretched

    @inlined
    def joined(so_far: float, square: float) -> float:
        """Add an axis to a measure of distance, which for a product is already a depth."""
        if not product:
            return so_far + square
        return so_far + depth_at(square) if endless else max(so_far, square)

    @inlined
    def cut_off(q: float) -> float:
        return max(profile(min(q, 1.0)), 0.0) if q <= _RIM else 0.0

    @inlined
    def term(table: Floats, j: Any, x: Floats) -> float:
        """Return a kernel's depth at x if it is endless, and else its profile."""
        to_q = table[TO_Q, j] if stretched else 1.0
        so_far = 1.0 if product and not endless else 0.0
        for axis in range(dimensions):
            square = (table[axis, j] - x[axis]) ** 2 * to_q
            so_far = so_far * cut_off(square) if product and not endless else joined(so_far, square)
        return so_far if product else depth_at(so_far) if endless else cut_off(so_far)

    @inlined
    def least_depth(table: Floats, start: int, stop: int, x: Floats) -> float:
        least = _NOWHERE
        for j in range(np.uint64(start), np.uint64(stop)):
            least = min(least, term(table, j, x))
        return least

    @summing
    def run(table: Floats, start: int, stop: int, skip: int, x: Floats, level: float) -> float:
        """Sum a run of kernels, in multiples of ``exp(-level)``."""
        total = 0.0
        # Whole vectors are quicker than a ragged end.
        for j in range(start, start + (stop - start + PADDING - 1) // PADDING * PADDING):
            found = term(table, np.uint64(j), x)
            if endless:
                found = decay(max(found - level, -_LEEWAY)) if found - level < 700 else 0.0
            total += table[HEIGHT, np.uint64(j)] * found * ((j < stop) & (j != skip))
        return total

    @compiled(
        *TREE_TYPES, reads(2), reads(1, INT), FLOAT, writes(1), writes(1),
        fastmath=FINITE, variant=f"{kernel.name}_{dimensions}_{stretched}",
    )  # fmt: skip
    def collect(
        table: Floats,
        links: Ints,
        boxes: Floats,
        node_sums: Floats,
        queries: Floats,
        skips: Ints,
        floor: float,
        multiples: Floats,
        depths: Floats,
    ) -> None:
        stack = np.zeros(len(links) + 1, np.int64)
        for i in range(len(queries)):
            x, skip, total, stack[0], waiting = queries[i], skips[i], 0.0, 0, 1
            level, limit = 0.0, _NOWHERE if endless else _RIM
            while waiting:
                waiting -= 1
                node = stack[waiting]
                near = far = 0.0
                for axis in range(dimensions):
                    below, above = (
                        boxes[node, LOW, axis] - x[axis],
                        x[axis] - boxes[node, HIGH, axis],
                    )
                    near = joined(near, max(below, above, 0.0) ** 2 * node_sums[node, LEAST_TO_Q])
                    far = joined(far, min(below, above) ** 2 * node_sums[node, LEAST_TO_Q])
                if not product:
                    near, far = depth_at(near), depth_at(far)
                if near > limit:
                    continue
                start, stop, child = links[node, START], links[node, STOP], links[node, CHILD]
                if child and not far <= limit < _NOWHERE:
                    axis = links[node, AXIS]
                    upper = x[axis] > boxes[child, HIGH, axis]
                    stack[waiting], stack[waiting + 1] = child + 1 - upper, child + upper
                    waiting += 2
                    continue
                if linear and far < 1 and not start <= skip < stop:
                    q = node_sums[node, SCATTER]
                    for axis in range(dimensions):
                        q += (boxes[node, MEAN, axis] - x[axis]) ** 2
                    total += node_sums[node, MASS] * max(profile(q), 0.0)
                    continue

                if endless and (total == 0 or near < level - _LEEWAY):
                    gap = skip if start <= skip < stop else stop
                    least = min(
                        least_depth(table, start, gap, x), least_depth(table, gap + 1, stop, x)
                    )
                    if total == 0 or least < level:
                        total, level = total * np.exp(min(least - level, 0.0)), least
                total += run(table, start, stop, skip, x, level)
                if endless and total > 0:
                    limit = level + floor - np.log(total)
            multiples[i], depths[i] = total, level

    return collect
