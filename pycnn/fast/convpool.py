"""A first Conv with few filters, and the MaxPool(2) after it, as one wider convolution.

BLAS is slow at a product with only six or eight columns. The four outputs in one pooling window
all come from one patch that is a pixel larger, so place each filter in the four corners of such
a patch: that makes four times the filters, at a stride of 2. Pooling is then the maximum of four
whole planes.
"""

import numpy as np

from pycnn.fast.filters import Filters
from pycnn.fast.grids import from_grid, matmul, to_grid
from pycnn.fast.patches import input_gradient
from pycnn.fast.pool import max_pool
from pycnn.fast.twin import Twin
from pycnn.fast.unfold import unfolded_patches
from pycnn.layers import Context, Conv, MaxPool
from pycnn.layers.base import Backward, Gradients
from pycnn.support import Array

NARROW = 12  # filters; with more, the zeros around each cost more than the width gains
CORNERS = [(0, 0), (0, 1), (1, 0), (1, 1)]


def is_narrow(conv: Conv, pool: MaxPool) -> bool:
    """Whether this twin can stand in for the two, and pays."""
    geometry = conv.stride, pool.size, pool.stride, pool.pad
    return (
        geometry == (1, 2, 2, 0) and conv.filters <= NARROW and conv.params[0].value.shape[3] <= 4
    )


class ConvAndPool(Twin):
    """A Conv, and a MaxPool(2)."""

    def __init__(self, conv: Conv, pool: MaxPool) -> None:
        super().__init__(conv, pool)
        F, k, _, C = (w := conv.params[0].value).shape
        wide = np.zeros((4, F, k + 1, k + 1, C), w.dtype)
        for corner, (i, j) in zip(wide, CORNERS, strict=True):
            corner[:, i : i + k, j : j + k] = w
        self.filters = Filters(wide.reshape(4 * F, k + 1, k + 1, C), None, 2, conv.pad)

    def forward(self, x: Array, ctx: Context) -> tuple[Array, Backward]:
        (N, H, W, C), (F, k, _, _) = x.shape, self.params[0].value.shape
        w = self.filters.w.reshape(4 * F, -1)
        patches = unfolded_patches(to_grid(x, w.dtype, copy=False), self.filters)
        rows, _, width = patches.shape
        planes = np.empty((4 * F, rows, width), patches.dtype)
        matmul(w, patches, planes.swapaxes(0, 1))
        wanted = ctx.needs_dx or ctx.needs_dparams
        y, unpool = max_pool(planes.reshape(2, 2, F, -1), self.plain[1], wanted)
        for biases in self.params[1:]:  # after pooling, there are a quarter as many to add to
            y += biases.value[:, None]

        def backward(dy: Array) -> tuple[Array | None, Gradients]:
            dy = np.ascontiguousarray(dy.transpose(3, 1, 2, 0), patches.dtype)
            dplanes = unpool(dy.reshape(1, 1, F, -1)).reshape(4 * F, rows, width)
            # BLAS has a quicker way with a small result, so take half of the filters at a time.
            halves = dplanes.reshape(2, -1, rows, width).transpose(0, 2, 3, 1)
            d = np.hstack([matmul(patches, half).sum(axis=0) for half in halves])
            corners = zip(d.T.reshape(4, F, k + 1, k + 1, C), CORNERS, strict=True)
            dparams = [sum(corner[:, i : i + k, j : j + k] for corner, (i, j) in corners)]
            dparams += [dy.reshape(F, -1).sum(axis=1) for _ in self.params[1:]]
            if not ctx.needs_dx:
                return None, dparams
            dwide_y = to_grid(dplanes.reshape(4 * F, rows, -1, N).transpose(3, 1, 2, 0))
            return from_grid(input_gradient(dwide_y, self.filters, (H, W, N, C))), dparams

        return from_grid(to_grid(y.reshape(F, rows, -1, N).transpose(3, 1, 2, 0))), backward
