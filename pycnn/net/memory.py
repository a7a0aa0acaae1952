"""How many examples go through a net at once.

Many examples are taken a *piece* at a time, to bound the memory. That changes no result, unless
a layer looks across the examples, as BatchNorm does in training. Then they stay together.
"""

import copy
import math
from typing import TYPE_CHECKING

import numpy as np

from pycnn.fast.threads import computing
from pycnn.fast.twin import is_known, takes_statistics
from pycnn.layers import Context, Layer
from pycnn.net.watching import Visit
from pycnn.support import Array, InputError, Shape

if TYPE_CHECKING:
    from pycnn.net import Net

PIECE_NUMBERS, PIECE_EXAMPLES = 36_000_000, 512  # the activations and examples of one piece
MAX_BATCH_BYTES = 4 * 2**30  # the activations of a batch that must stay together
BY_MEAN, OTHERWISE = "with ctx.mean, as BatchNorm does", "(it should use ctx.mean)"


class Footprint:
    """The activations that a net makes for one example, and what follows for a batch."""

    def __init__(self, net: "Net", visits: list[Visit]) -> None:
        numbers = math.prod(net.input_shape) + sum(math.prod(v.y.shape[1:]) for v in visits)
        weights = sum(param.value.size for param in net.params)
        # Each piece reads all the weights, so many weights call for large pieces.
        self.usual_piece = max(8, min(PIECE_EXAMPLES, (PIECE_NUMBERS + 16 * weights) // numbers))
        self.largest_batch = MAX_BATCH_BYTES // (numbers * net.dtype.itemsize)
        self._known = [layer for layer in net.layers if is_known(layer)]  # these need no trial
        others = [v for v in visits if v.depth == 0 and not is_known(v.layer)]
        self._looks = {
            training: {_how_it_looks_across(v.layer, v.input_shape, training) for v in others}
            for training in (False, True)
        }

    def piece_size(self, count: int, training: bool) -> int:
        """How many of `count` examples to take at once."""
        if count <= min(self.usual_piece, self.largest_batch):
            return count
        by_mean = self.uses_batch_mean(training)
        if not (by_mean or OTHERWISE in self._looks[training]):
            return self.usual_piece
        if count > self.largest_batch:
            raise InputError(
                f"a layer looks across the examples {BY_MEAN if by_mean else OTHERWISE}, so they "
                f"cannot be split, but the activations of {count:,} would pass 4 GiB; use at most "
                f"{self.largest_batch:,} at once (--batch-size), or smaller images"
            )
        return count

    def uses_batch_mean(self, training: bool) -> bool:
        """Whether a layer calls `ctx.mean`."""
        known = training and any(map(takes_statistics, self._known))
        return known or BY_MEAN in self._looks[training]


def pieces(net: "Net", count: int) -> list[slice]:
    """Cut up `count` examples for a pass outside training."""
    size = net.footprint.piece_size(count, training=False)
    return [slice(start, start + size) for start in range(0, count, size)]


def _how_it_looks_across(layer: Layer, shape: Shape, training: bool) -> str | None:
    """Try a copy of the layer: does an example's y or dx change with the examples beside it?"""
    layer, rng, means = copy.deepcopy(layer), np.random.default_rng(0), []
    for param in layer.params:  # weights of 0 would hide it
        param.value = param.value + rng.normal(scale=0.1, size=param.value.shape)

    class Noting(Context):
        def mean(self, a: Array) -> Array:
            means.append(super().mean(a))
            return means[-1]

    def results(x: Array, i: int) -> list[Array]:
        y, backward = layer.forward(x, Noting(training, np.random.default_rng(0), updates={}))
        dx = backward(y)[0] if training else None
        return [a[i] for a in (y, dx) if a is not None]

    def changes(i: int) -> bool:
        x, other = rng.random((2, 4, *shape), np.float32)
        other /= 2
        other[i] = x[i]
        pairs = zip(results(x, i), results(other, i), strict=True)
        return not all(np.allclose(a, b, 1e-5, 1e-7, equal_nan=True) for a, b in pairs)

    try:
        with computing():
            mixes = changes(0) or changes(3)
    except Exception:  # a real pass will report it; until then, assume the worst
        mixes = True
    return BY_MEAN if means else OTHERWISE if mixes else None
