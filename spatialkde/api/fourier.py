"""The characteristic-function estimator."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from spatialkde.api.estimator import Estimator
from spatialkde.api.measures import DAY
from spatialkde.api.progress import Progress
from spatialkde.core.bandwidth import Width
from spatialkde.core.estimators.domain import Range
from spatialkde.core.estimators.fourier import choose_cutoff, sharp_density
from spatialkde.core.estimators.kernel_density import KernelDensity
from spatialkde.errors import SpatialKDEError, TooLittleError, one_of

_TOLERANCE = 1e-5


class Fourier(Estimator):
    """A one-dimensional density from the sample's characteristic function, damped and inverted.

    A sharp cut is more accurate than any kernel on smooth densities and large samples. It ripples
    beside edges and spikes.

    Parameters
    ----------
    data : array of shape (n,), or Series
        Numbers, datetimes or timedeltas.
    damping : {"sharp", "gaussian"}
        ``"sharp"`` drops every frequency above `cutoff`, then lowers the curve and cuts it at 0 so
        that it is a density. ``"gaussian"`` multiplies by ``exp(-(t / cutoff)² / 2)``, which
        gives the Gaussian `KDE` of bandwidth ``1 / cutoff``.
    cutoff : float or Timedelta, optional
        An angular frequency, or for times its reciprocal. By default it follows from where the
        sample's spectrum sinks into its noise.
    weights : str or array, optional
    workers, progress : optional
        As for `KDE`.

    Examples
    --------
    >>> import spatialkde
    >>> float(spatialkde.Fourier([0], damping="gaussian", cutoff=0.5).pdf(0).round(4))
    0.1995
    """

    def __init__(
        self,
        data: Any,
        *,
        damping: str = "sharp",
        cutoff: Any = None,
        weights: ArrayLike | None = None,
        workers: int | None = None,
        progress: Progress = None,
    ) -> None:
        self._damping = one_of("damping", damping, ("sharp", "gaussian"))
        seen = self._observe(data, weights, None, workers, progress)
        if len(seen.space.names) > 1:
            raise SpatialKDEError(
                f"Fourier is for one dimension, and the data have {len(seen.space.names)}. Choose "
                "one column, or use KDE."
            )
        sample, measure = seen.sample(), seen.space.measures[0]
        with self._running() as job:
            if cutoff is not None:
                self._cutoff = measure.length("cutoff", cutoff) ** (-1 if measure.unit else 1)
            elif np.ptp(sample.box):
                self._cutoff = choose_cutoff(sample, self._damping, job)
            else:
                raise TooLittleError(
                    f"{seen.space.in_words(0)} has only one distinct value, from which no cut-off "
                    "can be chosen. Give one with cutoff=."
                )
            if self._damping == "sharp":
                self._density = sharp_density(
                    sample.points[:, 0], sample.weights, self._cutoff, job
                )
            else:
                width = Width("gaussian", np.array([[self._cutoff**-2]]))
                self._density = KernelDensity.of(sample, width, (Range(),), _TOLERANCE)

    @property
    def damping(self) -> str:
        """How the spectrum is damped."""
        return self._damping

    @property
    def cutoff(self) -> Any:
        """The damping's angular frequency, or for times its reciprocal as a Timedelta."""
        return (
            DAY.as_unit("ns") / self._cutoff if self._seen.space.measures[0].unit else self._cutoff
        )

    def __repr__(self) -> str:
        cutoff = f"{self.cutoff:.4g}" if isinstance(self.cutoff, float) else self.cutoff
        return f"Fourier({len(self._seen.points):,} points, {self._damping}, cutoff={cutoff})"

    def describe(self) -> dict[str, Any]:
        """Return the method and its settings, as plain values."""
        return {"method": "fourier", "damping": self._damping, "cutoff": self._cutoff}

    def _smoothing(self) -> dict[str, Any]:
        return {"cutoff": self.cutoff}
