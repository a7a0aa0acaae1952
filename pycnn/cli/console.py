"""What the user sees: results, notes, the message for a mistake, and a question about the data.

Results go to standard output, and all the rest to standard error.
"""

import errno
import json
import os
import sys
import traceback
from collections import Counter
from pathlib import Path
from typing import Any, TextIO

import click

from pycnn.datasets import Dataset
from pycnn.datasets.context import DoubtError, LoadOptions
from pycnn.models.usercode import PREFIX
from pycnn.support import DivergedError, InputError, as_typed, csv_bytes, visible, write_file
from pycnn.support.progress import LoadingBars, say

progress = LoadingBars(shown=None)


def result(text: object, or_json: object = None) -> None:
    """Print to standard output, unless that is kept for the one value of --json.

    That value is then printed in place of the text, if it is given as `or_json`.
    """
    context = click.get_current_context(silent=True)
    is_kept = context and context.params.get("as_json")
    if is_kept and or_json:
        return result_json(or_json)
    _print(text, sys.stderr if is_kept else sys.stdout)


def result_json(value: object) -> None:
    """Print the one value of --json."""
    _print(json.dumps(value, indent=2), sys.stdout)


def write_table(path: Path, rows: list[dict[str, Any]]) -> None:
    """Write a CSV file, with the keys of the rows as its header."""
    write_file(path, csv_bytes([rows[0], *map(dict.values, rows)]))


def note(text: str) -> None:
    """Print to standard error."""
    _print(text, sys.stderr)


def notes(*texts: str) -> None:
    """Print each text to standard error, after the word "note"."""
    for text in texts:
        note(f"note: {text}")


def notes_on(data: Dataset, most: int = 10) -> None:
    """Say what loading assumed, and name `most` of the files left out, the rarest reasons first."""
    notes(*data.notes)
    reasons = Counter(data.skipped.values())
    for file, reason in sorted(data.skipped.items(), key=lambda item: reasons[item[1]])[:most]:
        note(f"skipped {file}: {reason}")
    if len(data.skipped) > most:
        note(f"skipped {len(data.skipped) - most:,} more; 'pycnn data --json' lists them all")


def _print(text: object, stream: TextIO) -> None:
    progress.close()
    try:
        say(*str(text).split("\n"), stream=stream)
    except OSError as error:
        if error.errno not in (errno.EPIPE, errno.EIO, errno.EINVAL):  # Windows gives the last
            raise
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())  # nobody is listening any more
        if error.errno != errno.EIO:  # a closed terminal sends its own signal, if that is wanted
            raise KeyboardInterrupt from None


# Mistakes and doubts.


def explain(error: Exception) -> str | None:
    """The message for a user's mistake. None means that the fault must be in pycnn."""
    where = ""  # the last line of the user's own code that the error passed through
    for frame, line in traceback.walk_tb(error.__traceback__):
        if frame.f_globals.get("__name__", "").startswith(PREFIX):
            where = f"{frame.f_code.co_filename}, line {line}: "
    match error:
        case click.UsageError(ctx=ctx):
            problem = error.format_message().expandtabs(2)
            return f"{problem}\nSee '{ctx.command_path if ctx else 'pycnn'} --help'."
        case DoubtError() if not where:
            return _with_commands(error)
        case InputError() | DivergedError():
            return f"{where}{error}"
        case OSError(filename=name, strerror=reason) if not where:
            return f"{name}: {reason}" if name else str(error)
        case MemoryError():
            return "out of memory; try a smaller --size, --limit or --net"
        case SyntaxError():
            return f"{error.filename}, line {error.lineno}: {error.msg}"
    message = f"{where}{type(error).__name__}: {error}"
    if where:
        return message
    if any(name.startswith(PREFIX) for name in sys.modules):
        return f"{message}\nIf your code is to blame, 'pycnn check' may say how."
    return None


def is_on_a_terminal() -> bool:
    """Whether someone can see a question, and reply."""
    return sys.stdin.isatty() and sys.stderr.isatty()


def ask(doubt: DoubtError) -> list[str]:
    """List the ways to read the data, and return the flags of the one that the user picks."""
    note(doubt.cause)
    for number, (gives, options) in enumerate(doubt.choices, 1):
        note(visible(f"  {number}. {gives}"))
        note(f"       {as_typed(_flags(options))}")
    number = click.prompt("Which is meant", type=click.IntRange(1, len(doubt.choices)), err=True)
    flags = _flags(doubt.choices[number - 1].options)
    note(f"Next time, add: {as_typed(flags)}")
    return flags


def _with_commands(doubt: DoubtError) -> str:
    """The cause, and a command for each way to read the data."""
    data = f"./{doubt.data}" if doubt.data.startswith("-") else doubt.data
    lines = [doubt.cause]
    for gives, options in doubt.choices:
        lines.append(visible(f"  {gives}:"))
        lines.append(f"    {as_typed(['pycnn', 'train', data, *_flags(options)])}")
    lines.append("Any layout loads from a table of file,label,part: give it as --labels FILE.")
    return "\n".join(lines)


def _flags(options: LoadOptions) -> list[str]:
    words = []
    for name, given in vars(options).items():
        for value in given if isinstance(given, tuple) else [given]:
            if value:
                words += [f"--{name}", str(value)]
    return words
