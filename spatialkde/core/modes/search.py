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
from spatialkde.core.modes.climb import climb
from spatialkde.core.modes.landscape import Landscape, check_smooth

if TYPE_CHECKING:
    from spatialkde.core.estimators.kernel_density import KernelDensity

_FEW = 2000  # kernels, up to which one climber starts from each, grid or no grid
_MOST_NODES, _NODES_PER_KERNEL = 1 << 22, 200
_NEARLY_LEVEL = 0.98  # of the highest node beside one. A shallow mode may hide between them.
_FAINT = 1e3  # tolerances, below which a grid cannot tell level ground from a slope
_SAME = 1e-3  # apart, within which two modes are one
_FLAT = 1e-6  # the curvature, as a share of a lone kernel's, below which a top is a plateau
_HIGHER = 1 + 1e-13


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
        ends, which = _ascend(land, land.whiten(points[inside]), reach, job)
        labels[inside] = _nearest(land, self.places, ends)[which]
        return labels


def find_modes(density: "KernelDensity", job: Job) -> Modes:
    """Climb from wherever a mode may be near."""
    check_smooth(density.mixture.kernel, density.bandwidth.kernel)
    land = Landscape.of(density.mixture.without_zeros(), density.domain)
    centres = land.whiten(density.centres)
    level, unseen = _survey(density, land, job.part(0.2))
    everyone = unseen.all() or len(centres) <= _FEW
    if not everyone:
        level, centres = np.concatenate([level, centres[unseen]]), centres[:0]
    starts = np.concatenate([centres, _thinned(land, level)])

    ends, which = _ascend(land, starts, math.inf, job.part(0.8))
    places, values = _summits(land, ends, job.part(0))
    order = by_height(values, land.points(places))
    of_centres = _nearest(land, places[order], ends)[which[: len(centres)]] if everyone else None
    values = np.exp(np.log(values[order]) - land.mixture.log_unit_volume)
    return Modes(density, land, places[order], values, of_centres)


def _survey(density: "KernelDensity", land: Landscape, job: Job) -> tuple[Floats, Mask]:
    """Return a grid's places that are nearly level, and the centres that it cannot speak for."""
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
    level = np.nonzero(clear & (values >= _NEARLY_LEVEL * ndimage.maximum_filter(values, 3)))
    nodes = np.column_stack([axis[at] for axis, at in zip(axes, level, strict=True)])
    nearest = (
        np.rint((x - axis[0]) / (axis[1] - axis[0])).astype(int)
        for x, axis in zip(density.centres.T, axes, strict=True)
    )
    return land.whiten(nodes), ~clear[tuple(nearest)]


def _thinned(land: Landscape, places: Floats) -> Floats:
    """Keep one place in each small cell, whatever their order."""
    places = places[np.lexsort(places.T)]
    return places[land.pool(places, 0.2)[0]]


def _ascend(land: Landscape, starts: Floats, reach: float, job: Job) -> tuple[Floats, Ints]:
    """Do as `climb`, and send on any who stop at a saddle, or in the crease of a kernel's rim."""
    ends, which = climb(land, starts, reach, job)
    d, doubtful, job = starts.shape[1], np.arange(len(ends)), job.part(0)
    askew = np.sqrt(np.arange(2.0, d + 2))
    while len(doubtful):
        found = land.at(ends[doubtful], job)
        bends, axes = np.linalg.eigh(found.hessians)
        gentlest = axes[:, :, -1] * np.where(axes[:, :, -1] @ askew < 0, -_SAME, _SAME)[:, None]
        ways = np.where((bends[:, -1] > -_SAME * found.pulls)[:, None], gentlest, 1e-7 * askew)
        probes, heights = _probe(land, ends[doubtful], ways[:, None], job)
        higher = heights > found.values * _HIGHER
        further, onward = climb(land, probes[higher], math.inf, job)
        doubtful = doubtful[higher]
        ends[doubtful] = further[onward]
    return ends, which


def _probe(land: Landscape, places: Floats, ways: Floats, job: Job) -> tuple[Floats, Floats]:
    """Step both ways along each of a few lines. Return the highest place found, and its value."""
    probes = places[:, None] + land.std * np.concatenate([ways, -ways], axis=1)
    probes = land.fold(probes.reshape(-1, places.shape[1])).reshape(probes.shape)
    heights = land.at(probes.reshape(-1, places.shape[1]), job).values.reshape(probes.shape[:2])
    best = (heights * _HIGHER >= heights.max(axis=1, keepdims=True)).argmax(axis=1)
    return probes[np.arange(len(places)), best], heights.max(axis=1)


def _summits(land: Landscape, ends: Floats, job: Job) -> tuple[Floats, Floats]:
    """Return one place for each maximum among the ends, and its value."""
    found = land.at(ends, job)
    flat = np.linalg.eigvalsh(found.hessians)[:, -1] > -_FLAT * found.pulls
    groups = np.empty(len(ends), np.int64)
    groups[~flat] = _chains(land, ends[~flat], _SAME)
    groups[flat] = groups[~flat].max(initial=-1) + 1 + _chains(land, ends[flat], 2.0)

    # A plateau is level to round-off. It is one mode, at its middle, unless it leads higher.
    around = found.values.copy()
    around[flat] = _probe(land, ends[flat], np.eye(ends.shape[1])[None], job)[1]
    tops, rims = np.zeros((2, groups.max() + 1))
    np.maximum.at(tops, groups, found.values)
    np.maximum.at(rims, groups, around)
    sizes = np.bincount(groups)
    off_centre = np.linalg.norm(ends - means_by(groups, ends)[groups], axis=1)
    chosen = np.lexsort((off_centre, groups))[np.cumsum(sizes) - sizes]
    chosen = chosen[(rims <= tops * (1 + 1e-12)) | (tops == tops.max())]
    return ends[chosen], found.values[chosen]


def _chains(land: Landscape, places: Floats, link: float) -> Ints:
    """Label the groups of places that steps of length `link` connect."""
    firsts, cells = land.pool(places, link / 4)
    owners, copies = _round_the_seams(land, places[firsts])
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
