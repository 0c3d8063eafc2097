"""Run another program, with no shell, and end it if the user cancels."""

from __future__ import annotations

import os
import queue
import subprocess
import threading
from collections.abc import Callable, Sequence
from typing import Any

# These point at QGIS's own Python, PROJ and GDAL, and break a program that brings its own.
_QGIS_OWN = ("PYTHONHOME", "PYTHONPATH", "PROJ_LIB", "PROJ_DATA", "GDAL_DATA", "GDAL_DRIVER_PATH")
_PULSE = 0.05  # seconds between looks at the Cancel button
_NOT_STARTED = 127


class Cancelled(Exception):
    """The user pressed Cancel."""


def stop_if_cancelled(feedback: Any) -> None:
    """Raise `Cancelled` if the user has asked to stop."""
    if feedback.isCanceled():
        raise Cancelled


def python(executable: object, *arguments: object) -> list[str]:
    """Return the command for a Python that ignores its surroundings."""
    return [str(each) for each in (executable, "-I", "-X", "utf8", *arguments)]


def run(command: Sequence[str], feedback: Any, hear: Callable[[str], object]) -> int:
    """Tell `hear` each line that a program prints, on this thread, and return its exit status."""
    stop_if_cancelled(feedback)
    try:
        child = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env={name: value for name, value in os.environ.items() if name not in _QGIS_OWN},
            encoding="utf-8",
            errors="replace",
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
    except OSError as error:
        hear(f"It cannot be started: {error.strerror}.")
        return _NOT_STARTED

    lines: queue.SimpleQueue[str | None] = queue.SimpleQueue()

    def listen() -> None:
        assert child.stdout is not None
        with child.stdout:
            for line in child.stdout:
                lines.put(line.rstrip())
        lines.put(None)

    threading.Thread(target=listen, daemon=True).start()
    try:
        while True:
            stop_if_cancelled(feedback)
            try:
                line = lines.get(timeout=_PULSE)
            except queue.Empty:
                continue
            if line is None:
                return child.wait()
            hear(line)
    finally:
        child.kill()  # it writes only in scratch folders, which the caller removes
        child.wait()


def ask(command: Sequence[str], feedback: Any) -> tuple[bool, str]:
    """Return whether a program succeeds, and the last line that it prints."""
    lines: list[str] = []
    status = run(command, feedback, lines.append)
    return status == 0, next(filter(None, reversed(lines)), "")
