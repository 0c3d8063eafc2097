"""What an outline holds, counted as a spatial join would: in the CRS that users get it in."""

from typing import Any, NamedTuple

import numpy as np

from spatialkde.core.arrays import Floats, sums_by, take, unrepeated
from spatialkde.core.sums.tree import merge_repeats
from spatialkde.geo.box import Box
from spatialkde.geo.ground import Ground
from spatialkde.geo.polygons import carry_shapes
from spatialkde.geo.tiles import Tiles


class Holding(NamedTuple):
    """A `shape`, with its `events`, their `weight` and `locations`, and the `busiest`'s weight."""

    shape: Any
    events: int
    weight: float
    locations: int
    busiest: float


class Tally:
    """The events that are used, at their places in the CRS `ground`."""

    def __init__(self, xy: Floats, weights: Floats, ground: Ground) -> None:
        box = Box.around(xy) if len(xy) else Box(0, 0, 0, 0)
        self._tiles, self.weights, self.ground = Tiles(xy, box), weights, ground
        # Some files count longitudes from 0 to 360.
        self.longitude = ground.turn / 2 if ground.turn and box.right > ground.turn / 2 else 0.0

    @property
    def lightest(self) -> float:
        """The least weight above 0, which is taken for that of one event."""
        weights = unrepeated(self.weights)
        return float(weights.min(where=weights > 0, initial=np.inf))

    def within(self, outline: Any, ground: Ground) -> Holding:
        """Carry an outline from `ground`, and count what it covers."""
        (shape,) = carry_shapes(np.array([outline]), ground, self.ground, self.longitude)
        members = self._tiles.covered_by(shape)
        _, locations = merge_repeats(take(self._tiles.xy, members))
        weights = sums_by(locations, take(self.weights, members))
        return Holding(
            shape, len(members), float(weights.sum()), len(weights), weights.max(initial=0)
        )
