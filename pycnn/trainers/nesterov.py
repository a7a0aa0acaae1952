"""Nesterov's accelerated gradient."""

from dataclasses import dataclass

from pycnn.support import Array
from pycnn.trainers.base import Setting, Trainer


@dataclass(kw_only=True, eq=False)
class Nesterov(Trainer):
    """Momentum that looks ahead: it takes the gradient where the ball is about to be.

    p is kept at that point ahead, so a step takes back the old look and adds the new one:

        u' = momentum * u + lr * g
        p  = p + momentum * u - (1 + momentum) * u'

    From JavaCNN; the idea is Nesterov's (1983). It is PyTorch's SGD(nesterov=True), except
    that lr is inside u, which matters only when the learning rate changes.
    """

    momentum: Setting = 0.9

    def update(self, i: int, j: slice | int, gij: Array, p: Array) -> None:
        s = self.settings[i]
        u = self.state("u", i)
        new = s.momentum * u[j] + s.learning_rate * gij
        p[j] += s.momentum * u[j] - (1 + s.momentum) * new
        u[j] = new
