"""The plain sum on a lattice: each kernel is evaluated at each node in its reach."""

from collections.abc import Callable
from functools import cache

import numpy as np

from spatialkde.core.arrays import Floats, Ints
from spatialkde.core.compiling import FINITE, FOUR_FLOATS, INT, compiled, inlined, writes
from spatialkde.core.job import Job
from spatialkde.core.kernels import Kernel
from spatialkde.core.simd import LANES, clamp
from spatialkde.core.sums.batches import batches
from spatialkde.core.sums.buckets import BUCKET_TYPES, sort_into_buckets
from spatialkde.core.sums.mixture import Mixture
from spatialkde.core.sums.plane import Footprint, Lattice


def row_cost(mixture: Mixture, nodes: float) -> float:
    """Return about how many nanoseconds one kernel takes on a row where it spans `nodes`."""
    return 6 + nodes * (0.3 if mixture.kernel.compact else 0.7)


def add(
    mixture: Mixture,
    lattice: Lattice,
    footprint: Footprint,
    out: Floats,
    job: Job,
    *,
    conserve: bool = False,
) -> None:
    """Add the mixture to `out`. With `conserve`, a kernel's samples add up to its height."""
    nodes = 2 * footprint.half_chord(mixture.widest)
    buckets = sort_into_buckets(mixture, lattice, footprint, max(2 * nodes, 128.0), job.part(0))
    stamp = _stamper(mixture.kernel, conserve)
    buckets.for_bands(
        lambda first, stop: stamp(*buckets.arguments, tuple(footprint), first, stop, out),
        row_cost(mixture, min(nodes, lattice.columns)) * (3 if conserve else 1),
        job,
    )


def spread_on_lattice(mixture: Mixture, lattice: Lattice, *, tolerance: float, job: Job) -> Floats:
    """Share each kernel's height among the nodes, in proportion to its samples.

    This is for lattices too coarse for samples to add up. A kernel that reaches no node goes to the
    nearest. Nodes beyond the lattice take their share too, so a window equals a crop.
    """
    out = np.zeros((lattice.rows, lattice.columns))
    footprint = Footprint.of(mixture, lattice, mixture.kernel.reach(tolerance))
    for batch, part in batches(mixture, job):
        add(batch, lattice, footprint, out, part, conserve=True)
    return out


@inlined
def _chord(
    footprint: tuple[float, ...], x: float, dy: float, stretch_squared: float
) -> tuple[float, float, float, float]:
    """Return a row's first and last column in reach, its middle, and its part of the distance."""
    width_squared, squash, shear, reach = footprint
    across, middle = squash * dy * dy, x + shear * dy
    half = np.sqrt(max(stretch_squared * width_squared * reach * reach - across, 0.0))
    return np.ceil(middle - half), np.floor(middle + half), middle, across


@cache
def _stamper(kernel: Kernel, conserve: bool) -> Callable[..., None]:
    """Compile the sum with the kernel's profile inside its innermost loop."""
    profile = kernel.profile

    @compiled(
        *BUCKET_TYPES, FOUR_FLOATS, INT, INT, writes(2),
        fastmath=FINITE, variant=f"{kernel.name}_{conserve}",
    )  # fmt: skip
    def stamp(
        table: Floats,
        starts: Ints,
        stops: Ints,
        footprint: tuple[float, ...],
        first_row: int,
        stop_row: int,
        out: Floats,
    ) -> None:
        width_squared, squash, _, reach = footprint
        columns = out.shape[1]
        for strip in range(len(starts)):
            for i in range(starts[strip, first_row], stops[strip, stop_row - 1]):
                x, y, height, stretch_squared = table[0, i], table[1, i], table[2, i], table[3, i]
                to_q, rim = (
                    1.0 / (stretch_squared * width_squared),
                    stretch_squared * width_squared * reach * reach,
                )
                half_rows = np.sqrt(rim / squash)
                top, bottom = np.ceil(y - half_rows), np.floor(y + half_rows)

                if conserve:
                    total = 0.0
                    for row in range(int(top), int(bottom) + 1):
                        first, last, middle, across = _chord(footprint, x, row - y, stretch_squared)
                        for column in range(int(first), int(last) + 1):
                            distance = (column - middle) ** 2 + across
                            total += max(profile(distance * to_q), 0.0) if distance <= rim else 0.0
                    if total == 0:
                        row, column = int(np.floor(y + 0.5)), int(np.floor(x + 0.5))
                        if first_row <= row < stop_row and 0 <= column < columns:
                            out[row, column] += height
                        continue
                    height /= total

                for row in range(int(max(top, first_row)), int(min(bottom + 1, stop_row))):
                    first, last, middle, across = _chord(footprint, x, row - y, stretch_squared)
                    first = clamp(first, 0.0, columns)
                    count = int(clamp(last + 1 - first, 0.0, columns))
                    # Whole vectors are quicker than a ragged end, and all past the rim adds 0.
                    run = out[row, int(first) : int(first) + (count + LANES - 1) // LANES * LANES]
                    for k in range(len(run)):
                        distance = (first - middle + k) ** 2 + across
                        value = height * max(profile(distance * to_q), 0.0)
                        run[k] += value if distance <= rim else 0.0

    return stamp
