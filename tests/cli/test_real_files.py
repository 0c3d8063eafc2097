"""Real incident files, with nothing cleaned beforehand."""

import geopandas
import pytest
import rasterio
import shapely

from spatialkde import open_surface
from spatialkde.cli import run


@pytest.mark.parametrize(
    ("name", "flags", "counts", "widest"),
    [
        (
            "vancouver_crimes_2020.csv",
            "--crs 32610",
            {"used": 33_761, "zero-zero": 3_750, "empty": 1},
            25_000,
        ),
        (
            "2021-08-nottinghamshire-street.csv",
            "",
            {"used": 11_186, "empty": 98, "stray": 19},
            150_000,
        ),
        ("chicago_aggravated_assaults_2010_2019.csv.gz", "", {"used": 148_636}, 60_000),
        ("memphis_robberies_2019.csv", "", {"used": 2_245}, 60_000),
        (
            "berlin_unfaelle_2019.csv",
            "--x XGCSWGS84 --y YGCSWGS84 --crs 4326",
            {"used": 13_389, "stray": 1},
            60_000,
        ),
    ],
)
def test_one_command_maps_a_raw_file(real_data, tmp_path, name, flags, counts, widest):
    path = tmp_path / "map.tif"
    assert run(["heatmap", str(real_data / name), str(path), *flags.split()]) == 0
    assert open_surface(path).report.counts == counts
    with rasterio.open(path) as file:
        total = file.read(1).sum() * file.res[0] * file.res[1] / 1e6
        assert max(file.shape) * file.res[0] < widest
    assert total == pytest.approx(counts["used"], rel=1e-3)


@pytest.mark.parametrize(
    ("name", "flags", "place"),
    [
        ("vancouver_crimes_2020.csv", "--crs 32610", (-123.119, 49.282)),  # Granville Street
        ("2021-08-nottinghamshire-street.csv", "", (-1.148, 52.954)),  # Nottingham's centre
        ("chicago_aggravated_assaults_2010_2019.csv.gz", "", (-87.615, 41.779)),
    ],
)
def test_one_command_gives_the_top_ten(real_data, tmp_path, name, flags, place):
    path = tmp_path / "top.gpkg"
    assert run(["hotspots", str(real_data / name), str(path), "--top", "10", *flags.split()]) == 0
    spots = geopandas.read_file(path).to_crs(4326)
    assert len(spots) == 10
    assert spots.geometry[0].contains(shapely.Point(place))
    assert spots.area_km2.median() < 2
