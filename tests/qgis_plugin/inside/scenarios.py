"""What the tests do inside QGIS. Each returns plain values for them to judge."""

import contextlib
import os
import time
from pathlib import Path
from unittest import mock

import processing
from processing.core.ProcessingConfig import ProcessingConfig
from qgis import core, utils
from qgis.gui import QgsMapCanvas
from qgis.PyQt.QtCore import QSize, QVariant
from qgis.PyQt.QtGui import QColor
from qgis.PyQt.QtWidgets import QMainWindow

PROJECT = core.QgsProject.instance()


class Log(core.QgsProcessingFeedback):
    def __init__(self, cancel_at=None):
        super().__init__()
        self.warnings, self.steps, self.cancelled = [], [], None
        self.progressChanged.connect(lambda percent: self.moved(percent, cancel_at))

    def moved(self, percent, cancel_at):
        self.steps.append(percent)
        if cancel_at is not None and percent >= cancel_at and not self.cancelled:
            self.cancelled = time.monotonic()
            self.cancel()

    def pushWarning(self, text):
        self.warnings.append(text)


def run(name, environment=None, cancel_at=None, **parameters):
    log, outputs, error = Log(cancel_at), None, None
    algorithm = f"spatialkde:{name}" if isinstance(name, str) and ":" not in name else name
    with mock.patch.dict(os.environ, environment or {}):
        try:
            outputs = processing.run(algorithm, parameters, feedback=log)
        except core.QgsProcessingException as failure:
            error = str(failure)
    return {
        "outputs": outputs,
        "error": error,
        "warnings": log.warnings,
        "steps": log.steps,
        "log": log.textLog().replace("\N{NO-BREAK SPACE}", " "),
        "seconds_to_stop": log.cancelled and time.monotonic() - log.cancelled,
        "children": "".join(
            path.read_text() for path in Path("/proc/self/task").glob("*/children")
        ),
    }


def run_changed(change, path, tool="heatmap", **parameters):
    """Map a layer after one of the things that users do to layers."""
    layer = source = core.QgsVectorLayer(path, "Thefts: 2020/21", "ogr")
    PROJECT.addMapLayer(layer)
    if change in ("selection", "unused selection"):
        layer.selectByExpression("w > 2")
        source = core.QgsProcessingFeatureSourceDefinition(layer.id(), change == "selection")
    elif change == "limit":
        source = core.QgsProcessingFeatureSourceDefinition(layer.id(), False, 300)
    elif change in ("filter", "empty"):
        layer.setSubsetString("w > 2" if change == "filter" else "w < 0")
    elif change == "edits":
        layer.startEditing()
        layer.deleteFeatures([each.id() for each in layer.getFeatures("w <= 2")])
    elif change == "memory":
        source = layer.materialize(core.QgsFeatureRequest().setFilterExpression("w > 2"))
    elif change == "virtual field":
        layer.addExpressionField("2 * w", core.QgsField("twice", QVariant.Double))
    elif change in ("crs", "no crs"):
        layer.setCrs(core.QgsCoordinateReferenceSystem("EPSG:32617" if change == "crs" else ""))
    elif change == "by feature":
        parameters["RADIUS"] = core.QgsProperty.fromField("r")
    elif change == "expression":
        parameters["RADIUS"] = core.QgsProperty.fromExpression("2 * 100")
    elif change == "text":
        source = core.QgsVectorLayer(
            f"{Path(path).as_uri()}?xField=x&yField=y&crs=EPSG:32616", "text", "delimitedtext"
        )
    try:
        return run(tool, INPUT=source, **parameters)
    finally:
        layer.rollBack()


def run_with_setting(python, **parameters):
    ProcessingConfig.setSettingValue("SPATIALKDE_PYTHON", python)
    try:
        return run("bandwidth", {"SPATIALKDE_PYTHON": ""}, **parameters)
    finally:
        ProcessingConfig.setSettingValue("SPATIALKDE_PYTHON", "")


def set_up_without_python(uv):
    with contextlib.ExitStack() as stack:
        stack.enter_context(mock.patch("spatialkde_qgis.install.candidates", return_value=[]))
        stack.enter_context(mock.patch("spatialkde_qgis.install.find_uv", return_value=uv))
        return run("setup")


def in_a_model(path):
    """Save a model that chooses a radius, maps with it, and traces the map."""
    model, source = (
        core.QgsProcessingModelAlgorithm("chain"),
        core.QgsProcessingModelChildParameterSource,
    )
    model.addModelParameter(
        core.QgsProcessingParameterFeatureSource("points"),
        core.QgsProcessingModelParameter("points"),
    )
    points = source.fromModelParameter("points")
    for name, inputs in {
        "bandwidth": {"INPUT": points, "METHOD": source.fromStaticValue([1])},
        "heatmap": {"INPUT": points, "RADIUS": source.fromChildOutput("bandwidth", "RADIUS")},
        "contours": {"INPUT": source.fromChildOutput("heatmap", "OUTPUT")},
    }.items():
        step = core.QgsProcessingModelChildAlgorithm(f"spatialkde:{name}")
        step.setChildId(name)
        for key, value in inputs.items():
            step.addParameterSources(key, [value])
        if name == "contours":
            output = core.QgsProcessingModelOutput("areas")
            output.setChildId(name)
            output.setChildOutputName("OUTPUT")
            step.setModelOutputs({"areas": output})
        model.addChildAlgorithm(step)
    model.updateDestinationParameters()
    assert model.toFile(path)


def run_model(path, points, output):
    model = core.QgsProcessingModelAlgorithm()
    assert model.fromFile(path)
    (destination,) = model.destinationParameterDefinitions()
    return run(model, points=points, **{destination.name(): output})


def in_a_batch(name, rows):
    """Fill the batch dialog's table, and run what it reads back."""
    from processing.gui.BatchAlgorithmDialog import BatchAlgorithmDialog

    algorithm = core.QgsApplication.processingRegistry().createAlgorithmById(f"spatialkde:{name}")
    window, canvas = QMainWindow(), QgsMapCanvas()
    interface = mock.Mock(
        mainWindow=lambda: window, mapCanvas=lambda: canvas, activeLayer=lambda: None
    )
    with contextlib.ExitStack() as stack:
        for module in "BatchPanel", "BatchAlgorithmDialog", "wrappers":
            stack.enter_context(
                mock.patch(f"processing.gui.{module}.iface", interface, create=True)
            )
        panel = (dialog := BatchAlgorithmDialog(algorithm)).mainWidget()
        context, found = core.QgsProcessingContext(), []
        for number, row in enumerate(rows):
            if number >= panel.batchRowCount():
                panel.addRow()
            for key, value in row.items():
                column = panel.parameter_to_column[key]
                if key == "OUTPUT":
                    panel.tblParameters.cellWidget(number + 1, column).setValue(value)
                else:
                    panel.wrappers[number][column].setParameterValue(value, context)
            extra = {"context": context} if core.Qgis.QGIS_VERSION_INT >= 33000 else {}
            parameters, sound = panel.parametersForRow(row=number, warnOnInvalid=False, **extra)
            assert sound
            found.append(run(name, **parameters))
        dialog.deleteLater()
    return found


def loaded(name, picture, **parameters):
    """Run as the dialog does, and draw the layer that arrives."""
    processing.runAndLoadResults(f"spatialkde:{name}", dict(parameters, OUTPUT="TEMPORARY_OUTPUT"))
    (layer,) = PROJECT.mapLayers().values()
    settings = core.QgsMapSettings()
    settings.setLayers([layer])
    settings.setDestinationCrs(layer.crs())
    settings.setExtent(layer.extent())
    settings.setOutputSize(QSize(400, 400))
    settings.setBackgroundColor(QColor(0, 0, 0, 0))
    job = core.QgsMapRendererSequentialJob(settings)
    job.start()
    job.waitForFinished()
    job.renderedImage().save(picture)
    labels = job.takeLabelingResults().labelsWithinRect(settings.visibleExtent())
    renderer, found = layer.renderer(), {"labels": sorted(each.labelText for each in labels)}
    if name == "heatmap":
        shader = renderer.shader().rasterShaderFunction()
        found["top"] = shader.colorRampItemList()[-1].value
        found["legend"] = [shader.legendSettings().maximumLabel()]
    else:
        found["legend"] = [each.label() for each in renderer.legendSymbolItems()]
    return found


def described():
    provider = core.QgsApplication.processingRegistry().providerById("spatialkde")
    return {
        each.name(): {
            "help": each.shortHelpString(),
            "parameters": {p.name(): p.help() for p in each.parameterDefinitions()},
        }
        for each in provider.algorithms()
    }


def reloaded():
    assert utils.unloadPlugin("spatialkde_qgis")
    gone = core.QgsApplication.processingRegistry().providerById("spatialkde") is None
    assert utils.loadPlugin("spatialkde_qgis")
    assert utils.startProcessingPlugin("spatialkde_qgis")
    return gone, sorted(described())
