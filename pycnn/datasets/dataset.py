"""Examples with their labels, and fair ways to divide them."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike

from pycnn.datasets.reading import LoadOptions, Reading, Several, as_texts
from pycnn.datasets.table import literal
from pycnn.support import (
    Array,
    InputError,
    RunLengths,
    Shape,
    csv_bytes,
    format_table,
    require_one_of,
    require_whole,
    visible,
)
from pycnn.tasks import TASKS, Label, Names, resized
from pycnn.tasks.maskvalues import MaskValues, meanings, numbered


@dataclass(frozen=True, eq=False)
class Part:
    """`images` (N, H, W, C) or features (N, F), and N `labels`: class numbers, or float targets."""

    images: Array
    labels: Array
    files: list[str] | None = None  # each picture's path within the data; None for arrays
    copied: Array | None = None  # for each example, whether training has a copy or near copy
    full_masks: Array | None = None  # the masks at their own size, as RunLengths, for scoring

    def __len__(self) -> int:
        return len(self.labels)

    def __repr__(self) -> str:
        return f"<Part: {len(self):,} examples of shape {self.images.shape[1:]}>"

    def take(self, indices: Array) -> "Part":
        """A copy of some of the examples."""
        files = self.files and np.array(self.files, object)[indices].tolist()
        copied = None if self.copied is None else self.copied[indices]
        full = None if self.full_masks is None else self.full_masks[indices]
        return Part(self.images[indices], self.labels[indices], files, copied, full)

    @property
    def ground_truth(self) -> Array:
        """The labels that predictions are scored against."""
        return self.labels if self.full_masks is None else self.full_masks


@dataclass(frozen=True, eq=False)
class Dataset:
    """A part to learn from, a part to be judged on, and the names of the classes."""

    train: Part
    test: Part
    classes: list[str] | None  # None where the targets are floats
    notes: list[str] = field(default_factory=list)  # what loading had to assume
    skipped: dict[str, str] = field(default_factory=dict)  # each file left out, and why
    held_out: bool = False  # whether the test part was cut from the training data
    preparation: str = "resize"  # how its pictures were brought to their size
    pixel_max: int = 255  # the number that stood for white in its files
    val: Part | None = None  # the source's own validation part
    task: str = "classes"  # what the labels are; or "numbers", "tags", "masks" or "pictures"
    columns: list[str] | None = None  # what the table calls the numbers
    pixel_min: int = 0  # the number that stood for black
    mask_values: MaskValues = field(default_factory=dict)  # the class of each value in its masks
    _labels: dict[str, Label] = field(default_factory=dict)  # each file's, as text

    def __post_init__(self) -> None:
        if self.task in ("classes", "numbers"):  # these two need not be named
            object.__setattr__(self, "task", "numbers" if self.classes is None else "classes")

    @staticmethod
    def from_arrays(
        images: ArrayLike,
        labels: ArrayLike,
        test_images: ArrayLike | None = None,
        test_labels: ArrayLike | None = None,
        *,
        classes: Sequence[str] | None = None,
        task: str | None = None,
        ignore: Several = None,
    ) -> "Dataset":
        """Labels are words, whole numbers (indices into `classes`, if given) or float targets.

        For the `task` "tags" they are (N, tags) of 0 and 1, for "masks" (N, H, W) of whole numbers,
        and for "pictures" (N, H, W, C). Without test arrays, a fifth becomes the test split.
        `ignore` is the value of unlabelled pixels in masks.

        >>> data = Dataset.from_arrays(np.zeros((10, 8, 8), np.uint8), ["dog", "cat"] * 5)
        >>> data.classes, data.shape, len(data.train), len(data.test)
        (['cat', 'dog'], (8, 8, 1), 8, 2)
        """
        parts = {"train": Part(np.asarray(images), np.asarray(labels))}
        if test_images is not None or test_labels is not None:
            parts["test"] = Part(np.asarray(test_images), np.asarray(test_labels))
        names = None if classes is None else [*map(str, classes)]
        return from_parts(parts, names, task, Reading(options=LoadOptions(ignore=as_texts(ignore))))

    @property
    def _parts(self) -> dict[str, Part]:
        return {"train": self.train, **({"val": self.val} if self.val else {}), "test": self.test}

    @property
    def shape(self) -> Shape:
        """The shape of one example."""
        return self.train.images.shape[1:]

    def __repr__(self) -> str:
        names = self.classes or []
        listed = visible(", ".join(names[:10])) + (", ..." if names[10:] else "")
        kind = self.task.replace("masks", "classes in masks")
        targets = f"{len(names):,} {kind}: {listed}" if names else "float targets"
        val = f", {len(self.val):,} to validate" if self.val else ""
        counts = f"{len(self.train):,} to train{val} and {len(self.test):,} to test"
        return f"<Dataset: {counts}, of shape {self.shape}; {targets}>"

    def summary(self) -> str:
        """A table of what the labels are in each part, and of the numbers of examples."""
        task, parts = TASKS[self.task], self._parts
        names = self.classes or self.columns or []
        columns = [task.census(part.labels, len(names)) for part in parts.values()]
        rows = [[task.unit, *parts], *map(list, zip(names, *columns, strict=False))]
        rows.append(["all", *(f"{len(part):,}" for part in parts.values())])
        return f"{format_table(rows)}\nshape: {self.shape}"

    def limit(self, count: int) -> "Dataset":
        """The same data with a stratified `count` of the training examples, at most."""
        require_whole("limit", count, least=2 * len(np.unique(_groups(self.train.labels))))
        if count >= len(self.train):
            return self
        order = np.argsort(_priorities(self.train.labels, first=2), kind="stable")
        return replace(self, train=self.train.take(np.sort(order[:count])))

    def fingerprint(self) -> str:
        """A hash that changes if any pixel, label or class name does."""
        digest = hashlib.sha256(repr((self.classes, self.shape)).encode())
        for part in (self.train, self.test):
            digest.update(part.images.ravel().data)
            digest.update(part.labels.ravel().data)
        return digest.hexdigest()


def from_parts(
    parts: dict[str, Part], classes: Names, task: str | None, reading: Reading
) -> Dataset:
    """A data set of arrays whose labels are as a user or a file gave them."""
    images = [_examples(part) for part in parts.values()]
    if len({(x.shape[1:], x.dtype == np.uint8) for x in images}) > 1:
        kinds = (f"{x.dtype} of shape {x.shape[1:]}" for x in images)
        raise InputError(f"the examples of {' and '.join(parts)} differ: {' and '.join(kinds)}")
    labels = [part.labels for part in parts.values()]
    task = task or ("numbers" if classes is None and labels[0].dtype.kind == "f" else "classes")
    require_one_of("task", task, TASKS)
    labels, classes = TASKS[task].checked(labels, images[0].shape[1:], classes)
    data = cut(dict(zip(parts, map(Part, images, labels), strict=True)), classes, task)
    if task != "masks":
        if reading.options.ignore:
            raise InputError("ignore is for masks, and for the labels of image files")
        return data
    masks = [RunLengths.of(mask) for part in data._parts.values() for mask in part.labels]
    named: MaskValues = {str(i): name for i, name in enumerate(classes or [])}
    reading.mask_values = meanings(masks, reading.options.ignore, reading.mask_values or named, {})
    if classes and numbered(reading.mask_values)[0][len(classes) :]:
        raise InputError(
            f"expected masks from 0 to {len(classes) - 1}, found {[*reading.mask_values]}"
        )
    return with_masks(data, masks, reading)


def with_masks(data: Dataset, masks: list[RunLengths], reading: Reading) -> Dataset:
    """The data with these masks as its labels: one for each example, split after split."""
    classes, to_labels = numbered(reading.mask_values)
    if left_out := [text for text, name in reading.mask_values.items() if name is None]:
        reading.notes.append(f"mask pixels of {', '.join(left_out)} are unlabelled; see --ignore")
    remaining = (mask.with_values(to_labels(mask.values)) for mask in masks)
    parts = {}
    for name, part in data._parts.items():
        full = np.fromiter(remaining, object, len(part))
        labels = np.array([resized(mask.pixels(), data.shape) for mask in full])
        parts[name] = replace(part, labels=labels, full_masks=full)
    return replace(data, **parts, classes=classes, mask_values=reading.mask_values)  # type: ignore[arg-type]


def cut(parts: dict[str, Part], classes: Names, task: str) -> Dataset:
    """A data set of these parts. If none is for testing, a fifth of the training part is."""
    train = parts["train"]
    test = parts.get("test")
    if test is None:
        train, test = map(train.take, split(train.labels, len(train) // 5))
    return Dataset(
        train, test, classes, held_out="test" not in parts, val=parts.get("val"), task=task
    )


def list_bytes(data: Dataset) -> bytes:
    """The data's pictures as a CSV file, which `load` takes back as its `labels`."""
    task = TASKS[data.task]
    if not data._labels:
        raise InputError("only a data set of picture files has a list")
    rows = [["file", *(data.columns if data.columns and data.columns[1:] else ["label"]), "part"]]
    for name, part in data._parts.items():
        rows += [[file, *task.cells(data._labels[file]), name] for file in part.files or []]
    return csv_bytes([*map(literal, row)] for row in rows)


def split(labels: Array, count: int) -> tuple[Array, Array]:
    """The indices of the rest, and of about `count` examples that mirror the classes' shares.

    A class with two examples or more is on both sides. The choice never varies, so that runs
    with different seeds are judged on the same examples.
    """
    priority = _priorities(labels, first=1)
    count = np.clip(count, np.sum(priority == 0), np.sum(priority < 1))
    order = np.argsort(priority, kind="stable")
    return np.sort(order[count:]), np.sort(order[:count])


def _priorities(labels: Array, *, first: int) -> Array:
    """Numbers by which to sort, so that any first stretch of the examples is stratified.

    Each class is spread at random over 0..1, with its `first` few at 0 and its last at 1.
    """
    groups = _groups(labels)
    rng, priority = np.random.default_rng(0), np.empty(len(labels))
    for group in np.unique(groups):
        members = rng.permutation(np.flatnonzero(groups == group))
        priority[members] = (np.arange(len(members)) + 0.5) / len(members)
        priority[members[-1]] = 1
        priority[members[: min(first, len(members) - 1)]] = 0
    return priority


def _groups(labels: Array) -> Array:
    """Only classes, one for each example, are stratified."""
    are_classes = labels.dtype.kind != "f" and labels.size == len(labels)
    return labels if are_classes else np.zeros(len(labels))


def _examples(part: Part) -> Array:
    x, y = part.images, part.labels
    if x.ndim not in (2, 3, 4) or x.dtype.kind not in "biuf" or not x.size:
        raise InputError(
            "expected numbers of shape (N, H, W, C), (N, H, W) or (N, features), "
            f"found {x.dtype} of shape {x.shape}"
        )
    if y.shape[:1] != x.shape[:1]:
        raise InputError(f"expected {len(x)} labels, one for each example, found shape {y.shape}")
    if x.ndim > 2 and x.dtype.kind in "iu" and x.min() >= 0 and x.max() <= 255:
        x = x.astype(np.uint8, copy=False)
    return x[..., None] if x.ndim == 3 else x
