"""The interactive map, in a real browser where one is at hand."""

import functools
import http.server
import io
import os
import re
import shutil
import threading

import geopandas
import numpy as np
import pytest
from matplotlib.image import imread

import spatialkde
from spatialkde import SpatialKDEError
from spatialkde.plot.web import only_leaflet
from tests.reference import HOME, UTM

HOSTILE = [
    "<script>window.ran = 1</script>",
    "<img src=x onerror='window.ran = 1'>",
    '{{ 7 * 7 }} {% raw %} `${window.ran = 1}` \\ " </table>',
    "=1+1",
]


@pytest.fixture(scope="module")
def show(tmp_path_factory):
    """Return a function that opens a map in headless Chromium, with nothing fetched from afar."""
    leaflet = os.environ.get("SPATIALKDE_TEST_LEAFLET")
    if not leaflet:
        pytest.skip("SPATIALKDE_TEST_LEAFLET does not name Leaflet's dist folder")
    from selenium import webdriver

    folder = tmp_path_factory.mktemp("site")
    shutil.copytree(leaflet, folder / "leaflet")
    (folder / "favicon.ico").touch()
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()

    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += " disable-component-update disable-sync window-size=1000,800"
    for flag in flags.split() + ["no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0):
        options.add_argument(f"--{flag}")
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    browser = webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver")))

    def open_page(page):
        html = only_leaflet(page).get_root().render()
        name = f"{page.get_name()}.html"
        (folder / name).write_text(
            re.sub(r"https://\S+/leaflet@[\d.]+/dist", "leaflet", html), "utf-8"
        )
        browser.get(f"http://127.0.0.1:{server.server_port}/{name}")
        browser.execute_script(f"window.map = {page.get_name()}")
        return browser

    yield open_page
    browser.quit()
    server.shutdown()
    server.server_close()


def errors(browser):
    return [entry for entry in browser.get_log("browser") if entry["level"] == "SEVERE"]


@pytest.mark.parametrize(
    ("places", "radius", "zoom", "to_crs"),
    [
        ([(-87.62, 41.88), (-87.6, 41.9)], 300, 15, None),
        # A map 900 km tall and askew to the meridians, where an unwarped picture is 30 km off.
        ([(20.5, 66), (17, 62), (21, 70)], 15_000, 9, 32633),
        ([(20.5, 66), (17, 62), (21, 70)], 15_000, 9, 4326),
        ([(180.01, -17), (179.98, -17.01)], 500, 15, None),
    ],
)
def test_a_points_heat_lands_on_its_coordinates(show, places, radius, zoom, to_crs):
    surface = spatialkde.heatmap(places, crs=4326, radius=radius, to_crs=to_crs)
    browser, (longitude, latitude) = show(surface.explore(tiles=None)), places[0]
    x, y = browser.execute_script(
        """const place = L.latLng(arguments[0], arguments[1]).wrap();
        place.lng += 360 * Math.round((map.getCenter().lng - place.lng) / 360);
        map.setView(place, arguments[2], {animate: false});
        const at = map.latLngToContainerPoint(place);
        return [at.x, at.y];""",
        latitude, longitude, zoom,
    )  # fmt: skip
    screen = imread(io.BytesIO(browser.get_screenshot_as_png()))[..., :3].mean(axis=2)
    rows, columns = np.nonzero(screen[y - 200 : y + 200, x - 200 : x + 200] < 0.5)
    assert len(rows) > 1000
    np.testing.assert_allclose([rows.mean(), columns.mean()], 200, atol=2)
    assert "Events per km²" in browser.find_element("class name", "kde-legend").text
    assert not errors(browser)


def test_pop_ups_have_the_figures_and_text_stays_text(show, gdf):
    surface, spots = gdf.kde.heatmap(radius=400), gdf.kde.hotspots(radius=400, top=2)
    spots = spots.assign(**{text: text for text in HOSTILE})
    browser = show(surface.explore(spots, points=gdf, tiles=None, title=" ".join(HOSTILE)))
    ranks = browser.find_elements("class name", "kde-rank")
    assert [each.text for each in ranks] == ["1", "2"]
    ranks[0].click()
    figures = browser.execute_script(
        "return [...document.querySelectorAll('.kde-figures tr')]"
        ".map(row => [...row.cells].map(cell => cell.textContent))"
    )
    assert ["Events", str(spots["count"][0])] in figures
    assert figures[-len(HOSTILE) :] == [[text, text] for text in HOSTILE]
    assert browser.title == " ".join(HOSTILE)
    assert browser.execute_script("return window.ran") is None
    assert not errors(browser)


def test_the_page_holds_no_point_unless_asked(gdf):
    gdf = gdf.iloc[[0] * 200 + list(range(1000))].to_crs(4326)
    surface, spots = gdf.kde.heatmap(radius=300), gdf.kde.hotspots(radius=300)

    def points_in(page):
        pairs = re.findall(r"\[(-?\d+\.\d+), (-?\d+\.\d+)\]", page.get_root().render())
        found = {frozenset(round(float(each), 6) for each in pair) for pair in pairs}
        return sum(frozenset(xy) in found for xy in gdf.get_coordinates().round(6).to_numpy())

    assert points_in(surface.explore(spots)) == 0
    assert points_in(surface.explore(spots, points=gdf)) == len(gdf)


def test_base_maps():
    def addresses(**options):
        page = spatialkde.heatmap([HOME], crs=UTM, radius=100).explore(**options)
        return re.findall(r'tileLayer\(\s*"https://([^/]+)', page.get_root().render())

    assert addresses()[0] == "tile.openstreetmap.org"
    assert addresses(tiles=None) == []
    assert addresses(tiles="https://maps.example/{z}/{x}/{y}.png") == ["maps.example"]
    with pytest.raises(SpatialKDEError, match="tiles='Atlantis'"):
        addresses(tiles="Atlantis")


def test_what_cannot_be_shown_is_refused(gdf):
    surface = gdf.kde.heatmap(radius=300)
    with pytest.raises(SpatialKDEError, match="crs="):
        spatialkde.heatmap([[0, 1]], radius=1).explore()
    with pytest.raises(SpatialKDEError, match="hotspots= must be"):
        surface.explore(gdf)
    with pytest.raises(SpatialKDEError, match="100,000"):
        surface.explore(points=np.tile(HOME, (100_001, 1)))
    with pytest.raises(SpatialKDEError, match="85°"):
        geopandas.GeoSeries.from_xy([0], [88], crs=4326).kde.heatmap(radius=500).explore()
