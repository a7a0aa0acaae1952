"""A doubt about the data: a question on a terminal, and elsewhere a command for each choice."""

import os
import shlex
import sys
from subprocess import list2cmdline

import click

from pycnn.cli.console import note
from pycnn.datasets.reading import DoubtError, LoadOptions
from pycnn.support import visible


def is_on_a_terminal() -> bool:
    """Whether someone can see a question, and answer it."""
    return sys.stdin.isatty() and sys.stderr.isatty()


def ask(doubt: DoubtError) -> list[str]:
    """List the choices, and return the flags of the one that the user picks."""
    note(doubt.cause)
    for number, (gives, options) in enumerate(doubt.choices, 1):
        note(visible(f"  {number}. {gives}"))
        note(f"       {_as_typed(_flags(options))}")
    number = click.prompt("Which is meant", type=click.IntRange(1, len(doubt.choices)), err=True)
    flags = _flags(doubt.choices[number - 1].options)
    note(f"Next time, add: {_as_typed(flags)}")
    return flags


def with_commands(doubt: DoubtError) -> str:
    """The cause, and a command for each choice."""
    data = f"./{doubt.data}" if doubt.data.startswith("-") else doubt.data
    lines = [doubt.cause]
    for gives, options in doubt.choices:
        lines.append(visible(f"  {gives}:"))
        lines.append(f"    {_as_typed(['pycnn', 'train', data, *_flags(options)])}")
    lines.append("Any layout loads from a table of file,label,part: give it as --labels FILE.")
    return "\n".join(lines)


def _flags(options: LoadOptions) -> list[str]:
    words = []
    for name, given in vars(options).items():
        for value in given if isinstance(given, tuple) else filter(None, [given]):
            words += [f"--{name}", str(value)]
    return words


def _as_typed(words: list[str]) -> str:
    """Quoted for this system's shell."""
    return visible(list2cmdline(words) if os.name == "nt" else shlex.join(words))
