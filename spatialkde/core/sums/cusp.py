"""The exponential kernel as a smooth body, which can be binned, plus a small, sharp tip.

No spline follows the cusp of ``exp(-√q)``, and the kernel reaches too far for the plain sum. Inside
some edge, the body is the kernel's Taylor polynomial in ``q`` about that edge. All its terms are
positive there, so the tip that remains is never negative.
"""

import math
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from spatialkde.core.arrays import Floats
from spatialkde.core.compiling import inlined
from spatialkde.core.job import Job
from spatialkde.core.kernels import KERNELS, Kernel
from spatialkde.core.simd import decay, polynomial
from spatialkde.core.sums import binned, direct
from spatialkde.core.sums.batches import batches
from spatialkde.core.sums.mixture import Footprint, Lattice, Mixture

_DEGREE = 5
_EDGES = (2, 4, 8, 16, 32)  # in lattice steps; a wider tip leaves a smoother body


def try_sum(
    mixture: Mixture,
    lattice: Lattice,
    footprint: Footprint,
    *,
    tolerance: float,
    budget: float,
    job: Job,
) -> Floats | None:
    """Do as `binned.try_sum`, for the exponential kernel."""
    steps_per_scale = min(footprint.half_chord(), footprint.half_rows()) / footprint.reach
    for steps in _EDGES:
        # A power of two, as each edge is compiled once and kept.
        edge = 2.0 ** round(math.log2(steps / steps_per_scale))
        across = 2 * edge * steps_per_scale
        spare = budget - len(mixture) * across * direct.row_cost(mixture, across)
        if 2 * edge > footprint.reach or spare <= 0:
            break
        body, tip = _split(edge)
        out = binned.try_sum(
            replace(mixture, kernel=body), lattice, footprint,
            tolerance=tolerance, budget=spare / 2, job=job.part(0.5),
        )  # fmt: skip
        if out is not None:
            for batch, part in batches(replace(mixture, kernel=tip), job.part(0.5)):
                direct.add(batch, lattice, footprint._replace(reach=edge), out, part)
            return out
    return None


@cache
def _split(edge: float) -> tuple[Kernel, Kernel]:
    """Return the body and the tip, which meet at `edge` scales from the centre."""
    rim = edge * edge
    series = tuple(_taylor_term(power, edge) for power in range(_DEGREE, -1, -1))

    def body(q: Any) -> Any:
        return np.where(q < rim, polynomial(series, rim - q), decay(np.sqrt(q)))

    @inlined
    def tip(q: Any) -> Any:
        return decay(np.sqrt(q)) - polynomial(series, rim - q)

    whole = KERNELS["exponential"]
    return replace(whole, profile=body), replace(
        whole, name=f"tip_{math.log2(edge):.0f}", profile=tip
    )


def _taylor_term(n: int, u: float) -> float:
    """Return the coefficient of ``(u² - q)**n`` in ``exp(-√q)``, which has a Bessel polynomial."""
    bessel = sum(math.perm(n - 1 + k, 2 * k) / math.factorial(k) / (2 * u) ** k for k in range(n))
    return math.exp(-u) * (bessel or 1) / (2 * u) ** n / math.factorial(n)
