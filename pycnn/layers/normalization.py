"""Normalisation that learns nothing: by fixed values, and AlexNet's local kind."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass

import numpy as np

from pycnn.layers.base import Backward, Context, Layer
from pycnn.support import Array, InputError, require_number, require_whole


@dataclass
class Normalize(Layer):
    """y = (x - mean) / std, with a fixed number for each channel, or one for all of them."""

    mean: float | Sequence[float]
    std: float | Sequence[float]

    def __post_init__(self) -> None:
        for name in ("mean", "std"):
            value = np.asarray(getattr(self, name))
            if value.dtype.kind not in "iuf" or value.ndim > 1 or not np.isfinite(value).all():
                raise InputError(f"{name} must be a number, or a list with one for each channel")
            setattr(self, name, value.tolist())
        if np.min(self.std) <= 0:
            raise InputError(f"std must be above 0, not {self.std}")

    def forward(self, x: Array, ctx: Context) -> tuple[Array, Backward]:
        mean, std = (np.broadcast_to(a, x.shape[-1]).astype(x.dtype) for a in (self.mean, self.std))
        return (x - mean) / std, lambda dy: (dy / std, [])


@dataclass
class LocalResponseNorm(Layer):
    """Let a strong channel damp its `size` neighbours:

        s = k + alpha / size * (sum of x^2 over the neighbouring channels)
        y = x / s^beta

    x[i] reaches y[i] directly, and each neighbour's y[j] through s[j]. So dx has two terms.
    Krizhevsky, Sutskever and Hinton (2012) do not divide alpha by the size; PyTorch does.
    """

    size: int = 5
    _: KW_ONLY
    k: float = 2
    alpha: float = 1e-4
    beta: float = 0.75

    def __post_init__(self) -> None:
        require_whole("size", self.size)
        require_number("k", self.k, positive=True)
        require_number("alpha", self.alpha)
        require_number("beta", self.beta)

    def forward(self, x: Array, ctx: Context) -> tuple[Array, Backward]:
        before = self.size // 2  # how many of the neighbours come before a channel
        after = (self.size - 1) // 2
        weight = self.alpha / self.size
        s = self.k + weight * _sum_neighbours(x * x, before, after)
        damping = s**-self.beta
        y = x * damping

        def backward(dy: Array) -> tuple[Array, list[Array]]:
            ds = -self.beta * dy * y / s
            return dy * damping + 2 * weight * x * _sum_neighbours(ds, after, before), []

        return y, backward


def _sum_neighbours(a: Array, before: int, after: int) -> Array:
    """Each channel plus so many channels before it and after it, where those exist."""
    total = a.copy(order="K")
    for shift in range(1, min(before + 1, a.shape[-1])):
        total[..., shift:] += a[..., :-shift]
    for shift in range(1, min(after + 1, a.shape[-1])):
        total[..., :-shift] += a[..., shift:]
    return total
