"""``spatialkde hotspots``."""

import contextlib
from pathlib import Path
from typing import Any

import click

from spatialkde.cli.console import Console, json_option
from spatialkde.cli.options import (
    PATH,
    MapCommand,
    input_options,
    map_options,
    number_or_text,
    output_options,
    running_options,
)
from spatialkde.cli.point_file import read_point_file
from spatialkde.cli.polygons import describe_polygons
from spatialkde.cli.views import Views, web_options
from spatialkde.io.output import check_distinct, staged


def _top(text: str) -> int | None:
    return None if str(text).lower() == "all" else int(text)


@click.command(cls=MapCommand, short_help="Rank and outline the places where points crowd.")
@click.argument("source", metavar="INPUT", type=PATH)
@click.argument("target", metavar="OUTPUT", type=PATH)
@click.option(
    "--top", type=_top, metavar="N|all", default=20, show_default=True, help="How many to list."
)
@click.option("--min-count", type=int, metavar="N", help="The fewest events in one. By default 3.")
@click.option(
    "--prominence", type=number_or_text, metavar="HEIGHT",
    help="How far a peak must stand above its saddle: in the map's units, or a share of the peak "
    "such as 25%. By default from 10% to 50%, as the events are many or few.",
)  # fmt: skip
@click.option(
    "--mass", type=number_or_text, metavar="SHARE",
    help="Cut all outlines at the level that holds this share of the events, and not at half of "
    "each peak.",
)  # fmt: skip
@click.option(
    "--area", type=number_or_text, metavar="AREA",
    help="Cut them at the level that takes in this area (2km2, 50ha), or this share of the map.",
)  # fmt: skip
@click.option(
    "--bootstrap", type=int, metavar="N", default=0, help="Add stability, from N resamples."
)
@click.option("--seed", type=int, metavar="N", default=0, help="For --bootstrap.")
@input_options
@map_options
@running_options
@click.option(
    "--labels", type=PATH, metavar="TABLE",
    help="Also write INPUT's rows with each one's hotspot: .csv, .tsv or .parquet.",
)  # fmt: skip
@web_options
@output_options
@json_option
@click.pass_obj
def hotspots(
    console: Console,
    /,
    source: Path,
    target: Path,
    labels: Path | None,
    overwrite: bool,
    progress: bool | None,
    **flags: Any,
) -> None:
    """Write the hotspots of the points in INPUT to OUTPUT, and print their ranks.

    INPUT is as for `spatialkde heatmap`. OUTPUT ends in .gpkg, .geojson, .parquet or .csv, and has
    a polygon for each hotspot in INPUT's own CRS.
    """
    from spatialkde.api.hotspot_table import search_hotspots
    from spatialkde.io.features import check_features_target, write_features
    from spatialkde.io.sheets import check_table_target, write_table

    check_distinct(source, target, labels)
    target = check_features_target(target, overwrite=overwrite)
    labels = labels and check_table_target(labels, overwrite=overwrite)
    views = Views.taken_from(flags, overwrite=overwrite)

    points, options = read_point_file(source, **flags)
    searching = console.progress(progress, "hotspots", 0, 1)
    table, surface = search_hotspots(options | {"points": points, "progress": searching})
    with views.drawn(surface, table, source.name), contextlib.ExitStack() as stack:
        if labels is not None:
            rows = _labelled_rows(source, points, table, flags, options)
            write_table(rows, stack.enter_context(staged(labels)))
        write_features(table, target)
    files = views.facts | {"labels": labels and str(labels)}
    describe_polygons(console, "hotspots", table, surface, target, files)


def _labelled_rows(
    source: Path, points: Any, table: Any, flags: dict[str, Any], options: dict[str, Any]
) -> Any:
    from spatialkde.api.hotspots import label
    from spatialkde.io.samples import read_rows
    from spatialkde.io.sheets import with_column

    file = {name: flags[name] for name in ("layer", "encoding", "where", "weights")}
    _, rows, _ = read_rows(
        source, columns=[], or_all=False, by=[], whole=True, by_the_clock=False, **file
    )
    return with_column(rows, label(points, table, **{k: options.get(k) for k in ("x", "y", "crs")}))
