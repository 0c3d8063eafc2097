"""What the benchmarks share."""

import os
import platform
import statistics
import time


def median_seconds(calls, rounds):
    """Time the calls in turn, so that a busy spell on the machine hits them all."""

    def seconds(call):
        start = time.perf_counter()
        call()
        return time.perf_counter() - start

    warm_up = sum(map(seconds, calls))
    times = [[seconds(call) for call in calls] for _ in range(rounds if warm_up < 10 else 3)]
    return [statistics.median(each) for each in zip(*times, strict=True)]


def machine():
    return f"Python {platform.python_version()}, {os.cpu_count()} cores, {platform.machine()}\n"


def in_ms(seconds):
    return f"{seconds * 1e3:,.0f} ms" if seconds >= 0.1 else f"{seconds * 1e3:.2g} ms"
