"""The calls on a frame's columns, which the accessor offers as its methods.

Their imports wait for the first call, so that ``import spatialkde`` loads neither numba nor PROJ.
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes
    from numpy.typing import ArrayLike

    from spatialkde.api.bandwidth import Bandwidth
    from spatialkde.api.estimator import Estimator
    from spatialkde.api.progress import Progress

Columns = Hashable | Sequence[Hashable]


def fit(
    data: Any,
    /,
    method: str = "kde",
    *,
    columns: Columns = None,
    weights: ArrayLike | None = None,
    by: Any = None,
    workers: int | None = None,
    progress: Progress = None,
    **options: Any,
) -> Estimator | dict[Hashable, Estimator]:
    """Fit a density to the rows.

    Rows that lack a value, a weight or a group are set aside, with one warning.

    Parameters
    ----------
    data : Series or DataFrame
        The accessor passes its own frame.
    method : {"kde", "fourier"}
    columns : name or list of names, optional
        By default a GeoDataFrame's points, or else all the columns that no other option names.
    weights : str or array, optional
        A column, or a number for each row, none negative.
    by : name, array or a list of those, optional
        Columns or index levels, or a key for each row. Each group is fitted by itself.
    workers, progress : optional
        As for `heatmap`.
    **options
        Those of `KDE` or `Fourier`. Points on the ground also take `x`, `y`, `crs`, `strays` and
        `units` (``"km2"``, ``"m2"``, ``"ha"`` or ``"mi2"``), as for `heatmap`.

    Returns
    -------
    KDE or Fourier
        With `by`, a dict that has one for each group.
    """
    from spatialkde.api.estimator import running_with
    from spatialkde.api.fits import Fits, fit_frame
    from spatialkde.api.progress import running

    with running("Fit", workers, progress) as job:
        fits = fit_frame(data, method, columns, weights, by, options, job, keep=True)
    results = [running_with(each, workers, progress) for each in fits.results]
    return Fits(fits.seen, fits.keys, results).handed_over()


def grid(
    data: Any,
    /,
    *,
    size: int | Sequence[int] | None = None,
    bounds: Any = None,
    total: str | None = None,
    method: str = "kde",
    columns: Columns = None,
    weights: ArrayLike | None = None,
    by: Any = None,
    workers: int | None = None,
    progress: Progress = None,
    **options: Any,
) -> pd.Series[float]:
    """Evaluate the rows' density on a grid, which all groups share.

    Parameters
    ----------
    data : Series or DataFrame
        The accessor passes its own frame.
    size, bounds : optional
        As for `KDE.grid`.
    total : {"one", "share", "count"}, optional
        What each group's density adds up to: 1, its share of the whole, or its count (or weight).
        By default 1, but for points on the ground the count, as in a heatmap.
    method, columns, weights, by, workers, progress, **options
        As for `fit`.

    Returns
    -------
    pandas.Series
        Named ``"density"``, and indexed by any groups and then by each axis. For points on the
        ground, ``.attrs["crs"]`` says what ``x`` and ``y`` are in.
    """
    from spatialkde.api.fits import fit_frame
    from spatialkde.api.progress import running

    with running("Density", workers, progress) as job:
        fits = fit_frame(data, method, columns, weights, by, options, job.part(0.2))
        return fits.grid(size, bounds, total, job.part(0.8))


def density(
    data: Any,
    /,
    *,
    log: bool = False,
    leave_one_out: bool = False,
    total: str | None = None,
    method: str = "kde",
    columns: Columns = None,
    weights: ArrayLike | None = None,
    by: Any = None,
    workers: int | None = None,
    progress: Progress = None,
    **options: Any,
) -> pd.Series[float]:
    """Evaluate the rows' density at each row.

    Parameters
    ----------
    data : Series or DataFrame
        The accessor passes its own frame.
    log : bool
        Whether to return the log of the density.
    leave_one_out : bool
        Whether each row's density comes from the other rows alone, which shows up outliers.
    total : {"one", "share", "count"}, optional
        As for `grid`.
    method, columns, weights, by, workers, progress, **options
        As for `fit`.

    Returns
    -------
    pandas.Series
        On the frame's own index; NaN for a row that was set aside.
    """
    from spatialkde.api.fits import fit_frame
    from spatialkde.api.progress import running

    with running("Density", workers, progress) as job:
        fits = fit_frame(data, method, columns, weights, by, options, job.part(0.2))
        return fits.density(total, log, leave_one_out, job.part(0.8))


def modes(
    data: Any,
    /,
    *,
    total: str | None = None,
    method: str = "kde",
    columns: Columns = None,
    weights: ArrayLike | None = None,
    by: Any = None,
    workers: int | None = None,
    progress: Progress = None,
    **options: Any,
) -> pd.DataFrame:
    """Find the local maxima of the rows' density, highest first.

    Parameters
    ----------
    data : Series or DataFrame
        The accessor passes its own frame.
    total : {"one", "share", "count"}, optional
        As for `grid`.
    method, columns, weights, by, workers, progress, **options
        As for `fit`.

    Returns
    -------
    pandas.DataFrame
        Each mode's place and ``density``, indexed by any groups and then by ``mode``, from 0. For
        points on the ground it is a GeoDataFrame, in their CRS.
    """
    from spatialkde.api.fits import fit_frame
    from spatialkde.api.progress import running

    with running("Modes", workers, progress) as job:
        fits = fit_frame(data, method, columns, weights, by, options, job.part(0.2))
        return fits.modes(total, job.part(0.8))


def cluster(
    data: Any,
    /,
    *,
    method: str = "kde",
    columns: Columns = None,
    weights: ArrayLike | None = None,
    by: Any = None,
    workers: int | None = None,
    progress: Progress = None,
    **options: Any,
) -> pd.Series[int]:
    """Label each row with the mode that it climbs to, by mean shift.

    Parameters
    ----------
    data : Series or DataFrame
        The accessor passes its own frame.
    method, columns, weights, by, workers, progress, **options
        As for `fit`.

    Returns
    -------
    pandas.Series
        On the frame's own index: a ``mode`` of `modes` with the same options. It is -1 for a row
        that was set aside, or that has no weight and is out of the others' reach.
    """
    from spatialkde.api.fits import fit_frame
    from spatialkde.api.progress import running

    with running("Clusters", workers, progress) as job:
        fits = fit_frame(data, method, columns, weights, by, options, job.part(0.1))
        return fits.cluster(job.part(0.9))


def select_bandwidth(
    data: Any,
    /,
    method: str | None = None,
    *,
    columns: Columns = None,
    weights: ArrayLike | None = None,
    by: Any = None,
    workers: int | None = None,
    progress: Progress = None,
    **options: Any,
) -> Bandwidth | dict[Hashable, Bandwidth]:
    """Choose a kernel's width from the data.

    Parameters
    ----------
    data : array of shape (n,) or (n, d), Series or DataFrame
        The accessor passes its own frame.
    method : str, optional
        A search of the data: ``"plugin"``, ``"scv"``, ``"lscv"`` or ``"likelihood"`` in up to 6
        dimensions, ``"diffusion"`` in up to 2, ``"blocks"`` in 2, or ``"sheather-jones"`` in 1. Or
        a rule: ``"normal"``, ``"silverman"``, ``"scott"``, ``"oversmoothed"`` or ``"arcgis"``. The
        default is that of `KDE`, and for points on the ground that of `heatmap`.
    columns, weights, by, workers, progress : optional
        As for `fit`.
    **options
        `kernel`, `product`, `adjust`, `support` and `period` as for `KDE`. `shape` is ``"full"``
        for a matrix that tilts, ``"diagonal"`` for a width on each axis, or ``"scalar"`` for one
        width. For ``"lscv"``, `folds` leaves out one of so many folds at a time, dealt by `seed`.

    Returns
    -------
    Bandwidth
        With `by`, a dict that has one for each group.
    """
    from spatialkde.api.fits import read_for_widths, widths_by_group
    from spatialkde.api.progress import running

    with running("Bandwidth", workers, progress) as job:
        seen, options = read_for_widths(data, columns, weights, by, options, job)
        return widths_by_group(seen, method, options, job).handed_over()


def plot(
    data: Any,
    /,
    ax: Axes | None = None,
    *,
    kind: str | None = None,
    rug: bool = True,
    mass: ArrayLike | None = None,
    size: int | Sequence[int] | None = None,
    bounds: Any = None,
    total: str | None = None,
    method: str = "kde",
    columns: Columns = None,
    weights: ArrayLike | None = None,
    by: Any = None,
    workers: int | None = None,
    progress: Progress = None,
    **options: Any,
) -> Axes:
    """Draw the rows' density.

    Parameters
    ----------
    data : Series or DataFrame
        The accessor passes its own frame.
    ax : matplotlib Axes, optional
        By default, those of a new figure.
    kind : {"curve", "violin", "contour"}, optional
        By default a curve for one column, and contours for two. Curves and violins take each of
        several columns by itself.
    rug : bool
        Whether to mark the rows, with ticks or dots.
    mass : float or list of float, optional
        The share of the mass that each contour holds. By default 50%, 80% and 95%, or for over
        three groups 50%.
    size, bounds, total : optional
        As for `grid`. By default, far outliers are left off the axis, and its label counts them.
        Violins are equally wide, unless `total` says what their areas show.
    method, columns, weights, by, workers, progress : optional
        As for `fit`.
    **options
        As for `fit`, or the style of the lines: `color` (a list has one for each density),
        `label`, `linewidth`, `linestyle` and `alpha`.

    Returns
    -------
    matplotlib Axes
    """
    from spatialkde.api.pictures import Picture
    from spatialkde.api.progress import running

    picture = Picture(kind, rug, mass, size, bounds, total).styled_by(options)
    with running("Density", workers, progress) as job:
        fits = picture.fit(data, method, columns, weights, by, options, job.part(0.2))
        return picture.draw(fits, ax, job.part(0.8))


def plot_widths(
    data: Any,
    /,
    *,
    factors: Sequence[float] = (0.5, 1, 2),
    workers: int | None = None,
    progress: Progress = None,
    **options: Any,
) -> list[Axes]:
    """Draw the rows' density at half, once and twice its width, side by side in a new figure.

    Parameters
    ----------
    data : Series or DataFrame
        The accessor passes its own frame.
    factors : list of float
        The multiples of the width to draw.
    workers, progress, **options
        As for `plot`. Points on the ground are drawn as heatmaps, and take that call's options.

    Returns
    -------
    list of matplotlib Axes
    """
    from matplotlib import pyplot

    from spatialkde.api.progress import running
    from spatialkde.api.trials import draw_widths

    with running("Density", workers, progress) as job:
        return draw_widths(data, factors, options, pyplot.figure, job)
