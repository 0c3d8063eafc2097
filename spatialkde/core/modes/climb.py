"""Mean shift from many places at once. Climbers that meet go on as one.

Lengths here are in standard deviations of the kernel.
"""

from typing import NamedTuple

import numpy as np

from spatialkde.core.arrays import Floats, Ints, chunks, means_by
from spatialkde.core.job import Job
from spatialkde.core.modes.landscape import Landscape
from spatialkde.core.modes.quadratics import Chart, Quadratics

_CROWD = 1e8  # pairs of a climber and a kernel, from which the rough ground is climbed first
_LARGE = 20_000  # kernels, among which a few dozen climbers are a crowd
_CREASED_CROWD = 1e10  # rough ground blurs creases, so they wait until exact sums are slow
_CHARTED_DIMENSIONS = 3  # in more, a cell is seldom entered twice
_CHART_CELLS = 100  # that can be looked through in the time of one sum
_NUDGE = 1e-3  # off a saddle, and the curvature past which none is suspected
_HIGHER = 1 + 1e-13  # the factor by which round-off cannot raise a sum
_MOST_ROUNDS, _MOST_NUDGES = 20_000, 20
_AT_ONCE = 1 << 22  # entries of Hessians


class _Gait(NamedTuple):
    """The cell in which climbers `meet`, and the move that is short enough to be a `stop`."""

    meet: float
    stop: float


_ROUGH, _EXACT = _Gait(1 / 64, 1e-3), _Gait(1e-4, 1e-9)


def climb(
    land: Landscape, starts: Floats, reach: float, job: Job, *, from_afar: bool = True
) -> tuple[Floats, Ints]:
    """Return the places where climbers stop, and which of those each start leads to.

    That is -1 where no kernel is within `reach` of the start, in scales. Long climbs, `from_afar`,
    begin on the rough ground if that spares much work.
    """
    pairs, creased = len(starts) * len(land.mixture), land.mixture.kernel.creased
    large = len(land.mixture) >= _LARGE and len(starts) >= 32
    if not (from_afar and (pairs >= _CREASED_CROWD if creased else pairs >= _CROWD or large)):
        return _walk(land, None, starts, reach, _EXACT, job)
    chart = Chart(land.rough, reach) if starts.shape[1] <= _CHARTED_DIMENSIONS else None
    halts, first_leg = _walk(land.rough, chart, starts, reach, _ROUGH, job.part(0.8))
    ends, second_leg = _walk(land, None, halts, np.inf, _EXACT, job.part(0.2))
    return ends, np.append(second_leg, -1)[first_leg]


def ascend(
    land: Landscape, starts: Floats, reach: float, job: Job, *, from_afar: bool = True
) -> tuple[Floats, Ints]:
    """Do as `climb`, and send on any who stop at a saddle, or in the crease of a kernel's rim."""
    ends, which = climb(land, starts, reach, job, from_afar=from_afar)
    d, doubtful, job = starts.shape[1], np.arange(len(ends)), job.part(0)
    askew = np.sqrt(np.arange(2.0, d + 2))
    for _ in range(_MOST_NUDGES if len(ends) else 0):
        found = land.at(ends[doubtful], job)
        bends, axes = np.linalg.eigh(found.hessians)
        gentlest = axes[:, :, -1] * np.where(axes[:, :, -1] @ askew < 0, -_NUDGE, _NUDGE)[:, None]
        ways = np.where((bends[:, -1] > -_NUDGE * found.pulls)[:, None], gentlest, 1e-7 * askew)
        probes, heights = probe(land, ends[doubtful], ways[:, None], job)
        higher = heights > found.values * _HIGHER
        if not higher.any():
            break
        further, onward = climb(land, probes[higher], np.inf, job, from_afar=False)
        doubtful = doubtful[higher]
        ends[doubtful] = further[onward]
    return ends, which


def probe(land: Landscape, places: Floats, ways: Floats, job: Job) -> tuple[Floats, Floats]:
    """Step both ways along each of a few lines. Return the highest place found, and its value."""
    probes = places[:, None] + land.std * np.concatenate([ways, -ways], axis=1)
    probes = land.fold(probes.reshape(-1, places.shape[1])).reshape(probes.shape)
    heights = land.at(probes.reshape(-1, places.shape[1]), job).values.reshape(probes.shape[:2])
    best = (heights * _HIGHER >= heights.max(axis=1, keepdims=True)).argmax(axis=1)
    return probes[np.arange(len(places)), best], heights.max(axis=1)


def _walk(
    land: Landscape, chart: Chart | None, starts: Floats, reach: float, gait: _Gait, job: Job
) -> tuple[Floats, Ints]:
    count = len(starts)
    ends, leaders = np.full(starts.shape, np.nan), np.arange(count)
    climbers, places, moves = np.arange(count), starts, np.zeros(starts.shape)
    for turn in range(_MOST_ROUNDS):
        if not (before := len(climbers)):
            break
        if chart is None or turn % 4 == 0:  # on a chart, a look costs as much as a move
            firsts, cells = land.pool(places, gait.meet)
            leaders[climbers] = climbers[firsts][cells]
            climbers, places, moves = (
                climbers[firsts],
                means_by(cells, places),
                means_by(cells, moves),
            )
        lengths = _next_moves(land, chart, places, moves, reach, job.part(0))
        (places, moves), reach = land.step(places, moves), np.inf
        going, stopped = lengths > gait.stop * land.std, lengths <= gait.stop * land.std
        ends[climbers[stopped]] = places[stopped]
        climbers, places, moves = (each.compress(going, 0) for each in (climbers, places, moves))
        job.advance(job.share * (before - len(climbers)) / count)
    ends[climbers] = places

    while not np.array_equal(further := leaders[leaders], leaders):
        leaders = further
    arrived, which = np.flatnonzero(~np.isnan(ends[:, 0])), np.full(count, -1)
    which[arrived] = land.pool(ends[arrived], gait.meet)[1]
    return means_by(which[arrived], ends[arrived]), which[leaders]


def _next_moves(
    land: Landscape, chart: Chart | None, places: Floats, moves: Floats, reach: float, job: Job
) -> Floats:
    """Replace each climber's last move by its next. Return their lengths, NaN if out of reach."""
    lengths = np.full(len(places), np.nan)
    if chart is not None and len(chart) < _CHART_CELLS * len(places):
        lengths = chart.follow(places, moves, job)
    alone = np.flatnonzero(np.isnan(lengths))
    for part in chunks(len(alone), _AT_ONCE // places.shape[1] ** 2):
        some = alone[part]
        own, new = Quadratics.at(land, places[some], reach, job), moves[some]
        lengths[some] = own.follow(land, np.arange(len(some)), own.middles, new, job)
        moves[some] = new
    return lengths
