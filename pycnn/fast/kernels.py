"""Which fast kernel stands in for which layers, and running the kernels in a row.

The choice is made anew for each pass, so it follows any change to a net's layers. All the jobs
and micro-batches of the pass then share it.
"""

import math
from dataclasses import replace
from functools import partial
from itertools import takewhile
from typing import Any

import numpy as np

from pycnn.fast.arrays import InputGradients, Kernel, Output, to_hwnc, to_nhwc
from pycnn.fast.basic import SMALL_LAYER, concat, dense, max_pool, relu, residual, upsample
from pycnn.fast.batchnorm import batch_norm
from pycnn.fast.conv import conv_kernel, conv_pool_kernel, fuses_with_pool
from pycnn.fast.threads import each, split
from pycnn.layers import LAYERS, BatchNorm, Context, Dropout, Frozen, Layer, MaxPool, ReLU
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
    branch = partial(Chain, ctx=ctx, waits=False)
    # Only the exact built-in types count, since a subclass may compute something else.
    if type(layer) not in (*LAYERS, DataParallel):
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
        case "Upsample":
            return partial(upsample, layer.factor)
        case "Residual":
            return partial(residual, branch(layer.body), branch(layer.shortcut), take(ReLU))
        case "Concat":
            return partial(concat, list(map(branch, layer.branches)))
        case "Frozen":
            ctx = replace(ctx, training=False, needs_dparams=False)
            return Frozen([kernel_for(layer.layers, ctx)]).forward
    return layer.forward  # type: ignore[no-any-return]


class Chain(Layer):
    """`chain` for kernels. The backward pass stops at the first layer that learns.

    In place of a gradient, a kernel may return a function that waits for another thread to finish
    that gradient. A Chain that `waits` calls those functions at the end of its backward pass. A
    branch inside a container passes them on.
    """

    def __init__(self, layers: list[Layer], ctx: Context, waits: bool = True) -> None:
        self.params = params_of(layers)
        self.waits = waits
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
            if self.waits:
                gradients = [g() if callable(g) else g for g in gradients]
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
    return to_nhwc(np.concatenate(list(map(to_hwnc, shards)), axis=2))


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
