"""Every choice that comes before a sum: which rows, which CRS, which radius, which grid."""

from dataclasses import dataclass

import numpy as np

from spatialkde.core.arrays import Floats, Mask, repeated, unrepeated
from spatialkde.core.bandwidth import Width
from spatialkde.core.job import Job
from spatialkde.core.kernels import Kernel
from spatialkde.core.sums import Mixture
from spatialkde.geo.census import power_of_two, take_census
from spatialkde.geo.events import Events, screen, unplaced
from spatialkde.geo.grid import Grid
from spatialkde.geo.ground import Ground
from spatialkde.geo.site import Site, Window, check_plausible, choose_site
from spatialkde.geo.smoothing import Smoothing, finest_radius, select_width, smoothing_by_row
from spatialkde.geo.strays import Verdict, judge

# Enough to tell a stray from a suburb, and few enough to judge and project in a millisecond or two.
_CENSUS_SIDE, _CENSUS_CELLS = 256.0, 4096


@dataclass(frozen=True)
class Request:
    """A heatmap's options, checked and in metres.

    Attributes
    ----------
    width : Width, str or None
        A width, a selector's name, or None where each event has its own radius.
    template : Grid or None
        The grid of `like`, which also sets `window` and `output`.
    """

    kernel: Kernel
    width: Width | str | None
    adjust: float
    cell_size: float | None
    units: str
    window: Window | None
    template: Grid | None
    output: Ground | None
    keep_strays: bool
    tolerance: float
    weighted: bool


@dataclass(frozen=True)
class Plan:
    """Where a map lies and how it smooths. Any events in its working CRS can be summed on it."""

    site: Site
    smoothing: Smoothing
    grid: Grid

    def mixture(self, events: Events) -> Mixture:
        """Return the events' kernels, with their weights for heights."""
        width = self.smoothing.bandwidth
        stretches = repeated(1.0, len(events))
        if events.radii is not None and self.smoothing.least_radius is not None:
            stretches = events.radii / width.radius
        spread = width.spread / self.site.work.metres**2
        return Mixture(width.form, spread, events.xy, events.weights, stretches)


def make_plan(events: Events, request: Request, job: Job) -> Plan:
    """Plan the map. On the way, account for the events and carry them to its working CRS."""
    site, stray = place(
        events, job.part(0.8), window=request.window, output=request.output,
        keep_strays=request.keep_strays,
    )  # fmt: skip
    if events.radii is not None and request.adjust != 1:
        events.radii = events.radii * request.adjust
    smoothing = _smoothing(events, stray, site, request, job.part(0.1))

    scales = np.sqrt(np.diag(smoothing.bandwidth.spread)) / site.work.metres
    margins = request.kernel.reach(request.tolerance) * scales
    site.check_output(margins)
    if request.template is None:
        detail = smoothing.bandwidth.semi_axes[0]
        if events.radii is not None:
            detail = finest_radius(events.radii[(events.say > 0) & ~stray])
        grid = site.grid(request.window, margins, cell_size=request.cell_size, radius=detail)
    else:
        grid = site.adopt(request.template)

    plan = Plan(site, smoothing, grid)
    if request.window is not None:
        _account_for_window(events, stray, plan, margins)
    return plan


def place(
    events: Events,
    job: Job,
    *,
    keep_strays: bool,
    window: Window | None = None,
    output: Ground | None = None,
) -> tuple[Site, Mask]:
    """Set aside the events that cannot be used, and carry the rest to a working CRS.

    Return its site, and which events are strays that the window may yet reach.
    """
    screen(events)
    verdict = _survey(events, window, keep_strays, job.part(0.25))
    site = choose_site(verdict, events.ground, output, window)
    return site, _project(events, verdict, site, window, job.part(0.75))


def _survey(events: Events, window: Window | None, keep_strays: bool, job: Job) -> Verdict:
    """Judge where the events lie, and set missing geocodes aside."""
    side = power_of_two(_CENSUS_SIDE / events.ground.metres)
    census = take_census(events.xy, events.say, side=side, most=_CENSUS_CELLS, job=job)
    check_plausible(census, events.ground, window)
    verdict = judge(census, events.ground, keep_strays=keep_strays)
    if verdict.zero_zero:
        events.set_aside((events.xy[:, 0] == 0) & (events.xy[:, 1] == 0), "zero-zero")
    return verdict


def _project(events: Events, verdict: Verdict, site: Site, window: Window | None, job: Job) -> Mask:
    """Carry the events to the working CRS. Return which are strays that a window may yet reach."""
    stray = verdict.strays.holds(events.xy)
    if window is None and stray.any():
        events.set_aside(stray, "stray")
        stray = np.zeros(len(events), bool)
    moved = events.ground.carry(events.xy, site.work, job)
    if moved is not events.xy:
        events.xy, lost = moved, unplaced(moved)
        events.set_aside(lost, "outside" if window else "impossible")
        stray = stray[~lost]
    events.ground = site.work
    return stray


def _smoothing(events: Events, stray: Mask, site: Site, request: Request, job: Job) -> Smoothing:
    if isinstance(request.width, Width):
        return Smoothing(request.width.adjusted(request.adjust))
    if request.width is None:
        assert events.radii is not None
        return smoothing_by_row(events.radii[events.say > 0], request.kernel)
    unheard = stray | ~site.extent.holds(events.xy) if site.partial else stray
    say = np.where(unheard, 0.0, events.say) if unheard.any() else events.say
    from spatialkde.core.bandwidth.selectors import Selection

    selection, span = (
        Selection(request.width, request.kernel.name),
        site.extent.span * site.work.metres,
    )
    width = select_width(selection, events.xy, say, span=span, ground=site.work, job=job)
    return Smoothing(width.adjusted(request.adjust))


def _account_for_window(events: Events, stray: Mask, plan: Plan, margins: Floats) -> None:
    """Note the events that are out of the grid's reach."""
    grid, site = plan.grid, plan.site
    xy, stretches = events.xy, unrepeated(plan.mixture(events).stretches)
    if not grid.true_scale:
        xy = grid.place(xy, site.work)
        margins = np.hypot(*(site.to_output * margins).T)
    elif not (site.partial or stray.any()) and grid.box.covers(site.extent):
        return
    inside = grid.box.holds(xy, margins[0] * stretches, margins[1] * stretches)
    gone = stray & ~inside
    events.set_aside(gone, "stray")
    # The others stay in the sum, as the far tails of many endless kernels can add up.
    events.note(~inside[~gone], "outside")
