"""Threads, progress and interruption for a piece of work."""

import itertools
import numbers
import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import NamedTuple, TypeVar

from spatialkde.errors import SpatialKDEError

Task = TypeVar("Task")
Result = TypeVar("Result")


class Job(NamedTuple):
    """A share of some work, with the threads to do it and someone to tell.

    Attributes
    ----------
    workers : int
    advance : callable
        Told each newly finished fraction of the whole work, on the calling thread.
    share : float
        This job's fraction of the whole work.
    """

    workers: int = 1
    advance: Callable[[float], None] = lambda _: None
    share: float = 1.0

    def part(self, fraction: float) -> "Job":
        """Return the job of doing a fraction of this one."""
        return Job(self.workers, self.advance, self.share * fraction)

    def map(self, function: Callable[[Task], Result], tasks: Sequence[Task]) -> list[Result]:
        """Apply `function` to each task, on this thread and its helpers.

        Python hears Ctrl-C only between compiled calls, so a task should last well under a second.
        No thread outlives its task, which keeps a later fork safe; only Ctrl-C does not wait.
        """
        if len(tasks) == 1:
            only = function(tasks[0])
            self.advance(self.share)
            return [only]
        turns = itertools.count()
        results: dict[int, Result] = {}
        failures: list[BaseException] = []
        told = 0

        def tell() -> None:
            nonlocal told
            before, told = told, len(results)
            self.advance(self.share * (told - before) / max(len(tasks), 1))

        def work(after_each: Callable[[], None] = lambda: None) -> None:
            try:
                while not failures and (turn := next(turns)) < len(tasks):
                    results[turn] = function(tasks[turn])
                    after_each()
            except BaseException as failure:
                failures.append(failure)

        helpers = [threading.Thread(target=work) for _ in range(min(self.workers, len(tasks)) - 1)]
        for helper in helpers:
            helper.start()
        work(tell)
        if not (failures and isinstance(failures[0], KeyboardInterrupt)):
            for helper in helpers:
                helper.join()
        if failures:
            raise failures[0]
        tell()
        return [results[turn] for turn in range(len(tasks))]


def worker_count(workers: object) -> int:
    """Check the `workers` option. None and -1 mean every core that this process may use."""
    if workers is None or workers == -1:
        affinity = getattr(os, "sched_getaffinity", None)
        return len(affinity(0)) if affinity else os.cpu_count() or 1
    if not isinstance(workers, numbers.Integral) or int(workers) < 1:
        raise SpatialKDEError(
            f"workers={workers!r} is not a number of threads. Give 1 or more, or leave it out to "
            "use every core."
        )
    return int(workers)


def interruptibly(call: Callable[[], Result]) -> Result:
    """Make one long foreign call on another thread, so that this one still hears Ctrl-C."""
    outcome: Future[Result] = Future()

    def run() -> None:
        try:
            outcome.set_result(call())
        except BaseException as failure:
            outcome.set_exception(failure)

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    while thread.is_alive():
        thread.join(0.1)  # on Windows, only a wait that ends lets Ctrl-C through
    return outcome.result()
