"""Fit a frame, whole or by group. The accessor's methods and the command line share this."""

import inspect
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Generic, TypeVar

import numpy as np
import pandas as pd

from spatialkde.api.bandwidth import Bandwidth
from spatialkde.api.checks import checked_flag
from spatialkde.api.estimator import Estimator, fit_of, smoothing_of
from spatialkde.api.fit import Fit, grid_values
from spatialkde.api.fourier import Fourier
from spatialkde.api.groups import key_in_words
from spatialkde.api.kde import KDE
from spatialkde.api.observations import Observations, OnTheGround, observe
from spatialkde.api.per_axis import Ends
from spatialkde.api.widths import WidthOptions, sample_and_width
from spatialkde.core.arrays import Floats
from spatialkde.core.bandwidth.selectors import SELECTORS
from spatialkde.core.job import Job
from spatialkde.errors import SpatialKDEError, TooLittleError, one_of, suggest
from spatialkde.io.columns import unused_name

Result = TypeVar("Result")

METHODS: dict[str, Callable[..., Estimator]] = {"kde": KDE, "fourier": Fourier}


@dataclass(frozen=True)
class ByGroup(Generic[Result]):
    """A result for each group, or one for the whole.

    Attributes
    ----------
    seen : Observations
        All the rows that were used.
    keys : pandas.Index or None
        The group of each result, if there are groups.
    results : list
    """

    seen: Observations
    keys: pd.Index | None
    results: list[Result]

    def handed_over(self) -> Result | dict[Hashable, Result]:
        """Return the one result, or a dict of them by group."""
        if self.keys is None:
            return self.results[0]
        return dict(zip(self.keys.tolist(), self.results, strict=True))


class Fits(ByGroup[Estimator]):
    """A density for each group, or one for the whole."""

    @property
    def fitted(self) -> list[Fit]:
        """What each estimator holds."""
        return [fit_of(estimator) for estimator in self.results]

    def totals(self, total: Any) -> list[float]:
        """Return what each density is to add up to."""
        if total is None:
            total = "count" if self.seen.space.on_the_ground else "one"
        if (total := one_of("total", total, ("one", "share", "count"))) == "one":
            return [1.0] * len(self.results)
        whole = self.seen.total if total == "share" else 1.0
        return [fit.seen.total / whole for fit in self.fitted]

    def on_a_grid(
        self, size: Any, bounds: list[Ends], total: Any, job: Job
    ) -> tuple[list[Floats], list[Floats]]:
        """Return the nodes of one grid, and each density on them."""
        totals = self.totals(total)
        nodes, grids = grid_values(self.fitted, size, bounds, job)
        return nodes, [v if t == 1 else v * t for v, t in zip(grids, totals, strict=True)]

    def grid(self, size: Any, bounds: Any, total: Any, job: Job) -> "pd.Series[float]":
        """Return the densities on one grid, indexed by group and location."""
        space = self.seen.space
        nodes, grids = self.on_a_grid(size, space.bounds(bounds), total, job)
        pairs = zip(space.axes(nodes), space.names, strict=True)
        axes = [pd.Index(axis, name=name, copy=False) for axis, name in pairs]
        index = axes[0] if len(axes) == 1 and self.keys is None else _product(self.keys, axes)
        values = grids[0].reshape(-1) if len(grids) == 1 else np.ravel(grids)
        series = pd.Series(values, index, name="density", copy=False)
        if space.crs is not None:
            series.attrs["crs"] = space.crs.to_string()
        return series

    def density(self, total: Any, log: Any, leave_one_out: Any, job: Job) -> "pd.Series[float]":
        """Return each row's density within its group."""
        log, leave_one_out = checked_flag("log", log), checked_flag("leave_one_out", leave_one_out)
        if leave_one_out and not isinstance(self.results[0], KDE):
            raise SpatialKDEError("leave_one_out=True needs method='kde'.")
        out = np.full(len(self.seen.labels), np.nan)
        for fit, each in zip(self.fitted, self.totals(total), strict=True):
            seen, factor = fit.seen, each * self.seen.space.per
            if leave_one_out and self.keys is not None and len(seen.sample().points) < 2:
                continue  # its one row has no others
            part = job.part(len(seen.points) / len(self.seen.points))
            values = fit.at_rows(log=log, leave_one_out=leave_one_out, job=part)
            seen.by_row(values + np.log(factor) if log else values * factor, out)
        name = "log_density" if log else "density"
        return pd.Series(out, self.seen.labels, name=name, copy=False)

    def modes(self, total: Any, job: Job) -> pd.DataFrame:
        """Return each group's modes, with the density at each."""
        space, part = self.seen.space, job.part(1 / len(self.results))
        found = [fit.density.peaks(part) for fit in self.fitted]
        counts = [len(each.values) for each in found]
        table = space.table(np.concatenate([each.points for each in found]))
        factors = np.repeat(self.totals(total), counts) * space.per
        name = unused_name("density", table.columns)
        table[name] = np.concatenate([each.values for each in found]) * factors
        ranks = pd.Index(np.concatenate([np.arange(count) for count in counts]), name="mode")
        if self.keys is None:
            return table.set_axis(ranks)
        keys = self.keys.repeat(counts)
        ranks.name = unused_name("mode", keys.names)
        return table.set_index([*map(keys.get_level_values, range(keys.nlevels)), ranks])

    def cluster(self, job: Job) -> "pd.Series[int]":
        """Return the mode that each row climbs to, within its group."""
        out = np.full(len(self.seen.labels), -1)
        for seen, density in self.fitted:
            part = job.part(len(seen.points) / len(self.seen.points) / 2)
            seen.by_row(density.peaks(part).labels(seen.points, part), out)
        return pd.Series(out, self.seen.labels, name="cluster", copy=False)


def fit_frame(
    data: Any,
    method: Any,
    columns: Any,
    weights: Any,
    by: Any,
    options: dict[str, Any],
    job: Job,
    *,
    keep: bool = False,
) -> Fits:
    """Read the data once, and fit each group. Fits to `keep` share no memory with the data."""
    kind = METHODS[one_of("method", method, METHODS)]
    ground, options = _split(options, option_names(kind), f"is not an option of method={method!r}")
    seen = observe(
        data, columns=columns, weights=weights, by=by, period=options.get("period"), ground=ground,
        workers=job.workers, keep=keep,
    )  # fmt: skip
    options |= {"workers": job.workers, "progress": False}
    found = _by_group(
        seen,
        lambda some: kind(some, **options),
        lambda some, whole: kind(some, **options | smoothing_of(whole)),
        job,
    )
    return Fits(seen, found.keys, found.results)


def read_for_widths(
    data: Any, columns: Any, weights: Any, by: Any, options: dict[str, Any], job: Job
) -> tuple[Observations, dict[str, Any]]:
    """Read the data for `widths_by_group`, and return the options that are left for it."""
    known = (*WidthOptions._fields[2:], "support", "period")
    ground, options = _split(options, known, "has no part in choosing a width")
    seen = observe(
        data, columns=columns, weights=weights, by=by, period=options.get("period"), ground=ground,
        workers=job.workers, keep=False,
    )  # fmt: skip
    return seen, options


def widths_by_group(
    seen: Observations, method: Any, options: dict[str, Any], job: Job
) -> ByGroup[Bandwidth]:
    """Choose each group's width. On the ground it is by default a heatmap's, for the quartic."""
    rest = {"kernel": "quartic" if seen.space.on_the_ground else "gaussian"} | options
    domain = seen.space.domain(rest.pop("support", None), rest.pop("period", None))
    wanted = WidthOptions(None if method is None else one_of("method", method, SELECTORS), **rest)

    def choose(some: Observations) -> Bandwidth:
        return sample_and_width(some, domain, wanted, job.part(0))[1]

    return _by_group(seen, choose, lambda _, whole: whole, job)


@cache
def option_names(kind: Callable[..., Estimator]) -> tuple[str, ...]:
    """Return the names of an estimator's options."""
    return tuple(inspect.signature(kind).parameters)[1:]


def _split(
    options: dict[str, Any], known: tuple[str, ...], fault: str
) -> tuple[OnTheGround, dict[str, Any]]:
    """Part the options that place points on the ground from the rest, which must be known."""
    rest = dict(options)
    ground = OnTheGround(*[rest.pop(name, None) for name in OnTheGround._fields])
    if others := [name for name in rest if name not in known]:
        raise SpatialKDEError(f"{others[0]}= {fault}. {suggest(others[0], known)}")
    return ground, rest


def _by_group(
    seen: Observations,
    make: Callable[[Observations], Result],
    borrow: Callable[[Observations, Result], Result],
    job: Job,
) -> ByGroup[Result]:
    """Make each group's result. One that is too small to choose a width has the whole's."""
    if seen.groups is None:
        (result,) = job.map(make, [seen])
        seen.announce()
        return ByGroup(seen, None, [result])

    results: dict[int, Result] = {}
    small, weightless, whole = [], [], None
    for code, members in seen.groups.members(seen.rows):
        if not (some := replace(seen[members], groups=None)).total and seen.total:
            weightless.append(code)
            continue
        try:
            results[code] = make(some)
        except TooLittleError:
            whole = make(seen) if whole is None else whole
            results[code] = borrow(some, whole)
            small.append(code)
        job.advance(job.share * len(members) / len(seen.points))

    notes = {
        "Groups that vary too little to choose a width have the whole sample's": small,
        "Groups whose weights are all 0 have no density": weightless,
    }
    keys = seen.groups.keys
    seen.announce([f"{note}: {_listed(keys[codes])}." for note, codes in notes.items() if codes])
    return ByGroup(seen, keys[list(results)], list(results.values()))


def _listed(keys: pd.Index) -> str:
    more = f" and {len(keys) - 5:,} more" if len(keys) > 5 else ""
    return ", ".join(repr(key_in_words(key)) for key in keys[:5]) + more


def _product(keys: pd.Index | None, axes: list[pd.Index]) -> pd.MultiIndex:
    """Return the index of every node of a grid, for each group in turn."""
    nodes = pd.MultiIndex.from_product(axes)
    if keys is None:
        return nodes
    groups = keys if isinstance(keys, pd.MultiIndex) else pd.MultiIndex.from_arrays([keys])
    codes = [each.repeat(len(nodes)) for each in groups.codes]
    codes += [np.tile(each, len(groups)) for each in nodes.codes]
    levels: list[Any] = [*groups.levels, *nodes.levels]
    return pd.MultiIndex(levels, codes, names=[*groups.names, *nodes.names], verify_integrity=False)  # type: ignore[arg-type]
