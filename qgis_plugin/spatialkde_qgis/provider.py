"""What QGIS loads: the plugin, and its provider of algorithms."""

from __future__ import annotations

from processing.core.ProcessingConfig import ProcessingConfig, Setting
from qgis.core import QgsApplication, QgsProcessingProvider
from qgis.PyQt.QtGui import QIcon

from .algorithm import EngineAlgorithm
from .engine import FOLDER, SETTING, SETTING_LABEL
from .install import SetUp
from .tools import TOOLS


class Plugin:
    """Adds the provider, in QGIS and in ``qgis_process``."""

    provider: Provider | None = None

    def initProcessing(self) -> None:
        if self.provider is None:
            self.provider = Provider()
            QgsApplication.processingRegistry().addProvider(self.provider)

    def initGui(self) -> None:
        self.initProcessing()

    def unload(self) -> None:
        if self.provider is not None:
            QgsApplication.processingRegistry().removeProvider(self.provider)
            self.provider = None


class Provider(QgsProcessingProvider):
    """The algorithms. None looks for the engine until it is run."""

    def id(self) -> str:
        return "spatialkde"

    def name(self) -> str:
        return "spatialkde"

    def icon(self) -> QIcon:
        return QIcon(str(FOLDER / "icon.svg"))

    def svgIconPath(self) -> str:
        return str(FOLDER / "icon.svg")

    def load(self) -> bool:
        ProcessingConfig.settingIcons[self.name()] = self.icon()
        setting = Setting(self.name(), SETTING, SETTING_LABEL, "", valuetype=Setting.FILE)
        ProcessingConfig.addSetting(setting)
        setting.read()
        self.refreshAlgorithms()
        return True

    def unload(self) -> None:
        ProcessingConfig.removeSetting(SETTING)

    def loadAlgorithms(self) -> None:
        for tool in TOOLS:
            self.addAlgorithm(EngineAlgorithm(tool))
        self.addAlgorithm(SetUp())

    def defaultRasterFileExtension(self) -> str:
        return "tif"

    def supportedOutputRasterLayerExtensions(self) -> list[str]:
        return ["tif", "tiff"]

    def supportedOutputRasterLayerFormatAndExtensions(self) -> list[tuple[str, str]]:
        return [("GTiff", "tif"), ("GTiff", "tiff")]  # which QGIS 4 asks instead
