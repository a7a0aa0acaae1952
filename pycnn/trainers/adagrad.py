"""Adagrad."""

from dataclasses import dataclass

import numpy as np

from pycnn.support import Array
from pycnn.trainers.base import Setting, Trainer
from pycnn.trainers.sgd import with_momentum


@dataclass(kw_only=True, eq=False)
class Adagrad(Trainer):
    """Give each weight its own learning rate, which falls as its gradients add up.

        v = v + g^2
        x = g / sqrt(v + eps)
        u = momentum * u + x
        p = p - lr * u

    Duchi, Hazan and Singer (2011), by way of JavaCNN; the momentum is PopART's. PyTorch and
    PopART add eps outside the root.
    """

    eps: Setting = 1e-8
    momentum: Setting = 0

    def update(self, i: int, j: slice | int, gij: Array, p: Array) -> None:
        s = self.settings[i]
        v = self.state("v", i)
        v[j] += gij**2
        x = gij / np.sqrt(v[j] + s.eps)
        p[j] -= s.learning_rate * with_momentum(self, i, j, x)
