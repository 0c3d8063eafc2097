"""What every fitted density offers its users, in their own types and units."""

import copy
import numbers
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from spatialkde.api.checks import checked_shares
from spatialkde.api.fit import Fit, grid_values
from spatialkde.api.measures import Instants
from spatialkde.api.observations import Observations, observe
from spatialkde.api.progress import Progress, running
from spatialkde.core.arrays import Complexes, Floats, Ints, frozen
from spatialkde.core.estimators.density import Density, Peaks
from spatialkde.core.estimators.nodes import MOST_NODES
from spatialkde.core.job import Job
from spatialkde.errors import SpatialKDEError
from spatialkde.geo.report import Report, tally


@dataclass(frozen=True, eq=False)
class DensityGrid:
    """A density at the nodes of a grid.

    Attributes
    ----------
    axes : tuple
        The nodes along each axis: an array, or for times a pandas Index.
    values : ndarray
        ``values[i, j]`` is the density at ``(axes[0][i], axes[1][j])``.
    names : tuple
        The axes' names.
    crs : pyproj.CRS or None
        For points on the ground, what the axes are in.
    """

    axes: tuple[Any, ...]
    values: Floats
    names: tuple[Hashable, ...]
    crs: Any = None


class Estimator(ABC):
    """A fitted density. It never changes, and it pickles."""

    _seen: Observations
    _density: Density
    _workers: int | None
    _progress: Progress
    _peaks: Peaks | None = None

    def __getstate__(self) -> dict[str, Any]:
        """Leave out a progress function and compiled kernels, which belong to this process."""
        progress = None if callable(self._progress) else self._progress
        return vars(self) | {"_progress": progress, "_peaks": None}

    @property
    def dimensions(self) -> int:
        """The number of axes."""
        return self._density.dimensions

    @property
    def names(self) -> tuple[Hashable, ...]:
        """The axes' names, or for an array their positions."""
        return self._seen.space.names

    @property
    def report(self) -> Report:
        """What became of each input row."""
        labels = self._seen.labels
        return self._seen.report or tally(labels, np.zeros(len(labels), np.int8))

    @abstractmethod
    def describe(self) -> dict[str, Any]:
        """Return the method and its settings, as plain values."""

    def pdf(self, x: Any) -> Floats:
        """Evaluate the density.

        Parameters
        ----------
        x : array_like or DataFrame
            In one dimension, places in any shape. In d, points of shape (..., d), or a frame that
            has the data's columns. Places on an axis of time are times.

        Returns
        -------
        ndarray
            A value for each point, NaN where the point is missing. It is per day along an axis
            of time, and per km² on the ground.
        """
        values = self._at(x, self._density.pdf, 0.0)
        return values if self._seen.space.per == 1 else values * self._seen.space.per

    def logpdf(self, x: Any) -> Floats:
        """Evaluate the log of the density, which keeps its digits however far out `x` is.

        Parameters
        ----------
        x : array_like or DataFrame
            As for `pdf`.

        Returns
        -------
        ndarray
        """
        logs: Floats = self._at(x, self._density.logpdf, -np.inf) + np.log(self._seen.space.per)
        return logs

    def cdf(self, x: Any) -> Floats:
        """Return the probability of a value at or below `x`, in one dimension.

        Parameters
        ----------
        x : array_like

        Returns
        -------
        ndarray
        """
        self._needs_a_line("cdf")
        points, shape = self._seen.space.read(x)
        places = points[:, 0]
        shares, finite = np.heaviside(places, 0.0), np.isfinite(places)
        with self._running() as job:
            shares[finite] = self._density.cdf(places[finite], job)
        return shares.reshape(shape)[()]

    def quantile(self, q: ArrayLike) -> Any:
        """Return the value below which lies a share `q` of the mass, in one dimension.

        Parameters
        ----------
        q : float or array_like
            From 0 to 1.

        Returns
        -------
        ndarray
            In the shape of `q`. For times, a Timestamp or Timedelta, or an Index of them.
        """
        self._needs_a_line("quantile")
        shares = checked_shares("q", q, ends=True)
        with self._running() as job:
            places = self._seen.space.axes([self._density.quantile(shares.ravel(), job)])[0]
        if shares.ndim < 2:
            return places if shares.ndim else places[0]
        return np.asarray(places).reshape(shares.shape)

    def sample(self, n: int, seed: int | np.random.Generator | None = None) -> Any:
        """Draw new points from the density.

        Parameters
        ----------
        n : int
        seed : int or numpy.random.Generator, optional
            The same seed gives the same points.

        Returns
        -------
        ndarray, Series, DataFrame or GeoSeries
            Whichever the data came as. An array has shape (n,) in one dimension, and else (n, d).
        """
        if not (isinstance(n, numbers.Integral) and 0 <= n * self.dimensions <= 10 * MOST_NODES):
            raise SpatialKDEError(
                f"n={n!r} is not a number of points. Give a whole number from 0 to "
                f"{10 * MOST_NODES // self.dimensions:,}."
            )
        try:
            random = np.random.default_rng(seed)
        except (TypeError, ValueError):
            raise SpatialKDEError(f"seed={seed!r} is not a whole number from 0.") from None
        with self._running() as job:
            return self._seen.space.rows(self._density.draw(lambda: random.random(n), random, job))

    def grid(self, size: int | Sequence[int] | None = None, bounds: Any = None) -> DensityGrid:
        """Evaluate the density on a grid.

        Nodes are evenly spaced. Without `bounds`, gaps that take up nine tenths of an axis and
        hold no mass, as before a far outlier, are left out if the nodes would miss the detail.

        Parameters
        ----------
        size : int or one for each axis, optional
            By default 512 in one and two dimensions, 64 in three and 32 in four, and more where
            the density is too fine for those. A grid may have 100 million nodes.
        bounds : (low, high) or a pair for each axis, optional
            By default, around all the mass. On the ground, as for `heatmap`.

        Returns
        -------
        DensityGrid
        """
        space = self._seen.space
        with self._running() as job:
            nodes, (values,) = grid_values([fit_of(self)], size, space.bounds(bounds), job)
        return DensityGrid(space.axes(nodes), frozen(values), space.names, space.crs)

    def level(self, mass: ArrayLike) -> Floats:
        """Return the density whose contour holds a share of the mass.

        Parameters
        ----------
        mass : float or array_like
            Between 0 and 1.

        Returns
        -------
        ndarray
            The level c for which the region where ``pdf >= c`` has this `mass`, within about 0.001.
        """
        masses = checked_shares("mass", mass, ends=False)
        with self._running() as job:
            levels = self._density.level(masses.ravel(), job) * self._seen.space.per
        return levels.reshape(masses.shape)[()]

    def modes(self) -> Any:
        """Find the density's local maxima, highest first.

        A kernel estimate is climbed by mean shift, which needs a smooth kernel: any but the
        uniform, triangular and exponential.

        Returns
        -------
        ndarray, Series, DataFrame or GeoSeries
            As for `sample`. `pdf` gives their heights.
        """
        with self._running() as job:
            return self._seen.space.rows(self._found_peaks(job).points.copy())

    def cluster(self, x: Any) -> Ints:
        """Say which mode each point climbs to, which need not be the nearest.

        Parameters
        ----------
        x : array_like or DataFrame
            As for `pdf`.

        Returns
        -------
        ndarray of int
            Positions in `modes`. It is -1 for a point that is missing, outside the support, or out
            of every kernel's reach: for the Gaussian, 4.8 bandwidths at the default tolerance.
        """
        points, shape = self._seen.space.read(x)
        labels, finite = np.full(len(points), -1), np.isfinite(points).all(axis=1)
        with self._running() as job:
            labels[finite] = self._found_peaks(job.part(0.2)).labels(points[finite], job.part(0.8))
        return labels.reshape(shape)[()]

    def characteristic(self, t: ArrayLike) -> Complexes:
        """Evaluate the characteristic function, the mean of ``exp(i t·x)`` under the density.

        Parameters
        ----------
        t : array_like
            Angular frequencies, shaped as `pdf` takes points: per day for timedeltas.

        Returns
        -------
        ndarray of complex
        """
        space = self._seen.space
        if space.on_the_ground or any(isinstance(each, Instants) for each in space.measures):
            raise SpatialKDEError(
                "A characteristic function needs an origin, which dates and places lack. Fit "
                "their differences from one of your choice."
            )
        frequencies, shape = space.as_numbers().read(t, "t")
        if not np.isfinite(frequencies).all():
            raise SpatialKDEError("t must be finite frequencies, with none missing.")
        with self._running() as job:
            return self._density.characteristic(frequencies, job).reshape(shape)[()]

    def _observe(
        self, data: Any, weights: Any, period: Any, workers: int | None, progress: Progress
    ) -> Observations:
        """Read the data, unless the accessor already has, and announce any rows set aside."""
        self._workers, self._progress = workers, progress
        if not isinstance(data, Observations):
            data = observe(data, weights=weights, period=period, workers=workers)
            data.announce()
        seen: Observations = data
        self._seen = seen
        return seen

    def _found_peaks(self, job: Job) -> Peaks:
        if self._peaks is None:
            self._peaks = self._density.peaks(job)
        return self._peaks

    def _running(self) -> AbstractContextManager[Job]:
        return running("Density", self._workers, self._progress)

    @abstractmethod
    def _smoothing(self) -> dict[str, Any]:
        """Return the options that would smooth other data as these were smoothed."""

    def _at(self, x: Any, evaluate: Callable[[Floats, Job], Floats], beyond: float) -> Floats:
        """Evaluate at the finite points. Infinite ones are `beyond` the density."""
        points, shape = self._seen.space.read(x)
        with self._running() as job:
            if np.isfinite(points).all():
                return evaluate(points, job).reshape(shape)[()]
            values = np.where(np.isnan(points).any(axis=1), np.nan, beyond)
            finite = np.isfinite(points).all(axis=1)
            values[finite] = evaluate(points[finite], job)
        return values.reshape(shape)[()]

    def _needs_a_line(self, method: str) -> None:
        if self.dimensions > 1:
            raise SpatialKDEError(
                f"{method}() is for one dimension, and the density has {self.dimensions}. Take "
                "that of a .marginal(axis)."
            )


def fit_of(estimator: Estimator) -> Fit:
    """Return what an estimator holds."""
    return Fit(estimator._seen, estimator._density)


def smoothing_of(estimator: Estimator) -> dict[str, Any]:
    """Return the options that would smooth other data as an estimator's own were smoothed."""
    return estimator._smoothing()


def running_with(estimator: Estimator, workers: int | None, progress: Progress) -> Estimator:
    """Return the same estimate, with other settings for its later calls."""
    twin = copy.copy(estimator)
    twin._workers, twin._progress = workers, progress
    return twin
