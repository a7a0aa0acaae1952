"""Numbers too close to zero are slow.

The weights of a unit that has died, and a rule's memory of them, shrink by some factor at each
step. Below 1e-38 a float32 is "subnormal", and many processors take a hundred times longer over
it: late epochs would run at half the speed of the first.
"""

from collections.abc import Iterable

import numpy as np

from pycnn.support.arrays import Array

TINY, EVERY = 1e-30, 64  # 64 steps at a factor of 0.9 do not take TINY as far as 1e-38


def clear_tiny(arrays: Iterable[Array], step: int) -> None:
    """Now and then, set to 0 the float32 numbers that are on their way to being subnormal."""
    if step % EVERY == 0:
        for a in arrays:
            if a.dtype == np.float32:
                a *= np.abs(a) >= TINY
