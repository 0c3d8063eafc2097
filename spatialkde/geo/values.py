"""Fill a grid from events in the working CRS, in the units asked for."""

from dataclasses import replace

import numpy as np

from spatialkde.core.arrays import Floats, unrepeated
from spatialkde.core.job import Job
from spatialkde.core.sums import Lattice, Mixture
from spatialkde.core.sums.choose import sum_on_lattice
from spatialkde.core.sums.direct import spread_on_lattice
from spatialkde.geo.events import unplaced
from spatialkde.geo.grid import Grid
from spatialkde.geo.plan import Plan
from spatialkde.geo.units import PER_CELL, SQUARE_METRES

COARSE = 3
"""The radius, in cells, below which samples at the centres no longer add up to a weight."""


def fill(
    mixture: Mixture, plan: Plan, *, units: str, tolerance: float, job: Job
) -> tuple[Floats, bool]:
    """Return the map of a mixture whose heights are weights, and whether any kernel was coarse."""
    if units == "raw":
        return _sample(mixture, plan, tolerance, job), False

    fine, coarse = _fine_and_coarse(mixture, plan)
    per = _per(mixture, units)
    values = _densities(fine, plan, per, tolerance, job.part(len(fine) / len(mixture)))
    if units in PER_CELL:
        for band in plan.grid.bands:
            values[band] *= plan.grid.areas(band)

    if len(coarse):
        counts = _counts(coarse, plan, tolerance, job.part(len(coarse) / len(mixture)))
        for band in plan.grid.bands:
            if units not in PER_CELL:  # a cell off the earth has no area, and no count either
                np.divide(counts[band], plan.grid.areas(band), counts[band], where=counts[band] > 0)
            values[band] += counts[band] * per
    return values, bool(len(coarse))


def radius_in_cells(mixture: Mixture, plan: Plan) -> float:
    """Return how many cells the shortest semi-axis of an unstretched kernel spans."""
    to_cells = plan.site.to_output / [[plan.grid.dx], [plan.grid.dy]]
    shortest = np.sqrt(np.linalg.eigvalsh(to_cells @ mixture.spread @ to_cells.T)[0])
    return float(shortest * mixture.kernel.radius(2))


def in_units(mixture: Mixture, plan: Plan, units: str) -> Mixture:
    """Scale the weights so that the sum is the map's value, or for cells that value per m²."""
    if units == "raw":
        return mixture
    return _scaled(mixture, _scale(mixture, plan, _per(mixture, units)))


def _per(mixture: Mixture, units: str) -> float:
    if units == "probability":
        return 1 / (mixture.total_height or 1.0)
    return SQUARE_METRES.get(units, 1.0)


def _scale(mixture: Mixture, plan: Plan, per: float) -> float:
    return per / (mixture.unit_volume * plan.site.work.metres**2)


def _scaled(mixture: Mixture, scale: float) -> Mixture:
    heights = scale * unrepeated(mixture.heights) / unrepeated(mixture.stretches) ** 2
    return replace(mixture, heights=np.broadcast_to(heights, len(mixture)))


def _fine_and_coarse(mixture: Mixture, plan: Plan) -> tuple[Mixture, Mixture]:
    coarse = unrepeated(mixture.stretches) * radius_in_cells(mixture, plan) < COARSE - 1e-9
    if coarse.all():
        return mixture[:0], mixture
    return (mixture[~coarse], mixture[coarse]) if coarse.any() else (mixture, mixture[:0])


def _densities(mixture: Mixture, plan: Plan, per: float, tolerance: float, job: Job) -> Floats:
    """Return the weight `per` so many square metres at each cell's centre."""
    scale = _scale(mixture, plan, per)
    weights, stretches = unrepeated(mixture.heights), unrepeated(mixture.stretches)
    if len(weights) > len(stretches):  # scaling the grid spares a copy of all the weights
        values = _sample(mixture, plan, tolerance, job)
        values *= scale / stretches[0] ** 2
        return values
    return _sample(_scaled(mixture, scale), plan, tolerance, job)


def _sample(mixture: Mixture, plan: Plan, tolerance: float, job: Job) -> Floats:
    """Sum the mixture at each cell's centre."""
    grid = plan.grid
    if grid.true_scale:
        return sum_on_lattice(mixture, _lattice(grid), tolerance=tolerance, job=job)
    from spatialkde.core.sums.scattered import sum_at_points

    values = np.zeros(grid.shape)
    for band in grid.bands if len(mixture) else ():
        part = job.part((band.stop - band.start) / grid.rows)
        centres = grid.ground.carry(grid.centres(band), plan.site.work, part.part(0))
        placed = ~unplaced(centres)
        sums = sum_at_points(mixture, centres[placed], tolerance=tolerance, job=part)
        values[band].reshape(-1)[placed] = sums
    return values


def _counts(mixture: Mixture, plan: Plan, tolerance: float, job: Job) -> Floats:
    """Share each weight among the cells. On a warped grid, kernels keep one shape throughout."""
    if not plan.grid.true_scale:
        step, centres = plan.site.to_output, plan.grid.place(mixture.centres, plan.site.work)
        mixture = replace(mixture, spread=step @ mixture.spread @ step.T, centres=centres)
        mixture = mixture[~unplaced(centres)]
    return spread_on_lattice(mixture, _lattice(plan.grid), tolerance=tolerance, job=job)


def _lattice(grid: Grid) -> Lattice:
    x, y = grid.left + grid.dx / 2, grid.top - grid.dy / 2
    return Lattice(x, y, grid.dx, -grid.dy, *grid.shape)
