"""Convolution as a matrix product, in two ways.

*im2col* copies each k x k window of the image into one row of a matrix, as the plain layer does.
Multiplying that matrix by the filters gives y. `convolve` does so in jobs of a few rows of y. Each
job multiplies its windows while they are in the cache, and does not keep them for the backward
pass. This suits any shape, and gets those for which no trick pays: strides, 1 x 1, tiny batches.

im2col makes k*k copies of the image. For *row im2col*, k are enough: transpose the image to
(H, C, W, N), and copy only the k horizontal shifts of each row,

    lines[r, j, c, w, n] = x[r, w + j, n, c]

The windows of output row r are then lines[r : r + k], which already lies in memory as one
(k*k*C, W*N) matrix. The next row's matrix overlaps it, and costs nothing. `convolve_rows` does
this, for images with few channels.
"""

from functools import reduce

import numpy as np

from pycnn.fast.arrays import (
    MAX_TRANSPOSED,
    ROW_JOB,
    Filters,
    InputGradients,
    Output,
    by_rows,
    matmul,
    output_size,
)
from pycnn.fast.threads import each, split
from pycnn.layers import Context
from pycnn.support import Array

GAP = 16  # after each line: lines a power of two apart would compete for one place in the cache


def convolve(x: Array, filters: Filters, ctx: Context) -> Output:
    """Return y and its backward function, by im2col."""
    w, b, stride, pad, _ = filters
    H, W, N, C = x.shape
    F, k, _, _ = w.shape
    Ho, Wo = output_size(H, W, k, stride, pad)
    if pad:
        padded = np.empty((H + 2 * pad, W + 2 * pad, N, C), x.dtype)
        padded[:pad] = padded[-pad:] = padded[:, :pad] = padded[:, -pad:] = 0
        by_rows(np.copyto, padded[pad:-pad, pad:-pad], x)
        x = padded
    row, column, example, channel = x.strides
    steps = stride * row, stride * column, example, row, column, channel
    windows = np.lib.stride_tricks.as_strided(x, (Ho, Wo, N, k, k, C), steps)
    w = w.reshape(F, -1)
    wT = w.T.copy() if w.size <= MAX_TRANSPOSED else w.T
    y = np.empty((Ho, Wo, N, F), x.dtype)
    # Every job reads all the weights, so it should have more windows than there are filters.
    jobs = split(Ho, max(windows.size, y.size) // (2 * max(ROW_JOB, w.size)))

    def forward(rows: slice) -> None:
        flat = windows[rows].reshape(-1, k * k * C)
        out = y[rows].reshape(-1, F)
        if len(flat) < F:  # threads should divide the larger factor
            out[...] = matmul(w, flat.T).T
        else:
            matmul(flat, wT, out)
        if b is not None:
            y[rows] += np.tile(b, (N, 1))

    def backward(dy: Array) -> InputGradients:
        def dw_of(rows: slice) -> Array:
            return matmul(dy[rows].reshape(-1, F).T, windows[rows].reshape(-1, k * k * C))

        dx = col2im(dy, filters, H, W) if ctx.needs_dx else None
        if not ctx.needs_dparams:
            return dx, []
        dw = reduce(np.add, each(dw_of, jobs)).reshape(F, k, k, C)
        return dx, [dw, *filters.bias_gradient(dy)]

    each(forward, jobs)
    return y, backward


def convolve_rows(x: Array, filters: Filters, ctx: Context) -> Output:
    """Return y and its backward function, by row im2col."""
    w, b, *_ = filters
    H, W, N, C = x.shape
    F, k, _, _ = w.shape
    columns = row_im2col(x, filters)
    # A column for each filter, with an entry for each line of a window.
    matrix = np.zeros((k, columns.shape[1] // k, F), w.dtype)
    matrix[:, : k * C] = w.reshape(F, k, -1).transpose(1, 2, 0)
    if b is not None:
        matrix[0, -1] = b
    y = matmul(columns.mT, matrix.reshape(-1, F))

    def backward(dy: Array) -> InputGradients:
        dx = col2im(dy, filters, H, W) if ctx.needs_dx else None
        if not ctx.needs_dparams:
            return dx, []
        # One product gives both dw and db.
        dmatrix = matmul(columns, dy.reshape(y.shape)).sum(axis=0).T.reshape(F, k, -1)
        return dx, [dmatrix[..., : k * C].reshape(w.shape), dmatrix[:, 0, -1]]

    return y.reshape(len(y), -1, N, F), backward


def row_im2col(x: Array, filters: Filters) -> Array:
    """For each output row, a matrix with a column for each window: (Ho, k * (k*C + 1), Wo * N).

    The "+ 1" is a line of ones, whose weight is the bias. The products then add the bias and
    sum its gradient, which saves two passes over the output.
    """
    w, b, stride, pad, _ = filters
    H, W, N, C = x.shape
    k = w.shape[1]
    Ho, Wo = output_size(H, W, k, stride, pad)
    dtype = x.dtype
    padded = np.zeros((H + 2 * pad, C, W + 2 * pad, N), dtype)
    padded[pad : pad + H, :, pad : pad + W] = x.transpose(0, 3, 1, 2)
    row, channel, column, example = padded.strides
    steps = row, column, channel, stride * column, example
    shifts = np.ndarray((len(padded), k, C, Wo, N), dtype, padded, strides=steps)

    copied = k * C  # lines for each row of x
    per_row = copied if b is None else copied + 1
    width = Wo * N
    lines = np.empty((len(padded), per_row, width + GAP), dtype)
    lines[:, :copied, :width].reshape(shifts.shape)[...] = shifts
    lines[:, copied:] = 1
    row, line, number = lines.strides
    return np.ndarray((Ho, k * per_row, width), dtype, lines, strides=(stride * row, line, number))


def col2im(dy: Array, filters: Filters, H: int, W: int) -> Array:
    """dx. Each place in the window sends dy back through its own (F, C) matrix, to a shifted x."""
    w, _, stride, pad, _ = filters
    _, Wo, N, _ = dy.shape
    F, k, _, C = w.shape
    dx = np.empty((H + 2 * pad, W + 2 * pad, N, C), dy.dtype)

    def fill(rows: slice) -> None:
        dx[rows] = 0
        for i in range(k):
            # Row r of dy reaches row r * stride + i of dx. Solve that for r, rounding up.
            first, stop = (max(0, -((i - edge) // stride)) for edge in (rows.start, rows.stop))
            source = dy[first:stop]
            if source.size:
                sent = matmul(source.reshape(-1, F), w[:, i].swapaxes(0, 1))
                target = dx[first * stride + i :: stride][: len(source)]
                for j in range(k):
                    target[:, j::stride][:, :Wo] += sent[j].reshape(-1, Wo, N, C)

    each(fill, split(len(dx), dx.size // (2 * max(ROW_JOB, w.size))))
    return dx[pad : pad + H, pad : pad + W]
