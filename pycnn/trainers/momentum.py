"""Momentum, the optional last stage of several optimizers."""

from pycnn.support import Array
from pycnn.trainers.base import Trainer


def with_momentum(trainer: Trainer, i: int, j: slice | int, x: Array) -> Array:
    """u = momentum * u + x. At a constant momentum of 0 that is x, and no u is kept."""
    s = trainer.settings[i]
    if s.momentum == 0 and "momentum" not in s.changing:
        return x
    u = trainer.state("u", i)
    u[j] = s.momentum * u[j] + x
    return u[j]
