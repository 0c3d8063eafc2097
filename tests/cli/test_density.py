import csv
import inspect
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from spatialkde import KDE, Fourier
from spatialkde.cli import commands, run
from tests.reference import UTM, assert_close, clusters


@pytest.fixture(autouse=True)
def df(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = pd.DataFrame(np.abs(clusters(120, 2)).round(4), columns=["a", "b"])
    frame = frame.assign(w=np.arange(120) % 5, kind=["=1+1", "007", "007"] * 40)
    frame["when"] = pd.Timestamp("2024-03-01") + pd.to_timedelta(np.arange(120) ** 2, unit="h")
    frame.to_csv("in.csv", index=False)
    frame.to_parquet("in.parquet")
    return frame


def density(*flags, source="in.csv"):
    assert run(["density", source, "out.parquet", "--overwrite", *flags]) == 0
    return pd.read_parquet("out.parquet")


def test_every_option_of_the_estimators_is_a_flag():
    flags = {option.name for option in commands.commands["density"].params}
    assert {*inspect.signature(KDE).parameters, *inspect.signature(Fourier).parameters} - flags == {
        "data"
    }


@pytest.mark.parametrize("source", ["in.csv", "in.parquet"])
@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("--columns a", {"columns": "a"}),
        ("--columns a --support 0 inf --size 9", {"columns": "a", "support": (0, None), "size": 9}),
        (
            "--columns a --support 0, --adaptive",
            {"columns": "a", "support": (0, None), "adaptive": True},
        ),
        (
            "--columns a --bounds -1 2 --radius 1 --kernel cosine",
            {"columns": "a", "bounds": (-1, 2), "radius": 1, "kernel": "cosine"},
        ),
        (
            "--columns a,b --bandwidth 1,2 --size 9,8 --period b=3",
            {"columns": ["a", "b"], "bandwidth": [1, 2], "size": [9, 8], "period": [None, 3]},
        ),
        (
            "--columns a --columns b --bandwidth [[2,1],[1,2]] --size 9",
            {"columns": ["a", "b"], "bandwidth": [[2, 1], [1, 2]], "size": 9},
        ),
        (
            "--columns a --by kind --weights w --total share",
            {"columns": "a", "by": "kind", "weights": "w", "total": "share"},
        ),
        (
            "--columns when --bandwidth 12h --period 7D",
            {"columns": "when", "bandwidth": "12h", "period": "7D"},
        ),
        (
            "--columns a --method fourier --cutoff 3",
            {"columns": "a", "method": "fourier", "cutoff": 3},
        ),
    ],
)
def test_the_table_is_the_accessors_grid(df, source, flags, options):
    expected = df.kde.grid(**options).reset_index()
    pd.testing.assert_frame_equal(
        density(*flags.split(), source=source), expected, check_dtype=False
    )


def test_rows_come_back_whole_with_their_densities(df):
    table = density("--columns", "A", "--per-row", "--log", "--leave-one-out", "--where", "w > 0")
    kept = df[df.w > 0]
    assert table.a.tolist() == kept.a.tolist()
    assert (list(table), table.kind.tolist()) == ([*df, "log_density"], kept.kind.tolist())
    assert table.log_density.tolist() == pytest.approx(
        kept.a.kde.density(log=True, leave_one_out=True).tolist()
    )


def test_points_are_found_and_have_ground_units(gdf):
    gdf.to_crs(4326).to_file("points.gpkg")
    gdf.get_coordinates().to_csv("points.csv", index=False)
    expected = gdf.kde.density(radius=300).to_numpy()
    for source, flags in ("points.gpkg", []), ("points.csv", ["--crs", str(UTM)]):
        table = density("--per-row", "--radius", "0.3km", *flags, source=source)
        assert_close(table.density.to_numpy(), expected, 1e-5)
    assert list(density("--per-row", source="points.gpkg")) == [
        "w",
        "r",
        "geometry.x",
        "geometry.y",
        "density",
    ]


@pytest.mark.parametrize(
    "text",
    [
        "x\n1.5\n2\n4.25\n\n",
        "\ufeffx\r\n1,5\r\n2\r\n4,25\r\n",
        ",x\n0,1.5\n1,2\n2,4.25\n",
        "Lengths of things\n\nx;\n1,5;\n2;\n4,25;\n",
    ],
)
def test_one_column_as_people_save_it(text):
    Path("one.csv").write_text(text, "utf-8", newline="")
    flags = ["--columns", "x"] * text.startswith("Lengths")
    assert (
        density(*flags, source="one.csv").density.tolist()
        == KDE([1.5, 2, 4.25]).grid().values.tolist()
    )


def test_clock_times_and_changing_offsets():
    Path("t.csv").write_text(
        "at,when\n09:00,2024-01-05T09:00+01:00\n9:00:00,2024-07-05T09:00+02:00\n"
    )
    for name in "at", "when":
        table = density(
            "--columns",
            name,
            "--period",
            "1D",
            "--bandwidth",
            "9min",
            "--size",
            "25",
            source="t.csv",
        )
        assert table.density.argmax() == 9
        assert table.density[[8, 10]].max() < 1e-6


def test_text_stays_text_in_a_spreadsheet(df):
    df.assign(note="-5", **{"=x": "@home"}).to_csv("in.csv", index=False)
    assert run(["density", "in.csv", "out.csv", "--columns", "a", "--per-row"]) == 0
    header, first = list(csv.reader(Path("out.csv").read_text().splitlines()))[:2]
    assert (header[-2], first[3], first[5:7]) == ("'=x", "'=1+1", ["-5", "'@home"])


def test_json_and_a_plot(df, capsys):
    df.assign(a=df.a.mask(df.index == 0)).to_csv("in.csv", index=False)
    density("--columns", "a", "--by", "kind", "--json", "--plot", "out.png", "--kind", "violin")
    out, err = capsys.readouterr()
    result, notes = json.loads(out), [json.loads(line) for line in err.splitlines()]
    assert result["rows"] == {"used": 119, "missing-value": 1}
    assert [fit["group"] for fit in result["fits"]] == ["007", "=1+1"]
    assert [note["type"] for note in notes].count("warning") == 1
    assert notes[-1]["percent"] == 100
    assert Path("out.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("text", "flags", "cause"),
    [
        (None, "", "'kind' holds text, such as '=1+1'"),
        (None, "--columns c", "not a column"),
        (None, "--columns a --support 1,2", "outside --support"),
        (None, "--columns a --log", "--log needs --per-row"),
        (None, "--columns a --cutoff 2", "--cutoff is not an option of --method 'kde'"),
        (None, "--columns when --bandwidth 2", "with its unit"),
        (None, "--columns a,b,w --plot p.png --size 3", "Contours take two"),
        ("k,X,Y\na,1,2\n", "", "EPSG code with --crs"),
        ("1.5\n2.5\n", "", "no header"),
        ("x\n1\n2\nthree\n", "", "such as 'three'"),
        ("x\n01/02/2024\n", "", "either way round"),
        ("x\n2024-01-01\n2024-13-45\n", "", "cannot be read"),
    ],
)
def test_bad_input_is_refused_by_cause_and_nothing_is_written(text, flags, cause, capsys):
    if text:
        Path("in.csv").write_text(text)
    assert run(["density", "in.csv", "out.csv", *flags.split()]) == 1
    assert cause in capsys.readouterr().err
    assert sorted(path.name for path in Path().iterdir()) == ["in.csv", "in.parquet"]


def test_a_blank_in_a_lone_column_keeps_its_row():
    Path("one.csv").write_text("x\n1\n\n4\n")
    assert density("--per-row", source="one.csv").density.isna().tolist() == [False, True, False]


def test_durations_are_written_as_seconds():
    Path("one.csv").write_text("wait\n0:01:00\n0:03:00\n")
    assert run(["density", "one.csv", "out.csv", "--bounds", "0min", "4min", "--size", "3"]) == 0
    assert pd.read_csv("out.csv").wait_seconds.tolist() == [0, 120, 240]


@pytest.mark.parametrize("form", ["%d/%m/%Y", "%m/%d/%Y %H:%M", "%d.%m.%Y", "%Y/%m/%d", "%d %b %Y"])
def test_dates_in_any_format_that_leaves_no_doubt(form):
    dates = pd.Series(pd.to_datetime(["2024-03-04", "2024-03-25", "2024-07-01"]), name="day")
    dates.dt.strftime(form).to_csv("days.csv", index=False)
    assert density("--per-row", source="days.csv").day.tolist() == dates.tolist()
