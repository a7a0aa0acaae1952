"""Muon."""

import math
from dataclasses import dataclass

import numpy as np

from pycnn.layers import Param
from pycnn.net import Net
from pycnn.support import Array, require_whole, warn
from pycnn.trainers.adam import Adam
from pycnn.trainers.base import Setting


@dataclass(kw_only=True, eq=False)
class Muon(Adam):
    """Nesterov's momentum, evened out so that a layer learns in all directions at once.

    The gradient of a layer's weights, as a matrix with a row for each unit, is large in a few
    directions and tiny in the rest. A step that is as long in each gets further:

        u = momentum * u + g
        p = p - lr * 0.2 * sqrt(max(rows, columns)) * orthogonalize(g + momentum * u)

    That is for hidden layers. The net's first and last weights, and all vectors, follow Adam.

    Jordan and others (2024), with the factor of Liu and others (2025) that lets the two share a
    learning rate. It is PyTorch's Muon with adjust_lr_fn="match_rms_adamw", but for bfloat16.
    """

    learning_rate: Setting = 0.01
    momentum: Setting = 0.95
    iterations: Setting = 5

    def __post_init__(self) -> None:
        super().__post_init__()
        for given in (self.options(), *self.overrides.values()):
            count = given.get("iterations", 1)
            if not callable(count):
                require_whole("iterations", count)
        self._hidden = hidden_weights(self.net)
        if not self._hidden:
            warn("no hidden weights learn in this net, so Muon is the same as Adam here")

    def update(self, i: int, j: slice | int, gij: Array, p: Array) -> None:
        param = self.net.params[i]
        if param not in self._hidden:
            return super().update(i, j, gij, p)
        s = self.settings[i]
        u = self.state("u", i)
        u[j] = s.momentum * u[j] + gij
        X = (gij + s.momentum * u[j]).reshape(len(param.value), -1)  # (units, inputs)
        X = orthogonalize(X.astype(p.dtype, copy=False), round(s.iterations))
        p[j] -= s.learning_rate * 0.2 * math.sqrt(max(X.shape)) * X.reshape(-1)


def orthogonalize(X: Array, iterations: int) -> Array:
    """Keep a matrix's directions, and bring its singular values near to 1 (Newton and Schulz).

    Divided by its norm, it has none above 1. Each iteration then takes every singular value x to
    3.4445 x - 4.775 x^3 + 2.0315 x^5, which triples a small one and keeps a large one near 1.
    """
    if X.shape[0] > X.shape[1]:
        return orthogonalize(X.T, iterations).T  # so that A is the smaller square
    X = X / (float(np.linalg.norm(X)) + 1e-7)
    for _ in range(iterations):
        A = X @ X.T
        X = 3.4445 * X + (-4.775 * A + 2.0315 * (A @ A.T)) @ X  # A.T is A, and halves the work
    return X


def hidden_weights(net: Net) -> set[Param]:
    """The weights that learn, less the net's first and last, and any with one row or column."""
    weights = [param for layer in net.layers for param in layer.params if param.value.ndim > 1]
    inner = set(weights) - {*weights[:1], *weights[-1:]}
    return {w for w in inner if not w.frozen and 1 < len(w.value) < w.value.size}
