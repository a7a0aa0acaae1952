"""Which fast kernel stands in for which layers, and running the kernels in a row.

The choice is made anew for each pass, so it follows any change to a net's layers.
"""

from dataclasses import replace
from functools import partial
from itertools import takewhile
from typing import Any

import numpy as np

from pycnn.fast.arrays import InputGradients, Kernel, Output
from pycnn.fast.basic import concat, dense, max_pool, relu, residual, upsample
from pycnn.fast.batchnorm import batch_norm
from pycnn.fast.conv import conv_kernel, conv_pool_kernel, fuses_with_pool
from pycnn.fast.features import Stored, is_skip
from pycnn.fast.shards import DataParallel, can_shard, shards_of
from pycnn.layers import (
    LAYERS,
    BatchNorm,
    Context,
    Conv,
    Layer,
    MaxPool,
    Param,
    ReLU,
    Upsample,
)
from pycnn.layers.chain import checked_forward, learns, params_of, past_the_first
from pycnn.support import Array


def run_kernels(layers: list[Layer], x: Array, ctx: Context) -> Output:
    """The same as `chain(layers, x, ctx)`, but faster."""
    shards = shards_of(x, params_of(layers))
    front = list(takewhile(partial(can_shard, ctx), layers)) if len(shards) > 1 else []
    # Unless the front layers shrink the images, joining the shards costs more than they gain.
    if any(getattr(layer, "stride", 1) > 1 for layer in front):
        layers = [DataParallel(Chain(front, ctx), shards), *layers[len(front) :]]
    return Chain(layers, ctx).forward(x, ctx)


def _take_kernel(layers: list[Any], ctx: Context) -> Kernel:
    """Remove the first layer from the list, and any that fuse with it. Return their kernel."""

    def take(kind: type) -> Any:
        """Remove and return the next layer, if it is of this type."""
        return layers.pop(0) if layers and type(layers[0]) is kind else None

    layer = layers.pop(0)
    following = list(map(type, layers[:2]))
    # Only the exact built-in types count, since a subclass may compute something else.
    if type(layer) not in (*LAYERS, DataParallel, Stored):
        return partial(checked_forward, layer)
    match type(layer).__name__:
        case "Conv" if following == [ReLU, MaxPool] and fuses_with_pool(layer, layers[1]):
            return conv_pool_kernel(layer, layers.pop(1))  # the ReLU comes next
        case "Conv":
            is_learning = ctx.training or ctx.needs_dparams
            return conv_kernel(layer, None if is_learning else take(BatchNorm))
        case "BatchNorm":
            activation = take(ReLU)
            pool = take(MaxPool) if activation and (layer.params[0].value > 0).all() else None
            return partial(batch_norm, layer, activation, pool)
        case "ReLU":
            return relu
        case "MaxPool":
            return partial(max_pool, layer)
        case "Dense":
            return partial(dense, layer)
        case "Upsample":
            return partial(upsample, layer.factor)
        case "Residual":
            return partial(residual, Chain(layer.body, ctx), Chain(layer.shortcut, ctx), take(ReLU))
        case "Concat":
            # `Chain` asks only a kernel's first layer whether it learns, and would miss the Conv.
            hides_conv = ctx.needs_dparams and not learns(layer, ctx)
            if following[:1] == [Conv] and is_skip(layer) and not (layers[0].bias or hides_conv):
                return partial(skip_connection, layer.branches[1], layers.pop(0))
            return partial(concat, [Chain(branch, ctx) for branch in layer.branches])
        case "Frozen":
            return lambda x, ctx: run_kernels(
                layer.layers, x, replace(ctx, training=False, needs_dparams=False)
            )
    return layer.forward  # type: ignore[no-any-return]


def _is_quicker_swapped(first: Layer, second: Any = None) -> bool:
    """Whether two layers give the same in the other order, and one then has fewer pixels."""
    kinds = type(first), type(second)
    if kinds == (Upsample, Conv):
        return (second.size, second.stride, second.pad) == (1, 1, 0)
    return kinds == (ReLU, MaxPool)


def skip_connection(deeper: list[Layer], conv: Conv, x: Array, ctx: Context) -> Output:
    """Concat([[], deeper]) and a Conv without biases after it, as at each level of a U-Net.

    A convolution sums over the channels. So convolve x and deeper's output apart, each with its own
    channels of the weights, and add the two. Nothing is joined, and a frozen x gets no gradient.
    """
    parts = [replace(conv), replace(conv)]
    for part, w in zip(parts, np.split(conv.params[0].value, [x.shape[-1]], -1), strict=True):
        part.params = [Param("weights", w)]
    y, backward = residual(Chain(parts[:1], ctx), Chain([*deeper, parts[1]], ctx), None, x, ctx)

    def joining_backward(dy: Array) -> InputGradients:
        dx, (dw_skip, *gradients, dw_deeper) = backward(dy)
        dw = np.concatenate([dw_skip, dw_deeper], -1) if ctx.needs_dparams else None
        return dx, [*gradients, dw]

    return y, joining_backward


class Chain(Layer):
    """`chain` for kernels. The backward pass stops at the first layer that learns."""

    def __init__(self, layers: list[Any], ctx: Context) -> None:
        self.params = params_of(layers)
        self.steps = []  # each kernel, with the first of the layers that it stands in for
        layers = list(layers)
        while layers:
            if _is_quicker_swapped(*layers[:2]):
                layers.insert(1, layers.pop(0))
            self.steps.append((layers[0], _take_kernel(layers, ctx)))

    def forward(self, x: Array, ctx: Context) -> Output:
        dtype = x.dtype
        tape = []
        for i, (layer, kernel) in enumerate(self.steps):
            if i and type(layer) not in LAYERS:  # a user's layer gets the context of `chain`
                ctx = past_the_first(ctx)
            y, kernel_backward = kernel(x, ctx)
            x = y.astype(dtype, copy=False)
            if not ctx.needs_dx and learns(layer, ctx):
                ctx = replace(ctx, needs_dx=True)
            if ctx.needs_dx:
                tape.append(kernel_backward)

        def backward(dy: Array) -> InputGradients:
            gradients: list[Any] = []
            for kernel_backward in reversed(tape):
                dy, dparams = kernel_backward(dy.astype(dtype, copy=False))
                if ctx.needs_dparams:
                    gradients = dparams + gradients
            return dy, [None] * (len(self.params) - len(gradients)) + gradients

        return x, backward
