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

Such a convolution is circular. On a ring of H + pad, what wraps falls on the padding.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import DTypeLike

from pycnn.fast.filters import Filters, Learned, WayBack
from pycnn.fast.grids import count_windows, matmul
from pycnn.support import Array


def convolve(x: Array, filters: Filters) -> tuple[Array, WayBack]:
    """Return y, and its way back."""
    (H, W, N, C), (F, k, _, _), pad = x.shape, filters.w.shape, filters.pad
    rows, columns, taps, columns_back, rows_back = _transforms(
        H, W, k, filters.stride, pad, x.dtype
    )
    U, Ho, Wo = len(rows) // 2, len(rows_back), len(columns_back) // 2

    X = _to_spectrum(rows, x.reshape(H, -1), columns).reshape(-1, N, C)  # (frequencies, N, C)
    Y = matmul(X, filters.transformed((H, W), taps, forward=True))  # (frequencies, N, F)
    area = (H + pad) * (W + pad)
    if filters.b is not None:
        Y[0] += area * filters.b  # a bias is a constant, which is frequency 0
    y = _from_spectrum(columns_back, Y.reshape(U, -1, N * F), rows_back)

    def way_back(dy: Array, needs_dx: bool) -> tuple[Array | None, Learned]:
        dY = _to_spectrum(rows_back.T, dy.reshape(Ho, -1), columns_back.T).reshape(-1, N, F)

        def learned() -> tuple[Array, Array | None]:
            db = None if filters.b is None else area * dY[0].sum(axis=0)
            return filters.gradient(taps, matmul(dY.mT, X)), db

        if not needs_dx:
            return None, learned
        dX = matmul(dY, filters.transformed((H, W), taps, forward=False))
        dx = _from_spectrum(columns.T, dX.reshape(U, -1, N * C), rows.T)
        return dx.reshape(H, W, N, C), learned

    return y.reshape(Ho, Wo, N, F), way_back


def _to_spectrum(rows: Array, a: Array, columns: Array) -> Array:
    """Transform down the height, and then along the width for each vertical frequency."""
    return matmul(columns, matmul(rows, a).reshape(len(rows) // 2, columns.shape[1], -1))


def _from_spectrum(columns: Array, a: Array, rows: Array) -> Array:
    """The same two steps in reverse."""
    return matmul(rows, matmul(columns, a).reshape(rows.shape[1], -1))


@lru_cache(maxsize=32)
def _transforms(H: int, W: int, k: int, stride: int, pad: int, dtype: DTypeLike) -> list[Array]:
    """The five real matrices that take images and filters to spectra, and spectra back."""
    P, Q = H + pad, W + pad
    u, v = np.arange(P // 2 + 1) / P, np.arange(Q) / Q  # frequencies, in cycles a pixel

    def phases(frequencies: Array, places: Array) -> Array:
        return np.asarray(np.exp(2j * np.pi * np.outer(frequencies, places)))

    def parts(z: Array, count: int) -> Array:
        """Replace each row by its real part, its imaginary part and, for Gauss, their sum."""
        return np.stack([z.real, z.imag, z.real + z.imag][:count], axis=1).reshape(-1, z.shape[1])

    rows = parts(phases(-u, np.arange(H)), 2)
    across = phases(-v, np.arange(W))
    columns = parts(np.hstack([across, 1j * across]), 3)
    offsets = np.arange(k) - pad
    taps = parts(np.kron(phases(u, offsets), phases(v, offsets)), 3)

    ys, xs = (stride * np.arange(count_windows(side, k, stride, pad)) for side in (H, W))
    across = np.kron(phases(v, xs).T, [1 - 1j, -1 - 1j, 1j])
    columns_back = np.vstack([across.real, across.imag])
    mirrors = np.where((u == 0) | (u == 0.5), 1, 2)  # most stand for their mirror image too
    rows_back = parts(phases(-u, ys) * mirrors[:, None] / (P * Q), 2).T
    return [np.ascontiguousarray(m, dtype) for m in (rows, columns, taps, columns_back, rows_back)]
