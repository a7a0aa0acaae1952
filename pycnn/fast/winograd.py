"""3 x 3 convolution with a quarter of the multiplications (Winograd; Lavin and Gray, 2016).

To convolve is to multiply polynomials, and a product of degree 5 is fixed by its values at six
points. So evaluate both factors there, multiply six pairs of numbers, and interpolate. Turned
round, that gives 4 outputs from 6 inputs d and 3 weights g:

    y = A' ((G g) * (B' d))

G and A evaluate polynomials of 3 and 4 coefficients at the points, and B interpolates. Along
both axes, a 6 x 6 tile gives 4 x 4 outputs for 36 multiplications in place of 144; with channels,
each of the 36 is a product with one (F, C) matrix.

dx is a convolution too, of dy with the mirrored filters, so the same steps give it with A and B
mirrored. And the sum of dx * x is linear in the weights, with dw as its slope: so the transformed
dy gives dw as well, and the forward pass need keep nothing but x.
"""

from functools import cache
from itertools import product

import numpy as np
from numpy.typing import DTypeLike

from pycnn.fast.filters import Filters, Learned, WayBack
from pycnn.fast.grids import ROW_JOB, matmul
from pycnn.fast.threads import each, split
from pycnn.support import Array, Shape

POINTS = [0, 1, -1, 2, -0.5]  # and infinity; these round less than 0, 1, -1, 2, -2

Job = tuple[slice, slice]  # some rows of tiles, and some of the examples


def convolve(x: Array, filters: Filters) -> tuple[Array, WayBack]:
    """Return y, and its way back."""
    (H, W, N, C), F, pad = x.shape, len(filters.w), filters.pad
    At, Bt, GG = _matrices(x.dtype, mirrored=False)
    y, jobs = _tiled((H + 2 * pad - 2, W + 2 * pad - 2, N, F), C, x.dtype)
    U = filters.transformed("winograd", GG, forward=True)

    def forward(job: Job) -> None:
        tile_rows, some = job
        V = _to_points(Bt, x[:, :, some], tile_rows, y.shape[2], pad)
        M = matmul(V, U)  # (36, tiles * N, F)
        if filters.b is not None:  # every output takes the value at the point (1, 1) once
            M[7] += filters.b
        _from_points(At, M, y[tile_rows, ..., some, :])

    def way_back(dy: Array, needs_dx: bool) -> tuple[Array | None, Learned]:
        At, Bt, _ = _matrices(x.dtype, mirrored=True)
        dx, jobs = _tiled(x.shape, F, x.dtype)
        U = filters.transformed("winograd", GG, forward=False)

        def fill_dx(tile_rows: slice, some: slice) -> Array:
            V = _to_points(Bt, dy[:, :, some], tile_rows, dx.shape[2], 2 - pad)
            if needs_dx:
                _from_points(At, matmul(V, U), dx[tile_rows, ..., some, :])
            return V

        def dw_of(V: Array, tile_rows: slice, some: slice) -> Array:
            X = _to_points(At.T, x[:, :, some], tile_rows, dx.shape[2], 0)
            return filters.gradient(GG, matmul(V.mT, X))

        def learned() -> tuple[Array, Array | None]:
            first, *rest = found if len(jobs) > 1 else [dw_of(found[0], *jobs[0])]
            return sum(rest, first), filters.bias_gradient(dy)

        if len(jobs) > 1:  # each uses its V while that is in the cache
            found = each(lambda job: dw_of(fill_dx(*job), *job), jobs)
        else:
            found = [fill_dx(*jobs[0])]
        return _untiled(dx, x.shape) if needs_dx else None, learned

    each(forward, jobs)
    return _untiled(y, (H + 2 * pad - 2, W + 2 * pad - 2, N, F)), way_back


def _tiled(shape: Shape, inputs: int, dtype: DTypeLike) -> tuple[Array, list[Job]]:
    """An empty grid of whole tiles, (down, 4, across, 4, N, C), and the jobs that fill it."""
    H, W, N, C = shape
    tiles = np.empty((-(-H // 4), 4, -(-W // 4), 4, N, C), dtype)
    pixels, channels = tiles.size // C, max(C, inputs)
    # Every job reads all the weights, so it should have more tiles than there are channels.
    jobs = min(pixels * channels // ROW_JOB, pixels // (16 * channels))
    by_rows = split(len(tiles), jobs)
    return tiles, list(product(by_rows, split(N, jobs // len(by_rows))))


def _untiled(tiles: Array, shape: Shape) -> Array:
    return tiles.reshape(4 * len(tiles), -1, *shape[2:])[: shape[0], : shape[1]]


def _to_points(T: Array, x: Array, tile_rows: slice, across: int, pad: int) -> Array:
    """T @ tile @ T.T for these rows of tiles, which are 4 apart: (36, tiles * N, C)."""
    (H, W, N, C), size, down = x.shape, T.shape[1], tile_rows.stop - tile_rows.start
    rows = np.empty((6, down, 4 * across + size - 4, N * C), x.dtype)
    rows[:, :, :pad] = rows[:, :, pad + W :] = 0
    columns = x.reshape(H, W, -1).swapaxes(0, 1)
    for i in range(down):  # padding above and below only drops columns of T
        top = 4 * (tile_rows.start + i) - pad
        low, high = max(top, 0), min(top + size, H)
        out = rows[:, i, pad : pad + W].swapaxes(0, 1)
        matmul(T[:, low - top : high - top], columns[:, low:high], out)
    point, row, column, number = rows.strides
    steps = point, row, 4 * column, column, number
    tiles = np.ndarray((6, down, across, size, N * C), x.dtype, rows, strides=steps)
    V = np.empty((6, 6, down, across, N * C), x.dtype)
    matmul(T, tiles, V.transpose(0, 2, 3, 1, 4))
    return V.reshape(36, -1, C)


def _from_points(At: Array, M: Array, tiles: Array) -> None:
    """At @ values @ At.T for each tile, written into `tiles`."""
    down, _, across = tiles.shape[:3]
    rows = matmul(At, M.reshape(6, -1)).reshape(4, 6, down, across, -1)
    matmul(At, rows.transpose(0, 2, 3, 1, 4), tiles.reshape(down, 4, across, 4, -1).swapaxes(0, 1))


@cache
def _matrices(dtype: DTypeLike, mirrored: bool) -> list[Array]:
    """A', B', and G for both axes at once."""

    def evaluating(terms: int) -> Array:  # at infinity, only the last coefficient counts
        return np.vstack([np.vander(POINTS, terms, increasing=True), np.eye(terms)[-1]])

    At, Bt, G = evaluating(4).T, np.linalg.inv(evaluating(6)).T, evaluating(3)
    At, Bt = (At[::-1], Bt[:, ::-1]) if mirrored else (At, Bt)
    return [np.ascontiguousarray(m, dtype) for m in (At, Bt, np.kron(G, G))]
