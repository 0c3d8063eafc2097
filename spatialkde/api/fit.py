"""What an estimator holds, for the package's own use."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from spatialkde.api.observations import Observations
from spatialkde.api.per_axis import Ends, read_sizes
from spatialkde.core.arrays import Floats
from spatialkde.core.estimators.density import Density
from spatialkde.core.estimators.kernel_density import KernelDensity
from spatialkde.core.estimators.nodes import lay_axes, node_masses, together
from spatialkde.core.job import Job
from spatialkde.errors import warn


class Fit(NamedTuple):
    """A density, and the rows that it was fitted to."""

    seen: Observations
    density: Density

    def at_rows(self, *, log: bool, leave_one_out: bool, job: Job) -> Floats:
        """Return the density, or its log, at each of the rows' points."""
        points, weights, density = self.seen.points, self.seen.weights, self.density
        if not leave_one_out:
            return (density.logpdf if log else density.pdf)(points, job)
        assert isinstance(density, KernelDensity)
        heard = np.ones(len(points), bool) if weights is None else weights > 0
        logs = np.empty(len(points))
        logs[heard] = density.log_leave_one_out(job)
        logs[~heard] = density.logpdf(points[~heard], job.part(0))
        return logs if log else np.exp(logs)

    def marked(self) -> Floats:
        """Return the points that a picture marks: those with a weight, on their circles."""
        if isinstance(self.density, KernelDensity):
            return self.density.centres
        return self.seen.sample().points


def grid_values(
    fits: Sequence[Fit], size: Any, bounds: list[Ends], job: Job
) -> tuple[list[Floats], list[Floats]]:
    """Lay one grid for densities of one space. Return its nodes, and each density on them."""
    space, densities = fits[0].seen.space, [each.density for each in fits]
    outlines = [
        together([density.outline(axis) for density in densities])
        for axis in range(len(space.names))
    ]
    nodes = lay_axes(outlines, read_sizes(size, space.names), bounds, len(densities))
    part, grids = job.part(1 / len(densities)), []
    for density in densities:
        grids.append(density.on_axes(nodes, part))

    if size is None and set(bounds) == {(None, None)} and any(
        axis[1] - axis[0] > 2 * outline.step for axis, outline in zip(nodes, outlines, strict=True)
    ):  # fmt: skip
        worst = max(
            (node_masses(values, nodes).sum() for values in grids), key=lambda m: abs(m - 1)
        )
        if abs(worst - 1) > 0.01:
            warn(
                f"The density is too fine for a grid over all the data, and adds up to {worst:.3g} "
                "on it. Choose a part with bounds=, or smooth more."
            )
    return nodes, grids if space.per == 1 else [values * space.per for values in grids]
