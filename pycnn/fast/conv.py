"""The twin of Conv, and which of the four convolution algorithms it uses.

The choice looks at shapes alone. Timing them would be more exact, but they round differently,
and a seed must give the same bits on every run.
"""

import math
from typing import cast

import numpy as np

from pycnn.fast import fourier, patches, unfold, winograd
from pycnn.fast.filters import Algorithm, Filters
from pycnn.fast.grids import PRODUCT_JOB, ROW_JOB, count_windows, from_grid, to_grid
from pycnn.fast.threads import later
from pycnn.fast.twin import Twin
from pycnn.layers import BatchNorm, Context, Conv, Layer
from pycnn.layers.base import Backward, Gradients
from pycnn.support import Array, Shape

LATE = 500_000  # outputs, below which threads gain little by sharing each step of a layer
MAX_KEPT = 1_000_000  # weights whose transforms are kept for all the jobs and pieces of a pass


class FastConv(Twin):
    """A Conv. Where nothing learns, the BatchNorm after it is folded into its weights."""

    def __init__(self, *plain: Layer) -> None:
        super().__init__(*plain)
        self.kept = self.filters() if self.params[0].value.size <= MAX_KEPT else None

    def filters(self) -> Filters:
        conv = cast(Conv, self.plain[0])
        w, b = conv.params[0].value, conv.params[1].value if conv.bias else None
        if len(self.plain) > 1:
            norm = cast(BatchNorm, self.plain[1])
            scale, shift = (param.value for param in norm.params)
            mean, variance = (buffer.value for buffer in norm.buffers)
            factor = scale / np.sqrt(variance + norm.eps)
            w = w * factor[:, None, None, None]
            b = shift + factor * ((0 if b is None else b) - mean)
        return Filters(w, b, conv.stride, conv.pad)

    def forward(self, x: Array, ctx: Context) -> tuple[Array, Backward]:
        filters = self.kept or self.filters()
        dtype = filters.w.dtype
        convolve = choose(x.shape, filters)
        y, way_back = convolve(to_grid(x, dtype, copy=convolve is not unfold.convolve), filters)

        def backward(dy: Array) -> tuple[Array | None, Gradients]:
            dx, learned = way_back(to_grid(dy, dtype), ctx.needs_dx)
            dparams: Gradients = [None] * len(self.params)
            if ctx.needs_dparams and dy.size < LATE and dy.size * filters.w[0].size > PRODUCT_JOB:
                found = later(learned)  # the layers before this one need only dx
                dparams = [lambda: found()[0], lambda: found()[1]][: len(dparams)]
            elif ctx.needs_dparams:
                dparams = [*learned()][: len(dparams)]
            return None if dx is None else from_grid(dx), dparams

        return from_grid(y), backward


def choose(shape: Shape, filters: Filters) -> Algorithm:
    """The algorithm with the least work, forward and back, counted in multiplications.

    The terms are for mixing the channels, for copying or transforming the images, and for
    the weights. Their factors were fitted to the times of some forty shapes.
    """
    (N, H, W, C), (F, k, _, _), pad = shape, filters.w.shape, filters.pad
    outputs = N * math.prod(count_windows(side, k, filters.stride, pad) for side in (H, W))
    costs = {patches.convolve: k * k * C * (outputs * (F + 28) + 40 * F)}
    # No threads share the unfolding, so it is for few channels, or for little data.
    if k > 1 and (C <= 8 or (C <= 32 and math.prod(shape) < 2 * ROW_JOB)):
        costs = {unfold.convolve: k * k * C * outputs * (F if C <= 4 else F + 16)}
    per_frequency = 1.7 * N * C * F + N * (H + 2 * W + 45) * (C + F) * 0.7 + 100 * C * F
    costs[fourier.convolve] = (H + pad + 2) * (W + pad) * per_frequency
    if k == 3 and filters.stride == 1 and pad <= 2:
        tiles = N * math.ceil(H / 4) * math.ceil(W / 4)
        costs[winograd.convolve] = 36 * (tiles * (C * F + 28 * (C + F)) + 70 * C * F)
    return min(costs, key=costs.__getitem__)
