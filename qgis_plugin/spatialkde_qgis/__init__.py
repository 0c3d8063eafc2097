"""spatialkde in QGIS's Processing toolbox.

It imports only QGIS and the standard library, and runs the command line as a child process. It
must run on the Python of any QGIS from 3.22, which may be as old as 3.8.
"""

from typing import Any


def classFactory(iface: Any) -> Any:
    """Return the plugin, as QGIS asks."""
    from .provider import Plugin

    return Plugin()
