"""Backpropagation. Forward, note each layer's backward function; then call them in reverse."""

from collections.abc import Sequence

import numpy as np

from pycnn.fast.sums import Product
from pycnn.fast.threads import BLOCK
from pycnn.layers import Context, Dense, Layer, MaxPool, Param, ReLU
from pycnn.layers.base import Backward
from pycnn.layers.dense import affine
from pycnn.support.arrays import Array


class Tape:
    """One pass of some examples through the layers, and the way back.

    Whatever type a layer computes in, what passes between layers keeps the type of x.
    """

    def __init__(self, layers: Sequence[Layer], x: Array, ctx: Context) -> None:
        self.steps: list[tuple[Layer, Backward]] = []
        dtype = x.dtype
        first = Context(ctx.training, ctx.rng, needs_dx=False)  # nothing learns from its dx
        for layer in layers:
            x, backward = cheapest_forward(layer, x, ctx if self.steps else first)
            x = x.astype(dtype, copy=False)
            self.steps.append((layer, backward))
        self.y = x

    def unwind(self, dy: Array) -> list[tuple[Param, Array]]:
        """The chain rule: each layer's dx is the dy of the layer before it."""
        found: list[tuple[Param, Array]] = []
        dy = dy.reshape(self.y.shape)
        while self.steps:
            layer, backward = self.steps.pop()
            dx, gradients = backward(dy.astype(self.y.dtype, copy=False))
            if len(gradients) != len(layer.params) or (dx is None and self.steps):
                raise TypeError(f"{layer}'s backward must return dx and a gradient for each Param")
            found += zip(layer.params, gradients, strict=True)
            dy = np.asarray(dx)
        return found


def cheapest_forward(layer: Layer, x: Array, ctx: Context) -> tuple[Array, Backward]:
    """`layer.forward`, but a large Dense leaves its dw as two factors: see kernels/sums.py."""
    if type(layer) is Dense and layer.params[0].value.size > BLOCK:
        w, b = (param.value for param in layer.params)
        return affine(x, w, b, ctx, matmul=Product)
    return layer.forward(x, ctx)


def cheapest_order(layers: Sequence[Layer]) -> list[Layer]:
    """Pool before ReLU: the same numbers come out, and ReLU sees a quarter as many."""
    order = list(layers)
    for i in range(len(order) - 1):
        if type(order[i]) is ReLU and type(order[i + 1]) is MaxPool:
            order[i], order[i + 1] = order[i + 1], order[i]
    return order
