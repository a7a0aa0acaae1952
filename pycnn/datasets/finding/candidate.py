"""A candidate is one way to read a folder: a list of images, each with a label and a split."""

from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import median_high
from typing import Any, Self

from pycnn.datasets import names
from pycnn.datasets.imagetable import Row
from pycnn.datasets.reading import Choice, LoadOptions
from pycnn.datasets.tree import File
from pycnn.tasks.base import Label


@dataclass(eq=False)
class Candidate:
    """Loading with its `options` gives these rows, and asks nothing."""

    layout: str  # "masks", "table", "folders" or "file names"
    rows: list[Row]
    options: LoadOptions
    doubt: str | None = None  # a reason to ask that only its own layout can see
    columns: tuple[str, ...] = ("label",)
    suspects: tuple[str, ...] = ()  # class folders that are splits, or hold another class's name
    extras: tuple[File | None, ...] = ()  # the images in a table's other columns
    skipped: dict[str, str] = field(default_factory=dict)  # each file left out, and why

    @cached_property
    def labels(self) -> dict[File, Label]:
        """Each image's label."""
        return {row.file: row.label for row in self.rows}

    @cached_property
    def counts(self) -> Counter[str]:
        """How many images each class has. Empty for other tasks."""
        rows = self.rows if self.options.task in (None, "classes") else []
        return Counter(name for row in rows for name in row.label)

    @property
    def is_by_name(self) -> bool:
        """Whether its labels are the names of folders or files."""
        return self.layout in ("folders", "file names")

    def holds_two_thirds(self, images: set[File]) -> bool:
        """Whether it labels twice as many images as it leaves of these."""
        return len(self.rows) >= 2 * len(images.difference(self.labels, self.extras))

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
        """Whether it labels the same images otherwise. Names only need to group them alike."""
        pairs = self._label_pairs(chosen)
        if not (self.is_by_name or chosen.is_by_name):
            return any(mine != theirs for mine, theirs in pairs)
        if self.is_by_name and not (self.counts and self.is_plausible):
            return False
        if self.layout == "file names" != chosen.layout:  # file names are weak evidence
            return chosen.layout == "folders" and 3 * len(self.rows) >= 2 * len(chosen.rows)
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
        """What it holds, in words, and the options that load it."""
        options = replace(self.options, **changes)
        kept = [f"{name} {n:,}" for name, n in self.counts.items() if name not in options.ignore]
        classes = f"{len(kept):,} classes: {', '.join(kept)}"[:90]
        return Choice(
            classes if kept else f"{len(self.rows):,} images with {options.task}", options
        )
