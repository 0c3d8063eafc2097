"""What numba does not vectorise by itself: `exp`, and adding to several neighbours at once."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, overload

from spatialkde.core.arrays import Floats
from spatialkde.core.compiling import FINITE, inlined

LANES = 8
"""The doubles in a cache line, and in the widest vector register."""

BLOCK = 256
"""How many vectors to prepare at a time, lane by lane, in a loop that numba does vectorise."""

_EXP_SERIES = tuple(1 / math.factorial(power) for power in range(13, -1, -1))
_LN2 = math.log(2)


@inlined
def polynomial(coefficients: tuple[float, ...], x: Any) -> Any:
    """Evaluate a polynomial, highest power first. A tuple's length is known, so this unrolls."""
    total = 0.0
    for coefficient in coefficients:
        total = total * x + coefficient
    return total


@inlined
def clamp(value: float, low: float, high: float) -> float:
    """Return the nearest number to `value` from `low` to `high`."""
    return min(max(value, low), high)


def decay(u: Any) -> Any:
    """Return ``exp(-u)`` for ``u > -700``."""
    return np.exp(-u)


@overload(decay, jit_options={"fastmath": set(FINITE), "forceinline": True})  # type: ignore[untyped-decorator]
def _decay_without_calls(u: Any) -> Callable[[Any], Any]:
    def by_series(u: Any) -> Any:
        # exp(-u) = 2**-k * exp(rest) with |rest| <= ln(2) / 2. The clamp keeps 2**-k a double.
        clamped = min(u, 700.0)
        k = np.floor(clamped * (1 / _LN2) + 0.5)
        total = polynomial(_EXP_SERIES, k * _LN2 - clamped)
        return total * np.int64((1023 - np.int32(k)) << 52).view(np.float64)

    return by_series


@intrinsic  # type: ignore[untyped-decorator]
def add_lanes(_: Any, table: Any, start: Any, values: Any, factor: Any) -> Any:
    """Do ``table[start : start + len(values)] += factor * values`` as one vector, unchecked."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        vector = ir.VectorType(ir.DoubleType(), len(values))
        addend, factors = ir.Constant(vector, None), ir.Constant(vector, None)
        for lane, value in enumerate(cgutils.unpack_tuple(builder, arguments[2])):
            addend = builder.insert_element(addend, value, ir.IntType(32)(lane))
            factors = builder.insert_element(factors, arguments[3], ir.IntType(32)(lane))
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), vector.as_pointer())
        total = builder.fadd(builder.load(address, align=8), builder.fmul(addend, factors))
        builder.store(total, address, align=8)

    return types.void(table, start, values, factor), emit


def aligned_lines(count: int) -> Floats:
    """Return a flat, zeroed table for `add_lanes`, each line of which is one cache line."""
    memory = np.zeros((count + 1) * LANES)
    start = -memory.ctypes.data % (8 * LANES) // 8
    return memory[start : start + count * LANES]
