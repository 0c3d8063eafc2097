"""Sums at scattered points, read from a lattice on which the kernel is round.

Each value comes with a bound on its error (see `stencil`), and the caller sums exactly those whose
bound is too great. A lattice that would be large is cut in two, again and again, so that outliers,
long tails and far-apart clusters leave only pieces that are worth binning.
"""

import math
from dataclasses import replace
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from spatialkde.core.arrays import Floats, greatest
from spatialkde.core.compiling import FLOAT, compiled, reads, writes
from spatialkde.core.job import Job
from spatialkde.core.kernels import Kernel
from spatialkde.core.sums import neighbours
from spatialkde.core.sums.batches import octaves
from spatialkde.core.sums.mixture import Mixture, whiten
from spatialkde.core.sums.splines import Placement, gather, scatter
from spatialkde.core.sums.stencil import (
    ORDERS,
    Convolver,
    Stencil,
    fit_stencil,
    half_size,
    likely_error,
    spline_through,
)

_FINEST = {1: 4096, 2: 256, 3: 16}  # steps to a scale, by dimensions
_SNUG_NODES, _MOST_NODES = 1 << 18, 1 << 24
_SHORT = 1 << 19  # products, below which a plain convolution beats the FFT


class _Plan(NamedTuple):
    """How to bin a kernel whose stretches run from 1 to `widest`."""

    kernel: Kernel
    dimensions: int
    reach: float
    widest: int
    order: int
    steps: float
    half: int


def estimate(
    mixture: Mixture, queries: Floats, *, reach: float, accuracy: float, job: Job
) -> Floats | None:
    """Return values and error bounds, shape (2, m), or None if the exact sum is quicker.

    Kernels are cut at `reach`, which the bounds leave out. They are about `accuracy` × the value
    where centres are dense, and infinite where binning would not pay.
    """
    if not mixture.stretched:
        return _estimate_alike(mixture, queries, reach, 1, accuracy, job)
    if mixture.kernel.compact:
        return None
    out = np.zeros((2, len(queries)))
    for octave in octaves(mixture):
        least, part = float(octave.stretches.min()), job.part(len(octave) / len(mixture))
        octave = replace(
            octave, spread=octave.spread * least**2, stretches=octave.stretches / least
        )
        found = _estimate_alike(octave, queries, reach, 2, accuracy, part)
        if found is None:
            found = np.outer(
                [1, accuracy / 10], neighbours.sums(octave, queries, accuracy / 10, part)
            )
        out += found
    return out


@compiled(writes(1), reads(1), FLOAT, FLOAT)
def settle(values: Floats, bounds: Floats, least_peak: float, tolerance: float) -> int:
    """Make 0 of values within their bound of it, and NaN of those too unsure. Count the NaNs."""
    for i in range(len(values)):
        least_peak = max(least_peak, values[i] - bounds[i])
    unsure = 0
    for i in range(len(values)):
        above_zero = values[i] > bounds[i]
        sound = bounds[i] + (0.0 if above_zero else values[i]) <= tolerance * least_peak
        values[i] = (values[i] if above_zero else 0.0) if sound else np.nan
        unsure += not sound
    return unsure


def _estimate_alike(
    mixture: Mixture, queries: Floats, reach: float, widest: int, accuracy: float, job: Job
) -> Floats | None:
    reach = math.ceil(2 * reach) / 2  # so that stencils are met again
    plans = _plans(mixture.kernel, mixture.dimensions, reach, widest, accuracy)
    if not plans:
        return None
    window = _window(mixture, queries, reach * widest)
    sides = [max(high - low, 0) for low, high in window]
    plan = min(plans, key=lambda plan: _cost(plan, len(mixture), len(queries), sides))
    fitting = 400 * (2**plan.dimensions - 1) * (2 * plan.half) ** plan.dimensions
    if plan.dimensions > 1 and neighbours.is_quicker(mixture, queries, reach, fitting):
        return None
    return _estimate_piece(mixture, queries, window, plan, job)


def _estimate_piece(
    mixture: Mixture, queries: Floats, window: list[list[float]], plan: _Plan, job: Job
) -> Floats | None:
    sides = [high - low for low, high in window]
    if min(sides) < 0:  # no kernel reaches any query
        return np.zeros((2, len(queries)))
    nodes = _nodes(plan, sides)
    large = nodes > max(_SNUG_NODES, 32 * (2 * plan.half) ** plan.dimensions)
    if large or nodes > _MOST_NODES:
        worth_halving = max(sides) * plan.steps > 2 * plan.half and not neighbours.is_quicker(
            mixture, queries, plan.reach, 1e6 + 50 * (len(mixture) + len(queries))
        )
        return _estimate_halves(mixture, queries, window, plan, job) if worth_halving else None
    cost = _cost(plan, len(mixture), len(queries), sides)
    if neighbours.is_quicker(mixture, queries, plan.reach, cost):
        return None
    return _read_lattice(mixture, queries, window, plan, job)


def _estimate_halves(
    mixture: Mixture, queries: Floats, window: list[list[float]], plan: _Plan, job: Job
) -> Floats:
    axis = int(np.argmax(np.diff(window)))
    along, centres = (mixture.whitened(each)[:, axis] for each in (queries, mixture.centres))
    # A long, thin tail goes in one cut.
    bulk = np.quantile(along[:: len(along) // 1000 + 1], [0.01, 0.99])
    low, high = window[axis]
    cut = np.clip((low + high) / 2, *(bulk + np.ptp(bulk) * np.array([-0.5, 0.5])))
    cut = np.clip(cut, low + plan.half / plan.steps, high - plan.half / plan.steps)

    out, reach = np.zeros((2, len(queries))), plan.reach * plan.widest
    for side, near in (along <= cut, centres <= cut + reach), (along > cut, centres >= cut - reach):
        if side.any() and near.any():
            half, some = mixture[near], queries[side]
            part = job.part(len(some) / len(queries))
            found = _estimate_piece(half, some, _window(half, some, reach), plan, part)
            out[:, side] = np.array([[0], [np.inf]]) if found is None else found
    return out


def _read_lattice(
    mixture: Mixture, queries: Floats, window: list[list[float]], plan: _Plan, job: Job
) -> Floats:
    order, steps, half, stencil = plan.order, plan.steps, plan.half, _stencil(plan)
    shape = [int((high - low) * steps) + order + 2 for low, high in window]
    offset = np.array([order // 2 - low * steps for low, _ in window])
    origin, matrix = mixture.origin, mixture.scale.inverse * steps
    inner = Placement(origin, matrix, offset, tuple(shape))
    outer = Placement(origin, matrix, offset + half, tuple(nodes + 2 * half for nodes in shape))

    bins = scatter(mixture.centres, mixture.heights, outer, order, job.part(0.3))
    if bins.ndim == 1 and bins.size * stencil.values.size < _SHORT:
        # The kernel is even, but its envelope is by cells, and so a step off centre.
        spline = np.correlate(bins, stencil.values)
        bounds = np.correlate(bins, stencil.errors[::-1])
    else:
        unit = greatest(mixture.heights)
        spline, errors, noise = Convolver(stencil, bins.shape)(bins, 1 / unit)
        spline, bounds = spline * unit, (errors + np.float64(noise)) * unit
    if plan.widest > 1:
        spline = _exact_spline(mixture, outer, plan, job.part(0))
    return gather(spline, bounds, queries, inner, order, job.part(0.7))


def _exact_spline(mixture: Mixture, lattice: Placement, plan: _Plan, job: Job) -> Floats:
    """Sum at the nodes, as no one stencil fits kernels of many widths."""
    nodes = np.indices(lattice.shape).reshape(plan.dimensions, -1).T - lattice.offset
    white = replace(
        mixture, spread=np.eye(plan.dimensions), centres=mixture.whitened(mixture.centres)
    )
    level = float(plan.kernel.profile(plan.reach**2))
    sums = neighbours.sums(white, nodes / plan.steps, level, job)
    spline = spline_through(sums.reshape(lattice.shape), plan.order)
    return spline[(slice(plan.half, -plan.half),) * plan.dimensions].copy()


def _nodes(plan: _Plan, sides: list[float]) -> float:
    return math.prod([side * plan.steps + 2 * plan.half + plan.order for side in sides])


def _cost(plan: _Plan, centres: int, queries: int, sides: list[float]) -> float:
    """Return about how many nanoseconds one lattice takes."""
    points: float = plan.order**plan.dimensions * (0.4 * centres + 0.5 * queries)
    if plan.widest > 1:
        points += centres * (plan.reach * plan.steps * 2.5) ** plan.dimensions
    return 2e4 + points + 30 * _nodes(plan, sides)


@lru_cache(maxsize=256)
def _plans(
    kernel: Kernel, dimensions: int, reach: float, widest: int, accuracy: float
) -> list[_Plan]:
    """Find, for each order that has one, the coarsest lattice that is accurate enough."""
    plans = []
    for order in ORDERS:
        steps = 1.0
        error = partial(likely_error, kernel, reach, order=order, dimensions=dimensions)
        while steps <= _FINEST[dimensions] and (over := error(steps, between=True) / accuracy) > 1:
            steps *= max(over ** (1 / order), 1.1)
        if steps <= _FINEST[dimensions]:
            half = half_size(reach * widest * steps, order, between=True)
            plans.append(_Plan(kernel, dimensions, reach, widest, order, steps, half))
    return plans


@lru_cache(maxsize=16)
def _stencil(plan: _Plan) -> Stencil:
    def fit(stretch: float) -> Stencil:
        return fit_stencil(
            lambda *offsets: plan.kernel.at(
                [offset / (plan.steps * stretch) for offset in offsets], plan.reach
            ),
            [plan.reach * plan.widest * plan.steps] * plan.dimensions,
            plan.order,
            between=True,
        )

    stencils = [fit(stretch) for stretch in np.geomspace(1, plan.widest, 3 * plan.widest - 2)]
    return Stencil(stencils[0].values, np.max([each.errors for each in stencils], axis=0))


def _window(mixture: Mixture, queries: Floats, reach: float) -> list[list[float]]:
    """Return the whitened box around the queries that a kernel may reach."""
    box = np.array(mixture.box)
    window: list[list[float]] = _clipped_box(
        queries, box, mixture.origin, mixture.scale.inverse, reach
    ).tolist()
    return window


@compiled(reads(2), reads(2), reads(1), reads(2), FLOAT)
def _clipped_box(
    queries: Floats, box: Floats, origin: Floats, inverse: Floats, reach: float
) -> Floats:
    window = np.empty(box.shape)
    for axis in range(len(box)):
        least, most, low, high = -reach, reach, np.inf, -np.inf
        for k in range(len(box)):
            ends = (
                (box[k, 0] - origin[k]) * inverse[axis, k],
                (box[k, 1] - origin[k]) * inverse[axis, k],
            )
            least, most = least + min(ends), most + max(ends)
        for i in range(len(queries)):
            x = whiten(queries, i, axis, origin, inverse)
            low, high = min(low, x), max(high, x)
        window[axis, 0], window[axis, 1] = max(low, least), min(high, most)
    return window
