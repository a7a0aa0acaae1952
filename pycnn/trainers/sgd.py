"""Stochastic gradient descent, with momentum."""

from dataclasses import dataclass

from pycnn.support import Array
from pycnn.trainers.base import Setting, Trainer


@dataclass(kw_only=True, eq=False)
class SGD(Trainer):
    """Roll downhill like a heavy ball: the gradient changes the velocity u, and u moves p.

        u = momentum * u - lr * g
        p = p + u

    From JavaCNN and the AlexNet code; the idea is Polyak's (1964). PyTorch keeps lr
    outside u, which is the same thing until the learning rate changes.
    """

    momentum: Setting = 0.9

    def update(self, i: int, j: slice | int, gij: Array, p: Array) -> None:
        step = -self.settings[i].learning_rate * gij
        p[j] += with_momentum(self, i, j, step)  # u = momentum * u + step, and then p += u


def with_momentum(trainer: Trainer, i: int, j: slice | int, x: Array) -> Array:
    """u = momentum * u + x. Several other optimizers can end with this too.

    At a constant momentum of 0 the result is x, and no u is kept.
    """
    s = trainer.settings[i]
    if s.momentum == 0 and "momentum" not in s.changing:
        return x
    u = trainer.state("u", i)
    u[j] = s.momentum * u[j] + x
    return u[j]
