"""From image to image, as in denoising: a label is an image as high and wide as its own."""

import math
from typing import ClassVar

import numpy as np

from pycnn.layers import Conv, Layer
from pycnn.losses import PerPixel, Regression
from pycnn.support import Array, InputError, Shape
from pycnn.tasks.base import Metrics, Names, Task


class Pictures(Task):
    """With pixels from 0 to 1, the peak signal-to-noise ratio, in decibels, is

        psnr = -10 log10(mean((answer - label)^2))

    The baseline is the better of the mean label and the input itself.
    """

    name, plain_loss, is_per_pixel = "pictures", PerPixel(Regression()), True
    formats: ClassVar = {"psnr": ".2f"}
    defaults: ClassVar = {"net": "unet", "epochs": 2, "least_batch": 8}
    figures, sheet = ("side_by_side",), "paired"

    def checked(self, parts: list[Array], shape: Shape, names: Names) -> tuple[list[Array], Names]:
        parts = [y[..., None] if y.ndim == 3 else y for y in parts]
        for y in parts:
            is_fit = y.dtype.kind == "f" or (y.dtype.kind in "iu" and 0 <= y.min() <= y.max() < 256)
            if y.shape[1:-1] != shape[:2] or not is_fit or names:
                raise InputError(
                    f"expected no classes, and images of bytes or floats, each {shape[:2]} like "
                    f"its example; found {y.dtype} of shape {y.shape}"
                )
        return [y if y.dtype.kind == "f" else y.astype(np.uint8, copy=False) for y in parts], None

    def output_layer(self, count: int) -> Layer:
        return Conv(count, 1)

    def constant(self, training: Array) -> Array:
        return np.asarray(training.mean(axis=0) / _white(training))

    def baseline(self, training: Array, images: Array, labels: Array) -> Metrics:
        found = [super().baseline(training, images, labels)]
        if images.shape[-1] in (1, labels.shape[-1]):  # a grey input serves for each colour
            found.append(
                self.metrics(np.broadcast_to(images / _white(images), labels.shape), labels)
            )
        return max(found, key=lambda metrics: metrics["psnr"])

    def metrics(self, answers: Array, labels: Array) -> Metrics:
        return {"psnr": -10 * math.log10(max(self.errors(answers, labels).mean(), 1e-12))}

    def errors(self, answers: Array, labels: Array) -> Array:
        white = _white(labels)
        pairs = zip(answers, labels, strict=True)
        return np.array([np.mean((a.ravel() - y.ravel() / white) ** 2) for a, y in pairs])

    def table(self, answers: Array, labels: Array, names: list[str]) -> list[list[str]]:
        psnr = self.metrics(answers, labels)["psnr"]
        return [["", "examples", "psnr"], ["all", f"{len(labels):,}", f"{psnr:.2f}"]]

    def as_image(self, label: Array, image: Array, names: list[str]) -> Array:
        return label

    def file_pixels(self, answer: Array, values: list[str]) -> Array:
        return np.asarray(np.rint(255 * answer.clip(0, 1)), np.uint8)


def _white(images: Array) -> int:
    return 255 if images.dtype == np.uint8 else 1
