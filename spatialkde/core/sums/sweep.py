"""The exact row sweep, for kernels that are polynomials in ``1 - q``, up to the cube.

Along one row of nodes such a kernel is a polynomial over one interval. Add its coefficients where
the interval starts, subtract them where it ends, and take a running sum: a kernel then costs its
rows, not its nodes. One more running sum counts the open intervals, so that where none is open the
value is exactly 0 and the round-off is dropped.

Each strip of columns has its own origin, since a polynomial loses digits far from its origin.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np

from spatialkde.core.arrays import Floats, Ints, unrepeated
from spatialkde.core.compiling import (
    FINITE,
    FLOAT,
    FOUR_FLOATS,
    INT,
    INT32,
    compiled,
    inlined,
    writes,
)
from spatialkde.core.job import Job
from spatialkde.core.simd import BLOCK, LANES, add_lanes, aligned_lines, clamp
from spatialkde.core.sums.buckets import BUCKET_TYPES, sort_into_buckets
from spatialkde.core.sums.mixture import Mixture
from spatialkde.core.sums.plane import Footprint, Lattice

HEIGHT_RANGE = 2.0**20
"""How far heights may differ in one sweep before the tall ones' round-off shows on the low ones."""

ROW_COST = 2.2
"""About how many nanoseconds one kernel takes on one row."""

Septet = tuple[float, float, float, float, float, float, float]


def applies(mixture: Mixture, footprint: Footprint) -> bool:
    """Say whether the sweep is exact: a tiny or a thin, slanted ellipse is far from any origin."""
    upright = footprint.half_columns() < 2 * footprint.half_chord()
    return (
        mixture.kernel.power is not None and upright and footprint.half_chord(mixture.widest) >= 2
    )


def add(mixture: Mixture, lattice: Lattice, footprint: Footprint, out: Floats, job: Job) -> None:
    """Add the mixture to `out`.

    Stretches must be within a factor of 2 of each other, and 1 if the series has several terms.
    """
    power = len(mixture.kernel.series) - 1
    series = [c / footprint.width_squared**k for k, c in enumerate(mixture.kernel.series)]
    from_the_top = (*series[::-1], 0.0, 0.0, 0.0)[:4]
    if len(unrepeated(mixture.stretches)) > 1 or mixture.widest != 1:
        mixture = replace(mixture, heights=mixture.heights / mixture.stretches ** (2 * power))
    margin = footprint.half_columns(mixture.widest)
    # Wide strips overlap less; narrow ones keep more digits, which the highest power needs.
    strip_width = (4 if power < 3 else 2) * footprint.half_chord(mixture.widest)
    buckets = sort_into_buckets(mixture, lattice, footprint, strip_width, job.part(0))
    sweep = _sweeper(power)
    span = min(math.ceil(strip_width + 2 * margin) + 4, lattice.columns)

    def add_band(first: int, stop: int) -> None:
        scratch = aligned_lines(span + 1), np.empty(7 * BLOCK), np.empty(2 * BLOCK, np.int32)
        sweep(
            *buckets.arguments, buckets.strip_width, buckets.first_column, margin,
            tuple(footprint), from_the_top, first, stop,
            *scratch, out,
        )  # fmt: skip

    buckets.for_bands(add_band, ROW_COST, job)


@inlined
def _horner_step(c: Septet, constant: float, slope: float, term: float) -> Septet:
    """Multiply a polynomial, lowest power first, by ``constant + slope * x - x²``; add `term`."""
    return (
        constant * c[0] + term,
        constant * c[1] + slope * c[0],
        constant * c[2] + slope * c[1] - c[0],
        constant * c[3] + slope * c[2] - c[1],
        constant * c[4] + slope * c[3] - c[2],
        constant * c[5] + slope * c[4] - c[3],
        constant * c[6] + slope * c[5] - c[4],
    )


@cache
def _sweeper(power: int) -> Callable[..., None]:
    """Compile the sweep for one power, so that every loop over coefficients unrolls."""
    terms = 2 * power + 1

    @compiled(
        *BUCKET_TYPES, FLOAT, FLOAT, FLOAT, FOUR_FLOATS, FOUR_FLOATS, INT, INT,
        writes(1), writes(1), writes(1, INT32), writes(2),
        fastmath=FINITE, variant=power,
    )  # fmt: skip
    def sweep(
        table: Floats,
        starts: Ints,
        stops: Ints,
        strip_width: float,
        first_column: float,
        margin: float,
        footprint: tuple[float, ...],
        series: tuple[float, ...],
        first_row: int,
        stop_row: int,
        changes: Floats,
        staged: Floats,
        ends: Ints,
        out: Floats,
    ) -> None:
        width_squared, squash, shear, _ = footprint
        for strip in range(len(starts)):
            middle = np.floor(first_column + (strip + 0.5) * strip_width)
            left = clamp(np.floor(middle - strip_width / 2 - margin), 0.0, out.shape[1])
            span = min(len(changes) // LANES - 1.0, out.shape[1] - left)
            shift = middle - left
            for row in range(first_row, stop_row):
                low, high = np.int32(span), np.int32(-1)
                for block in range(starts[strip, row], stops[strip, row], BLOCK):
                    count = min(BLOCK, stops[strip, row] - block)
                    columns, rows = table[0, block:], table[1, block:]
                    heights, stretches_squared = table[2, block:], table[3, block:]
                    for j in range(count):
                        dy = row - rows[j]
                        x = columns[j] - middle + shear * dy
                        room = stretches_squared[j] * width_squared - squash * dy * dy
                        half = np.sqrt(max(room, 0.0))
                        if power == 0:  # only a flat kernel is above 0 on its rim
                            start, end = np.ceil(x - half), np.floor(x + half) + (room >= 0)
                        else:
                            start, end = np.floor(x - half) + 1, np.ceil(x + half)
                        opens = np.int32(clamp(start + shift, 0.0, span))
                        closes = np.int32(clamp(max(start, end) + shift, 0.0, span))
                        ends[j], ends[BLOCK + j] = opens * LANES, closes * LANES
                        low, high = min(low, opens), max(high, closes)
                        height = heights[j] if closes > opens else 0.0
                        c = (height * series[0], 0.0, 0.0, 0.0, 0.0, 0.0, 0.0)
                        for k in range(power):
                            c = _horner_step(c, room - x * x, 2 * x, height * series[k + 1])
                        for k in range(terms):
                            staged[k * BLOCK + j] = c[k]
                    for j in range(count):
                        line = (
                            staged[j],
                            staged[BLOCK + j] if power > 0 else 0.0,
                            staged[2 * BLOCK + j] if power > 0 else 0.0,
                            staged[3 * BLOCK + j] if power > 1 else 0.0,
                            staged[4 * BLOCK + j] if power > 1 else 0.0,
                            staged[5 * BLOCK + j] if power > 2 else 0.0,
                            staged[6 * BLOCK + j] if power > 2 else 0.0,
                            1.0,
                        )
                        add_lanes(changes, ends[j], line, 1.0)
                        add_lanes(changes, ends[BLOCK + j], line, -1.0)
                if high >= low:
                    _run_along(
                        changes[low * LANES : (high + 1) * LANES], terms, low - shift,
                        out[row, int(left) + low :],
                    )  # fmt: skip

    return sweep


@inlined
def _run_along(changes: Floats, terms: int, x: float, out: Floats) -> None:
    """Add the running polynomial to `out`, starting at `x`, and leave `changes` zeroed."""
    c0 = c1 = c2 = c3 = c4 = c5 = c6 = open_count = 0.0
    for node in range(len(changes) // LANES):
        at = node * LANES
        open_count += changes[at + 7]
        if open_count > 0:
            c0, c1, c2 = c0 + changes[at], c1 + changes[at + 1], c2 + changes[at + 2]
            c3, c4 = c3 + changes[at + 3], c4 + changes[at + 4]
            c5, c6 = c5 + changes[at + 5], c6 + changes[at + 6]
            value = c6 * x + c5 if terms > 5 else 0.0
            value = (value * x + c4) * x + c3 if terms > 3 else 0.0
            value = (value * x + c2) * x + c1 if terms > 1 else 0.0
            out[node] += max(value * x + c0, 0.0)
        else:
            c0 = c1 = c2 = c3 = c4 = c5 = c6 = 0.0
        x += 1.0
    for at in range(len(changes)):
        changes[at] = 0.0
