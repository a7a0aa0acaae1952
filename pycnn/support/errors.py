"""The errors and warnings that pycnn raises, and its checks on options and optional packages."""

import importlib
import math
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from numbers import Integral, Real
from types import ModuleType
from typing import cast


class InputError(ValueError):
    """Something given to pycnn cannot be used. The message says why and what to do."""


class PycnnWarning(UserWarning):
    """Something works, but is probably not what was meant. The command prints it as a note."""


class DivergedError(FloatingPointError):
    """Training produced an infinite or undefined number."""

    def __init__(self, step: int) -> None:
        self.step = step

    def __str__(self) -> str:
        return (
            f"training diverged at step {self.step}: the numbers are no longer finite. "
            "Try a lower learning rate."
        )


def warn(message: str) -> None:
    """Issue a PycnnWarning that points at the user's own line."""
    frame = sys._getframe()
    level = 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith(("pycnn.", "contextlib")):
        frame = frame.f_back
        level += 1
    warnings.warn(message, PycnnWarning, stacklevel=level)


@contextmanager
def prefixed(start: str) -> Iterator[None]:
    """Put this text, such as a file's name, before the message of any InputError."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{start}{error}") from error


@contextmanager
def reported(report: Callable[[str], object]) -> Iterator[None]:
    """Pass the message of any InputError to `report`, and carry on after the block."""
    try:
        yield
    except InputError as error:
        report(str(error))


def root_cause(error: BaseException) -> str:
    """In one line, what first went wrong; libraries tend to wrap that in vaguer errors."""
    while error.__cause__:
        error = error.__cause__
    return f"{type(error).__name__}: {' '.join(str(error).split())[:300]}"


def require_whole(name: str, value: object, least: int = 1) -> None:
    """Refuse anything but a whole number from `least` up."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number, {least} or more, not {value!r}")


def require_number(
    name: str,
    value: object,
    *,
    below: float = math.inf,
    at_most: float = 1e308,
    positive: bool = False,
) -> None:
    """Refuse anything but a number from 0 up to a bound, and 0 too if it must be `positive`."""
    is_number = isinstance(value, int | float | Real) and not isinstance(value, bool)
    number = cast(float, value) if is_number else math.nan
    if not (0 <= number < below and number <= at_most) or (positive and number == 0):
        wanted = "above 0" if positive else "0 or more"
        if below < math.inf:
            wanted += f" and below {below:g}"
        if at_most < 1e308:
            wanted += f" and {at_most:g} at most"
        raise InputError(f"{name} must be a finite number, {wanted}, not {value!r}")


def require_flag(name: str, value: object) -> None:
    """Refuse anything but true or false."""
    if value not in (True, False):
        raise InputError(f"{name} must be true or false, not {value!r}")


def require_one_of(kind: str, name: object, known: Iterable[str]) -> None:
    """Refuse a name that is not known, and list those that are."""
    names = list(known)
    if name not in names:
        raise InputError(f"unknown {kind} {name!r}; choose from: {', '.join(names)}")


# The extra of pyproject.toml that installs each package, where the two names differ.
EXTRAS = {"pi_heif": "heic"}


def require_extra(module: str, feature: str) -> ModuleType:
    """The module, or an InputError that says how to install it or why it does not load."""
    package = module.partition(".")[0]
    try:
        return importlib.import_module(module)
    except Exception as error:  # a DLL that is missing, or a dependency of the wrong version
        if isinstance(error, ModuleNotFoundError) and error.name in (package, module):
            command = f'pip install ".[{EXTRAS.get(package, package)}]"'
            problem = f"is not installed; in a copy of pycnn, run: {command}"
        else:
            problem = f"is installed but does not load ({root_cause(error)})"
        raise InputError(f"{feature} needs {package}, which {problem}") from error
