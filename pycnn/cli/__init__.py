"""The `pycnn` command: flags in, library calls out.

So that it starts quickly, the modules that need matplotlib or Pillow are imported where used.
"""

import io
import os
import sys
import warnings
from collections.abc import Sequence

import click

from pycnn.cli import checking, comparing, console, exporting, teaching, training, using
from pycnn.cli.mistakes import explain
from pycnn.support.errors import PycnnWarning
from pycnn.support.interrupts import stopping_as_by_ctrl_c
from pycnn.version import __version__

__all__ = ["main"]

COMMANDS = [
    *(training.train, training.resume, comparing.compare),
    *(using.data, using.evaluate, using.predict, exporting.export),
    *(teaching.plot, teaching.show, checking.check, teaching.demo, teaching.draw),
]


@click.group(commands=COMMANDS, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="pycnn")
def pycnn() -> None:
    """Train small convolutional nets, and see how they work.

    Start with:  pycnn train mnist --trainer adam
    """


def main(args: Sequence[str] | None = None) -> None:
    """Run a command and exit. A user's mistake gets a message; a fault of ours, a traceback."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    if "inline" in os.environ.get("MPLBACKEND", ""):
        del os.environ["MPLBACKEND"]  # a notebook's own, which `!pycnn` inherits and cannot use
    try:
        with stopping_as_by_ctrl_c(), warnings.catch_warnings():
            warnings.simplefilter("default", PycnnWarning)
            warnings.showwarning = lambda message, *_, **__: console.note(f"note: {message}")
            status = pycnn.main(args, "pycnn", standalone_mode=False)
    except click.exceptions.NoArgsIsHelpError as error:
        console.result(error.format_message())
        status = 0
    except click.Abort:
        status = 130
    except Exception as error:
        if (message := explain(error)) is None:
            raise
        console.note(f"error: {message}")
        status = 2 if isinstance(error, click.UsageError) else 1
    sys.exit(status or 0)
