"""Twins that do just what their layers do, with the work cut into jobs."""

from collections.abc import Callable
from functools import partial, reduce
from operator import call

import numpy as np

from pycnn.fast.grids import ROW_JOB, from_grid, matmul, row_jobs, to_grid
from pycnn.fast.light import LIGHT
from pycnn.fast.threads import each, split
from pycnn.fast.twin import Twin
from pycnn.layers import Context, Layer
from pycnn.layers.base import Backward, Gradients
from pycnn.support import Array


class FastDense(Twin):
    """A Dense. Threads share a heavy one by cutting up the weights, the largest factor."""

    def forward(self, x: Array, ctx: Context) -> tuple[Array, Backward]:
        weights, biases = self.params
        w, flat = weights.value, x.reshape(len(x), -1).astype(weights.value.dtype, copy=False)
        is_light = w.size <= LIGHT

        def times(batch: Array, matrix: Array) -> Array:
            return batch @ matrix if is_light else matmul(matrix.T, batch.T).T

        def backward(dy: Array) -> tuple[Array | None, Gradients]:
            dy = dy.astype(w.dtype, copy=False)
            dx = times(dy, w).reshape(x.shape) if ctx.needs_dx else None
            if not ctx.needs_dparams:
                return dx, [None, None]
            if is_light:
                return dx, [dy.T @ flat, dy.sum(axis=0)]

            # A large dw takes longer to write and read again than to work out, so each job's
            # is added to `grad` while it is in the cache. No other job has this layer.
            def add(rows: slice) -> None:
                weights.grad[rows] += dy.T[rows] @ flat

            each(add, split(len(w), w.size // max(ROW_JOB, flat.size) if len(x) > 1 else 1))
            return dx, [None, dy.sum(axis=0)]

        return np.add(times(flat, w.T), biases.value, order="C"), backward


class FastReLU(Twin):
    """A ReLU."""

    def forward(self, x: Array, ctx: Context) -> tuple[Array, Backward]:
        y = _by_rows(rectify, x)
        return y, lambda dy: (_by_rows(_where_open, dy, y), [])


class FastResidual(Twin):
    """A Residual, given the twins of its two lists; with `relu`, the ReLU after it too."""

    def __init__(self, body: Layer, shortcut: Layer, relu: bool) -> None:
        super().__init__(body, shortcut)
        self.relu = relu

    def forward(self, x: Array, ctx: Context) -> tuple[Array, Backward]:
        (a, back_a), (b, back_b) = (branch.forward(x, ctx) for branch in self.plain)
        y = _by_rows(_rectified_sum if self.relu else np.add, a, b)

        def backward(dy: Array) -> tuple[Array | None, Gradients]:
            dy = _by_rows(_where_open, dy, y) if self.relu else dy
            (dx_a, dparams_a), (dx_b, dparams_b) = back_a(dy), back_b(dy)
            return _by_rows(np.add, dx_a, dx_b) if ctx.needs_dx else None, dparams_a + dparams_b

        return y, backward


class FastConcat(Twin):
    """A Concat, given the twins of its branches."""

    def forward(self, x: Array, ctx: Context) -> tuple[Array, Backward]:
        ys, backwards = zip(*(branch.forward(x, ctx) for branch in self.plain), strict=True)
        ends = np.cumsum([y.shape[-1] for y in ys])

        def backward(dy: Array) -> tuple[Array | None, Gradients]:
            dys = (_by_rows(_join, d) for d in np.split(dy, ends[:-1], axis=-1))
            dxs, dparams = zip(*map(call, backwards, dys), strict=True)
            dx = reduce(partial(_by_rows, np.add), dxs) if ctx.needs_dx else None
            return dx, [gradient for branch in dparams for gradient in branch]

        return _by_rows(_join, *ys, channels=ends[-1]), backward


class FastUpsample(Twin):
    """An Upsample."""

    def __init__(self, factor: int) -> None:
        super().__init__()
        self.factor = factor

    def forward(self, x: Array, ctx: Context) -> tuple[Array, Backward]:
        (N, H, W, C), f, grid = x.shape, self.factor, to_grid(x)
        y = np.empty((H, f, W, f, N, C), x.dtype)
        each(lambda job: np.copyto(y[job], grid[job, None, :, None]), row_jobs(y))

        def backward(dy: Array) -> tuple[Array, Gradients]:
            copies, dx = to_grid(dy).reshape(y.shape), np.empty((H, W, N, C), dy.dtype)
            each(lambda job: copies[job].sum(axis=1).sum(axis=2, out=dx[job]), row_jobs(y))
            return from_grid(dx), []

        return from_grid(y.reshape(H * f, W * f, N, C)), backward


def rectify(x: Array, out: Array | None) -> Array:
    """max(x, 0). NumPy clips twice as fast as it takes the maximum with a number."""
    return x.clip(0, np.inf, out)


def _join(*arrays: Array, out: Array | None) -> Array:
    return np.concatenate(arrays, axis=-1, out=out)


def _rectified_sum(a: Array, b: Array, out: Array | None) -> Array:
    return rectify(total := np.add(a, b, out), total)


def _where_open(dy: Array, y: Array, out: Array | None) -> Array:
    return np.asarray(np.multiply(dy, y > 0, out))


def _by_rows(function: Callable[..., Array], *arrays: Array, channels: int = 0) -> Array:
    """`function(*arrays, out=out)`, where out is like the first but may have other `channels`."""
    if arrays[0].ndim != 4 or arrays[0].size < 2 * ROW_JOB:
        return function(*arrays, out=None)
    grids = [to_grid(a, copy=False) for a in arrays]
    out = np.empty((*grids[0].shape[:3], channels or grids[0].shape[3]), arrays[0].dtype)
    each(lambda job: function(*(grid[job] for grid in grids), out=out[job]), row_jobs(out))
    return from_grid(out)
