"""Grids, (H, W, N, C), and arithmetic on them that threads share."""

import numpy as np
from numpy.typing import DTypeLike

from pycnn.fast.threads import count_helpers, each, split
from pycnn.support import Array

ROW_JOB = 80_000  # numbers in a job: more leave the cache, and fewer are not worth handing over
PRODUCT_JOB = 4_000_000  # multiplications that are worth handing over
MIN_ROWS = 128  # in a job of one product, since each job reads the whole of the other factor
THIN = 8192  # the most that the two short sides of a thin product come to, multiplied
SMALL_PRODUCT = 1_000_000  # multiplications that BLAS does without repacking the factors


def to_grid(x: Array, dtype: DTypeLike | None = None, *, copy: bool = True) -> Array:
    """A batch as a grid: a `copy`, unless it lies so in memory. Features are a single pixel."""
    grid = x.transpose(1, 2, 0, 3) if x.ndim == 4 else x.reshape(1, 1, -1, x.shape[-1])
    return np.asarray(
        grid, dtype, order="C" if copy and not grid[0, 0].flags.c_contiguous else None
    )


def from_grid(grid: Array) -> Array:
    """The (N, H, W, C) view."""
    return grid.transpose(2, 0, 1, 3)


def row_jobs(grid: Array) -> list[slice]:
    """The rows, cut into jobs."""
    return split(len(grid), grid.size // ROW_JOB)


def padded(grid: Array, pad: int) -> Array:
    """With `pad` zeros on every side."""
    if not pad:
        return grid
    H, W, *rest = grid.shape
    larger = np.empty((H + 2 * pad, W + 2 * pad, *rest), grid.dtype)
    larger[:pad] = larger[-pad:] = larger[:, :pad] = larger[:, -pad:] = 0
    each(lambda job: np.copyto(larger[pad:-pad, pad:-pad][job], grid[job]), row_jobs(grid))
    return larger


def count_windows(length: int, size: int, stride: int, pad: int) -> int:
    """How many windows fit along an axis that is padded at both ends. It rounds down."""
    return (length + 2 * pad - size) // stride + 1


def every(offset: int, count: int, stride: int) -> slice:
    """The element at `offset` in each of `count` windows."""
    return slice(offset, offset + (count - 1) * stride + 1, stride)


def matmul(a: Array, b: Array, out: Array | None = None) -> Array:
    """`a @ b`, as a stack of smaller products if two of its three sides are short.

    BLAS first copies a large product's factors into a layout of its own. Beside so little
    arithmetic that doubles the time, and with AVX-512 it spares a small product the trouble.
    """
    (rows, inner), columns = a.shape[-2:], b.shape[-1]
    work, longest, count = rows * inner * columns, max(rows, inner, columns), 1
    while count * SMALL_PRODUCT < work <= longest * THIN and longest % (2 * count) == 0:
        count *= 2
    if count == 1:
        return _shared(a, b, out)

    def by_rows(m: Array) -> Array:
        return m.reshape(*m.shape[:-2], count, -1, m.shape[-1])

    def whole(m: Array) -> Array:
        return m[..., None, :, :] if m.ndim > 2 else m

    if inner == longest:
        return np.asarray(_shared(by_rows(a.mT).mT, by_rows(b)).sum(axis=-3, out=out))
    out = _empty_product(a, b) if out is None else out
    if rows == longest:
        _shared(by_rows(a), whole(b), by_rows(out))
    else:
        _shared(whole(a), by_rows(b.mT).mT, by_rows(out.mT).mT)
    return out


def _shared(a: Array, b: Array, out: Array | None = None) -> Array:
    """`a @ b`. If that is much work, it is cut into jobs along its first axis.

    A stack of products may be cut anywhere. Cutting one product changes its rounding, so that
    goes by its shape alone.
    """
    is_stack = max(a.ndim, b.ndim) > 2
    most = 2 * count_helpers() if is_stack else min(8, len(a) // MIN_ROWS)
    if most < 2:
        return np.matmul(a, b, out=out)
    out = _empty_product(a, b) if out is None else out
    cut_a, cut_b = a.ndim == out.ndim, is_stack and b.ndim == out.ndim
    work = out.size * max(a.shape[-1], 16) + 8 * (a.size + b.size)  # reading counts too
    each(
        lambda s: np.matmul(a[s] if cut_a else a, b[s] if cut_b else b, out=out[s]),
        split(len(out), min(most, work // PRODUCT_JOB)),
    )
    return out


def _empty_product(a: Array, b: Array) -> Array:
    stack = (a if a.ndim > b.ndim else b).shape[:-2]
    return np.empty((*stack, a.shape[-2], b.shape[-1]), a.dtype)
