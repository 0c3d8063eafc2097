"""Parameters that are layers and fields, and how their data reach the engine."""

from __future__ import annotations

import itertools
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from qgis.core import (
    QgsFeatureRequest,
    QgsFeatureSink,
    QgsField,
    QgsFields,
    QgsProcessing,
    QgsProcessingException,
    QgsProcessingFeatureSource,
    QgsProcessingFeatureSourceDefinition,
    QgsProcessingParameterFeatureSource,
    QgsProcessingParameterField,
    QgsProcessingParameterRasterLayer,
    QgsProviderRegistry,
    QgsVectorFileWriter,
)

from .child import stop_if_cancelled
from .parameters import Call, Choice, Parameter, with_unit

_PLAIN_FORMATS = (".gpkg", ".shp", ".fgb", ".geojson")
_PLAIN_NAME = re.compile(r"(?!fid$|ogc_fid$)[a-z_]\w*", re.ASCII | re.IGNORECASE)
_BATCH = 500  # features
_EXPORT_SHARE = 70  # percent of the bar; handing features over takes longer than mapping them


class Points(Parameter):
    """A layer of points, as QGIS sees it.

    An export carries a selection, filters, edits, virtual fields and a CRS override, but takes
    several times as long as the map. So a file that has none of those is read where it is.
    """

    def definition(self) -> Any:
        kinds = [QgsProcessing.SourceType.TypeVectorPoint]
        return QgsProcessingParameterFeatureSource(self.id, self.label, kinds)

    def prepare(self, call: Call) -> None:
        call.source = source = call.read("Source", self.id)
        if source is None:
            raise QgsProcessingException(
                call.algorithm.invalidSourceError(call.parameters, self.id)
            )
        if not source.sourceCrs().isValid():
            raise QgsProcessingException(
                f"The layer '{source.sourceName()}' has no CRS, so its distances are unknown. Set "
                "one under Layer Properties ▸ Source."
            )
        value = call.parameters[self.id]
        defined = isinstance(value, QgsProcessingFeatureSourceDefinition)
        whole = {self.id: value.source if defined else value}
        layer = call.algorithm.parameterAsVectorLayer(whole, self.id, call.context)
        narrowed = defined and _narrowed(value)
        call.kept[self.id] = _plain_file(layer) if layer and not narrowed else None
        call.file = Path(layer.source().partition("|")[0]) if layer else None

    def arguments(self, call: Call) -> list[str]:
        if file := call.kept[self.id]:
            path, layer, stored = file
            if all(name in stored and _PLAIN_NAME.fullmatch(name) for name in call.columns):
                return [path, f"--layer={layer}"]
        name = re.sub(r"[^\w -]", "_", call.source.sourceName())[:50].strip() or "points"
        return [str(_export(call, call.scratch() / f"{name}.gpkg"))]


def _narrowed(value: Any) -> bool:
    """Say whether a source's definition asks for only some of a layer's features."""
    return bool(
        value.selectedFeaturesOnly
        or value.featureLimit != -1
        or getattr(value, "filterExpression", "")  # from QGIS 3.32
    )


def _plain_file(layer: Any) -> tuple[str, str, list[str]] | None:
    """Return a layer's path, name and stored fields, if its file alone says all that QGIS does."""
    provider = layer.dataProvider()
    if layer.providerType() != "ogr" or layer.isEditable() or layer.subsetString():
        return None
    path, *options = layer.source().split("|")
    if not (
        path.lower().endswith(_PLAIN_FORMATS)
        and Path(path).is_file()
        and not set(path) & set("!;#?")  # which the engine's reader takes for parts of a URL
        and all(name.isascii() for name in provider.fields().names())  # or it may misdecode them
        and all(option.lower().startswith(("layername=", "layerid=")) for option in options)
        and layer.crs() == provider.crs()
    ):
        return None
    found = QgsProviderRegistry.instance().providerMetadata("ogr").querySublayers(layer.source())
    if len(found) != 1:
        return None
    return str(Path(path).absolute()), found[0].name(), provider.fields().names()


def _export(call: Call, path: Path) -> Path:
    """Write the features to a GeoPackage, with only the fields that are used."""
    source, feedback, fields = call.source, call.feedback, QgsFields()
    feedback.setProgressText("Reading the features")
    positions = [source.fields().indexOf(name) for name in call.columns]
    for position, column in zip(positions, call.columns.values()):
        fields.append(QgsField(column, source.fields()[position].type()))
    options = QgsVectorFileWriter.SaveVectorOptions()
    options.driverName, options.layerName, options.fileEncoding = "GPKG", "points", "UTF-8"
    options.layerOptions = ["SPATIAL_INDEX=NO", "FID=spatialkde_id", "GEOMETRY_NAME=spatialkde_at"]
    writer = QgsVectorFileWriter.create(
        str(path), fields, source.wkbType(), source.sourceCrs(), call.context.transformContext(),
        options,
    )  # fmt: skip
    # The engine accounts for each empty or impossible point, so QGIS must not drop any.
    unchecked = QgsProcessingFeatureSource.Flag.FlagSkipGeometryValidityChecks
    features = source.getFeatures(QgsFeatureRequest().setSubsetOfAttributes(positions), unchecked)
    total, count, quickly = max(source.featureCount(), 1), 0, QgsFeatureSink.Flag.FastInsert
    try:
        while batch := list(itertools.islice(features, _BATCH)):
            for feature in batch if positions else ():
                feature.setAttributes([feature.attribute(position) for position in positions])
            if writer.hasError() or not writer.addFeatures(batch, quickly):
                raise QgsProcessingException(f"Could not read the layer: {writer.errorMessage()}")
            count += len(batch)
            feedback.setProgress(_EXPORT_SHARE * min(count / total, 1))
            stop_if_cancelled(feedback)
    finally:
        del writer  # which closes the file
    if not count:
        raise QgsProcessingException(
            f"The layer '{source.sourceName()}' has no features to map. Check it, and any filter "
            "or selection on it."
        )
    return path


@dataclass(frozen=True)
class Field(Parameter):
    """A numeric field of the points, which holds distances if it has a `unit`."""

    unit: Choice | None = None

    def definition(self) -> Any:
        numeric = QgsProcessingParameterField.DataType.Numeric
        return QgsProcessingParameterField(self.id, self.label, None, "INPUT", numeric, False, True)

    def prepare(self, call: Call) -> None:
        if not call.has(self.id):
            return
        fields, asked = call.source.fields(), call.read("String", self.id)
        if (position := fields.lookupField(asked)) < 0:
            raise QgsProcessingException(
                f"“{self.label}” is '{asked}', which is not a field of the layer. Choose from: "
                f"{', '.join(map(repr, fields.names()))}."
            )
        name = call.kept[self.id] = fields[position].name()
        # The engine would take a field that is named "200" for a distance.
        call.columns[name] = name if name[:1].isalpha() or name[:1] == "_" else f"field {name}"

    def text(self, call: Call) -> str | None:
        return with_unit(call.columns[call.kept[self.id]], self.unit, call)


class Map(Parameter):
    """A raster that the engine made."""

    def definition(self) -> Any:
        return QgsProcessingParameterRasterLayer(self.id, self.label)

    def prepare(self, call: Call) -> None:
        layer = call.read("RasterLayer", self.id)
        if layer is None:
            raise QgsProcessingException(
                call.algorithm.invalidRasterError(call.parameters, self.id)
            )
        if not Path(layer.source()).is_file():
            raise QgsProcessingException(
                f"The layer '{layer.name()}' is not a file. Choose one that “Heatmap” made."
            )
        if layer.crs() != layer.dataProvider().crs():
            raise QgsProcessingException(
                f"The layer '{layer.name()}' was given another CRS than its file's, in which its "
                "densities would not hold. Set the points' CRS, and make the heatmap again."
            )
        call.kept[self.id] = str(Path(layer.source()).absolute())

    def arguments(self, call: Call) -> list[str]:
        return [call.kept[self.id]]
