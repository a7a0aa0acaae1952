"""Checks for a layer, a loss or a trainer of your own. Start with gradient_check.py.

    gradient_check.py  compares an analytic gradient with the numerical one
    contracts.py       check_layer, check_loss and check_trainer
    solution.py        compares a class with a teacher's solution
    assignments.py     the exercises, with their starter files
    submission.py      finds what to check in a student's file
    marking.py         checks each file in a process of its own

This file has what they share: the error, which says what was found. It has a hint only
where the finding leaves no doubt, since a wrong hint costs a student more time than none.
"""

import traceback
from collections.abc import Callable
from pathlib import Path

import numpy as np

from pycnn.models.usercode import PREFIX
from pycnn.support import Array, InputError

Arrays = dict[str, Array]  # by the name that a message gives each


class CheckError(AssertionError):
    """A layer, a loss or a trainer breaks its contract."""


def failure(finding: str, hint: str = "") -> CheckError:
    """The error for what a check found."""
    return CheckError(f"{finding}. Hint: {hint}." if hint else f"{finding}.")


def require_close(
    name: str, a: Array, b: Array, how: tuple[str, str], hint: str, rtol: float = 1e-9
) -> None:
    """Raise CheckError, naming the worst element, if a and b differ by a relative error over rtol.

    `how` says how each of the two arrays was obtained.
    """
    if a.shape != b.shape:
        raise failure(f"{name} has shape {a.shape} {how[0]}, but {b.shape} {how[1]}", hint)
    # An element near 0 has a large relative error by rounding alone, so the largest counts too.
    scale = abs(b) + 0.01 * abs(b).max(initial=0)
    excess = abs(a - b) - rtol * scale
    if not np.all(excess <= 1e-12):
        i = np.unravel_index(excess.argmax(), a.shape)  # a NaN counts as the largest
        worst = f"{name}[{', '.join(map(str, i))}]"
        raise failure(f"{worst} is {a[i]:.7g} {how[0]}, but {b[i]:.7g} {how[1]}", hint)


def require_same(found: Arrays, expected: Arrays, how: tuple[str, str], hint: str) -> None:
    """Raise CheckError unless each array that was found is the expected one, up to rounding."""
    for name, a in found.items():
        if not np.array_equal(a, expected[name], equal_nan=True):  # NaN is for other checks
            require_close(name, a, expected[name], how, hint)


def error_of(function: Callable[..., object], *args: object) -> Exception | None:
    """The exception that this call raises, if any."""
    try:
        function(*args)
    except Exception as error:  # a student's code can raise anything
        return error
    return None


def describe(error: BaseException) -> str:
    """The error's message, with the line of the student's file that raised it."""
    message = str(error)
    if not isinstance(error, CheckError | InputError):
        message = f"{type(error).__name__}: {message}".removesuffix(": ")
    place = ""
    for raised in filter(None, [error, error.__cause__]):
        for frame, line in traceback.walk_tb(raised.__traceback__):
            if frame.f_globals.get("__name__", "").startswith(PREFIX):
                place = f" ({Path(frame.f_code.co_filename).name}, line {line})"
    return message + place
