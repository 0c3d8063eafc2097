"""The kernel density estimator, and the choice of its width."""

import copy
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from spatialkde.api.checks import check_one_width, checked_flag, checked_tolerance
from spatialkde.api.estimator import Estimator, fit_of
from spatialkde.api.observations import Observations
from spatialkde.api.per_axis import is_list
from spatialkde.api.progress import Progress
from spatialkde.core.bandwidth import Bandwidth, Sample
from spatialkde.core.estimators.domain import Domain, unrolled, wrapped
from spatialkde.core.estimators.kernel_density import KernelDensity
from spatialkde.core.kernels import kernel_named
from spatialkde.errors import SpatialKDEError, suggest


class KDE(Estimator):
    """A kernel density estimate in 1 to 20 dimensions.

    An option that goes by axis takes one value for them all, a list, or a mapping by column.
    Along an axis of time, widths and periods are Timedeltas, or text such as ``"2h"``.

    Parameters
    ----------
    data : array of shape (n,) or (n, d), Series or DataFrame
        Numbers, datetimes or timedeltas. Geometries are points on the ground, as for `heatmap`.
    bandwidth : width by axis, d × d matrix, Bandwidth or str, optional
        The kernel's standard deviation, or its covariance, or a rule: ``"silverman"`` (the
        default), ``"normal"`` or ``"scott"``.
    radius : width by axis or str, optional
        In place of `bandwidth`: where the kernel ends.
    kernel : str
        ``"gaussian"``, ``"quartic"``, ``"epanechnikov"``, ``"triweight"``, ``"tricube"``,
        ``"triangular"``, ``"cosine"``, ``"uniform"`` or ``"exponential"``.
    weights : str or array, optional
        A column, or a number for each row, none negative. Only their proportions matter.
    support : (low, high) by axis, optional
        Where the density lives. Either end may be None. Kernels are reflected at the others.
    period : length by axis, optional
        Wraps the axis into a circle from 0, or from the low end of its `support`.
    adaptive : bool
        Whether each kernel's width goes with the inverse root of the density at its point
        (Abramson), up to 5 times `bandwidth`.
    product : bool
        Whether the kernel is a product of one-dimensional ones, and not radial.
    tolerance : float
        The greatest error of `pdf` as a share of the peak, and of `logpdf` outright. 0 gives the
        plain sum to round-off.
    workers, progress : optional
        As for `heatmap`.

    Raises
    ------
    SpatialKDEError
        If the data or an option cannot give a sound density.

    Warns
    -----
    SpatialKDEWarning
        Once, if rows were set aside. ``.report`` has them.

    Examples
    --------
    >>> import spatialkde
    >>> density = spatialkde.KDE([0, 10], weights=[3, 1], bandwidth=1)
    >>> density.pdf([0, 10]).round(3)
    array([0.299, 0.1  ])
    """

    _density: KernelDensity

    def __init__(
        self,
        data: Any,
        *,
        bandwidth: Any = None,
        radius: Any = None,
        kernel: str = "gaussian",
        weights: ArrayLike | None = None,
        support: Any = None,
        period: Any = None,
        adaptive: bool = False,
        product: bool = False,
        tolerance: float = 1e-5,
        workers: int | None = None,
        progress: Progress = None,
    ) -> None:
        check_one_width(radius, bandwidth)
        named, tolerance = kernel_named(kernel), checked_tolerance(tolerance)
        adaptive, product = checked_flag("adaptive", adaptive), checked_flag("product", product)
        seen = self._observe(data, weights, period, workers, progress)
        domain = seen.space.domain(support, period)
        sample = sample_within(seen, domain)
        width = seen.space.width(radius, bandwidth, named, product)
        with self._running() as job:
            if isinstance(width, str):
                width = seen.space.select(
                    width, unrolled(domain, sample), named, product, None, job
                )
            self._density = KernelDensity.of(sample, width, domain, tolerance)
            if adaptive:
                self._density = self._density.adapted(job)

    @property
    def bandwidth(self) -> Bandwidth:
        """The kernel's width. An adaptive estimate's widths vary about it."""
        return self._density.bandwidth

    def leave_one_out(self, *, log: bool = False) -> Any:
        """Return, at each row of the data, the density that all the other rows give.

        Each value is within `tolerance` of its own size. An adaptive estimate keeps its widths.

        Parameters
        ----------
        log : bool
            Whether to return the log, which a lone row needs, as its density may underflow.

        Returns
        -------
        ndarray or Series
            A Series on the rows' own index if the data had one. NaN for a row that was set aside.
        """
        seen, log = self._seen, checked_flag("log", log)
        with self._running() as job:
            logs = fit_of(self).at_rows(log=True, leave_one_out=True, job=job) + np.log(
                seen.space.per
            )
        values = seen.by_row(logs if log else np.exp(logs))
        if seen.space.form == "array":
            return values
        return pd.Series(values, seen.labels, name="log_density" if log else "density")

    def marginal(self, axes: Hashable | Sequence[Hashable]) -> Self:
        """Integrate out all but some axes.

        Parameters
        ----------
        axes : name or list of names
            The columns to keep, or their positions.

        Returns
        -------
        KDE
            The exact marginal, with the shape that integration leaves of a radial kernel.
        """
        names: list[Any] = list(axes) if is_list(axes) and axes not in self.names else [axes]  # type: ignore[arg-type]
        positions = dict(enumerate(self.names))
        names = [name if name in self.names else positions.get(name, name) for name in names]
        for name in names:
            if name not in self.names:
                raise SpatialKDEError(f"axes={name!r} is not an axis. {suggest(name, self.names)}")
        if not 0 < len(names) == len(set(names)):
            raise SpatialKDEError(f"axes={names} must name one axis or more, each once.")
        kept, seen, marginal = (
            [self.names.index(name) for name in names],
            self._seen,
            copy.copy(self),
        )
        marginal._density = self._density.marginal(kept)
        marginal._seen = replace(seen, space=seen.space.marginal(kept), points=seen.points[:, kept])
        return marginal

    def __repr__(self) -> str:
        adaptive = "" if self._density.stretches is None else ", adaptive"
        size = f"{len(self._seen.points):,} points, {self.dimensions}-D"
        return f"KDE({size}, {self.bandwidth!r}{adaptive})"

    def _smoothing(self) -> dict[str, Any]:
        return {"bandwidth": self.bandwidth, "radius": None}

    def describe(self) -> dict[str, Any]:
        """Return the method and its settings, as plain values."""
        width = self.bandwidth
        return {
            "method": "kde", "kernel": width.kernel, "rule": width.method,
            "bandwidth": width.std.tolist(), "matrix": width.matrix.tolist(),
            "radius": width.radius,
        }  # fmt: skip


def sample_within(seen: Observations, domain: Domain) -> Sample:
    """Return the points that have a weight, on their circles. Refuse any outside the support."""
    for axis, (low, high, periodic) in enumerate(domain):
        if periodic or not domain[axis].bounded:
            continue
        values = seen.points[:, axis]
        outside = (values < low) | (values > high)
        if (outside := outside if seen.weights is None else outside & (seen.weights > 0)).any():
            first = int(outside.argmax())
            value = seen.space.measures[axis].write(values[first : first + 1])[0]
            raise SpatialKDEError(
                f"{seen.space.in_words(axis)} has {value} in row {seen.label_of(first)!r}, the "
                f"first of {outside.sum():,} values outside support=. Widen it, or drop those rows."
            )
    sample = seen.sample()
    return sample.moved_to(wrapped(domain, sample.points))
