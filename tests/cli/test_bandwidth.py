import json
from pathlib import Path

import pandas as pd
import pytest

from spatialkde.cli import run
from spatialkde.core.bandwidth.selectors import selectors_for
from tests.reference import clusters


@pytest.fixture(autouse=True)
def df(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = pd.DataFrame(clusters(200, 2).round(6), columns=["a", "b"]).assign(
        kind=["u", "v"] * 100
    )
    frame.to_csv("in.csv", index=False)
    return frame


def widths(capsys, *words):
    assert run(["bandwidth", *words, "--json"]) == 0
    return json.loads(capsys.readouterr().out)["widths"]


def test_every_selector_that_suits_is_shown_with_the_default_first(df, capsys):
    found = widths(capsys, "in.csv", "--columns", "a", "--folds", "5", "--adjust", "2")
    assert found[0]["method"] == "plugin"
    assert sorted(each["method"] for each in found) == sorted(selectors_for(1))
    for each in found:
        folds = {"folds": 5} if each["method"] == "lscv" else {}
        assert each["bandwidth"] == pytest.approx(
            df.a.kde.bandwidth(each["method"], adjust=2, **folds).std
        )


def test_a_table_of_groups_and_matrices(df, capsys):
    assert (
        run(["bandwidth", "in.csv", "--by", "kind", "--method", "scv,normal", "--plot", "p.png"])
        == 0
    )
    title, head, first, *rest = (line.split() for line in capsys.readouterr().out.splitlines())
    assert (title[0], head, len(rest)) == (
        "Gaussian",
        ["selector", "group", "a", "b", "correlation"],
        3,
    )
    assert first[:3] == ["scv", "u", f"{df.kde.bandwidth('scv', by='kind')['u'].std[0]:.4g}"]
    assert Path("p.png").stat().st_size > 10_000


def test_points_are_in_metres_as_a_heatmap_would_choose(gdf, capsys):
    gdf.to_crs(4326).to_file("points.gpkg")
    found = widths(capsys, "points.gpkg", "--weights", "w", "--plot", "p.png")
    assert (found[0]["method"], found[0]["radius"]) == (
        "blocks",
        gdf.kde.heatmap(weights="w").radius,
    )
    assert run(["bandwidth", "points.gpkg"]) == 0
    assert "bandwidth (m)  radius (m)" in capsys.readouterr().out


def test_a_selector_that_refuses_is_noted_unless_it_was_asked_for(df, capsys):
    df.assign(a=df.a.mask(df.index == 0, 1e6)).to_csv("in.csv", index=False)
    assert run(["bandwidth", "in.csv", "--columns", "a"]) == 0
    assert "would be decided by one value" in capsys.readouterr().out
    assert run(["bandwidth", "in.csv", "--columns", "a", "--method", "likelihood"]) == 1
    assert run(["bandwidth", "in.csv", "--columns", "a", "--method", "plugin", "--folds", "5"]) == 1
