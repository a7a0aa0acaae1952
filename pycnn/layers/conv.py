"""The convolutional layer, and im2col, which turns a convolution into one matrix product."""

from dataclasses import KW_ONLY, dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pycnn.layers.base import (
    Backward,
    Context,
    Layer,
    Param,
    random_weights,
    require_images,
    zero_biases,
)
from pycnn.support import Array, Generator, InputError, Shape, require_flag, require_whole


@dataclass
class Conv(Layer):
    """Slide small filters over the image, so that each looks for one pattern everywhere.

    With `pad` zeros around x and a step of s = `stride`, filter f gives channel f of y:

        y[n, r, c, f] = b[f] + sum over i, j, channel of
                        w[f, i, j, channel] * x[n, s*r + i, s*c + j, channel]

    That is a Dense layer applied to every patch of the image, so the code is Dense's.
    Before BatchNorm, which would subtract a bias again, use `bias=False`.
    """

    filters: int
    size: int
    _: KW_ONLY
    stride: int = 1
    pad: int = 0
    bias: bool = True

    def __post_init__(self) -> None:
        require_whole("filters", self.filters)
        require_window(self.size, self.stride, self.pad)
        require_flag("bias", self.bias)

    def build(self, input_shape: Shape, rng: Generator) -> None:
        require_images(input_shape)
        shape = (self.filters, self.size, self.size, input_shape[2])
        weights = Param("weights", random_weights(shape, rng))
        self.params = [weights, zero_biases(self.filters)] if self.bias else [weights]

    def forward(self, x: Array, ctx: Context) -> tuple[Array, Backward]:
        weights = self.params[0].value  # (filters, size, size, C)
        b = self.params[1].value if self.bias else 0
        patches = im2col(x, self.size, self.stride, self.pad)
        N, rows, columns, size, _, C = patches.shape
        flat = patches.reshape(N * rows * columns, size * size * C)  # a row for each patch
        w = weights.reshape(self.filters, -1)  # a row for each filter
        y = flat @ w.T + b

        def backward(dy: Array) -> tuple[Array, list[Array]]:
            dy = dy.reshape(-1, self.filters)  # a row for each patch
            dy = dy.astype(w.dtype, copy=False)  # float16 is too coarse for such long sums
            dflat = dy @ w
            dw = (dy.T @ flat).reshape(weights.shape)
            db = dy.sum(axis=0)
            dx = col2im(dflat.reshape(patches.shape), x.shape, self.stride, self.pad)
            return dx, ([dw, db] if self.bias else [dw])

        return y.reshape(N, rows, columns, self.filters), backward


def im2col(x: Array, size: int, stride: int, pad: int, fill: float = 0) -> Array:
    """Slide a square window over x, padded with `fill`, and take the patch at each of its places.

    The name is short for "image to columns": flattened, the patches make a matrix. Pooling starts
    with them too. x is (N, H, W, C), and the result is (N, rows, columns, size, size, C):

        patches[n, r, c, i, j, :] = padded[n, stride * r + i, stride * c + j, :]
    """
    require_images(x.shape[1:])
    padded = np.pad(x, [(0, 0), (pad, pad), (pad, pad), (0, 0)], constant_values=fill)
    side = min(padded.shape[1:3])
    if size > side:
        raise InputError(f"a window of {size} does not fit in {side}")
    at_every_pixel = sliding_window_view(padded, (size, size), axis=(1, 2))
    patches = at_every_pixel[:, ::stride, ::stride]  # (N, rows, columns, C, size, size)
    return np.moveaxis(patches, 3, 5)  # the channels last again


def col2im(dpatches: Array, x_shape: Shape, stride: int, pad: int) -> Array:
    """The backward pass of im2col: a pixel's gradient is the sum over the patches that hold it."""
    N, H, W, C = x_shape
    _, rows, columns, size, _, _ = dpatches.shape
    dpadded = np.zeros((N, H + 2 * pad, W + 2 * pad, C), dpatches.dtype)
    for i, j in np.ndindex(size, size):  # pixel (i, j) of every patch at once
        dpadded[:, i::stride, j::stride][:, :rows, :columns] += dpatches[:, :, :, i, j]
    return dpadded[:, pad : pad + H, pad : pad + W]


def require_window(size: int, stride: int, pad: int) -> None:
    """Refuse options that describe no window."""
    require_whole("size", size)
    require_whole("stride", stride)
    require_whole("pad", pad, least=0)
