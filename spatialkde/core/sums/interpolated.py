"""Sums at scattered points, read from a lattice on which the kernel is round.

Each value comes with a bound on its error (see `stencil`), and the caller sums exactly those whose
bound is too great. A lattice that would be large is cut in two, again and again, so that outliers,
long tails and far-apart clusters leave only pieces that are worth binning.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from spatialkde.core.arrays import Floats, Ints, take
from spatialkde.core.compiling import FLOAT, compiled, reads, writes
from spatialkde.core.job import Job
from spatialkde.core.sums import neighbours
from spatialkde.core.sums.batches import octaves
from spatialkde.core.sums.mixture import Mixture, whiten
from spatialkde.core.sums.plans import TIP, Plan, plans_for, stencils_of, term_heights
from spatialkde.core.sums.splines import Placement, gather, scatter
from spatialkde.core.sums.stencil import Convolver, Stencil

Window = list[list[float]]

_SHORT = 1 << 19  # products, below which a plain convolution beats the FFT


class _Piece(NamedTuple):
    """Some of the queries, with the kernels that reach them and the whitened box where they do."""

    mixture: Mixture
    queries: Floats
    window: Window

    @classmethod
    def of(cls, mixture: Mixture, queries: Floats, reach: float) -> Self:
        frame = np.array(mixture.box), mixture.origin, mixture.scale.inverse
        return cls(mixture, queries, _clipped_box(queries, *frame, reach).tolist())

    def nodes(self, plan: Plan) -> float:
        nodes = 1.0
        for low, high in self.window:
            nodes *= max(high - low, 0) * plan.steps + 2 * plan.half + plan.order
        return nodes

    def cost(self, plan: Plan) -> float:
        """Return about how many nanoseconds one lattice over it all takes."""
        count, nodes = len(self.mixture.centres), self.nodes(plan)
        weights: float = plan.order**plan.dimensions
        return (
            2e4
            + plan.terms * (0.4 * weights * count + 25 * nodes)
            + weights * len(self.queries) / 2
        )


def estimate(
    mixture: Mixture, queries: Floats, *, reach: float, accuracy: float, job: Job
) -> Floats | None:
    """Return values and error bounds, shape (2, m), or None if the exact sum is quicker.

    Kernels are cut at `reach`, which the bounds leave out. They are about `accuracy` × the value
    where centres are dense.
    """
    reach = math.ceil(2 * reach) / 2  # so that stencils are met again
    if not mixture.stretched:
        return _estimate_alike(mixture, queries, reach, accuracy, job)
    if mixture.kernel.compact:
        return None
    out = np.zeros((2, len(queries)))
    for octave in octaves(mixture):
        least, part = octave.narrowest, job.part(len(octave) / len(mixture))
        octave = replace(
            octave, spread=octave.spread * least**2, stretches=octave.stretches / least
        )
        found = _estimate_alike(octave, queries, reach, accuracy, part)
        out += _exactly(octave, queries, accuracy, part) if found is None else found
    return out


def settle(found: Floats, peak: float, tolerance: float) -> tuple[Floats, int, float]:
    """Make 0 of an estimate's values that are within their bound of it, and NaN of the unsure.

    Also return how many are NaN, and a lower bound on the peak that is no less than `peak`.
    """
    values = np.empty(found.shape[1])
    return values, *_settle(found, peak, tolerance, values)


@compiled(reads(2), FLOAT, FLOAT, writes(1))
def _settle(found: Floats, peak: float, tolerance: float, out: Floats) -> tuple[int, float]:
    values, bounds, unsure = found[0], found[1], 0
    for i in range(len(out)):
        peak = max(peak, values[i] - bounds[i])
    for i in range(len(out)):
        above_zero = values[i] > bounds[i]
        sound = bounds[i] + (0.0 if above_zero else values[i]) <= tolerance * peak
        out[i] = (values[i] if above_zero else 0.0) if sound else np.nan
        unsure += not sound
    return unsure, peak


def _estimate_alike(
    mixture: Mixture, queries: Floats, reach: float, accuracy: float, job: Job
) -> Floats | None:
    if not (
        plans := plans_for(mixture.kernel, mixture.dimensions, reach, mixture.stretched, accuracy)
    ):
        return None
    whole = _Piece.of(mixture, queries, plans[0].extent)
    plan = min(plans, key=lambda plan: (whole.nodes(plan) > plan.snug_nodes, whole.cost(plan)))
    # In one dimension a stencil is fitted in no time.
    least = (plan.dimensions > 1) * 400 * (2**plan.dimensions - 1) * plan.stencil_nodes
    if whole.nodes(plan) <= plan.snug_nodes:
        quicker = neighbours.is_quicker(mixture, queries, reach, least + whole.cost(plan))
        return None if quicker else _read_lattice(whole, plan, job)
    if neighbours.is_quicker(mixture, queries, reach, least):
        return None

    def fill(task: tuple[Ints, _Piece]) -> None:
        which, piece = task
        slow = piece.nodes(plan) > plan.snug_nodes
        if slow or neighbours.is_quicker(piece.mixture, piece.queries, reach, piece.cost(plan)):
            out[:, which] = _exactly(piece.mixture, piece.queries, accuracy, inner)
        else:
            out[:, which] = _read_lattice(piece, plan, inner)

    stencils_of(plan)  # once, before the threads ask for it
    out, inner = np.zeros((2, len(queries))), Job()
    job.map(fill, list(_pieces(np.arange(len(queries)), whole, plan)))
    return out


def _exactly(mixture: Mixture, queries: Floats, accuracy: float, job: Job) -> Floats:
    return np.outer([1, accuracy], neighbours.sums(mixture, queries, accuracy, job))


def _pieces(which: Ints, piece: _Piece, plan: Plan) -> Iterator[tuple[Ints, _Piece]]:
    """Halve a piece until its lattice is snug or it is little work. Yield each with its queries."""
    mixture, queries, window = piece
    sides = np.diff(window).ravel()
    if sides.min() < 0:  # no kernel reaches any query
        return
    halving = 1e6 + 50 * (len(mixture) + len(queries))
    if piece.nodes(plan) <= plan.snug_nodes or neighbours.is_quicker(
        mixture, queries, plan.reach, halving
    ):
        yield which, piece
        return

    axis, reach = int(sides.argmax()), plan.extent
    along, centres = (mixture.whitened(each)[:, axis] for each in (queries, mixture.centres))
    # A long, thin tail goes in one cut.
    bulk = np.quantile(along[:: len(along) // 1000 + 1], [0.01, 0.99])
    low, high = window[axis]
    cut = np.clip((low + high) / 2, *(bulk + np.ptp(bulk) * np.array([-0.5, 0.5])))
    cut = np.clip(cut, low + reach / 2, high - reach / 2)
    if not low < cut < high:  # so far out that a kernel is lost in the rounding
        yield which, piece
        return
    for side, near in (along <= cut, centres <= cut + reach), (along > cut, centres >= cut - reach):
        if side.any() and near.any():
            yield from _pieces(
                which[side], _Piece.of(mixture[near], take(queries, side), reach), plan
            )


def _read_lattice(piece: _Piece, plan: Plan, job: Job) -> Floats:
    mixture, queries, window = piece
    order, steps, half = plan.order, plan.steps, plan.half
    shape = [int(max(high - low, 0) * steps) + order + 2 for low, high in window]
    offset = np.array([order // 2 - low * steps for low, _ in window])
    origin, matrix = mixture.origin, mixture.scale.inverse * steps
    inner = Placement(origin, matrix, offset, tuple(shape))
    outer = Placement(origin, matrix, offset + half, tuple(nodes + 2 * half for nodes in shape))

    binning, terms = (
        job.part(0.3 / plan.terms),
        term_heights(plan, mixture.heights, mixture.stretches),
    )
    (spline, bounds), *others = (
        _convolved(scatter(mixture.centres, heights, outer, order, binning), stencil)
        for heights, stencil in zip(terms, stencils_of(plan), strict=True)
    )
    for term, _ in others:
        spline += term
    found = gather(spline, bounds, queries, inner, order, job.part(0.7))
    if plan.tip is not None:
        tips = replace(mixture, kernel=plan.tip, spread=mixture.spread * TIP**2)
        found[0] += neighbours.sums(tips, queries, 0, job.part(0))
    return found


def _convolved(bins: Floats, stencil: Stencil) -> tuple[Floats, Floats]:
    """Return the spline and its error bounds, less the lattice's margins."""
    if bins.ndim == 1 and bins.size * stencil.values.size < _SHORT:
        return _convolve_short(bins, stencil.values, stencil.errors)
    unit = float(np.abs(bins).max()) or 1.0  # keeps any heights in float32's range
    spline, errors, noise = Convolver(stencil, bins.shape)(bins, 1 / unit)
    return spline * unit, (errors.astype(np.float64) + noise) * unit


@compiled(reads(1), reads(1), reads(1))
def _convolve_short(bins: Floats, values: Floats, errors: Floats) -> tuple[Floats, Floats]:
    spline, bounds = np.zeros(len(bins) - len(values) + 1), np.zeros(len(bins) - len(values) + 1)
    for k in range(len(values)):
        shifted, value, error = bins[len(values) - 1 - k :], values[k], errors[k]
        for node in range(len(spline)):
            spline[node] += value * shifted[node]
            bounds[node] += error * shifted[node]
    return spline, bounds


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
