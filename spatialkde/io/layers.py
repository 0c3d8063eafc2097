"""Files whose columns have types: Parquet, GeoParquet, and the vector formats of GDAL."""

import json
from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa

from spatialkde.errors import SpatialKDEError, suggest
from spatialkde.io.columns import matching
from spatialkde.io.source import Source


class ParquetFile(Source):
    """A Parquet file, which is GeoParquet if its metadata say so."""

    def __init__(self, path: Path) -> None:
        import pyarrow.parquet

        self._file = pyarrow.parquet.ParquetFile(path)
        schema = self._file.schema_arrow
        if geo := json.loads((schema.metadata or {}).get(b"geo", "null")):
            self.geometry = geo["primary_column"]
            crs = geo["columns"][self.geometry].get("crs", "OGC:CRS84")
            self.crs = json.dumps(crs) if isinstance(crs, dict) else crs
        self.columns = [name for name in schema.names if name != self.geometry]

    def read(self, columns: Sequence[str], *, geometry: bool) -> pa.Table:
        """Read these columns, and the geometry if asked."""
        names = [*columns, self.geometry] if geometry else columns
        batches = list(self._file.iter_batches(1 << 18, columns=names))
        return pa.Table.from_batches(batches) if batches else self._file.read(names)


class VectorLayer(Source):
    """A layer of a file that pyogrio reads."""

    def __init__(self, path: Path, layer: str | None) -> None:
        import pyogrio

        if not pyogrio.util.vsi_path(str(path)).endswith(str(path)):
            raise SpatialKDEError(
                f"'{path}' would be misread as a URL. Rename it, or its folder, without ! ; # or ?."
            )
        self._path = path
        self._layer = _choose_layer(pyogrio.list_layers(path).tolist(), layer, path)
        with pyogrio.open_arrow(path, layer=self._layer, use_pyarrow=True) as (about, _):
            self.columns = about["fields"].tolist()
            self.crs = about["crs"]
            if about["geometry_type"] is not None:
                self.geometry = about["geometry_name"] or "wkb_geometry"

    def read(self, columns: Sequence[str], *, geometry: bool) -> pa.Table:
        """Read these columns, and the geometry if asked, in batches that let Ctrl-C through."""
        import pyogrio

        with pyogrio.open_arrow(
            self._path, layer=self._layer, columns=columns, read_geometry=geometry, use_pyarrow=True
        ) as (_, reader):
            return pa.Table.from_batches(list(reader), reader.schema)


def _choose_layer(layers: list[list[str | None]], wanted: str | None, path: Path) -> str:
    names = [str(name) for name, _ in layers]
    if wanted is not None:
        if not (found := matching(wanted, names)):
            raise SpatialKDEError(f"layer={wanted!r} is not in '{path}'. {suggest(wanted, names)}")
        return found[0]
    # QGIS keeps its styles in a table beside the layer.
    found = [str(name) for name, kind in layers if kind is not None] or names
    if len(found) != 1:
        raise SpatialKDEError(
            f"'{path}' has {len(found)} layers. Choose one with layer=: "
            f"{', '.join(map(repr, found))}."
        )
    return found[0]
