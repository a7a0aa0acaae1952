"""A candidate is one way to read a folder: a list of images, each with a label and a split."""

import re
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import median_high
from textwrap import shorten
from typing import Any, Self

from pycnn.datasets import names
from pycnn.datasets.imagetable import Row
from pycnn.datasets.reading import Choice, LoadOptions
from pycnn.datasets.table import LABEL_NAMES
from pycnn.datasets.tree import File
from pycnn.tasks import TASKS, Label


@dataclass(eq=False)
class Candidate:
    """Loading with its `options` gives these rows, and asks nothing."""

    layout: str  # "masks", "table", "folders" or "file names"
    rows: list[Row]
    options: LoadOptions
    doubt: str | None = None  # a reason to ask that only its own layout can see
    columns: tuple[str, ...] = ("",)  # the names of the table's columns that hold the label
    suspects: tuple[str, ...] = ()  # class folders that are splits, or hold another class's name
    extras: tuple[File | None, ...] = ()  # the images in a table's other columns
    skipped: dict[str, str] = field(default_factory=dict)  # each file left out, and why
    group_ids: dict[File, str] = field(default_factory=dict)  # such as each image's patient

    @cached_property
    def labels(self) -> dict[File, Label]:
        """Each image's label."""
        return {row.file: row.label for row in self.rows}

    @cached_property
    def counts(self) -> Counter[str]:
        """How many images each class has that is not ignored. Empty for other tasks."""
        rows = self.rows if self.options.task in (None, "classes") else []
        return Counter(
            name for row in rows for name in row.label if name not in self.options.ignore
        )

    @property
    def is_by_name(self) -> bool:
        """Whether its labels are the names of folders or files."""
        return self.layout in ("folders", "file names")

    def holds_two_thirds(self, images: set[File]) -> bool:
        """Whether it labels twice as many images as it leaves of these."""
        return len(self.rows) >= 2 * len(images.difference(self.labels, self.extras))

    # From the text of cells or names to the labels of a task.

    def for_each_task(self) -> list[Self]:
        """One for the task that is given, or else one for each task that the labels look like."""
        if self.options.task:
            return [self._parsed(self.options.task)]
        classes = self._parsed("classes")
        return [classes if t == "classes" else self._parsed(t) for t in classes._likely_tasks()]

    def _parsed(self, task: str) -> Self:
        """The cells of all splits are read together, so that they have one encoding."""
        texts = [row.label for row in self.rows]
        labels = TASKS[task].labels_in(self.columns, texts, lambda i: self.rows[i].line)
        rows: dict[File, Row] = {}
        for row, label in zip(self.rows, labels, strict=True):
            if row.file in rows and rows[row.file].label != label:
                label = rows[row.file].label + label  # of an image in several rows
            rows[row.file] = row if label is row.label else row._replace(label=label)
        return replace(self, rows=[*rows.values()], options=replace(self.options, task=task))

    def _likely_tasks(self) -> list[str]:
        """The tasks that its classes look like, the likeliest first."""
        text = "".join(self.counts)
        sizes = [len(row.label) for row in self.rows]
        if self.layout == "table" and sizes:
            if "|" in text or median_high(sizes) > 1:
                return ["tags"]
            words = set[str]().union(*TASKS["tags"].labels_in([""], [*zip(self.counts)], str))
            if len(words) < len(self.counts) or sizes.count(1) < 0.9 * len(sizes) - 1:
                return ["tags", "classes"]
        is_called_a_class = self.layout == "folders" or self.columns[0].lower() in LABEL_NAMES
        is_varied = re.search("[.,]", text) or (len(self.counts) > 15 and not is_called_a_class)
        if is_varied and re.fullmatch(r"[-+\d.,e]*\d", text):
            return ["numbers", "classes"]
        return ["classes"]

    # What speaks against its classes.

    @cached_property
    def odd_classes(self) -> list[str]:
        """The suspects, names like fold2 or IMG, and under 5 images where most classes have 50."""
        least = 5 if median_high(self.counts.values() or [0]) >= 50 else 0
        return [
            name
            for name, count in self.counts.items()
            if name in self.suspects or names.is_generic(name) or count < least
        ]

    @property
    def is_sparse(self) -> bool:
        """Whether most classes have only one or two images."""
        return median_high(self.counts.values() or [3]) < 3

    @property
    def is_plausible(self) -> bool:
        """Any folder has some names. Classes need two that are not odd, and must not be sparse."""
        sound = len(self.counts) - len(self.odd_classes)
        return not self.counts or (sound > 1 and not self.is_sparse)

    @property
    def is_wrapper(self) -> bool:
        """Whether its folders only hold the data, as train/ and test/ or data/ and figures/ do."""
        if self.layout != "folders" or self.is_plausible:
            return False
        return bool(self.suspects) or 10 * max(self.counts.values()) >= 9 * len(self.rows)

    # How it compares with another candidate.

    def disputes(self, chosen: Self) -> bool:
        """Whether it gives the same images other labels."""
        pairs = self._label_pairs(chosen)
        if not (self.is_by_name or chosen.is_by_name):  # tables and masks must agree exactly
            return any(mine != theirs for mine, theirs in pairs)
        if self.is_by_name and not (self.counts and self.is_plausible):
            return False
        if self.layout == "file names" and chosen.layout != "file names":
            # Weak evidence, which counts only against folders, and only for most of their images.
            return chosen.layout == "folders" and 3 * len(self.rows) >= 2 * len(chosen.rows)
        # Names only need to group the images alike. One name for all of them is no dispute.
        return len(dict(pairs)) > 1 and not self._groups_like(chosen)

    def can_stand_for(self, table: Self) -> bool:
        """Whether its names of folders or files say all that a table says."""
        has_all = self.labels.keys() >= table.labels.keys()
        return self.is_by_name and has_all and not self.odd_classes and self._groups_like(table)

    def same_classes(self, others: list[Self]) -> list[Self]:
        """Those that give its classes to other images."""
        alike = [each for each in others if set() < each.counts.keys() <= self.counts.keys()]
        return [each for each in alike if not self._label_pairs(each)]

    def count_shared(self, other: Self) -> int:
        """How many images of the other are of its own classes."""
        return sum(other.counts[name] for name in self.counts)

    def _label_pairs(self, other: Self) -> set[tuple[Label, Label]]:
        return {(self.labels[f], other.labels[f]) for f in self.labels.keys() & other.labels.keys()}

    def _groups_like(self, other: Self) -> bool:
        pairs = self._label_pairs(other)
        return all(len(set(side)) == len(pairs) for side in zip(*pairs, strict=True))

    def choice(self, **changes: Any) -> Choice:
        """What it holds with these other options, in words, and the options that load it."""
        new = replace(self, options=replace(self.options, **changes))
        counts = ", ".join(f"{name} {count:,}" for name, count in new.counts.items())
        gives = (
            f"{len(new.counts):,} classes: {counts}"
            if counts
            else f"{len(new.rows):,} images with {self.options.task}"
        )
        return Choice(shorten(gives, 90), new.options)
