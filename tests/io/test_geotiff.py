import resource
import signal
from pathlib import Path

import numpy as np
import pytest
import rasterio
from rio_cogeo import cog_validate

from spatialkde import SpatialKDEError, SpatialKDEWarning, heatmap, open_surface
from tests.reference import HOME, UTM


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"radius": "r", "weights": "w", "units": "ha"},
        {"bandwidth": [[900, 300], [300, 400]], "kernel": "gaussian", "tolerance": 1e-3},
        {"to_crs": 4326, "radius": 20, "cell_size": 100},
        {"to_crs": 3435, "units": "raw"},
        {"to_crs": "+proj=laea +lat_0=42 +lon_0=-88 +datum=WGS84"},
    ],
    ids=str,
)
def test_a_map_opens_whole(gdf, tmp_path, options):
    surface = gdf.kde.heatmap(**options)
    opened = open_surface(surface.to_file(tmp_path / "map.tif"))
    assert np.array_equal(opened.values, surface.values)
    for name in ("transform", "crs", "radius", "cell_size", "label", "tolerance", "coarse"):
        assert getattr(opened, name) == getattr(surface, name)
    assert opened.total == pytest.approx(surface.total)
    assert opened.kernel_in_words == surface.kernel_in_words
    assert np.array_equal(opened.bandwidth.matrix, surface.bandwidth.matrix)
    assert opened.report.counts == surface.report.counts
    assert [path.name for path in tmp_path.iterdir()] == ["map.tif"]


def test_a_map_without_a_crs_opens_whole(tmp_path):
    surface = heatmap([[5, -5]], radius=5, cell_size=1)
    assert repr(open_surface(surface.to_file(tmp_path / "plain.tif"))) == repr(surface)


def test_a_file_of_format_version_1_still_opens():
    surface = open_surface(Path(__file__).with_name("format_1.tif"))
    assert (surface.units, surface.kernel, surface.radius) == ("km2", "quartic", 200)
    assert (surface.crs.to_epsg(), surface.cell_size) == (UTM, 50)
    assert surface.report.counts == {"used": 1, "empty": 1}
    assert surface.at(tuple(HOME + 25)).item() == pytest.approx(23.873, rel=1e-4)
    with pytest.raises(SpatialKDEError, match="not their labels"):
        surface.report.rows("empty")


def test_the_file_is_a_cog_with_statistics_and_sound_overviews(city, tmp_path):
    with pytest.warns(SpatialKDEWarning):
        surface = heatmap([*city, [0, 0]], crs=UTM, radius=30, cell_size=3)
    path = surface.to_file(tmp_path / "map.tif")
    assert cog_validate(path, strict=True, quiet=True)[0]
    with rasterio.open(path) as file:
        tags, statistics = file.tags(), file.tags(1)
        assert not np.ma.is_masked(file.read(1, masked=True))
        assert file.units == ("events per km²",)
    assert (tags["units"], tags["kernel"], tags["radius"]) == ("km2", "quartic", "30.0")
    assert tags["rows"] == '{"used": 1000, "zero-zero": 1}'
    assert float(statistics["STATISTICS_MAXIMUM"]) == surface.peak
    assert float(statistics["STATISTICS_STDDEV"]) == pytest.approx(surface.values.std())
    with rasterio.open(path, overview_level=0) as file:
        assert file.read(1).min() == 0
        assert file.read(1).mean() == pytest.approx(surface.values.mean(), rel=1e-2)


@pytest.mark.parametrize("room", [1_000, 1_000_000, 2_000_000])
def test_a_full_disk_leaves_the_old_file(gdf, tmp_path, room):
    surface, path = gdf.kde.heatmap(radius=200, cell_size=10), tmp_path / "map.tif"
    path.write_bytes(b"old")
    limits, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.getsignal(signal.SIGXFSZ)
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        with pytest.raises(SpatialKDEError, match="disk has room"):
            surface.to_file(path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    assert [(file.name, file.read_bytes()) for file in tmp_path.iterdir()] == [("map.tif", b"old")]


def test_replacing_a_file_drops_the_statistics_that_a_gis_left_beside_it(gdf, tmp_path):
    surface = gdf.kde.heatmap()
    path = surface.to_file(tmp_path / "map.tif")
    (tmp_path / "map.tif.aux.xml").write_text("<PAMDataset/>")
    with pytest.raises(SpatialKDEError, match="exists"):
        surface.to_file(path, overwrite=False)
    assert list(surface.to_file(path).parent.iterdir()) == [path]


@pytest.mark.parametrize(
    ("name", "message"), [("no/map.tif", "does not exist"), ("map.png", ".tif"), ("", "a folder")]
)
def test_bad_targets_are_refused(gdf, tmp_path, name, message):
    with pytest.raises(SpatialKDEError, match=message):
        gdf.kde.heatmap().to_file(tmp_path / name)


@pytest.mark.parametrize(
    ("tags", "message"),
    [
        ({}, "not made by spatialkde"),
        ({"spatialkde_format_version": "99"}, "Upgrade"),
        ({"spatialkde_format_version": "1"}, "damaged"),
    ],
)
def test_other_rasters_are_refused(tmp_path, tags, message):
    profile = {"width": 1, "height": 1, "count": 1, "dtype": "uint8"}
    place = {"crs": UTM, "transform": rasterio.Affine(2, 0, 9, 0, -2, 9)}
    with rasterio.open(tmp_path / "a.tif", "w", **profile, **place) as file:
        file.update_tags(**tags)
    with pytest.raises(SpatialKDEError, match=message):
        open_surface(tmp_path / "a.tif")
