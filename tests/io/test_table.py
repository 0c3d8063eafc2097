import gzip

import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely

from spatialkde import SpatialKDEError
from spatialkde.io.table import read_points
from tests.reference import UTM

CLEAN = "name,lon,lat,count\nCafé Süd,13.341,52.586,1200\nMüller,13.5,52.25,2\n"
ROWS = [[13.341, 52.586, 1200], [13.5, 52.25, 2]]


def read(path, **options):
    defaults = dict.fromkeys(["x", "y", "crs", "layer", "encoding", "where", "weights", "radius"])
    return read_points(path, **defaults | options)


def xy_of(points):
    if points.axes is None:
        return points.frame.get_coordinates().to_numpy()
    return points.frame[list(points.axes)].to_numpy(float)


def saved(tmp_path, content, name="points.csv"):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return tmp_path / name


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("cp1252"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\n\n").rstrip(),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ", "),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", ";").replace(".", ",").replace("1200", "1.200"),
        CLEAN.replace("1200", '"1,200"'),
        CLEAN.replace("lon,lat,count", '" Longitude","LAT ",Count'),
        CLEAN.replace("Müller", '"Müller, ""Sons""\nLtd"'),
        CLEAN.replace(",2\n", ",2,,\n"),
        CLEAN.replace("count\n", "count,note\n").replace(",2\n", ",2,ok\n"),
        CLEAN.replace(",", ";").replace("name", "Ort, Strasse"),
        "Accidents, 2019\n\n" + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
    ],
)
def test_a_file_as_people_save_it_reads_as_the_clean_one(tmp_path, content):
    points = read(saved(tmp_path, content), weights="count")
    assert points.axes.are_degrees
    assert np.column_stack([xy_of(points), points.frame["count"]]).tolist() == ROWS


def test_gzip_is_read(tmp_path):
    path = saved(tmp_path, gzip.compress(CLEAN.encode()), "POINTS.CSV.GZ")
    assert xy_of(read(path)).tolist() == [row[:2] for row in ROWS]


def test_words_for_nothing_are_missing_and_other_words_stay(tmp_path):
    frame = read(saved(tmp_path, "x,y\nNULL,n/a\n1,?\n2,3\n")).frame
    assert frame.isna().to_numpy().tolist() == [[True, True], [False, False], [False, False]]
    assert frame.y.tolist()[1] == "?"


def test_a_condition_takes_text_as_it_looks(tmp_path):
    path = saved(tmp_path, "x,y,kind\n1,1, cafe\u0301\u00a0bar \n2,2,None\n3,3,other\n4,4,\n")
    assert read(path, where="kind IN ('café bar', 'None')").frame.x.tolist() == [1, 2]


@pytest.mark.parametrize(
    ("where", "rows"),
    [("code LIKE '01%'", [1]), ("code = 110", [1]), ("code > 99", [1, 3]), ("list = '1,2'", [1])],
)
def test_codes_keep_their_zeros_and_have_no_say_in_the_decimal_mark(tmp_path, where, rows):
    text = 'x,y,code,list\n12.345,1,0110,"1,2"\n12.345,1,0020,A\n12.345,1,1310,3\n'
    frame = read(saved(tmp_path, text), where=where).frame
    assert (frame.index.tolist(), set(frame.x)) == (rows, {12.345})


@pytest.mark.parametrize(
    ("where", "rows"),
    [
        ("age = 'Unknown' OR damage > 5", [1, 2]),
        ("closed > opened OR damage > 5", [1, 2]),
        ("closed >= date('2020-03-01', '-1 day') OR damage > 5", [1, 2]),
    ],
)
def test_words_drop_out_only_where_their_own_column_is_ordered_by_a_number(tmp_path, where, rows):
    lines = ["x,y,age,damage,opened,closed", "1,1,Unknown,1,2020-01-01,2020-03-01"]
    lines += ["2,2,30,9,2020-02-01,2020-02-01", "3,3,40,2,2020-02-01,2020-02-01"]
    assert read(saved(tmp_path, "\n".join(lines)), where=where).frame.index.tolist() == rows


def test_the_crs_decides_between_two_pairs_of_columns(tmp_path):
    path = saved(tmp_path, "X,Y,Longitude,Latitude\n1,2,3,4\n")
    assert read(path).axes == read(path, crs="4269").axes == ("Longitude", "Latitude")
    assert read(path, crs="3435").axes == ("X", "Y")


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "is empty"),
        ("just words\n", {}, "The columns are: 'just words'"),
        (bytes(range(256)) * 9, {}, "not text|one column|columns are"),
        ("a,b\n1,2\n", {}, "x= and y=.*'a', 'b'"),
        (CLEAN.replace("Müller", "Müller, Sons"), {}, "5 fields.*Müller.*double quotes"),
        ('x,y,n\n1,2,"1,200"\n', {"weights": "n"}, "decimals or thousands"),
        ('x,y,n\n"1,5",2,1.125\n', {"weights": "n"}, "'1.125'.*decimals or thousands"),
        (CLEAN.encode("cp1252"), {"where": "name <> 'Łódź'"}, "encoding="),
        (CLEAN.encode("cp1252"), {"encoding": "utf-8"}, "encoding="),
        (CLEAN, {"encoding": "klingon"}, "encoding="),
        ('x,y,a\n1.5,2.5,"Big Joe\n3.5,4.5,b\n', {}, "Line 2 .* opens a quote"),
        ('a,x,y\nb,1,2\n"Joe,1.5,2.5\n"Al,3.5,4.5\n', {}, "Line 3 .* opens a quote"),
        pytest.param('a,x,y\n"' + "b,1,2\n" * 50_000, {}, "Line 2 .* opens a quote", id="long"),
        (CLEAN, {"where": "\"nmae\" <> 'a' AND count > 1"}, "no such column: nmae"),
        (CLEAN, {"where": "name > 2019-01-01"}, "Quote a date"),
        ("x,y,day\n1,2,1/31/2019\n", {"where": "day > '1/1/2019'"}, "dates such as"),
        (CLEAN, {"weights": "cuont"}, "Did you mean 'count'"),
        (CLEAN, {"radius": "reach"}, "a selector or a column"),
        ("x,y,n,n\n1,2,3,4\n", {"weights": "n"}, "names 2 columns"),
        (CLEAN, {"layer": "a"}, "no layers"),
        (CLEAN, {"where": "kind = 'name'"}, "names no column"),
        (CLEAN, {"where": "name = Müller"}, "single quotes"),
        (CLEAN, {"where": "name = 'Muller'"}, "No row meets.*'Müller'"),
        (CLEAN, {"where": "name = 'a'); DROP TABLE input; --"}, "cannot be run"),
    ],
)
def test_a_bad_file_is_refused_by_cause(tmp_path, content, options, message):
    with pytest.raises(SpatialKDEError, match=message):
        read(saved(tmp_path, content), **options)


@pytest.mark.parametrize("name", ["a.csv.gz", "a.parquet", "a.gpkg", "a.geojson"])
def test_a_damaged_or_absent_file_is_named(tmp_path, name):
    with pytest.raises(SpatialKDEError, match="does not exist"):
        read(tmp_path / name)
    with pytest.raises(SpatialKDEError, match=f"Cannot read .*{name}"):
        read(saved(tmp_path, gzip.compress(CLEAN.encode())[:30], name))


WRITERS = {
    "a.gpkg": lambda gdf, path: gdf.to_file(path),
    "a.shp": lambda gdf, path: gdf.to_file(path),
    "a.geojson": lambda gdf, path: gdf.to_file(path),
    "z.gpkg": lambda gdf, path: gdf.set_geometry(gdf.force_3d(5)).to_file(path),
    "a.parquet": lambda gdf, path: gdf.to_parquet(path),
    "arrow.parquet": lambda gdf, path: gdf.to_parquet(path, geometry_encoding="geoarrow"),
}


@pytest.mark.parametrize("name", WRITERS)
def test_geometry_comes_with_its_crs_and_its_columns(gdf, city, tmp_path, name):
    WRITERS[name](gdf, tmp_path / name)
    points = read(tmp_path / name, weights="W", radius="r ft")
    np.testing.assert_allclose(xy_of(points), city, rtol=1e-14)
    np.testing.assert_allclose(points.frame[["W", "r"]], gdf[["w", "r"]])
    assert geopandas.GeoSeries(crs=points.crs).crs == UTM


def test_missing_and_multiple_geometries_keep_their_rows(tmp_path):
    shapes = [None, shapely.Point(), shapely.Point(1, 2)]
    geopandas.GeoSeries(shapes, crs=UTM).to_file(tmp_path / "a.gpkg")
    assert np.isnan(xy_of(read(tmp_path / "a.gpkg"))).any(axis=1).tolist() == [True, True, False]
    shapes = [None, shapely.MultiPoint([(1, 2), (3, 4)])]
    geopandas.GeoSeries(shapes, crs=UTM).to_file(tmp_path / "b.gpkg")
    assert read(tmp_path / "b.gpkg").frame.geometry.tolist() == shapes


def test_one_of_several_layers_must_be_chosen(gdf, tmp_path):
    gdf.to_file(tmp_path / "a.gpkg", layer="all")
    gdf[:3].to_file(tmp_path / "a.gpkg", layer="few")
    assert len(read(tmp_path / "a.gpkg", layer="FEW").frame) == 3
    for layer in (None, "none"):
        with pytest.raises(SpatialKDEError, match="'all', 'few'"):
            read(tmp_path / "a.gpkg", layer=layer)


@pytest.mark.parametrize("name", ["a.csv", "a.parquet", "a.gpkg"])
@pytest.mark.parametrize(
    ("where", "rows"),
    [
        ("\"Crime type\" = 'Theft'", [1, 4]),
        ("\"crime TYPE\" LIKE 'b%' OR month IN (10)", [2, 4]),
        ('"Crime type" IS NULL', [3]),
        ("month > 2 AND x < 4", [2, 3]),
        ("day >= '2020-02-01' AND day < '2020-03-01'", [2]),
        ("day BETWEEN '2020-01-01' AND '2020-02-01'", [1, 2]),
        ("day = '2020-02'", [2]),
        ("day > '2020-02-01T08:00' AND day < '2020-02-01T10:00'", [2]),
        ("age > 50", [4]),
        ('50 < "age"', [4]),
        ("9 <> age", [2, 3, 4]),
        ("age = 'Unknown'", [3]),
        ("arrest = true", [1, 3]),
    ],
)
def test_a_condition_means_the_same_in_every_format(tmp_path, name, where, rows):
    frame = pd.DataFrame({"x": [1.0, 2, 3, 4], "y": 5.0, "month": [1, 3, 9, 10]})
    frame["Crime type"] = pd.Categorical(["Theft", "Burglary", None, "Theft"])
    frame["day"] = pd.to_datetime(
        ["2020-01-31 00:00", "2020-02-01 09:30", "2020-03-01 00:00", None]
    )
    frame["age"], frame["arrest"] = ["9", "30", "Unknown", "100"], [True, False] * 2
    if name == "a.gpkg":
        shapes = geopandas.points_from_xy(frame.x, frame.y, crs=UTM)
        geopandas.GeoDataFrame(frame, geometry=shapes).to_file(tmp_path / name)
    else:
        getattr(frame, f"to_{name[2:]}")(tmp_path / name, index=False)
    points = read(tmp_path / name, where=where)
    assert points.frame.index.tolist() == xy_of(points)[:, 0].tolist() == rows
