"""Load the plugin as QGIS does, and run the scenario that each line of input names."""

import json
import os
import sys
import traceback

from qgis import utils
from qgis.core import QgsApplication, QgsProject
from qgis.PyQt.QtCore import QSettings

answers = os.fdopen(os.dup(1), "w")
os.dup2(2, 1)  # whatever else is printed
profile = sys.argv[1]
QSettings.setDefaultFormat(QSettings.Format.IniFormat)
QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, profile)
application = QgsApplication([], True, profile)
application.initQgis()

from processing.core.Processing import Processing  # noqa: E402

Processing.initialize()
utils.plugin_paths = [f"{profile}/python/plugins"]
sys.path.insert(0, utils.plugin_paths[0])
utils.updateAvailablePlugins()
assert utils.loadPlugin("spatialkde_qgis")
assert utils.startProcessingPlugin("spatialkde_qgis")

import scenarios  # noqa: E402

for line in sys.stdin:
    name, arguments, options = json.loads(line)
    try:
        answer = False, getattr(scenarios, name)(*arguments, **options)
    except Exception:
        answer = True, traceback.format_exc()
    QgsProject.instance().clear()
    print(json.dumps(answer, default=str), file=answers, flush=True)
os._exit(0)
