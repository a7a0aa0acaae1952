"""The twin of BatchNorm, together with the ReLU and the MaxPool after it, if there are any.

For each channel the layer comes down to y = a * x + b, and its way back to
dx = a * dy + c * x + d. Each is one pass over the grid, after one pass for the sums that give
the factors. While every a is positive, pooling before it picks the same winners as after it,
and leaves a quarter of the work.
"""

from typing import cast

import numpy as np

from pycnn.fast.grids import from_grid, row_jobs, to_grid
from pycnn.fast.pool import max_pool
from pycnn.fast.simple import rectify
from pycnn.fast.threads import each
from pycnn.fast.twin import Twin
from pycnn.layers import BatchNorm, Context
from pycnn.layers.base import Backward
from pycnn.support import Array

OFF_CENTRE = 100  # mean^2 over the variance, past which sums of x^2 would cancel too many digits


class FastBatchNorm(Twin):
    """A BatchNorm; or BatchNorm, ReLU; or BatchNorm, ReLU, MaxPool."""

    def forward(self, x: Array, ctx: Context) -> tuple[Array, Backward]:
        norm = cast(BatchNorm, self.plain[0])
        relu, pool, shape = self.plain[1:2], self.plain[2:], x.shape
        scale, shift = (param.value for param in norm.params)
        x = to_grid(x, scale.dtype)
        count, from_batch = x.size // len(scale), ctx.training and not norm.fixed_statistics
        mean, variance = _moments(x) if from_batch else (buffer.value for buffer in norm.buffers)
        centre: Array | int = 0
        if (mean**2 > OFF_CENTRE * (variance + norm.eps)).any():
            x = x - (centre := mean.astype(x.dtype))
            mean, variance = _moments(x) if from_batch else (mean - centre, variance)
        if from_batch:
            norm.update_running_statistics(centre + mean, variance, count, ctx)
        std = np.sqrt(variance + norm.eps)

        wanted = ctx.needs_dx or ctx.needs_dparams
        kept, unpool = max_pool(x, pool[0], wanted) if pool else (x, lambda dy: dy)
        a, b = _for_each_example(x, scale / std, shift - mean * scale / std)
        y = np.empty(kept.shape, x.dtype)

        def forward(job: slice) -> None:
            out = np.multiply(kept[job], a, y[job])
            out += b
            if relu:
                rectify(out, out)

        def backward(dy: Array) -> tuple[Array, list[Array]]:
            dy, dkept = to_grid(dy, x.dtype), np.empty(y.shape, x.dtype)

            def through_scale(job: slice) -> Array:
                open_ = np.multiply(dy[job], y[job] > 0, dkept[job]) if relu else dy[job]
                sums = _sums(open_, kept[job])
                np.multiply(open_, a, dkept[job])
                return sums

            dshift, with_x = _by_channel(each(through_scale, row_jobs(y)))
            dscale, dx = (with_x - mean * dshift) / std, unpool(dkept)
            if from_batch:
                slope = -scale * dscale / (count * std**2)
                c, d = _for_each_example(x, slope, -scale * dshift / (count * std) - slope * mean)

                def through_statistics(job: slice) -> None:
                    dx[job] += c * x[job]
                    dx[job] += d

                each(through_statistics, row_jobs(x))
            return as_given(dx), [dscale.astype(x.dtype), dshift.astype(x.dtype)]

        def as_given(grid: Array) -> Array:
            return from_grid(grid) if len(shape) == 4 else grid.reshape(shape)

        each(forward, row_jobs(y))
        return as_given(y), backward


def _moments(x: Array) -> tuple[Array, Array]:
    """Each channel's mean and variance."""
    sums = _by_channel(each(lambda job: _sums(x[job], x[job]), row_jobs(x)))
    mean, square = sums / (x.size // x.shape[-1])
    return mean, np.maximum(square - mean**2, 0)


def _sums(a: Array, b: Array) -> Array:
    """The sums of a, and of a * b, over a job's pixels: (2, N, C)."""
    H, W, N, C = a.shape
    a, b = a.reshape(H, W, -1), b.reshape(H, W, -1)
    sums = (np.ones(W, a.dtype) @ a).sum(axis=0), np.einsum("hwk,hwk->k", a, b)
    return np.array(sums).reshape(2, N, C)


def _by_channel(sums: list[Array]) -> Array:
    """Finish those sums. The last stage, over the examples, is in float64."""
    return np.asarray(np.ones(sums[0].shape[1]) @ sum(sums[1:], sums[0]))


def _for_each_example(grid: Array, *factors: Array) -> Array:
    """Channels' factors as (N, C) arrays, so that a pass over the grid has long runs."""
    return np.array(factors, grid.dtype)[:, None].repeat(grid.shape[2], axis=1)
