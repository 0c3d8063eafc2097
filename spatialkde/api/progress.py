"""Show how far a long piece of work has come."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

from spatialkde.core.job import Job, worker_count
from spatialkde.errors import SpatialKDEError

Progress = bool | Callable[[float], object] | None

_PATIENCE = 0.7  # seconds before a bar appears unasked


@contextlib.contextmanager
def running(title: str, workers: int | None, progress: Progress) -> Iterator[Job]:
    """Yield the job of the whole work, which reports as `progress` asks."""
    if not (progress is None or isinstance(progress, bool) or callable(progress)):
        raise SpatialKDEError(
            f"progress={progress!r} is not True, False or a function. Leave it out for a bar on "
            "long work."
        )
    with contextlib.ExitStack() as stack:
        tell = progress if callable(progress) else _bar(title, progress, stack)
        done = 0.0

        def advance(share: float) -> None:
            nonlocal done
            if share > 0:
                done = min(done + share, 1.0)
                tell(done)

        yield Job(worker_count(workers), advance)
        tell(1.0)


def _bar(title: str, asked: bool | None, stack: contextlib.ExitStack) -> Callable[[float], None]:
    watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    if asked is False or not (asked or watched):
        return lambda _: None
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
