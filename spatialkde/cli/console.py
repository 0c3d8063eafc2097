"""What commands print: results on stdout, all else on stderr, as text or as JSON lines."""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import click

from spatialkde.version import __version__

json_option = click.option(
    "--json", "_", is_flag=True, expose_value=False,
    help="Print progress, warnings, errors and the result as JSON lines.",
)  # fmt: skip


@dataclass(frozen=True)
class Console:
    """The command line's voice. `options` are the names that messages may spell as ``name=``."""

    as_json: bool
    options: frozenset[str]

    def say(self, kind: str, message: str) -> None:
        """Print a warning or an error."""
        message = self._with_flags(message)
        if self.as_json:
            click.echo(json.dumps({"type": kind, "message": message}), err=True)
        else:
            click.echo(f"{kind.title()}: {message}", err=True)

    def result(self, text: str, facts: Mapping[str, object]) -> None:
        """Print the result."""
        line = {"type": "result", "spatialkde_version": __version__, "text": text, **facts}
        click.echo(json.dumps(line) if self.as_json else text)

    def progress(
        self, asked: bool | None, stage: str, start: float, stop: float
    ) -> bool | Callable[[float], None] | None:
        """Return the `progress` option for a stage that is this stretch of the whole command."""
        if not self.as_json or asked is False:
            return asked
        told = -1

        def tell(done: float) -> None:
            nonlocal told
            if (percent := int(100 * (start + done * (stop - start)))) > told:
                told = percent
                line = {"type": "progress", "stage": stage, "percent": percent}
                click.echo(json.dumps(line), err=True)

        return tell

    def _with_flags(self, message: str) -> str:
        """Respell ``cell_size=20`` as ``--cell-size 20``. Quoted text is the user's, and stays."""

        def respell(match: re.Match[str]) -> str:
            name, value = match["name"], match["value"]
            if name not in self.options:
                return match[0]
            return f"--{name.replace('_', '-')}" + ("" if value is None else " ")

        quoted = r"""(?<!\w)(?:'(?:\\.|[^'\\])*'|"[^"]*")"""
        option = r"""\b(?P<name>\w+)=(?:True|(?P<value>(?=[-\w'"(\[]))|)"""
        return re.sub(f"{quoted}|{option}", respell, message)
