"""Mean shift, in far fewer sums than it has steps.

* On level ground its steps are tiny. So many are taken at once, on the quadratic that fits there,
  which near a mode is Newton's method.
* In a crowd, climbers that are near each other share one quadratic, and go on as one if they meet.

Lengths here are in standard deviations of the kernel.
"""

from typing import NamedTuple

import numpy as np

from spatialkde.core.arrays import Floats, Ints, chunks, means_by
from spatialkde.core.compiling import FLOAT, INT, compiled, reads, writes
from spatialkde.core.job import Job
from spatialkde.core.modes.landscape import Landscape

_CROWD = 3e7  # pairs of a climber and a kernel, from which the rough ground is climbed first
_TRUST = 0.2  # how far a quadratic is followed
_STEEP = 0.7  # the step past which a quadratic is not shared
_LEVEL = 1e-10  # the step below which the ground is level to round-off
_MOST_ROUNDS = 20_000
_AT_ONCE = 1 << 22  # entries of Hessians


class _Gait(NamedTuple):
    """The cells in which climbers `share` a quadratic or `meet`, and the move that is a `stop`."""

    share: float
    meet: float
    stop: float


_ROUGH, _EXACT = _Gait(0.2, 1 / 128, 1e-3), _Gait(0.0, 1e-4, 1e-9)


def climb(land: Landscape, starts: Floats, reach: float, job: Job) -> tuple[Floats, Ints]:
    """Return the places where climbers stop, and which of those each start leads to.

    That is -1 where no kernel is within `reach` of the start, in scales.
    """
    if len(starts) * len(land.mixture) < _CROWD or len(starts) < 1000:
        return _walk(land, starts, reach, _EXACT, job)
    halts, first_leg = _walk(land.rough, starts, reach, _ROUGH, job.part(0.8))
    ends, second_leg = _walk(land, halts, reach, _EXACT, job.part(0.2))
    return ends, np.append(second_leg, -1)[first_leg]


def _walk(
    land: Landscape, starts: Floats, reach: float, gait: _Gait, job: Job
) -> tuple[Floats, Ints]:
    count = len(starts)
    ends, leaders = np.full(starts.shape, np.nan), np.arange(count)
    climbers, places, moves = np.arange(count), starts, np.zeros(starts.shape)
    for _ in range(_MOST_ROUNDS):
        if not (before := len(climbers)):
            break
        firsts, cells = land.pool(places, gait.meet)
        if len(firsts) < len(places):
            leaders[climbers] = climbers[firsts][cells]
            climbers, places, moves = (
                climbers[firsts],
                means_by(cells, places),
                means_by(cells, moves),
            )
        lengths = _next_moves(land, places, moves, reach, gait.share, job.part(0))
        places, reach = land.fold(places + moves), np.inf
        going, stopped = lengths > gait.stop * land.std, lengths <= gait.stop * land.std
        ends[climbers[stopped]] = places[stopped]
        climbers, places, moves = (each.compress(going, 0) for each in (climbers, places, moves))
        job.advance(job.share * (before - len(climbers)) / count)
    ends[climbers] = places

    while not np.array_equal(further := leaders[leaders], leaders):
        leaders = further
    arrived, which = np.flatnonzero(~np.isnan(ends[:, 0])), np.full(count, -1)
    firsts, which[arrived] = land.pool(ends[arrived], gait.meet)
    return means_by(which[arrived], ends[arrived]), which[leaders]


def _next_moves(
    land: Landscape, places: Floats, moves: Floats, reach: float, side: float, job: Job
) -> Floats:
    """Replace each climber's last move by its next. Return their lengths, NaN if out of reach."""
    lengths, alone = np.full(len(places), np.nan), np.arange(len(places))
    if side and places.shape[1] <= 4:  # in more dimensions, cells are wide and seldom shared
        _, cells = land.pool(places, side)
        middles = means_by(cells, places)
        # All of a cell must be in reach, and past a compact kernel's rim a quadratic is no guide.
        surely = min(reach, land.mixture.kernel.reach(0)) - 4 * side * land.std
        _follow(land, middles, cells, places, moves, lengths, surely, _STEEP, job)
        alone = np.flatnonzero(np.isnan(lengths))
    for part in chunks(len(alone), _AT_ONCE // places.shape[1] ** 2):
        some = alone[part]
        own, new, found = places[some], moves[some], lengths[some]
        _follow(land, own, np.arange(len(own)), own, new, found, reach, np.inf, job)
        moves[some], lengths[some] = new, found
    return lengths


def _follow(
    land: Landscape,
    middles: Floats,
    which: Ints,
    places: Floats,
    moves: Floats,
    lengths: Floats,
    reach: float,
    steepest: float,
    job: Job,
) -> None:
    """Fit quadratics at the `middles`, and move each place on its own, if that is fit for use."""
    found = land.at(middles, job)
    bends, axes = np.linalg.eigh(found.hessians)
    # Mean shift overshoots on a kernel with a flat top, or a mirrored tilt, unless it is slowed.
    rates = np.maximum(found.pulls, -bends[:, 0])[:, None]
    with np.errstate(divide="ignore", invalid="ignore"):
        steps, bends = (found.gradients[:, None] @ axes)[:, 0] / rates, bends / rates
    usable = (found.nearest <= reach) & (np.linalg.norm(steps, axis=1) <= steepest * land.std)
    which = np.where(usable, np.arange(len(usable)), -1)[which]
    # A quadratic knows nothing of creases, and would stride over the modes between them.
    strides = _LEVEL * land.std, 0.0 if land.mixture.kernel.creased else _TRUST * land.std
    job.map(
        lambda at: _move(
            middles, axes, steps, bends, *strides, which[at], places[at], moves[at], lengths[at]
        ),
        chunks(len(places), 1 << 14),
    )


@compiled(
    reads(2), reads(3), reads(2), reads(2), FLOAT, FLOAT,
    reads(1, INT), reads(2), writes(2), writes(1),
)  # fmt: skip
def _move(
    middles: Floats,
    axes: Floats,
    steps: Floats,
    bends: Floats,
    level: float,
    trust: float,
    which: Ints,
    places: Floats,
    moves: Floats,
    lengths: Floats,
) -> None:
    """Along each axis of a quadratic, each step is ``1 + bend`` times the one before."""
    d = places.shape[1]
    total, ratios, move = np.empty(d), np.empty(d), np.empty(d)
    for i in range(len(places)):
        c, square = which[i], 0.0
        if c < 0:
            continue
        for k in range(d):
            total[k], ratios[k] = steps[c, k], 1 + bends[c, k]
            for a in range(d):
                total[k] += bends[c, k] * axes[c, a, k] * (places[i, a] - middles[c, a])
            square += total[k] ** 2
        for _ in range(40 if square > level**2 else 0):  # twice the steps each time
            doubled = 0.0
            for k in range(d):
                doubled += (total[k] * (1 + ratios[k])) ** 2
            if not square < doubled <= trust**2:
                break
            square = doubled
            for k in range(d):
                total[k], ratios[k] = total[k] * (1 + ratios[k]), min(ratios[k] ** 2, 1e100)

        onward = last = 0.0
        for a in range(d):
            move[a] = 0.0
            for k in range(d):
                move[a] += axes[c, a, k] * total[k]
            onward, last = onward + move[a] * moves[i, a], last + moves[i, a] ** 2
        # One who turns back goes at most half as far, so that none swings to and fro for ever.
        factor = np.sqrt(last / square) / 2 if onward < 0 and 4 * square > last else 1.0
        lengths[i] = factor * np.sqrt(square)
        for a in range(d):
            moves[i, a] = factor * move[a]
