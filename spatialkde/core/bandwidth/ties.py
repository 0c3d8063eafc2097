"""Ties, which would drive a selector toward a spike on each value.

Where they come from rounding, each value is spread over its step. A value that stands out on its
axis, as a 0 may, is thinned. Rows that simply repeat, as addresses do, are merged.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from spatialkde.core.arrays import Floats, Ints, sums_by
from spatialkde.core.bandwidth.sample import Sample
from spatialkde.core.sums.tree import merge_repeats

FEWEST = 5
"""The fewest distinct values from which a step, or a width, can be learned."""

_CHANCE = 3  # how many times as common as its neighbours, or as the mean, a value may be
_NOTICED = 0.02  # the share of the rows from which one value can sway a search
_LUCK = 4  # equal pairs, which any sample may have
_SHORT_GAP = 20  # steps; the error of a longer gap's count of them says nothing
_UNEVEN = 1.6  # the factor by which an uneven grid's gaps may differ from its step
_ON_THE_GRID, _MOST_GAPS = 0.1, 0.6  # how near a whole count of steps, and what share of gaps


class Untied(NamedTuple):
    """A sample without its repeats, and each axis's rounding step or else 0."""

    sample: Sample
    steps: Floats


def untied(sample: Sample) -> Untied:
    """Mend the ties that rounding does not explain."""
    axes = np.sort(sample.probe().points, axis=0).T
    tied = (axes[:, 1:] == axes[:, :-1]).any(axis=1)
    steps = np.zeros(sample.dimensions)
    for axis in np.flatnonzero(tied).tolist():
        values, counts = np.unique(axes[axis], return_counts=True)
        steps[axis] = _step(values[counts > 1])
        if _outstanding(counts).max() > _NOTICED * counts.sum():
            sample = _thinned_along(sample, axis)
    if tied.all() and _repeats(sample.probe().points, steps):
        sample = _merged(sample)
    return Untied(sample, steps)


def spread_over(sample: Sample, steps: Floats) -> Sample:
    """Move each value to a place within its step, the same in any order of the rows."""
    ordered = sample.in_order()
    shifts = np.random.default_rng(0).uniform(-0.5, 0.5, ordered.points.shape) * steps
    return ordered.moved_to(ordered.points + shifts)


def _step(repeated: Floats) -> float:
    """Return the step of a grid that most repeated values lie on. An imputed one may not.

    The grid may be uneven, as months are, or inches that were rounded to centimetres.
    """
    if len(repeated) < FEWEST:
        return 0.0
    gaps = np.sort(np.diff(repeated))
    step = float(gaps[len(gaps) // 3])
    counts = gaps[gaps < _SHORT_GAP * step] / step
    whole = (np.abs(counts - np.round(counts)) < _ON_THE_GRID) & (counts > 0.5)
    about_one = (counts > 1 / _UNEVEN) & (counts < _UNEVEN)
    enough = _MOST_GAPS * max(len(counts), FEWEST)
    if whole.sum() > enough:
        return step
    return step * float(counts[about_one].mean()) if about_one.sum() > enough else 0.0


def _outstanding(counts: Ints) -> Floats:
    """Return by how much each value's count exceeds what its neighbours or the mean allow."""
    padded = np.pad(counts, 1)
    usual = np.maximum(np.maximum(padded[:-2], padded[2:]), counts.mean())
    return np.asarray(np.maximum(counts - np.ceil(_CHANCE * usual), 0))


def _thinned_along(sample: Sample, axis: int) -> Sample:
    """Drop, evenly, the rows that make a value stand out."""
    sample = sample.in_order()
    _, kinds, counts = np.unique(sample.points[:, axis], return_inverse=True, return_counts=True)
    excess, kept = _outstanding(counts), np.ones(len(kinds), bool)
    for kind in np.flatnonzero(excess > _NOTICED * len(kinds)):
        rows, count = np.flatnonzero(kinds == kind), int(counts[kind] - excess[kind])
        kept[rows] = False
        kept[rows[(2 * np.arange(count) + 1) * len(rows) // (2 * count)]] = True
    return sample.part(np.flatnonzero(kept))


def _repeats(points: Floats, steps: Floats) -> bool:
    """Say whether rows are equal more often than rounding would make them."""
    if not steps.all():
        return len(merge_repeats(points)[0]) < len(points)
    places = np.column_stack([np.unique(axis, return_inverse=True)[1] for axis in points.T])
    beside = places + np.eye(len(steps))[0]
    firsts, kinds = merge_repeats(np.vstack([places, beside]))
    own, neighbours = (np.bincount(half, minlength=len(firsts)) for half in np.split(kinds, 2))
    return bool(own @ (own - 1) > _CHANCE * (own @ neighbours + _LUCK))


def _merged(sample: Sample) -> Sample:
    """Merge equal rows. What repeats add to a weight is limited, but a row's own is kept."""
    firsts, kinds = merge_repeats(sample.points)
    weights, heaviest = sums_by(kinds, sample.weights), np.zeros(len(firsts))
    np.maximum.at(heaviest, kinds, sample.weights)
    weights = np.minimum(weights, np.maximum(heaviest, _CHANCE * np.median(weights)))
    return replace(Sample.of(sample.points[firsts], weights), periods=sample.periods)
