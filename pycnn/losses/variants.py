"""Losses beyond one plain class: soft or weighted classes, tags, numbers in any units, pixels."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pycnn.fast.pixels import ForPixels, in_pixel_jobs, on_pixels
from pycnn.losses.base import Loss, Regression, Softmax, as_rows, log_probabilities
from pycnn.support import Array, InputError, require_number


@dataclass(kw_only=True)
class CrossEntropy(Softmax):
    """Softmax for a target t that may be shared among the C classes, which have the weights w:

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
        log_p = log_probabilities(scores)
        C = scores.shape[1]
        t = np.zeros_like(scores)
        t += y if y.ndim == 2 else y[:, None] == np.arange(C)
        t = (1 - self.smoothing) * t + self.smoothing / C
        wt = t if self.weights is None else np.asarray(self.weights, t.dtype) * t
        return -(wt * log_p).sum(axis=1), np.exp(log_p) * wt.sum(axis=1, keepdims=True) - wt


@dataclass
class BinaryCrossEntropy(Loss):
    """A yes or no for each output, so that an example may have several tags (multi-label):

        p = 1 / (1 + exp(-s))        loss = -sum(y log p + (1 - y) log(1 - p))        ds = p - y

    Each term is log(1 + exp(s)) - y s, which `logaddexp` works out without overflow.
    """

    _task = "tags"

    def outputs(self, scores: Array) -> Array:
        return np.exp(-np.logaddexp(0, -scores))

    def targets(self, y: Array, outputs: int) -> Array:
        valid = (y >= 0) & (y <= 1)
        if not valid.all():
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
        self.mean = as_numbers("mean", self.mean)
        self.std = as_numbers("std", self.std)
        require_number("std", min(self.std), positive=True)

    def outputs(self, scores: Array) -> Array:
        return np.asarray(scores * np.asarray(self.std) + self.mean, scores.dtype)

    def targets(self, y: Array, outputs: int) -> Array:
        if not {np.size(self.mean), np.size(self.std)} <= {1, outputs}:
            raise InputError(f"{self} needs one mean and std, or one for each of {outputs} outputs")
        return super().targets(y, outputs)

    def loss(self, scores: Array, y: Array) -> tuple[Array, Array]:
        return super().loss(scores, (self.targets(y, scores.shape[1]) - self.mean) / self.std)


@dataclass(init=False, repr=False)
class PerPixel(Loss):
    """Treat each pixel of (N, H, W, C) logits as an example of another loss, and average.

    The targets are (N, H, W) masks of class numbers, or (N, H, W, C) images. Under Regression,
    uint8 targets are scaled to 0..1, like a net's input. In a mask, -1 marks an unlabelled pixel:
    it has no loss and no gradient, and the average is over the other pixels of its image.
    """

    inner: Loss

    def __init__(self, loss: Loss) -> None:
        if not isinstance(loss, Loss) or isinstance(loss, PerPixel):
            raise InputError(f"PerPixel takes a loss for one pixel, like Softmax(), not {loss!r}")
        self.inner = loss
        self._task = "masks" if loss._task == "classes" else "pictures"

    def outputs(self, scores: Array) -> Array:
        (outputs,) = self._on_pixels(lambda rows: [self.inner.outputs(rows)], scores)
        return outputs.reshape(*scores.shape[:3], -1)

    def targets(self, y: Array, outputs: int) -> Array:
        """`outputs` is H * W * C. The targets are only checked, so that bytes stay small."""
        area = math.prod(y.shape[1:3])
        if y.ndim not in (3, 4) or not y.size or outputs % area:
            raise InputError(f"expected targets as high and wide as the outputs, found {y.shape}")
        self.inner.targets(self._filled(y).reshape(-1, *y.shape[3:]), outputs // area)
        return y

    def loss(self, scores: Array, y: Array) -> tuple[Array, Array]:
        N, H, W, C = scores.shape
        if y.shape[:3] != (N, H, W):
            raise InputError(f"expected a target for each of {(N, H, W)} pixels, found {y.shape}")
        if y.dtype == np.uint8 and isinstance(self.inner, Regression):
            y = np.divide(y, 255, dtype=scores.dtype)
        filled = self._filled(y)
        is_labelled = np.ones((N, H, W), bool) if filled is y else y >= 0
        counts = is_labelled.sum(axis=(1, 2), keepdims=True).clip(1)
        # Each pixel's share of its image's loss
        shares = np.divide(is_labelled, counts, dtype=np.result_type(scores, np.float32))

        def weighted(scores: Array, y: Array, shares: Array) -> tuple[Array, Array]:
            losses, dscores = self.inner.loss(scores, self.inner.targets(y, C))
            return losses * shares, dscores * shares[:, None]

        losses, dscores = self._on_pixels(weighted, scores, filled, shares)
        return losses.sum(axis=(1, 2)), dscores

    def _filled(self, y: Array) -> Array:
        """A copy of the targets with 0 for each unlabelled pixel; y itself if there is none."""
        has_gaps = self._task == "masks" and y.ndim == 3 and y.min() == -1
        return y.clip(0) if has_gaps else y

    def _on_pixels(self, function: ForPixels, *images: Array) -> list[Array]:
        """Call a function with a row for each pixel. A user's loss gets all of them at once."""
        is_built_in = self.inner.__module__.startswith("pycnn.losses.")
        return (in_pixel_jobs if is_built_in else on_pixels)(function, *images)

    def _as_logits(self, last: Array) -> Array:
        if last.ndim != 4:
            raise InputError(f"{self} needs a net that ends in an image: a Conv, and no Dense")
        if type(self) is PerPixel:  # it takes any layout and writes to nothing, so needs no copy
            return np.asarray(last, np.result_type(last, np.float32))
        return super()._as_logits(last).reshape(last.shape)

    def __repr__(self) -> str:
        return f"PerPixel({self.inner})"


def as_numbers(name: str, given: object) -> tuple[float, ...]:
    """An option as plain numbers, which a model file can hold."""
    a = np.array(given, ndmin=1)
    if a.ndim > 1 or not a.size or a.dtype.kind not in "iuf" or not np.isfinite(a).all():
        raise InputError(f"{name} must be finite numbers, found {given!r}")
    return tuple(map(float, a))
