"""Print a table of polygons as a command's result."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from spatialkde.cli.console import Console

if TYPE_CHECKING:
    from spatialkde.api.surface import Surface

_MOST_SHOWN = 100
_SHARES = ("share", "top_location_share", "stability", "mass")


def describe_polygons(
    console: Console, name: str, table: Any, surface: "Surface", path: Path, views: dict[str, Any]
) -> None:
    """Print the files that were written, how the map was made, and the table's first rows."""
    figures = table.drop(columns="geometry")
    shown = figures.head(_MOST_SHOWN)
    if "weight" in shown and not surface.weighted:
        shown = shown.drop(columns="weight")
    degrees = table.crs is not None and table.crs.is_geographic
    cells = {
        head: [head, *(_cell(head, v, degrees) for v in shown[head].tolist())] for head in shown
    }
    columns = [[cell.rjust(max(map(len, each))) for cell in each] for each in cells.values()]
    lines = [
        " and ".join(str(file) for file in (path, *views.values()) if file),
        f"  values {surface.label}",
        f"  kernel {surface.kernel_in_words}",
        f"  rows   {surface.report}",
        "",
        *(map("  ".join, zip(*columns, strict=True)) if len(table) else [f"No {name} were found."]),
        *([f"... and {len(table) - len(shown):,} more in the file"] * (len(table) > len(shown))),
    ]
    crs = table.crs and table.crs.to_string()
    facts = {"path": str(path), **views, "crs": crs, "label": surface.label}
    console.result("\n".join(lines), facts | table.attrs | {name: figures.to_dict("records")})


def _cell(head: str, value: float, degrees: bool) -> str:
    if head in ("x", "y"):
        return f"{value:.{5 if degrees else 0}f}"
    if head in _SHARES:
        return f"{value:.1%}"
    return f"{value:,.0f}" if isinstance(value, int) or value >= 100 else f"{value:#.3g}"
