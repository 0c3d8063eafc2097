"""The kernel density estimator."""

import copy
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from spatialkde.api.bandwidth import Bandwidth
from spatialkde.api.checks import checked_flag, checked_tolerance
from spatialkde.api.estimator import Estimator, fit_of
from spatialkde.api.per_axis import is_list
from spatialkde.api.progress import Progress
from spatialkde.api.widths import WidthOptions, sample_and_width
from spatialkde.core.estimators.kernel_density import KernelDensity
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
        The kernel's standard deviation, or its covariance, or a selector of `select_bandwidth`.
        The default is ``"plugin"``, and above 6 dimensions ``"normal"``.
    radius : width by axis or str, optional
        In place of `bandwidth`: where the kernel ends.
    adjust : float
        A factor on the width, however that is set.
    shape : {"full", "diagonal", "scalar"}, optional
        What a selector may choose: see `select_bandwidth`.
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
        adjust: float = 1.0,
        shape: str | None = None,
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
        tolerance, adaptive = checked_tolerance(tolerance), checked_flag("adaptive", adaptive)
        seen = self._observe(data, weights, period, workers, progress)
        domain = seen.space.domain(support, period)
        options = WidthOptions(bandwidth, radius, kernel, product, adjust, shape)
        with self._running() as job:
            sample, width = sample_and_width(seen, domain, options, job.part(0.5))
            self._density = KernelDensity.of(sample, width, domain, tolerance)
            if adaptive:
                self._density = self._density.adapted(job.part(0.5))

    @property
    def bandwidth(self) -> Bandwidth:
        """The kernel's width. An adaptive estimate's widths vary about it."""
        assert isinstance(self._density.bandwidth, Bandwidth)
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
        return {"bandwidth": self.bandwidth, "radius": None, "adjust": 1.0, "shape": None}

    def describe(self) -> dict[str, Any]:
        """Return the method and its settings, as plain values."""
        return {"method": "kde"} | self.bandwidth.describe()
