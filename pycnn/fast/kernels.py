"""Which fast kernel stands in for which layers, and running the kernels in a row.

The choice is made anew for each pass, so it follows any change to a net's layers. All the jobs
and micro-batches of the pass then share it.
"""

import copy
import math
from dataclasses import replace
from functools import partial
from itertools import takewhile
from typing import Any

import numpy as np

from pycnn.fast.arrays import InputGradients, Kernel, Output, by_rows, to_hwnc, to_nhwc
from pycnn.fast.basic import SMALL_LAYER, dense, max_pool, relu, residual, upsample
from pycnn.fast.batchnorm import batch_norm
from pycnn.fast.conv import conv_kernel, conv_pool_kernel, fuses_with_pool
from pycnn.fast.features import Stored
from pycnn.fast.threads import each, split
from pycnn.layers import (
    LAYERS,
    BatchNorm,
    Concat,
    Context,
    Conv,
    Dropout,
    Frozen,
    Layer,
    MaxPool,
    Param,
    ReLU,
)
from pycnn.layers.chain import checked_forward, learns, params_of, past_the_first
from pycnn.support import Array

# The size of a shard of the batch, in outputs of the first layer with weights.
MIN_SHARD = 125_000  # fewer are not worth a thread
MAX_SHARD = 2_000_000  # more do not stay in the cache
MAX_SHARD_EXAMPLES = 128


def kernel_for(layers: list[Layer], ctx: Context) -> Layer:
    """One layer that computes the same as `layers` in a pass with this context, but faster."""
    front = list(takewhile(partial(_can_shard, ctx), layers))
    # Unless the front layers shrink the images, joining the shards costs more than they gain.
    if any(getattr(layer, "stride", 1) > 1 for layer in front):
        layers = [DataParallel(front, ctx), *layers[len(front) :]]
    return Chain(layers, ctx)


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
        case "ReLU" if MaxPool in following[:1]:
            layers.insert(1, layer)  # pooling first gives the same, and leaves ReLU less to do
            return _take_kernel(layers, ctx)
        case "ReLU":
            return relu
        case "MaxPool":
            return partial(max_pool, layer)
        case "Dense":
            return partial(dense, layer)
        case "Upsample" if Conv in following[:1] and _is_pointwise(layers[0]):
            layers.insert(1, layer)  # the convolution gives the same before, on fewer pixels
            return _take_kernel(layers, ctx)
        case "Upsample":
            return partial(upsample, layer.factor)
        case "Residual":
            return partial(residual, Chain(layer.body, ctx), Chain(layer.shortcut, ctx), take(ReLU))
        case "Concat" if Conv in following[:1] and not layers[0].bias and _is_skip(layer):
            return partial(_skip_connection, layer.branches[1], layers.pop(0))
        case "Concat":
            return Concat([[Chain(branch, ctx)] for branch in layer.branches]).forward
        case "Frozen":
            ctx = replace(ctx, training=False, needs_dparams=False)
            return Frozen([kernel_for(layer.layers, ctx)]).forward
    return layer.forward  # type: ignore[no-any-return]


def _is_pointwise(conv: Conv) -> bool:
    return (conv.size, conv.stride, conv.pad) == (1, 1, 0)


def _is_skip(concat: Concat) -> bool:
    return len(concat.branches) == 2 and not concat.branches[0]


def _skip_connection(deeper: list[Layer], conv: Conv, x: Array, ctx: Context) -> Output:
    """Concat([[], deeper]) and the Conv after it, as at each level of a U-Net.

    A convolution sums over the channels. So convolve x and deeper's output apart, each with its own
    channels of the weights, and add the two. Nothing is joined, and a frozen x gets no gradient.
    """
    halves = [copy.copy(conv), copy.copy(conv)]
    for half, w in zip(halves, np.split(conv.params[0].value, [x.shape[-1]], -1), strict=True):
        half.params = [Param("weights", w.copy())]
    y, backward = residual(Chain(halves[:1], ctx), Chain([*deeper, halves[1]], ctx), None, x, ctx)

    def joining_backward(dy: Array) -> InputGradients:
        dx, (dw_skip, *gradients, dw_deeper) = backward(dy)
        dw = np.concatenate([dw_skip, dw_deeper], -1) if ctx.needs_dparams else None
        return dx, [*gradients, dw]

    return y, joining_backward


class Chain(Layer):
    """`chain` for kernels. The backward pass stops at the first layer that learns."""

    def __init__(self, layers: list[Layer], ctx: Context) -> None:
        self.params = params_of(layers)
        self.steps = []  # each kernel, with the first of the layers that it stands in for
        layers = list(layers)
        while layers:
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


class DataParallel(Chain):
    """A Chain in which each job takes a *shard* of the batch through all the layers.

    A small layer is over too soon for threads to share it. With shards they meet once a pass
    instead of once a layer, and each job stays in its core's cache.
    """

    def forward(self, x: Array, ctx: Context) -> Output:
        run = super().forward
        filters = len(self.params[0].value) if self.params else 1
        outputs = x.size // x.shape[-1] * filters
        needed = math.ceil(max(outputs / MAX_SHARD, len(x) / MAX_SHARD_EXAMPLES))
        # Take few shards, as each costs the same Python calls. Spare threads help within a shard.
        shards = split(len(x), max(2 * needed - 1, min(2, outputs // MIN_SHARD)))
        if len(shards) == 1:
            return run(x, ctx)
        ys, backwards = zip(*each(lambda shard: run(x[shard], ctx), shards), strict=True)

        def backward(dy: Array) -> InputGradients:
            results = each(lambda i: backwards[i](dy[shards[i]]), range(len(shards)))
            dxs, gradients = zip(*results, strict=True)
            by_param = zip(*gradients, strict=True)
            sums = [None if first is None else sum(rest, first) for first, *rest in by_param]
            return _join_shards(dxs) if ctx.needs_dx else None, sums

        return _join_shards(ys), backward


def _join_shards(shards: tuple[Array, ...]) -> Array:
    if shards[0].ndim != 4:
        return np.concatenate(shards)
    _, H, W, C = shards[0].shape
    joined = np.empty((H, W, sum(map(len, shards)), C), shards[0].dtype)
    by_rows(lambda out, *rows: np.concatenate(rows, 2, out), joined, *map(to_hwnc, shards))
    return to_nhwc(joined)


def _can_shard(ctx: Context, layer: Layer) -> bool:
    """Whether a layer is small, and may see the batch a shard at a time.

    A user's layer always gets the whole batch. So do batch statistics and dropout's random draws.
    What is inside Frozen gets shards of its own.
    """
    excluded = (Frozen, BatchNorm, Dropout) if ctx.training else (Frozen,)
    return (
        type(layer) in LAYERS
        and type(layer) not in excluded
        and sum(param.value.size for param in layer.params) <= SMALL_LAYER
        and all(map(partial(_can_shard, ctx), layer.children()))
    )
