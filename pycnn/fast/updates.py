"""An optimizer's step, in jobs that each update a slice of one parameter.

A formula makes a dozen passes over its arrays. On a slice they stay in the cache, and threads can
share the slices. No bit changes if each number is updated on its own, as by those listed here.
"""

from collections.abc import Callable, Iterable

import numpy as np

from pycnn.fast.threads import each
from pycnn.support import Array

NUMBER_BY_NUMBER = {  # by module, which leaves out their subclasses
    f"pycnn.trainers.{name}"
    for name in ("sgd", "nesterov", "adagrad", "windowgrad", "adadelta", "rmsprop", "adam")
}
MUON = "pycnn.trainers.muon"  # it needs whole parameters, but threads may take one each
UPDATE_JOB = 131_072
# The weights of a dead unit, and the optimizer's memory of them, shrink by a factor at each step.
# Below 1e-38 a float32 is "subnormal", and many processors take a hundred times longer over it.
TINY, CLEAR_EVERY = 1e-30, 64  # 64 steps at a factor of 0.9 do not take TINY as far as 1e-38


def in_jobs(
    move: Callable[[int, slice], None], sizes: dict[int, int], optimizer: type, threads: bool
) -> None:
    """Call `move(i, j)` for slices j that cover each parameter i, in several if that is safe."""
    is_listed = optimizer.__module__ in NUMBER_BY_NUMBER
    length = UPDATE_JOB if is_listed else max(1, *sizes.values())
    jobs = [
        (i, slice(start, min(start + length, size)))
        for i, size in sorted(sizes.items(), key=lambda item: -item[1])  # the largest first
        for start in range(0, size, length)
    ]
    is_heavy = sum(sizes.values()) > 1.5 * UPDATE_JOB if is_listed else optimizer.__module__ == MUON
    if threads and is_heavy:
        each(lambda job: move(*job), jobs)
    else:
        for job in sorted(jobs):
            move(*job)


def clear_tiny(arrays: Iterable[Array], t: int) -> None:
    """Now and then, set to 0 what is on its way to becoming subnormal."""
    for a in arrays if t % CLEAR_EVERY == 0 else ():
        if a.dtype == np.float32:
            a *= np.abs(a) >= TINY
