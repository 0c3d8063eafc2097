"""Where a density lives: on a line, a half-line, an interval or a circle, along each axis.

Mass that a kernel puts outside is folded back in. The folded density at a point is the plain one
summed over the point's *images*, which mirrors a tilted kernel too.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from spatialkde.core.arrays import Floats, Ints, Mask
from spatialkde.core.bandwidth import Sample
from spatialkde.core.sums import Mixture
from spatialkde.errors import SpatialKDEError

_MOST_IMAGES = 4096  # of one point
_IMAGES_AT_ONCE = 1 << 22


class Range(NamedTuple):
    """One axis of a domain."""

    low: float = -math.inf
    high: float = math.inf
    periodic: bool = False

    @property
    def bounded(self) -> bool:
        """Whether either end is finite."""
        return self.low > -math.inf or self.high < math.inf

    def mirrors(self, margin: float) -> list[tuple[int, float]]:
        """Return each ``(sign, shift)`` whose ``sign * x + shift`` is an image in the margin."""
        low, high, length = self.low, self.high, self.high - self.low
        if length == math.inf:
            return [(-1, 2 * end) for end in (low, high) if math.isfinite(end)]
        if 2 * (count := math.floor(margin / length) + 1) > _MOST_IMAGES:
            raise SpatialKDEError(
                f"The kernel reaches across support= or period= {count:,} times, so the density "
                "would be flat. Give a narrower bandwidth=, in the data's own units."
            )
        return [
            (1, k * length) if self.periodic or k % 2 == 0 else (-1, 2 * low + (k + 1) * length)
            for k in range(-count, count + 1)
            if k
        ]

    def fold(self, x: Floats) -> Floats:
        """Return the places in the range of which these are images."""
        low, high, length = self.low, self.high, self.high - self.low
        if self.periodic:
            return np.where((low <= x) & (x < high), x, low + (x - low) % length)
        if length < math.inf:
            return np.clip(high - np.abs((x - low) % (2 * length) - length), low, high)
        return np.where(x < low, 2 * low - x, np.where(x > high, 2 * high - x, x))


Domain = tuple[Range, ...]


def wrapped(domain: Domain, points: Floats) -> Floats:
    """Return the points with each periodic coordinate brought into its range."""
    if not any(each.periodic for each in domain):
        return points
    pairs = zip(domain, points.T, strict=True)
    return np.column_stack([each.fold(x) if each.periodic else x for each, x in pairs])


def unrolled(domain: Domain, sample: Sample) -> Sample:
    """Cut each circle opposite the points' mean direction, so that a rule sees their spread."""
    if not any(each.periodic for each in domain):
        return sample
    points = sample.points.copy()
    for (low, high, periodic), x in zip(domain, points.T, strict=True):
        if periodic:
            length = high - low
            turns = np.angle(sample.weights @ np.exp(2j * np.pi * (x - low) / length)) / (2 * np.pi)
            x -= np.round((x - low) / length - turns) * length
    periods = np.array([(high - low) if periodic else 0 for low, high, periodic in domain])
    return replace(sample.moved_to(points), periods=periods)


def folded(domain: Domain, points: Floats) -> Floats:
    """Return the places in the domain of which these points are images."""
    return np.column_stack([each.fold(x) for each, x in zip(domain, points.T, strict=True)])


def holds(domain: Domain, points: Floats) -> Mask:
    """Say which points lie in the domain."""
    inside = np.ones(len(points), bool)
    for each, x in zip(domain, points.T, strict=True):
        inside &= (each.low <= x) & (x <= each.high)
    return inside


class Images(NamedTuple):
    """Images of points: whose each is, where it lies, and along which axes it is mirrored."""

    owners: Ints
    places: Floats
    mirrored: Mask


def images(
    domain: Domain, points: Floats, mixture: Mixture, reaches: Floats | float
) -> Iterator[Images]:
    """Yield, in batches, the points' other images that a kernel may reach.

    `reaches` is in scales: one for all the points, or one for each.
    """
    reaches = np.broadcast_to(reaches, len(points)) * mixture.widest
    far = reaches > 2 * mixture.kernel.reach(0) * mixture.widest  # these few have many images
    waiting = [np.flatnonzero(which) for which in (far, ~far) if which.any()]
    while waiting:
        some = waiting.pop()
        if (found := _images_of(domain, points[some], mixture, reaches[some])) is None:
            waiting += np.array_split(some, 16)[: len(some)]
        elif len(found.owners):
            yield found._replace(owners=some[found.owners])


def _images_of(domain: Domain, points: Floats, mixture: Mixture, reaches: Floats) -> Images | None:
    """Mirror the points one axis after another, or return None if that takes too much memory."""
    count, extents = len(points), np.array(mixture.scale.extent)
    owners, squares, mirrored = np.arange(count), np.zeros(count), np.zeros(points.shape, bool)
    # An image that is outside along several axes is at least this share of their squares away.
    tilt = np.linalg.eigvalsh(mixture.spread / np.outer(extents, extents))[-1]
    share = 0.0 if mixture.kernel.product else 1 / tilt
    usual = mixture.kernel.reach(0) * mixture.widest
    lengths = max(_MOST_IMAGES ** (1 / sum(each.bounded for each in domain)) / 2 - 2, 1)

    for axis, (each, (low, high)) in enumerate(zip(domain, mixture.box, strict=True)):
        # A point so far out that it would have too many images keeps the nearest.
        most = max(usual * extents[axis], lengths * (each.high - each.low))
        margin = min(reaches.max() * extents[axis], most)
        found, along = [(owners, points, squares, mirrored)], points[:, axis]
        for sign, shift in each.mirrors(margin):
            x = sign * along + shift
            beyond = np.clip(np.maximum(low - x, x - high) / extents[axis], 0, 1e150) ** 2
            apart = np.maximum(beyond, share * (squares + beyond))
            near = np.flatnonzero(np.sqrt(apart) <= reaches[owners] * (1 + 1e-9))
            moved, turned = points[near], mirrored[near]
            moved[:, axis], turned[:, axis] = x[near], sign < 0
            found.append((owners[near], moved, (squares + beyond)[near], turned))
            if count > 1 and sum(len(part[0]) for part in found) - count > _IMAGES_AT_ONCE:
                return None
        owners, points, squares, mirrored = map(np.concatenate, zip(*found, strict=True))
        if len(owners) > _MOST_IMAGES and np.bincount(owners).max() > _MOST_IMAGES:
            raise SpatialKDEError(
                f"With support= or period= on so many axes, a point has over {_MOST_IMAGES:,} "
                "mirror images in the kernel's reach. Bound fewer axes, or narrow the bandwidth=."
            )
    return Images(owners[count:], points[count:], mirrored[count:])
