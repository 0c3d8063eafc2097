"""Build the zip that QGIS's "Install from ZIP" takes: ``python qgis_plugin/package.py OUT.zip``."""

import argparse
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

PLUGIN = Path(__file__).resolve().parent / "spatialkde_qgis"
PROJECT = PLUGIN.parent.parent


def package(target: Path) -> None:
    """Zip the plugin with the licence, and with the wheel that its set-up step installs."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent) as folder:
        pip = [sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", folder]
        subprocess.run([*pip, str(PROJECT)], check=True)
        own = [path for kind in ("*.py", "*.svg", "*.txt") for path in sorted(PLUGIN.glob(kind))]
        draft = Path(folder, "draft.zip")
        with zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
            for path in [*own, PROJECT / "LICENSE", *Path(folder).glob("*.whl")]:
                archive.write(path, f"{PLUGIN.name}/{path.name}")
        draft.replace(target)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", metavar="OUT.zip", type=Path)
    package(parser.parse_args().target.resolve())
