"""The `pycnn` command: flags in, library calls out.

So that it starts quickly, the modules that need matplotlib or Pillow are imported where used.
"""

import glob
import io
import os
import sys
import warnings
from collections.abc import Sequence
from typing import Any

import click

from pycnn.cli import checking, comparing, console, data, teaching, training, using
from pycnn.cli.asking import ask, is_on_a_terminal
from pycnn.cli.mistakes import explain
from pycnn.datasets.reading import DoubtError
from pycnn.support import PycnnWarning, stopping_as_by_ctrl_c
from pycnn.version import __version__

__all__ = ["main"]

COMMANDS = [
    *(training.train, training.resume, comparing.compare),
    *(data.data, using.evaluate, using.predict, using.export),
    *(teaching.plot, teaching.show, teaching.demo, teaching.draw),
    *(checking.check, checking.assignment),
]

IS_WINDOWS = sys.platform == "win32"  # whose shells leave ~, * and ? to the program


def expand_wildcards(ctx: click.Context, argument: click.Parameter, given: object) -> object:
    """On Windows, the files that a pattern matches. Brackets are letters, as in photo[1].jpg."""
    if not (IS_WINDOWS and given):
        return given
    found: list[object] = []
    for name in given if isinstance(given, tuple) else [given]:
        matches = glob.glob(str(name).replace("[", "[[]"), recursive=True)  # noqa: PTH207
        found += map(type(name), sorted(matches)) if matches else [name]
    if len(found) > 1 and argument.nargs == 1:
        raise click.BadParameter(f"{given} matches {len(found)} files; name one")
    return tuple(found) if isinstance(given, tuple) else found[0]


for parameter in (parameter for command in COMMANDS for parameter in command.params):
    if isinstance(parameter, click.Argument):  # these name files, and a flag's value need not
        parameter.callback = parameter.callback or expand_wildcards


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
    args = sys.argv[1:] if args is None else args  # given none, click expands them all on Windows
    args = [os.path.expanduser(arg) for arg in args] if IS_WINDOWS else args  # noqa: PTH111
    try:
        with stopping_as_by_ctrl_c(), warnings.catch_warnings():
            warnings.simplefilter("default", PycnnWarning)
            warnings.showwarning = lambda message, *_, **__: console.note(f"note: {message}")
            status = _run(list(args))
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


def _run(args: list[str]) -> Any:
    """Run a command. On a terminal, a doubt about its data becomes a question."""
    try:
        return pycnn.main(args, "pycnn", standalone_mode=False)
    except DoubtError as doubt:
        takes_flags = any(p.name == "labels" for p in pycnn.commands[args[0]].params)
        if not (doubt.choices and takes_flags and is_on_a_terminal()):
            raise
        flags = ask(doubt)
    return _run([args[0], *flags, *args[1:]])
