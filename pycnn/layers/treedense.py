"""An output layer in which related classes share weights."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from pycnn.layers.base import Backward, Context, Layer, Param, random_weights, zero_biases
from pycnn.support import Array, Generator, InputError, Shape


@dataclass
class TreeDense(Layer):
    """A dense layer with one unit a class, whose weights are sums along a tree of classes.

    `TreeDense([[0, 2], 1])` says that classes 0 and 2 are alike. Every node owns an offset,
    and a class's weights are the sum of the offsets from the root to its leaf, so what one
    class learns helps its relatives. A node over k leaves gets the sum of their gradients,
    and so 1/k of the learning rate and of the L2 decay.

    This is `TreeWeights` in Krizhevsky's AlexNet code. It is not hierarchical softmax.
    """

    tree: list[Any]

    def __post_init__(self) -> None:
        leaves = nodes(self.tree)[0]
        if isinstance(self.tree, int | np.integer) or sorted(leaves) != list(range(len(leaves))):
            raise InputError(f"a tree must list each class from 0 up once, not {self.tree!r}")

    def build(self, input_shape: Shape, rng: Generator) -> None:
        shape = (1, math.prod(input_shape))
        self._nodes = nodes(self.tree)
        offsets = []
        for i, leaves in enumerate(self._nodes):
            # A node is a leaf unless the next one, its first child, starts with the same class.
            is_leaf = i + 1 == len(self._nodes) or self._nodes[i + 1][0] != leaves[0]
            name = f"leaf{leaves[0]}" if is_leaf else f"node{i}"
            value = random_weights(shape, rng) if is_leaf else np.zeros(shape)
            offsets.append(Param(name, value, rate_mul=1 / len(leaves), l2_mul=1 / len(leaves)))
        self.params = [*offsets, zero_biases(len(self._nodes[0]))]

    def _weights_and_biases(self) -> tuple[Array, Array]:
        """Those of the Dense layer that gives the same y."""
        *offsets, b = (param.value for param in self.params)
        w = np.zeros((len(b), offsets[0].size), b.dtype)
        for offset, leaves in zip(offsets, self._nodes, strict=True):
            w[leaves] += offset
        return w, b

    def forward(self, x: Array, ctx: Context) -> tuple[Array, Backward]:
        w, b = self._weights_and_biases()
        flat = x.reshape(len(x), math.prod(x.shape[1:]))

        def backward(dy: Array) -> tuple[Array, list[Array]]:
            dw = dy.T @ flat
            doffsets = [dw[leaves].sum(axis=0, keepdims=True) for leaves in self._nodes]
            return (dy @ w).reshape(x.shape), [*doffsets, dy.sum(axis=0, dtype=b.dtype)]

        return flat @ w.T + b, backward


def nodes(tree: Any) -> list[list[int]]:
    """The classes under each node: the root first, and each node before its children."""
    if isinstance(tree, int | np.integer):
        return [[int(tree)]]
    if not isinstance(tree, list | tuple) or not tree:
        raise InputError(f"a tree holds class numbers and lists of them, not {tree!r}")
    children = [nodes(child) for child in tree]
    leaves = [leaf for child in children for leaf in child[0]]
    return [leaves, *(node for child in children for node in child)]
