"""The plain sum at scattered points, over only the kernels near each."""

import math
from collections.abc import Callable
from functools import cache

import numpy as np

from spatialkde.core.arrays import Floats, Ints, chunks
from spatialkde.core.compiling import FINITE, FLOAT, FOUR_FLOATS, compiled, reads, writes
from spatialkde.core.job import Job
from spatialkde.core.kernels import Kernel
from spatialkde.core.sums.buckets import BUCKET_TYPES, clamp, sort_into_buckets
from spatialkde.core.sums.mixture import Footprint, Lattice, Mixture, scaled_distance

_PAIRS_PER_TASK = 1 << 28  # if every kernel reached every query


def add(mixture: Mixture, queries: Floats, reach: float, out: Floats, job: Job) -> None:
    """Add the mixture's value at each of the finite `queries` to `out`."""
    lattice = _lattice_over(queries, mixture, reach)
    footprint = Footprint.of(mixture, lattice, reach)
    margin = footprint.half_columns(mixture.widest)
    buckets = sort_into_buckets(mixture, lattice, footprint, max(margin / 2, 1.0), job.part(0))
    busiest = int((buckets.stops - buckets.starts).sum(axis=0).max())
    collect = _collector(mixture.kernel)
    job.map(
        lambda part: collect(
            *buckets.arguments, buckets.strip_width, buckets.first_column, margin,
            tuple(footprint), lattice.frame,
            queries[part], out[part],
        ),
        chunks(len(queries), int(clamp(_PAIRS_PER_TASK // (busiest + 1), 1, 1 << 14))),
    )  # fmt: skip


def _lattice_over(queries: Floats, mixture: Mixture, reach: float) -> Lattice:
    """Lay a lattice over the queries: fine beside the kernel, with no more nodes than points."""
    low, high = np.transpose([(axis.min(), axis.max()) for axis in queries.T])  # quicker by axis
    most = math.sqrt(len(queries) + len(mixture))
    steps = np.maximum(
        reach * mixture.widest * np.sqrt(np.diag(mixture.spread)) / 8, (high - low) / most
    )
    columns, rows = (high - low) // steps + 3
    return Lattice(low[0], low[1], steps[0], steps[1], int(rows), int(columns))


@cache
def _collector(kernel: Kernel) -> Callable[..., None]:
    """Compile the sum with the kernel's profile inside its innermost loop."""
    profile = kernel.profile

    # One thread owns a query's whole sum, so letting that sum vectorise keeps it repeatable.
    @compiled(
        *BUCKET_TYPES, FLOAT, FLOAT, FLOAT, FOUR_FLOATS, FOUR_FLOATS,
        reads(2, strided=True), writes(1),
        fastmath=FINITE | {"reassoc"}, variant=kernel.name,
    )  # fmt: skip
    def collect(
        table: Floats,
        starts: Ints,
        stops: Ints,
        strip_width: float,
        first_column: float,
        margin: float,
        footprint: tuple[float, ...],
        frame: tuple[float, ...],
        queries: Floats,
        out: Floats,
    ) -> None:
        width_squared, _, _, reach = footprint
        x0, y0, dx, dy = frame
        for i in range(len(queries)):
            x, y = (queries[i, 0] - x0) / dx, (queries[i, 1] - y0) / dy
            first = int(clamp((x - margin - first_column) / strip_width, 0, len(starts) - 1))
            last = int(clamp((x + margin - first_column) / strip_width, 0, len(starts) - 1))
            total = 0.0
            for strip in range(first, last + 1):
                start, stop = starts[strip, int(y)], stops[strip, int(y) + 1]
                columns, rows = table[0, start:stop], table[1, start:stop]
                heights, stretches_squared = table[2, start:stop], table[3, start:stop]
                for j in range(len(columns)):
                    distance = scaled_distance(footprint, x - columns[j], y - rows[j])
                    q = distance / (stretches_squared[j] * width_squared)
                    total += heights[j] * max(profile(q), 0.0) if q <= reach * reach else 0.0
            out[i] += total

    return collect
