"""The `pycnn` command: flags in, library calls out.

training.py   train, resume and compare
using.py      evaluate, predict and export
drawing.py    data, plot, show, demo and draw
checking.py   check and assignment
options.py    the flags that several commands share
console.py    printing, the message for a user's mistake, and questions about the data

So that the command starts quickly, matplotlib and Pillow are imported only where they are used.
"""

import glob
import io
import os
import sys
import warnings
from collections.abc import Sequence
from typing import Any

import click

from pycnn.cli import checking, console, drawing, training, using
from pycnn.datasets.context import DoubtError
from pycnn.support.errors import PycnnWarning
from pycnn.support.interrupts import stopping_as_by_ctrl_c
from pycnn.version import __version__

IS_WINDOWS = sys.platform == "win32"  # whose shells leave ~, * and ? to the program


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="pycnn")
def pycnn() -> None:
    """Train small convolutional nets, and see how they work.

    Start with:  pycnn train mnist --trainer adam
    """


def _expand_wildcards(ctx: click.Context, argument: click.Parameter, given: object) -> object:
    """On Windows, the files that a pattern matches. Brackets are letters, as in photo[1].jpg."""
    if not (IS_WINDOWS and given):
        return given
    if isinstance(given, tuple):  # the argument takes any number of files
        return tuple(file for pattern in given for file in _matches(pattern))
    files = _matches(given)
    if len(files) > 1:
        raise click.BadParameter(f"{given} matches {len(files)} files; name one")
    return files[0]


def _matches(pattern: Any) -> list[object]:
    files = glob.glob(str(pattern).replace("[", "[[]"), recursive=True)  # noqa: PTH207
    return [*map(type(pattern), sorted(files))] or [pattern]


for module in (training, using, drawing, checking):
    for command in vars(module).values():
        if isinstance(command, click.Command):
            pycnn.add_command(command)
            for parameter in command.params:
                if isinstance(parameter, click.Argument):  # these name files; a flag need not
                    parameter.callback = _expand_wildcards


def main(args: Sequence[str] | None = None) -> None:
    """Run a command and exit. A user's mistake gets a message; a fault in pycnn, a traceback."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    if "inline" in os.environ.get("MPLBACKEND", ""):
        del os.environ["MPLBACKEND"]  # a notebook's own, which `!pycnn` inherits and cannot use
    if args is None:
        args = sys.argv[1:]  # left to itself, click would expand wildcards in flags too
    if IS_WINDOWS:
        args = [*map(os.path.expanduser, args)]
    try:
        with stopping_as_by_ctrl_c(), warnings.catch_warnings():
            warnings.simplefilter("default", PycnnWarning)
            warnings.showwarning = lambda message, *_, **__: console.notes(str(message))
            _refuse_repeats(args)
            sys.exit(_run(*args) or 0)
    except click.exceptions.NoArgsIsHelpError as error:
        console.result(error.format_message())
        sys.exit(0)
    except click.Abort:
        sys.exit(130)
    except Exception as error:
        message = console.explain(error)
        if message is None:
            raise
        console.note(f"error: {message}")
        sys.exit(2 if isinstance(error, click.UsageError) else 1)


def _refuse_repeats(args: Sequence[str]) -> None:
    """Of a flag that takes one value and is given twice, click would silently keep the last."""
    words = [arg.partition("=")[0] for arg in args]
    for flag in pycnn.commands.get(words[0], pycnn).params if words else []:
        takes_one = isinstance(flag, click.Option) and not (flag.multiple or flag.is_flag)
        if takes_one and sum(map(words.count, flag.opts)) > 1:
            raise click.UsageError(f"{flag.opts[0]} takes one value here, but is given twice.")


def _run(*args: str) -> Any:
    """Run a command. On a terminal, a doubt about its data becomes a question."""
    try:
        return pycnn.main(args, "pycnn", standalone_mode=False)
    except DoubtError as doubt:
        takes_flags = any(flag.name == "labels" for flag in pycnn.commands[args[0]].params)
        if not (doubt.choices and takes_flags and console.is_on_a_terminal()):
            raise
        flags = console.ask(doubt)
    return _run(args[0], *flags, *args[1:])
