"""Where to look for a Python to build the engine on.

Inside QGIS, ``sys.executable`` is QGIS itself on Windows and macOS, and must never be started.
"""

from __future__ import annotations

import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

_MINORS = (13, 12, 11, 14)  # the newest last, as numba comes to it late


def candidates() -> list[Path]:
    """Return the Pythons that exist: QGIS's own, then the machine's. Any may be too old."""
    names = [f"python3.{minor}" for minor in _MINORS] + ["python3", "python"]
    found = [*_own(), *(path for name in names for path in _programs(name)), *_registered()]
    return list(dict.fromkeys(path for path in found if path.is_file()))


def find_uv() -> Path | None:
    """Return uv, which can download a Python."""
    return next(_programs("uv"), None)


def _own() -> Iterator[Path]:
    name = f"python3.{sys.version_info.minor}"
    # OSGeo4W, its standalone installer and conda all keep it in the prefix.
    yield Path(sys.prefix, "python.exe") if os.name == "nt" else Path(sys.prefix, "bin", name)
    if sys.platform == "darwin":
        macos = Path(sys.executable).parent  # QGIS.app/Contents/MacOS
        yield from (macos / "bin" / "python3", macos / name)


def _programs(name: str) -> Iterator[Path]:
    """Search the path, and the usual folders, since OSGeo4W and macOS give QGIS a short one."""
    folders = [*os.get_exec_path(), "~/.local/bin", "~/.cargo/bin"]
    if os.name != "nt":
        folders += ["/opt/homebrew/bin", "/usr/local/bin"]
    for folder in filter(None, folders):
        found = shutil.which(name, path=os.path.expanduser(folder))  # noqa: PTH111
        if found and "WindowsApps" not in found:  # that one only opens the Store
            yield Path(found)


def _registered() -> Iterator[Path]:
    """Yield where python.org's installers put Python."""
    for minor in _MINORS:
        yield Path(f"/Library/Frameworks/Python.framework/Versions/3.{minor}/bin/python3")
        for root, folder in (("LOCALAPPDATA", "Programs/Python"), ("PROGRAMFILES", "")):
            if root in os.environ:
                yield Path(os.environ[root], folder, f"Python3{minor}", "python.exe")
