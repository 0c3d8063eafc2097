"""Kinds of parameter. Each declares itself to QGIS, and words its value for the engine."""

from __future__ import annotations

import secrets
import shutil
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from qgis.core import (
    NULL,
    QgsProcessingException,
    QgsProcessingParameterBoolean,
    QgsProcessingParameterCrs,
    QgsProcessingParameterDefinition,
    QgsProcessingParameterEnum,
    QgsProcessingParameterExtent,
    QgsProcessingParameterNumber,
    QgsProcessingParameterString,
    QgsProperty,
)


@dataclass
class Call:
    """One run of an algorithm.

    Attributes
    ----------
    algorithm, parameters, context, feedback
        QGIS's own.
    source : QgsProcessingFeatureSource or None
        The input's features.
    file : Path or None
        The input's, if it has one.
    columns : dict
        The name by which the engine reads each field that is used.
    kept : dict
        Whatever a parameter must remember until a later step, by its id.
    """

    algorithm: Any
    parameters: dict[str, Any]
    context: Any
    feedback: Any = None
    source: Any = None
    file: Path | None = None
    columns: dict[str, str] = field(default_factory=dict)
    kept: dict[str, Any] = field(default_factory=dict)
    _folders: list[Path] = field(default_factory=list)

    def read(self, kind: str, id: str, *more: Any) -> Any:
        """Return a parameter's value, by QGIS's ``parameterAs`` and this `kind`."""
        return getattr(self.algorithm, f"parameterAs{kind}")(
            self.parameters, id, self.context, *more
        )

    def given(self, id: str) -> Any:
        """Return a parameter as it was given, or as its expression works out."""
        definition = self.algorithm.parameterDefinition(id)
        value = self.parameters.get(id, definition.defaultValue())
        if not isinstance(value, QgsProperty):
            return value
        found, sound = value.value(self.context.expressionContext(), definition.defaultValue())
        if value.isActive() and not sound:
            raise QgsProcessingException(
                f"“{definition.description()}” is {value.asExpression()}, which has no value here. "
                "It is worked out once, and not for each feature. Give a field by its name alone, "
                "under “Weight from field” or “Radius from field”."
            )
        return found

    def has(self, id: str) -> bool:
        """Say whether a parameter has a value. QGIS would read an empty one as 0."""
        value = self.given(id)
        return not (
            value is None or (isinstance(value, (str, list)) and not value) or value == NULL
        )

    def number(self, id: str) -> float:
        """Return a parameter that is a number. QGIS would read any other text as its default."""
        try:
            return float(value := self.given(id))
        except ValueError:
            raise QgsProcessingException(
                f"“{self.algorithm.parameterDefinition(id).description()}” is '{value}'. Give a "
                "plain number with a decimal point, and any unit under “Distance unit”."
            ) from None

    def scratch(self, beside: Path | None = None) -> Path:
        """Return a new folder that is removed at the end of the run, however that comes."""
        if beside is None:
            folder = Path(tempfile.mkdtemp(prefix="spatialkde-"))
        else:  # on Windows, a file that is made in tempfile's folder stays its owner's alone
            folder = beside / f".spatialkde-{secrets.token_hex(6)}"
            folder.mkdir()
        self._folders.append(folder)
        return folder

    def close(self) -> None:
        """Let go of the input, and remove the scratch folders."""
        self.source = None
        for folder in self._folders:
            shutil.rmtree(folder, ignore_errors=True)


@dataclass(frozen=True)
class Parameter:
    """What all kinds share. One that has a `flag` passes its `text` with it, unless it is empty."""

    id: str
    label: str
    help: str = ""
    flag: str = ""
    default: Any = None
    advanced: bool = False

    def declare(self, algorithm: Any) -> None:
        """Add it to an algorithm."""
        definition = self.definition()
        definition.setHelp(self.help)
        if self.advanced:
            advanced = QgsProcessingParameterDefinition.Flag.FlagAdvanced
            definition.setFlags(definition.flags() | advanced)
        algorithm.addParameter(definition)

    def definition(self) -> Any:
        """Return QGIS's own kind of parameter."""
        return QgsProcessingParameterString(self.id, self.label, self.default, optional=True)

    def prepare(self, call: Call) -> None:
        """Look at what may be looked at only on the main thread."""

    def arguments(self, call: Call) -> list[str]:
        """Return its part of the command. Joined to its flag, no value can pass for another."""
        text = self.text(call) if self.flag and call.has(self.id) else None
        return [f"{self.flag}={text}"] if text else []

    def text(self, call: Call) -> str | None:
        """Word its value."""
        return str(call.read("String", self.id)).strip()

    def collect(self, call: Call, result: dict[str, Any]) -> dict[str, Any]:
        """Return its outputs, once the engine has succeeded."""
        return {}


class Text(Parameter):
    """Text that the engine reads, such as "25%"."""


class Number(Parameter):
    """Any number."""

    def definition(self) -> Any:
        kind = QgsProcessingParameterNumber.Type.Double
        return QgsProcessingParameterNumber(self.id, self.label, kind, self.default, True, 0)

    def text(self, call: Call) -> str | None:
        return repr(call.number(self.id))


@dataclass(frozen=True)
class Count(Parameter):
    """A whole number. `zero` is the engine's word for 0."""

    zero: str = "0"

    def definition(self) -> Any:
        kind = QgsProcessingParameterNumber.Type.Integer
        return QgsProcessingParameterNumber(self.id, self.label, kind, self.default, True, 0)

    def text(self, call: Call) -> str | None:
        return str(round(call.number(self.id)) or self.zero)


@dataclass(frozen=True)
class Choice(Parameter):
    """One of the `choices`, or `several`: the engine's words, with their labels.

    Models store a choice by its position, so new ones go last.
    """

    choices: dict[str, str] = field(default_factory=dict)
    several: bool = False

    def definition(self) -> Any:
        labels, optional = list(self.choices.values()), self.default is None
        return QgsProcessingParameterEnum(
            self.id, self.label, labels, self.several, self.default, optional
        )

    def text(self, call: Call) -> str | None:
        chosen = call.read("Enums", self.id) if self.several else [call.read("Enum", self.id)]
        return ",".join(list(self.choices)[position] for position in chosen)


@dataclass(frozen=True)
class Distance(Number):
    """A length on the ground, in the `unit` that is chosen, unless the parameter `unless` is given.

    QGIS's own kind of distance is in the layer's units, which is the trap that this avoids.
    """

    unit: Choice | None = None
    unless: str = ""

    def text(self, call: Call) -> str | None:
        if self.unless and call.has(self.unless):
            other = call.algorithm.parameterDefinition(self.unless).description()
            call.feedback.pushInfo(f"“{other}” takes the place of “{self.label}”.")
            return None
        return with_unit(repr(call.number(self.id)), self.unit, call)


def with_unit(text: str, unit: Choice | None, call: Call) -> str:
    """Add any chosen unit. Without one the engine takes metres, or refuses if that is in doubt."""
    return f"{text} {unit.text(call)}" if unit and call.has(unit.id) else text


@dataclass(frozen=True)
class Switch(Parameter):
    """A tick box, which passes `word` when it is ticked."""

    word: str = ""

    def definition(self) -> Any:
        return QgsProcessingParameterBoolean(self.id, self.label, False)

    def text(self, call: Call) -> str | None:
        return self.word if call.read("Boolean", self.id) else None


class Extent(Parameter):
    """A rectangle in any CRS, which the engine takes in the input's."""

    def definition(self) -> Any:
        return QgsProcessingParameterExtent(self.id, self.label, optional=True)

    def prepare(self, call: Call) -> None:
        if call.has(self.id):
            call.kept[self.id] = call.read("Extent", self.id, call.source.sourceCrs())

    def text(self, call: Call) -> str | None:
        box = call.kept[self.id]
        return ",".join(map(repr, (box.xMinimum(), box.yMinimum(), box.xMaximum(), box.yMaximum())))


class Crs(Parameter):
    """A coordinate system."""

    def definition(self) -> Any:
        return QgsProcessingParameterCrs(self.id, self.label, optional=True)

    def prepare(self, call: Call) -> None:
        call.kept[self.id] = call.read("Crs", self.id)

    def text(self, call: Call) -> str | None:
        crs = call.kept[self.id]
        if not crs.isValid():
            if isinstance(given := call.parameters.get(self.id), str):
                raise QgsProcessingException(f"“{self.label}” is '{given}', which is not a CRS.")
            return None
        named = crs.authid().startswith("EPSG:")
        return str(crs.authid() if named else crs.toWkt(crs.WktVariant.WKT_PREFERRED))
