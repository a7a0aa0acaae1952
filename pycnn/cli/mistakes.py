"""From an exception to a line or two that name the cause and the fix."""

import sys
import traceback

import click

from pycnn.cli.asking import with_commands
from pycnn.datasets.reading import DoubtError
from pycnn.models.usercode import PREFIX
from pycnn.support import DivergedError, InputError


def explain(error: Exception) -> str | None:
    """The message for a user's mistake; None for what must be a fault in pycnn."""
    frames = traceback.walk_tb(error.__traceback__)
    places = [
        f"{frame.f_code.co_filename}, line {line}: "
        for frame, line in frames
        if frame.f_globals.get("__name__", "").startswith(PREFIX)
    ]
    where = places[-1] if places else ""
    match error:
        case click.UsageError(ctx=ctx):
            return f"{error.format_message()}\nSee '{ctx.command_path if ctx else 'pycnn'} --help'."
        case DoubtError() if not places:
            return with_commands(error)
        case InputError() | DivergedError():
            return f"{where}{error}"
        case OSError(filename=name, strerror=reason) if not places:
            return f"{name}: {reason}" if name else str(error)
        case MemoryError():
            return "out of memory; try a smaller --size, --limit or --net"
        case SyntaxError():
            return f"{error.filename}, line {error.lineno}: {error.msg}"
    if places:
        return f"{where}{type(error).__name__}: {error}"
    if any(name.startswith(PREFIX) for name in sys.modules):
        return (
            f"{type(error).__name__}: {error}\nIf your code is to blame, 'pycnn check' may say how."
        )
    return None
