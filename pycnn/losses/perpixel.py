"""A loss for nets whose output is an image."""

import math
from dataclasses import dataclass

import numpy as np

from pycnn.losses.base import Loss, Regression, Softmax
from pycnn.losses.variants import CrossEntropy
from pycnn.support import Array, InputError


@dataclass(init=False, repr=False)
class PerPixel(Loss):
    """Treat each pixel of (N, H, W, C) scores as an example of another loss, and average.

    The targets are (N, H, W) masks of class numbers, or (N, H, W, C) images. Under Regression,
    uint8 targets are scaled to 0..1, like a net's input. In a mask, -1 marks an unlabelled pixel:
    it has no loss and no gradient, and the average is over the other pixels of its image.
    """

    inner: Loss

    def __init__(self, loss: Loss) -> None:
        if not isinstance(loss, Loss) or isinstance(loss, PerPixel):
            raise InputError(f"PerPixel takes a loss for one pixel, like Softmax(), not {loss!r}")
        self.inner, self._task = loss, "masks" if loss._task == "classes" else "pictures"

    def outputs(self, scores: Array) -> Array:
        return self.inner.outputs(self._pixels(scores)).reshape(*scores.shape[:3], -1)

    def targets(self, y: Array, outputs: int) -> Array:
        """`outputs` is H * W * C. The targets are only checked, so that bytes stay small."""
        if y.ndim not in (3, 4) or not y.size or outputs % (area := math.prod(y.shape[1:3])):
            raise InputError(f"expected targets as high and wide as the outputs, found {y.shape}")
        self.inner.targets(self._labelled(y)[0], outputs // area)
        return y

    def loss(self, scores: Array, y: Array) -> tuple[Array, Array]:
        N, H, W, C = scores.shape
        if y.shape[:3] != (N, H, W):
            raise InputError(f"expected a target for each of {(N, H, W)} pixels, found {y.shape}")
        if y.dtype == np.uint8 and isinstance(self.inner, Regression):
            y = np.divide(y, 255, dtype=scores.dtype)
        y, is_labelled = self._labelled(y)
        y = self.inner.targets(y, C)
        losses, dscores = self.inner.loss(self._pixels(scores), y)  # (N H W,) and (N H W, C)
        losses = losses.reshape(N, H * W)
        dscores = dscores.reshape(scores.shape)
        if is_labelled is None:
            return losses.mean(axis=1), dscores / (H * W)
        counts = is_labelled.sum(axis=(1, 2), keepdims=True)
        shares = (is_labelled / np.maximum(counts, 1)).astype(scores.dtype)  # (N, H, W)
        return (losses * shares.reshape(N, H * W)).sum(axis=1), dscores * shares[..., None]

    def _labelled(self, y: Array) -> tuple[Array, Array | None]:
        """A target for each pixel, 0 if it is unlabelled; and which are labelled, if not all."""
        pixels = y.reshape(-1, *y.shape[3:])
        if self._task != "masks" or y.ndim > 3 or y.min() != -1:
            return pixels, None
        return np.maximum(pixels, 0), y >= 0

    def _pixels(self, scores: Array) -> Array:
        """A row for each pixel. NumPy sums short rows far faster if they are stored by column."""
        rows = scores.reshape(-1, scores.shape[-1])
        return np.asfortranarray(rows) if type(self.inner) in (Softmax, CrossEntropy) else rows

    def _as_scores(self, last: Array) -> Array:
        if last.ndim != 4:
            raise InputError(f"{self} needs a net that ends in an image: a Conv, and no Dense")
        return super()._as_scores(last).reshape(last.shape)

    def __repr__(self) -> str:
        return f"PerPixel({self.inner})"
