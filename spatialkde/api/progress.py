"""Show how far a long piece of work has come."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import Any

from spatialkde.core.job import Job, worker_count
from spatialkde.errors import SpatialKDEError

Progress = bool | Callable[[float], object] | None

_PATIENCE = 0.7  # seconds before a bar appears unasked


def running(title: str, workers: int | None, progress: Progress) -> AbstractContextManager[Job]:
    """Provide the job of the whole work, which reports as `progress` asks."""
    if not (progress is None or isinstance(progress, bool) or callable(progress)):
        raise SpatialKDEError(
            f"progress={progress!r} is not True, False or a function. Leave it out for a bar on "
            "long work."
        )
    if progress is False or (progress is None and not _watched()):
        return contextlib.nullcontext(Job(worker_count(workers)))
    return _reporting(title, worker_count(workers), progress)


def _watched() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


@contextlib.contextmanager
def _reporting(title: str, workers: int, progress: Progress) -> Iterator[Job]:
    with contextlib.ExitStack() as stack:
        tell = progress if callable(progress) else _bar(title, progress, stack)
        done = 0.0

        def advance(share: float) -> None:
            nonlocal done
            if share > 0:
                done = min(done + share, 1.0)
                tell(done)

        yield Job(workers, advance)
        tell(1.0)


def _bar(title: str, asked: bool | None, stack: contextlib.ExitStack) -> Callable[[float], None]:
    due = time.monotonic() + (0 if asked else _PATIENCE)
    bar: Any = None

    def show(done: float) -> None:
        nonlocal bar
        if bar is None and (asked or done < 1) and time.monotonic() >= due:
            from tqdm import tqdm

            layout = "{desc} {percentage:3.0f}%|{bar}| {elapsed}"
            bar = stack.enter_context(
                tqdm(desc=title, total=1, bar_format=layout, leave=bool(asked))
            )
        if bar is not None:
            bar.update(done - bar.n)

    return show
