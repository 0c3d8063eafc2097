"""The command line: one file for each command."""

import contextlib
import gc
import io
import os
import signal
import sys
import warnings
from collections.abc import Sequence

import click

from spatialkde.cli.bandwidth import bandwidth
from spatialkde.cli.console import Console
from spatialkde.cli.contours import contours
from spatialkde.cli.density import density
from spatialkde.cli.heatmap import heatmap
from spatialkde.cli.hotspots import hotspots
from spatialkde.cli.info import info
from spatialkde.errors import SpatialKDEError, SpatialKDEWarning
from spatialkde.version import __version__

_INTERRUPTED = 130


@click.group(
    commands=[heatmap, hotspots, contours, density, bandwidth, info],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__, prog_name="spatialkde")
def commands() -> None:
    """Exact kernel density estimates from files: maps of points, and curves of columns."""


def run(arguments: Sequence[str]) -> int:
    """Run a command, report its warnings and errors, and return its exit status."""
    options = {option.name for command in commands.commands.values() for option in command.params}
    console = Console(as_json="--json" in arguments, options=frozenset(filter(None, options)))
    with warnings.catch_warnings(action="always", category=SpatialKDEWarning):
        warnings.showwarning = lambda message, *_, **__: console.say("warning", str(message))
        try:
            commands.main(list(arguments), "spatialkde", standalone_mode=False, obj=console)
        except click.ClickException as error:
            if console.as_json:
                console.say("error", error.format_message())
            else:
                error.show()
            return error.exit_code
        except SpatialKDEError as error:
            console.say("error", str(error))
            return 1
        except MemoryError:
            console.say("error", "Out of memory. Use a coarser grid, or smaller bounds=.")
            return 1
        except click.Abort:
            console.say("error", "Interrupted.")
            return _INTERRUPTED
    return 0


def main() -> None:
    """Run the command line as a program."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that scratch files are removed
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # not every code page has "km²"
    gc.set_threshold(200_000)  # loading libraries makes many objects, and none is garbage
    status = run(sys.argv[1:])
    with contextlib.suppress(OSError):  # the reader may have gone
        sys.stdout.flush()
        sys.stderr.flush()
    # Unloading takes a fifth of a short run, and after Ctrl-C GDAL may still be writing.
    os._exit(status)
