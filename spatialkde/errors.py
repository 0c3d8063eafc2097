"""The error and the warning that users see.

A message names the argument, the value and the fix. It spells an option as ``name=``, which the
command line shows as ``--name``.
"""

import difflib
import inspect
import warnings
from collections.abc import Collection, Iterable
from pathlib import Path
from traceback import walk_stack


class SpatialKDEError(ValueError):
    """The input or an option cannot give a sound result."""


class TooLittleError(SpatialKDEError):
    """The data are too few, or vary too little, for a width to be chosen from them."""


class SpatialKDEWarning(UserWarning):
    """A result was made, but something about it needs the user's eye."""


def warn(message: str) -> None:
    """Issue a `SpatialKDEWarning` that points at the user's own line."""
    package = Path(__file__).parent
    level = 1
    for frame, _ in walk_stack(inspect.currentframe()):
        if package not in Path(frame.f_code.co_filename).parents:
            break
        level += 1
    warnings.warn(message, SpatialKDEWarning, stacklevel=level)


def one_of(argument: str, value: object, choices: Collection[str]) -> str:
    """Return the choice that `value` names in any letter case, or refuse it."""
    if isinstance(value, str) and value.lower() in choices:
        return value.lower()
    raise SpatialKDEError(f"{argument}={value!r} is not known. {suggest(value, choices)}")


def suggest(value: object, choices: Iterable[object]) -> str:
    """Word the way out of a wrong name: the likeliest choice, then all of them."""
    names = {str(choice).lower(): choice for choice in choices}
    close = difflib.get_close_matches(str(value).lower(), names, n=1)
    guess = f"Did you mean {names[close[0]]!r}? " if close else ""
    return f"{guess}Choose from: {', '.join(map(repr, names.values()))}."
