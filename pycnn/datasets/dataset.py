"""Examples with their labels, and fair ways to divide them."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pycnn.datasets.groups import NO_HASHES, Pair, connect, hash_of, pairs_with_same
from pycnn.datasets.reading import LoadContext, LoadOptions, Several
from pycnn.datasets.splitting import SPLITS, at_random, classes_of, in_blocks, priorities
from pycnn.datasets.table import literal
from pycnn.support import (
    Array,
    InputError,
    RunLengths,
    Shape,
    csv_bytes,
    format_table,
    natural_order,
    require_one_of,
    require_whole,
    visible,
    warn,
)
from pycnn.tasks import TASKS, Label, Names, resized
from pycnn.tasks.maskvalues import MaskValues, meanings, numbered


@dataclass(frozen=True, eq=False)
class Part:
    """`images` (N, H, W, C) or features (N, F), and N `labels`: class numbers, or float targets."""

    images: Array
    labels: Array
    files: list[str] | None = None  # each image's path within the data; None for arrays
    full_masks: Array | None = None  # the masks at their own size, as RunLengths, for scoring
    hashes: Array | None = None  # of each example's file, or of its row in an array
    groups: Array | None = None  # a number that related examples share; see groups.py
    is_validation: Array | None = None  # which examples a run holds out, once it has chosen them

    def __len__(self) -> int:
        return len(self.labels)

    def __repr__(self) -> str:
        return f"<Part: {len(self):,} examples of shape {self.images.shape[1:]}>"

    def take(self, indices: Array) -> "Part":
        """A copy of some of the examples."""
        files = self.files and np.array(self.files, object)[indices].tolist()
        return Part(**{name: a[indices] for name, a in self._arrays.items()}, files=files)

    def held_out(self, count: int) -> Array:
        """For each example, whether it is among about `count` to hold out."""
        if self.groups is None:
            return at_random(self.labels, count)
        return in_blocks(self.labels, self.groups, count)

    @property
    def _arrays(self) -> dict[str, Any]:
        return {name: a for name, a in vars(self).items() if isinstance(a, np.ndarray)}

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
    held_out: bool = False  # whether the test split was cut from the training data
    preparation: str = "resize"  # how its images were brought to their size
    pixel_max: int = 255  # the number that stood for white in its files
    val: Part | None = None  # the source's own validation split
    task: str = "classes"  # what the labels are; or "numbers", "tags", "masks" or "pictures"
    columns: list[str] | None = None  # what the table calls the numbers
    pixel_min: int = 0  # the number that stood for black
    mask_values: MaskValues = field(default_factory=dict)  # the class of each value in its masks
    split: str = "blocks"  # or "random", whose scores include whatever leaks within the data
    _labels: dict[str, Label] = field(default_factory=dict)  # each file's, as text
    _group_ids: dict[str, str] = field(default_factory=dict)  # each file's, if a table gave them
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
        parts = {"train": Part(np.asarray(images), np.asarray(labels))}
        if test_images is not None or test_labels is not None:
            parts["test"] = Part(np.asarray(test_images), np.asarray(test_labels))
        names = None if classes is None else [*map(str, classes)]
        reading = LoadContext(options=LoadOptions(ignore=ignore), split=split)  # type: ignore[arg-type]
        return from_parts(parts, names, task, reading)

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
        columns = [task.statistics(part.labels, len(names)) for part in parts.values()]
        rows = [[task.unit, *parts], *map(list, zip(names, *columns, strict=False))]
        rows.append(["all", *(f"{len(part):,}" for part in parts.values())])
        return f"{format_table(rows)}\nshape: {self.shape}"

    def limit(self, count: int) -> "Dataset":
        """The same data with a stratified `count` of the training examples, at most."""
        require_whole("limit", count, least=2 * len(np.unique(classes_of(self.train.labels))))
        if count >= len(self.train):
            return self
        order = np.argsort(priorities(self.train.labels, first=2), kind="stable")
        return replace(self, train=self.train.take(np.sort(order[:count])))

    def relatives(self, hashes: Array) -> Array:
        """These hashes, and those of every example that is in a group with one of them."""
        every, groups = self._group_index
        return np.union1d(hashes, every[np.isin(groups, groups[np.isin(every, hashes)])])

    def related_to(self, hashes: Array, part: Part) -> Array:
        """For each example of one of its splits, whether it is among the `relatives`."""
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


def from_parts(
    parts: dict[str, Part], classes: Names, task: str | None, reading: LoadContext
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
    for name, x, y in zip(parts, images, labels, strict=True):
        hashes = np.array([hash_of(row.tobytes()) for row in x], np.uint64)
        parts[name] = Part(x, y, hashes=hashes)
    data = cut(parts, classes, task, reading)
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


def with_masks(data: Dataset, masks: list[RunLengths], reading: LoadContext) -> Dataset:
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


def cut(
    parts: dict[str, Part],
    classes: Names,
    task: str,
    reading: LoadContext,
    copies: Sequence[Pair] = (),
    related: Sequence[Pair] = (),
) -> Dataset:
    """A data set of these splits. If none is for testing, a fifth of the training split is.

    The pairs of near `copies` and of otherwise `related` examples count through all the splits.
    Data that a trained net is to be scored on is not cut.
    """
    require_one_of("split", reading.split, SPLITS)
    train = parts["train"]
    hashes = np.concatenate([part._arrays["hashes"] for part in parts.values()])
    index = NO_HASHES, NO_HASHES
    # If each class is one example, repeated, no split can help: the score is a training score.
    if reading.split != "random" and len(set(hashes)) > len(set(classes_of(train.labels))):
        files = [file for part in parts.values() for file in part.files or []]
        place_of = {file: place for place, file in enumerate(natural_order(files))}
        places = [place_of[file] for file in files] or range(len(hashes))
        copies = [*copies, *pairs_with_same(hashes.tolist())]
        groups = connect([*copies, *related], places)
        index = hashes, groups
        train = replace(train, groups=groups[: len(train)])
        if not reading.classes:
            train = _without_leaks(train, connect(copies, places), reading.notes)

    test = parts.get("test", train)
    if "test" not in parts and not reading.classes:
        is_test = train.held_out(len(train) // 5)
        test = train.take(is_test)
        train = train.take(~is_test)
    return Dataset(
        train,
        test,
        classes,
        reading.notes,
        held_out="test" not in parts,
        val=parts.get("val"),
        task=task,
        split=reading.split,
        _group_index=index,
    )


def _without_leaks(train: Part, originals: Array, notes: list[str]) -> Part:
    """The training split, less its copies of the source's own held-out examples.

    `originals` has a number that copies share, for the training examples and then for the others.
    If none would be left, all stay, and the scores leave out their copies instead.
    """
    is_leak = np.isin(originals[: len(train)], originals[len(train) :])
    if is_leak.all() or not is_leak.any():
        return train
    notes.append(
        f"{is_leak.sum():,} of the {len(train):,} training examples are left out, "
        "as copies of validation or test examples"
    )
    if is_leak.mean() > 0.1:
        warn("over a tenth of the training split is copies of held-out examples, and is left out")
    return train.take(~is_leak)


def files_csv(data: Dataset) -> bytes:
    """The data's images as a CSV file, which `load` takes back as its `labels`."""
    task = TASKS[data.task]
    if not data._labels:
        raise InputError("only a data set of image files has a list")
    columns = data.columns if data.columns and data.columns[1:] else ["label"]
    rows = [["file", *columns, "group_id", "part"]]
    for name, part in data._parts.items():
        for file in part.files or []:
            rows.append(
                [file, *task.cells(data._labels[file]), data._group_ids.get(file, ""), name]
            )
    if not data._group_ids:
        rows = [[*cells, name] for *cells, _, name in rows]
    return csv_bytes([*map(literal, row)] for row in rows)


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
