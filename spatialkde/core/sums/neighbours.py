"""The plain sum at scattered points, in any dimension, over only the kernels near each.

Each query walks a tree, nearest side first, and adds runs of kernels in vectors. Where nothing can
be left out, as in many dimensions, that is a blocked direct sum. An endless kernel's sum is kept
as a multiple of its deepest term, so that it keeps its digits however far the query is, and is cut
where all the rest is a given share *of the sum itself*.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from spatialkde.core.arrays import Floats, Ints, chunks, sums_by, take, unrepeated
from spatialkde.core.compiling import FINITE, FLOAT, INT, compiled, inlined, reads, writes
from spatialkde.core.job import Job
from spatialkde.core.kernels import ROUND_OFF, Kernel
from spatialkde.core.simd import BLOCK, decay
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

_LEAF = 128
_MANY = 1 << 22  # pairs, from which merging and ordering the points pays
_LEAST_TASK, _MOST_TASK = 1 << 19, 1 << 27  # pairs, if every kernel reached every query
_NOWHERE = 1e305  # a q beyond any reach
_RIM = 1 + 1e-12  # whitening must not push a point off the uniform kernel's rim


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
    least = 2e4 + 5 * len(mixture) + 100 * len(queries)
    all_pairs = len(mixture) * len(queries) * (0.4 if mixture.kernel.compact else 0.8)
    if least > nanoseconds or least + all_pairs < nanoseconds:
        return least < nanoseconds
    some = mixture[:: len(mixture) // 256 + 1]
    offsets = mixture.whitened(queries[:: len(queries) // 32 + 1])[:, None]
    offsets = offsets - mixture.whitened(some.centres)
    near = np.mean(np.square(offsets).sum(axis=2) < (1.2 * reach * some.stretches) ** 2)
    return bool(least + 100 * min(len(mixture), len(queries)) + near * all_pairs < nanoseconds)


def _collect(
    mixture: Mixture, queries: Floats, share: float, without: Ints | None, job: Job
) -> tuple[Floats, Floats]:
    """Return each sum as ``multiples * exp(-depths)``."""
    if len(mixture) * len(queries) < _MANY or len(queries) < 64:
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
    if without is None or skips is None:
        return multiples, depths

    with np.errstate(divide="ignore"):  # put back the twins of each kernel that was left out
        twins = np.log(merged.heights[skips] - take(mixture.heights, without))
        logs = np.logaddexp(np.log(multiples) - depths, twins + mixture.log_terms(without, queries))
    return np.ones(len(logs)), -logs


def _walk(
    mixture: Mixture, queries: Floats, share: float, without: Ints | None, job: Job
) -> tuple[Floats, Floats]:
    # A level of the tree costs about as much as a few queries that meet every kernel.
    leaf = max(_LEAF, 8 * len(mixture) // len(queries))
    heights, stretches = unrepeated(mixture.heights), unrepeated(mixture.stretches)
    tree = grow_tree(mixture.whitened(mixture.centres), heights, stretches, leaf)
    skips = np.full(len(queries), -1) if without is None else _inverse(tree.order)[without]
    white, out = mixture.whitened(queries), np.empty((2, len(queries)))
    collect = _collector(mixture.kernel, mixture.stretched)
    floor = math.log(mixture.total_height / max(share, ROUND_OFF))

    pairs = min(max(len(mixture) * len(queries) // 16, _LEAST_TASK), _MOST_TASK)
    job.map(
        lambda part: collect(*tree, white[part], skips[part], floor, out[0, part], out[1, part]),
        chunks(len(queries), pairs // len(mixture) + 1),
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
def _collector(kernel: Kernel, stretched: bool) -> Callable[..., None]:
    """Compile the walk with the kernel's profile inside its innermost loop."""
    profile, endless, product = kernel.profile, not kernel.compact, kernel.product
    depth_at = kernel.depth or _itself  # a compact kernel is cut by q itself
    # The mean of a profile that is linear in q is the profile at the mean of q.
    linear = kernel.power in (0, 1) and not stretched

    @inlined
    def joined(so_far: float, square: float) -> float:
        """Add an axis to a measure of distance, which for a product is already a depth."""
        if not product:
            return so_far + square
        return so_far + depth_at(square) if endless else max(so_far, square)

    @inlined
    def fill(table: Floats, start: int, x: Floats, terms: Floats) -> None:
        """Find each kernel's depth at x if it is endless, and else its profile."""
        to_q = table[TO_Q, start:]
        for j in range(len(terms)):
            terms[j] = 1.0 if product and not endless else 0.0
        for axis in range(len(x)):
            along, at = table[axis, start:], x[axis]
            for j in range(len(terms)):
                square = (along[j] - at) ** 2 * (to_q[j] if stretched else 1.0)
                if product and not endless:
                    terms[j] *= max(profile(min(square, 1.0)), 0.0) if square <= _RIM else 0.0
                else:
                    terms[j] = joined(terms[j], square)
        for j in range(0 if product else len(terms)):
            if endless:
                terms[j] = depth_at(terms[j])
            else:
                terms[j] = max(profile(min(terms[j], 1.0)), 0.0) if terms[j] <= _RIM else 0.0

    # One thread owns a query's whole sum, so letting that sum vectorise keeps it repeatable.
    @compiled(
        *TREE_TYPES, reads(2), reads(1, INT), FLOAT, writes(1), writes(1),
        fastmath=FINITE | {"reassoc"}, variant=f"{kernel.name}_{stretched}",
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
        stack, block = np.zeros(len(links) + 1, np.int64), np.empty(BLOCK)
        for i in range(len(queries)):
            x, skip, total, stack[0], waiting = queries[i], skips[i], 0.0, 0, 1
            least, limit = (_NOWHERE, _NOWHERE) if endless else (0.0, _RIM)
            while waiting:
                waiting -= 1
                node = stack[waiting]
                near = far = 0.0
                for axis in range(len(x)):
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
                    for axis in range(len(x)):
                        q += (boxes[node, MEAN, axis] - x[axis]) ** 2
                    total += node_sums[node, MASS] * max(profile(q), 0.0)
                    continue

                for first in range(start, stop, BLOCK):
                    count = min(BLOCK, stop - first)
                    terms = block[: (count + PADDING - 1) // PADDING * PADDING]
                    heights, nothing = table[HEIGHT, first:], _NOWHERE if endless else 0.0
                    fill(table, first, x, terms)
                    nearest = least
                    for j in range(len(terms)):
                        terms[j] = terms[j] if (j < count) & (j != skip - first) else nothing
                        nearest = min(nearest, terms[j])
                    if not endless:
                        for j in range(len(terms)):
                            total += heights[j] * terms[j]
                    elif nearest < _NOWHERE:
                        if nearest < least:
                            total, least = total * np.exp(nearest - least), nearest
                        for j in range(len(terms)):
                            deeper = terms[j] - least
                            total += heights[j] * (decay(deeper) if deeper < 500 else 0.0)
                if endless and total > 0:
                    limit = least + floor - np.log(total)
            multiples[i], depths[i] = total, least

    return collect
