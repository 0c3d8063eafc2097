"""The differences between all pairs of many points, from one binning and an FFT."""

from typing import NamedTuple

import numpy as np
from scipy import fft

from spatialkde.core.arrays import Floats, Ints, sums_by, take
from spatialkde.core.bandwidth.sample import Sample
from spatialkde.core.gaps import close_gaps
from spatialkde.core.job import Job
from spatialkde.core.sums.splines import Placement, scatter
from spatialkde.errors import SpatialKDEError

STEPS = 2
"""The steps to the finest width. Sums are then true to about 1e-5."""

_ORDER = 4  # of the binning
_MOST_NODES = {1: 1 << 18, 2: 1024}  # along an axis
_LEAST_REST = 1e-16  # of the weight, outside one fold
_SPARSE = 6  # reaches across, from which points may have gaps worth closing
_MOST_FOLDS = 100  # as each is binned by itself


class Lattice(NamedTuple):
    """Where points are binned: a lattice that wraps round, of `size` nodes this `step` apart.

    Only offsets of up to `half` nodes are kept.
    """

    points: Floats
    place: Placement
    size: tuple[int, ...]
    half: tuple[int, ...]
    step: float

    def spectrum(self, weights: Floats, job: Job, which: Ints | slice = slice(None)) -> Floats:
        """Bin some of the points, and transform them."""
        bins = scatter(take(self.points, which), weights, self.place, _ORDER, job)
        for axis, nodes in enumerate(self.size):
            bins = np.moveaxis(bins, axis, 0)
            bins[: max(len(bins) - nodes, 0)] += bins[nodes:]
            bins = np.moveaxis(bins[:nodes], 0, axis)
        return np.asarray(fft.rfftn(bins, self.size))

    def offsets(self) -> Floats:
        """Return one of each two opposite offsets, from 0 on."""
        steps = np.indices([2 * half + 1 for half in self.half]).reshape(len(self.half), -1)
        from_zero = steps[:, steps.shape[1] // 2 :] - np.array(self.half)[:, None]
        return np.asarray(from_zero * self.step)

    def masses(self, power: Floats) -> Floats:
        """Transform a power spectrum back to the offsets, undoing the B-splines' own blur."""
        frequencies = [*map(fft.fftfreq, self.size[:-1]), fft.rfftfreq(self.size[-1])]
        for axis in np.ix_(*frequencies):
            power = power / np.sinc(axis) ** (2 * _ORDER)
        near = np.ix_(*(np.arange(-half, half + 1) for half in self.half))
        masses: Floats = fft.irfftn(power, self.size)[near].ravel()
        masses = 2 * masses[len(masses) // 2 :]
        masses[0] /= 2
        return masses


def lay_lattice(
    sample: Sample, whitening: Floats, finest: float, reach: float, wrapping: bool
) -> Lattice:
    """Lay a lattice over whitened points, for offsets of up to `reach`."""
    most, cloud = _MOST_NODES[sample.dimensions], _Cloud.of(sample, whitening)
    step = max(finest / STEPS, 2 * min(reach, cloud.spans.max()) / most)  # the offsets must fit
    if cloud.spans.max() > min(_SPARSE * reach, most * step):
        cloud = cloud.packed(sample.middle, reach, most * step if wrapping else None)
    if not wrapping:  # and so must the points, with room between the lattice's ends
        step = max(step, (cloud.spans.max() + reach) / (most - 4 * _ORDER))

    shape = tuple(int(span / step) + _ORDER + 2 for span in cloud.spans)
    half = tuple(int(min(reach / step, nodes + 2 * _ORDER, most // 2 - 1)) for nodes in shape)
    # The transform is long enough that no offset which is kept meets one from the other end.
    size = tuple(
        min(fft.next_fast_len(max(nodes + each, 2 * each + 1), real=True), most)
        for nodes, each in zip(shape, half, strict=True)
    )
    place = Placement(
        cloud.middle, cloud.whitening / step, _ORDER // 2 + cloud.spans / 2 / step, shape
    )
    return Lattice(cloud.points, place, size, half, step)


class _Cloud(NamedTuple):
    """Points that, less their `middle` and whitened, lie in a box of these `spans` around 0."""

    points: Floats
    middle: Floats
    whitening: Floats
    spans: Floats

    @classmethod
    def of(cls, sample: Sample, whitening: Floats) -> "_Cloud":
        box = np.array(sample.box)
        return cls(
            sample.points, box.mean(axis=1), whitening, np.abs(whitening) @ np.ptp(box, axis=1)
        )

    def packed(self, amid: Floats, reach: float, longest: float | None) -> "_Cloud":
        """Close the gaps that no offset spans, and wrap what is still longer than `longest`."""
        white = (self.points - amid) @ self.whitening.T
        points = np.column_stack([close_gaps(axis, reach / 2).places for axis in white.T])
        points -= reach / 2
        points = points if longest is None else np.maximum(points, 0) % longest
        spans = points.max(axis=0)
        return _Cloud(points, spans / 2, np.eye(len(spans)), spans)


def correlate(
    sample: Sample, lattice: Lattice, folds: Ints | None, job: Job
) -> tuple[Floats, Floats, Floats]:
    """Return the offsets, their masses, and their masses apart: see `Pairs`."""
    shares = sample.shares
    whole = lattice.spectrum(shares, job)
    masses = lattice.masses(np.abs(whole) ** 2)
    if folds is not None:
        if folds.max() >= _MOST_FOLDS:
            raise SpatialKDEError(
                f"folds={folds.max() + 1} is too many here. Give up to {_MOST_FOLDS}, or "
                "leave it out to leave out one row at a time."
            )
        power = np.zeros(whole.shape)
        for fold in range(folds.max() + 1):
            members = np.flatnonzero(folds == fold)
            own = lattice.spectrum(take(shares, members), job.part(0), members)
            power += (own * np.conj(whole - own)).real / max(1 - shares[members].sum(), _LEAST_REST)
        return lattice.offsets(), masses, lattice.masses(power)

    if sample.weighted:
        raised = shares * raised_shares(shares, np.arange(len(shares)))
        apart = lattice.masses((lattice.spectrum(raised, job.part(0)) * np.conj(whole)).real)
        apart[0] -= np.sum(raised * shares)
    else:
        apart = masses * len(shares) / (len(shares) - 1)
        apart[0] -= 1 / (len(shares) - 1)
    return lattice.offsets(), masses, apart


def raised_shares(shares: Floats, folds: Ints) -> Floats:
    """Return, for each point, the factor that makes the other folds' shares add up to 1."""
    return 1 / np.maximum(1 - sums_by(folds, shares), _LEAST_REST)[folds]
