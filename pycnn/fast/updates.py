"""An optimizer's step, in jobs that each update a slice of one parameter.

An optimizer's formula makes a dozen passes over its arrays. Slices of them stay in the cache, and
threads can share the slices. The results are bit-identical for an elementwise optimizer, which
updates each number on its own. Any other optimizer gets whole parameters.
"""

from collections.abc import Callable

import numpy as np

from pycnn.fast.threads import each
from pycnn.support import Array

ELEMENTWISE = {  # by module, which leaves out their subclasses
    f"pycnn.trainers.{name}"
    for name in ("sgd", "nesterov", "adagrad", "windowgrad", "adadelta", "rmsprop", "adam")
}
MUON = "pycnn.trainers.muon"  # it needs whole parameters, but threads may take one each
UPDATE_JOB = 51_200  # numbers in a slice
# The weights of a dead unit, and the optimizer's memory of them, shrink by a factor at each step.
# Below 1e-38 a float32 is "subnormal", and many processors take a hundred times longer over it.
TINY = 1e-30
CLEAR_EVERY = 64  # 64 steps at a factor of 0.9 do not take TINY as far as 1e-38


def in_jobs(
    move: Callable[[int, slice], None], sizes: dict[int, int], optimizer: type, threads: bool
) -> None:
    """Call `move(i, j)` for slices j that cover each parameter i, on `threads` if that pays."""
    if optimizer.__module__ in ELEMENTWISE:
        length = UPDATE_JOB
        is_heavy = sum(sizes.values()) > 1.5 * UPDATE_JOB
    else:
        length = max(1, *sizes.values())
        is_heavy = optimizer.__module__ == MUON
    jobs = [
        (i, slice(start, min(start + length, size)))
        for i, size in sizes.items()
        for start in range(0, size, length)
    ]
    if threads and is_heavy:
        jobs.sort(key=lambda job: -sizes[job[0]])  # the largest parameter first
        each(lambda job: move(*job), jobs)
    else:
        for i, j in jobs:
            move(i, j)


def clear_tiny(arrays: list[Array], t: int) -> None:
    """At every CLEAR_EVERY-th step t, set to 0 the numbers that would soon become subnormal."""
    if t % CLEAR_EVERY == 0:
        for a in arrays:
            if a.dtype == np.float32:
                a *= abs(a) >= TINY
