"""Adadelta."""

from dataclasses import dataclass

import numpy as np

from pycnn.support import Array
from pycnn.trainers.base import Setting, Trainer
from pycnn.trainers.sgd import with_momentum


@dataclass(kw_only=True, eq=False)
class Adadelta(Trainer):
    """Size each step like the recent steps, so that it has the units of p and lr can stay 1.

        v = rho * v + (1 - rho) * g^2
        x = g * sqrt(d + eps) / sqrt(v + eps)
        d = rho * d + (1 - rho) * x^2
        u = momentum * u + x
        p = p - lr * u

    Zeiler (2012), by way of JavaCNN; the momentum is PopART's. eps sets the size of the first
    steps: it is 1e-6 here and in PyTorch, and 1e-8 in JavaCNN.
    """

    learning_rate: Setting = 1.0
    rho: Setting = 0.95
    eps: Setting = 1e-6
    momentum: Setting = 0

    def update(self, i: int, j: slice | int, gij: Array, p: Array) -> None:
        s = self.settings[i]
        v = self.state("v", i)
        d = self.state("d", i)
        v[j] = s.rho * v[j] + (1 - s.rho) * gij**2
        x = gij * np.sqrt((d[j] + s.eps) / (v[j] + s.eps))
        d[j] = s.rho * d[j] + (1 - s.rho) * x**2
        p[j] -= s.learning_rate * with_momentum(self, i, j, x)
