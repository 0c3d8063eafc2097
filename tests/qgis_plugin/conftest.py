"""Real QGIS, with the built zip installed in a scratch profile.

SPATIALKDE_TEST_QGIS lists the prefixes to test, such as ``/usr``, and each must then work. Without
it, the tests use any QGIS that is on the path, and else skip.
"""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

HERE = Path(__file__).parent


def prefixes():
    if named := os.environ.get("SPATIALKDE_TEST_QGIS"):
        return named.split(os.pathsep)
    found = shutil.which("qgis_process")
    absent = pytest.param(None, marks=pytest.mark.skip("QGIS is not installed"))
    return [str(Path(found).resolve().parent.parent) if found else absent]


class Qgis:
    def __init__(self, prefix, plugin_zip, folder):
        self.prefix, self.profile = Path(prefix), folder / "profiles" / "default"
        with zipfile.ZipFile(plugin_zip) as archive:
            archive.extractall(self.profile / "python" / "plugins")
        python = self.prefix / "share" / "qgis" / "python"
        self.environment = os.environ | {
            "PATH": f"{self.prefix / 'bin'}{os.pathsep}{os.defpath}",
            "PYTHONPATH": f"{python}{os.pathsep}{python / 'plugins'}",
            "QGIS_PREFIX_PATH": str(prefix),
            "QGIS_CUSTOM_CONFIG_PATH": str(folder),
            "QT_QPA_PLATFORM": "offscreen",
            "PROJ_DATA": str(self.prefix / "share" / "proj"),
            "PROJ_NETWORK": "OFF",
            "SPATIALKDE_PYTHON": sys.executable,
        }
        self.environment.pop("VIRTUAL_ENV", None)
        self.process("plugins", "enable", "spatialkde_qgis").check_returncode()
        self._inside = subprocess.Popen(
            [self.prefix / "bin" / "python3", HERE / "inside" / "serve.py", self.profile],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=self.environment, text=True,
        )  # fmt: skip

    def process(self, *arguments, **environment):
        """Run qgis_process."""
        # Debian 12's wrapper script passes the program an option that it does not know.
        command = [max((self.prefix / "bin").glob("qgis_process*")), *map(str, arguments)]
        return subprocess.run(
            command, env=self.environment | environment, capture_output=True, text=True, timeout=900
        )

    def __getattr__(self, scenario):
        """Call a function of inside/scenarios.py, in QGIS's own Python."""

        def call(*arguments, **options):
            request = json.dumps([scenario, arguments, options], default=str)
            print(request, file=self._inside.stdin, flush=True)
            failure, answer = json.loads(self._inside.stdout.readline())
            assert not failure, answer
            return answer

        return call

    def close(self):
        self._inside.communicate(timeout=60)


@pytest.fixture(scope="session")
def plugin_zip(tmp_path_factory):
    path = tmp_path_factory.mktemp("plugin") / "spatialkde.zip"
    script = HERE.parent.parent / "qgis_plugin" / "package.py"
    subprocess.run([sys.executable, script, path], check=True)
    return path


@pytest.fixture(scope="session", params=prefixes())
def qgis(request, plugin_zip, tmp_path_factory):
    running = Qgis(request.param, plugin_zip, tmp_path_factory.mktemp("QGIS é"))
    yield running
    running.close()


@pytest.fixture
def points(gdf, tmp_path):
    gdf.to_file(tmp_path / "points.gpkg", VERSION="1.2")
    return tmp_path / "points.gpkg"
