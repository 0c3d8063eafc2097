"""How results look when QGIS loads them."""

from __future__ import annotations

from typing import Any, Callable, Dict

from qgis.core import (
    QgsBilinearRasterResampler,
    QgsCategorizedSymbolRenderer,
    QgsColorRampLegendNodeSettings,
    QgsColorRampShader,
    QgsFeatureRequest,
    QgsFillSymbol,
    QgsGradientColorRamp,
    QgsGradientStop,
    QgsPalLayerSettings,
    QgsProcessingLayerPostProcessorInterface,
    QgsRasterShader,
    QgsRendererCategory,
    QgsSimpleLineSymbolLayer,
    QgsSingleBandPseudoColorRenderer,
    QgsSingleSymbolRenderer,
    QgsTextFormat,
    QgsVectorLayerSimpleLabeling,
)
from qgis.PyQt import sip
from qgis.PyQt.QtGui import QColor

Style = Callable[[Any, Dict[str, Any]], None]
"""Styles a layer, given the engine's result."""

_OUTLINE = "#0b4f8a"
# Shares of the peak, with their colours as #AARRGGBB: the engine's own pictures' ramp.
_HEAT = {
    0: "#00f3f68a", 0.002: "#4cf1ed71", 0.01: "#91f4dd4f", 0.04: "#fdfbba1f",
    0.1: "#fff98b0b", 0.2: "#ffe45a31", 0.35: "#ffb73557", 0.5: "#ff8a226a",
    0.65: "#ff61136e", 0.8: "#ff390963", 1: "#ff0c0826",
}  # fmt: skip


class _Stylist(QgsProcessingLayerPostProcessorInterface):
    waiting: list[_Stylist] = []  # noqa: RUF012

    def __init__(self, style: Style, result: dict[str, Any]) -> None:
        super().__init__()
        self.style, self.result = style, result
        # QGIS does not keep the Python half alive.
        self.waiting[:] = [each for each in self.waiting if not sip.isdeleted(each)] + [self]

    def postProcessLayer(self, layer: Any, context: Any, feedback: Any) -> None:
        self.style(layer, self.result)
        layer.triggerRepaint()


def style_on_loading(
    context: Any, output: str, style: Style | None, result: dict[str, Any]
) -> None:
    """Have an output styled, if QGIS is to load it."""
    if style and context.willLoadLayerOnCompletion(output):
        context.layerToLoadOnCompletionDetails(output).setPostProcessor(_Stylist(style, result))


def heat(layer: Any, result: dict[str, Any]) -> None:
    """Ramp from clear at 0 to the true peak, which QGIS's own estimate would miss."""
    peak = result["peak"] or 1.0
    shader = QgsColorRampShader(0, peak, _ramp())
    item = QgsColorRampShader.ColorRampItem
    shader.setColorRampItemList(
        [
            item(peak * share, QColor(colour), _figure(peak * share))
            for share, colour in _HEAT.items()
        ]
    )
    legend = QgsColorRampLegendNodeSettings()
    legend.setMinimumLabel("0")
    legend.setMaximumLabel(f"{_figure(result['peak'])} {result['label']}")
    shader.setLegendSettings(legend)
    shading = QgsRasterShader(0, peak)
    shading.setRasterShaderFunction(shader)
    renderer = QgsSingleBandPseudoColorRenderer(layer.dataProvider(), 1, shading)
    renderer.setClassificationMin(0)
    renderer.setClassificationMax(peak)
    renderer.setOpacity(0.85)
    layer.setRenderer(renderer)
    if not result["coarse"]:  # a density is smooth between its cells, unless they are too coarse
        layer.resampleFilter().setZoomedInResampler(QgsBilinearRasterResampler())


def ranked_outlines(layer: Any, result: dict[str, Any]) -> None:
    """Outline each hotspot, over a white edge that shows on any heat, and label it by rank."""
    symbol = QgsFillSymbol.createSimple(
        {"style": "no", "outline_color": "white", "outline_width": "1"}
    )
    symbol.appendSymbolLayer(QgsSimpleLineSymbolLayer(QColor(_OUTLINE), 0.5))
    layer.setRenderer(QgsSingleSymbolRenderer(symbol))

    text = QgsTextFormat()
    font, halo = text.font(), text.buffer()
    font.setBold(True)
    halo.setEnabled(True)
    text.setFont(font)
    text.setBuffer(halo)
    text.setSize(11)
    text.setColor(QColor(_OUTLINE))
    labels = QgsPalLayerSettings()
    labels.fieldName, labels.priority = "rank", 10
    labels.setFormat(text)
    layer.setLabeling(QgsVectorLayerSimpleLabeling(labels))
    layer.setLabelsEnabled(True)
    layer.setDisplayExpression("'Hotspot ' || \"rank\"")


def bands(layer: Any, result: dict[str, Any]) -> None:
    """Fill each level in its own colour, with the higher ones on top."""
    rows = sorted(result["contours"], key=lambda row: -row["level"])
    categories = []
    for place, row in enumerate(rows):
        colour = _ramp().color(0.7 * 0.1 ** (place / max(len(rows) - 1, 1)))
        symbol = QgsFillSymbol.createSimple({"color": colour.name(), "outline_color": "white"})
        label = f"{row['mass']:.0%}: above {_figure(row['level'])} {result['label']}"
        categories.append(QgsRendererCategory(f"{row['mass'] * 1e4:.0f}", symbol, label))
    # By a rounded mass, since a format that stores text may change a number's last digits.
    renderer = QgsCategorizedSymbolRenderer('to_string(round("mass" * 10000))', categories)
    renderer.setOrderBy(QgsFeatureRequest.OrderBy([QgsFeatureRequest.OrderByClause("level")]))
    renderer.setOrderByEnabled(True)
    layer.setRenderer(renderer)
    layer.setOpacity(0.75)


def _ramp() -> Any:
    first, *stops, last = (QgsGradientStop(share, QColor(name)) for share, name in _HEAT.items())
    return QgsGradientColorRamp(first.color, last.color, False, stops)


def _figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
