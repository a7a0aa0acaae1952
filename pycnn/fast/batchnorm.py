"""The twin of BatchNorm, together with the ReLU and the MaxPool after it, if there are any.

For each channel the layer comes down to y = a * x + b, and its way back to
dx = a * dy + c * x + d. Each is one pass over the grid, after one pass for the sums that give
the factors. While every a is positive, pooling before it picks the same winners as after it,
and leaves a quarter of the work.
"""

from typing import Any

import numpy as np

from pycnn.fast.elementwise import rectify
from pycnn.fast.grids import bands, from_grid, to_grid
from pycnn.fast.pool import max_pool
from pycnn.fast.threads import each
from pycnn.fast.twin import Twin
from pycnn.layers import Context
from pycnn.layers.base import Backward
from pycnn.support.arrays import Array

OFF_CENTRE = 100  # mean^2 over the variance, past which sums of x^2 would cancel too many digits


class FastBatchNorm(Twin):
    """A BatchNorm; or BatchNorm, ReLU; or BatchNorm, ReLU, MaxPool."""

    def forward(self, x: Array, ctx: Context) -> tuple[Array, Backward]:
        norm: Any = self.plain[0]
        relu, pool, shape = self.plain[1:2], self.plain[2:], x.shape
        scale, shift = (param.value for param in norm.params)
        x = to_grid(x, scale.dtype)
        count, from_batch = x.size // len(scale), ctx.training and not norm.fixed_statistics
        mean, variance = _moments(x) if from_batch else (buffer.value for buffer in norm.buffers)
        centre: Any = 0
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

        def forward(band: slice) -> None:
            out = np.multiply(kept[band], a, y[band])
            out += b
            if relu:
                rectify(out, out)

        def backward(dy: Array) -> tuple[Array, list[Array]]:
            dy, dkept = to_grid(dy, x.dtype), np.empty(y.shape, x.dtype)

            def through_scale(band: slice) -> Array:
                open_ = np.multiply(dy[band], y[band] > 0, dkept[band]) if relu else dy[band]
                sums = _sums(open_, kept[band])
                np.multiply(open_, a, dkept[band])
                return sums

            dshift, with_x = _by_channel(each(through_scale, bands(y)))
            dscale, dx = (with_x - mean * dshift) / std, unpool(dkept)
            if from_batch:
                slope = -scale * dscale / (count * std**2)
                c, d = _for_each_example(x, slope, -scale * dshift / (count * std) - slope * mean)

                def through_statistics(band: slice) -> None:
                    dx[band] += c * x[band]
                    dx[band] += d

                each(through_statistics, bands(x))
            return as_given(dx), [dscale.astype(x.dtype), dshift.astype(x.dtype)]

        def as_given(grid: Array) -> Array:
            return from_grid(grid) if len(shape) == 4 else grid.reshape(shape)

        each(forward, bands(y))
        return as_given(y), backward


def _moments(x: Array) -> tuple[Array, Array]:
    """Each channel's mean and variance."""
    sums = _by_channel(each(lambda band: _sums(x[band], x[band]), bands(x)))
    mean, square = sums / (x.size // x.shape[-1])
    return mean, np.maximum(square - mean**2, 0)


def _sums(a: Array, b: Array) -> Array:
    """The sums of a, and of a * b, over a band's pixels: (2, N, C)."""
    H, W, N, C = a.shape
    a, b = a.reshape(H, W, -1), b.reshape(H, W, -1)
    sums = (np.ones(W, a.dtype) @ a).sum(axis=0), np.einsum("hwk,hwk->k", a, b)
    return np.array(sums).reshape(2, N, C)


def _by_channel(sums: list[Array]) -> Array:
    """Finish those sums. The last stage, over the examples, is in float64."""
    return np.asarray(np.ones(sums[0].shape[1]) @ sum(sums[1:], sums[0]))


def _for_each_example(grid: Array, *factors: Array) -> Array:
    """Channels' factors as (N, C) blocks, so that a pass over the grid has long runs."""
    return np.array(factors, grid.dtype)[:, None].repeat(grid.shape[2], axis=1)
