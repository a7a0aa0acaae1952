"""The fully connected layer."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from pycnn.fast.products import flatten, multiply
from pycnn.layers.base import Backward, Context, Layer, Param, random_weights, zero_biases
from pycnn.support.arrays import Array, Generator, Shape
from pycnn.support.errors import require_whole


@dataclass
class Dense(Layer):
    """Each unit is a weighted sum of all the inputs: y = x w' + b.

    The weights are (units, inputs). A picture is flattened in (y, x, channel) order.
    """

    units: int

    def __post_init__(self) -> None:
        require_whole("units", self.units)

    def build(self, input_shape: Shape, rng: Generator) -> None:
        weights = random_weights((self.units, math.prod(input_shape)), rng)
        self.params = [Param("weights", weights), zero_biases(self.units)]

    def forward(self, x: Array, ctx: Context) -> tuple[Array, Backward]:
        w, b = (param.value for param in self.params)
        return affine(x, w, b, ctx)


def affine(
    x: Array, w: Array, b: Array, ctx: Context, matmul: Callable[[Array, Array], Any] = np.matmul
) -> tuple[Array, Backward]:
    """The arithmetic of a dense layer. The net passes a `matmul` that puts dw off until later."""
    flat = flatten(x)  # (N, inputs)
    y = multiply(flat, w.T) + b  # (N, units)

    def backward(dy: Array) -> tuple[Array | None, list[Array]]:
        dx = multiply(dy, w).reshape(x.shape) if ctx.needs_dx else None
        return dx, [matmul(dy.T, flat), dy.sum(axis=0)]

    return y, backward
