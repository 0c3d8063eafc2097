import inspect
import json
from pathlib import Path

import geopandas
import pandas as pd
import pyogrio
import pytest
import shapely

import spatialkde
from spatialkde.cli import commands, run


@pytest.fixture(autouse=True)
def files(gdf, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    gdf.to_file("points.gpkg")


def read(name):
    if name.endswith(".csv"):
        table = pd.read_csv(name)
        return table.assign(geometry=shapely.from_wkt(table.geometry))
    return (geopandas.read_parquet if name.endswith("parquet") else geopandas.read_file)(name)


def assert_same(found, expected):
    figures = [pd.DataFrame(each.drop(columns="geometry")) for each in (found, expected)]
    pd.testing.assert_frame_equal(*figures, check_dtype=False)
    assert shapely.hausdorff_distance(found["geometry"].array, expected.geometry.array).max() < 1e-6
    assert getattr(found, "crs", expected.crs) == expected.crs


def test_every_option_of_the_python_calls_is_a_flag():
    options = {*inspect.signature(spatialkde.heatmap).parameters}
    options |= {*inspect.signature(spatialkde.hotspots).parameters}
    flags = {option.name for option in commands.commands["hotspots"].params}
    assert options - flags == {"points", "options"}


@pytest.mark.parametrize(
    ("name", "flags", "options"),
    [
        ("(a).gpkg", "--top 3 --bootstrap 5 --seed 2", {"top": 3, "bootstrap": 5, "seed": 2}),
        ("a.geojson", "--top all --min-count 1", {"top": None, "min_count": 1}),
        ("a.parquet", "--prominence 5% --to-crs 4326", {"prominence": "5%", "to_crs": 4326}),
        ("a.csv", "--area 50ha --weights w", {"area": "50 ha", "weights": "w"}),
        ("gpkg it's.gpkg", "--mass 0.5 --prominence 20", {"mass": 0.5, "prominence": 20}),
    ],
)
def test_each_format_holds_what_python_returns(gdf, name, flags, options):
    assert run(["hotspots", "points.gpkg", name, "--radius", "150", *flags.split()]) == 0
    assert_same(read(name), gdf.kde.hotspots(radius=150, **options))


@pytest.mark.parametrize("name", ["a.gpkg", "a.geojson", "a.parquet", "a.csv"])
def test_no_hotspots_is_an_empty_file_and_no_error(name, capsys):
    assert run(["hotspots", "points.gpkg", name, "--min-count", "5000"]) == 0
    assert "No hotspots" in capsys.readouterr().out
    assert read(name).empty


def test_the_table_is_printed_and_the_views_are_made(gdf, capsys):
    flags = ["--radius", "400", "--plot", "a.png", "--map", "a.html", "--top", "2"]
    assert run(["hotspots", "points.gpkg", "a.gpkg", *flags]) == 0
    *_, head, first, _ = capsys.readouterr().out.splitlines()
    row, spots = dict(zip(head.split(), first.split(), strict=True)), read("a.gpkg")
    assert (row["rank"], row["count"]) == ("1", str(spots["count"][0]))
    assert Path("a.png").stat().st_size > 10_000
    assert "Hotspot 2" in Path("a.html").read_text("utf-8")
    assert pyogrio.read_info("a.gpkg")["layer_metadata"]["radius"] == "400.0"

    assert run(["hotspots", "points.gpkg", "a.gpkg", *flags, "--json", "--overwrite"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert result["hotspots"] == spots.drop(columns="geometry").to_dict("records")


def test_a_heatmap_has_a_page_too():
    assert run(["heatmap", "points.gpkg", "a.tif", "--map", "a.html", "--tiles", "none"]) == 0
    page = Path("a.html").read_text("utf-8")
    assert "imageOverlay" in page
    assert "tileLayer" not in page


def test_labelled_rows_keep_their_text_as_text(gdf):
    rows = gdf.get_coordinates().assign(kind=["=1+1", "<script>"] * 500)
    rows.to_csv("points.csv", index=False)
    flags = ["--crs", "32616", "--labels", "rows.csv", "--where", "kind = '=1+1'"]
    assert run(["hotspots", "points.csv", "a.gpkg", *flags]) == 0
    found = pd.read_csv("rows.csv", dtype={"hotspot": "Int64"})
    assert set(found.kind) == {"'=1+1"}
    assert found.hotspot.tolist() == gdf[::2].kde.label(read("a.gpkg")).tolist()


def test_contours_of_a_stored_map(gdf, capsys):
    surface = gdf.kde.heatmap(radius=300)
    surface.to_file("a.tif")
    assert run(["contours", "a.tif", "a.gpkg", "--mass", "0.5,80%", "--mass", "0.9"]) == 0
    assert_same(read("a.gpkg"), surface.contours(mass=[0.5, 0.8, 0.9]))
    assert "80.0%" in capsys.readouterr().out


def test_geojson_is_in_degrees_where_it_cannot_name_the_crs(gdf):
    surface = gdf.kde.heatmap(radius=300, to_crs="+proj=laea +lat_0=42 +lon_0=-88 +datum=WGS84")
    surface.to_file("a.tif")
    assert run(["contours", "a.tif", "a.geojson"]) == 0
    assert_same(read("a.geojson"), surface.contours().to_crs(4326))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("points.gpkg --overwrite", "is the input"),
        ("a.shp", "must end in"),
        ("a.gpkg --map a.png", "must end in .html"),
        ("a.gpkg --tiles none", "--tiles needs --map"),
        ("a.gpkg --map a.html --tiles Atlantis", "--tiles 'Atlantis'"),
        ("a.gpkg --area 2", "--area '2 km2'"),
        ("a.gpkg --kernel uniform", "--kernel 'uniform'"),
    ],
)
def test_a_refusal_leaves_no_file(arguments, message, capsys):
    assert run(["hotspots", "points.gpkg", *arguments.split()]) == 1
    assert message in capsys.readouterr().err
    assert [each.name for each in Path().iterdir()] == ["points.gpkg"]


def test_a_file_of_the_first_format_still_labels_and_draws():
    spots = geopandas.read_file(Path(__file__).parent.parent / "io" / "hotspots_1.geojson")
    docks = spatialkde.datasets.london_cycle_hire()
    assert docks.kde.label(spots).value_counts().sort_index().tolist() == spots["count"].tolist()
    assert set(spots) == set(docks.kde.hotspots(radius=500, top=1, bootstrap=1))
    assert "Hotspot 2" in docks.kde.heatmap(radius=500).explore(spots).get_root().render()


def test_a_path_that_looks_like_a_url_is_written_and_never_misread(capsys):
    Path("done!").mkdir()
    assert run(["hotspots", "points.gpkg", "done!/a;b.gpkg"]) == 0
    assert len(geopandas.read_file(Path("done!/a;b.gpkg").read_bytes()))
    Path("old!points.gpkg").write_text("not the other file")
    assert run(["hotspots", "old!points.gpkg", "a.gpkg"]) == 1
    assert "misread as a URL" in capsys.readouterr().err
