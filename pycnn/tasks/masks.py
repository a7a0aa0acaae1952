"""Segmentation: a label is a mask, which has a class's number for each pixel of its image."""

import colorsys
import re
from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from pycnn.layers import Conv, Layer
from pycnn.losses import Loss, PerPixel, Softmax
from pycnn.support import Array, InputError, RunLengths, Shape
from pycnn.tasks.base import Label, Metrics, Names, Task, Where
from pycnn.tasks.maskvalues import UNLABELLED


class Masks(Task):
    """A class's intersection over union, in the pixels of all the images together, is

        iou = pixels that both the prediction and the label give it / pixels that either gives it

    The metric is the mean over the classes that occur. Masks are scored at their own size, and
    unlabelled pixels do not count. The baseline is the commonest class at each pixel.
    """

    name, plain_loss, is_per_pixel = "masks", PerPixel(Softmax()), True
    formats: ClassVar = {"iou": ".3f", "accuracy": ".2%"}
    defaults: ClassVar = {"net": "unet", "epochs": 20, "least_batch": 8}
    figures, sheet = ("side_by_side", "confusion"), "paired"

    def labels_in(self, columns: Sequence[str], rows: list[Label], where: Where) -> list[Label]:
        if not columns[0]:  # so these texts come from no table
            raise InputError("the name of a folder or a file is no mask")
        return rows

    def checked(self, parts: list[Array], shape: Shape, names: Names) -> tuple[list[Array], Names]:
        parts = [y[..., 0] if y.shape[3:] == (1,) else y for y in parts]
        for y in parts:
            if y.shape[1:] != shape[:2] or y.dtype.kind not in "biuf" or np.any(y % 1):
                raise InputError(
                    f"expected masks of whole numbers, each of shape {shape[:2]} like its image; "
                    f"found {y.dtype} of shape {y.shape}"
                )
        return [y.astype(np.int32) if y.dtype.kind in "bf" else y for y in parts], names

    def default_size(self, height: int, width: int) -> tuple[int, int]:
        scale = min(1, 96 / max(height, width)) / 8  # the U-Net halves each side three times
        return 8 * max(1, round(height * scale)), 8 * max(1, round(width * scale))

    def output_layer(self, count: int) -> Layer:
        return Conv(count, 1)

    def with_class_loss(self, loss: Loss) -> Loss:
        return PerPixel(loss)

    def predictions(self, outputs: Array) -> Array:
        return np.asarray(outputs.argmax(axis=-1), np.min_scalar_type(outputs.shape[-1]))

    def constant(self, training: Array) -> Array:
        counts = [np.sum(training == c, axis=0) for c in range(int(training.max()) + 1)]
        return np.asarray(np.argmax(counts, axis=0))

    def confusion(self, answers: Array, labels: Array, count: int = 0) -> Array:
        count = max(count, int(answers.max()) + 1, *(_largest(label) + 1 for label in labels))
        counts = np.zeros(count * count, int)
        for answer, label in zip(answers, labels, strict=True):
            truth = label.pixels() if isinstance(label, RunLengths) else label
            pairs = truth.astype(np.intp) * count + resized(answer, truth.shape)
            counts += np.bincount(pairs[truth != UNLABELLED], minlength=count * count)
        return counts.reshape(count, count)

    def metrics(self, answers: Array, labels: Array) -> Metrics:
        return _metrics(self.confusion(answers, labels))

    def errors(self, answers: Array, labels: Array) -> Array:
        return super().errors(np.where(labels == UNLABELLED, labels, answers), labels)

    def present(self, labels: Array) -> Array:
        return np.flatnonzero(count_classes(labels))

    def renumbered(self, labels: Array, places: list[int], count: int) -> Array:
        table = np.array([*places, UNLABELLED], np.min_scalar_type(-count))  # -1 is the last
        if labels.dtype != object:
            return np.asarray(table[labels])
        return np.array([mask.with_values(table[mask.values]) for mask in labels])

    def statistics(self, labels: Array, count: int) -> list[str]:
        return [f"{pixels / labels.size:.2%}" for pixels in count_classes(labels, count)]

    def table(self, answers: Array, labels: Array, names: list[str]) -> list[list[str]]:
        confusion = self.confusion(answers, labels)
        true, both, either = _overlaps(confusion)
        rows = [["class", "pixels", "iou", "accuracy"]]
        for i in np.flatnonzero(either):
            found = f"{both[i] / true[i]:.2%}" if true[i] else ""
            rows.append([names[i], f"{true[i]:,}", f"{both[i] / either[i]:.3f}", found])
        iou, accuracy = _metrics(confusion).values()
        return [*rows, ["all", f"{true.sum():,}", f"{iou:.3f}", f"{accuracy:.2%}"]]

    def caption(self, label: Array, names: list[str]) -> str:
        shares = count_classes(label) / label.size
        largest = np.argsort(-shares, kind="stable")[:3]
        return ", ".join(f"{shares[i]:.0%} {names[i]}" for i in largest if shares[i])

    def as_image(self, label: Array, image: Array, names: list[str]) -> Array:
        grey = image.mean(axis=2, keepdims=True) / (255 if image.dtype == np.uint8 else 1)
        colours = np.vstack([self.colours(names), [0, 0, 0]])  # the last is for unlabelled pixels
        return np.asarray(0.6 * colours[label] / 255 + 0.4 * grey)

    def colours(self, names: list[str]) -> Array:
        """Each class's own, if it is a colour. Otherwise hues that are a golden angle apart."""
        if all(re.fullmatch("#[0-9a-f]{6}", name) for name in names):
            return np.array([list(bytes.fromhex(name[1:])) for name in names], np.uint8)
        shades = [(0.6 + 0.382 * i, 0.9, (1, 0.9, 0.6)[i % 3]) for i in range(len(names))]
        return np.asarray(255 * np.array([colorsys.hsv_to_rgb(*s) for s in shades]), np.uint8)

    def file_pixels(self, answer: Array, values: list[str]) -> Array:
        if all(text.startswith("#") for text in values):
            return np.asarray(self.colours(values)[answer])
        numbers = [*map(int, values)] if all(map(str.isdecimal, values)) else range(len(values))
        return np.asarray(np.array(numbers, np.min_scalar_type(max(numbers)))[answer])


def resized(mask: Array, size: Shape) -> Array:
    """Each pixel takes the value that lies under its centre, so that no values are blended."""
    rows = (2 * np.arange(size[0]) + 1) * mask.shape[0] // (2 * size[0])
    columns = (2 * np.arange(size[1]) + 1) * mask.shape[1] // (2 * size[1])
    return np.asarray(mask[rows[:, None], columns])


def count_classes(labels: Array, least: int = 0) -> Array:
    """How often each class occurs. A few masks at a time, since bincount makes a wide copy."""
    size = max(least, int(labels.max()) + 1)
    some = np.array_split(labels, 1 + labels.size // 2**22)
    return np.asarray(sum(np.bincount(a[a != UNLABELLED], minlength=size) for a in some))


def _largest(label: Array | RunLengths) -> int:
    return int((label.values if isinstance(label, RunLengths) else label).max())


def _metrics(confusion: Array) -> Metrics:
    true, both, either = _overlaps(confusion)
    if not true.any():
        raise InputError("the masks to score on have no labelled pixel; see --ignore")
    iou = both[either > 0] / either[either > 0]
    return {"iou": float(iou.mean()), "accuracy": float(both.sum() / true.sum())}


def _overlaps(confusion: Array) -> tuple[Array, Array, Array]:
    """For each class: its true pixels, those where both agree on it, and those that either has."""
    true = confusion.sum(axis=1)
    both = confusion.diagonal()
    return true, both, true + confusion.sum(axis=0) - both
