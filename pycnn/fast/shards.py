"""Data parallelism: each job takes a *shard* of the batch through a net's first layers.

A small layer is over too soon for threads to share it. With shards they meet once a pass instead
of once a layer, and each job stays in its core's cache.
"""

import math
from functools import partial

import numpy as np

from pycnn.fast.arrays import InputGradients, Output, by_rows, to_hwnc, to_nhwc
from pycnn.fast.basic import SMALL_LAYER
from pycnn.fast.threads import each, split
from pycnn.layers import LAYERS, BatchNorm, Context, Dropout, Frozen, Layer, Param
from pycnn.support import Array

# The size of a shard, in outputs of the first layer with weights.
MIN_SHARD = 125_000  # fewer are not worth a thread
MAX_SHARD = 2_000_000  # more do not stay in the cache
MAX_SHARD_EXAMPLES = 64


def shards_of(x: Array, params: list[Param]) -> list[slice]:
    """Few shards, as each costs the same Python calls. Spare threads help within a shard."""
    filters = len(np.atleast_1d(params[0].value)) if params else 1
    outputs = x.size // x.shape[-1] * filters
    needed = math.ceil(max(outputs / MAX_SHARD, len(x) / MAX_SHARD_EXAMPLES))
    # `split` rounds down to a power of two, so this gives the first one that is enough.
    return split(len(x), max(2 * needed - 1, min(2, outputs // MIN_SHARD)))


def can_shard(ctx: Context, layer: Layer) -> bool:
    """Whether a layer is small, and may see the batch a shard at a time.

    A user's layer always gets the whole batch. So do batch statistics and dropout's random draws.
    What is inside Frozen gets shards of its own.
    """
    excluded = (Frozen, BatchNorm, Dropout) if ctx.training else (Frozen,)
    return (
        type(layer) in LAYERS
        and type(layer) not in excluded
        and sum(param.value.size for param in layer.params) <= SMALL_LAYER
        and all(map(partial(can_shard, ctx), layer.children()))
    )


class DataParallel(Layer):
    """Runs a layer on each shard. The outputs are joined, and the gradients add up."""

    def __init__(self, layer: Layer, shards: list[slice]) -> None:
        self.params = layer.params
        self.run = layer.forward
        self.shards = shards

    def forward(self, x: Array, ctx: Context) -> Output:
        shards = self.shards
        ys, backwards = zip(*each(lambda shard: self.run(x[shard], ctx), shards), strict=True)

        def backward(dy: Array) -> InputGradients:
            results = each(lambda i: backwards[i](dy[shards[i]]), range(len(shards)))
            dxs, gradients = zip(*results, strict=True)
            by_param = zip(*gradients, strict=True)
            sums = [None if first is None else sum(rest, first) for first, *rest in by_param]
            return _join(dxs) if ctx.needs_dx else None, sums

        return _join(ys), backward


def _join(shards: tuple[Array, ...]) -> Array:
    if shards[0].ndim != 4:
        return np.concatenate(shards)
    _, H, W, C = shards[0].shape
    joined = np.empty((H, W, sum(map(len, shards)), C), shards[0].dtype)
    by_rows(lambda out, *rows: np.concatenate(rows, 2, out), joined, *map(to_hwnc, shards))
    return to_nhwc(joined)
