"""Convolution by the convolution theorem, for large filters on small images.

In the frequency domain, an image is convolved by multiplying each frequency by one complex
number: no sliding is left. So transform the images and the filters, mix the channels with
one (F, C) matrix for each frequency, and transform back. The transforms cost in proportion to
C + F, where sliding costs k*k*C*F, so this wins when there are many channels.

Three details make it quick in NumPy:

- The images are small, so a transform is two matrix products, one for each axis.
- A real image's spectrum is symmetric, so half of the vertical frequencies are enough.
- A complex product takes only three real ones (Gauss's trick),

      (a + bi)(c + di) = ac (1 - i) + bd (-1 - i) + (a + b)(c + d) i

  and the sums on both sides fold into the transforms. Every array is then real, every step
  is a matrix product, and the backward pass is the same steps transposed.

Such a convolution is circular. With a period of H + pad, what wraps around falls on the padding.
"""

from functools import lru_cache

import numpy as np

from pycnn.fast.arrays import Filters, InputGradients, Output, matmul, output_size
from pycnn.layers import Context
from pycnn.support import Array


def convolve(x: Array, filters: Filters, ctx: Context) -> Output:
    """Return y and its backward function."""
    w, b, stride, pad, _ = filters
    H, W, _, _ = x.shape
    rows, columns, taps, columns_back, rows_back = _matrices(H, W, w.shape[1], stride, pad, x.dtype)
    area = (H + pad) * (W + pad)

    X = _to_spectrum(rows, columns, x)  # (frequencies, N, C)
    Y = matmul(X, filters.transformed(taps, forward=True))  # (frequencies, N, F)
    if b is not None:
        Y[0] += area * b  # a bias is a constant, which is frequency 0

    def backward(dy: Array) -> InputGradients:
        dY = _to_spectrum(rows_back.T, columns_back.T, dy)
        dx = None
        if ctx.needs_dx:
            dX = matmul(dY, filters.transformed(taps, forward=False))
            dx = _from_spectrum(rows.T, columns.T, dX)
        if not ctx.needs_dparams:
            return dx, []
        return dx, [filters.weight_gradient(taps, dY, X), area * dY[0].sum(axis=0)]

    return _from_spectrum(rows_back, columns_back, Y), backward


def _to_spectrum(rows: Array, columns: Array, x: Array) -> Array:
    """Transform down the height, and then along the width for each vertical frequency."""
    H, W, N, C = x.shape
    halfway = matmul(rows, x.reshape(H, -1)).reshape(-1, 2 * W, N * C)
    return matmul(columns, halfway).reshape(-1, N, C)


def _from_spectrum(rows: Array, columns: Array, X: Array) -> Array:
    """The same two steps in reverse."""
    _, N, C = X.shape
    H, count = rows.shape
    halfway = matmul(columns, X.reshape(count // 2, -1, N * C)).reshape(count, -1)
    return matmul(rows, halfway).reshape(H, -1, N, C)


@lru_cache(maxsize=32)
def _matrices(H: int, W: int, k: int, stride: int, pad: int, dtype: np.dtype) -> list[Array]:
    """The five real matrices that take images and filters to spectra, and spectra back."""
    P = H + pad
    Q = W + pad
    u = np.arange(P // 2 + 1) / P  # the vertical frequencies, in cycles a pixel
    v = np.arange(Q) / Q  # the horizontal ones

    def phases(frequencies: Array, places: range) -> Array:
        return np.exp(2j * np.pi * np.outer(frequencies, places))

    def parts(z: Array, count: int) -> Array:
        """Replace each row by its real part, its imaginary part and, for Gauss, their sum."""
        return np.stack([z.real, z.imag, z.real + z.imag][:count], axis=1).reshape(-1, z.shape[1])

    rows = parts(phases(-u, range(H)), 2)
    across = phases(-v, range(W))
    columns = parts(np.hstack([across, 1j * across]), 3)
    offsets = range(-pad, k - pad)
    taps = parts(np.kron(phases(u, offsets), phases(v, offsets)), 3)

    Ho, Wo = output_size(H, W, k, stride, pad)
    across = np.kron(phases(v, range(0, Wo * stride, stride)).T, [1 - 1j, -1 - 1j, 1j])
    columns_back = np.vstack([across.real, across.imag])
    mirrors = np.where((u == 0) | (u == 0.5), 1, 2)  # most frequencies u also stand for -u
    rows_back = parts(phases(-u, range(0, Ho * stride, stride)) * mirrors[:, None] / (P * Q), 2).T
    return [np.ascontiguousarray(m, dtype) for m in (rows, columns, taps, columns_back, rows_back)]
