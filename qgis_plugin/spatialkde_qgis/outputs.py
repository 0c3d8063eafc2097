"""Parameters that are results. The engine writes in scratch folders, so Cancel leaves nothing."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from qgis.core import (
    QgsFeatureSink,
    QgsFields,
    QgsProcessing,
    QgsProcessingException,
    QgsProcessingOutputNumber,
    QgsProcessingParameterFeatureSink,
    QgsProcessingParameterFileDestination,
    QgsProcessingParameterRasterDestination,
    QgsVectorLayer,
)

from .parameters import Call, Parameter
from .styles import Style, style_on_loading


@dataclass(frozen=True)
class File(Parameter):
    """A file that is made beside its place, and then moved there."""

    def target(self, call: Call) -> str:
        """Return where it goes, or nothing if it is not wanted."""
        return str(call.read("FileOutput", self.id))

    def arguments(self, call: Call) -> list[str]:
        if not (name := self.target(call)):
            return []
        target = Path(name).resolve()
        if not target.parent.is_dir():
            raise QgsProcessingException(f"The folder '{target.parent}' does not exist. Create it.")
        draft = call.scratch(target.parent) / target.name
        call.kept[self.id] = name, draft, target
        return [f"{self.flag}={draft}" if self.flag else str(draft)]

    def collect(self, call: Call, result: dict[str, Any]) -> dict[str, Any]:
        if self.id not in call.kept:
            return {}
        name, draft, target = call.kept[self.id]
        draft.replace(target)
        return {self.id: name}


class Page(File):
    """A web page, if the user asks for one."""

    def definition(self) -> Any:
        kind = "HTML files (*.html)"
        return QgsProcessingParameterFileDestination(self.id, self.label, kind, None, True, False)


@dataclass(frozen=True)
class Raster(File):
    """A GeoTIFF, which is loaded in a `style`."""

    style: Style | None = None

    def definition(self) -> Any:
        return QgsProcessingParameterRasterDestination(self.id, self.label)

    def target(self, call: Call) -> str:
        name = str(call.read("OutputLayer", self.id))
        if not name.lower().endswith((".tif", ".tiff")):
            raise QgsProcessingException(f"The map is a GeoTIFF, so '{name}' must end in .tif.")
        return name

    def collect(self, call: Call, result: dict[str, Any]) -> dict[str, Any]:
        outputs = super().collect(call, result)
        for ending in ".aux.xml", ".ovr":  # QGIS would show the earlier map's statistics
            Path(outputs[self.id] + ending).unlink(missing_ok=True)
        style_on_loading(call.context, outputs[self.id], self.style, result)
        return outputs


@dataclass(frozen=True)
class Polygons(Parameter):
    """Features for any of QGIS's destinations, which are loaded in a `style`."""

    style: Style | None = None

    def definition(self) -> Any:
        kind = QgsProcessing.SourceType.TypeVectorPolygon
        return QgsProcessingParameterFeatureSink(self.id, self.label, kind)

    def arguments(self, call: Call) -> list[str]:
        given: Any = call.parameters.get(self.id)
        name = given.sink.staticValue() if hasattr(given, "sink") else given
        with contextlib.suppress(OSError):  # either may be no file
            if call.file and call.file.samefile(str(name)):
                raise QgsProcessingException(f"'{name}' holds the points. Choose another file.")
        call.kept[self.id] = str(call.scratch() / "polygons.gpkg")
        return [call.kept[self.id]]

    def collect(self, call: Call, result: dict[str, Any]) -> dict[str, Any]:
        made, fields = QgsVectorLayer(call.kept[self.id], "", "ogr"), QgsFields()
        for field in list(made.fields())[1:]:  # the first is the GeoPackage's own id
            fields.append(field)
        sink, destination = call.read("Sink", self.id, fields, made.wkbType(), made.crs())
        if sink is None:
            raise QgsProcessingException(call.algorithm.invalidSinkError(call.parameters, self.id))
        for feature in made.getFeatures():
            values = feature.attributes()[1:]
            feature.setFields(fields)
            feature.setAttributes(values)
            if not sink.addFeature(feature, QgsFeatureSink.Flag.FastInsert):
                raise QgsProcessingException(f"Could not write '{destination}': {sink.lastError()}")
        style_on_loading(call.context, destination, self.style, result)
        return {self.id: destination}


@dataclass(frozen=True)
class Figure(Parameter):
    """A number that is picked `out_of` the result, for a model's later steps."""

    out_of: Callable[[dict[str, Any]], float] | None = None

    def declare(self, algorithm: Any) -> None:
        algorithm.addOutput(QgsProcessingOutputNumber(self.id, self.label))

    def collect(self, call: Call, result: dict[str, Any]) -> dict[str, Any]:
        assert self.out_of is not None
        return {self.id: self.out_of(result)}
