"""Fill a grid from events in the working CRS, in the units asked for."""

from dataclasses import replace

import numpy as np

from spatialkde.core.arrays import Floats, Mask, repeated, unrepeated
from spatialkde.core.job import Job
from spatialkde.core.sums import Lattice, Mixture, spread_on_lattice, sum_at_points, sum_on_lattice
from spatialkde.geo.events import unplaced
from spatialkde.geo.grid import Grid
from spatialkde.geo.site import Site
from spatialkde.geo.units import SQUARE_METRES

COARSE = 3
"""The radius, in cells, below which samples at the centres no longer add up to a weight."""


def fill(
    mixture: Mixture, grid: Grid, site: Site, *, units: str, tolerance: float, job: Job
) -> tuple[Floats, bool]:
    """Return the map of a mixture whose heights are weights, and whether any kernel was coarse."""
    if units == "raw":
        return _sample(mixture, grid, site, tolerance, job), False

    coarse = _too_narrow(mixture, grid, site)
    fine, narrow = mixture, mixture[:0]
    if coarse.any():
        fine, narrow = (narrow, mixture) if coarse.all() else (mixture[~coarse], mixture[coarse])

    area = SQUARE_METRES.get(units)
    gain = 1 / (float(mixture.heights.sum()) or 1.0) if units == "probability" else 1.0
    scale = gain * (area or 1.0) / (fine.unit_volume * site.work.metres**2)
    if len(unrepeated(fine.stretches)) > 1:
        fine = replace(fine, heights=fine.heights / fine.stretches**2)
    elif (
        len(unrepeated(fine.heights)) == 1
    ):  # one height can take the scale, and spare the grid a pass
        height = scale * fine.heights[0] / fine.stretches[0] ** 2
        fine, scale = replace(fine, heights=repeated(height, len(fine))), 1.0
    values = _sample(fine, grid, site, tolerance, job.part(len(fine) / len(mixture)))
    if area is None or scale != 1:
        for band in grid.bands:
            values[band] *= scale if area else scale * grid.areas(band)

    if len(narrow):
        counts = spread_on_lattice(
            _in_output(narrow, grid, site),
            _lattice(grid),
            tolerance=tolerance,
            job=job.part(len(narrow) / len(mixture)),
        )
        for band in grid.bands:
            per_count = area / np.maximum(grid.areas(band), 1e-300) if area else gain
            values[band] += np.where(counts[band] > 0, counts[band] * per_count, 0)
    return values, bool(len(narrow))


def _lattice(grid: Grid) -> Lattice:
    x, y = grid.left + grid.dx / 2, grid.top - grid.dy / 2
    return Lattice(x, y, grid.dx, -grid.dy, *grid.shape)


def _sample(mixture: Mixture, grid: Grid, site: Site, tolerance: float, job: Job) -> Floats:
    """Sum the mixture at each cell's centre."""
    if grid.true_scale:
        return sum_on_lattice(mixture, _lattice(grid), tolerance=tolerance, job=job)
    values = np.zeros(grid.shape)
    for band in grid.bands:
        part = job.part((band.stop - band.start) / grid.rows)
        centres = grid.ground.carry(grid.centres(band), site.work, part.part(0))
        placed = ~unplaced(centres)
        sums = sum_at_points(mixture, centres[placed], tolerance=tolerance, job=part)
        values[band].reshape(-1)[placed] = sums
    return values


def _too_narrow(mixture: Mixture, grid: Grid, site: Site) -> Mask:
    """Say which kernels are coarse, or give one answer for all."""
    to_cells = site.to_output / [[grid.dx], [grid.dy]]
    shortest = np.sqrt(np.linalg.eigvalsh(to_cells @ mixture.spread @ to_cells.T)[0])
    narrow: Mask = (
        unrepeated(mixture.stretches) * shortest * mixture.kernel.radius(2) < COARSE - 1e-9
    )
    return narrow


def _in_output(mixture: Mixture, grid: Grid, site: Site) -> Mixture:
    """Carry kernels to the grid's CRS, all with the shape that they have amid the data."""
    if grid.true_scale:
        return mixture
    step = site.to_output
    centres = grid.place(mixture.centres, site.work)
    return replace(mixture, spread=step @ mixture.spread @ step.T, centres=centres)[
        ~unplaced(centres)
    ]
