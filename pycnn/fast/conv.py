"""The kernels of Conv, and which of the four convolution algorithms they use.

An algorithm is called as `convolve(x, filters, ctx)`. It returns y and a backward function as a
layer does, but with all the images in the HWNC layout.

The choice looks at shapes alone. Timing the algorithms would be more exact, but they round
differently, and a seed must give bit-identical results on every run.
"""

from typing import Any

import numpy as np

from pycnn.fast import fourier, im2col, winograd
from pycnn.fast.arrays import (
    ROW_JOB,
    Filters,
    InputGradients,
    Kernel,
    Output,
    matmul,
    output_size,
    to_hwnc,
    to_nhwc,
)
from pycnn.fast.basic import SMALL_LAYER, pool_hwnc
from pycnn.layers import BatchNorm, Context, Conv, MaxPool
from pycnn.support import Array

FEW_FILTERS = 12  # with more, fused pooling loses more by its zeros than it gains by its width


def conv_kernel(conv: Conv, norm: BatchNorm | None) -> Kernel:
    """Conv. Where nothing learns, the BatchNorm after it is folded into its weights."""
    weights = conv.params[0].value

    def make_filters() -> Filters:
        w = weights
        b = conv.params[1].value if conv.bias else None
        if norm:
            scale, shift = (param.value for param in norm.params)
            mean, variance = (buffer.value for buffer in norm.buffers)
            factor = scale / np.sqrt(variance + norm.eps)
            w = w * factor[:, None, None, None]
            b = shift + factor * ((0 if b is None else b) - mean)
        return Filters(w, b, conv.stride, conv.pad, {})

    # Shards share a small layer's filters. A large layer's are freed as soon as it is done.
    kept = make_filters() if weights.size <= SMALL_LAYER else None

    def forward(x: Array, ctx: Context) -> Output:
        filters = kept or make_filters()
        dtype = weights.dtype
        convolve = choose_algorithm(x, filters)
        # Row im2col copies x into a layout of its own.
        x = to_hwnc(x, dtype, copy=convolve is not im2col.convolve_rows)
        y, conv_backward = convolve(x, filters, ctx)

        def backward(dy: Array) -> InputGradients:
            dx, dparams = conv_backward(to_hwnc(dy, dtype))  # some give a db even without biases
            return to_nhwc(dx) if ctx.needs_dx else None, dparams[: len(conv.params)]

        return to_nhwc(y), backward

    return forward


def choose_algorithm(x: Array, filters: Filters) -> Any:
    """The algorithm with the least work, forward and backward, counted in multiplications.

    The terms are for mixing the channels, for copying or transforming the images, and for
    the weights. Their factors were fitted to the times of some forty shapes.
    """
    w, _, stride, pad, _ = filters
    N, H, W, C = x.shape
    F, k, _, _ = w.shape
    Ho, Wo = output_size(H, W, k, stride, pad)
    outputs = N * Ho * Wo
    # No threads share the copying of row im2col, so it is for few channels, or for little data.
    if k > 1 and (C <= 8 or (C <= 32 and x.size < 2 * ROW_JOB)):
        costs = {im2col.convolve_rows: k * k * C * outputs * (F if C <= 4 else F + 16)}
    else:
        costs = {im2col.convolve: k * k * C * (outputs * (F + 28) + 40 * F)}
    per_frequency = 1.7 * N * C * F + N * (H + 2 * W + 45) * (C + F) * 0.7 + 100 * C * F
    costs[fourier.convolve] = (H + pad + 2) * (W + pad) * per_frequency
    if k == 3 and stride == 1 and pad <= 2:
        tiles = N * ((H + 3) // 4) * ((W + 3) // 4)
        costs[winograd.convolve] = 36 * (tiles * (C * F + 28 * (C + F)) + 70 * C * F)
    return min(costs, key=costs.__getitem__)


def fuses_with_pool(conv: Conv, pool: MaxPool) -> bool:
    """Whether `conv_pool_kernel` can stand in for the two layers, and is faster."""
    F, _, _, C = conv.params[0].value.shape
    geometry = conv.stride, pool.size, pool.stride, pool.pad
    return geometry == (1, 2, 2, 0) and F <= FEW_FILTERS and C <= 4


def conv_pool_kernel(conv: Conv, pool: MaxPool) -> Kernel:
    """A first Conv with few filters, and the MaxPool(2) after it, as one wider convolution.

    BLAS is slow at a product with only six or eight columns. The four outputs in one pooling
    window all come from one window of x that is a pixel larger than a filter. So place each
    filter in the four corners of such a window: that makes four times the filters, at a stride
    of 2. Pooling is then the maximum of four whole planes.
    """
    w = conv.params[0].value
    F, k, _, C = w.shape
    dtype = w.dtype
    corners = [np.s_[i, j, :, i : i + k, j : j + k] for i in (0, 1) for j in (0, 1)]
    wide = np.zeros((2, 2, F, k + 1, k + 1, C), dtype)
    for corner in corners:
        wide[corner] = w
    filters = Filters(wide.reshape(-1, k + 1, k + 1, C), None, 2, conv.pad, {})

    def forward(x: Array, ctx: Context) -> Output:
        N, H, W, _ = x.shape
        columns = im2col.row_im2col(to_hwnc(x, dtype, copy=False), filters)
        rows, _, width = columns.shape
        planes = np.empty((4 * F, rows, width), dtype)
        matmul(wide.reshape(4 * F, -1), columns, planes.swapaxes(0, 1))
        y, unpool = pool_hwnc(planes.reshape(2, 2, F, -1), pool, ctx.needs_dx or ctx.needs_dparams)
        if conv.bias:  # after pooling, there are a quarter as many numbers to add to
            y += conv.params[1].value[:, None]

        def planes_to_hwnc(planes: Array) -> Array:
            return to_hwnc(planes.reshape(-1, rows, width // N, N).transpose(3, 1, 2, 0))

        def backward(dy: Array) -> InputGradients:
            dy = np.ascontiguousarray(dy.transpose(3, 1, 2, 0), dtype).reshape(F, -1)
            dplanes = unpool(dy[None, None])
            by_row = matmul(columns, dplanes.reshape(4 * F, rows, width).transpose(1, 2, 0))
            dwide = by_row.sum(axis=0).T.reshape(wide.shape)
            dparams = [sum(dwide[corner] for corner in corners)]
            if conv.bias:
                dparams.append(dy.sum(axis=1))
            if not ctx.needs_dx:
                return None, dparams
            return to_nhwc(im2col.col2im(planes_to_hwnc(dplanes), filters, H, W)), dparams

        return to_nhwc(planes_to_hwnc(y)), backward

    return forward
