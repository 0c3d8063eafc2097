"""The one place that says how loops are compiled.

* Loops release the GIL, and `Job` gives them threads. ``parallel=True`` would kill forked children
  under OpenMP, and abort under other people's threads with numba's own work queue.
* Each loop states its signature, so it compiles once, whatever arrays it meets.
* A loop that depends on the kernel closes over a plain function or a number. A compiled function,
  passed or closed over, would never hit the cache.
"""

import contextlib
import copy
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba import types
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

BOOL, FLOAT, INT, INT32 = types.boolean, types.float64, types.int64, types.int32
FLOAT32 = types.float32
FOUR_FLOATS = types.UniTuple(FLOAT, 4)

# Fused multiply-add, but no reordering: sums stay the same on any number of threads.
_EXACT_ORDER = frozenset({"contract"})
FINITE = _EXACT_ORDER | {"nnan", "ninf", "nsz"}
"""For loops that meet no NaN or infinity. It lets `min` and `max` vectorise."""

# numba refreshes its cache when a loop's own file changes, but not when a callee's file does.
_SOURCE_DIGEST = zlib.crc32(
    b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py")))
)


class _LeanCache(FunctionCache):  # type: ignore[misc]
    """Loads a loop without first importing all that compiling needs, which takes 0.3 s."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        lean = copy.copy(context)
        lean.refresh = lambda: rtsys.initialize(context)
        return super().load_overload(signature, lean)


def reads(dimensions: int, dtype: Any = FLOAT, *, strided: bool = False) -> Any:
    """Return the type of an array that a loop only reads."""
    return types.Array(dtype, dimensions, "A" if strided else "C", readonly=True)


def writes(dimensions: int, dtype: Any = FLOAT, *, strided: bool = False) -> Any:
    """Return the type of an array that a loop changes."""
    return types.Array(dtype, dimensions, "A" if strided else "C")


def compiled(
    *arguments: Any, fastmath: frozenset[str] = _EXACT_ORDER, variant: object = ""
) -> Callable[[Function], Function]:
    """Compile a loop for these argument types now, or load it from the cache.

    Loops made by one factory each need a `variant`, which gives them cache files of their own.
    """

    def compile_loop(function: Function) -> Function:
        function.__qualname__ += f"_{variant}_{_SOURCE_DIGEST:x}"
        loop = numba.njit(function, nogil=True, error_model="numpy", fastmath=set(fastmath))
        if numba.config.DISABLE_JIT:
            return function
        with contextlib.suppress(RuntimeError):  # raised when no cache folder is writable
            loop._cache = _LeanCache(function)
        with contextlib.suppress(OSError):  # a full disk loses the cached copy, not the loop
            loop.compile(arguments)
        loop.disable_compile()
        return cast(Function, loop)

    return compile_loop


def inlined(function: Function, fastmath: frozenset[str] = FINITE) -> Function:
    """Let compiled loops call a function that stays plain Python for everyone else."""
    options = {"error_model": "numpy", "fastmath": set(fastmath), "forceinline": True}
    return cast(Function, register_jitable(**options)(function))


def summing(function: Function) -> Function:
    """Do as `inlined`, and let its sums vectorise. Each is on one thread, so is repeatable."""
    return inlined(function, FINITE | {"reassoc"})
