"""Layers that only move numbers. Backward, each dy goes to the place that its number came from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pycnn.layers.base import Backward, Context, Layer, require_images
from pycnn.support import Array, InputError, require_whole


@dataclass
class Upsample(Layer):
    """Enlarge an image by repeating each pixel. Backward, a pixel gets the sum over its copies."""

    factor: int = 2

    def __post_init__(self) -> None:
        require_whole("factor", self.factor)

    def forward(self, x: Array, ctx: Context) -> tuple[Array, Backward]:
        require_images(x.shape[1:])
        N, H, W, C = x.shape
        f = self.factor

        def backward(dy: Array) -> tuple[Array, list[Array]]:
            return dy.reshape(N, H, f, W, f, C).sum(axis=2).sum(axis=3), []

        return x.repeat(f, axis=2).repeat(f, axis=1), backward


@dataclass
class Reshape(Layer):
    """Give each example's numbers another shape, in the same order. A -1 stands for the rest."""

    shape: Sequence[int]

    def __post_init__(self) -> None:
        if not np.iterable(self.shape) or not len(self.shape):
            raise InputError(f"the shape must be a tuple, such as (7, 7, 8), not {self.shape!r}")
        self.shape = tuple(self.shape)
        for side in self.shape:
            if side != -1:
                require_whole("each side", side)

    def forward(self, x: Array, ctx: Context) -> tuple[Array, Backward]:
        shape = np.empty(x.shape[1:], bool).reshape(self.shape).shape  # with -1 worked out
        return x.reshape(len(x), *shape), lambda dy: (dy.reshape(x.shape), [])
