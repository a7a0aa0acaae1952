"""The twin of Conv, and which of the four convolution algorithms it uses.

The choice looks at shapes alone. Timing them would be more exact, but they round differently,
and a seed must give the same bits on every run.
"""

from typing import Any

import numpy as np

from pycnn.fast import fourier, patches, unfold, winograd
from pycnn.fast.filters import Algorithm, Filters
from pycnn.fast.grids import from_grid, to_grid
from pycnn.fast.twin import Twin
from pycnn.layers import Context
from pycnn.layers.base import Backward
from pycnn.support.arrays import Array, Shape


class FastConv(Twin):
    """A Conv. Where nothing learns, the BatchNorm after it is folded into its weights."""

    def __init__(self, conv: Any, norm: Any = None) -> None:
        super().__init__(conv, *filter(None, [norm]))
        w, b = conv.params[0].value, conv.params[1].value if conv.bias else None
        if norm:
            (scale, shift), (mean, variance) = (
                [a.value for a in s] for s in (norm.params, norm.buffers)
            )
            factor = scale / np.sqrt(variance + norm.eps)
            w, b = (
                w * factor[:, None, None, None],
                shift + factor * ((0 if b is None else b) - mean),
            )
        self.filters = Filters(w, b, conv.stride, conv.pad)

    def forward(self, x: Array, ctx: Context) -> tuple[Array, Backward]:
        dtype = self.filters.w.dtype
        y, gradients = choose(x.shape, self.filters)(to_grid(x, dtype), self.filters)

        def backward(dy: Array) -> tuple[Array | None, list[Any]]:
            dx, dw, db = gradients(to_grid(dy, dtype), ctx.needs_dx)
            dparams = (
                [dw, db][: len(self.params)] if ctx.needs_dparams else [None] * len(self.params)
            )
            return None if dx is None else from_grid(dx), dparams

        return from_grid(y), backward


def choose(shape: Shape, filters: Filters) -> Algorithm:
    """The algorithm with the least work, counted in multiplications for the whole batch."""
    (N, H, W, C), (F, k, _, _) = shape, filters.w.shape
    # Sliding is k*k*C*F for each output, after copying each patch.
    costs = {patches.convolve: N * H * W / filters.stride**2 * k * k * C * (F + 16)}
    if C <= 4 and k > 1:
        costs = {unfold.convolve: N * H * W / filters.stride**2 * k * k * C * F}
    # The others transform the pictures, mix the channels, and transform the filters too.
    costs[fourier.convolve] = H * W * (N * (H + 2 * W) * (C + F) + 1.5 * C * F * (N + 40))
    if k == 3 and filters.stride == 1 and filters.pad <= 2:
        tiles = N * -(-(H + 2 * filters.pad - 2) // 4) * -(-(W + 2 * filters.pad - 2) // 4)
        costs[winograd.convolve] = tiles * 600 * (C + F) + 36 * C * F * (tiles + 60)
    return min(costs, key=costs.__getitem__)
