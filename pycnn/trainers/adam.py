"""Adam."""

import math
from dataclasses import dataclass

import numpy as np

from pycnn.support import Array
from pycnn.trainers.base import Setting, Trainer


@dataclass(kw_only=True, eq=False)
class Adam(Trainer):
    """Step along the recent mean gradient m, divided by its recent root mean square.

    Both means start at 0 and so are too small at first; the factor with t makes up for that.

        m = beta1 * m + (1 - beta1) * g
        v = beta2 * v + (1 - beta2) * g^2
        p = p - lr * sqrt(1 - beta2^t) / (1 - beta1^t) * m / (sqrt(v) + eps)

    Kingma and Ba (2015), in the form that ROOT's TMVA uses. PyTorch corrects v before it adds
    eps, so its eps is ours divided by sqrt(1 - beta2^t).
    """

    learning_rate: Setting = 0.001
    beta1: Setting = 0.9
    beta2: Setting = 0.999
    eps: Setting = 1e-7

    def update(self, i: int, j: slice | int, gij: Array, p: Array) -> None:
        s = self.settings[i]
        m = self.state("m", i)
        v = self.state("v", i)
        m[j] += (1 - s.beta1) * (gij - m[j])  # the same means, with one pass less
        v[j] += (1 - s.beta2) * (gij**2 - v[j])
        step_size = s.learning_rate * math.sqrt(1 - s.beta2**self.t) / (1 - s.beta1**self.t)
        p[j] -= step_size * m[j] / (np.sqrt(v[j]) + s.eps)
