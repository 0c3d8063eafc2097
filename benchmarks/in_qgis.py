"""Time whole qgis_process runs of the plugin beside the built-in Heatmap, as a Markdown table.

python benchmarks/in_qgis.py PATH_TO_qgis_process [--rounds 5]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import zipfile
from functools import partial
from pathlib import Path

import geopandas
from timing import machine, median_seconds

import spatialkde

TOOLS = "spatialkde:heatmap", "qgis:heatmapkerneldensityestimation"


def with_plugin(program, folder):
    """Install the plugin in a scratch profile, and return a function that runs qgis_process."""
    package = Path(__file__).parent.parent / "qgis_plugin" / "package.py"
    subprocess.run([sys.executable, package, folder / "plugin.zip"], check=True)
    with zipfile.ZipFile(folder / "plugin.zip") as archive:
        archive.extractall(folder / "profiles" / "default" / "python" / "plugins")
    environment = os.environ | {
        "PATH": f"{Path(program).parent}{os.pathsep}{os.defpath}",  # QGIS must find its Python
        "QGIS_CUSTOM_CONFIG_PATH": str(folder),
        "QT_QPA_PLATFORM": "offscreen",
        "PROJ_NETWORK": "OFF",
        "SPATIALKDE_PYTHON": sys.executable,
    }

    def run(*arguments):
        subprocess.run([program, *arguments], env=environment, check=True, capture_output=True)

    run("plugins", "enable", "spatialkde_qgis")
    return run


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program")
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    print(machine())
    print("| Points | Plugin | Built-in | Ratio |\n|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        run = with_plugin(arguments.program, folder)
        for count, filtered in (
            (1_000_000, False),
            (1_000_000, True),
            (100_000, False),
            (10_000, False),
        ):
            frame, source = (
                spatialkde.datasets.synthetic_incidents(count, repeats=0),
                folder / "a.gpkg",
            )
            geopandas.GeoSeries.from_xy(frame.x, frame.y, crs=32616).to_file(source)
            options = [
                f"INPUT={source}{'|subset=fid > 1' * filtered}",
                "RADIUS=200",
                "PIXEL_SIZE=10",
            ]
            calls = [
                partial(run, "run", tool, "--", *options, f"OUTPUT={folder / 'a.tif'}")
                for tool in TOOLS
            ]
            ours, theirs = median_seconds(calls, arguments.rounds)
            work = f"{count:,}{', with a filter' * filtered}"
            print(f"| {work} | {ours:.2f} s | {theirs:.2f} s | {theirs / ours:.1f}× |", flush=True)
        (idle,) = median_seconds([partial(run, "help", TOOLS[1])], arguments.rounds)
        print(f"\nqgis_process takes {idle:.2f} s of each to start.")


if __name__ == "__main__":
    main()
