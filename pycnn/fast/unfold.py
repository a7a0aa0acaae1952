"""Convolution of a picture with few channels, by unfolding it along its rows.

Copying each k x k patch makes k*k copies of the picture. Here k are enough: turn the picture
to (H, C, W, N) and copy only the k horizontal shifts of each row,

    unfolded[r, j, c, w, n] = x[r, w + j, n, c]

The patches of output row r are then unfolded[r : r + k], which already lies in memory as
one (k*k*C, W*N) matrix. The next row's matrix overlaps it, and costs nothing.
"""

import numpy as np

from pycnn.fast.filters import Filters, Gradients
from pycnn.fast.grids import count_windows, matmul
from pycnn.fast.patches import input_gradient
from pycnn.support.arrays import Array


def convolve(x: Array, filters: Filters) -> tuple[Array, Gradients]:
    """Return y, and its gradients' function."""
    (H, W, N, C), (F, k, _, _) = (shape := x.shape), filters.w.shape
    stride, pad, ones = filters.stride, filters.pad, int(filters.b is not None)
    Ho, Wo = count_windows(H, k, stride, pad), count_windows(W, k, stride, pad)

    # The columns are sorted by their remainder over the stride, so that a shift is one long run.
    width = -(-(W + 2 * pad) // stride)
    turned = np.zeros((H + 2 * pad, C, width * stride, N), x.dtype)
    turned[pad : pad + H, :, pad : pad + W] = x.transpose(0, 3, 1, 2)
    sorted_ = np.ascontiguousarray(turned.reshape(-1, C, width, stride, N).swapaxes(2, 3))

    # Each row ends with a line of ones whose weight is the bias. The products then add
    # the bias and sum its gradient, which saves two passes over the output.
    unfolded = np.empty((len(turned), k * C + ones, Wo, N), x.dtype)
    for j in range(k):
        unfolded[:, j * C : (j + 1) * C] = sorted_[:, :, j % stride, j // stride : j // stride + Wo]
    unfolded[:, k * C :] = 1
    row, line, _, number = unfolded.strides
    size, steps = (Ho, k * (k * C + ones), Wo * N), (stride * row, line, number)
    patches = np.ndarray(size, x.dtype, unfolded, strides=steps)

    def with_biases() -> Array:
        w = np.zeros((k, k * C + ones, F), x.dtype)
        w[:, : k * C] = filters.w.reshape(F, k, k * C).transpose(1, 2, 0)
        w[0, k * C :] = 0 if filters.b is None else filters.b
        return w.reshape(-1, F)

    y = matmul(patches.mT, filters.once("unfolded", with_biases))  # (Ho, Wo*N, F)

    def gradients(dy: Array, needs_dx: bool) -> tuple[Array | None, Array, Array | None]:
        d = matmul(patches, dy.reshape(Ho, Wo * N, F)).sum(axis=0).T.reshape(F, k, -1)
        dw, db = d[:, :, : k * C].reshape(filters.w.shape), d[:, 0, -1] if ones else None
        return input_gradient(dy, filters, shape) if needs_dx else None, dw, db

    return y.reshape(Ho, Wo, N, F), gradients
