"""A task says what a label is, and so how labels are read, learned, scored and shown."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np

from pycnn.losses import Loss, PerPixel
from pycnn.support import Array, InputError, Shape
from pycnn.tasks.maskvalues import UNLABELLED
from pycnn.tasks.metrics import ByClass, mean_of_defined

Metrics = dict[str, Any]  # each a float; or None, where it is undefined
Label = tuple[str, ...]  # as text: a class's name, some numbers, some tags, or a mask's file
Where = Callable[[int], str]  # the file and line of a row, for a message
Names = list[str] | None
Splits = list[Array]  # the labels of each split


class Description(NamedTuple):
    """A net's outputs for one image, in words."""

    label: str
    confidence: float | None
    top: list[tuple[str, float]]  # the likeliest names, with their probabilities


class Task(ABC):
    """`labels` are the ground truth for N examples, and `predictions` have the same form.

    `names` are those of the classes, the tags or the columns: one for each output of the net.
    """

    name: ClassVar[str]
    unit: ClassVar = "class"  # what each of the `names` is the name of
    formats: ClassVar[dict[str, str]]  # how each metric is printed; the main metric is the first
    lower_is_better: ClassVar = False  # for the main metric
    is_share: ClassVar = True  # whether the main metric goes from 0 to 1
    averages: ClassVar[dict[str, str]] = {}  # further metrics, each the mean of one in `by_class`
    plain_loss: ClassVar[Loss]
    is_per_pixel: ClassVar = False
    figures: ClassVar[tuple[str, ...]]  # those that `pycnn show` draws of the results

    @property
    def main_metric(self) -> str:
        """The metric that curves and rankings go by."""
        return next(iter(self.formats))

    # Reading.

    def labels_in(self, columns: Sequence[str], rows: list[Label], where: Where) -> list[Label]:
        """The label in each row of a data set, given the row's cells in these columns."""
        return rows

    def fits(self, label: Label, columns: Sequence[str]) -> bool:
        """Whether this can be one image's label. An image that is listed twice may have two."""
        return len(label) == 1

    def cells(self, label: Label) -> Label:
        """A label as the cells from which `labels_in` reads it again."""
        return label

    def targets(self, labels: list[Label]) -> tuple[Array, Names]:
        """The labels as a net learns them, and their names. Zeros stand in for mask files."""
        return np.zeros(len(labels)), None

    @abstractmethod
    def checked(self, splits: Splits, shape: Shape, names: Names) -> tuple[Splits, Names]:
        """As `targets`, from a user's array for each split. `shape` is that of one example."""

    def default_size(self, height: int, width: int) -> tuple[int, int]:
        """The size to which images of this size are brought, unless the user gives one."""
        return (height, width) if max(height, width) <= 64 else (32, 32)

    # Training.

    def loss(self, labels: Array) -> Loss:
        """The loss with which to learn these labels."""
        return self.plain_loss

    def with_class_loss(self, loss: Loss) -> Loss:
        """The loss to use, given one that the user chose for classes."""
        if "accuracy" not in self.formats:
            raise InputError(f"--loss, --smoothing and --balance are for classes, not {self.name}")
        return PerPixel(loss) if self.is_per_pixel else loss

    def require_trainable(self, labels: Array) -> None:  # noqa: B027
        """Refuse labels that only seem to be this task's, when the user has named no task."""

    # Scoring.

    def predictions(self, outputs: Array) -> Array:
        """The predictions that follow from `net.outputs`."""
        return outputs

    def probabilities(self, outputs: Array) -> Array:
        """(N, names): the probability of each class or tag. In the other tasks, all are 1."""
        return np.ones((len(outputs), *outputs.shape[1:][-1:]))

    @abstractmethod
    def metrics(self, predictions: Array, labels: Array) -> Metrics:
        """How good the predictions are, by the few metrics that are watched in training."""

    def by_class(self, predictions: Array, labels: Array, probabilities: Array) -> ByClass:
        """The metrics of each name. `probabilities` is as the method above gives it."""
        return {}

    def measures(self, predictions: Array, labels: Array, probabilities: Array) -> Metrics:
        """All the metrics. An average leaves out the names for which its metric is undefined."""
        by_class = self.by_class(predictions, labels, probabilities)
        metrics = self.metrics(predictions, labels)
        for name, each in self.averages.items():
            metrics[name] = defined(mean_of_defined(by_class[each]))
        return metrics

    def fractions(self, predictions: Array, labels: Array) -> Array:
        """(N, 2, k): what each example adds to the numerators and the denominators of k fractions.

        The main metric is the mean of those fractions. In this form it is quick to resample.
        """
        terms = self.terms(predictions, labels)
        return np.stack([terms, np.ones(len(terms))], axis=1)[..., None]

    def terms(self, predictions: Array, labels: Array) -> Array:
        """A number for each example, if the main metric is the mean of those."""
        return self.errors(predictions, labels)

    @abstractmethod
    def baseline(self, training: Array, images: Array, labels: Array) -> Metrics:
        """The metrics of the best predictions that need no net, only the `training` labels."""

    def errors(self, predictions: Array, labels: Array) -> Array:
        """How wrong each prediction is; 0 is right. By default, the share of it that is wrong."""
        is_wrong = (predictions != labels) & (labels != UNLABELLED)
        return np.asarray(is_wrong.reshape(len(labels), -1).mean(axis=1))

    def confusion(self, predictions: Array, labels: Array, count: int) -> Array:
        """Counts by [true class, predicted class], for `count` classes."""
        if "accuracy" not in self.formats:
            raise InputError(f"only classes can be confused, and these labels are {self.name}")
        cells = labels.astype(int) * count + predictions
        return np.bincount(cells[labels != UNLABELLED], minlength=count**2).reshape(count, count)

    def present(self, labels: Array) -> Array:
        """The numbers of the names that these labels use."""
        return np.flatnonzero(count_classes(labels))

    def renumbered(self, labels: Array, places: list[int], count: int) -> Array:
        """The labels for a net of `count` outputs, which has each of their names at its place."""
        return labels

    # Showing.

    def statistics(self, labels: Array, count: int) -> list[str]:
        """What these labels hold of each of the `count` names."""
        return []

    def caption(self, label: Array, names: list[str]) -> str:
        """One label or prediction as text."""
        return ""

    def as_image(self, label: Array, image: Array, names: list[str]) -> Array:
        """One label or prediction as an image, or else just the example's own image."""
        return label if self.is_per_pixel else image

    def describe(self, outputs: Array, names: list[str]) -> Description:
        """One example's outputs, in words."""
        return Description(self.caption(self.predictions(outputs), names), None, [])

    def file_pixels(self, prediction: Array, values: list[str]) -> Array:
        """What `predict --out` writes for one image, given each class's value in mask files."""
        raise InputError(f"--out is for masks, and this net learned {self.name}; use --csv")


def defined(value: Array) -> float | None:
    """A plain number, or None in place of NaN, which JSON lacks."""
    return None if math.isnan(value) else value.item()


def count_classes(labels: Array, least: int = 0) -> Array:
    """How often each class occurs. A few masks at a time, since bincount makes a wide copy."""
    size = max(least, int(labels.max()) + 1)
    chunks = np.array_split(labels, 1 + labels.size // 2**22)
    return np.asarray(sum(np.bincount(a[a != UNLABELLED], minlength=size) for a in chunks))
