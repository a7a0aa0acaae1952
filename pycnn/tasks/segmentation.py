"""Segmentation: a label is a mask, which has a class's number for each pixel of its image."""

import colorsys
import re
from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from pycnn.losses import PerPixel, Softmax
from pycnn.support import Array, InputError, RunLengths, Shape
from pycnn.tasks.base import Label, Metrics, Names, Splits, Task, Where, count_classes
from pycnn.tasks.maskvalues import UNLABELLED
from pycnn.tasks.metrics import ByClass, from_counts, mean_of_defined, ratio


class Masks(Task):
    """A class's intersection over union, in the pixels of all the images together, is

        iou = pixels that both the prediction and the label give it / pixels that either gives it

    Dice is the F1 score of those pixels, which is 2 iou / (1 + iou).
    The metric is the mean over the classes that occur. Masks are scored at their own size, and
    unlabelled pixels do not count. The baseline is the commonest class at each pixel.
    """

    name = "masks"
    plain_loss = PerPixel(Softmax())
    is_per_pixel = True
    formats: ClassVar = {"iou": ".3f", "accuracy": ".2%"}
    averages: ClassVar = {"dice": "dice"}
    figures = ("side_by_side", "confusion")

    def labels_in(self, columns: Sequence[str], rows: list[Label], where: Where) -> list[Label]:
        if not columns[0]:  # so these texts come from no table
            raise InputError("the name of a folder or a file is no mask")
        return rows

    def checked(self, splits: Splits, shape: Shape, names: Names) -> tuple[Splits, Names]:
        splits = [y[..., 0] if y.shape[3:] == (1,) else y for y in splits]
        for y in splits:
            if y.shape[1:] != shape[:2] or y.dtype.kind not in "biuf" or np.any(y % 1):
                raise InputError(
                    f"expected masks of whole numbers, each of shape {shape[:2]} like its image; "
                    f"found {y.dtype} of shape {y.shape}"
                )
        return [y.astype(np.int32) if y.dtype.kind in "bf" else y for y in splits], names

    def default_size(self, height: int, width: int) -> tuple[int, int]:
        scale = min(1, 96 / max(height, width)) / 8  # the U-Net halves each side three times
        return 8 * max(1, round(height * scale)), 8 * max(1, round(width * scale))

    def predictions(self, outputs: Array) -> Array:
        return np.asarray(outputs.argmax(axis=-1), np.min_scalar_type(outputs.shape[-1]))

    def confusion(self, predictions: Array, labels: Array, count: int = 0) -> Array:
        largest = max((y.values if isinstance(y, RunLengths) else y).max() for y in labels)
        count = max(count, int(max(largest, predictions.max())) + 1)
        counts = np.zeros((count, count), int)
        for prediction, label in zip(predictions, labels, strict=True):
            mask = label.pixels() if isinstance(label, RunLengths) else label
            counts += super().confusion(resized(prediction, mask.shape), mask, count)
        return counts

    def metrics(self, predictions: Array, labels: Array) -> Metrics:
        true, both, either = _overlaps(self.confusion(predictions, labels))
        if not true.any():
            raise InputError("the masks to score on have no labelled pixel; see --ignore")
        iou = mean_of_defined(ratio(both, either))
        return {"iou": float(iou), "accuracy": float(both.sum() / true.sum())}

    def by_class(self, predictions: Array, labels: Array, probabilities: Array) -> ByClass:
        confusion = self.confusion(predictions, labels, probabilities.shape[1])
        true, both, either = _overlaps(confusion)
        by_class = from_counts(true, confusion.sum(axis=0), both, true.sum())
        dice = by_class.pop("f1")
        return by_class | {"iou": ratio(both, either), "dice": dice}

    def fractions(self, predictions: Array, labels: Array) -> Array:
        count = len(self.confusion(predictions, labels))
        pairs = zip(predictions[:, None], labels[:, None], strict=True)  # as batches of one
        return np.array([_overlaps(self.confusion(*pair, count))[1:] for pair in pairs])

    def baseline(self, training: Array, images: Array, labels: Array) -> Metrics:
        counts = [np.sum(training == c, axis=0) for c in range(int(training.max()) + 1)]
        commonest = np.argmax(counts, axis=0)
        predictions = np.broadcast_to(commonest, (len(labels), *commonest.shape))
        return self.measures(predictions, labels, np.zeros((0, 0)))

    def renumbered(self, labels: Array, places: list[int], count: int) -> Array:
        table = np.array([*places, UNLABELLED], np.min_scalar_type(-count))  # -1 is the last
        if labels.dtype == object:
            return np.array([mask.with_values(table[mask.values]) for mask in labels])
        return table[labels]

    def statistics(self, labels: Array, count: int) -> list[str]:
        return [f"{share:.2%}" for share in count_classes(labels, count) / labels.size]

    def caption(self, label: Array, names: list[str]) -> str:
        shares = count_classes(label) / label.size
        largest = np.argsort(-shares, kind="stable")[:3]
        return ", ".join(f"{shares[i]:.0%} {names[i]}" for i in largest if shares[i])

    def as_image(self, label: Array, image: Array, names: list[str]) -> Array:
        grey = image.mean(axis=2, keepdims=True) / (255 if image.dtype == np.uint8 else 1)
        colours = np.vstack([class_colours(names), [0, 0, 0]])  # the last is for unlabelled pixels
        return np.asarray(0.6 * colours[label] / 255 + 0.4 * grey)

    def file_pixels(self, prediction: Array, values: list[str]) -> Array:
        if all(text.startswith("#") for text in values):
            return class_colours(values)[prediction]
        numbers = [*map(int, values)] if all(map(str.isdecimal, values)) else range(len(values))
        return np.array(numbers, np.min_scalar_type(max(numbers)))[prediction]


def resized(mask: Array, size: Shape) -> Array:
    """Each pixel takes the value that lies under its centre, so that no values are blended."""
    rows = (2 * np.arange(size[0]) + 1) * mask.shape[0] // (2 * size[0])
    columns = (2 * np.arange(size[1]) + 1) * mask.shape[1] // (2 * size[1])
    return np.asarray(mask[rows[:, None], columns])


def class_colours(names: list[str]) -> Array:
    """Each class's name, if all are colours. Otherwise hues that are a golden angle apart."""
    if all(re.fullmatch("#[0-9a-f]{6}", name) for name in names):
        return np.array([list(bytes.fromhex(name[1:])) for name in names], np.uint8)
    shades = [(0.6 + 0.382 * i, 0.9, (1, 0.9, 0.6)[i % 3]) for i in range(len(names))]
    return np.asarray(255 * np.array([colorsys.hsv_to_rgb(*s) for s in shades]), np.uint8)


def _overlaps(confusion: Array) -> tuple[Array, Array, Array]:
    """For each class: its pixels in the labels, in both labels and predictions, and in either."""
    true = confusion.sum(axis=1)
    both = confusion.diagonal()
    return true, both, true + confusion.sum(axis=0) - both
