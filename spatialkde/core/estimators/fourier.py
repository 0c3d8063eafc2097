"""The characteristic-function estimator: damp the sample's spectrum, and transform it back."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import fft

from spatialkde.core.arrays import Complexes, Floats
from spatialkde.core.bandwidth import Sample
from spatialkde.core.estimators.density import Density, Peaks
from spatialkde.core.estimators.nodes import Outline
from spatialkde.core.gaps import close_gaps, joined
from spatialkde.core.job import Job
from spatialkde.core.modes.curve import CurvePeaks
from spatialkde.core.sums.splines import Placement, scatter
from spatialkde.errors import SpatialKDEError

# A *lobe* is π / cutoff, the distance between the zeros of the sinc kernel.
_MARGIN = 100  # lobes, past which a value's ripples are dropped
_MOST_LOBES = 1 << 19
_ORDER, _STEPS = 6, 4  # of the binning, and to a lobe: the spectrum is then true to 1e-5
_NOISE = 3  # times 1/n. The unbiased 2 would follow chance peaks of the noise.
_FIRST_TOP = 32  # radians to an interquartile range
_BEYOND = 4  # how many times the cut-off the spectrum is searched to, lest it rise again


class _Spectrum(NamedTuple):
    """A sample's transform at ``k * step``, with the wide gaps between its islands closed.

    Attributes
    ----------
    starts : ndarray
        Where each island begins, in the sample's own coordinates.
    edges : ndarray
        Where each begins once the gaps are closed, from 0, and where the last one ends.
    """

    values: Complexes
    step: float
    starts: Floats
    edges: Floats


@dataclass(frozen=True, eq=False)
class Polyline(Density):
    """A density that is straight between rising knots, and 0 at the first and last."""

    knots: Floats
    heights: Floats
    step: float

    def pdf(self, points: Floats, job: Job) -> Floats:
        """Evaluate the density."""
        return np.interp(points[:, 0], self.knots, self.heights)

    def outline(self, axis: int) -> Outline:
        """Say where the mass lies."""
        held = np.flatnonzero(self.heights)
        return Outline(
            *self.ends(), self.step, lambda: joined(self.knots[held - 1], self.knots[held + 1])
        )

    def peaks(self, job: Job) -> Peaks:
        """Find the modes, which are at knots."""
        return CurvePeaks.of(self.knots, self.heights)

    def ends(self) -> tuple[float, float]:
        """Return where the density begins and ends."""
        return float(self.knots[0]), float(self.knots[-1])

    def exact_cdf(self, x: Floats, job: Job) -> Floats:
        """Return the mass at or below each x."""
        x = x.clip(*self.ends())
        at = np.searchsorted(self.knots, x, "right") - 1
        mean_heights = (self.heights[at] + self.pdf(x[:, None], job)) / 2
        return np.asarray((self._below[at] + (x - self.knots[at]) * mean_heights) / self._below[-1])

    @cached_property
    def _below(self) -> Floats:
        return np.append(0.0, np.cumsum(_masses(self.knots, self.heights)))


def sharp_density(x: Floats, weights: Floats, cutoff: float, job: Job) -> Polyline:
    """Cut the spectrum off, and mend the negative lobes that this leaves."""
    spectrum = _spectrum(x, weights, cutoff, job)
    if spectrum is None:
        raise SpatialKDEError(
            f"cutoff={cutoff:g} would resolve over {_MOST_LOBES:,} details across the data. It is "
            "a frequency, so a smaller one smooths more."
        )
    # Each frequency stands for a band, and counts by the share of it that is below the cut.
    kept = np.clip(cutoff / spectrum.step + 0.5 - np.arange(len(spectrum.values)), 0, 1)
    size = fft.next_fast_len(len(kept) * int(np.clip((1 << 22) / len(kept), 16, 256)), real=True)
    step = 2 * math.pi / spectrum.step / size
    closed = np.arange(int(spectrum.edges[-1] / step)) * step
    heights = fft.irfft(spectrum.values * kept, size)[: len(closed)] / step

    island = np.searchsorted(spectrum.edges, closed, "right") - 1
    ends = np.flatnonzero(np.diff(island, prepend=-1))
    heights[ends] = heights[ends - 1] = 0
    heights -= _excess(heights, 1 / step)
    knots = closed + (spectrum.starts - spectrum.edges[:-1])[island]

    at = np.flatnonzero(heights[:-1] * heights[1:] < 0)  # where the curve crosses 0
    knots = np.insert(knots, at + 1, knots[at] + step * heights[at] / -np.diff(heights)[at])
    heights = np.insert(heights, at + 1, 0).clip(0)
    needed = np.convolve(heights, np.ones(3), "same") > 0
    knots = knots[needed]
    heights = heights[needed] / _masses(knots, heights[needed]).sum()
    return Polyline(knots, heights, math.pi / cutoff / 8)


def choose_cutoff(sample: Sample, damping: str, job: Job) -> float:
    """Find where the spectrum sinks into its noise, and from that the damping's frequency."""
    from spatialkde.core.bandwidth.ties import spread_over, untied

    sample, steps = untied(sample)
    # Nothing is finer than a rounding step, or than the usual gap between a few values.
    ceiling = math.pi / (steps[0] or float(np.median(np.diff(np.unique(sample.points)))))
    sample = spread_over(sample, steps) if steps[0] else sample
    x, n, (lower, upper) = sample.points[:, 0], sample.size, sample.quartiles(0)
    top = _FIRST_TOP / (upper - lower or float(np.ptp(x)))
    while True:
        if (spectrum := _spectrum(x, sample.weights, min(top, ceiling), job.part(0))) is None:
            raise SpatialKDEError(
                "No cut-off can be chosen, as the data's spectrum never sinks to its noise: many "
                "values may be nearly equal. Give cutoff=, or use KDE."
            )
        power = np.abs(spectrum.values[1:]) ** 2
        count = int(np.cumsum(power - _NOISE / (n + _NOISE - 1)).argmax()) + 1
        if _BEYOND * count < len(power) or top >= ceiling:
            break
        top *= _BEYOND
    cutoff = (count + 0.5) * spectrum.step
    if damping == "sharp":
        return cutoff

    # The Gaussian's mean squared error, with its bias taken from the spectrum below the cut.
    trials = cutoff * np.geomspace(0.02, 20, 400)
    t, signal = np.arange(1, count + 1) * spectrum.step, power[:count] - 1 / n
    errors = [
        np.expm1(-((t / trial) ** 2) / 2) ** 2 @ signal * spectrum.step
        + trial * math.sqrt(math.pi) / (2 * n)
        for trial in trials
    ]
    return float(trials[np.argmin(errors)])


def _spectrum(x: Floats, weights: Floats, top: float, job: Job) -> _Spectrum | None:
    """Transform the sample up to the frequency `top`, or return None if that is too much work."""
    lobe = math.pi / top
    closed, starts, edges = close_gaps(x, _MARGIN * lobe)
    if not 0 < edges[-1] <= _MOST_LOBES * lobe:
        return None

    # Twice the length keeps the ripples of one end from wrapping round to the other.
    step, size = lobe / _STEPS, fft.next_fast_len(int(2 * _STEPS * edges[-1] / lobe), real=True)
    lattice = Placement(np.zeros(1), np.array([[1 / step]]), np.zeros(1), (size,))
    bins = scatter(closed[:, None], weights, lattice, _ORDER, job)
    values = fft.rfft(bins / bins.sum())[: size // (2 * _STEPS) + 2]
    values /= np.sinc(np.arange(len(values)) / size) ** _ORDER  # undo the B-spline's own damping
    return _Spectrum(values, 2 * math.pi / (size * step), starts, edges)


def _excess(heights: Floats, total: float) -> float:
    """Return the level above which the heights add up to `total`.

    Glad, Hjort and Ushakov (2003) show that taking it off never raises the squared error.
    """
    falling = -np.sort(-heights[heights > 0])
    levels = (np.cumsum(falling) - total) / np.arange(1, len(falling) + 1)
    return max(float(levels.max()), 0.0)


def _masses(knots: Floats, heights: Floats) -> Floats:
    return np.diff(knots) * (heights[1:] + heights[:-1]) / 2
