"""What is summed."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from spatialkde.core.arrays import (
    Box,
    Floats,
    Ints,
    Mask,
    box_of,
    greatest,
    least,
    take,
    unrepeated,
)
from spatialkde.core.compiling import compiled, inlined, reads, writes
from spatialkde.core.kernels import ROUND_OFF, Kernel
from spatialkde.core.simd import clamp

TAIL_SHARE = 0.1
"""The share of the tolerance that is spent on cutting off an endless kernel."""

_FAR = 1e150  # squares of greater distances would overflow


@dataclass(frozen=True)
class Mixture:
    """The function ``Σ heights[i] * kernel(A⁻¹ (x - centres[i]) / stretches[i])``.

    Attributes
    ----------
    kernel : Kernel
    spread : ndarray, shape (d, d)
        A², the square of the kernel's scale.
    centres : ndarray, shape (n, d)
        Finite.
    heights : ndarray, shape (n,)
        Not negative.
    stretches : ndarray, shape (n,)
        Each kernel's own factor on the scale. Positive.
    known_box : list or None
        Spares measuring `box` again.
    """

    kernel: Kernel
    spread: Floats
    centres: Floats
    heights: Floats
    stretches: Floats
    known_box: Box | None = None

    def __len__(self) -> int:
        return len(self.centres)

    def __getitem__(self, which: Mask | Ints | slice) -> Self:
        return replace(
            self,
            centres=take(self.centres, which),
            heights=take(self.heights, which),
            stretches=take(self.stretches, which),
            known_box=None,
        )

    @property
    def dimensions(self) -> int:
        """The number of axes."""
        return len(self.spread)

    @property
    def stretched(self) -> bool:
        """Whether any stretch is other than 1."""
        return not self.narrowest == self.widest == 1

    @cached_property
    def widest(self) -> float:
        """The greatest stretch."""
        return greatest(self.stretches)

    @cached_property
    def narrowest(self) -> float:
        """The least stretch."""
        return least(self.stretches)

    @cached_property
    def total_height(self) -> float:
        """The sum of the heights."""
        heights = unrepeated(self.heights)
        return float(heights[0] * len(self) if len(heights) == 1 else heights.sum())

    @cached_property
    def scale(self) -> "Scale":
        """A, and what follows from it."""
        return Scale.of(self.spread, product=self.kernel.product)

    @cached_property
    def box(self) -> Box:
        """The least and the greatest centre along each axis."""
        return self.known_box or box_of(self.centres)

    @property
    def unit_volume(self) -> float:
        """The integral of a kernel of height 1 and stretch 1."""
        return math.exp(self.log_unit_volume)

    @property
    def log_unit_volume(self) -> float:
        """The log of that, which holds in any number of dimensions."""
        return math.log(self.kernel.volume(self.dimensions)) + self.scale.log_volume

    @cached_property
    def least_peak(self) -> float:
        """A lower bound on the peak: the tallest kernel, or the mean around the centres."""
        margin, room = 2 * self.kernel.reach(1e-4) * self.widest, 1.0
        for (low, high), extent in zip(self.box, self.scale.extent, strict=True):
            room *= high - low + margin * extent
        volume = self.total_height * self.unit_volume * self.narrowest**self.dimensions
        return max(greatest(self.heights), 0.99 * volume / room)

    def reach(self, tolerance: float) -> float:
        """Return where to cut the kernel, so that all the tails together keep the tolerance."""
        if self.kernel.compact or not self.total_height:
            return 1.0
        level = max(TAIL_SHARE * tolerance, ROUND_OFF)
        return self.kernel.reach(level * self.least_peak / self.total_height)

    def without_zeros(self) -> Self:
        """Return the kernels that have a height."""
        return self[self.heights > 0] if len(self) and not least(self.heights) else self

    def whitened(self, points: Floats) -> Floats:
        """Return points, shape (m, d), in coordinates where the kernel is round and of scale 1."""
        out = np.empty(points.shape)
        _whiten_all(points, self.origin, self.scale.inverse, out)
        return out

    @cached_property
    def origin(self) -> Floats:
        """Where whitened coordinates are 0: amid the centres, so that no outlier costs digits."""
        some = self.centres[:: len(self) // 7 + 1].T.tolist()
        return np.array([sorted(axis)[len(axis) // 2] for axis in some])

    def log_terms(self, which: Ints, points: Floats) -> Floats:
        """Return the log of one kernel, at height 1, at each of the points."""
        offsets = (points - self.centres[which]) @ self.scale.inverse.T
        offsets /= take(self.stretches, which)[:, None]
        if self.kernel.depth is None:
            with np.errstate(divide="ignore"):
                return np.log(self.kernel.at(offsets.T, 1.0))
        squares = offsets**2 if self.kernel.product else (offsets**2).sum(axis=1, keepdims=True)
        logs: Floats = -self.kernel.depth(squares).sum(axis=1)
        return logs


class Scale(NamedTuple):
    """A kernel's scale.

    Attributes
    ----------
    matrix, inverse : ndarray, shape (d, d)
        A and A⁻¹.
    log_volume : float
        The log of A's determinant.
    extent : list of float
        How far the kernel extends along each axis, for each unit of its reach.
    """

    matrix: Floats
    inverse: Floats
    log_volume: float
    extent: list[float]

    @classmethod
    def of(cls, spread: Floats, *, product: bool) -> Self:
        """Take the root of A²."""
        extent = [math.sqrt(square) for square in spread.diagonal().tolist()]
        if np.count_nonzero(spread) == len(spread):
            matrix: Floats = np.sqrt(spread)
            return cls(matrix, matrix / spread.diagonal(), sum(map(math.log, extent)), extent)
        # Any root serves a radial kernel, and this one keeps its digits when axes differ in size.
        matrix = np.asarray(np.linalg.cholesky(spread), np.float64)
        if product:
            left, _, right = np.linalg.svd(matrix)
            matrix = matrix @ (left @ right).T  # the symmetric root
            extent = np.abs(matrix).sum(axis=1).tolist()
        return cls(
            matrix,
            np.asarray(np.linalg.inv(matrix), np.float64),
            np.linalg.slogdet(matrix)[1],
            extent,
        )


@inlined
def whiten(points: Floats, i: int, axis: int, origin: Floats, inverse: Floats) -> float:
    """Return one coordinate of one of `Mixture.whitened`."""
    total = 0.0
    for k in range(len(origin)):
        total += inverse[axis, k] * clamp(points[i, k] - origin[k], -_FAR, _FAR)
    return clamp(total, -_FAR, _FAR)


@compiled(reads(2, strided=True), reads(1), reads(2), writes(2))
def _whiten_all(points: Floats, origin: Floats, inverse: Floats, out: Floats) -> None:
    for i in range(len(points)):
        for axis in range(len(origin)):
            out[i, axis] = whiten(points, i, axis, origin, inverse)
