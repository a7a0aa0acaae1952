"""Schedules: settings that move from a to b as progress s goes from 0 to 1.

A large learning rate moves fast, and a small one settles in a minimum, so most runs lower it.
These are the schedules of Krizhevsky's AlexNet code, with the cosine and a warm-up added.

>>> linear(0.01)(0.25), warmup(linear(0.01), 0.5)(0.25)
(0.0075, 0.00375)
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

from pycnn.support import InputError, require_number, require_whole

__all__ = ["cosine", "exponential", "linear", "steps", "warmup"]


class Schedule:
    """Small objects and not closures, so that they can be printed and sent to other processes."""

    def __call__(self, s: float) -> float:
        raise NotImplementedError


@dataclass(frozen=True)
class linear(Schedule):
    """A straight line."""

    a: float
    b: float = 0

    def __call__(self, s: float) -> float:
        return self.a + (self.b - self.a) * s


@dataclass(frozen=True)
class cosine(Schedule):
    """Half a cosine wave: it lingers at both ends."""

    a: float
    b: float = 0

    def __call__(self, s: float) -> float:
        return self.b + (self.a - self.b) * (1 + math.cos(math.pi * s)) / 2


@dataclass(frozen=True)
class exponential(Schedule):
    """Equal stretches of training change the value by the same factor."""

    a: float
    b: float

    def __post_init__(self) -> None:
        require_number("the schedule's start", self.a, positive=True)
        require_number("the schedule's end", self.b, positive=True)

    def __call__(self, s: float) -> float:
        return self.a * math.pow(self.b / self.a, s)


@dataclass(frozen=True)
class steps(exponential):
    """The exponential as a staircase of n levels."""

    n: int

    def __post_init__(self) -> None:
        super().__post_init__()
        require_whole("the number of steps", self.n, least=2)

    def __call__(self, s: float) -> float:
        level = max(0, math.ceil(s * self.n) - 1)
        return super().__call__(level / (self.n - 1))


@dataclass(frozen=True)
class warmup(Schedule):
    """Fade a schedule or a constant in from 0, over the first `fraction` of training."""

    schedule: float | Callable[[float], float]
    fraction: float

    def __post_init__(self) -> None:
        if not 0 <= self.fraction <= 1:
            raise InputError(f"the warm-up's fraction must be from 0 to 1, not {self.fraction!r}")

    def __call__(self, s: float) -> float:
        value = self.schedule(s) if callable(self.schedule) else self.schedule
        return value * s / self.fraction if s < self.fraction else value
