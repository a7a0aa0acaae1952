"""Kernels that do just what their layers do, with the work divided into jobs."""

from collections.abc import Callable
from functools import reduce
from operator import add, call

import numpy as np

from pycnn.fast.arrays import (
    ROW_JOB,
    InputGradients,
    Output,
    by_rows,
    matmul,
    output_size,
    to_hwnc,
    to_nhwc,
)
from pycnn.fast.threads import each, split
from pycnn.layers import Context, Layer, MaxPool
from pycnn.support import Array

SMALL_LAYER = 60_000  # weights at most, if each shard of a batch is to read them all


def dense(layer: Layer, x: Array, ctx: Context) -> Output:
    """Dense. Threads share a large layer by dividing its weights, or else a large batch."""
    weights, biases = layer.params
    w = weights.value
    flat = x.reshape(len(x), -1).astype(w.dtype, copy=False)
    is_small = w.size <= SMALL_LAYER

    def times(batch: Array, matrix: Array) -> Array:
        if is_small or len(x) > len(w):
            return matmul(batch, matrix)
        return matmul(matrix.T, batch.T).T  # threads divide the first factor

    def backward(dy: Array) -> InputGradients:
        dy = dy.astype(w.dtype, copy=False)
        dx = times(dy, w).reshape(x.shape) if ctx.needs_dx else None
        if not ctx.needs_dparams:
            return dx, []
        db = dy.sum(axis=0)
        if is_small:
            return dx, [dy.T @ flat, db]

        # A large dw takes longer to write and read again than to compute, so each job adds its
        # rows to `grad` while they are in the cache. That is safe: a large layer is in no shard.
        def accumulate(rows: slice) -> None:
            weights.grad[rows] += dy.T[rows] @ flat

        most = 1 + w.size // max(ROW_JOB, flat.size)
        each(accumulate, split(len(w), min(most, len(x))))  # one example is not worth a thread
        return dx, [None, db]

    return np.add(times(flat, w.T), biases.value, order="C"), backward


def relu(x: Array, ctx: Context) -> Output:
    """ReLU."""
    y = _elementwise(rectify, x)
    return y, lambda dy: (_elementwise(relu_gradient, dy, y), [])


def residual(body: Layer, shortcut: Layer, relu: Layer | None, x: Array, ctx: Context) -> Output:
    """Residual, fused with the ReLU after it if there is one."""
    correction, body_backward = body.forward(x, ctx)
    passed_on, shortcut_backward = shortcut.forward(x, ctx)
    y = _elementwise(_rectified_sum if relu else np.add, correction, passed_on)

    def backward(dy: Array) -> InputGradients:
        if relu:
            dy = _elementwise(relu_gradient, dy, y)
        dx_body, dbody = body_backward(dy)
        dx_shortcut, dshortcut = shortcut_backward(dy)
        dx = _elementwise(np.add, dx_body, dx_shortcut) if ctx.needs_dx else None
        return dx, dbody + dshortcut

    return y, backward


def concat(branches: list[Layer], x: Array, ctx: Context) -> Output:
    """Concat."""
    ys, backwards = zip(*(branch.forward(x, ctx) for branch in branches), strict=True)
    ends = np.cumsum([y.shape[-1] for y in ys])

    def backward(dy: Array) -> InputGradients:
        dxs, dparams = zip(*map(call, backwards, np.split(dy, ends[:-1], axis=-1)), strict=True)
        return reduce(add, dxs) if ctx.needs_dx else None, reduce(add, dparams)

    return np.concatenate(ys, axis=-1), backward


def upsample(f: int, x: Array, ctx: Context) -> Output:
    """Upsample, by a factor of f."""
    x = to_hwnc(x)
    H, W, N, C = x.shape
    y = np.empty((H, f, W, f, N, C), x.dtype)
    by_rows(np.copyto, y, x[:, None, :, None])

    def add_copies(dy: Array, dx: Array) -> None:  # `sum` is slow along an axis this short
        rows = reduce(np.add, dy.swapaxes(0, 1))  # (H, W, f, N, C)
        dx[...] = reduce(np.add, np.moveaxis(rows, 2, 0))

    def backward(dy: Array) -> InputGradients:
        dx = np.empty((H, W, N, C), dy.dtype)
        by_rows(add_copies, to_hwnc(dy, copy=False).reshape(H, f, W, f, N, C), dx)
        return to_nhwc(dx), []

    return to_nhwc(y.reshape(H * f, W * f, N, C)), backward


def rectify(x: Array, out: Array | None) -> Array:
    """max(x, 0). NumPy clips twice as fast as it takes the maximum with a number."""
    return x.clip(0, np.inf, out)


def relu_gradient(dy: Array, y: Array, out: Array | None) -> Array:
    """ReLU's dx."""
    return np.multiply(dy, y > 0, out)


def _rectified_sum(a: Array, b: Array, out: Array | None) -> Array:
    total = np.add(a, b, out)
    return rectify(total, total)


def _elementwise(function: Callable[..., Array], *arrays: Array) -> Array:
    """`function(*arrays)` in jobs."""
    first = arrays[0]
    if first.ndim != 4 or first.size < 2 * ROW_JOB:
        return function(*arrays, None)
    views = [to_hwnc(a, copy=False) for a in arrays]
    out = np.empty_like(views[0], order="C")
    by_rows(function, *views, out)
    return to_nhwc(out)


def max_pool(pool: MaxPool, x: Array, ctx: Context) -> Output:
    """MaxPool."""
    y, unpool = pool_hwnc(to_hwnc(x), pool, ctx.needs_dx)
    return to_nhwc(y), lambda dy: (to_nhwc(unpool(to_hwnc(dy))), [])


def pool_hwnc(x: Array, pool: MaxPool, needs_dx: bool) -> tuple[Array, Callable[[Array], Array]]:
    """Pool an HWNC array. Returns y, and a function from dy to dx that works if `needs_dx`.

    A square's maximum is the maximum of its columns' maxima, so this pools one axis at a time.
    There is no argmax: the windows' first elements form one strided view, their second elements
    another, and `np.maximum` takes in one view after the other. Backward, the gradient goes to
    the last element that was larger than all before it, so in a tie the earlier one wins.
    """
    H, W, N, C = x.shape
    size = pool.size
    stride = pool.stride
    pad = pool.pad
    y = np.empty((*output_size(H, W, size, stride, pad), N, C), x.dtype)
    is_tiling = stride == size > 1 and not pad  # the usual case: no windows overlap
    most = x.size // (2 * ROW_JOB)
    jobs = split(len(y), most) if is_tiling else split(N, min(8, most))

    def share(x: Array, y: Array, job: slice) -> tuple[Array, Array]:
        """A job's views of x and y: some rows, or where windows overlap, some examples."""
        if not is_tiling:
            return x[:, :, job], y[:, :, job]
        return x[job.start * size : job.stop * size], y[job]

    def pool_axis(x: Array, y: Array) -> list[Array]:
        """Pool the first axis into y. Return where each later element was the largest so far."""
        if pad:
            border = np.full_like(x, -np.inf, shape=(pad, *x.shape[1:]))
            x = np.concatenate([border, x, border])
        best = x[::stride][: len(y)]
        wins = []
        for i in range(1, size):
            candidate = x[i::stride][: len(y)]
            if needs_dx:
                wins.append(candidate > best)
            best = np.maximum(best, candidate, out=y)
        if size == 1:
            y[...] = best
        return wins

    def unpool_axis(dy: Array, dx: Array, wins: list[Array]) -> None:
        """The backward pass of `pool_axis`. dy shrinks to what no element has claimed yet."""
        count = len(dy)
        if is_tiling:  # each element of dx is written once
            dx[count * size :] = 0
            for i in reversed(range(1, size)):
                claimed = np.multiply(dy, wins[i - 1], out=dx[i::size][:count])
                dy = np.subtract(dy, claimed, out=dx[::size][:count])
            return
        padded = np.zeros_like(dx, shape=(len(dx) + 2 * pad, *dx.shape[1:]))
        for i in reversed(range(size)):
            claimed = dy * wins[i - 1] if i else dy
            padded[i::stride][:count] += claimed
            dy = dy - claimed
        dx[...] = padded[pad : pad + len(dx)]

    def forward(job: slice) -> Callable[[Array, Array], None]:
        inputs, outputs = share(x, y, job)
        shape = len(outputs), *inputs.shape[1:]
        columns = np.empty(shape, x.dtype)
        down = pool_axis(inputs, columns)
        across = pool_axis(columns.swapaxes(0, 1), outputs.swapaxes(0, 1))

        def backward(dx: Array, dy: Array) -> None:
            dx, dy = share(dx, dy, job)
            dcolumns = np.empty(shape, dy.dtype)
            unpool_axis(dy.swapaxes(0, 1), dcolumns.swapaxes(0, 1), across)
            unpool_axis(dcolumns, dx, down)

        return backward

    backwards = each(forward, jobs)

    def unpool(dy: Array) -> Array:
        dx = np.empty((H, W, N, C), dy.dtype)
        dx[len(dy) * size :] = 0  # any rows that are left over below the last window
        each(lambda backward: backward(dx, dy), backwards)
        return dx

    return y, unpool
