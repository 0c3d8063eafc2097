"""The one algorithm class, which runs any tool that `tools` declares."""

from __future__ import annotations

import contextlib
import re
from typing import Any, NamedTuple

from qgis.core import QgsProcessingAlgorithm, QgsProcessingException, QgsProcessingFeedback
from qgis.PyQt.QtGui import QIcon

from .child import Cancelled, stop_if_cancelled
from .engine import FOLDER, Engine
from .parameters import Call, Parameter

_IN_A_DIALOG = {
    "with --strays 'keep'": "if you tick --strays",
    " or --like, and --crs": ", and the layer's CRS",
}


class Tool(NamedTuple):
    """The engine's `command` as an algorithm, whose parameters begin with its input."""

    command: str
    title: str
    tags: str
    help: str
    parameters: tuple[Parameter, ...]


class Algorithm(QgsProcessingAlgorithm):
    """Ends quietly on Cancel, and words a failure of the disk."""

    def icon(self) -> QIcon:
        return QIcon(str(FOLDER / "icon.svg"))

    def svgIconPath(self) -> str:
        return str(FOLDER / "icon.svg")

    def processAlgorithm(
        self, parameters: dict[str, Any], context: Any, feedback: Any
    ) -> dict[str, Any]:
        feedback = feedback or QgsProcessingFeedback()
        try:
            outputs = self.work(parameters, context, feedback)
        except Cancelled:
            return {}
        except OSError as error:
            raise QgsProcessingException(
                f"Could not write '{error.filename2 or error.filename}': {error.strerror}. Check "
                "that the disk has room, and that no layer or program has it open."
            ) from None
        feedback.setProgress(100)
        return outputs

    def work(self, parameters: dict[str, Any], context: Any, feedback: Any) -> dict[str, Any]:
        """Do the algorithm's own work, and return its outputs."""
        raise NotImplementedError


class EngineAlgorithm(Algorithm):
    """Turns a tool's parameters into a command, and its result into outputs."""

    def __init__(self, tool: Tool) -> None:
        super().__init__()
        self.tool = tool

    def createInstance(self) -> EngineAlgorithm:
        return EngineAlgorithm(self.tool)

    def name(self) -> str:
        return self.tool.command

    def displayName(self) -> str:
        return self.tool.title

    def tags(self) -> list[str]:
        return self.tool.tags.split(",")

    def shortDescription(self) -> str:
        return self.tool.help.partition("\n")[0]

    def shortHelpString(self) -> str:
        return self.tool.help.partition("\n\n")[2]

    def initAlgorithm(self, config: Any = None) -> None:
        for parameter in self.tool.parameters:
            parameter.declare(self)

    def prepareAlgorithm(self, parameters: dict[str, Any], context: Any, feedback: Any) -> bool:
        # Layers and settings may be looked at only here, on the main thread.
        self.engine, self.call = Engine.chosen(), Call(self, parameters, context)
        self.refusal = ""
        try:
            for parameter in self.tool.parameters:
                parameter.prepare(self.call)
        except QgsProcessingException as error:
            self.refusal = str(error)  # raised from here, it would never reach a script
        return True

    def work(self, parameters: dict[str, Any], context: Any, feedback: Any) -> dict[str, Any]:
        call, outputs = self.call, {}
        call.context, call.feedback = context, feedback
        with contextlib.closing(call):
            if self.refusal:
                raise QgsProcessingException(self.refusal)
            words = [word for each in self.tool.parameters for word in each.arguments(call)]
            feedback.setProgressText("Running the engine")
            result = self.engine.run([self.tool.command, *words], feedback, self._reworded)
            stop_if_cancelled(feedback)
            # Its first line names any files, which are still in their scratch folders.
            for line in result["text"].splitlines()[int("path" in result) :]:
                feedback.pushConsoleInfo(line.replace(" ", "\N{NO-BREAK SPACE}"))
            for parameter in self.tool.parameters:
                outputs.update(parameter.collect(call, result))
        return outputs

    def _reworded(self, message: str) -> str:
        """Name the dialog's parameters where the engine names its flags."""
        if message.startswith("A bare number"):
            cause = message.partition(". ")[0].replace("A bare number", "A distance")
            return f"{cause}. Distances are on the ground: choose their “Distance unit”."
        # Of two parameters with one flag, it means the later only if that was given.
        labels: dict[str, str] = {}
        for each in self.tool.parameters:
            if each.flag not in labels or self.call.has(each.id):
                labels[each.flag] = each.label
        for theirs, ours in _IN_A_DIALOG.items():
            message = message.replace(theirs, ours)

        def respell(match: re.Match[str]) -> str:
            return f"“{labels[match[0]]}”" if match[0] in labels else match[0]

        return re.sub(r"""(?<!\w)'[^']*'|--[a-z][a-z-]*""", respell, message)
