"""The maximum of a window that slides along one axis.

A square's maximum is the maximum of its columns' maxima, so pooling is this twice. There
is no argmax: the windows' first elements form one strided view, their second elements
another, and the views meet one by one in a knock-out. Backward, the gradient goes to the
last challenger that won, so a tie gives it to the earlier element alone.
"""

from collections.abc import Callable

import numpy as np

from pycnn.fast.windows import count_windows, every
from pycnn.support.arrays import Array


def sliding_max(
    x: Array, axis: int, size: int, stride: int, pad: int, needs_dx: bool
) -> tuple[Array, Callable[[Array], Array]]:
    """Return y, and a function from dy to dx that works if `needs_dx`."""
    x = x.swapaxes(0, axis)
    length = len(x)
    count = count_windows(length, size, stride, pad)
    if pad:
        inner, x = x, np.full_like(x, -np.inf, shape=(length + 2 * pad, *x.shape[1:]))
        x[pad:-pad] = inner

    best, wins = x[every(0, count, stride)], []
    for i in range(1, size):
        challenger = x[every(i, count, stride)]
        if needs_dx:
            wins.append(challenger > best)
        best = np.maximum(best, challenger)

    def backward(dy: Array) -> Array:
        left = dy.swapaxes(0, axis)  # the gradient that no element has claimed yet
        shape = (length + 2 * pad, *left.shape[1:])
        if stride == size > 1:  # the usual case: each element is in one window, so write once
            dx = np.empty_like(wins[0], dy.dtype, shape=shape)
            dx[count * size :] = 0
            first = dx[every(0, count, stride)]
            for i in range(size - 1, 0, -1):
                share = np.multiply(left, wins[i - 1], out=dx[every(i, count, stride)])
                left = np.subtract(left, share, out=first)
        else:
            dx = np.zeros_like(left, shape=shape)
            for i in range(size - 1, -1, -1):
                share = left * wins[i - 1] if i else left
                dx[every(i, count, stride)] += share
                left = left - share
        return dx[pad : pad + length].swapaxes(0, axis)

    return best.swapaxes(0, axis), backward
