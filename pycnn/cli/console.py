"""Results go to standard output. Progress and notes go to standard error."""

import errno
import json
import os
import sys
from collections import Counter
from typing import TextIO

import click

from pycnn.datasets import Dataset
from pycnn.support.progress import LoadingBars, say

progress = LoadingBars(shown=None)


def result(text: object) -> None:
    """Print to standard output, unless that is kept for the one value of --json."""
    context = click.get_current_context(silent=True)
    is_kept = context and context.params.get("as_json")
    _print(text, sys.stderr if is_kept else sys.stdout)


def result_json(value: object) -> None:
    """Print the one value of --json."""
    _print(json.dumps(value, indent=2), sys.stdout)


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
