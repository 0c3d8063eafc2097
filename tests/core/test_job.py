import threading

import pytest

from spatialkde.core.job import Job, interruptibly


def test_results_keep_their_order_and_progress_adds_up_on_the_calling_thread():
    told = []
    job = Job(4, lambda share: told.append((share, threading.current_thread())))
    assert job.part(0.5).map(lambda n: n * n, range(50)) == [n * n for n in range(50)]
    shares, threads = zip(*told, strict=True)
    assert sum(shares) == pytest.approx(0.5)
    assert set(threads) == {threading.current_thread()}


def test_a_failure_stops_the_work_and_leaves_no_thread():
    started, before = [], threading.active_count()

    def task(n):
        started.append(n)
        if n >= 3:
            raise MemoryError

    with pytest.raises(MemoryError):
        Job(3).map(task, range(10_000))
    assert len(started) < 10
    assert threading.active_count() == before


def test_an_interruptible_call_returns_and_raises_as_a_plain_one():
    assert interruptibly(lambda: 3) == 3
    with pytest.raises(ZeroDivisionError):
        interruptibly(lambda: 1 / 0)
