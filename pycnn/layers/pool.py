"""Pooling shrinks an image: what was found is kept, and exactly where is forgotten."""

from dataclasses import KW_ONLY, dataclass

import numpy as np

from pycnn.layers.base import Backward, Context, Layer, require_images
from pycnn.layers.conv import col2im, im2col, require_window
from pycnn.support import Array, InputError


@dataclass
class Pool(Layer):
    """The options of a pooling window. The stride is the size unless given."""

    size: int
    _: KW_ONLY
    stride: int = None  # type: ignore[assignment]
    pad: int = 0

    def __post_init__(self) -> None:
        if self.stride is None:
            self.stride = self.size
        require_window(self.size, self.stride, self.pad)
        if self.pad >= self.size:
            raise InputError(f"pad must be below size ({self.size}), or a window is all padding")


class MaxPool(Pool):
    """Keep the largest number of each window. The gradient goes to that number alone.

    Padding never wins. In a tie the leftmost wins, and then the topmost.
    """

    def forward(self, x: Array, ctx: Context) -> tuple[Array, Backward]:
        patches = im2col(x, self.size, self.stride, self.pad, fill=-np.inf)
        y = patches.max(axis=(3, 4))

        def backward(dy: Array) -> tuple[Array, list[Array]]:
            dpatches = np.zeros(patches.shape, dy.dtype)
            unclaimed = dy  # the gradients that have not yet found their winner
            for j, i in np.ndindex(self.size, self.size):  # column by column, for the ties
                wins = patches[:, :, :, i, j] == y
                dpatches[:, :, :, i, j] = unclaimed * wins
                unclaimed = unclaimed * ~wins
            return col2im(dpatches, x.shape, self.stride, self.pad), []

        return y, backward


class AvgPool(Pool):
    """Keep the mean of each window. Padding counts as zeros, as in PyTorch."""

    def forward(self, x: Array, ctx: Context) -> tuple[Array, Backward]:
        patches = im2col(x, self.size, self.stride, self.pad)

        def backward(dy: Array) -> tuple[Array, list[Array]]:
            dpatches = np.broadcast_to(dy[:, :, :, None, None] / self.size**2, patches.shape)
            return col2im(dpatches, x.shape, self.stride, self.pad), []

        return patches.mean(axis=(3, 4)), backward


class GlobalAvgPool(Layer):
    """Keep each channel's mean over the whole image: from (N, H, W, C) to (N, C)."""

    def forward(self, x: Array, ctx: Context) -> tuple[Array, Backward]:
        require_images(x.shape[1:])
        _, H, W, _ = x.shape

        def backward(dy: Array) -> tuple[Array, list[Array]]:
            return np.ones_like(x) * (dy[:, None, None] / (H * W)), []

        return x.mean(axis=(1, 2)), backward
