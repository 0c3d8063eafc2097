"""Options that several commands share, declared once."""

import inspect
import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from spatialkde.api.heatmap import heatmap

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

PATH = click.Path(path_type=Path, readable=False)
_DEFAULTS = {name: each.default for name, each in inspect.signature(heatmap).parameters.items()}


class MapCommand(click.Command):
    """A command whose ``--bounds`` is four words, or one word with commas."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Split the one word into four."""
        words: list[str] = []
        for word in args:
            if word.startswith("--bounds="):
                flag, word = word.split("=", 1)
                words.append(flag)
            parts = re.split(r"[,\s]+", word.strip()) if words[-1:] == ["--bounds"] else []
            words += parts if len(parts) == 4 else [word]
        return super().parse_args(ctx, words)


def number_or_text(text: str) -> float | str:
    """Read a number. Other text, such as "25%", is the library's to read."""
    try:
        return float(text)
    except ValueError:
        return text


def _bandwidth(_: click.Context, __: click.Parameter, text: str | None) -> Any:
    """Read "[100, 50]" or "[[900, 300], [300, 400]] ft". Other text is the library's to read."""
    if text is None or not (match := re.fullmatch(r"\s*(\[.*\])\s*(\w*)\s*", text)):
        return text
    try:
        numbers = json.loads(match[1])
    except ValueError:
        raise click.BadParameter("write [100, 50] or [[900, 300], [300, 400]]") from None
    return (numbers, match[2]) if match[2] else numbers


def _library(name: str, help: str, **settings: Any) -> Decorator:
    """Declare an option of the Python call, with its default."""
    flag = f"--{name.replace('_', '-')}"
    if _DEFAULTS[name] is not None:
        settings |= {"default": _DEFAULTS[name], "show_default": True}
    return click.option(flag, help=help, **settings)


def together(*options: Decorator) -> Decorator:
    """Declare several options as one."""

    def add_all(command: Callable[..., Any]) -> Callable[..., Any]:
        for option in reversed(options):
            command = option(command)
        return command

    return add_all


input_options = together(
    _library("x", "The column of x or longitude, if its name is unusual.", metavar="COLUMN"),
    _library("y", "The column of y or latitude.", metavar="COLUMN"),
    _library("crs", "What the coordinates are in, such as 32610 or EPSG:32610.", metavar="CRS"),
    click.option("--layer", metavar="NAME", help="The layer to read, if the file has several."),
    click.option(
        "--encoding", metavar="NAME", help="A CSV's code page, such as cp1252, if it is misjudged."
    ),
    click.option(
        "--where", metavar="SQL", help="Keep the rows that meet a condition: \"type = 'Theft'\"."
    ),
    _library("weights", "A column that says how much each row counts.", metavar="COLUMN"),
)

map_options = together(
    _library(
        "radius",
        "Where the kernel ends: metres, a distance such as 0.5km or 800ft, a column, or a "
        "selector (blocks, the default, or any that `spatialkde bandwidth` prints).",
        metavar="DISTANCE",
    ),
    _library(
        "bandwidth",
        "In place of --radius, the kernel's standard deviation: a distance, [x, y], a covariance "
        "[[xx, xy], [xy, yy]], or a selector.",
        metavar="DISTANCE",
        callback=_bandwidth,
    ),
    _library("adjust", "A factor on the width, however that is set.", type=float),
    _library("cell_size", "By default near a tenth of the radius.", metavar="DISTANCE"),
    _library(
        "kernel",
        "quartic, epanechnikov, triweight, tricube, triangular, cosine, uniform, gaussian or "
        "exponential.",
        metavar="NAME",
    ),
    _library("decay", "The triangular kernel's height at its rim, from 0 to 1.", type=float),
    _library(
        "units",
        "Events per km2, m2, ha or mi2; count (per cell); probability; or raw (as in QGIS).",
        metavar="NAME",
    ),
    _library(
        "bounds",
        "The extent to map, in the input's coordinates.",
        nargs=4,
        type=float,
        metavar="LEFT BOTTOM RIGHT TOP",
    ),
    _library("like", "A raster whose grid and CRS the map takes.", type=PATH, metavar="RASTER"),
    _library("to_crs", "The map's CRS. By default one that keeps distances true.", metavar="CRS"),
    _library("strays", "What to do with the odd row far from the rest.", metavar="drop|keep"),
    _library("tolerance", "The greatest error, as a share of the peak; 0 for none.", type=float),
)

running_options = together(
    _library("workers", "Threads. By default one for each core.", type=int),
    click.option(
        "--progress/--no-progress",
        default=None,
        help="By default shown for long work on a terminal.",
    ),
)

overwrite_option = click.option("--overwrite", is_flag=True, help="Replace existing outputs.")

output_options = together(
    click.option("--plot", type=PATH, metavar="PICTURE", help="Also draw it: .png, .pdf or .svg."),
    overwrite_option,
)
