"""From events to a map: plan it, fill it, and say what became of the rows."""

from spatialkde.core.job import Job
from spatialkde.errors import warn
from spatialkde.geo.events import Events
from spatialkde.geo.plan import Plan, Request, make_plan
from spatialkde.geo.raster import Raster
from spatialkde.geo.report import Report
from spatialkde.geo.values import fill


def make_heatmap(events: Events, request: Request, job: Job) -> Raster:
    """Map the events, which are used up in the making."""
    return map_events(events, make_plan(events, request, job.part(0.1)), request, job.part(0.9))


def map_events(events: Events, plan: Plan, request: Request, job: Job) -> Raster:
    """Map the events that a plan was made for."""
    values, coarse = fill(
        plan.mixture(events), plan, units=request.units, tolerance=request.tolerance, job=job
    )
    report = events.report()
    _announce(report, events.parts_set_aside())
    return Raster(
        values, plan.grid, plan.smoothing, request.units, report,
        request.tolerance, request.weighted, coarse,
    )  # fmt: skip


def _announce(report: Report, parts_set_aside: int) -> None:
    """Warn, once, of all that the user would not expect."""
    notes = report.notes()
    if parts_set_aside:
        notes.append(f"{parts_set_aside:,} points of multipoint rows are not on the map.")
    if not report.counts["used"]:
        notes.append("No row is within reach of the map. Check bounds= or like=, and crs=.")
    if notes:
        warn(" ".join(notes))
