import inspect
import json
import signal
import subprocess
import sys
from functools import partial

import pytest

from spatialkde import heatmap, open_surface
from spatialkde.cli import commands, run
from spatialkde.datasets import LONDON_CYCLE_HIRE, synthetic_incidents
from tests.reference import HOME, UTM, assert_same_map

BOUNDS = (*(HOME - 400).tolist(), *(HOME + 600).tolist())


@pytest.fixture(autouse=True)
def files(gdf, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    gdf.to_file("points.gpkg")
    gdf.get_coordinates().to_csv("points.csv", index=False)


def test_every_option_of_the_python_call_is_a_flag():
    flags = {option.name for option in commands.commands["heatmap"].params}
    assert set(inspect.signature(heatmap).parameters) - flags == {"points"}


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ([], {}),
        (["--radius", "0.2km", "--cell-size", "25"], {"radius": 200, "cell_size": 25}),
        (["--radius", "R ft", "--weights", "W"], {"radius": "r ft", "weights": "w"}),
        (["--radius", "arcgis", "--units", "ha"], {"radius": "arcgis", "units": "ha"}),
        (["--bandwidth", "90", "--kernel", "gaussian"], {"bandwidth": 90, "kernel": "gaussian"}),
        (["--bandwidth", "[90, 50]"], {"bandwidth": (90, 50)}),
        (
            ["--bandwidth", "[[9e4,3e4],[3e4,4e4]] ft"],
            {"bandwidth": ([[9e4, 3e4], [3e4, 4e4]], "ft")},
        ),
        (["--bounds", *map(str, BOUNDS)], {"bounds": BOUNDS}),
        (["--bounds=" + ",".join(map(str, BOUNDS))], {"bounds": BOUNDS}),
        (["--to-crs", "EPSG:4326", "--workers", "1", "--tolerance", "0"], {"to_crs": 4326}),
    ],
)
def test_flags_give_the_map_of_the_python_call(gdf, flags, options):
    assert run(["heatmap", "points.gpkg", "map.tif", *flags]) == 0
    assert_same_map(open_surface("map.tif"), gdf.kde.heatmap(**options))


def test_like_and_where(gdf):
    run(["heatmap", "points.csv", "all.tif", "--crs", str(UTM)])
    run(["heatmap", "points.gpkg", "some.tif", "--like", "all.tif", "--where", "w > 4"])
    assert_same_map(open_surface("some.tif"), gdf[gdf.w > 4].kde.heatmap(like=gdf.kde.heatmap()))


def test_the_program_maps_draws_and_describes(tmp_path):
    def program(*arguments):
        command = [sys.executable, "-m", "spatialkde", *arguments]
        return subprocess.run(command, capture_output=True, check=True, encoding="utf-8")

    made = program("heatmap", LONDON_CYCLE_HIRE, "map.tif", "--plot", "map.png")
    assert "all 742 used" in made.stdout
    assert (tmp_path / "map.png").read_bytes().startswith(b"\x89PNG")
    assert program("info", "map.tif").stdout.splitlines()[1:] == made.stdout.splitlines()[1:]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("points.csv old.tif --overwrite", "--crs 4326 for longitude"),
        ("points.gpkg old.tif", "Replace it with --overwrite,"),
        ("points.gpkg new.tif --plot old.png", "'old.png' exists"),
        ("points.gpkg old.tif --overwrite --plot old.gpkg", "--plot 'old.gpkg' must end in"),
        ("points.gpkg points.gpkg --overwrite", "must end in .tif"),
        ("absent.csv no/new.tif", "The folder 'no' does not exist"),
        ("points.gpkg old.tif --overwrite --cell-size 0.001", "Use --cell-size '0.5 m' or more"),
        ("points.gpkg old.tif --overwrite --crs 4326", "use --to-crs."),
        ("points.gpkg old.tif --overwrite --weights x=1", "--weights 'x=1' is not a column"),
        ("points.gpkg old.tif --overwrite --bandwidth [1,", "is not a distance"),
        ("points.gpkg old.tif --overwrite --workers many", "--workers"),
    ],
)
def test_an_error_is_one_clear_message_and_costs_no_file(tmp_path, capsys, arguments, message):
    for name in ("old.tif", "old.png"):
        (tmp_path / name).write_text("old")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert run(["heatmap", *arguments.split()]) != 0
    out, err = capsys.readouterr()
    assert out == ""
    assert message in err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_json_covers_progress_warnings_errors_and_the_result(tmp_path, capsys):
    with (tmp_path / "points.csv").open("a") as file:
        file.write("0,0\n")
    assert run(["heatmap", "points.csv", "map.tif", "--crs", f"EPSG:{UTM}", "--json"]) == 0
    out, err = capsys.readouterr()
    result, lines = json.loads(out), [json.loads(line) for line in err.splitlines()]
    assert (result["type"], result["rows"]) == ("result", {"used": 1000, "zero-zero": 1})
    assert [line["type"] for line in lines].count("warning") == 1
    assert lines[-1] == {"type": "progress", "stage": "writing", "percent": 100}

    assert run(["info", "map.tif", "--json"]) == 0
    assert json.loads(capsys.readouterr().out) == result
    for arguments in (["info", "points.csv"], ["heatmap", "--nonsense"]):
        assert run([*arguments, "--json"]) != 0
        assert json.loads(capsys.readouterr().err)["type"] == "error"


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize(
    ("stage", "sent"), [("heatmap", "SIGINT"), ("writing", "SIGTERM"), ("writing", "SIGKILL")]
)
def test_a_signal_leaves_the_old_file(tmp_path, stage, sent):
    synthetic_incidents(50_000).to_parquet("many.parquet")
    (tmp_path / "map.tif").write_text("old")
    flags = f"--crs {UTM} --radius 300 --cell-size 3 --overwrite --json".split()
    command = [sys.executable, "-m", "spatialkde", "heatmap", "many.parquet", "map.tif", *flags]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    # A shell's background job, as this run may be, hands down a SIGINT that is ignored.
    listening = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(command, preexec_fn=listening, **pipes) as child:
        next(line for line in child.stderr if json.loads(line)["stage"] == stage)
        child.send_signal(getattr(signal, sent))
        out, err = child.communicate()
    assert (child.returncode != 0, out, (tmp_path / "map.tif").read_text()) == (True, "", "old")
    if sent != "SIGKILL":
        assert "Interrupted" in err
        assert not list(tmp_path.glob(".spatialkde*"))
