"""A kernel of scale 1 as a probability law: its tails, its draws and its Fourier transform."""

import math
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from spatialkde.core.arrays import Floats, chunks
from spatialkde.core.kernels.table import Kernel, quadrature

_PANELS = 4096
_MOST_WAVES = 1e6  # past this many radians across a kernel, its transform is below 1e-6


class Shells(NamedTuple):
    """How a kernel's mass lies by distance from its centre, at evenly spaced distances from 0.

    Attributes
    ----------
    distances, beyond, density : ndarray
        The share of the mass that lies beyond each distance, and how fast that share falls there.
    """

    distances: Floats
    beyond: Floats
    density: Floats


@cache
def shells(kernel: Kernel, dimensions: int) -> Shells:
    """Tabulate a radial kernel's mass."""
    end = kernel.reach(1e-20 if dimensions == 1 else 1e-40)

    def density(u: Floats) -> Floats:
        return u ** (dimensions - 1) * kernel.heights(u * u, end)

    nodes, weights = quadrature(_PANELS)
    masses = (end * weights * density(end * nodes)).reshape(_PANELS, -1).sum(axis=1)
    beyond = np.append(np.cumsum(masses[::-1])[::-1], 0.0)
    distances = np.linspace(0, end, _PANELS + 1)
    return Shells(distances, beyond / beyond[0], density(distances) / beyond[0])


def draw_offsets(
    kernel: Kernel, dimensions: int, uniform: Callable[[], Floats], random: np.random.Generator
) -> Floats:
    """Draw offsets from the centre, as many as a call of `uniform` gives shares from 0 to 1."""
    if kernel.product and dimensions > 1:
        return np.hstack([draw_offsets(kernel, 1, uniform, random) for _ in range(dimensions)])
    table = shells(kernel, dimensions)
    distances = np.interp(uniform(), table.beyond[::-1], table.distances[::-1])
    directions = random.normal(size=(len(distances), dimensions))
    offsets: Floats = directions * (distances / np.linalg.norm(directions, axis=1))[:, None]
    return offsets


def transform(kernel: Kernel, frequencies: Floats) -> Floats:
    """Return the characteristic function at frequencies of shape (..., d). It is real."""
    dimensions = frequencies.shape[-1]
    if kernel.product and dimensions > 1:
        return np.asarray(transform(kernel, frequencies[..., None]).prod(axis=-1))
    squares: Floats = np.square(frequencies).sum(axis=-1)
    if kernel.separable:
        return np.exp(-squares / 2)

    from scipy import interpolate

    lengths = np.sqrt(squares)
    step, top = 0.05 / math.sqrt(kernel.variance(dimensions)) / 8, float(lengths.max(initial=0))
    if lengths.size < 4 * (top / step + 8):
        return _radial_transform(kernel, dimensions, lengths.ravel()).reshape(lengths.shape)
    knots = np.arange(top / step + 8) * step
    values = _radial_transform(kernel, dimensions, knots)
    return np.asarray(interpolate.make_interp_spline(knots, values, 5)(lengths))


def _radial_transform(kernel: Kernel, dimensions: int, lengths: Floats) -> Floats:
    """Integrate the profile against the mean of a plane wave over each sphere."""
    from scipy import special

    end = kernel.reach(1e-30)
    waves = lengths * end
    out = np.zeros(len(lengths))
    powers = np.ceil(np.log2(np.maximum(waves / 8, 16)))  # a panel follows 8 radians
    for power in np.unique(powers[waves < _MOST_WAVES]):
        nodes, weights = quadrature(2 ** int(power))
        weights = weights * nodes ** (dimensions - 1) * kernel.profile((end * nodes) ** 2)
        alike = np.flatnonzero(powers == power)
        for part in chunks(len(alike), max((1 << 20) // len(nodes), 1)):
            phases = np.outer(waves[alike[part]], nodes)
            means = special.hyp0f1(dimensions / 2, -np.square(phases) / 4)
            out[alike[part]] = means @ weights / weights.sum()
    return out
