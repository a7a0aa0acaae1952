"""A trainer's step, a block of each parameter at a time.

An optimizer's formula makes a dozen passes over its arrays. On a block they stay in the cache,
and threads can take different blocks. Each number is updated on its own, so no bit changes.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from pycnn.fast.threads import each

if TYPE_CHECKING:
    from pycnn.trainers import Trainer

BLOCK = 65_536
# The weights of a dead unit, and the optimizer's memory of them, shrink by a factor at each step.
# Below 1e-38 a float32 is "subnormal", and many processors take a hundred times longer over it.
TINY, CLEAR_EVERY = 1e-30, 64  # 64 steps at a factor of 0.9 do not take TINY as far as 1e-38


def for_each_block(step: Callable[[int, slice], None], trainer: "Trainer") -> None:
    """Call `step(i, j)` for slices j that cover each parameter i, unless it is inside Frozen."""
    params = {i: param for i, param in enumerate(trainer.net.params) if not param.frozen}
    blocks = []
    for i, param in params.items():
        # A user may have put any array there, and only a contiguous one has a flat view.
        if not (param.value.flags.carray and param.grad.flags.carray):
            param.value, param.grad = (
                np.array(param.value, order="C"),
                np.array(param.grad, order="C"),
            )
        size = param.value.size
        length = BLOCK if trainer.net.fast else max(1, size)
        blocks += [(i, slice(start, min(start + length, size))) for start in range(0, size, length)]

    numbers = sum(param.value.size for param in params.values())
    if trainer.net.fast and numbers > 3 * BLOCK and trainer.accumulated > 1:
        each(lambda block: step(*block), blocks)
    else:
        for block in blocks:
            step(*block)

    if trainer.net.fast and trainer.t % CLEAR_EVERY == 0:
        for a in (*trainer.states.values(), *(param.value for param in params.values())):
            if a.dtype == np.float32:
                a *= np.abs(a) >= TINY
