"""A loss says how wrong the last layer's output is. Its gradient starts the backward pass.

For classes, that output is called the logits. Here it is the argument `scores`, as in CS231n, and s
in the formulas. It is the same array that net.py calls `logits`.
"""

from abc import ABC, abstractmethod

import numpy as np

from pycnn.support import Array, InputError


class Loss(ABC):
    """The logits are (N, outputs), and each example has a loss of its own."""

    _task = "classes"  # what a net with this loss learns, unless it is told otherwise

    def outputs(self, scores: Array) -> Array:
        """What the net returns for these logits, such as probabilities."""
        return scores

    def targets(self, y: Array, outputs: int) -> Array:
        """The targets in the form that `loss` takes; an InputError if they have no such form."""
        return y

    @abstractmethod
    def loss(self, scores: Array, y: Array) -> tuple[Array, Array]:
        """The losses, (N,), and their gradient with respect to the logits."""

    def _as_logits(self, last: Array) -> Array:
        """A copy of the last layer's output as `loss` takes it: flat, and float32 at the least."""
        return np.array(last.reshape(len(last), -1), np.result_type(last, np.float32), order="C")

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"


class ClassLoss(Loss):
    """A loss whose targets are class numbers."""

    def targets(self, y: Array, outputs: int) -> Array:
        if y.shape[1:] not in [(), (1,)]:
            raise InputError(
                f"expected one class number for each example, found labels of shape {y.shape}; "
                "for one-hot labels use y.argmax(axis=1)"
            )
        valid = (y >= 0) & (y < outputs) & (y == np.floor(y))
        if not valid.all():
            raise InputError(f"expected labels from 0 to {outputs - 1}, found {y[~valid][0]}")
        return y.reshape(-1).astype(np.intp, copy=False)


class Softmax(ClassLoss):
    """Turn logits into probabilities. The loss is the negative log-probability of the true class:

    p = exp(s) / sum(exp(s))        loss = -log p[y]        ds = p - (1 at y)
    """

    def outputs(self, scores: Array) -> Array:
        return np.exp(log_probabilities(scores))

    def loss(self, scores: Array, y: Array) -> tuple[Array, Array]:
        log_p = log_probabilities(scores)
        true = np.arange(len(y)), y  # the place of each example's true class
        dscores = np.exp(log_p)
        dscores[true] -= 1
        return -log_p[true], dscores


class SVM(ClassLoss):
    """Charge each wrong class for coming within 1 of the true one:

    loss = sum over wrong classes of max(0, s - s[y] + 1)
    """

    def loss(self, scores: Array, y: Array) -> tuple[Array, Array]:
        true = np.arange(len(y)), y
        margins = np.maximum(0, scores - scores[true][:, None] + 1)
        margins[true] = 0
        dscores = (margins > 0).astype(scores.dtype)
        dscores[true] = -dscores.sum(axis=1)
        return margins.sum(axis=1), dscores


class Regression(Loss):
    """Half the squared distance to real-valued targets: loss = sum((s - y)^2) / 2."""

    _task = "numbers"

    def targets(self, y: Array, outputs: int) -> Array:
        return as_rows(y, outputs)

    def loss(self, scores: Array, y: Array) -> tuple[Array, Array]:
        error = scores - self.targets(y, scores.shape[1]).astype(scores.dtype)
        return (error**2).sum(axis=1) / 2, error


def log_probabilities(logits: Array) -> Array:
    """The logarithm of the softmax of each row."""
    shifted = logits - logits.max(axis=1, keepdims=True)  # changes no p, and exp cannot overflow
    log_p: Array = shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))
    return log_p


def as_rows(y: Array, outputs: int) -> Array:
    """The targets as (N, outputs). For a single output they may be given as (N,)."""
    if y.shape[1:] != (outputs,) and (y.ndim, outputs) != (1, 1):
        raise InputError(f"expected targets of shape (N, {outputs}), found {y.shape}")
    return y.reshape(-1, outputs)
