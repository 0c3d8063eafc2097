"""A k-d tree of kernels, and the merging of repeats that comes before it."""

from typing import NamedTuple

import numpy as np

from spatialkde.core.arrays import Floats, Ints
from spatialkde.core.compiling import FINITE, INT, compiled, reads, summing, writes

HEIGHT, TO_Q, LABEL = -3, -2, -1
"""The last rows of a tree's table, below one for each axis."""

START, STOP, CHILD, AXIS = range(4)
"""The columns of its links. The second child follows the first, and a leaf's is 0."""

LOW, HIGH, MEAN = range(3)
"""The rows of a node's box."""

MASS, SCATTER, LEAST_TO_Q = range(3)
"""The columns of its sums: the total height, and the mean squared distance from `MEAN`."""

PADDING = 8
"""The spare columns that end the table, so that a loop may run on to a whole vector."""

TREE_TYPES = (reads(2), reads(2, INT), reads(3), reads(2))


class Tree(NamedTuple):
    """Whitened kernels, ordered so that each node's are one run of the table's columns.

    Attributes
    ----------
    table : ndarray, shape (d + 3, n + PADDING)
        The centres, heights, ``1 / stretch²``, and each kernel's position before it was ordered.
    links : ndarray, shape (nodes, 4)
    boxes : ndarray, shape (nodes, 3, d)
    sums : ndarray, shape (nodes, 3)
    """

    table: Floats
    links: Ints
    boxes: Floats
    sums: Floats

    @property
    def order(self) -> Ints:
        """Which kernel each column holds."""
        return self.table[LABEL, :-PADDING].astype(np.int64)


def grow_tree(
    centres: Floats, heights: Floats | float, stretches: Floats | float, leaf: int
) -> Tree:
    """Split kernels at their mean until no leaf has more than `leaf` of them."""
    count, dimensions = centres.shape
    table = np.zeros((dimensions + 3, count + PADDING))
    table[:dimensions, :count], table[HEIGHT, :count] = centres.T, heights
    table[TO_Q, :count], table[LABEL, :count] = 1 / np.square(stretches), np.arange(count)
    most = 8 * (count // leaf) + 1  # lopsided splits may use these up, which leaves larger leaves
    tree = Tree(
        table, np.zeros((most, 4), np.int64), np.empty((most, 3, dimensions)), np.empty((most, 3))
    )
    tree.links[0, STOP] = count
    done, made = 0, 1
    while done < made:  # a level at a time, between which Ctrl-C is heard
        done, made = made, _grow_level(*tree, done, made, leaf)
    return tree


def merge_repeats(rows: Floats) -> tuple[Ints, Ints]:
    """Return where each distinct row first occurs, and which of those each row is."""
    bits = np.ascontiguousarray(rows + 0.0).view(np.int64)  # adding 0 turns -0 into 0
    firsts, kinds = np.empty((2, len(rows)), np.int64)
    slots = np.zeros(2 << len(rows).bit_length(), np.int64)
    return firsts[: _number_rows(bits, slots, firsts, kinds)], kinds


@compiled(reads(2, INT), writes(1, INT), writes(1, INT), writes(1, INT))
def _number_rows(rows: Ints, slots: Ints, firsts: Ints, kinds: Ints) -> int:
    """Hash the rows into `slots`, each of which holds 1 + a kind."""
    count = 0
    for i in range(len(rows)):
        slot = 0
        for k in range(rows.shape[1]):
            slot = (slot ^ rows[i, k] ^ (rows[i, k] >> 32)) * 0x2545F4914F6CDD1D
            slot ^= slot >> 32
        while True:
            slot = (slot + 1) & (len(slots) - 1)
            if not slots[slot]:
                firsts[count] = i
                slots[slot] = count = count + 1
                break
            same = True
            for k in range(rows.shape[1]):
                same &= rows[firsts[slots[slot] - 1], k] == rows[i, k]
            if same:
                break
        kinds[i] = slots[slot] - 1
    return count


@summing
def _measure(table: Floats, start: int, stop: int, box: Floats, sums: Floats) -> None:
    heights, to_q = table[HEIGHT, start:stop], table[TO_Q, start:stop]
    mass, scatter, least = 0.0, 0.0, to_q[0]
    for j in range(len(heights)):
        mass, least = mass + heights[j], min(least, to_q[j])
    for axis in range(box.shape[1]):
        along = table[axis, start:stop]
        low, high, moment = along[0], along[0], 0.0
        for j in range(len(along)):
            low, high = min(low, along[j]), max(high, along[j])
            moment += heights[j] * along[j]
        box[LOW, axis], box[HIGH, axis], box[MEAN, axis] = low, high, moment / mass
        for j in range(len(along)):
            scatter += heights[j] * (along[j] - moment / mass) ** 2
    sums[MASS], sums[SCATTER], sums[LEAST_TO_Q] = mass, scatter / mass, least


@compiled(
    writes(2), writes(2, INT), writes(3), writes(2), INT, INT, INT, fastmath=FINITE | {"reassoc"}
)
def _grow_level(
    table: Floats, links: Ints, boxes: Floats, sums: Floats, first: int, made: int, leaf: int
) -> int:
    """Measure and split the nodes from `first` on. Return how many there are then."""
    for node in range(first, made):
        start, stop, box = links[node, START], links[node, STOP], boxes[node]
        _measure(table, start, stop, box, sums[node])
        if stop - start <= leaf or made + 2 > len(links):
            continue
        axis = 0
        for k in range(box.shape[1]):
            axis = k if box[HIGH, k] - box[LOW, k] > box[HIGH, axis] - box[LOW, axis] else axis
        along = table[axis, start:stop]
        mean = 0.0  # of the places, as one great weight would hold its own mean to one side
        for j in range(len(along)):
            mean += along[j]
        mean /= len(along)

        # Pair off the columns that are on the wrong side, without a branch, and swap them.
        lower = 0
        for j in range(len(along)):
            lower += along[j] < mean
        if lower == 0 or lower == len(along):
            continue
        strays, count = np.empty(len(along) + 1, np.uint32), 0
        for j in range(len(along)):
            strays[count] = j
            count += (along[j] < mean) != (j < lower)
        for row in range(len(table)):
            line = table[row, start:stop]
            for j in range(count // 2):
                one, other = strays[j], strays[count // 2 + j]
                line[one], line[other] = line[other], line[one]

        links[node, CHILD], links[node, AXIS] = made, axis
        links[made, START], links[made, STOP] = start, start + lower
        links[made + 1, START], links[made + 1, STOP] = start + lower, stop
        made += 2
    return made
