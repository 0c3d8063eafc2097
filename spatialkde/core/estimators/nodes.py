"""Choose the nodes of a grid that follows a density and holds all its mass."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from spatialkde.core.arrays import Floats
from spatialkde.core.gaps import joined
from spatialkde.errors import SpatialKDEError

MOST_NODES = 100_000_000

# By dimensions: the usual nodes along an axis, and the most that a narrow kernel may raise it to.
_SIZES = {1: (512, 1 << 20), 2: (512, 2048), 3: (64, 160), 4: (32, 48)}
_COARSE = 4  # times the step that follows the detail, past which an even grid loses mass
_NODES_PER_GAP = 32


class Outline(NamedTuple):
    """Where a density lies along one axis.

    Attributes
    ----------
    low, high : float
        Around all but a trifle of the mass.
    step : float
        The longest step that follows the density's detail.
    islands : callable
        Returns the starts and stops of stretches, outside which the density is 0 to round-off.
    """

    low: float
    high: float
    step: float
    islands: Callable[[], tuple[Floats, Floats]]


def together(outlines: Sequence[Outline]) -> Outline:
    """Return the outline of several densities."""
    if len(outlines) == 1:
        return outlines[0]

    def islands() -> tuple[Floats, Floats]:
        starts, stops = zip(*(outline.islands() for outline in outlines), strict=True)
        return joined(np.concatenate(starts), np.concatenate(stops))

    lows, highs, steps, _ = zip(*outlines, strict=True)
    return Outline(min(lows), max(highs), min(steps), islands)


def lay_axes(
    outlines: Sequence[Outline],
    sizes: Sequence[int] | None,
    bounds: Sequence[tuple[float | None, float | None]],
    densities: int = 1,
    *,
    finer: int = 1,
) -> list[Floats]:
    """Return each axis's nodes, for so many densities to share.

    Without `sizes`, there are `finer` times as many as is usual.
    """
    d, each = len(outlines), MOST_NODES // densities
    if sizes is None:
        if d not in _SIZES:
            raise SpatialKDEError(
                f"A grid in {d} dimensions is too large to be fine. Grid a few columns (or a "
                "marginal), evaluate the density at chosen points, or give a small size=."
            )
        least, most = finer * _SIZES[d][0], int(_SIZES[d][1] / densities ** (1 / d))
        ranges = [(least, max(least, most))] * d
    else:
        ranges = [(size, size) for size in sizes]
    if (nodes := math.prod([most for _, most in ranges])) > each:
        raise SpatialKDEError(
            f"The grid would have {float(nodes * densities):.3g} values, and the limit is "
            f"{MOST_NODES:,}. Give size={int(each ** (1 / d))} or less, or grid fewer columns."
        )
    return [_lay_axis(*each) for each in zip(outlines, ranges, bounds, strict=True)]


def _lay_axis(
    outline: Outline, sizes: tuple[int, int], bounds: tuple[float | None, float | None]
) -> Floats:
    """Space nodes evenly. If that misses the detail, use more, and leave out wide empty gaps."""
    least, most = sizes
    low = outline.low if bounds[0] is None else bounds[0]
    high = outline.high if bounds[1] is None else bounds[1]
    if not low < high:
        raise SpatialKDEError(
            "The grid has no extent. Give bounds= with a low end below the high end, or a width "
            "that is not lost in the rounding of the values."
        )
    if high - low <= outline.step * (least - 1):
        return evenly(low, high, least)

    starts, stops = np.array([low]), np.array([high])
    if bounds == (None, None) and high - low > _COARSE * outline.step * least:
        firsts, lasts = (ends.clip(low, high) for ends in outline.islands())
        widths = firsts[1:] - lasts[:-1]
        gaps = np.sort(np.argsort(-widths, kind="stable")[: most // _NODES_PER_GAP])
        if widths[gaps].sum() + firsts[0] - low + high - lasts[-1] > 0.9 * (high - low):
            starts, stops = (
                np.append(firsts[0], firsts[gaps + 1]),
                np.append(lasts[gaps], lasts[-1]),
            )
    lengths = stops - starts
    size = int(np.clip(lengths.sum() / outline.step + 2 * len(lengths), least, most))
    # Each stretch has a node at each end, and the rest go by length.
    shares = np.round(np.cumsum(lengths) / lengths.sum() * (size - 2 * len(lengths)))
    counts = 2 + np.diff(shares, prepend=0).astype(int)
    return np.concatenate([evenly(*each) for each in zip(starts, stops, counts, strict=True)])


def evenly(low: float, high: float, count: int) -> Floats:
    """Do as `np.linspace`, whose own checks would take a tenth of a small estimate's time."""
    nodes = np.arange(float(count))
    nodes *= (high - low) / (count - 1)
    nodes += low
    nodes[-1] = high
    return nodes


def node_masses(values: Floats, axes: Sequence[Floats]) -> Floats:
    """Return what each node adds to the integral, by the trapezoid rule."""
    for axis in np.ix_(*(np.convolve(np.diff(axis), [0.5, 0.5]) for axis in axes)):
        values = values * axis
    return values
