"""A task says what a label is, and so how a net ends, how it is scored, and how it is shown."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from itertools import compress
from typing import ClassVar, NamedTuple

import numpy as np

from pycnn.layers import Dense, Layer
from pycnn.losses import Loss
from pycnn.support import YES_OR_NO, Array, InputError, Shape

Metrics = dict[str, float]
Label = tuple[str, ...]  # as text: a class's name, some numbers, some tags, or a mask's file
Where = Callable[[int], str]  # the file and line of a row, for a message
Names = list[str] | None


class Description(NamedTuple):
    """A net's outputs for one image, in words."""

    label: str
    confidence: float | None
    top: list[tuple[str, float]]  # the likeliest names, with their probabilities


class Task(ABC):
    """`labels` are the truth for N examples, and `answers` are a net's, in the same form.

    `names` are those of the classes, the tags or the columns: one for each output.
    """

    name: ClassVar[str]
    unit: ClassVar = "class"  # what each of its names names
    formats: ClassVar[Mapping[str, str]]  # its measures, the headline first, and how each prints
    lower_is_better: ClassVar = False  # of the headline
    plain_loss: ClassVar[Loss]
    is_per_pixel: ClassVar = False
    may_flip: ClassVar = True  # whether `--augment` alone may mirror its images
    defaults: ClassVar[Mapping[str, str | float]] = {}  # its net, and see runs/tuning.py
    figures: ClassVar[tuple[str, ...]]  # that `pycnn show` draws of its results
    sheet: ClassVar = "captioned"  # how `pycnn data` shows it; plots/sheets.py has each kind

    @property
    def main_metric(self) -> str:
        """The measure that curves and rankings go by."""
        return next(iter(self.formats))

    # Reading.

    def labels_in(self, columns: Sequence[str], rows: list[Label], where: Where) -> list[Label]:
        """The label in each row of a data set, given its cells in these columns."""
        return rows

    def fits(self, label: Label, columns: Sequence[str]) -> bool:
        """Whether this can be one image's label. One that is listed twice may have two."""
        return len(label) == 1

    def cells(self, label: Label) -> Label:
        """A label as the cells from which `labels_in` reads it again."""
        return label

    def targets(self, labels: list[Label]) -> tuple[Array, Names]:
        """The labels as a net learns them, and their names. Zeros stand in for files."""
        return np.zeros(len(labels)), None

    @abstractmethod
    def checked(self, parts: list[Array], shape: Shape, names: Names) -> tuple[list[Array], Names]:
        """As `targets`, from a user's array for each part. `shape` is that of one example."""

    def default_size(self, height: int, width: int) -> tuple[int, int]:
        """The size to which images of this size are brought, unless the user gives one."""
        return (height, width) if max(height, width) <= 64 else (32, 32)

    # The end of the net.

    def output_layer(self, count: int) -> Layer:
        """The layer that gives `count` outputs."""
        return Dense(count)

    def loss(self, labels: Array) -> Loss:
        """The loss with which to learn these labels."""
        return self.plain_loss

    def with_class_loss(self, loss: Loss) -> Loss:
        """The loss to use, given one that the user chose for classes."""
        raise InputError(f"--loss, --smoothing and --balance are for classes, not {self.name}")

    def require_trainable(self, labels: Array) -> None:  # noqa: B027
        """Refuse labels that only seem to be this task's, when the user has named no task."""

    # Scoring.

    def predictions(self, outputs: Array) -> Array:
        """From what `net.outputs` gives."""
        return outputs

    @abstractmethod
    def constant(self, training: Array) -> Array:
        """The best prediction that is the same for every image, given the training labels."""

    def baseline(self, training: Array, images: Array, labels: Array) -> Metrics:
        """The metrics on these examples of the best predictions that need no net."""
        return self.metrics(
            np.broadcast_to(self.constant(training), (len(labels), *training.shape[1:])), labels
        )

    @abstractmethod
    def metrics(self, answers: Array, labels: Array) -> Metrics:
        """How good the answers are."""

    def errors(self, answers: Array, labels: Array) -> Array:
        """How wrong each answer is; 0 is right."""
        return np.asarray((answers != labels).reshape(len(labels), -1).mean(axis=1))

    def confusion(self, answers: Array, labels: Array, count: int) -> Array:
        """Counts by [true class, predicted class], for `count` classes."""
        raise InputError(f"only classes can be confused, and these labels are {self.name}")

    def present(self, labels: Array) -> Array:
        """The numbers of the names that these labels use."""
        return np.unique(labels)

    def renumbered(self, labels: Array, places: list[int], count: int) -> Array:
        """The labels for a net of `count` outputs, which has each of their names at its place."""
        return labels

    # Showing.

    def statistics(self, labels: Array, count: int) -> list[str]:
        """What these labels hold of each of the `count` names."""
        return []

    @abstractmethod
    def table(self, answers: Array, labels: Array, names: list[str]) -> list[list[str]]:
        """A header, and the measures of each name."""

    def caption(self, label: Array, names: list[str]) -> str:
        """One label or answer as text."""
        return ""

    def as_image(self, label: Array, image: Array, names: list[str]) -> Array:
        """One label or answer as an image, or else just its example's."""
        return image

    def describe(self, outputs: Array, names: list[str]) -> Description:
        """For one example's outputs."""
        return Description(self.caption(self.predictions(outputs[None])[0], names), None, [])

    def row(self, verdict: Description, answer: Array, names: list[str]) -> dict[str, object]:
        """The cells that `predict` writes for one image, by the names of their columns."""
        return {"label": verdict.label}

    def file_pixels(self, answer: Array, values: list[str]) -> Array:
        """What `predict --out` writes for one image, given each class's value in mask files."""
        raise InputError(f"--out is for masks, and this net learned {self.name}; use --csv")


def likeliest(probabilities: Array, names: list[str]) -> list[tuple[str, float]]:
    """The five names of the highest probability."""
    best = np.argsort(-probabilities, kind="stable")[:5]
    return [(names[i], float(probabilities[i])) for i in best]


def ticked(columns: Sequence[str], rows: list[Label], where: Where) -> list[Label]:
    """For each row of cells such as 1 and 0, the names of the columns that say yes.

    No may be written as 0 or as -1. In a table that has both, -1 means something else.
    """
    has_zeros = any("0" in row for row in rows)
    for i, row in enumerate(rows):
        for column, cell in zip(columns, row, strict=True):
            if cell.lower() not in YES_OR_NO or (cell == "-1" and has_zeros):
                raise InputError(f"{where(i)}: expected 0 or 1 for {column}, found {cell}")
    return [tuple(compress(columns, (YES_OR_NO[cell.lower()] for cell in row))) for row in rows]
