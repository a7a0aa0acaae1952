"""Convolution of an image with few channels, by unfolding it along its rows.

Copying each k x k patch makes k*k copies of the image. Here k are enough: turn the image
to (H, C, W, N) and copy only the k horizontal shifts of each row,

    unfolded[r, j, c, w, n] = x[r, w + j, n, c]

The patches of output row r are then unfolded[r : r + k], which already lies in memory as
one (k*k*C, W*N) matrix. The next row's matrix overlaps it, and costs nothing.
"""

import numpy as np

from pycnn.fast.filters import Filters, Learned, WayBack
from pycnn.fast.grids import count_windows, matmul
from pycnn.fast.patches import input_gradient
from pycnn.support import Array

GAP = 16  # after each line: lines a power of two apart would compete for one place in the cache


def convolve(x: Array, filters: Filters) -> tuple[Array, WayBack]:
    """Return y, and its way back."""
    shape, patches = x.shape, unfolded_patches(x, filters)
    y = matmul(patches.mT, filters.once("unfolded", lambda: _with_biases(filters)))

    def way_back(dy: Array, needs_dx: bool) -> tuple[Array | None, Learned]:
        def learned() -> tuple[Array, Array | None]:
            return _split_biases(matmul(patches, dy.reshape(y.shape)).sum(axis=0), filters)

        return input_gradient(dy, filters, shape) if needs_dx else None, learned

    return y.reshape(len(y), -1, shape[2], len(filters.w)), way_back


def unfolded_patches(x: Array, filters: Filters) -> Array:
    """For each output row, a matrix with a column for each patch: (Ho, k * (k*C + 1), Wo * N).

    The "+ 1" is a line of ones, whose weight is the bias. The products then add the bias and
    sum its gradient, which saves two passes over the output.
    """
    (H, W, N, C), k, stride, pad = x.shape, filters.w.shape[1], filters.stride, filters.pad
    Ho, Wo = count_windows(H, k, stride, pad), count_windows(W, k, stride, pad)
    turned = np.zeros((H + 2 * pad, C, W + 2 * pad, N), x.dtype)
    turned[pad : pad + H, :, pad : pad + W] = x.transpose(0, 3, 1, 2)
    row, channel, column, example = turned.strides
    steps = row, column, channel, stride * column, example
    shifts = np.ndarray((len(turned), k, C, Wo, N), x.dtype, turned, strides=steps)

    unfolded = np.empty((len(turned), k * C + (filters.b is not None), Wo * N + GAP), x.dtype)
    unfolded[:, : k * C, : Wo * N].reshape(shifts.shape)[...] = shifts
    unfolded[:, k * C :] = 1
    row, line, number = unfolded.strides
    size = Ho, k * unfolded.shape[1], Wo * N
    return np.ndarray(size, x.dtype, unfolded, strides=(stride * row, line, number))


def _with_biases(filters: Filters) -> Array:
    """The weights for those patches, a column for each filter."""
    F, k, _, C = filters.w.shape
    w = np.zeros((k, k * C + (filters.b is not None), F), filters.w.dtype)
    w[:, : k * C] = filters.w.reshape(F, k, k * C).transpose(1, 2, 0)
    w[0, k * C :] = 0 if filters.b is None else filters.b
    return w.reshape(-1, F)


def _split_biases(d: Array, filters: Filters) -> tuple[Array, Array | None]:
    """The reverse of `_with_biases`, for a gradient: dw and db."""
    F, k, _, C = filters.w.shape
    d = d.T.reshape(F, k, -1)
    return d[:, :, : k * C].reshape(filters.w.shape), None if filters.b is None else d[:, 0, -1]
