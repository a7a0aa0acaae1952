"""RMSProp."""

from dataclasses import dataclass

import numpy as np

from pycnn.support import Array
from pycnn.trainers.base import Setting, Trainer
from pycnn.trainers.sgd import with_momentum


@dataclass(kw_only=True, eq=False)
class RMSProp(Trainer):
    """Divide each gradient by its recent root mean square, so all weights move at one pace.

        v = rho * v + (1 - rho) * g^2
        q = v

    or, if `centered`, by its recent standard deviation:

        c = rho * c + (1 - rho) * g
        q = max(v - c^2, 0)

    Tieleman and Hinton (2012) left the details open, and libraries filled them in two ways:

        tf_variant (TensorFlow 1, TensorStream)     otherwise (PyTorch, PopART)
        v starts at 1                               v starts at 0
        u = momentum * u + lr * g / sqrt(q + eps)   u = momentum * u + g / (sqrt(q) + eps)
        p = p - u                                   p = p - lr * u

    Starting at 1 is cautious: the first hundred steps barely move.
    """

    learning_rate: Setting = 0.001
    rho: Setting = 0.9
    momentum: Setting = 0
    eps: Setting = 1e-10
    centered: bool = False
    tf_variant: bool = True

    def update(self, i: int, j: slice | int, gij: Array, p: Array) -> None:
        s = self.settings[i]
        v = self.state("v", i, start=1 if s.tf_variant else 0)
        q = v[j] = s.rho * v[j] + (1 - s.rho) * gij**2
        if s.centered:
            c = self.state("c", i)
            c[j] = s.rho * c[j] + (1 - s.rho) * gij
            q = np.maximum(q - c[j] ** 2, 0)
        if s.tf_variant:
            p[j] -= with_momentum(self, i, j, s.learning_rate * gij / np.sqrt(q + s.eps))
        else:
            p[j] -= s.learning_rate * with_momentum(self, i, j, gij / (np.sqrt(q) + s.eps))
