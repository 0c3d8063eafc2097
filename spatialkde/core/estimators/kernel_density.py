"""The kernel density estimate."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from spatialkde.core.arrays import (
    Box,
    Complexes,
    Floats,
    Ints,
    repeated,
    sums_by,
    take,
    unrepeated,
)
from spatialkde.core.bandwidth import Sample, Width
from spatialkde.core.estimators.density import Density, Peaks, by_parts
from spatialkde.core.estimators.domain import Domain, folded, holds, images, wrapped
from spatialkde.core.estimators.nodes import Outline
from spatialkde.core.gaps import joined
from spatialkde.core.job import Job
from spatialkde.core.kernels import ROUND_OFF
from spatialkde.core.kernels.law import draw_offsets, transform
from spatialkde.core.sums import Lattice, Mixture
from spatialkde.core.sums.scattered import log_sum_at_points, sum_at_points
from spatialkde.errors import SpatialKDEError

if TYPE_CHECKING:
    from spatialkde.core.estimators.cumulative import Cumulative

GREATEST_STRETCH = 5.0
"""How many times the usual width an adaptive kernel may have."""

_GRID_LEVEL = 1e-5  # of a kernel's peak, at which a grid ends
_EXACT_PAIRS = 5e7  # up to which the cdf is summed at every point
_TABLE_KNOTS = 4000  # about as many as a table of the cdf has


@dataclass(frozen=True, eq=False)
class KernelDensity(Density):
    """A weighted mean of kernels, folded into a domain.

    Attributes
    ----------
    centres : ndarray, shape (n, d)
        Within the domain.
    box : list
        Around the centres.
    weights : ndarray or None
        Positive, and adding up to 1. None if they are equal.
    stretches : ndarray or None
        Each kernel's own factor on the scale, if they are adaptive.
    """

    centres: Floats
    box: Box
    weights: Floats | None
    bandwidth: Width
    domain: Domain
    tolerance: float
    stretches: Floats | None = None

    @classmethod
    def of(cls, sample: Sample, bandwidth: Width, domain: Domain, tolerance: float) -> Self:
        """Put a kernel on each of a sample's points."""
        weights = sample.shares if sample.weighted else None
        return cls(sample.points, sample.box, weights, bandwidth, domain, tolerance)

    def __getstate__(self) -> dict[str, Any]:
        """Leave out what is cached, since compiled kernels do not pickle."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @property
    def dimensions(self) -> int:
        """The number of axes."""
        return len(self.domain)

    @property
    def periodic(self) -> bool:
        """Whether the first axis is a circle."""
        return self.domain[0].periodic

    @property
    def shares(self) -> Floats:
        """Each kernel's share of the mass."""
        count = len(self.centres)
        return repeated(1 / count, count) if self.weights is None else self.weights

    @cached_property
    def mixture(self) -> Mixture:
        """The kernels, whose sum is the unfolded density times its `unit_volume`."""
        heights, stretches = self.shares, repeated(1.0, len(self.centres))
        if self.stretches is not None:
            heights, stretches = heights / self.stretches**self.dimensions, self.stretches
        return Mixture(
            self.bandwidth.form, self.bandwidth.spread, self.centres, heights, stretches, self.box
        )

    def adapted(self, job: Job) -> Self:
        """Return Abramson's estimate, with this one for its pilot."""
        logs = self.logpdf(self.centres, job)
        stretches = np.exp((np.average(logs, weights=self.weights) - logs) / 2)
        return replace(self, stretches=np.minimum(stretches, GREATEST_STRETCH))

    def marginal(self, axes: list[int]) -> Self:
        """Integrate out all but these axes."""
        return replace(
            self,
            centres=np.ascontiguousarray(self.centres[:, axes]),
            box=[self.box[axis] for axis in axes],
            bandwidth=self.bandwidth.marginal(axes),
            domain=tuple(self.domain[axis] for axis in axes),
        )

    def pdf(self, points: Floats, job: Job) -> Floats:
        """Evaluate the density, to within the tolerance × its peak."""
        mixture = self.mixture
        if not self._folds:
            sums = sum_at_points(mixture, points, tolerance=self.tolerance, job=job)
        else:
            points, tolerance = wrapped(self.domain, points), self.tolerance / 2**self._folds
            inside, sums = np.flatnonzero(holds(self.domain, points)), np.zeros(len(points))
            sums[inside] = sum_at_points(mixture, points[inside], tolerance=tolerance, job=job)
            reach = mixture.kernel.reach(tolerance * 1e-4)
            for owners, places, _ in images(self.domain, points[inside], mixture, reach):
                found = sum_at_points(mixture, places, tolerance=tolerance, job=job.part(0))
                sums += sums_by(inside[owners], found, len(sums))
        twos, rest = divmod(-mixture.log_unit_volume, math.log(2))  # the volume may be no double
        sums *= math.exp(rest)
        return np.ldexp(sums, int(twos), out=sums)

    def logpdf(self, points: Floats, job: Job) -> Floats:
        """Evaluate the log of the density, to within the tolerance however small the density is."""
        points = wrapped(self.domain, points)
        inside, logs = holds(self.domain, points), np.full(len(points), -np.inf)
        logs[inside] = self._logs(points[inside], None, job)
        return logs

    def log_leave_one_out(self, job: Job) -> Floats:
        """Return, at each centre, the log of the density that all the others give."""
        if len(self.centres) < 2:
            raise SpatialKDEError("Leaving one row out needs two rows or more that have a weight.")
        others, heaviest = 1 - self.shares, int(self.shares.argmax())
        others[heaviest] = np.delete(self.shares, heaviest).sum()  # which may be below round-off
        return self._logs(self.centres, np.arange(len(self.centres)), job) - np.log(others)

    def on_axes(self, axes: Sequence[Floats], job: Job) -> Floats:
        """Evaluate the density at every node of a grid."""
        mixture = self.mixture
        # A plane has methods of its own. Only the Gaussian is smooth enough to do better without.
        smooth = mixture.kernel.separable and self.tolerance > 0
        if len(axes) != 2 or smooth or self._folds or mixture.kernel.product:
            return super().on_axes(axes, job)
        (x, y), (dx, dy) = axes, ((axis[-1] - axis[0]) / (len(axis) - 1) for axis in axes)
        if max(np.ptp(np.diff(x)) / dx, np.ptp(np.diff(y)) / dy) > 1e-6:
            return super().on_axes(axes, job)
        from spatialkde.core.sums.choose import sum_on_lattice

        lattice = Lattice(x[0], y[0], dx, dy, len(y), len(x))
        sums = sum_on_lattice(mixture, lattice, tolerance=self.tolerance, job=job)
        return np.divide(sums.T, mixture.unit_volume, order="C")

    def peaks(self, job: Job) -> Peaks:
        """Find the modes by mean shift."""
        from spatialkde.core.modes.search import find_modes

        return find_modes(self, job)

    def outline(self, axis: int) -> Outline:
        """Say where the mass lies along an axis."""
        mixture, (low, high, periodic) = self.mixture, self.domain[axis]
        kernel, extent = mixture.kernel, mixture.scale.extent[axis]

        def stretches_at(level: float) -> tuple[Floats, Floats]:
            margins = kernel.reach(level) * extent * unrepeated(mixture.stretches)
            return self.centres[:, axis] - margins, self.centres[:, axis] + margins

        def islands() -> tuple[Floats, Floats]:
            if periodic:
                return np.array([low]), np.array([high])
            starts, stops = joined(*stretches_at(ROUND_OFF))
            return starts.clip(low, high), stops.clip(low, high)

        if mixture.stretched:
            starts, stops = stretches_at(_GRID_LEVEL)
            first, last = float(starts.min()), float(stops.max())
        else:
            margin = kernel.reach(_GRID_LEVEL) * extent
            first, last = mixture.box[axis][0] - margin, mixture.box[axis][1] + margin
        # The kernel's standard deviation along a line that is parallel to the axis.
        across = math.hypot(*mixture.scale.inverse[:, axis].tolist())
        std = mixture.narrowest * math.sqrt(kernel.variance(self.dimensions)) / across
        return Outline(
            low if low > -math.inf else first, high if high < math.inf else last, std / 2, islands
        )

    def ends(self) -> tuple[float, float]:
        """Return where a one-dimensional density begins and ends."""
        if not self.mixture.kernel.compact:
            return self.domain[0].low, self.domain[0].high
        starts, stops = self.outline(0).islands()
        return starts[0], stops[-1]

    def cdf(self, x: Floats, job: Job) -> Floats:
        """Return the mass at or below each x. On a circle, it is counted from the low end."""
        line = self.domain[0]
        return super().cdf(np.where(x == line.high, x, line.fold(x)) if line.periodic else x, job)

    def exact_cdf(self, x: Floats, job: Job) -> Floats:
        """Return the mass at or below each x."""
        if not self._folds:
            return self._cumulative(x, job).clip(0, 1)
        mixture, line = self.mixture, self.domain[0]
        places = np.append(line.low, x.clip(line.low, line.high)).clip(-1e300, 1e300)
        totals = self._cumulative(places, job)
        margin = mixture.kernel.reach(0) * mixture.scale.extent[0] * mixture.widest
        for sign, shift in line.mirrors(margin):
            totals += sign * self._cumulative(sign * places + shift, job.part(0))
        return np.where(x < line.high, (totals[1:] - totals[0]).clip(0, 1), 1.0)

    def cdf_tolerance(self, evaluations: int) -> float:
        """Return the error that is worth bearing to spare so many calls of `exact_cdf`, if any."""
        costly = evaluations > _TABLE_KNOTS and evaluations * len(self.centres) > _EXACT_PAIRS
        return self.tolerance * costly

    def draw(self, uniform: Callable[[], Floats], random: np.random.Generator, job: Job) -> Floats:
        """Draw points, as many as a call of `uniform` gives shares from 0 to 1."""
        mixture, passed = self.mixture, np.cumsum(self.shares)
        which = np.searchsorted(passed[:-1], uniform() * passed[-1], "right")
        offsets = draw_offsets(mixture.kernel, self.dimensions, uniform, random)
        offsets *= take(mixture.stretches, which)[:, None]
        return folded(self.domain, self.centres[which] + offsets @ mixture.scale.matrix.T)

    def characteristic(self, frequencies: Floats, job: Job) -> Complexes:
        """Return the mean of ``exp(i t·x)`` for each t, shape (m, d)."""
        if self._folds and self.dimensions > 1:
            raise SpatialKDEError(
                "With support= or period=, the characteristic function is given in one dimension "
                "only. Take that of a marginal."
            )
        if self._folds:
            return super().characteristic(frequencies, job)
        mixture, shares = self.mixture, self.shares
        scaled, stretches = frequencies @ mixture.scale.matrix, unrepeated(mixture.stretches)

        def of_part(part: slice) -> Complexes:
            dampings = transform(mixture.kernel, scaled[part, None] * stretches[:, None])
            return np.asarray((np.exp(1j * frequencies[part] @ self.centres.T) * dampings) @ shares)

        return by_parts(of_part, len(frequencies), self.centres.size, job)

    @cached_property
    def _folds(self) -> int:
        """How many axes have an end."""
        return sum(each.bounded for each in self.domain)

    @cached_property
    def _cumulative(self) -> "Cumulative":
        from spatialkde.core.estimators.cumulative import Cumulative

        return Cumulative(self.mixture, self.shares)

    def _logs(self, points: Floats, without: Ints | None, job: Job) -> Floats:
        """Return the log density at points in the domain, each without one kernel if asked."""
        mixture, tolerance = self.mixture, self.tolerance / 2**self._folds
        logs = log_sum_at_points(mixture, points, tolerance=tolerance, job=job, without=without)
        if self._folds:
            # The fainter a point's own sum, the farther off an image can be and still count.
            depths = math.log(mixture.total_height / max(tolerance / 10, ROUND_OFF)) - logs
            reaches = mixture.kernel.tail(depths) if mixture.kernel.tail else 1.0
            for owners, places, _ in images(self.domain, points, mixture, reaches):
                found = log_sum_at_points(
                    mixture, places, tolerance=tolerance, job=job.part(0),
                    without=None if without is None else without[owners], beside=logs[owners],
                )  # fmt: skip
                np.logaddexp.at(logs, owners, found)
        return logs - mixture.log_unit_volume
