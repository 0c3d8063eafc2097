"""Maps as Cloud Optimized GeoTIFFs."""

import contextlib
import math
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
import rasterio.shutil
from rasterio._err import CPLE_BaseError  # GDAL's own errors have no public base class
from rasterio.errors import NotGeoreferencedWarning, RasterioError
from rasterio.windows import Window

from spatialkde.core.arrays import chunks
from spatialkde.core.job import Job, interruptibly
from spatialkde.errors import SpatialKDEError
from spatialkde.geo.grid import MOST_CELLS, Grid, too_many
from spatialkde.geo.ground import ground_of
from spatialkde.geo.raster import Raster
from spatialkde.io.output import FilePath, check_target, staged
from spatialkde.io.tags import check_version, raster_from, tags_of

_TILE = 512
_CACHE = 64 << 20  # bytes; GDAL's own default would hold the whole map, and flush it deaf to Ctrl-C
_SIDECARS = (".aux.xml", ".ovr")  # GDAL trusts their statistics and overviews over the file's own


def check_geotiff_target(path: FilePath, *, overwrite: bool) -> Path:
    """Refuse a path that cannot be written, or whose name promises another format."""
    if Path(path).suffix.lower() not in (".tif", ".tiff") and not Path(path).is_dir():
        raise SpatialKDEError(f"A map is written as a GeoTIFF, so '{path}' must end in .tif.")
    return check_target(path, overwrite=overwrite)


def write_geotiff(raster: Raster, target: Path, job: Job) -> None:
    """Write the map, read it back, and only then put it in place."""
    with staged(target) as draft, rasterio.Env(GDAL_CACHEMAX=_CACHE):
        # The COG driver holds a second copy of the map in memory, unless it copies from a file.
        tiles = draft.with_name("tiles.tif")
        try:
            _write_tiles(raster, tiles, job.part(0.2))
            interruptibly(
                lambda: rasterio.shutil.copy(
                    tiles, draft, driver="COG", blocksize=_TILE, compress="deflate", level=1,
                    overview_resampling="average", bigtiff="if_safer", num_threads=job.workers,
                )
            )  # fmt: skip
            job.advance(0.6 * job.share)
            _check_written(raster, draft, job.part(0.2))
        except (CPLE_BaseError, RasterioError) as error:
            raise OSError(str(error.__cause__ or error)) from error
    for suffix in _SIDECARS:
        target.with_name(target.name + suffix).unlink(missing_ok=True)


def read_geotiff(path: FilePath) -> Raster:
    """Read a map that `write_geotiff` wrote."""
    with _opened(path) as file:
        tags = file.tags()
        check_version(tags, str(path))
        grid = grid_of(file)
        values = file.read(1, out_dtype="float64")
        if file.nodata is not None and not math.isnan(file.nodata):
            values[values == file.nodata] = np.nan
        return raster_from(values, grid, tags, str(path))


def read_grid(path: FilePath) -> Grid:
    """Read the grid of any raster."""
    with _opened(path) as file:
        return grid_of(file)


def grid_of(dataset: Any) -> Grid:
    """Return the grid of an open raster. What its cells measure on the ground is not yet known."""
    dx, lean_x, left, lean_y, dy, top = dataset.transform[:6]
    if lean_x or lean_y or dx <= 0 or dy >= 0:
        raise SpatialKDEError(
            f"'{dataset.name}' is rotated, upside down or not georeferenced. Use a north-up "
            "raster, such as gdalwarp makes."
        )
    ground = ground_of(dataset.crs.to_wkt(version="WKT2_2019") if dataset.crs else None)
    grid = Grid(ground, left, top, dx, -dy, dataset.height, dataset.width, math.nan)
    if grid.rows * grid.columns > MOST_CELLS:
        raise SpatialKDEError(f"'{dataset.name}' has {too_many(grid)}. Crop it, or coarsen it.")
    return grid


@contextlib.contextmanager
def _opened(path: FilePath) -> Iterator[Any]:
    try:
        with _quietly(), rasterio.open(Path(path).expanduser()) as file:
            yield file
    except RasterioError as error:
        cause = str(error.__cause__ or error).rstrip(".")
        raise SpatialKDEError(f"Cannot read '{path}' as a raster: {cause}.") from None


def _quietly() -> contextlib.AbstractContextManager[object]:
    """Silence rasterio's guess that unit cells at the origin mean no georeference."""
    return warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning)


def _strips(grid: Grid) -> list[tuple[slice, Any]]:
    bands = chunks(grid.rows, _TILE)
    return [(band, Window.from_slices(band, (0, grid.columns))) for band in bands]


def _write_tiles(raster: Raster, path: Path, job: Job) -> None:
    grid = raster.grid
    with _quietly(), rasterio.open(
        path, "w", driver="GTiff", width=grid.columns, height=grid.rows, count=1, dtype="float64",
        crs=raster.crs, transform=grid.transform, nodata=np.nan, tiled=True, blockxsize=_TILE,
        blockysize=_TILE, bigtiff="if_needed",
        sparse_ok=True,  # or closing after Ctrl-C would first write all the remaining tiles
    ) as file:  # fmt: skip
        for band, window in _strips(grid):
            file.write(raster.values[band], 1, window=window)
            job.advance(job.share * window.height / grid.rows)
        file.update_tags(**tags_of(raster))
        file.update_tags(1, **_statistics(raster))
        file.set_band_description(1, raster.label)
        file.set_band_unit(1, raster.label)


def _statistics(raster: Raster) -> dict[str, float]:
    """Return exact statistics, so that a GIS stretches its colours to the true peak."""
    bands = [raster.values[band] for band in raster.grid.bands]
    valid = sum(int(np.count_nonzero(band == band)) for band in bands)
    mean = sum(float(np.nansum(band)) for band in bands) / valid
    squares = sum(float(np.nansum(np.square(band - mean))) for band in bands)
    return {
        "STATISTICS_MINIMUM": float(np.fmin.reduce(raster.values, axis=None)),
        "STATISTICS_MAXIMUM": raster.peak,
        "STATISTICS_MEAN": mean,
        "STATISTICS_STDDEV": math.sqrt(squares / valid),
        "STATISTICS_VALID_PERCENT": 100 * valid / raster.values.size,
    }


def _check_written(raster: Raster, path: Path, job: Job) -> None:
    """Compare the file with the map, since GDAL can meet a full disk on closing and say nothing."""
    with _quietly(), rasterio.open(path, num_threads=job.workers) as file:
        for band, window in _strips(raster.grid):
            written, meant = file.read(1, window=window), raster.values[band]
            if not ((written == meant).all() or np.array_equal(written, meant, equal_nan=True)):
                raise OSError("the file came back incomplete")
            job.advance(job.share * window.height / raster.grid.rows)
