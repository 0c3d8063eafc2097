"""A sum of kernels, folded into its domain, as ground to climb."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from spatialkde.core.arrays import Floats, Ints, sums_by, unrepeated
from spatialkde.core.estimators.domain import Domain, folded, images
from spatialkde.core.job import Job
from spatialkde.core.kernels import KERNELS, ROUND_OFF, Kernel
from spatialkde.core.modes.slopes import Slopes, slopes_at
from spatialkde.core.sums import Mixture
from spatialkde.core.sums.tree import Tree, grow_tree, merge_repeats
from spatialkde.errors import SpatialKDEError

_LEAF = 128
_BLUR = 0.25  # standard deviations. Pooling the kernels in such a cell narrows them by a 400th.
_ROUGH_SHARE = 1e-5


def check_smooth(kernel: Kernel, name: str) -> None:
    """Refuse a kernel that mean shift cannot climb."""
    if kernel.slopes is None:
        smooth = ", ".join(repr(each.name) for each in KERNELS.values() if each.slopes)
        raise SpatialKDEError(
            f"Mean shift cannot climb kernel={name!r}, which is "
            f"{'flat' if name == 'uniform' else 'pointed'} on top. Choose a smooth one: {smooth}."
        )


@dataclass(frozen=True, eq=False)
class Landscape:
    """Kernels of positive height. A *place* on them is a point that `whiten` has made.

    Attributes
    ----------
    mixture : Mixture
    tree : Tree
        Of those kernels, or of fewer that stand for them.
    domain : tuple of Range
        Empty for all of space.
    share : float
        Of each sum, below which a node of the tree is left out.
    """

    mixture: Mixture
    tree: Tree
    domain: Domain
    share: float = ROUND_OFF

    @classmethod
    def of(cls, mixture: Mixture, domain: Domain = (), leaf: int = _LEAF) -> Self:
        """Grow the tree. With larger leaves it is quicker to grow, and slower to read."""
        heights, stretches = unrepeated(mixture.heights), unrepeated(mixture.stretches)
        tree = grow_tree(mixture.whitened(mixture.centres), heights, stretches, leaf)
        return cls(mixture, tree, domain)

    @cached_property
    def std(self) -> float:
        """The narrowest kernel's standard deviation, between places."""
        mixture = self.mixture
        return mixture.narrowest * math.sqrt(mixture.kernel.variance(mixture.dimensions))

    @cached_property
    def squeeze(self) -> float:
        """How many times narrower than `std` a tilted kernel's mirror image can be."""
        scale, axes = self.mixture.scale, np.eye(self.mixture.dimensions)
        walls = [k for k, each in enumerate(self.domain) if each.bounded and not each.periodic]
        turns = (scale.inverse * (1 - 2 * axes[k]) @ scale.matrix for k in walls)
        return max((float(np.linalg.norm(turn, 2)) for turn in turns), default=1.0)

    def whiten(self, points: Floats) -> Floats:
        """Return the places of points."""
        return self.mixture.whitened(points)

    def points(self, places: Floats) -> Floats:
        """Undo `whiten`."""
        return places @ self.mixture.scale.matrix.T + self.mixture.origin

    def fold(self, places: Floats) -> Floats:
        """Bring back the places that have left the domain."""
        if not self._folds:
            return places
        points = self.points(places)
        return places + (folded(self.domain, points) - points) @ self.mixture.scale.inverse.T

    def step(self, places: Floats, moves: Floats) -> tuple[Floats, Floats]:
        """Move places. Return where they land, and the moves as any wall has turned them."""
        if not self._folds:
            return places + moves, moves
        landed = self.fold(places + moves)
        return landed, 1024 * (self.fold(places + moves * (1 + 1 / 1024)) - landed)

    def at(self, places: Floats, job: Job) -> Slopes:
        """Measure the ground at places in the domain."""
        mixture = self.mixture
        whole = slopes_at(mixture.kernel, self.tree, places, self.share, job)
        if not self._folds:
            return whole
        reach = mixture.kernel.reach(self.share * 1e-6)  # at a start, the sum may be that faint
        for owners, points, mirrored in images(self.domain, self.points(places), mixture, reach):
            part = slopes_at(
                mixture.kernel, self.tree, self.whiten(points), self.share, job.part(0)
            )
            # How an image moves as its owner does.
            turns = mixture.scale.inverse * (1 - 2 * mirrored[:, None]) @ mixture.scale.matrix
            np.add.at(whole.values, owners, part.values)
            np.add.at(whole.pulls, owners, part.pulls)
            np.minimum.at(whole.nearest, owners, part.nearest)
            np.add.at(whole.gradients, owners, (part.gradients[:, None] @ turns)[:, 0])
            np.add.at(whole.hessians, owners, turns.transpose(0, 2, 1) @ part.hessians @ turns)
        return whole

    def cells(self, places: Floats, side: float) -> Floats:
        """Return the whole coordinates of the cell, of so many `std`, that holds each place."""
        return np.floor((places + self._anchor) * (1 / (side * self.std)))

    def middles(self, cells: Floats, side: float) -> Floats:
        """Return the place in the middle of each cell."""
        return (cells + 0.5) * (side * self.std) - self._anchor

    def pool(self, places: Floats, side: float) -> tuple[Ints, Ints]:
        """Group places by `cells`. Return the first in each, and which of those each is with."""
        return merge_repeats(self.cells(places, side))

    @cached_property
    def rough(self) -> Self:
        """Nearly the same ground, where no sum has more terms than fit in a kernel's reach."""
        mixture, rough = self.mixture, replace(self, share=_ROUGH_SHARE)
        sizes = [np.round(16 * np.log2(mixture.stretches))] if mixture.stretched else []
        keys = np.column_stack([self.cells(self.whiten(mixture.centres), _BLUR), *sizes])
        firsts, cells = merge_repeats(keys)
        if 2 * len(firsts) > len(mixture):
            return rough
        heights = sums_by(cells, mixture.heights)
        shares = mixture.heights / heights[cells]
        offsets = (mixture.centres - mixture.origin).T
        centres = np.column_stack([sums_by(cells, shares * axis) for axis in offsets])
        stretches = sums_by(cells, shares * mixture.stretches) if sizes else 1.0
        places = centres @ mixture.scale.inverse.T
        return replace(rough, tree=grow_tree(places, heights, stretches, _LEAF))

    @cached_property
    def _anchor(self) -> Floats:
        """Ties cells to the data's own zero, since the mixture's origin follows the rows' order."""
        return self.mixture.scale.inverse @ self.mixture.origin + self.std / math.pi

    @cached_property
    def _folds(self) -> bool:
        return any(each.bounded for each in self.domain)
