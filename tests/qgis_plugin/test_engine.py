"""Finding the engine, and setting it up."""

import sys
from pathlib import Path

import pytest

from spatialkde import open_surface
from tests.reference import assert_same_map

PRIVATE = {"SPATIALKDE_PYTHON": ""}


def program(folder, code):
    path = folder / "fake"
    path.write_text(f"#!{sys.executable}\nimport sys\n{code}\n")
    path.chmod(0o755)
    return path


def test_qgis_s_own_surroundings_do_not_reach_the_engine(qgis, gdf, tmp_path):
    poison = tmp_path / "poison"
    poison.mkdir()
    for name in "proj.db", "numpy.py", "gdal_x.so":
        (poison / name).write_text("not this")
    names = "PYTHONHOME", "PYTHONPATH", "PROJ_DATA", "PROJ_LIB", "GDAL_DATA", "GDAL_DRIVER_PATH"
    gdf.to_crs(4326).to_file(source := tmp_path / "a.gpkg", VERSION="1.2")
    found = qgis.run(
        "heatmap", dict.fromkeys(names, str(poison)), INPUT=source, OUTPUT=tmp_path / "a.tif"
    )
    assert found["error"] is None
    assert_same_map(open_surface(tmp_path / "a.tif"), gdf.to_crs(4326).kde.heatmap())


@pytest.mark.parametrize(
    ("code", "words"),
    [
        (None, "cannot be started"),
        ("sys.exit('No module named spatialkde')", "No module named spatialkde"),
        ("print('spatialkde, version 0.1.0')", "version 0.1.0, which is too old"),
        (
            "print('spatialkde, version 9.0.0' if '--version' in sys.argv else "
            """'{"type": "result", "spatialkde_version": "9.0.0"}')""",
            "version 9.0.0, which is too new",
        ),
    ],
)
def test_an_unfit_engine_gets_one_message_that_says_what_to_do(qgis, points, tmp_path, code, words):
    python = program(tmp_path, code) if code else tmp_path / "nowhere"
    error = qgis.run("bandwidth", {"SPATIALKDE_PYTHON": str(python)}, INPUT=points)["error"]
    assert words in error
    assert "SPATIALKDE_PYTHON" in error
    assert "“Set up the engine”" in error


def test_the_setting_names_a_python(qgis, gdf, points, tmp_path):
    found = qgis.run_with_setting(sys.executable, INPUT=points)
    assert found["outputs"]["RADIUS"] == gdf.kde.heatmap().radius
    assert "Providers ▸ spatialkde" in qgis.run_with_setting(tmp_path, INPUT=points)["error"]


def test_without_a_python_it_tries_uv_and_else_says_what_to_install(qgis, tmp_path):
    assert "Install Python from python.org" in qgis.set_up_without_python(None)["error"]
    uv = program(tmp_path, "print(*sys.argv[1:]); sys.exit(sys.argv[1] == 'pip')")
    found = qgis.set_up_without_python(uv)
    assert "venv --no-project --python >=3.11" in found["log"]
    assert found["error"].startswith("Downloading the libraries failed: pip install --python")
    assert not list((qgis.profile / "spatialkde").glob("draft*"))


def test_setting_up_takes_one_step(qgis, gdf, points, tmp_path):
    heatmap = "run", "spatialkde:heatmap", "--", f"INPUT={points}", f"OUTPUT={tmp_path / 'a.tif'}"
    missing = qgis.process(*heatmap, **PRIVATE)
    assert missing.returncode
    assert "The engine is not set up yet" in missing.stdout + missing.stderr

    packages = sorted(qgis.prefix.glob("lib/python3*/*-packages/*"))
    done = qgis.process("run", "spatialkde:setup", **PRIVATE)
    assert done.returncode == 0, done.stdout + done.stderr
    assert sorted(qgis.prefix.glob("lib/python3*/*-packages/*")) == packages
    assert qgis.process(*heatmap, **PRIVATE).returncode == 0
    assert_same_map(open_surface(tmp_path / "a.tif"), gdf.kde.heatmap(), 1e-9)

    # A second set-up that is cancelled, or cannot download, leaves the first.
    assert qgis.run("setup", cancel_at=10)["error"] is None
    offline = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(tmp_path)}
    assert "can reach PyPI" in qgis.run("setup", offline)["error"]
    assert [Path(each).name for each in (qgis.profile / "spatialkde").iterdir()] == ["engine"]
    assert qgis.run("bandwidth", PRIVATE, INPUT=points)["error"] is None
