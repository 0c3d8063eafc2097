"""A kernel that is too sharp to bin, as up to three parts that are each quick to sum.

* A kink at the rim goes into a *base*, the kernel's Taylor polynomial there, which is swept.
* A cusp at the centre goes into a small *tip*, which is summed directly. It is what the kernel
  exceeds its Taylor polynomial about the tip's edge by.
* The *body* that remains is smooth, and is binned.

The kernels' Taylor terms are all positive toward the centre, so no part is ever negative.
"""

import math
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from spatialkde.core.arrays import Floats
from spatialkde.core.compiling import inlined
from spatialkde.core.job import Job
from spatialkde.core.kernels import Kernel
from spatialkde.core.simd import polynomial
from spatialkde.core.sums import binned, exact
from spatialkde.core.sums.mixture import Mixture
from spatialkde.core.sums.plane import Footprint, Lattice

_TIP_DEGREE = 5
_TIP_STEPS = (2, 4, 8, 16, 32)  # a wider tip leaves a smoother body


def try_sum(
    mixture: Mixture,
    lattice: Lattice,
    footprint: Footprint,
    *,
    tolerance: float,
    budget: float,
    job: Job,
) -> Floats | None:
    """Do as `binned.try_sum`, by parts."""
    for edge in _edges(mixture, lattice, footprint):
        body, sharp = _split(mixture.kernel, edge)
        parts = [
            (replace(mixture, kernel=part), footprint._replace(reach=end)) for part, end in sharp
        ]
        spare = budget - sum(exact.cost(part, lattice, shape) for part, shape in parts)
        # The body is at most this share of the kernel, so its own error may be as much greater.
        q = np.linspace(0, footprint.reach, 256, endpoint=False) ** 2
        share = float((body.profile(q) / mixture.kernel.profile(q)).max())
        out = binned.try_sum(
            replace(mixture, kernel=body), lattice, footprint,
            tolerance=tolerance / share, budget=spare / 2, job=job.part(0.4),
        )  # fmt: skip
        if out is not None:
            for part, shape in parts:
                exact.add(part, lattice, shape, out, job.part(0.6 / len(parts)))
            return out
    return None


def _edges(mixture: Mixture, lattice: Lattice, footprint: Footprint) -> list[float]:
    """Return the radii to try for the tip, in scales. 0 is no tip."""
    steps_per_scale = min(footprint.half_chord(), footprint.half_rows()) / footprint.reach
    # Powers of two, as each edge is compiled once and kept.
    edges = [2.0 ** round(math.log2(steps / steps_per_scale)) for steps in _TIP_STEPS]
    edges = [edge for edge in edges if mixture.kernel.cusp and 2 * edge <= footprint.reach]
    # A tip that costs little beside the binning is better than a second try.
    little = binned.cost_of(len(mixture), lattice, footprint) / 2
    costs = [exact.cost(mixture, lattice, footprint._replace(reach=edge)) for edge in edges]
    first = sum(cost < little for cost in costs)
    return ([0.0] if mixture.kernel.rim and not first else []) + edges[max(first - 1, 0) :]


@cache
def _split(kernel: Kernel, edge: float) -> tuple[Kernel, list[tuple[Kernel, float]]]:
    """Return the body, and each other part with its reach."""
    profile, inner, rim = kernel.profile, edge * edge, kernel.rim[::-1]
    powers = range(_TIP_DEGREE, -1, -1)
    cap = tuple(kernel.cusp(power, edge) for power in powers) if kernel.cusp and edge else ()

    @inlined
    def base(q: Any) -> Any:
        return polynomial(rim, 1 - q)

    def body(q: Any) -> Any:
        return np.where(q < inner, polynomial(cap, inner - q), profile(q)) - base(q)

    @inlined
    def tip(q: Any) -> Any:
        return profile(q) - polynomial(cap, inner - q)

    sharp = [(Kernel(f"{kernel.name}_base", base, series=kernel.rim), 1.0)] if kernel.rim else []
    if edge:
        sharp.append((Kernel(f"{kernel.name}_tip_{math.log2(edge):.0f}", tip), edge))
    return Kernel(f"{kernel.name}_body", body, tail=kernel.tail), sharp


@cache
def without_tip(kernel: Kernel, edge: float) -> tuple[Kernel, Kernel]:
    """Return an endless kernel's body, and its tip as a compact kernel of scale `edge`."""
    body, ((tip, _),) = _split(kernel, edge)
    profile = tip.profile

    @inlined
    def widened(q: Any) -> Any:
        return profile(q * edge * edge)

    return body, Kernel(f"{tip.name}_widened", widened)
