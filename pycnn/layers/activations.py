"""Activations bend each number on its own. Without them, a stack of layers is one matrix."""

import numpy as np

from pycnn.layers.base import Backward, Context, Layer
from pycnn.support import Array


class ReLU(Layer):
    """Keep what is positive: y = max(x, 0)."""

    def forward(self, x: Array, ctx: Context) -> tuple[Array, Backward]:
        y = np.maximum(x, 0)

        def backward(dy: Array) -> tuple[Array, list[Array]]:
            return dy * (y > 0), []

        return y, backward


class Sigmoid(Layer):
    """Squash each number into (0, 1): y = 1 / (1 + exp(-x))."""

    def forward(self, x: Array, ctx: Context) -> tuple[Array, Backward]:
        y = (1 + np.tanh(x / 2)) / 2  # the same function, with no exp to overflow

        def backward(dy: Array) -> tuple[Array, list[Array]]:
            return dy * y * (1 - y), []

        return y, backward


class Tanh(Layer):
    """Squash each number into (-1, 1)."""

    def forward(self, x: Array, ctx: Context) -> tuple[Array, Backward]:
        y = np.tanh(x)

        def backward(dy: Array) -> tuple[Array, list[Array]]:
            return dy * (1 - y**2), []

        return y, backward
