"""Frozen layers give the same outputs in every epoch, so training can compute those once.

A *stage* is a Frozen layer whose input depends on nothing that learns. A classifier may begin with
one. A U-Net has one at each level, and each takes the output of the one before.
"""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np

from pycnn.fast.arrays import Output
from pycnn.layers import Concat, Context, Frozen, Layer
from pycnn.support import Array


class Features(np.ndarray):
    """A record for each example, which a net takes in place of the example itself.

    The field "1" has the output of the first stage, "2" that of the second, and so on. Early stages
    may be left out, since their outputs are large. The record then starts with "0", the example.
    """

    __array_priority__ = 1  # so that np.concatenate gives Features too


def stages(layers: Sequence[Any]) -> list[Layer]:
    """The stages of these layers. A subclass does not count, since it may do anything."""
    kinds = list(map(type, layers[:2]))
    if kinds == [Frozen, Concat] and is_skip(layers[1]):
        return [layers[0], *stages(layers[1].branches[1])]
    return [layers[0]] if kinds[:1] == [Frozen] else []


def is_skip(concat: Concat) -> bool:
    """Whether it is Concat([[], deeper]): a skip connection, which passes x on beside `deeper`."""
    return len(concat.branches) == 2 and not concat.branches[0]


def with_stored(layers: list[Any], batch: Any, stage: int = 1) -> list[Layer]:
    """The layers, with a stand-in for each stage whose output this batch of Features has."""
    first, *rest = layers
    if str(stage) in batch.dtype.names:
        first = Stored(first, np.asarray(batch[str(stage)]))
    if len(stages(layers)) > 1:  # the others are in the skip connection that follows
        _, deeper = rest[0].branches
        rest[0] = copy.copy(rest[0])
        rest[0].branches = [[], with_stored(deeper, batch, stage + 1)]
    return [first, *rest]


class Stored(Layer):
    """Stands in for a stage, and puts out y."""

    def __init__(self, stage: Layer, y: Array) -> None:
        self.params = stage.params
        self.y = y

    def forward(self, x: Array, ctx: Context) -> Output:
        return self.y, lambda dy: (np.zeros_like(x), [None] * len(self.params))
