"""A labelling is one way to read a folder: a list of images, each with a label and a split."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import median_high
from typing import NamedTuple, Self

from pycnn.datasets.context import LoadOptions
from pycnn.datasets.keywords import is_generic
from pycnn.datasets.listing import File
from pycnn.datasets.table import LABEL_NAMES
from pycnn.tasks import TASKS, Label

ByImage = Mapping[File, object]  # such as each image's label, or its patient


class Row(NamedTuple):
    """One image of a data set. If its label is a mask, `mask` is that file."""

    file: File
    label: Label  # such as ("cat",)
    split: str  # "train", "val" or "test"
    mask: File | None = None
    line: str = ""  # of the table that it comes from, for messages


@dataclass(eq=False)
class Labelling:
    """One candidate way to label a folder's images. Loading with its `options` would choose it.

    A layout first makes a draft, whose labels are the texts of cells or names. `for_each_task`
    turns that into finished labellings.
    """

    layout: str  # "masks", "table", "folders" or "file names"
    rows: list[Row]
    options: LoadOptions
    doubt: str = ""  # a reason to ask that only its own layout can see
    columns: tuple[str, ...] = ("",)  # the names of the table's columns that hold the label
    suspects: tuple[str, ...] = ()  # class folders that are splits, or hold another class's name
    extras: tuple[File | None, ...] = ()  # the images in a table's other columns
    skipped: dict[str, str] = field(default_factory=dict)  # each file left out, and why
    group_ids: dict[File, str] = field(default_factory=dict)  # such as each image's patient

    def __post_init__(self) -> None:
        self.task = self.options.task or "classes"
        self.size = len(self.rows)
        self.is_by_name = self.layout in ("folders", "file names")

        # How many images each class has. Other tasks have no classes, so all of them are plausible.
        rows = self.rows if self.task == "classes" else []
        counts = self.counts = Counter(name for row in rows for name in row.label)
        for name in self.options.ignore:
            del counts[name]
        typical = median_high(counts.values() or [3])
        self.is_sparse = typical < 3  # most classes have only one or two images
        # The classes that are not sound: suspects, names like fold2 or IMG, and a README's figures.
        least = 5 if typical >= 50 else 0
        self.unsound = [
            name
            for name in counts
            if name in self.suspects or is_generic(name) or counts[name] < least
        ]
        has_two_sound = len(counts) - len(self.unsound) >= 2
        self.is_plausible = not counts or (has_two_sound and not self.is_sparse)

    @cached_property
    def labels(self) -> dict[File, Label]:
        """Each image's label."""
        return {row.file: row.label for row in self.rows}

    def holds_two_thirds(self, images: set[File]) -> bool:
        """Whether it labels twice as many images as it leaves out of these."""
        return self.size >= 2 * len(images.difference(self.labels, self.extras))

    # From the text of cells or names to the labels of a task.

    def for_each_task(self) -> list[Self]:
        """A labelling for the given task, or else one for each task that the labels look like."""
        if self.options.task:
            return [self._for_task(self.task)]
        classes = self._for_task("classes")
        names = classes.counts
        text = "".join(names)

        # Tags have a separator, or are several for an image, or share their words.
        sizes = [len(row.label) for row in classes.rows]
        if self.layout == "table" and sizes:
            if "|" in text or median_high(sizes) > 1:
                return [self._for_task("tags")]
            words = set[str]().union(*TASKS["tags"].labels_in([""], [*zip(names)], str))
            if len(words) < len(names) or sizes.count(1) < 0.9 * classes.size - 1:
                return [self._for_task("tags"), classes]

        # Numbers have decimals, or are many and are not called classes.
        is_called_a_class = self.layout == "folders" or self.columns[0].lower() in LABEL_NAMES
        is_varied = re.search("[.,]", text) or (len(names) > 15 and not is_called_a_class)
        if is_varied and re.fullmatch(r"[-+\d.,e]*\d", text):
            return [self._for_task("numbers"), classes]
        return [classes]

    def _for_task(self, task: str) -> Self:
        """The texts of all splits are read together, so that they have one encoding."""
        texts = [row.label for row in self.rows]
        labels = TASKS[task].labels_in(self.columns, texts, lambda i: self.rows[i].line)
        rows: dict[File, Row] = {}
        for row, label in zip(self.rows, labels, strict=True):
            earlier = rows.get(row.file)
            if earlier and earlier.label != label:  # an image in several rows gets all their labels
                label = earlier.label + label
            rows[row.file] = row if label is row.label else row._replace(label=label)
        return replace(self, rows=[*rows.values()], options=replace(self.options, task=task))

    # How it compares with another labelling.

    def disputes(self, other: Self) -> bool:
        """Whether it gives other labels to the images that both have."""
        pairs = _pairs(self.labels, other.labels)
        if not (self.is_by_name or other.is_by_name):  # tables and masks must agree exactly
            return any(mine != theirs for mine, theirs in pairs)
        if self.is_by_name and not (self.counts and self.is_plausible):
            return False
        if self.layout == "file names" and other.layout != "file names":
            # Weak evidence, which counts only against folders, and only for most of their images.
            return other.layout == "folders" and 3 * self.size >= 2 * other.size
        # Names only need to group the images alike. One name for all of them is no dispute.
        return len(dict(pairs)) > 1 and not self._groups_like(other)

    def can_stand_for(self, table: Self) -> bool:
        """Whether its names of folders or files say all that a table says."""
        has_all = self.labels.keys() >= table.labels.keys()
        return self.is_by_name and has_all and not self.unsound and self._groups_like(table)

    def _groups_like(self, other: Self) -> bool:
        """Whether images that share a label in one of the two also share one in the other."""
        return nests_in(self.labels, other.labels) and nests_in(other.labels, self.labels)

    def could_be_split_of(self, other: Self) -> bool:
        """Whether it gives some of the other's classes, and no more, to different images."""
        has_its_classes = set() < self.counts.keys() <= other.counts.keys()
        return has_its_classes and not _pairs(self.labels, other.labels)


def nests_in(fine: ByImage, coarse: ByImage) -> bool:
    """Whether images that agree in the first always agree in the second, as lesions in patients."""
    pairs = _pairs(fine, coarse)
    return len(dict(pairs)) == len(pairs)


def _pairs(a: ByImage, b: ByImage) -> set[tuple[object, object]]:
    """The pairs of values that the two give to the same images."""
    return {(a[file], b[file]) for file in a.keys() & b.keys()}
