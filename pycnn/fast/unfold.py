"""Convolution as one batched matrix product, by unfolding the picture along its rows.

The textbook trick, im2col, copies each k x k patch into a column, so that convolving is
multiplying by the filters. That makes k*k copies of the picture. Here k are enough: keep
the picture as (H, C, W, N) and copy only the k horizontal shifts of each row,

    unfolded[r, j, c, w, n] = x[n, r, w + j, c]

The patches of output row r are then unfolded[r : r + k], which already lies in memory as
one (k*k*C, W*N) matrix. The next row's matrix overlaps it, and costs nothing.
"""

from collections.abc import Callable

import numpy as np

from pycnn.fast.windows import count_windows, every
from pycnn.support.arrays import Array

Gradients = Callable[[Array, bool], tuple[Array | None, Array, Array]]


def convolve(x: Array, w: Array, b: Array, stride: int, pad: int) -> tuple[Array, Gradients]:
    """Return y, and a function from (dy, needs_dx) to (dx, dw, db)."""
    N, H, W, C = x.shape
    F, k = w.shape[:2]
    Ho, Wo = count_windows(H, k, stride, pad), count_windows(W, k, stride, pad)

    padded = np.zeros((H + 2 * pad, C, W + 2 * pad, N), w.dtype)
    padded[pad : pad + H, :, pad : pad + W] = x.transpose(1, 3, 2, 0)
    row, channel, column, example = padded.strides
    steps = row, column, channel, stride * column, example
    shifts = np.ndarray((len(padded), k, C, Wo, N), w.dtype, padded, strides=steps)

    # Each row ends with a line of ones whose weight is the bias. The products then add
    # the bias and sum its gradient, which saves two passes over the output.
    unfolded = np.empty((len(padded), k * C + 1, Wo * N), w.dtype)
    unfolded[:, :-1].reshape(shifts.shape)[...] = shifts
    unfolded[:, -1] = 1
    filters = np.zeros((F, k, k * C + 1), w.dtype)
    filters[:, :, :-1] = w.reshape(F, k, k * C)
    filters[:, 0, -1] = b

    patches = _bands(unfolded, k)[::stride]  # (Ho, k*(k*C + 1), Wo*N)
    y = filters.reshape(F, -1) @ patches  # (Ho, F, Wo*N)

    def gradients(dy: Array, needs_dx: bool) -> tuple[Array | None, Array, Array]:
        dy = np.ascontiguousarray(dy.transpose(1, 3, 2, 0), w.dtype).reshape(Ho, F, Wo * N)
        dfilters = (patches @ dy.mT).sum(axis=0).T.reshape(filters.shape)
        dw, db = dfilters[:, :, :-1].reshape(w.shape), dfilters[:, 0, -1]
        if not needs_dx:
            return None, dw, db

        # A row of x fed up to k rows of y: gather those through the flipped filters ...
        spaced = np.zeros((H + 2 * pad + k - 1, F, Wo * N), w.dtype)
        spaced[every(k - 1, Ho, stride)] = dy
        flipped = w[:, ::-1].transpose(2, 3, 1, 0).reshape(k * C, k * F)
        dshifts = (flipped @ _bands(spaced, k)[pad : pad + H]).reshape(H, k, C, Wo, N)
        # ... and add each horizontal shift back where it came from.
        dx = np.zeros((H, C, W + 2 * pad, N), w.dtype)
        for j in range(k):
            dx[:, :, every(j, Wo, stride)] += dshifts[:, j]
        return dx[:, :, pad : pad + W].transpose(3, 0, 2, 1), dw, db

    return y.reshape(Ho, F, Wo, N).transpose(3, 0, 2, 1), gradients


def _bands(a: Array, k: int) -> Array:
    """Each k consecutive matrices of `a` as one tall matrix: an overlapping view, no copy."""
    count, height, width = a.shape
    return np.ndarray((count - k + 1, k * height, width), a.dtype, a, strides=a.strides)
