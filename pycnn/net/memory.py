"""How many examples go through a net at once.

Many examples are taken a piece at a time, to bound the memory. That changes no result, unless
a layer looks across the examples, as BatchNorm does in training. Then they stay together.
"""

import copy
import math
from typing import TYPE_CHECKING

import numpy as np

from pycnn.fast.threads import computing
from pycnn.layers import Context, Layer
from pycnn.layers.nesting import is_built_in
from pycnn.net.watching import survey
from pycnn.support.arrays import Array, Shape
from pycnn.support.errors import InputError

if TYPE_CHECKING:
    from pycnn.net import Net

PIECE_NUMBERS, PIECE_EXAMPLES = 36_000_000, 512  # the activations and examples of one piece
MAX_BATCH_BYTES = 4 * 2**30  # the activations of a batch that must stay together


class Footprint:
    """The activations that a net makes for one example, and what follows for a batch."""

    def __init__(self, net: "Net") -> None:
        visits = survey(net.layers, net.input_shape)
        numbers = math.prod(net.input_shape) + sum(math.prod(v.y.shape[1:]) for v in visits)
        weights = sum(param.value.size for param in net.params)
        # Each piece reads all the weights, so many weights call for large pieces.
        self.usual_piece = max(8, min(PIECE_EXAMPLES, (PIECE_NUMBERS + 16 * weights) // numbers))
        self.largest_batch = MAX_BATCH_BYTES // (numbers * net.dtype.itemsize)
        self._layers = [(v.layer, v.input_shape) for v in visits if v.depth == 0]

    def piece_size(self, count: int, training: bool) -> int:
        """How many of `count` examples to take at once."""
        if count <= min(self.usual_piece, self.largest_batch):
            return count
        declared = self.uses_batch_mean(training)
        if not (declared or any(_mixes(k, shape, training) for k, shape in self._layers)):
            return self.usual_piece
        if count > self.largest_batch:
            how = "with ctx.mean, as BatchNorm does" if declared else "(it should use ctx.mean)"
            raise InputError(
                f"a layer looks across the examples {how}, so they cannot be split, but the "
                f"activations of {count:,} would pass 4 GiB; use at most "
                f"{self.largest_batch:,} at once (--batch-size), or smaller pictures"
            )
        return count

    def uses_batch_mean(self, training: bool) -> bool:
        """Whether a layer calls `ctx.mean`."""
        return any(_calls_mean(layer, shape, training) for layer, shape in self._layers)


class _MeanCalled(Exception):
    pass


class _NoMean(Context):
    def mean(self, a: Array) -> Array:
        raise _MeanCalled


def _calls_mean(layer: Layer, shape: Shape, training: bool) -> bool:
    x = np.ones((0 if is_built_in(layer) else 2, *shape), np.float32)
    try:
        _trial(layer, x, _NoMean(training, np.random.default_rng(0), updates={}))
    except _MeanCalled:
        return True
    return False


def _mixes(layer: Layer, shape: Shape, training: bool) -> bool:
    """Whether one example's y or dx changes with the examples beside it."""
    if is_built_in(layer):
        return False
    x, other = np.random.default_rng(0).random((2, 4, *shape), np.float32)

    def trial(batch: Array) -> list[Array]:
        return _trial(layer, batch, Context(training, np.random.default_rng(0), updates={}))

    usual = trial(x)
    for i in range(len(x)):
        beside_others = trial(np.concatenate([other[:i] / 2, x[i : i + 1], other[i + 1 :]]))
        for a, b in zip(usual, beside_others, strict=True):
            if len(a) != len(x) or not np.allclose(a[i], b[i], 1e-5, 1e-7, equal_nan=True):
                return True
    return False


def _trial(layer: Layer, x: Array, ctx: Context) -> list[Array]:
    """y, and in training dx. A user's layer is tried as a copy, with weights that are not 0."""
    with computing():
        if is_built_in(layer):
            return [layer.forward(x, ctx)[0]]
        layer, rng = copy.deepcopy(layer), np.random.default_rng(0)
        for param in layer.params:
            param.value = param.value + rng.normal(scale=0.1, size=param.value.shape)
        y, backward = layer.forward(x, ctx)
        dx = backward(y)[0] if ctx.training else None
    return [y] if dx is None else [y, dx]
