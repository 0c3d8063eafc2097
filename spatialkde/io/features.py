"""Write polygons with their figures, for a GIS or for a spreadsheet."""

import io
from pathlib import Path
from typing import Any

from spatialkde.errors import SpatialKDEError
from spatialkde.io.output import FilePath, check_target, staged

_PARQUET = (".parquet", ".geoparquet")
_ENDINGS = (".gpkg", ".geojson", ".json", *_PARQUET, ".csv", ".tsv")


def check_features_target(path: FilePath, *, overwrite: bool) -> Path:
    """Refuse a path that polygons cannot be written to."""
    if Path(path).suffix.lower() not in _ENDINGS:
        raise SpatialKDEError(f"'{path}' must end in one of {', '.join(_ENDINGS)}.")
    return check_target(path, overwrite=overwrite)


def write_features(table: Any, target: Path) -> None:
    """Write a GeoDataFrame in the format that the name's ending says, with any tags it holds."""
    ending = target.suffix.lower()
    if ending in (".csv", ".tsv"):
        import pyarrow as pa

        from spatialkde.io.sheets import write_table

        write_table(pa.Table.from_pandas(table.to_wkt(rounding_precision=-1)), target)
        return
    with staged(target) as draft:
        if ending in _PARQUET:
            table.to_parquet(draft)
        else:
            _write_layer(table, draft, target.stem)


def _write_layer(table: Any, path: Path, name: str) -> None:
    import pyogrio

    from spatialkde.geo.ground import ground_of
    from spatialkde.geo.polygons import shapes_in
    from spatialkde.io.tags import as_tags

    if path.suffix.lower() == ".gpkg":
        # GDAL refuses names that begin so, and QGIS 3.22 warns of any later version.
        name = f"_{name}" if name.lower().startswith("gpkg") or not name[0].isalnum() else name
        options = {"driver": "GPKG", "layer_metadata": as_tags(table.attrs), "VERSION": "1.2"}
    else:
        options = {"driver": "GeoJSON"}
        if table.crs is not None and table.crs.to_epsg(100) is None:  # it can name no other CRS
            table = table.set_geometry(shapes_in(table, ground_of(4326), 0.0), crs=4326)
    several = bool((table.geom_type != "Polygon").any())
    # In memory, since pyogrio takes some paths for URLs, and GDAL can miss a full disk.
    file = io.BytesIO()
    pyogrio.write_dataframe(
        table, file, layer=name, geometry_type="MultiPolygon" if several else "Polygon",
        promote_to_multi=several, **options,
    )  # fmt: skip
    path.write_bytes(file.getvalue())
