"""What all kernels build on: one memory layout, matrix products on threads, and `Filters`.

Like any layer, a kernel takes and returns (N, H, W, C) arrays. But what it returns is a transposed
view of an array in the *HWNC layout*, (H, W, N, C), where each pixel is one contiguous run of all
examples and channels. Shifting or pooling an image then moves long runs of memory, which is what
NumPy is quick at.
"""

from collections.abc import Callable
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from pycnn.fast.threads import Result, count_helpers, each, split
from pycnn.layers.base import Backward, Context, Gradients
from pycnn.support import Array

# A kernel is called like a layer's `forward`, and returns the same.
Output = tuple[Array, Backward]  # y, and the backward function
InputGradients = tuple[Array | None, Gradients]  # what that returns: dx, and one for each Param
Kernel = Callable[[Array, Context], Output]

ROW_JOB = 80_000  # numbers in a job: more leave the cache, and fewer are not worth a thread
PRODUCT_JOB = 4_000_000  # multiplications that are worth a thread
JOB_ROWS = 128  # about so many in a job of one product, as each job reads all of the other factor
THIN = 10_000  # a product is thin if one of its factors has no more entries than this
SMALL_PRODUCT = 1_000_000  # multiplications that BLAS does without repacking the factors
MAX_TRANSPOSED = 20_000  # entries of a matrix worth transposing: BLAS is slow at a small a @ b.T


def to_hwnc(x: Array, dtype: np.dtype | None = None, *, copy: bool = True) -> Array:
    """A batch in the HWNC layout. A row of features counts as a single pixel.

    The result is a view if each pixel is contiguous already, or without `copy`.
    """
    view = x.transpose(1, 2, 0, 3) if x.ndim == 4 else x.reshape(1, 1, -1, x.shape[-1])
    needs_copy = copy and not view[0, 0].flags.c_contiguous
    return np.asarray(view, dtype, order="C" if needs_copy else None)


def to_nhwc(x: Array) -> Array:
    """The (N, H, W, C) view of an HWNC array."""
    return x.transpose(2, 0, 1, 3)


def by_rows(function: Callable[..., Result], *arrays: Array) -> list[Result]:
    """Call `function(*arrays)` in jobs that each get some rows of the arrays."""
    jobs = split(len(arrays[0]), arrays[0].size // ROW_JOB)
    return each(lambda rows: function(*map(itemgetter(rows), arrays)), jobs)


def output_size(H: int, W: int, size: int, stride: int, pad: int) -> list[int]:
    """How many windows fit down and across a padded image."""
    return [(side + 2 * pad - size) // stride + 1 for side in (H, W)]


def matmul(a: Array, b: Array, out: Array | None = None) -> Array:
    """`a @ b`, as a stack of smaller products if one of its factors is small.

    BLAS first copies a large product's factors into a layout of its own. A thin product has so
    little arithmetic that this doubles its time. With AVX-512, BLAS skips the copy for small ones.
    """
    rows, inner = a.shape[-2:]
    columns = b.shape[-1]
    work = rows * inner * columns
    if work <= SMALL_PRODUCT and a.size * columns + b.size * rows < 2 * PRODUCT_JOB:
        return np.matmul(a, b, out=out)  # too small to divide, for BLAS or for threads
    longest = max(rows, columns)
    count = 1
    while count * SMALL_PRODUCT < work <= longest * THIN and longest % (2 * count) == 0:
        count *= 2
    if count == 1:
        return _threaded_matmul(a, b, out)

    def blocks(m: Array) -> Array:  # a stack of `count` blocks of rows
        return m.reshape(*m.shape[:-2], count, -1, m.shape[-1])

    def whole(m: Array) -> Array:  # the same matrix for every block
        return m[..., None, :, :] if m.ndim > 2 else m

    out = _empty_product(a, b) if out is None else out
    if rows == longest:
        _threaded_matmul(blocks(a), whole(b), blocks(out))
    else:
        _threaded_matmul(whole(a), blocks(b.mT).mT, blocks(out.mT).mT)
    return out


def _threaded_matmul(a: Array, b: Array, out: Array | None = None) -> Array:
    """`a @ b`. If that is much work, it is divided into jobs along its first axis.

    A stack of products may be divided anywhere. Dividing a single product changes its rounding,
    so there the number of jobs follows from the shape alone.
    """
    is_stack = max(a.ndim, b.ndim) > 2
    most = 2 * count_helpers() if is_stack else min(8, 1 + len(a) // JOB_ROWS)
    if most < 2:
        return np.matmul(a, b, out=out)
    out = _empty_product(a, b) if out is None else out
    slice_a = a.ndim == out.ndim
    slice_b = is_stack and b.ndim == out.ndim
    work = out.size * max(a.shape[-1], 16) + 8 * (a.size + b.size)  # reading counts too
    each(
        lambda job: np.matmul(a[job] if slice_a else a, b[job] if slice_b else b, out=out[job]),
        split(len(out), min(most, work // PRODUCT_JOB)),
    )
    return out


def _empty_product(a: Array, b: Array) -> Array:
    stack = (a if a.ndim > b.ndim else b).shape[:-2]
    return np.empty((*stack, a.shape[-2], b.shape[-1]), a.dtype)


class Filters(NamedTuple):
    """A convolution's weights (F, k, k, C), biases and geometry, for the length of one pass."""

    w: Array
    b: Array | None
    stride: int
    pad: int
    cache: dict[object, Array]  # empty at first; see `transformed`

    def transformed(self, T: Array, *, forward: bool) -> Array:
        """T @ each k * k window: an (F, C) matrix for each row of T, or a (C, F) if `forward`.

        The result is kept, for the backward pass and for the other shards.
        """
        F, k, _, C = self.w.shape
        transpose = forward and F * C <= MAX_TRANSPOSED
        key = id(T), transpose  # each algorithm has its own T
        if key not in self.cache:  # two shards may both get here, and then compute the same
            taps = self.w.transpose((1, 2, 3, 0) if transpose else (1, 2, 0, 3))
            self.cache[key] = matmul(T, taps.reshape(k * k, -1)).reshape(-1, *taps.shape[2:])
        U = self.cache[key]
        return U.mT if forward and not transpose else U

    def weight_gradient(self, T: Array, dY: Array, X: Array) -> Array:
        """dw, from the transforms of dy and x."""
        F, k, _, C = self.w.shape
        dU = matmul(dY.mT, X)  # the gradient of the (F, C) matrices that `transformed` returns
        return matmul(T.T, dU.reshape(len(T), -1)).reshape(k, k, F, C).transpose(2, 0, 1, 3)

    def bias_gradient(self, dy: Array) -> Gradients:
        """[db], from dy in the HWNC layout; or [] if there are no biases."""
        return [] if self.b is None else [dy.sum(axis=(0, 1)).sum(axis=0)]
