"""How finely to bin a kernel, so that its sum can be read between the nodes.

A lattice has a fixed number of steps to the kernel's scale. So plans and stencils do not depend on
the data, and are worked out once.
"""

import math
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np
from numpy.polynomial import chebyshev

from spatialkde.core.arrays import Floats
from spatialkde.core.kernels import Kernel
from spatialkde.core.sums.stencil import (
    ORDERS,
    Stencil,
    fit_stencil,
    half_size,
    likely_error,
    stencil_values,
)

TIP = 0.5

_SNUG_NODES, _MOST_NODES = 1 << 18, 1 << 23
_CONVERGENCE = 4  # what each further term divides the error of a series in the stretch by


class Plan(NamedTuple):
    """A way to bin a kernel that is cut at `reach` scales.

    Attributes
    ----------
    terms : int
        1 for kernels of one width. Those whose stretches run from 1 to 2 are a Chebyshev series in
        the stretch, each term of which is binned by itself.
    order : int
        Of the B-splines.
    steps : float
        To a scale.
    half : int
        How many nodes the stencil extends.
    tip : Kernel or None
        Where a cusp is too sharp to bin, `kernel` is the smooth rest, and this is summed directly
        at `TIP` times the scale.
    """

    kernel: Kernel
    dimensions: int
    reach: float
    terms: int
    order: int
    steps: float
    half: int
    tip: Kernel | None = None

    @property
    def extent(self) -> float:
        """How many scales the widest kernel reaches."""
        return self.reach * min(self.terms, 2)

    @property
    def stencil_nodes(self) -> int:
        """How many nodes the stencil has."""
        return int((2 * self.half) ** self.dimensions)

    @property
    def snug_nodes(self) -> int:
        """The most in a lattice: few enough for the cache, yet many beside its margins."""
        return min(max(_SNUG_NODES, 24 * self.stencil_nodes), _MOST_NODES)


@lru_cache(maxsize=256)
def plans_for(
    kernel: Kernel, dimensions: int, reach: float, stretched: bool, accuracy: float
) -> list[Plan]:
    """Find, for each order that has one, the coarsest lattice that is accurate enough."""
    terms = math.ceil(math.log(30 / accuracy, _CONVERGENCE)) if stretched else 1
    plans, longest = [], min(_MOST_NODES ** (1 / dimensions) / 2.8, 1 << 17)
    for order in ORDERS:
        steps = 2.0
        while (half := half_size(reach * (1 + stretched) * steps, order, between=True)) < longest:
            over = likely_error(kernel, reach, steps, order, dimensions, between=True) / accuracy
            if over <= 1:
                plans.append(Plan(kernel, dimensions, reach, terms, order, steps, half))
                break
            steps *= float(np.clip(0.9 * over ** (1 / order), 1.08, 4))
    if plans or stretched or kernel.compact or not kernel.cusp:
        return plans
    from spatialkde.core.sums.split import without_tip

    body, tip = without_tip(kernel, TIP)
    return [plan._replace(tip=tip) for plan in plans_for(body, dimensions, reach, False, accuracy)]


@lru_cache(maxsize=16)
def stencils_of(plan: Plan) -> list[Stencil]:
    """Return the stencil of each term. The first one's errors bound those of them all."""
    reaches = [plan.extent * plan.steps] * plan.dimensions

    def height_at(stretch: float, *offsets: Floats) -> Floats:
        return plan.kernel.at([offset / (plan.steps * stretch) for offset in offsets], plan.extent)

    def values_at(stretch: float) -> Floats:
        return stencil_values(partial(height_at, stretch), reaches, plan.order, between=True)

    stretches = [1.0] if plan.terms == 1 else [1.0, 1.25, 1.6, 2.0]
    fitted = [
        fit_stencil(partial(height_at, s), reaches, plan.order, between=True) for s in stretches
    ]
    if plan.terms == 1:
        return fitted

    # Two more terms than are used say how far off the series is.
    nodes = chebyshev.chebpts1(plan.terms + 2)
    samples = np.array([values_at(2 ** ((node + 1) / 2)) for node in nodes])
    series = np.tensordot(np.linalg.inv(chebyshev.chebvander(nodes, plan.terms + 1)), samples, 1)
    errors = np.max([each.errors for each in fitted], axis=0) + 2 * np.abs(series[-2:]).sum(axis=0)
    return [Stencil(term, errors) for term in series[:-2]]


def term_heights(plan: Plan, heights: Floats, stretches: Floats) -> list[Floats] | Floats:
    """Return the heights that each term is binned with."""
    if plan.terms == 1:
        return [heights]
    return np.asarray(chebyshev.chebvander(2 * np.log2(stretches) - 1, plan.terms - 1).T * heights)
