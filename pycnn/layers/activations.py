"""Activations bend each number on its own. Without them, a stack of layers is one matrix."""

from dataclasses import dataclass

import numpy as np

from pycnn.layers.base import Backward, Context, Layer
from pycnn.support import Array, InputError, require_whole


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


@dataclass
class Maxout(Layer):
    """Keep the largest of each `group` adjacent channels: an activation that is learned.

    Goodfellow and others, "Maxout Networks" (2013). As in JavaCNN, channels that do not
    fill a last group are dropped.
    """

    group: int = 2

    def __post_init__(self) -> None:
        require_whole("group", self.group)

    def forward(self, x: Array, ctx: Context) -> tuple[Array, Backward]:
        count = x.shape[-1] // self.group
        if not count:
            raise InputError(f"a group of {self.group} does not fit in {x.shape[-1]}")
        groups = x[..., : count * self.group].reshape(*x.shape[:-1], count, self.group)

        def backward(dy: Array) -> tuple[Array, list[Array]]:
            winners = self.group * np.arange(count) + groups.argmax(axis=-1)  # their channels
            dx = np.zeros(x.shape, dy.dtype)
            np.put_along_axis(dx, winners, dy, axis=-1)
            return dx, []

        return groups.max(axis=-1), backward
