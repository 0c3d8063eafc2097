"""The algorithms, as data. Models store these ids and positions, so none may change."""

from dataclasses import replace

from . import styles
from .algorithm import Tool
from .inputs import Field, Map, Points
from .outputs import Figure, Page, Polygons, Raster
from .parameters import Choice, Count, Crs, Distance, Extent, Number, Switch, Text

# fmt: off
POINTS = Points("INPUT", "Point layer", "One point for each event, in any CRS.")
UNIT = Choice(
    "DISTANCE_UNIT", "Distance unit (by default metres)",
    "Of the radius and the pixel size, on the ground. Left empty it is metres, but must be chosen "
    "for a layer in feet, and for a number below 1 on a layer in degrees.",
    choices={"m": "Metres", "km": "Kilometres", "ft": "Feet", "yd": "Yards", "mi": "Miles"},
)
RADIUS = Distance(
    "RADIUS", "Radius",
    "How far each point spreads, in metres unless a unit is chosen. Left empty, it is chosen from "
    "the data.",
    "--radius", unit=UNIT, unless="RADIUS_FIELD",
)
RADIUS_FIELD = Field(
    "RADIUS_FIELD", "Radius from field", "Gives each point its own radius.",
    "--radius", advanced=True, unit=UNIT,
)
PIXEL_SIZE = Distance(
    "PIXEL_SIZE", "Pixel size", "Left empty, it is near a tenth of the radius.", "--cell-size",
    unit=UNIT,
)
WEIGHT_FIELD = Field(
    "WEIGHT_FIELD", "Weight from field", "How much each point counts. Left empty, each counts 1.",
    "--weights",
)
KERNEL = Choice(
    "KERNEL", "Kernel shape", "How a point's weight falls off with distance. It matters little.",
    "--kernel", 0, advanced=True,
    choices={
        name: name.capitalize()
        for name in (  # the built-in Heatmap's five, in its order, and then the others
            "quartic", "triangular", "uniform", "triweight", "epanechnikov",
            "gaussian", "tricube", "cosine", "exponential",
        )
    },
)
EXTENT = Extent(
    "EXTENT", "Extent", "The part to map. Points just outside it still count.", "--bounds",
    advanced=True,
)
TARGET_CRS = Crs(
    "TARGET_CRS", "Output CRS", "Left empty, it is the layer's, or a local one if that distorts.",
    "--to-crs", advanced=True,
)
KEEP_STRAYS = Switch(
    "KEEP_STRAYS", "Keep strays",
    "A few points far from all the rest are usually mistakes, and by default are left out.",
    "--strays", advanced=True, word="keep",
)
WEB_MAP = Page(
    "WEB_MAP", "Web map", "An interactive page to share. It holds no raw points.", "--map"
)
RADIUS_USED = Figure("RADIUS", "Radius in metres", out_of=lambda result: result["radius"])

HEATMAP = Tool(
    "heatmap", "Heatmap", "heatmap,kde,kernel,density,hotspot,points",
    """Maps how densely points lie, in events per km².

Each point is spread over a circle, and the circles are added up. Choose a point layer and press \
Run: everything else is optional.

<b>Radius</b> is the circle's size in metres on the ground, whatever the layer's CRS. Left empty, \
it is chosen from the data, and shows neighbourhoods. Try 100 to 300 metres for single streets.

Pixels hold events per km², so that maps can be compared, and 0 where there are none. The log says \
what became of points that are empty, at 0,0, or far from all the rest.""",
    (
        POINTS, RADIUS, PIXEL_SIZE, UNIT, WEIGHT_FIELD, RADIUS_FIELD, KERNEL,
        Number(
            "DECAY", "Decay ratio", "The triangular kernel's height at its rim, from 0 to 1.",
            "--decay", 0.0, advanced=True,
        ),
        Choice(
            "OUTPUT_VALUE", "Output values", "What a pixel holds.", "--units", 2, advanced=True,
            choices={
                "raw": "Raw (the built-in Heatmap's unscaled sum)", "m2": "Scaled (per m²)",
                "km2": "Per km²", "ha": "Per hectare", "mi2": "Per mi²", "count": "Count per pixel",
                "probability": "Share of the total per pixel",
            },
        ),
        EXTENT, TARGET_CRS, KEEP_STRAYS,
        Raster("OUTPUT", "Heatmap", "A GeoTIFF.", style=styles.heat), WEB_MAP, RADIUS_USED,
    ),
)

HOTSPOTS = Tool(
    "hotspots", "Hotspots", "hotspots,clusters,peaks,kde,density,mean shift,crime",
    """Ranks the places where points crowd most, and outlines each.

Each polygon is the ground around one peak of the heatmap that is above half of that peak. \
<b>Radius</b> sets their size: left empty it gives neighbourhoods, and 150 to 300 metres gives \
places that a patrol can walk.

In the table, <b>rank</b> 1 has the highest <b>peak</b>, in events per km². <b>count</b> is the \
points inside, and <b>share</b> their part of the whole. A <b>top_location_share</b> near 1 means \
that the hotspot is one address, which may be a default geocode.

With 200 or so <b>Resamples</b>, <b>stability</b> says whether each is real: near 1 for a clear \
cluster, and mostly under 0.3 for a chance clump.""",
    (
        POINTS, RADIUS, UNIT,
        Count("TOP", "Number of hotspots", "At most. 0 lists all.", "--top", 20, zero="all"),
        WEIGHT_FIELD,
        Count(
            "BOOTSTRAP", "Resamples", "Adds the column stability. 200 is a good number.",
            "--bootstrap",
        ),
        Count(
            "MIN_COUNT", "Fewest points in a hotspot", "Left empty, it is three.", "--min-count",
            advanced=True,
        ),
        Text(
            "PROMINENCE", "Least prominence",
            "How far a peak must rise above the way to a higher one: in events per km², or as a "
            "share of the peak such as 25%.",
            "--prominence", advanced=True,
        ),
        Text(
            "MASS", "Outline by share of events",
            "Cuts all outlines at the one level that holds this share, such as 50%.", "--mass",
            advanced=True,
        ),
        Text(
            "AREA", "Outline by area",
            "Cuts all outlines at the one level that takes in this area, such as 2 km2.", "--area",
            advanced=True,
        ),
        Count("SEED", "Seed", "For the resamples.", "--seed", advanced=True),
        RADIUS_FIELD, replace(PIXEL_SIZE, advanced=True),
        replace(KERNEL, help="Any but the triangular, uniform and exponential."),
        EXTENT, replace(TARGET_CRS, help="Left empty, it is the layer's."), KEEP_STRAYS,
        Polygons("OUTPUT", "Hotspots", "A polygon for each.", style=styles.ranked_outlines),
        WEB_MAP, RADIUS_USED,
    ),
)

BANDWIDTH = Tool(
    "bandwidth", "Choose a radius", "bandwidth,radius,kde,selector,smoothing",
    """Says which radius suits a layer of points, by one rule or by several.

The log lists each rule's radius in metres. The first is also an output, which a model can pass \
to “Heatmap” or “Hotspots”, to give several layers the same radius. If that step needs a \
distance unit, choose metres.

The first rule is the one that those tools use when their radius is left empty. It copes with many \
events at one address, which leads the other searches to radii that are too small.""",
    (
        POINTS,
        Choice(
            "METHOD", "Rules", "Tick several to compare them.", "--method", [0], several=True,
            choices={
                "blocks": "Blocks (recommended)", "arcgis": "ArcGIS's default",
                "plugin": "Plug-in", "scv": "Smoothed cross-validation",
                "lscv": "Least-squares cross-validation",
                "likelihood": "Likelihood cross-validation",
                "diffusion": "Diffusion", "normal": "Normal reference", "silverman": "Silverman",
                "scott": "Scott", "oversmoothed": "Oversmoothed",
            },
        ),
        WEIGHT_FIELD, KERNEL, KEEP_STRAYS,
        replace(RADIUS_USED, out_of=lambda result: result["widths"][0]["radius"]),
        Figure(
            "BANDWIDTH", "Standard deviation in metres",
            out_of=lambda result: result["widths"][0]["bandwidth"][0],
        ),
    ),
)

CONTOURS = Tool(
    "contours", "Contours of a heatmap", "contours,isolines,percent volume,home range,kde",
    """Outlines the densest parts of a map from this provider's “Heatmap”.

By default it draws the least areas that hold 50%, 80% and 95% of the events. To choose others, \
fill in one of the three boxes, with commas between the values.

Each level is one feature, with its <b>level</b> in the map's units, the share of the events above \
it (<b>mass</b>), and its area.""",
    (
        Map("INPUT", "Heatmap", "A raster that “Heatmap” made."),
        Text("MASS", "Shares of events", "Such as 25%, 50%", "--mass"),
        Text("AREA", "Areas", "Such as 1 km2, 50 ha, or 2% for a share of the map", "--area"),
        Text("LEVELS", "Levels", "In the map's units, such as 500, 1000", "--levels"),
        Polygons("OUTPUT", "Contours", "A feature for each level.", style=styles.bands),
    ),
)
# fmt: on

TOOLS = (HEATMAP, HOTSPOTS, BANDWIDTH, CONTOURS)
