"""3 x 3 convolution with a quarter of the multiplications (Winograd; Lavin and Gray, 2016).

To convolve is to multiply polynomials, and a product of degree 5 is fixed by its values at six
points. So evaluate both factors there, multiply six pairs of numbers, and interpolate. Transposed,
that gives 4 outputs from 6 inputs d and 3 weights g:

    y = A' ((G g) * (B' d))

G and A evaluate polynomials of 3 and 4 coefficients at the points, and B interpolates. Along
both axes, a 6 x 6 tile gives 4 x 4 outputs for 36 multiplications in place of 144; with channels,
each of the 36 is a product with one (F, C) matrix.

dx is a convolution too, of dy with the mirrored filters, so the same steps give it with A and B
mirrored. And the sum of dx * x is linear in the weights, with dw as its gradient. So the
transformed dy gives dw as well, and the forward pass need keep nothing but x.
"""

from functools import cache, reduce

import numpy as np

from pycnn.fast.arrays import ROW_JOB, Filters, InputGradients, Output, matmul
from pycnn.fast.threads import each, split
from pycnn.layers import Context
from pycnn.support import Array

POINTS = [0, 1, -1, 2, -0.5]  # and infinity; these round less than 0, 1, -1, 2, -2

# A job fills some rows of output tiles for some examples.
Job = tuple[int, slice, Array]  # its first row, its examples, and its view of the tiles


def convolve(x: Array, filters: Filters, ctx: Context) -> Output:
    """Return y and its backward function."""
    w, b, _, pad, _ = filters
    H, W, _, C = x.shape
    At, Bt, GG, At_mirrored, Bt_mirrored = _matrices(x.dtype)
    y, jobs = _tiled(H + 2 * pad - 2, W + 2 * pad - 2, len(w), x)
    U = filters.transformed(GG, forward=True)

    def forward(job: Job) -> None:
        M = matmul(_to_points(Bt, x, job, pad), U)  # (36, tiles * N, F)
        if b is not None:  # every output takes the value at the point (1, 1) once
            M[7] += b
        _from_points(At, M, job)

    def backward(dy: Array) -> InputGradients:
        dx, jobs = _tiled(H, W, C, dy)
        U = filters.transformed(GG, forward=False)

        def fill_dx(job: Job) -> Array:
            """Fill a job's tiles of dx, and return its term of dw."""
            V = _to_points(Bt_mirrored, dy, job, 2 - pad)
            if ctx.needs_dx:
                _from_points(At_mirrored, matmul(V, U), job)
            return filters.weight_gradient(GG, V, _to_points(At_mirrored.T, x, job, 0))

        return dx, [reduce(np.add, each(fill_dx, jobs)), *filters.bias_gradient(dy)]

    each(forward, jobs)
    return y, backward


def _tiled(H: int, W: int, F: int, x: Array) -> tuple[Array, list[Job]]:
    """An empty output for x, (H, W, N, F), with room for whole tiles; and the jobs to fill it."""
    _, _, N, C = x.shape
    tiles = np.empty(((H + 3) // 4, 4, (W + 3) // 4, 4, N, F), x.dtype)
    pixels = tiles.size // F
    channels = max(C, F)
    # Every job reads all the weights, so it should have more tiles than there are channels.
    # But even a few tiles are worth a second thread.
    most = max(pixels // (16 * channels), min(2, pixels // (2 * channels)))
    count = min(pixels * channels // ROW_JOB, most)
    row_jobs = split(len(tiles), count)
    jobs = [
        (rows.start, examples, tiles[rows, ..., examples, :])
        for rows in row_jobs
        for examples in split(N, count // len(row_jobs))
    ]
    return tiles.reshape(4 * len(tiles), -1, N, F)[:H, :W], jobs


def _to_points(T: Array, x: Array, job: Job, pad: int) -> Array:
    """T @ tile @ T.T for each of a job's tiles of x, which are 4 apart: (36, tiles * N, C)."""
    first_row, examples, outputs = job
    down, _, across = outputs.shape[:3]
    H, W, _, C = x.shape
    size = T.shape[1]
    columns = x[:, :, examples].reshape(H, W, -1).swapaxes(0, 1)
    run = columns.shape[2]  # the numbers of one pixel

    # Transform down each column of x, and then across each tile.
    rows = np.empty((6, down, 4 * across + size - 4, run), x.dtype)
    rows[:, :, :pad] = rows[:, :, pad + W :] = 0
    for i in range(down):  # padding above and below only drops columns of T
        top = 4 * (first_row + i) - pad
        start = max(top, 0)
        out = rows[:, i, pad : pad + W].swapaxes(0, 1)
        matmul(T[:, start - top : H - top], columns[:, start : top + size], out)
    point, row, column, number = rows.strides
    steps = point, row, 4 * column, column, number
    tiles = np.ndarray((6, down, across, size, run), x.dtype, rows, strides=steps)
    V = np.empty((6, 6, down, across, run), x.dtype)
    matmul(T, tiles, V.transpose(0, 2, 3, 1, 4))
    return V.reshape(36, -1, C)


def _from_points(At: Array, M: Array, job: Job) -> None:
    """At @ values @ At.T for each of a job's tiles, written into the output."""
    _, _, tiles = job
    down, _, across = tiles.shape[:3]
    rows = matmul(At, M.reshape(6, -1)).reshape(4, 6, down, across, -1)
    matmul(At, rows.transpose(0, 2, 3, 1, 4), tiles.reshape(down, 4, across, 4, -1).swapaxes(0, 1))


@cache
def _matrices(dtype: np.dtype) -> list[Array]:
    """A', B', G for both axes at once, and the mirrored A' and B'."""

    def evaluating(terms: int) -> Array:  # at infinity, only the last coefficient counts
        return np.vstack([np.vander(POINTS, terms, increasing=True), np.eye(terms)[-1]])

    At = evaluating(4).T
    Bt = np.linalg.inv(evaluating(6)).T
    G = evaluating(3)
    return [np.ascontiguousarray(m, dtype) for m in (At, Bt, np.kron(G, G), At[::-1], Bt[:, ::-1])]
