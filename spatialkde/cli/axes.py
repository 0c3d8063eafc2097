"""Options that go by column, as the command line spells them."""

import contextlib
import csv
import itertools
import json
import re
from typing import Any

import click

from spatialkde.cli.options import Decorator, together

_WITH_ENDS = ("--support", "--bounds")
_END = re.compile(r"-?(inf|none|\.?\d[\d.:eT +-]*(?<!\.)[a-z]{0,3})", re.I)  # a number or a time


class SampleCommand(click.Command):
    """A command whose ends are one word with commas, or several words."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Join the ends into one word."""
        words, rest = [], list(args)
        while rest:
            words.append(rest.pop(0))
            ends = list(itertools.takewhile(_END.fullmatch, rest))
            if words[-1] in _WITH_ENDS and len(ends) > 1:
                words.append(",".join(ends))
                del rest[: len(ends)]
        return super().parse_args(ctx, words)


def _value(text: str) -> Any:
    """Read a number, or nothing. Other text, such as a time or a rule, is the library's to read."""
    if text.strip().lower() in ("", "none"):
        return None
    with contextlib.suppress(ValueError):
        return int(text) if text.isdigit() else float(text)
    return text.strip()


def _values(text: str) -> Any:
    """Read one value, several with commas between them, or a list or a matrix in brackets."""
    if text.lstrip().startswith("["):
        try:
            return json.loads(text)
        except ValueError:
            raise click.BadParameter("write 2,5 or [[4, 1], [1, 25]]") from None
    return [_value(part) for part in text.split(",")] if "," in text else _value(text)


def _by_axis(_: click.Context, __: click.Parameter, texts: tuple[str, ...]) -> Any:
    """Read an option that is given once for all axes, once for each, or as ``COLUMN=VALUE``."""
    if not any("=" in text for text in texts):
        return [*map(_values, texts)] if len(texts) > 1 else _values("".join(texts))
    if not all("=" in text for text in texts):
        raise click.BadParameter("write COLUMN=VALUE each time, or never")
    return {name.strip(): _values(value) for name, value in (t.rsplit("=", 1) for t in texts)}


def _names(_: click.Context, __: click.Parameter, texts: tuple[str, ...]) -> list[str]:
    return [name.strip() for names in csv.reader(texts, skipinitialspace=True) for name in names]


def names_option(flag: str, metavar: str, help: str) -> Decorator:
    """Declare an option that names columns."""
    return click.option(flag, metavar=metavar, multiple=True, callback=_names, help=help)


def axis_option(flag: str, metavar: str, help: str) -> Decorator:
    """Declare an option that has a value for each column."""
    return click.option(flag, metavar=metavar, multiple=True, callback=_by_axis, help=help)


sample_options = together(
    names_option(
        "--columns",
        "A,B",
        "Numbers, ISO dates or times. By default the file's points, or else all its columns.",
    ),
    names_option("--by", "COLUMN", "Take each group by itself."),
    axis_option("--support", "LOW,HIGH", "Where values can lie. An end may be empty: 0, or 0,1."),
    axis_option("--period", "LENGTH", "Wrap round, as 24 for hours, 360 for bearings, or 1D."),
    click.option("--product", is_flag=True, help="A product of one-dimensional kernels."),
    click.option("--shape", metavar="full|diagonal|scalar", help="What a selector may choose."),
    click.option("--adjust", type=float, help="A factor on the width."),
    click.option("--strays", metavar="drop|keep", help="For points: as for a heatmap."),
)
