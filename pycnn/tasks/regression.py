"""Regression, of a few numbers for each image; and image to image, of numbers for each pixel.

A label of the first may be a steering angle. A label of the second is an image as high and wide as
the input, such as the same image without its noise.
"""

import math
import re
from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from pycnn.losses import Loss, PerPixel, Regression, ScaledRegression
from pycnn.support import Array, InputError, Shape
from pycnn.tasks.base import Label, Metrics, Names, Splits, Task, Where
from pycnn.tasks.metrics import ByClass


class Numbers(Task):
    """Regression. With several columns, each metric is the mean over them:

        mae = mean |prediction - label|
        rmse = sqrt(mean((prediction - label)^2))
        r2 = 1 - mean((prediction - label)^2) / variance(label)

    The baseline is the constant that is best for each: the median for mae, and else the mean.
    """

    name = "numbers"
    unit = "column"
    plain_loss = Regression()
    formats: ClassVar = {"mae": ".4g", "r2": ".3f"}
    averages: ClassVar = {"rmse": "rmse"}
    lower_is_better = True
    is_share = False
    figures = ("scatter", "mistakes")

    def labels_in(self, columns: Sequence[str], rows: list[Label], where: Where) -> list[Label]:
        plain = [_plain_numbers(column, where) for column in zip(*rows, strict=True)]
        return [tuple(filter(None, row)) for row in zip(*plain, strict=True)]

    def fits(self, label: Label, columns: Sequence[str]) -> bool:
        return len(label) == len(columns)

    def targets(self, labels: list[Label]) -> tuple[Array, Names]:
        return np.array(labels, float), None

    def checked(self, splits: Splits, shape: Shape, names: Names) -> tuple[Splits, Names]:
        if names or any(y.dtype.kind not in "biuf" for y in splits):
            raise InputError(f"expected numbers, and no classes; found {names or splits[0].dtype}")
        return [y if y.dtype.kind == "f" else y.astype(float) for y in splits], None

    def default_size(self, height: int, width: int) -> tuple[int, int]:
        scale = min(1, 64 / max(height, width))
        return max(1, round(height * scale)), max(1, round(width * scale))

    def loss(self, labels: Array) -> Loss:
        y = _rows(labels)
        return ScaledRegression(y.mean(axis=0).tolist(), [s or 1 for s in y.std(axis=0).tolist()])

    def require_trainable(self, labels: Array) -> None:
        y = _rows(labels)
        if y.shape[1] > 1 and np.isin(y, (0, 1)).all() and all(y.sum(axis=1) == 1):
            raise InputError(
                "these labels look one-hot: for classes, pass labels.argmax(axis=1) in their "
                'place; if they are numbers to learn, give train task="numbers"'
            )

    def metrics(self, predictions: Array, labels: Array) -> Metrics:
        by_column = self.by_class(predictions, labels, labels)
        return {name: float(by_column[name].mean()) for name in self.formats}

    def by_class(self, predictions: Array, labels: Array, probabilities: Array) -> ByClass:
        y = _rows(labels)
        error = _rows(predictions) - y
        squared = (error**2).mean(axis=0)
        r2 = np.zeros(len(squared))  # which stays for a column that never varies
        varies = np.ptp(y, axis=0) > 0
        r2[varies] = 1 - squared[varies] / y.var(axis=0)[varies]
        return {"mae": abs(error).mean(axis=0), "r2": r2, "rmse": np.sqrt(squared)}

    def baseline(self, training: Array, images: Array, labels: Array) -> Metrics:
        median = np.median(training, axis=0)[None]
        mean = training.mean(axis=0)[None]
        return self.measures(mean, labels, labels) | {"mae": self.metrics(median, labels)["mae"]}

    def errors(self, predictions: Array, labels: Array) -> Array:
        return np.asarray(abs(_rows(predictions) - _rows(labels)).mean(axis=1))

    def statistics(self, labels: Array, count: int) -> list[str]:
        return [f"{y.min():.4g} to {y.max():.4g}" for y in _rows(labels).T]

    def caption(self, label: Array, names: list[str]) -> str:
        return ", ".join(f"{value:.4g}" for value in label.flat)


class Pictures(Task):
    """Image to image. With pixels from 0 to 1, the peak signal-to-noise ratio, in decibels, is

        psnr = -10 log10(mean((prediction - label)^2))

    The baseline is the better of the mean label and the input itself.
    """

    name = "pictures"
    plain_loss = PerPixel(Regression())
    is_per_pixel = True
    formats: ClassVar = {"psnr": ".2f"}
    is_share = False
    figures = ("side_by_side",)

    def checked(self, splits: Splits, shape: Shape, names: Names) -> tuple[Splits, Names]:
        splits = [y[..., None] if y.ndim == 3 else y for y in splits]
        for y in splits:
            is_bytes = y.dtype.kind in "iu" and y.min() >= 0 and y.max() < 256
            if names or y.shape[1:-1] != shape[:2] or not (is_bytes or y.dtype.kind == "f"):
                raise InputError(
                    f"expected no classes, and images of bytes or floats, each {shape[:2]} like "
                    f"its example; found {y.dtype} of shape {y.shape}"
                )
        return [y if y.dtype.kind == "f" else np.asarray(y, np.uint8) for y in splits], None

    def metrics(self, predictions: Array, labels: Array) -> Metrics:
        return {"psnr": -10 * math.log10(max(self.errors(predictions, labels).mean(), 1e-12))}

    def baseline(self, training: Array, images: Array, labels: Array) -> Metrics:
        candidates = [training.mean(axis=0) / _white(training)]
        if images.shape[-1] in (1, labels.shape[-1]):  # a grey input serves for each colour
            candidates.append(images / _white(images))
        psnrs = [self.metrics(np.broadcast_to(c, labels.shape), labels)["psnr"] for c in candidates]
        return {"psnr": max(psnrs)}

    def errors(self, predictions: Array, labels: Array) -> Array:
        pairs = zip(predictions, labels, strict=True)
        return np.array([np.mean((p.ravel() - y.ravel() / _white(y)) ** 2) for p, y in pairs])

    def terms(self, predictions: Array, labels: Array) -> Array:
        # The psnr is no mean, so take its tangent: to first order, it moves as the mean of these.
        errors = np.maximum(self.errors(predictions, labels), 1e-12)
        return np.asarray(-10 / math.log(10) * errors / errors.mean())

    def file_pixels(self, prediction: Array, values: list[str]) -> Array:
        return np.asarray(np.rint(255 * prediction.clip(0, 1)), np.uint8)


def _rows(a: Array) -> Array:
    """Floats, with a row for each example."""
    return a.reshape(len(a), -1).astype(float)


def _white(images: Array) -> int:
    return 255 if images.dtype == np.uint8 else 1


def _plain_numbers(cells: Sequence[str], where: Where) -> list[str]:
    """A column's numbers, as `float` reads them. One decimal mark must fit all of its cells.

    >>> _plain_numbers(["1,011.5", "950"], str), _plain_numbers(["1,011", "0,5"], str)
    (['1011.5', '950'], ['1.011', '0.5'])
    """
    readings = []  # the column under each decimal mark that fits it
    misfit = 0  # the first row at which neither mark fits any more
    for mark, thousands in (".,", ",."):
        digits = rf"([1-9]\d?\d?([{thousands}]\d\d\d)+|\d+|(?=[{mark}]\d))"
        pattern = re.compile(rf"([-+]?{digits}([{mark}]\d*)?([eE][-+]?0?\d\d?)?)?")
        for i, cell in enumerate(cells):
            if not pattern.fullmatch(cell):
                misfit = max(misfit, i)
                break
        else:
            readings.append([cell.replace(thousands, "").replace(mark, ".") for cell in cells])
    if not readings:
        raise InputError(
            f"{where(misfit)}: expected a number with the decimal mark of the other rows, "
            f"found {cells[misfit]!r}"
        )
    # Both marks fit 1,011 and 1.011. The second is in doubt only beside whole numbers such as 950.
    has_hundreds = any(re.fullmatch(r"\d\d\d", cell) for cell in cells)
    for i, (first, last) in enumerate(zip(readings[0], readings[-1], strict=True)):
        if first != last and ("," in cells[i] or has_hundreds):
            raise InputError(
                f"{where(i)}: {cells[i]} could be {first} or {last}, as a comma or a point may "
                "mark thousands; save the numbers without a thousands separator, or with four "
                "decimals"
            )
    return readings[0]
