"""Convolution as the plain layer does it, patches times filters, but in jobs of a few rows.

A job's patches are multiplied while they are in the cache, and are not kept for the way back.
This suits any shape, and gets those for which no trick pays: strides, 1 x 1, tiny batches.
"""

import numpy as np
from numpy.lib.stride_tricks import as_strided

from pycnn.fast.filters import MAX_TURNED, Filters, Learned, WayBack
from pycnn.fast.grids import ROW_JOB, count_windows, every, matmul, padded
from pycnn.fast.threads import each, split
from pycnn.support import Array, Shape


def convolve(x: Array, filters: Filters) -> tuple[Array, WayBack]:
    """Return y, and its way back."""
    (H, W, N, C), (F, k, _, _), stride = x.shape, filters.w.shape, filters.stride
    Ho, Wo = (count_windows(side, k, stride, filters.pad) for side in (H, W))
    x = padded(x, filters.pad)
    row, column, example, channel = x.strides
    steps = stride * row, stride * column, example, row, column, channel
    patches = as_strided(x, (Ho, Wo, N, k, k, C), steps)
    w, y = filters.w.reshape(F, -1), np.empty((Ho, Wo, N, F), x.dtype)
    wT = filters.once("turned", lambda: np.ascontiguousarray(w.T)) if w.size <= MAX_TURNED else w.T
    # Every job reads all the weights, so it should have more patches than there are filters.
    jobs = split(Ho, max(patches.size, y.size) // max(2 * ROW_JOB, 2 * w.size))

    def forward(job: slice) -> None:
        flat = patches[job].reshape(-1, k * k * C)
        if len(flat) < F:  # threads should cut up the larger factor
            y[job].reshape(-1, F)[...] = matmul(w, flat.T).T
        else:
            matmul(flat, wT, y[job].reshape(-1, F))
        if filters.b is not None:
            y[job] += np.tile(filters.b, (N, 1))

    def way_back(dy: Array, needs_dx: bool) -> tuple[Array | None, Learned]:
        def dw_of(job: slice) -> Array:
            return matmul(dy[job].reshape(-1, F).T, patches[job].reshape(-1, k * k * C))

        def learned() -> tuple[Array, Array | None]:
            first, *rest = each(dw_of, jobs)
            return sum(rest, first).reshape(filters.w.shape), filters.bias_gradient(dy)

        return input_gradient(dy, filters, (H, W, N, C)) if needs_dx else None, learned

    each(forward, jobs)
    return y, way_back


def input_gradient(dy: Array, filters: Filters, shape: Shape) -> Array:
    """Each place in the window sends dy back through its own (F, C) matrix, to a shifted x."""
    (H, W, N, C), (_, Wo, _, F) = shape, dy.shape
    k, stride, pad = filters.w.shape[1], filters.stride, filters.pad
    dx = np.empty((H + 2 * pad, W + 2 * pad, N, C), dy.dtype)

    def fill(job: slice) -> None:
        dx[job] = 0
        for i in range(k):  # row r of dy reaches row r * stride + i of dx
            first, stop = (max(0, -((i - edge) // stride)) for edge in (job.start, job.stop))
            if count := len(rows := dy[first:stop]):
                sent = matmul(rows.reshape(-1, F), filters.w[:, i].swapaxes(0, 1))
                target = dx[every(first * stride + i, count, stride)]
                for j in range(k):
                    target[:, every(j, Wo, stride)] += sent[j].reshape(count, Wo, N, C)

    each(fill, split(len(dx), dx.size // max(2 * ROW_JOB, 2 * filters.w.size)))
    return dx[pad : pad + H, pad : pad + W]
