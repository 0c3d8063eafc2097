"""The algorithm that makes the engine's private environment."""

from __future__ import annotations

import shutil
import tempfile
from pathlib import Path
from typing import Any

from qgis.core import QgsProcessingException, QgsProcessingOutputString

from . import child
from .algorithm import Algorithm
from .engine import FOLDER, VERSION, Engine, private_folder, python_in
from .pythons import candidates, find_uv

_FIT = "import sys, ensurepip, sqlite3, ssl; sys.exit(sys.version_info < (3, 11))"
# Compiling now spares the first real map that wait.
_REHEARSAL = (
    "import spatialkde; points = spatialkde.datasets.london_cycle_hire(); "
    "points.kde.hotspots(bootstrap=1); points.kde.heatmap(radius=300).contours()"
)
_HELP = """Run this once before the other tools, and again after you update the plugin.

The tools do their work in a separate Python, so that nothing can clash with QGIS. This step makes \
one inside your QGIS profile, and downloads its libraries from PyPI. It needs the internet, a few \
minutes, and about 1 GB on disk. QGIS's own packages are never touched, \
and if it fails or you cancel, any earlier engine stays as it was.

If you already have a Python with spatialkde, name it instead under Options ▸ Processing ▸ \
Providers ▸ spatialkde."""


class SetUp(Algorithm):
    """Builds the environment beside its place, and moves it there once it works."""

    def createInstance(self) -> SetUp:
        return SetUp()

    def name(self) -> str:
        return "setup"

    def displayName(self) -> str:
        return "Set up the engine"

    def shortHelpString(self) -> str:
        return _HELP

    def initAlgorithm(self, config: Any = None) -> None:
        self.addOutput(QgsProcessingOutputString("PYTHON", "The engine's Python"))

    def work(self, parameters: dict[str, Any], context: Any, feedback: Any) -> dict[str, Any]:
        wheel, home = next(FOLDER.glob(f"spatialkde-{VERSION}-*.whl"), None), private_folder()
        if wheel is None:
            raise QgsProcessingException(
                "This copy of the plugin does not carry the engine. Install the zip that "
                "qgis_plugin/package.py builds."
            )
        home.parent.mkdir(parents=True, exist_ok=True)
        scratch = Path(tempfile.mkdtemp(prefix="draft-", dir=home.parent))
        try:
            draft = scratch / "engine"
            installer = _make_environment(draft, feedback)
            _step("Downloading the libraries", 10, [*installer, str(wheel)], feedback)
            _step("Compiling", 80, child.python(python_in(draft), "-c", _REHEARSAL), feedback)
            if home.exists():
                home.rename(scratch / "earlier")
            draft.rename(home)  # its scripts no longer run after a move, but its Python does
        finally:
            shutil.rmtree(scratch, ignore_errors=True)

        feedback.pushInfo(f"The engine is ready, in '{home}'.")
        if named_by := Engine.chosen().named_by:
            feedback.pushWarning(f"It is not used while another Python is named in {named_by}.")
        return {"PYTHON": str(python_in(home))}


def _make_environment(folder: Path, feedback: Any) -> list[str]:
    """Make a virtual environment, and return the command that installs a wheel in it."""
    feedback.setProgressText("Looking for Python 3.11 or later")
    for python in candidates():
        steps = (
            child.python(python, "-c", _FIT),
            child.python(python, "-m", "venv", "--clear", folder),
            child.python(python_in(folder), "-c", _FIT),  # one from a macOS bundle may not start
        )
        if all(child.ask(step, feedback)[0] for step in steps):
            feedback.pushInfo(f"Building on '{python}'.")
            pip = ["-m", "pip", "install", "--disable-pip-version-check", "--no-input", "--no-user"]
            return child.python(python_in(folder), *pip, "--only-binary=:all:")

    if (uv := find_uv()) is None:
        raise QgsProcessingException(
            "The engine needs Python 3.11 or later, with its venv module, and there is none on "
            "this machine. Install Python from python.org (on Debian or Ubuntu, the package "
            "python3-venv) or install uv, and run this again."
        )
    shutil.rmtree(folder, ignore_errors=True)
    venv = [str(uv), "venv", "--no-project", "--python", ">=3.11,<3.14", str(folder)]
    _step("Fetching Python with uv", 5, venv, feedback)
    target = ["--python", str(python_in(folder))]
    return [str(uv), "pip", "install", *target, "--compile-bytecode", "--only-binary=:all:"]


def _step(title: str, percent: int, command: list[str], feedback: Any) -> None:
    feedback.setProgressText(title)
    feedback.setProgress(percent)
    said = [""]

    def hear(line: str) -> None:
        if line.strip():
            said.append(line.strip())
            feedback.pushConsoleInfo(line)
            feedback.setProgress(percent + 60 * (1 - 0.99 ** len(said)) * (1 - percent / 90))

    if child.run(command, feedback, hear):
        raise QgsProcessingException(
            f"{title} failed: {said[-1].rstrip('.')}. Check that the disk has room and that this "
            "machine can reach PyPI (behind a proxy, set HTTPS_PROXY), and run this again."
        )
