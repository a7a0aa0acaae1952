"""The fully connected layer."""

import math
from dataclasses import dataclass

from pycnn.layers.base import Backward, Context, Layer, Param, random_weights, zero_biases
from pycnn.support import Array, Generator, Shape, require_whole


@dataclass
class Dense(Layer):
    """Each unit is a weighted sum of all the inputs: y = x @ w.T + b.

    The weights are (units, inputs). An image is flattened in (row, column, channel) order.
    Backward, an input gets each unit's dy times the weight between them, and a weight gets its
    unit's dy times its input, summed over the examples.
    """

    units: int

    def __post_init__(self) -> None:
        require_whole("units", self.units)

    def build(self, input_shape: Shape, rng: Generator) -> None:
        weights = random_weights((self.units, math.prod(input_shape)), rng)
        self.params = [Param("weights", weights), zero_biases(self.units)]

    def forward(self, x: Array, ctx: Context) -> tuple[Array, Backward]:
        w, b = (param.value for param in self.params)
        flat = x.reshape(len(x), math.prod(x.shape[1:]))  # (N, inputs)
        y = flat @ w.T + b  # (N, units)

        def backward(dy: Array) -> tuple[Array, list[Array]]:
            dx = dy @ w  # (N, inputs)
            dw = dy.T @ flat  # (units, inputs)
            db = dy.sum(axis=0, dtype=b.dtype)  # (units,)
            return dx.reshape(x.shape), [dw, db]

        return y, backward
