"""Batch normalisation."""

from dataclasses import dataclass

import numpy as np

from pycnn.layers.base import Backward, Buffer, Context, Layer, Param
from pycnn.support import Array, Generator, InputError, Shape, require_flag, require_number


@dataclass(kw_only=True)
class BatchNorm(Layer):
    """Give each channel mean 0 and variance 1 over the batch, then a learned scale and shift.

        z = (x - mean) / sqrt(variance + eps)
        y = scale * z + shift

    Every x also moves the batch's mean and variance, and so every z. That gives dx its second
    term (through the mean) and its third (through the variance):

        dz = dy * scale
        dx = (dz - mean(dz) - z * mean(dz * z)) / sqrt(variance + eps)

    Outside training a prediction must not depend on the rest of the batch, so the layer uses the
    running mean and variance that it kept in training. They are constants: dx has one term.
    With `fixed_statistics` it always uses them, which suits fine-tuning on small batches.

    Ioffe and Szegedy (2015). `momentum` is the weight of the new batch, as in PyTorch.
    """

    momentum: float = 0.1
    eps: float = 1e-5
    fixed_statistics: bool = False

    def __post_init__(self) -> None:
        require_number("momentum", self.momentum, at_most=1)
        require_number("eps", self.eps, positive=True)
        require_flag("fixed_statistics", self.fixed_statistics)

    def build(self, input_shape: Shape, rng: Generator) -> None:
        C = input_shape[-1]
        self.params = [
            Param("scale", np.ones(C), l1_mul=0, l2_mul=0),
            Param("shift", np.zeros(C), l1_mul=0, l2_mul=0),
        ]
        self.buffers = [Buffer("mean", np.zeros(C)), Buffer("variance", np.ones(C))]

    def forward(self, x: Array, ctx: Context) -> tuple[Array, Backward]:
        scale, shift = (param.value for param in self.params)
        from_batch = ctx.training and not self.fixed_statistics
        if from_batch:
            mean = ctx.mean(x)  # (C,)
            variance = ctx.mean((x - mean) ** 2)
            self.update_running_statistics(mean, variance, x.size // len(scale), ctx)
        else:
            mean, variance = (buffer.value for buffer in self.buffers)
        std = np.sqrt(variance + self.eps)
        z = (x - mean) / std

        def backward(dy: Array) -> tuple[Array, list[Array]]:
            dz = dy * scale
            dx = (dz - ctx.mean(dz) - z * ctx.mean(dz * z)) / std if from_batch else dz / std
            axes = tuple(range(x.ndim - 1))  # all but the channels
            return dx, [(dy * z).sum(axes), dy.sum(axes, dtype=scale.dtype)]

        return scale * z + shift, backward

    def update_running_statistics(self, mean: Array, variance: Array, n: int, ctx: Context) -> None:
        """Move the buffers towards the statistics of a batch with n numbers in each channel."""
        if n < 2:
            raise InputError(
                "BatchNorm cannot train on one number for each channel, which has no variance; "
                "give each call a batch of two or more examples"
            )
        unbiased = variance * n / (n - 1)  # a sample varies a little less than its population
        for buffer, new in zip(self.buffers, [mean, unbiased], strict=True):
            ctx.update(buffer, (1 - self.momentum) * buffer.value + self.momentum * new)
