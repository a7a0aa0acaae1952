"""A square window that slides over an image. Convolution and pooling both start with this."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pycnn.layers.contract import require_images
from pycnn.support import Array, InputError, Shape, require_whole


def cut_patches(x: Array, size: int, stride: int, pad: int, fill: float = 0) -> Array:
    """The patch under the window at each of its places, after padding x with `fill`.

    x is (N, H, W, C), and the result is (N, rows, columns, size, size, C):

        patches[n, r, c, i, j, :] = padded[n, stride * r + i, stride * c + j, :]
    """
    require_images(x.shape[1:])
    padded = np.pad(x, [(0, 0), (pad, pad), (pad, pad), (0, 0)], constant_values=fill)
    if size > (side := min(padded.shape[1:3])):
        raise InputError(f"a window of {size} does not fit in {side}")
    at_every_pixel = sliding_window_view(padded, (size, size), axis=(1, 2))
    patches = at_every_pixel[:, ::stride, ::stride]  # (N, rows, columns, C, size, size)
    return np.moveaxis(patches, 3, 5)  # the channels last again


def add_patches(dpatches: Array, x_shape: Shape, stride: int, pad: int) -> Array:
    """The way back: a pixel's gradient is the sum over all the patches that it was part of."""
    (N, H, W, C), (_, rows, columns, size, _, _) = x_shape, dpatches.shape
    dpadded = np.zeros((N, H + 2 * pad, W + 2 * pad, C), dpatches.dtype)
    for i, j in np.ndindex(size, size):  # pixel (i, j) of every patch at once
        dpadded[:, i::stride, j::stride][:, :rows, :columns] += dpatches[:, :, :, i, j]
    return dpadded[:, pad : pad + H, pad : pad + W]


def require_window(size: int, stride: int, pad: int) -> None:
    """Refuse options that describe no window."""
    require_whole("size", size)
    require_whole("stride", stride)
    require_whole("pad", pad, least=0)
