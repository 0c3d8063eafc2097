"""Find every mode of a kernel density, and say which one a point climbs to.

Lengths here are in standard deviations of the kernel.
"""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from scipy import ndimage
from scipy.sparse import coo_array, csgraph
from scipy.spatial import KDTree

from spatialkde.core.arrays import Floats, Ints, Mask, by_height, means_by
from spatialkde.core.estimators.domain import holds, wrapped
from spatialkde.core.job import Job
from spatialkde.core.modes.climb import ascend, probe
from spatialkde.core.modes.landscape import Landscape, check_smooth

if TYPE_CHECKING:
    from spatialkde.core.estimators.kernel_density import KernelDensity

_FEW = 2000  # places, up to which a climber starts from each
_MOST_NODES, _NODES_PER_KERNEL = 1 << 22, 200
_NEARLY_LEVEL = 0.98  # of the highest node beside one. A shallow mode may hide between them.
_FAINT = 1e3  # tolerances, below which a grid cannot tell level ground from a slope
_SAME = 1e-3  # apart, within which two modes are one
_FLAT = 1e-6  # the curvature, as a share of a lone kernel's, below which a top is a plateau


@dataclass(frozen=True)
class Modes:
    """A density's modes.

    Attributes
    ----------
    density : KernelDensity
    land : Landscape
    places : ndarray, shape (m, d)
        Highest first.
    values : ndarray, shape (m,)
    of_centres : ndarray or None
        The mode of each kernel's centre, if the search came by those.
    """

    density: "KernelDensity"
    land: Landscape
    places: Floats
    values: Floats
    of_centres: Ints | None

    @property
    def points(self) -> Floats:
        """Where the modes are. One that is on an end but for round-off is put there."""
        points, extents = self.land.points(self.places), self.land.mixture.scale.extent
        for x, (low, high, periodic), extent in zip(
            points.T, self.land.domain, extents, strict=True
        ):
            for end, onto in (low, low), (high, low if periodic else high):
                x[np.abs(x - end) < 1e-6 * self.land.std * extent] = onto
        return points

    def labels(self, points: Floats, job: Job) -> Ints:
        """Return the mode that each point climbs to, or -1 if it is out of every kernel's reach."""
        density, land = self.density, self.land
        points = wrapped(land.domain, points)
        if self.of_centres is not None and np.array_equal(points, density.centres):
            return self.of_centres
        inside, labels = holds(land.domain, points), np.full(len(points), -1)
        reach = land.mixture.kernel.reach(density.tolerance)
        ends, which = ascend(land, land.whiten(points[inside]), reach, job)
        labels[inside] = _nearest(land, self.places, ends)[which]
        return labels


def find_modes(density: "KernelDensity", job: Job) -> Modes:
    """Climb from wherever a mode may be near."""
    check_smooth(density.mixture.kernel, density.bandwidth.kernel)
    land = Landscape.of(density.mixture.without_zeros(), density.domain)
    centres = land.whiten(density.centres)
    starts, unseen = _survey(density, land, job.part(0.2))
    everyone = unseen.all() or len(centres) <= _FEW
    starts = np.concatenate([centres if everyone else _thinned(land, centres[unseen], 0.2), starts])

    ends, which = ascend(land, starts, math.inf, job.part(0.8))
    places, values = _summits(land, ends, job.part(0))
    order = by_height(values, land.points(places))
    of_centres = _nearest(land, places[order], ends)[which[: len(centres)]] if everyone else None
    values = np.exp(np.log(values[order]) - land.mixture.log_unit_volume)
    return Modes(density, land, places[order], values, of_centres)


def _survey(density: "KernelDensity", land: Landscape, job: Job) -> tuple[Floats, Mask]:
    """Return a grid's peaks and nearly level places, and the centres that it cannot speak for."""
    count, d = density.centres.shape
    outlines = [density.outline(axis) for axis in range(d)]
    sizes = [2 * (each.high - each.low) / each.step + 3 for each in outlines]
    if d > 3 or math.prod(sizes) > min(_MOST_NODES, _NODES_PER_KERNEL * max(count, _FEW)):
        return np.empty((0, d)), np.ones(count, bool)
    axes = [
        np.linspace(low, high, int(size))
        for (low, high, *_), size in zip(outlines, sizes, strict=True)
    ]
    values = density.on_axes(axes, job)
    clear = values > min(_FAINT * max(density.tolerance, 1e-12), 0.5) * values.max()
    around = ndimage.maximum_filter(values, 3)
    level = np.nonzero(clear & (values >= _NEARLY_LEVEL * around))
    nodes = land.whiten(np.column_stack([axis[at] for axis, at in zip(axes, level, strict=True)]))
    starts = np.concatenate([nodes[values[level] == around[level]], _thinned(land, nodes, 0.5)])
    nearest = (
        np.rint((x - axis[0]) / (axis[1] - axis[0])).astype(int)
        for x, axis in zip(density.centres.T, axes, strict=True)
    )
    return starts, ~clear[tuple(nearest)]


def _thinned(land: Landscape, places: Floats, side: float) -> Floats:
    """Of many places, keep one in each cell, whatever their order."""
    if len(places) <= _FEW:
        return places
    places = places[np.lexsort(places.T)]
    return places[land.pool(places, side)[0]]


def _summits(land: Landscape, ends: Floats, job: Job) -> tuple[Floats, Floats]:
    """Return one place for each maximum among the ends, and its value."""
    found = land.at(ends, job)
    bends, axes = np.linalg.eigh(found.hessians)
    flat = bends[:, -1] > -_FLAT * found.pulls
    # The tricube's own top has no curvature either, but soon falls away.
    beside = probe(land, ends[flat], 0.1 * axes[flat, None, :, -1], job)[1]
    flat[flat] = np.isclose(beside, found.values[flat], rtol=2e-5, atol=0)
    groups = np.empty(len(ends), np.int64)
    groups[~flat] = _chains(land, ends[~flat], _SAME)
    groups[flat] = groups[~flat].max(initial=-1) + 1 + _chains(land, ends[flat], 2.0)

    # A plateau is level to round-off. It is one mode, at its middle, unless it leads higher.
    around = found.values.copy()
    around[flat] = probe(land, ends[flat], np.eye(ends.shape[1])[None], job)[1]
    tops, rims = np.zeros((2, groups.max() + 1))
    np.maximum.at(tops, groups, found.values)
    np.maximum.at(rims, groups, around)
    sizes = np.bincount(groups)
    middles = means_by(groups, ends) + 1e-6 * land.std  # which breaks a tie, and always alike
    off_centre = np.linalg.norm(ends - middles[groups], axis=1)
    chosen = np.lexsort((off_centre, groups))[np.cumsum(sizes) - sizes]
    chosen = chosen[(rims <= tops * (1 + 1e-12)) | (tops == tops.max())]
    return ends[chosen], found.values[chosen]


def _chains(land: Landscape, places: Floats, link: float) -> Ints:
    """Label the groups of places that steps of length `link` connect."""
    firsts, cells = land.pool(places, link / 4 / math.sqrt(places.shape[1]))
    owners, copies = _round_the_seams(land, means_by(cells, places))
    pairs = owners[KDTree(copies).query_pairs(link * land.std, output_type="ndarray")]
    graph = coo_array((np.ones(len(pairs)), tuple(pairs.T)), (len(firsts), len(firsts)))
    return csgraph.connected_components(graph, directed=False)[1][cells]


def _nearest(land: Landscape, modes: Floats, ends: Floats) -> Ints:
    """Return the mode that each end is at, and after them a -1 for the index -1 to find."""
    owners, copies = _round_the_seams(land, modes)
    return np.append(owners[KDTree(copies).query(ends)[1]], -1)


def _round_the_seams(land: Landscape, places: Floats) -> tuple[Ints, Floats]:
    """Copy the places near the ends of a circle to its other end. Return whose each is, too."""
    owners, scale = np.arange(len(places)), land.mixture.scale
    for axis, (low, high, periodic) in enumerate(land.domain):
        if periodic:
            x, margin = land.points(places)[:, axis], 2 * land.std * scale.extent[axis]
            near = np.flatnonzero((x < low + margin) | (x > high - margin))
            turns = np.where(x[near] < (low + high) / 2, high - low, low - high)
            places = np.concatenate(
                [places, places[near] + np.outer(turns, scale.inverse[:, axis])]
            )
            owners = np.append(owners, owners[near])
    return owners, places
