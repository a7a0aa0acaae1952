"""Stochastic gradient descent, with momentum."""

from dataclasses import dataclass

from pycnn.support import Array
from pycnn.trainers.base import Trainer
from pycnn.trainers.momentum import with_momentum
from pycnn.trainers.settings import Setting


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
