"""Dropout."""

from dataclasses import dataclass

import numpy as np

from pycnn.layers.base import Backward, Context, Layer
from pycnn.support import Array, require_number


@dataclass
class Dropout(Layer):
    """Silence a random fraction of the numbers in training, so that no unit leans on another.

    The survivors are scaled by 1 / (1 - rate). The mean is then unchanged, and outside
    training the layer does nothing. Srivastava and others, "Dropout" (2014).
    """

    rate: float = 0.5

    def __post_init__(self) -> None:
        require_number("rate", self.rate, below=1)

    def forward(self, x: Array, ctx: Context) -> tuple[Array, Backward]:
        if not ctx.training:
            return x, lambda dy: (dy, [])
        kept = self.rate <= ctx.rng.random(x.shape, np.float32)
        mask = kept.astype(x.dtype) / (1 - self.rate)
        return x * mask, lambda dy: (dy * mask, [])
