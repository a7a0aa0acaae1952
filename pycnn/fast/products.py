"""Matrix products, arranged to keep the batch last in memory and the work in cache."""

import numpy as np

from pycnn.support.arrays import Array

SMALL_PRODUCT = 500_000  # multiplications


def flatten(x: Array) -> Array:
    """`x.reshape(N, -1)`."""
    return x.transpose(*range(1, x.ndim), 0).reshape(-1, len(x)).T


def multiply(x: Array, matrix: Array) -> Array:
    """`x @ matrix`, for a batch x."""
    product: Array = np.matmul(matrix.T, x.T).T
    return product


def in_strips(small: Array, wide: Array) -> Array:
    """`small @ wide`, a strip of columns at a time.

    BLAS first copies a large product's factors into a layout of its own. Beside so little
    arithmetic that doubles the time, and it spares a small product the trouble.
    """
    width, strips = wide.shape[-1], 1
    while width > strips * max(512, SMALL_PRODUCT // small.size) and width % (2 * strips) == 0:
        strips *= 2
    product = np.empty((*wide.shape[:-2], len(small), width), wide.dtype)
    source, target = (
        a.reshape(*a.shape[:-1], strips, -1).swapaxes(-2, -3) for a in (wide, product)
    )
    np.matmul(small, source, out=target)
    return product
