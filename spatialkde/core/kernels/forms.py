"""Kernels made from those of the table: products along the axes, and marginals."""

import math
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from spatialkde.core.compiling import inlined
from spatialkde.core.kernels.table import Kernel, endless, kernel_named, quadrature


@cache
def kernel_form(name: str, product: bool = False, flattened: int = 0) -> Kernel:
    """Return a kernel of the table, as a product if asked, with so many axes integrated out."""
    kernel = kernel_named(name)
    if kernel.separable:
        return kernel
    if product:
        return Kernel(
            f"{name}_product", kernel.profile, kernel.slopes, depth=kernel.depth, tail=kernel.tail,
            product=True,
        )  # fmt: skip
    if not flattened:
        return kernel
    marginal = _compact_marginal(kernel, flattened) if kernel.compact else _matern(flattened)
    return replace(marginal, name=f"{name}_less_{flattened}")


def _compact_marginal(kernel: Kernel, axes: int) -> Kernel:
    """Integrate the profile over the ball that the lost axes span."""
    profile, slopes = kernel.profile, kernel.slopes
    roots, weights = quadrature(2)
    squares = roots**4  # radii are the roots' squares, which crowds them toward a cusp
    weights = weights * roots ** (2 * axes - 1)
    rule = tuple(
        zip(squares.tolist(), (weights / (weights @ profile(squares))).tolist(), strict=True)
    )

    @inlined
    def marginal(q: Any) -> Any:
        total = 0.0
        for square, weight in rule:
            total = total + weight * profile(q + (1 - q) * square)
        return total * np.sqrt(np.abs(1 - q)) ** axes

    @inlined
    def marginal_slopes(q: Any) -> tuple[Any, Any]:
        first = second = 0.0
        for square, weight in rule:
            falls, bends = slopes(q + (1 - q) * square)  # type: ignore[misc]
            first, second = first + weight * falls, second + weight * bends
        room = np.sqrt(np.abs(1 - q)) + 1e-30
        return first * room**axes, second * room**axes + kink * room ** (axes - 2)

    # Where the profile meets its rim at a slant, the ball's shrinking bends the marginal too.
    kink = slopes(1.0)[0] * axes / 2 * sum(weight for _, weight in rule) if slopes else 0.0
    return Kernel(kernel.name, marginal, slopes and marginal_slopes, cost=len(rule) * 2.0)


def _matern(axes: int) -> Kernel:
    """Return the exponential kernel's marginal, ``exp(-u) ∫ exp(-v) (v (2u + v))**(axes/2) dv``."""
    nodes = np.exp(np.arange(-14, 4.5, 0.3))  # the trapezoid rule in log(v)
    weights = np.exp(-nodes) * nodes ** (axes / 2 + 1)
    weights /= weights @ nodes ** (axes / 2)
    rule = tuple(zip(nodes.tolist(), weights.tolist(), strict=True))

    @inlined
    def depth(q: Any) -> Any:
        u, total = np.sqrt(q), 0.0
        for node, weight in rule:
            total = total + weight * np.sqrt((2 * u + node) / (1 + u)) ** axes
        return u - axes / 2 * np.log1p(u) - np.log(total)

    def tail(wanted: Any) -> Any:
        u = wanted + axes
        for _ in range(math.ceil(4 + axes / 2)):
            u = u + wanted - depth(u * u)
        return u

    return endless("exponential", depth, tail=tail, cost=len(rule) * 4.0)
