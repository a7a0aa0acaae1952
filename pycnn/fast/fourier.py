"""Convolution by the convolution theorem, for layers with many channels.

Seen as a sum of waves, a picture is convolved by multiplying each wave by one complex
number: no sliding is left. So transform the pictures and the filters, mix the channels with
one (F, C) matrix for each wave, and transform back. The transforms cost in proportion to
C + F, where sliding costs k*k*C*F, so this wins when there are many channels.

Three details make it quick in NumPy:

- The pictures are small, so a transform is two matrix products, one for each axis.
- A real picture's spectrum is symmetric, so half of the vertical frequencies are enough.
- A complex product takes only three real ones (Gauss's trick),

      (a + bi)(c + di) = ac (1 - i) + bd (-1 - i) + (a + b)(c + d) i

  and the sums on both sides fold into the transforms. Every array is then real, every step
  is a matrix product, and the backward pass is the same steps transposed.

Waves wrap around. On a ring of H + pad, what wraps falls on the padding, which is zero.
"""

from functools import lru_cache
from typing import Any

import numpy as np

from pycnn.fast.products import in_strips
from pycnn.fast.unfold import Gradients
from pycnn.fast.windows import count_windows
from pycnn.support.arrays import Array


def convolve(x: Array, w: Array, b: Array, stride: int, pad: int) -> tuple[Array, Gradients]:
    """Return y, and a function from (dy, needs_dx) to (dx, dw, db)."""
    N, H, W, C = x.shape
    F, k = w.shape[:2]
    rows, columns, taps, columns_back, rows_back = _transforms(H, W, k, stride, pad, w.dtype)
    U, Ho, Wo = len(rows) // 2, len(rows_back), len(columns_back) // 2

    x = np.ascontiguousarray(x.transpose(1, 2, 3, 0), w.dtype).reshape(H, -1)
    X = _to_waves(rows, x, columns).reshape(-1, C, N)  # (waves, C, N)
    G = (taps @ w.transpose(1, 2, 0, 3).reshape(k * k, F * C)).reshape(-1, F, C)
    Y = G @ X  # (waves, F, N)
    area = (H + pad) * (W + pad)
    Y[0] += area * b[:, None]  # a bias is a constant, and the first wave is the constant one
    y = _from_waves(columns_back, Y.reshape(U, -1, F * N), rows_back)

    def gradients(dy: Array, needs_dx: bool) -> tuple[Array | None, Array, Array]:
        dy = np.ascontiguousarray(dy.transpose(1, 2, 3, 0), w.dtype).reshape(Ho, -1)
        dY = _to_waves(rows_back.T, dy, columns_back.T).reshape(-1, F, N)
        dG = (dY @ X.mT).reshape(-1, F * C)
        dw = (taps.T @ dG).reshape(k, k, F, C).transpose(2, 0, 1, 3)
        db = area * dY[0].sum(axis=1)
        if not needs_dx:
            return None, dw, db
        dx = _from_waves(columns.T, (G.mT @ dY).reshape(U, -1, C * N), rows.T)
        return dx.reshape(H, W, C, N).transpose(3, 0, 1, 2), dw, db

    return y.reshape(Ho, Wo, F, N).transpose(3, 0, 1, 2), gradients


def _to_waves(rows: Array, a: Array, columns: Array) -> Array:
    """Transform down the height, and then along the width for each vertical frequency."""
    return in_strips(columns, in_strips(rows, a).reshape(len(rows) // 2, columns.shape[1], -1))


def _from_waves(columns: Array, a: Array, rows: Array) -> Array:
    """The same two steps in reverse."""
    return in_strips(rows, in_strips(columns, a).reshape(rows.shape[1], -1))


@lru_cache(maxsize=32)
def _transforms(H: int, W: int, k: int, stride: int, pad: int, dtype: Any) -> list[Array]:
    """The five real matrices that take pictures and filters to waves, and waves back."""
    P, Q = H + pad, W + pad
    u, v = np.arange(P // 2 + 1) / P, np.arange(Q) / Q  # frequencies, in turns a pixel

    def waves(frequencies: Array, places: Array) -> Array:
        return np.asarray(np.exp(2j * np.pi * np.outer(frequencies, places)))

    def parts(z: Array, count: int) -> Array:
        """Replace each row by its real part, its imaginary part and, for Gauss, their sum."""
        return np.stack([z.real, z.imag, z.real + z.imag][:count], axis=1).reshape(-1, z.shape[1])

    rows = parts(waves(-u, np.arange(H)), 2)
    across = waves(-v, np.arange(W))
    columns = parts(np.hstack([across, 1j * across]), 3)
    offsets = np.arange(k) - pad
    taps = parts(np.kron(waves(u, offsets), waves(v, offsets)), 3)

    ys, xs = (stride * np.arange(count_windows(side, k, stride, pad)) for side in (H, W))
    across = np.kron(waves(v, xs).T, [1 - 1j, -1 - 1j, 1j])
    columns_back = np.vstack([across.real, across.imag])
    twins = np.where((u == 0) | (u == 0.5), 1, 2)  # most waves stand for their mirror image too
    rows_back = parts(waves(-u, ys) * twins[:, None] / (P * Q), 2).T
    return [np.ascontiguousarray(m, dtype) for m in (rows, columns, taps, columns_back, rows_back)]
