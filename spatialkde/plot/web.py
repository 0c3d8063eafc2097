"""A map as a web page, on Leaflet."""

import base64
import io
import json
import math
import re
from typing import Any

import folium
import numpy as np
import shapely
from branca.element import MacroElement
from jinja2 import Template
from matplotlib.colors import to_hex
from matplotlib.image import imsave
from scipy import ndimage

from spatialkde.core.arrays import Floats, significant
from spatialkde.core.job import Job, worker_count
from spatialkde.errors import SpatialKDEError
from spatialkde.geo.box import Box
from spatialkde.geo.ground import ground_of
from spatialkde.geo.polygons import shapes_in
from spatialkde.geo.raster import Raster
from spatialkde.plot.heat import (
    MOST_NUMBERED,
    MOST_PIXELS,
    OUTLINE,
    heart_of,
    heat_colours,
    thinned,
)

MOST_POINTS = 100_000

_BASE_MAPS = ("OpenStreetMap", "Esri.WorldTopoMap")
_NORTHMOST = 85.0511  # degrees, where a web map ends
_PIXELS_PER_CELL = 3  # a browser's own smoothing leaves coarser pixels looking like tiles
_OPACITY = 0.75
_HEADS = {
    "peak": "Peak", "prominence": "Prominence", "count": "Events", "weight": "Weight",
    "share": "Share of all", "area_km2": "Area (km²)", "locations": "Locations",
    "top_location_share": "At the busiest location", "stability": "Stability",
}  # fmt: skip
_SHARES = ("share", "top_location_share", "stability")

_STYLE = f"""<style>
.kde-legend, .kde-figures {{ font: 13px/1.4 system-ui, sans-serif; color: #222 }}
.kde-legend {{ background: #fffe; padding: 8px 12px; border-radius: 5px; width: 240px }}
.kde-ramp {{ height: 12px; margin-top: 4px; opacity: {_OPACITY}; border: 1px solid #999 }}
.kde-ticks {{ display: flex; justify-content: space-between }}
.kde-legend small {{ color: #555; font-size: 11px }}
.kde-figures td + td {{ text-align: right; padding-left: 12px }}
.kde-rank {{ background: {OUTLINE}; color: white; border: 1px solid white; border-radius: 50%;
  font: bold 12px/20px system-ui, sans-serif; text-align: center; box-sizing: border-box }}
</style>"""

_HOTSPOTS = f"""function (group, spots) {{
  for (const spot of spots) {{
    const style = {{color: "{OUTLINE}", weight: 2, fillOpacity: 0}};
    L.geoJSON(spot.shape, {{style}}).bindPopup(spot.figures).addTo(group);
    if (!spot.heart) continue;
    const icon = L.divIcon({{className: "kde-rank", html: spot.rank, iconSize: [22, 22]}});
    L.marker(spot.heart, {{icon, zIndexOffset: spot.lift}}).bindPopup(spot.figures).addTo(group);
  }}
}}"""
_POINTS = """function (group, points) {
  const style = {renderer: L.canvas(), radius: 2, stroke: false, color: "#111", fillOpacity: 0.6};
  for (const point of points) L.circleMarker(point, {...style, interactive: false}).addTo(group);
}"""
_LEGEND = """function (map, html) {
  const legend = L.control({position: "bottomright"});
  legend.onAdd = () => Object.assign(L.DomUtil.create("div", "kde-legend"), {innerHTML: html});
  legend.addTo(map);
}"""


class _Call(MacroElement):
    """Calls a JavaScript function with its parent and some data."""

    _template = Template(
        "{% macro script(this, kwargs) %}"
        "({{ this.code }})({{ this._parent.get_name() }}, {{ this.data }});"
        "{% endmacro %}"
    )

    def __init__(self, code: str, data: object) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.code, self.data = code, json.dumps(data).replace("</", "<\\/")


def web_map(
    raster: Raster, hotspots: Any, points: Floats | None, tiles: Any, title: str
) -> folium.Map:
    """Lay the heat over a base map. `points` are in degrees, and `tiles` is True for the usual."""
    picture, box = _warped(raster)
    corners, middle = [[box.bottom, box.left], [box.top, box.right]], (box.left + box.right) / 2
    page = folium.Map(tiles=None, control_scale=True, zoom_snap=0.5)
    for k, base in enumerate(_BASE_MAPS if tiles is True else [tiles] if tiles else []):
        _base_map(base, shown=not k).add_to(page)
    folium.raster_layers.ImageOverlay(
        picture, corners, name="Heat", opacity=_OPACITY, pixelated=False
    ).add_to(page)
    if points is not None:
        places = ground_of(4326).unwrap(points, middle)[:, ::-1].round(6).tolist()
        folium.FeatureGroup("Points").add_child(_Call(_POINTS, places)).add_to(page)
    if hotspots is not None:
        spots = _spots(hotspots, raster, middle)
        folium.FeatureGroup("Hotspots").add_child(_Call(_HOTSPOTS, spots)).add_to(page)
    page.add_child(_Call(_LEGEND, _legend(raster, title))).add_child(folium.LayerControl())
    page.add_child(_Call("(map, box) => map.fitBounds(box, {animate: false})", corners))
    head = f"<title>{_as_text(title or raster.label)}</title>{_STYLE}"
    page.get_root().header.add_child(folium.Element(head))  # type: ignore[attr-defined]
    return page


def only_leaflet(page: folium.Map) -> folium.Map:
    """Drop the other scripts that folium loads, which only layers that are added later need."""
    page.default_js = [link for link in page.default_js if link[0] == "leaflet"]
    page.default_css = [link for link in page.default_css if link[0] == "leaflet_css"]
    return page


def _base_map(tiles: Any, *, shown: bool) -> folium.TileLayer:
    if isinstance(tiles, folium.TileLayer):
        return tiles
    own: dict[str, Any] = {"attr": " ", "name": "Base map"} if "{z}" in str(tiles) else {}
    try:
        if isinstance(tiles, str) and re.search(r"{[{%#]", tiles):  # which Jinja would run
            raise ValueError(tiles)
        return folium.TileLayer(tiles, show=shown, **own)
    except (ValueError, AttributeError, TypeError):
        raise SpatialKDEError(
            f"tiles={tiles!r} is not a base map. Give a name from xyzservices, such as "
            "'Esri.WorldImagery', or an address with {z}, {x} and {y}."
        ) from None


def _warped(raster: Raster) -> tuple[str, Box]:
    """Return the heat as a PNG's data URL, and its box in degrees.

    Leaflet stretches a picture evenly in Web Mercator, so that is where its pixels are even.
    """
    grid, degrees = raster.grid, ground_of(4326)
    if grid.ground.geodetic is None:
        raise SpatialKDEError(
            "A web map needs a place on earth, and this map has none. Make it with crs=."
        )
    box = grid.ground.carry_box(grid.box, degrees)
    if max(box.top, -box.bottom) > _NORTHMOST:
        raise SpatialKDEError("Web maps end at 85° north and south. Draw this map with plot.")
    north, south = np.arcsinh(np.tan(np.radians([box.top, box.bottom])))
    sides = np.array([north - south, math.radians(box.right - box.left)])
    longest = min(_PIXELS_PER_CELL * max(grid.shape), MOST_PIXELS)
    down, across = ((np.arange(n) + 0.5) / n for n in np.ceil(longest * sides / sides.max()))
    longitudes = box.left + across * (box.right - box.left)
    latitudes = np.degrees(np.arctan(np.sinh(north + down * (south - north))))
    pixels = np.stack(np.meshgrid(longitudes, latitudes), axis=-1).reshape(-1, 2)
    x, y = grid.ground.unwrap(
        degrees.carry(pixels, grid.ground, Job(worker_count(None))), grid.x.mean()
    ).T

    values = np.nan_to_num(thinned(raster.values))
    rows = (grid.top - y) / (grid.rows * grid.dy) * values.shape[0] - 0.5
    columns = (x - grid.left) / (grid.columns * grid.dx) * values.shape[1] - 0.5
    heat = ndimage.map_coordinates(
        values, np.nan_to_num([rows, columns], nan=-9, posinf=-9, neginf=-9),
        order=0 if raster.coarse else 1, mode="grid-constant",
    ).reshape(len(down), len(across))  # fmt: skip
    file = io.BytesIO()
    imsave(file, heat, 0, raster.peak or 1, heat_colours(), "png", "upper")
    return f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}", box


def _legend(raster: Raster, title: str) -> str:
    stops = ", ".join(to_hex(c, keep_alpha=True) for c in heat_colours()(np.linspace(0, 1, 41)))
    ticks = "".join(f"<span>{_figure(raster.peak * share)}</span>" for share in (0, 0.5, 1))
    kernel = _as_text(raster.kernel_in_words).replace(" m", "&nbsp;m")
    heading = f"<b>{_as_text(title)}</b><br>" if title else ""
    return (
        f"{heading}{raster.label.capitalize()}"
        f"<div class='kde-ramp' style='background: linear-gradient(to right, {stops})'></div>"
        f"<div class='kde-ticks'>{ticks}</div><small>{kernel}</small>"
    )


def _spots(table: Any, raster: Raster, middle: float) -> list[dict[str, Any]]:
    """Return each hotspot's shape and pop-up. Its mode is left out, as that may be an address."""
    shapes = shapes_in(table if table.crs else table.set_crs(raster.crs), ground_of(4326), middle)
    hidden = {"rank", "x", "y", table.active_geometry_name}
    if {"count", "weight"} <= set(table) and (table["count"] == table["weight"]).all():
        hidden.add("weight")
    columns = {name: table[name].tolist() for name in table if name not in hidden}
    ranks, spots = table["rank"].tolist(), []
    for place, k in enumerate(np.argsort(ranks)):
        rows = "".join(_row(name, values[k], raster) for name, values in columns.items())
        rank, heart = _as_text(ranks[k]), heart_of(shapes[k]) if place < MOST_NUMBERED else None
        spots.append(
            {
                "rank": rank,
                "lift": -1000 * place,
                "heart": heart and [round(heart.y, 5), round(heart.x, 5)],
                "shape": shapely.transform(shapes[k], lambda xy: xy.round(7)).__geo_interface__,
                "figures": f"<b>Hotspot {rank}</b><table class='kde-figures'>{rows}</table>",
            }
        )
    return spots


def _row(name: Any, value: Any, raster: Raster) -> str:
    head = _HEADS.get(name, name)
    if name in ("peak", "prominence"):
        head = f"{head} ({raster.label})"
    if isinstance(value, float) and math.isfinite(value):
        value = f"{significant(100 * value, 3):g}%" if name in _SHARES else _figure(value)
    elif name in _HEADS and isinstance(value, int):
        value = f"{value:,}"
    return f"<tr><td>{_as_text(head)}</td><td>{_as_text(value)}</td></tr>"


def _figure(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def _as_text(value: object) -> str:
    """Escape for HTML, for JavaScript and for Jinja, through which folium passes a page twice."""
    return "".join(c if c.isalnum() or c in " .,:()-_²" else f"&#{ord(c)};" for c in str(value))
