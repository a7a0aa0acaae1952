"""The kernel of BatchNorm, fused with the ReLU and the MaxPool after it, if there are any.

For each channel the layer comes down to y = a * x + b, and its backward pass to
dx = a * dy + c * x + d. Each is one pass over the batch, after one pass for the sums that give
the factors. While every a is positive, pooling before the layer picks the same winners as pooling
after it, and leaves a quarter of the work.
"""

import numpy as np

from pycnn.fast.arrays import InputGradients, Output, by_rows, to_hwnc, to_nhwc
from pycnn.fast.basic import pool_hwnc, rectify, relu_gradient
from pycnn.layers import BatchNorm, Context, MaxPool, ReLU
from pycnn.support import Array

OFF_CENTRE = 100  # mean^2 over the variance, past which sums of x^2 would cancel too many digits


def batch_norm(
    norm: BatchNorm, relu: ReLU | None, pool: MaxPool | None, x: Array, ctx: Context
) -> Output:
    """BatchNorm; or BatchNorm and ReLU; or BatchNorm, ReLU and MaxPool."""
    scale, shift = (param.value for param in norm.params)
    shape = x.shape
    dtype = scale.dtype
    x = to_hwnc(x, dtype)
    _, _, N, C = x.shape
    count = x.size // C
    from_batch = ctx.training and not norm.fixed_statistics

    def finish(sums: list[Array]) -> Array:
        """Add up the jobs' sums. The last stage, over the examples, is in float64."""
        return np.ones(N) @ sum(sums[1:], sums[0])

    def moments() -> tuple[Array, Array]:
        mean, square = finish(by_rows(_sums, x, x)) / count
        return mean, np.maximum(square - mean**2, 0)

    def for_each_example(*factors: Array) -> Array:
        """The channels' factors as (N, C) arrays, so that NumPy works on long runs."""
        return np.array(factors, dtype)[:, None].repeat(N, axis=1)

    mean, variance = moments() if from_batch else (buffer.value for buffer in norm.buffers)
    centre: Array | int = 0
    if (mean**2 > OFF_CENTRE * (variance + norm.eps)).any():
        centre = mean.astype(dtype)
        x = x - centre
        mean, variance = moments() if from_batch else (mean - centre, variance)
    if from_batch:
        norm.update_running_statistics(centre + mean, variance, count, ctx)
    std = np.sqrt(variance + norm.eps)
    a, b = for_each_example(scale / std, shift - mean * scale / std)

    pooled = x
    if pool:
        pooled, unpool = pool_hwnc(x, pool, ctx.needs_dx or ctx.needs_dparams)
    y = np.empty(pooled.shape, dtype)

    def normalize(x: Array, y: Array) -> None:
        np.multiply(x, a, y)
        y += b
        if relu:
            rectify(y, y)

    def backward(dy: Array) -> InputGradients:
        def through_scale(x: Array, y: Array, dy: Array, dx: Array) -> Array:
            if relu:
                dy = relu_gradient(dy, y, dx)
            sums = _sums(dy, x)
            np.multiply(dy, a, dx)
            return sums

        def through_statistics(x: Array, dx: Array) -> None:
            dx += c * x
            dx += d

        dx = np.empty(y.shape, dtype)
        dshift, dy_times_x = finish(by_rows(through_scale, pooled, y, to_hwnc(dy, dtype), dx))
        dscale = (dy_times_x - mean * dshift) / std
        if pool:
            dx = unpool(dx)
        if from_batch:
            c = -scale * dscale / (count * std**2)
            c, d = for_each_example(c, -scale * dshift / (count * std) - c * mean)
            by_rows(through_statistics, x, dx)
        return to_nhwc(dx).reshape(shape), [dscale.astype(dtype), dshift.astype(dtype)]

    by_rows(normalize, pooled, y)
    return to_nhwc(y) if pool else to_nhwc(y).reshape(shape), backward


def _sums(a: Array, b: Array) -> Array:
    """The sums of a, and of a * b, over the pixels: (2, N, C)."""
    H, W, N, C = a.shape
    a = a.reshape(H, W, -1)
    b = b.reshape(H, W, -1)
    sums = (np.ones(W, a.dtype) @ a).sum(axis=0), np.einsum("hwk,hwk->k", a, b)
    return np.array(sums).reshape(2, N, C)
