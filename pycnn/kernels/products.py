"""The matrix products of a dense layer, with the batch kept last in memory."""

import numpy as np

from pycnn.arrays import Array


def flatten(x: Array) -> Array:
    """`x.reshape(N, -1)`."""
    return x.transpose(*range(1, x.ndim), 0).reshape(-1, len(x)).T


def multiply(x: Array, matrix: Array) -> Array:
    """`x @ matrix`, for a batch x."""
    product: Array = np.matmul(matrix.T, x.T).T
    return product
