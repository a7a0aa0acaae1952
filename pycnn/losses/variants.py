"""Losses for more than one plain class: soft or weighted classes, tags, numbers in any units."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pycnn.losses.base import Loss, Regression, Softmax, as_rows, log_probabilities
from pycnn.support import Array, InputError, require_number


@dataclass(kw_only=True)
class CrossEntropy(Softmax):
    """Softmax for a target t that may be spread over the C classes, which have the weights w:

        t = (1 - smoothing) * (1 at y) + smoothing / C
        loss = -sum(w t log p)        ds = p * sum(w t) - w t

    y may also be (N, C) probabilities, as for mixup. Smoothing (Szegedy and others, 2016) keeps
    a net from growing ever surer. This is PyTorch's cross_entropy with reduction="none".
    """

    smoothing: float = 0
    weights: Sequence[float] | None = None

    def __post_init__(self) -> None:
        require_number("smoothing", self.smoothing, below=1)
        if self.weights is not None:
            self.weights = as_numbers("weights", self.weights)
            require_number("each weight", min(self.weights))

    def targets(self, y: Array, outputs: int) -> Array:
        if self.weights is not None and len(self.weights) != outputs:
            raise InputError(f"expected {outputs} class weights, found {len(self.weights)}")
        if outputs == 1 or y.shape[1:] != (outputs,):
            return super().targets(y, outputs)
        if y.min() < 0 or not np.allclose(y.sum(axis=1), 1, atol=0.01):
            raise InputError("each row of targets must be probabilities that add up to 1")
        return y

    def loss(self, scores: Array, y: Array) -> tuple[Array, Array]:
        log_p, C = log_probabilities(scores), scores.shape[1]
        t = np.zeros_like(scores)
        t += y if y.ndim == 2 else y[:, None] == np.arange(C)
        t = (1 - self.smoothing) * t + self.smoothing / C
        wt = t if self.weights is None else np.asarray(self.weights, t.dtype) * t
        return -(wt * log_p).sum(axis=1), np.exp(log_p) * wt.sum(axis=1, keepdims=True) - wt


@dataclass
class BinaryCrossEntropy(Loss):
    """A yes or no for each output, so that an example may have any number of tags:

        p = 1 / (1 + exp(-s))        loss = -sum(y log p + (1 - y) log(1 - p))        ds = p - y

    Each term is log(1 + exp(s)) - y s, which `logaddexp` works out without overflow.
    """

    _task = "tags"

    def outputs(self, scores: Array) -> Array:
        probabilities: Array = np.exp(-np.logaddexp(0, -scores))
        return probabilities

    def targets(self, y: Array, outputs: int) -> Array:
        if not (valid := (y >= 0) & (y <= 1)).all():
            raise InputError(f"expected targets from 0 (no) to 1 (yes), found {y[~valid][0]}")
        return as_rows(y, outputs)

    def loss(self, scores: Array, y: Array) -> tuple[Array, Array]:
        y = as_rows(y, scores.shape[1]).astype(scores.dtype)
        return (np.logaddexp(0, scores) - y * scores).sum(axis=1), self.outputs(scores) - y


@dataclass
class ScaledRegression(Regression):
    """Regression to (y - mean) / std, so that one learning rate suits targets in any units.

    The outputs are in y's own units. Give one mean and std for all outputs, or one for each.
    """

    mean: float | Sequence[float]
    std: float | Sequence[float]

    def __post_init__(self) -> None:
        self.mean, self.std = as_numbers("mean", self.mean), as_numbers("std", self.std)
        require_number("std", min(self.std), positive=True)

    def outputs(self, scores: Array) -> Array:
        return np.asarray(scores * np.asarray(self.std) + self.mean, scores.dtype)

    def targets(self, y: Array, outputs: int) -> Array:
        if not {np.size(self.mean), np.size(self.std)} <= {1, outputs}:
            raise InputError(f"{self} needs one mean and std, or one for each of {outputs} outputs")
        return super().targets(y, outputs)

    def loss(self, scores: Array, y: Array) -> tuple[Array, Array]:
        return super().loss(scores, (self.targets(y, scores.shape[1]) - self.mean) / self.std)


def as_numbers(name: str, given: object) -> tuple[float, ...]:
    """An option as plain numbers, which a model file can hold."""
    a = np.atleast_1d(np.asarray(given))
    if a.ndim > 1 or not a.size or a.dtype.kind not in "iuf" or not np.isfinite(a).all():
        raise InputError(f"{name} must be finite numbers, found {given!r}")
    return tuple(map(float, a))
