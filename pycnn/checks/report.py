"""Comparing what some code gave with what it should have, and saying where they differ most."""

import traceback
from pathlib import Path

import numpy as np

from pycnn.models.usercode import PREFIX
from pycnn.support import Array, InputError


class CheckError(AssertionError):
    """A layer, a loss or a trainer breaks its contract."""


def failure(finding: str, cause: str) -> CheckError:
    """The error for what a check found, with its likely cause."""
    return CheckError(f"{finding}. Likely cause: {cause}.")


def describe(error: BaseException) -> str:
    """What went wrong, and on which line of the student's file."""
    kind = "" if isinstance(error, CheckError | InputError) else f"{type(error).__name__}: "
    lines = [
        f" ({Path(frame.f_code.co_filename).name}, line {line})"
        for raised in filter(None, [error, error.__cause__])
        for frame, line in traceback.walk_tb(raised.__traceback__)
        if frame.f_globals.get("__name__", "").startswith(PREFIX)
    ]
    return f"{kind}{error}".removesuffix(": ") + "".join(lines[-1:])


def require_close(
    what: str, found: Array, expected: Array, how: tuple[str, str], cause: str, rtol: float = 1e-9
) -> None:
    """Raise if the arrays differ. `how` says how each was obtained."""
    if (a := np.shape(found)) != (b := np.shape(expected)):
        raise failure(f"{what} has shape {a} {how[0]}, but {b} {how[1]}", cause)
    size = np.abs(expected) + 1e-2 * np.abs(expected).max(initial=0)
    excess = np.abs(found - expected) - rtol * size
    if not (excess <= 1e-12).all():
        i = np.unravel_index(np.argmax(excess), excess.shape)  # a NaN counts as the largest
        worst = f"{what}[{', '.join(map(str, i))}]"
        raise failure(f"{worst} is {found[i]:.7g} {how[0]}, but {expected[i]:.7g} {how[1]}", cause)
