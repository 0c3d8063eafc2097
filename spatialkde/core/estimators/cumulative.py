"""The cdf of a one-dimensional sum of kernels."""

import numpy as np

from spatialkde.core.arrays import Floats, chunks
from spatialkde.core.compiling import FINITE, FLOAT, compiled, reads, writes
from spatialkde.core.job import Job
from spatialkde.core.kernels.law import shells
from spatialkde.core.sums import Mixture

_TASK = 1 << 24  # pairs, if every kernel reached every x


class Cumulative:
    """The mass below any x: that of all kernels far below it, and a part of each one near."""

    def __init__(self, mixture: Mixture, shares: Floats) -> None:
        order = np.argsort(mixture.centres[:, 0])
        self._centres, self._shares = mixture.centres[order, 0], shares[order]
        self._passed = np.append(0.0, np.cumsum(self._shares))

        table = shells(mixture.kernel, 1)
        step, scales = table.distances[1], mixture.scale.extent[0] * mixture.stretches[order]
        self._to_steps = 1 / (step * scales)
        self._window = float(table.distances[-1] * scales.max())
        # One tail's mass, as the cubic on each step that has its values and slopes at both ends.
        tail, slopes = table.beyond / 2, -table.density * step / 2
        rise, left, right = np.diff(tail), slopes[:-1], slopes[1:]
        cubics = [tail[:-1], left, 3 * rise - 2 * left - right, left + right - 2 * rise]
        self._cubics = np.vstack([np.column_stack(cubics), np.zeros(4)])

    def __call__(self, x: Floats, job: Job) -> Floats:
        """Return the mass at or below each x."""
        out, x = np.empty(len(x)), np.ascontiguousarray(x)
        job.map(
            lambda part: _mass_below(
                self._centres, self._shares, self._passed, self._to_steps, self._window,
                self._cubics, x[part], out[part],
            ),
            chunks(len(x), _TASK // len(self._centres) + 1),
        )  # fmt: skip
        return out / float(self._passed[-1])


@compiled(
    reads(1), reads(1), reads(1), reads(1), FLOAT, reads(2), reads(1), writes(1), fastmath=FINITE
)
def _mass_below(
    centres: Floats,
    shares: Floats,
    passed: Floats,
    to_steps: Floats,
    window: float,
    cubics: Floats,
    xs: Floats,
    out: Floats,
) -> None:
    for i, x in enumerate(xs):
        first = np.searchsorted(centres, x - window)
        total = 0.0
        for j in range(np.uint64(first), np.uint64(np.searchsorted(centres, x + window, "right"))):
            steps = min(abs(x - centres[j]) * to_steps[j], len(cubics) - 1.0)
            k, t = np.uint64(steps), steps - np.floor(steps)
            tail = ((cubics[k, 3] * t + cubics[k, 2]) * t + cubics[k, 1]) * t + cubics[k, 0]
            total += shares[j] * (tail if x < centres[j] else 1 - tail)
        out[i] = passed[first] + total
