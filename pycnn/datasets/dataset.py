"""What loading gives: a `Dataset`, with a `Part` for each of its splits."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pycnn.datasets.context import LoadContext, LoadOptions, Several
from pycnn.support import Array, Shape, format_table, require_whole, visible
from pycnn.tasks import TASKS, Label, MaskValues, Names

NO_HASHES = np.zeros(0, np.uint64)


@dataclass(frozen=True, eq=False)
class Part:
    """One split: `images` (N, H, W, C) or features (N, F), and their N `labels`."""

    images: Array
    labels: Array  # class numbers, or float targets
    files: list[str] | None = None  # each image's path within the data; None for arrays
    full_masks: Array | None = None  # the masks at their own size, as RunLengths, for scoring
    hashes: Array | None = None  # of each example's file, or of its row in an array
    groups: Array | None = None  # a number that related examples share; see copies.py
    blocks: Array | None = None  # the same for neighbours too, where pycnn makes the splits
    folds: Array | None = None  # in which fold of a cross-validation each example is tested
    is_validation: Array | None = None  # which examples a run holds out, once it has chosen them

    def __len__(self) -> int:
        return len(self.labels)

    def __repr__(self) -> str:
        return f"<Part: {len(self):,} examples of shape {self.images.shape[1:]}>"

    def take(self, indices: Array) -> "Part":
        """A copy of some of the examples."""
        files = np.array(self.files, object)[indices].tolist() if self.files else None
        return Part(**{name: a[indices] for name, a in self._arrays.items()}, files=files)

    @property
    def _arrays(self) -> dict[str, Any]:
        return {name: a for name, a in vars(self).items() if isinstance(a, np.ndarray)}

    @property
    def ground_truth(self) -> Array:
        """The labels that predictions are scored against."""
        return self.labels if self.full_masks is None else self.full_masks


@dataclass(frozen=True, eq=False)
class Dataset:
    """A split to train on, a split to test on, and the names of the classes."""

    train: Part
    test: Part
    classes: Names  # None where the targets are floats
    notes: list[str] = field(default_factory=list)  # what loading had to assume
    skipped: dict[str, str] = field(default_factory=dict)  # each file left out, and why
    held_out: bool = False  # true if the source has no test split, so that pycnn holds one out
    preparation: str = "resize"  # how the images were brought to their size
    pixel_max: int = 255  # the number that stood for white in the files
    val: Part | None = None  # the source's own validation split
    task: str = "classes"  # what the labels are; or "numbers", "tags", "masks" or "pictures"
    columns: Names = None  # what the table calls the numbers
    pixel_min: int = 0  # the number that stood for black
    mask_values: MaskValues = field(default_factory=dict)  # the class of each value in the masks
    split: str = "blocks"  # or "random", whose scores include whatever leaks within the data
    _labels: dict[str, Label] = field(default_factory=dict)  # each file's label, as text
    _group_ids: dict[str, str] = field(default_factory=dict)  # each file's, such as a patient's id
    _table: str | None = None  # the name of the table of labels
    # The hash and the group of every example that was read, even if it was then left out.
    _group_index: tuple[Array, Array] = (NO_HASHES, NO_HASHES)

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
        split: str = "blocks",
    ) -> "Dataset":
        """Labels are words, whole numbers (indices into `classes`, if given) or float targets.

        For the `task` "tags" they are (N, tags) of 0 and 1, for "masks" (N, H, W) of whole numbers,
        and for "pictures" (N, H, W, C). Without test arrays, a fifth becomes the test split.
        `ignore` is the value of unlabelled pixels in masks, and `split` is as for `load`.

        >>> data = Dataset.from_arrays(np.zeros((10, 8, 8), np.uint8), ["dog", "cat"] * 5)
        >>> data.classes, data.shape, len(data.train), len(data.test)
        (['cat', 'dog'], (8, 8, 1), 8, 2)
        """
        from pycnn.datasets.arrays import from_parts

        parts = {"train": Part(np.asarray(images), np.asarray(labels))}
        if test_images is not None or test_labels is not None:
            parts["test"] = Part(np.asarray(test_images), np.asarray(test_labels))
        names = None if classes is None else list(map(str, classes))
        context = LoadContext(options=LoadOptions(ignore=ignore), split=split)  # type: ignore[arg-type]
        return from_parts(parts, names, task, context)

    @property
    def _parts(self) -> dict[str, Part]:
        """Each split that it has, by name."""
        val = {"val": self.val} if self.val else {}
        return {"train": self.train, **val, "test": self.test}

    @property
    def shape(self) -> Shape:
        """The shape of one example."""
        return self.train.images.shape[1:]

    def __repr__(self) -> str:
        targets = "float targets"
        if self.classes:
            kind = self.task.replace("masks", "classes in masks")
            more = ", ..." if self.classes[10:] else ""
            targets = visible(f"{len(self.classes):,} {kind}: {', '.join(self.classes[:10])}{more}")
        val = f", {len(self.val):,} to validate" if self.val else ""
        counts = f"{len(self.train):,} to train{val} and {len(self.test):,} to test"
        return f"<Dataset: {counts}, of shape {self.shape}; {targets}>"

    def summary(self) -> str:
        """A table with a column for each split: what its labels are, and how many examples."""
        return f"{format_table(self._summary_rows())}\nshape: {self.shape}"

    def _summary_rows(self) -> list[tuple[str, ...]]:
        task = TASKS[self.task]
        names = self.classes or self.columns or []
        parts = self._parts
        columns = [task.statistics(part.labels, len(names)) for part in parts.values()]
        counts = [f"{len(part):,}" for part in parts.values()]
        return [(task.unit, *parts), *zip(names, *columns, strict=False), ("all", *counts)]

    def limit(self, count: int) -> "Dataset":
        """The same data with a stratified `count` of the training examples, at most."""
        classes = classes_of(self.train.labels)
        require_whole("limit", count, least=2 * len(np.unique(classes)))
        if count >= len(classes):
            return self
        order = priorities(classes, first=2).argsort(kind="stable")
        sample = self.train.take(np.sort(order[:count]))
        return replace(self, train=replace(sample, is_validation=None))  # that is chosen anew

    def relatives(self, hashes: Array) -> Array:
        """These hashes, and those of every example that is in a group with one of them."""
        all_hashes, groups = self._group_index
        their_groups = groups[np.isin(all_hashes, hashes)]
        return np.union1d(hashes, all_hashes[np.isin(groups, their_groups)])

    def related_to(self, hashes: Array, part: Part) -> Array:
        """For each example of one split, whether it is among the `relatives` of these hashes."""
        if part.hashes is None:
            return np.zeros(len(part), bool)
        return np.isin(part.hashes, self.relatives(hashes))

    def fingerprint(self) -> str:
        """A hash that changes if any pixel, label or class name does."""
        digest = hashlib.sha256(repr((self.classes, self.shape)).encode())
        for part in (self.train, self.test):
            digest.update(part.images.ravel().data)
            digest.update(part.labels.ravel().data)
        return digest.hexdigest()


def classes_of(labels: Array) -> Array:
    """The labels if they are classes, one for each example. Other labels all count as class 0."""
    are_classes = labels.dtype.kind != "f" and labels.size == len(labels)
    return labels.ravel() if are_classes else np.zeros(len(labels), int)


def priorities(classes: Array, first: int) -> Array:
    """A number for each example, such that those with the lowest numbers are a stratified sample.

    Each class is shuffled and spaced evenly over 0..1. Its `first` few examples get 0, so that
    every sample has them, and its last gets 1, so that every sample leaves one.
    """
    rng = np.random.default_rng(0)
    priority = np.empty(len(classes))
    for each in np.unique(classes):
        members = rng.permutation(np.flatnonzero(classes == each))
        priority[members] = (np.arange(len(members)) + 0.5) / len(members)
        priority[members[:first]] = 0
        priority[members[-1]] = 1
    return priority
