"""Find the engine, run one of its commands, and say what is wrong if that cannot be done."""

from __future__ import annotations

import configparser
import json
import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from processing.core.ProcessingConfig import ProcessingConfig
from qgis.core import QgsApplication, QgsProcessingException

from . import child

FOLDER = Path(__file__).resolve().parent
SETTING = "SPATIALKDE_PYTHON"
"""The name of both the provider's setting and the environment variable, which overrides it."""

SETTING_LABEL = "Python that has spatialkde (empty for the one from “Set up the engine”)"

_SET_UP = "“Set up the engine”, under spatialkde in the Processing toolbox (spatialkde:setup)"


def _plugin_version() -> str:
    metadata = configparser.ConfigParser(interpolation=None)
    metadata.read(FOLDER / "metadata.txt", "utf-8")
    return metadata["general"]["version"]


VERSION = _plugin_version()


def private_folder() -> Path:
    """Return where the set-up step puts the engine. An update of the plugin leaves that alone."""
    return Path(QgsApplication.qgisSettingsDirPath(), "spatialkde", "engine").absolute()


def python_in(environment: Path) -> Path:
    """Return a virtual environment's Python."""
    return environment / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def _series(version: str) -> tuple[int, ...]:
    """Return the first two numbers. Releases that share them have the same options."""
    return tuple(int(part) for part in re.findall(r"\d+", version)[:2])


class Engine(NamedTuple):
    """A `python` that should have spatialkde, and what it was `named_by` unless it is private."""

    python: Path
    named_by: str | None

    @classmethod
    def chosen(cls) -> Engine:
        """Return the one that the user has named, or else the private one."""
        for source, value in (
            (f"the environment variable {SETTING}", os.environ.get(SETTING)),
            ("Options ▸ Processing ▸ Providers ▸ spatialkde", ProcessingConfig.getSetting(SETTING)),
        ):
            if value and (name := str(value).strip().strip('"')):
                path = Path(name).expanduser()
                return cls(python_in(path) if path.is_dir() else path, source)
        return cls(python_in(private_folder()), None)

    def run(
        self, arguments: Sequence[str], feedback: Any, reword: Callable[[str], str] = str
    ) -> dict[str, Any]:
        """Return a command's result. Its progress fills what is left of the bar."""
        start, last = feedback.progress(), {"other": {"message": "It said nothing."}}

        def hear(line: str) -> None:
            told = _decoded(line)
            if told["type"] == "progress":
                feedback.setProgress(start + (99 - start) * told["percent"] / 100)
            elif told["type"] == "warning":
                feedback.pushWarning(reword(told["message"]))
            elif told["type"] == "other":
                feedback.pushDebugInfo(line)
            if line:
                last[told["type"]] = told

        status = child.run(self._command(*arguments, "--json"), feedback, hear)
        result = last.get("result", {})
        if _series(result.get("spatialkde_version", "")) != _series(VERSION):
            self.check(feedback)  # only now, since asking takes as long as a small map
        if "error" in last:
            raise QgsProcessingException(reword(last["error"]["message"]))
        if status or not result:
            raise QgsProcessingException(
                f"The engine stopped with status {status}. {last['other']['message']} It may have "
                f"run out of memory, or be damaged. {self._way_out}"
            )
        return result

    def check(self, feedback: Any) -> None:
        """Refuse an engine that is missing, or of another release than the plugin."""
        if self.named_by is None and not private_folder().exists():
            raise QgsProcessingException(f"The engine is not set up yet. Run {_SET_UP}.")
        works, said = child.ask(self._command("--version"), feedback)
        version = re.fullmatch(r"spatialkde\D+(\d\S*)", said)
        if not (works and version):
            raise QgsProcessingException(
                f"spatialkde does not run in '{self.python}'. {said.rstrip('.')}. {self._way_out}"
            )
        if _series(version[1]) != _series(VERSION):
            newer = _series(version[1]) > _series(VERSION)
            raise QgsProcessingException(
                f"The engine is version {version[1]}, which is too {'new' if newer else 'old'} for "
                f"version {VERSION} of the plugin. {self._way_out}"
            )

    def _command(self, *arguments: str) -> list[str]:
        return child.python(self.python, "-m", "spatialkde", *arguments)

    @property
    def _way_out(self) -> str:
        if self.named_by is None:
            return f"Run {_SET_UP}."
        return (
            f"That Python is named in {self.named_by}. Install spatialkde {VERSION} in it (it "
            f"needs Python 3.11 or later), or clear that and run {_SET_UP}."
        )


def _decoded(line: str) -> dict[str, Any]:
    """Read one of the engine's JSON lines. Its libraries may print other things."""
    try:
        return dict(json.loads(line)) if line.startswith('{"type"') else _other(line)
    except ValueError:
        return _other(line)


def _other(line: str) -> dict[str, Any]:
    return {"type": "other", "message": line}
