"""Ties, which would drive a selector toward a spike on each value.

Where they come from rounding, each value is spread over its step. Where a place simply repeats, as
an address or a 0 does, its rows are merged.
"""

from dataclasses import replace

import numpy as np

from spatialkde.core.arrays import Floats, sums_by
from spatialkde.core.bandwidth.sample import Sample
from spatialkde.core.sums.tree import merge_repeats

FEWEST = 5
"""The fewest distinct values from which a step, or a width, can be learned."""

_CHANCE = 3  # how many times likelier than its neighbours a rounded value may be
_HEAVIEST = 3  # times the mean weight, so that one repeated value does not stand for the sample


def untied(sample: Sample) -> tuple[Sample, Floats]:
    """Return the sample with its repeats merged, and each axis's rounding step, or 0."""
    probe = sample.probe().points
    gaps = np.diff(np.sort(probe, axis=0), axis=0).T
    steps = np.array([0.0 if axis.all() else _step(axis[axis > 0]) for axis in gaps])
    if gaps.all(axis=1).any() or not _repeats(probe, steps):
        return sample, steps
    firsts, kinds = merge_repeats(sample.points)
    weights = sums_by(kinds, sample.weights)
    # A row's own weight is kept, however great. Only what repeats add is limited.
    heaviest = np.zeros(len(firsts))
    np.maximum.at(heaviest, kinds, sample.weights)
    weights = np.minimum(weights, np.maximum(heaviest, _HEAVIEST * weights.mean()))
    merged = Sample.of(sample.points[firsts], weights)
    return replace(merged, periods=sample.periods), steps


def spread_over(sample: Sample, steps: Floats) -> Sample:
    """Move each value to a place within its step, the same in any order of the rows."""
    ordered = sample.in_order()
    shifts = np.random.default_rng(0).uniform(-0.5, 0.5, ordered.points.shape) * steps
    return ordered.moved_to(ordered.points + shifts)


def _step(gaps: Floats) -> float:
    """Return the least gap, if the usual ones are its multiples."""
    if len(gaps) < FEWEST - 1:
        return 0.0
    ratios = gaps / gaps.min()
    errors = np.abs(ratios - np.round(ratios))[ratios < 20]
    return (
        float(gaps.min())
        if len(errors) > len(gaps) / 4 and errors.max() < 0.1 and len(errors) > 1
        else 0.0
    )


def _repeats(points: Floats, steps: Floats) -> bool:
    """Say whether rows are equal more often than rounding would make them."""
    if not steps.all():
        return len(merge_repeats(points)[0]) < len(points)
    places = np.round((points - points.min(axis=0)) / steps)
    beside = places + np.eye(len(steps))[0]
    firsts, kinds = merge_repeats(np.vstack([places, beside]))
    own, neighbours = (np.bincount(half, minlength=len(firsts)) for half in np.split(kinds, 2))
    return bool(own @ (own - 1) > _CHANCE * (own @ neighbours + 4))
