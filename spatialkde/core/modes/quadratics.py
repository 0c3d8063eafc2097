"""Many steps of mean shift at once, on the quadratic that fits the ground nearby.

On level ground its own steps are tiny. Near a mode, taking them all is Newton's method. Lengths
here are in standard deviations of the kernel.
"""

from typing import NamedTuple, Self

import numpy as np

from spatialkde.core.arrays import Floats, Ints, Mask, chunks
from spatialkde.core.compiling import FLOAT, INT, compiled, reads, writes
from spatialkde.core.job import Job
from spatialkde.core.modes.landscape import Landscape
from spatialkde.core.sums.tree import merge_repeats

_TRUST = 0.15  # how far a quadratic is followed
_LEVEL = 1e-10  # the step below which the ground is level to round-off
_CELL = 0.2  # across which one quadratic is shared
_STEEP = 0.7  # the step past which none is


class Quadratics(NamedTuple):
    """Mean shift's step around m places.

    Attributes
    ----------
    middles : ndarray, shape (m, d)
    axes : ndarray, shape (m, d, d)
        The Hessian's eigenvectors, as columns.
    steps, bends : ndarray, shape (m, d)
        Along each of those, the step at the middle and its derivative.
    usable : ndarray, shape (m,)
    """

    middles: Floats
    axes: Floats
    steps: Floats
    bends: Floats
    usable: Mask

    @classmethod
    def at(cls, land: Landscape, middles: Floats, reach: float, job: Job) -> Self:
        """Measure the ground. Those with no kernel within `reach`, in scales, are not usable."""
        found = land.at(middles, job)
        bends, axes = np.linalg.eigh(found.hessians)
        # Mean shift overshoots on a kernel with a flat top, or a mirrored tilt, unless slowed.
        rates = np.maximum(found.pulls, -bends[:, 0])[:, None]
        with np.errstate(divide="ignore", invalid="ignore"):
            steps, bends = (found.gradients[:, None] @ axes)[:, 0] / rates, bends / rates
        return cls(middles, axes, steps, bends, (found.nearest <= reach) & (rates[:, 0] > 0))

    def follow(
        self, land: Landscape, which: Ints, places: Floats, moves: Floats, job: Job
    ) -> Floats:
        """Replace each place's last move by its next, on the quadratic that `which` names for it.

        Return the moves' lengths. Where the quadratic is not usable, that is NaN and nothing moves.
        """
        which, lengths = np.where(self.usable[which], which, -1), np.full(len(places), np.nan)
        kernel, trust = land.mixture.kernel, _TRUST * land.std / land.squeeze
        # A whole step is sure to rise only on radial kernels that are convex, and all lie alike.
        sure = not (kernel.product or kernel.flat_topped or land.squeeze > 1.01)
        # A quadratic knows nothing of creases, and would stride over the modes between them.
        strides = _LEVEL * land.std, 0.0 if kernel.creased else trust, np.inf if sure else 2 * trust
        job.map(
            lambda at: _move(*self[:4], *strides, which[at], places[at], moves[at], lengths[at]),
            chunks(len(places), 1 << 14),
        )
        return lengths


class Chart:
    """A quadratic for each small cell that a climber has entered, for all who come later."""

    def __init__(self, land: Landscape, reach: float) -> None:
        self._land, self._cells = land, np.empty((0, land.mixture.dimensions))
        # All of a cell must be in reach, and across a compact kernel's rim a quadratic is no guide.
        self._reach = min(reach, land.mixture.kernel.reach(0)) - 4 * _CELL * land.std
        self._known = Quadratics.at(land, self._cells, reach, Job())

    def __len__(self) -> int:
        return len(self._cells)

    def follow(self, places: Floats, moves: Floats, job: Job) -> Floats:
        """Do as `Quadratics.follow`."""
        land, count = self._land, len(self)
        cells = np.concatenate([self._cells, land.cells(places, _CELL)])
        firsts, which = merge_repeats(cells)
        if len(firsts) > count:
            self._cells = cells[firsts]
            new = Quadratics.at(land, land.middles(self._cells[count:], _CELL), self._reach, job)
            new.usable[np.linalg.norm(new.steps, axis=1) > _STEEP * land.std] = False
            self._known = Quadratics._make(map(np.concatenate, zip(self._known, new, strict=True)))
        return self._known.follow(land, which[count:], places, moves, job)


@compiled(
    reads(2), reads(3), reads(2), reads(2), FLOAT, FLOAT, FLOAT,
    reads(1, INT), reads(2), writes(2), writes(1),
)  # fmt: skip
def _move(
    middles: Floats,
    axes: Floats,
    steps: Floats,
    bends: Floats,
    level: float,
    trust: float,
    longest: float,
    which: Ints,
    places: Floats,
    moves: Floats,
    lengths: Floats,
) -> None:
    """Along each axis of a quadratic, each step is ``1 + bend`` times the one before."""
    d = places.shape[1]
    total, ratios, move = np.empty(d), np.empty(d), np.empty(d)
    for i in range(len(places)):
        c, square, last = which[i], 0.0, 0.0
        if c < 0:
            continue
        for k in range(d):
            total[k], ratios[k] = steps[c, k], 1 + bends[c, k]
            for a in range(d):
                total[k] += bends[c, k] * axes[c, a, k] * (places[i, a] - middles[c, a])
            square, last = square + total[k] ** 2, last + moves[i, k] ** 2
        # A stride grows only slowly, so that no round of strides and turns can go on for ever.
        last = np.sqrt(last)
        stride, length = min(trust, 1.25 * last) if last else trust, np.sqrt(square)
        for _ in range(40 if level < length < stride else 0):  # twice the steps each time
            square = 0.0
            for k in range(d):
                square += (total[k] * (1 + ratios[k])) ** 2
            if not square > length**2:
                break
            share = min((stride - length) / (np.sqrt(square) - length), 1.0)
            for k in range(d):
                total[k], ratios[k] = total[k] * (1 + share * ratios[k]), min(ratios[k] ** 2, 1e100)
            length = np.sqrt(square)
            if share < 1:
                break

        onward = square = 0.0
        for a in range(d):
            move[a] = 0.0
            for k in range(d):
                move[a] += axes[c, a, k] * total[k]
            onward, square = onward + move[a] * moves[i, a], square + move[a] ** 2
        # One who turns back goes at most half as far.
        length = np.sqrt(square)
        lengths[i] = min(length, longest, last / 2 if onward < 0 else np.inf)
        for a in range(d):
            moves[i, a] = move[a] * (lengths[i] / length) if length else 0.0
