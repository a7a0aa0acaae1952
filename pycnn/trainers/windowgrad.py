"""WindowGrad."""

from dataclasses import dataclass

import numpy as np

from pycnn.support import Array
from pycnn.trainers.base import Setting, Trainer


@dataclass(kw_only=True, eq=False)
class WindowGrad(Trainer):
    """Adagrad that forgets: only a recent window of gradients counts, so learning never stops.

        v = rho * v + (1 - rho) * g^2
        p = p - lr * g / sqrt(v + eps)

    From JavaCNN; it is the first of the two ideas in Zeiler's Adadelta paper (2012). Other
    libraries call it RMSProp, and start v at 1 (TensorFlow 1) or add eps outside the root
    (PyTorch).
    """

    rho: Setting = 0.95
    eps: Setting = 1e-8

    def update(self, i: int, j: slice | int, gij: Array, p: Array) -> None:
        s = self.settings[i]
        v = self.state("v", i)
        v[j] = s.rho * v[j] + (1 - s.rho) * gij**2
        p[j] -= s.learning_rate * gij / np.sqrt(v[j] + s.eps)
