"""Reading a table that names images: which file each cell means, and the row's label and split."""

import filecmp
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from pycnn.datasets import names
from pycnn.datasets.reading import LoadContext
from pycnn.datasets.table import NEEDS_MASKS, IrrelevantTableError, Table, is_table
from pycnn.datasets.tree import File, Folder, Given, look
from pycnn.support import InputError, reported
from pycnn.tasks import Label

# What tables leave out of a name or add to it: Label Studio's prefix, zeros, and the suffix.
NAME = re.compile(rf"(?s)^(?:[0-9a-f]{{8}}-)?(?:0+(?=\d))?(.*?)(?:\.0|{names.IMAGE_SUFFIX})?\Z")
# Bare numbers name images only under such a header, or under none. Epochs do not.
IMAGE_HEADER = re.compile(r"(?<!w)id|im[ag]|file|name|path|frame|photo|pic|^\d+$")


class Row(NamedTuple):
    """One image of a data set. If its label is a mask, `mask` is that file."""

    file: File
    label: Label
    split: str
    mask: File | None = None
    line: str = ""  # of the table that it comes from, for messages


@dataclass
class Index:
    """The images in a folder, by their paths and by the last one, two or three names of those."""

    top: Folder
    masks: set[File]
    reading: LoadContext

    @cached_property
    def files(self) -> dict[object, list[File]]:
        files = defaultdict[object, list[File]](list)
        for file in self.top.all_images:
            key = _key(str(file))
            for each in {posixpath.normpath(str(file)), key[-1:], key[-2:], key[-3:]}:
                files[each].append(file)
        return files

    def named(self, cell: str, depth: int = 1) -> list[File]:
        """The images whose paths end as the cell does."""
        return self.files.get(_key(cell)[-depth:], [])

    def at(self, cell: str, table: File) -> list[File]:
        """The image at this path from the table or the data. The user's own table may lead out."""
        paths = [posixpath.normpath(posixpath.join(s, cell)) for s in (table.folder, self.top.path)]
        found = [file for path in paths for file in self.files.get(path, [])]
        if not found and self.reading.options.labels and names.is_image(cell):
            outside = [look(Path(path).resolve(), self.reading) for path in paths]
            found = [file for file in outside if isinstance(file, File)]
        return found[:1]


class ImageTable(Table):
    """A table that names images. Its `image_column` is the first that names many of them."""

    file: File

    def __init__(self, file: File, index: Index) -> None:
        super().__init__(file, LoadContext(), index.named)
        self.index = index
        self.split = names.split_at(str(file).removeprefix(index.top.path))
        self.lines = list(islice(self.rows, 10**6 // len(self.header)))
        counts = [self._count_images(column) for column in range(len(self.header))]
        likely = [column for column, count in enumerate(counts) if count > max(counts) / 2]
        if not likely:
            raise IrrelevantTableError(f"{file} needs a column that names these images")
        self.image_column = max(likely, key=self.has_paths)
        self.lines += self.rows

    def has_paths(self, column: int) -> bool:
        """Whether a column's cells end as the names of images do."""
        return any(map(names.is_image, self.cells(column)[:20]))

    def _count_images(self, column: int) -> int:
        header = self.names[column]
        if names.mask_words(header) or (
            self.has_numbers(column) and not IMAGE_HEADER.search(header)
        ):
            return 0
        index = self.index
        found = (index.named(c) or index.at(c, self.file) for c in set(self.cells(column)[:5000]))
        return sum(not index.masks.issuperset(files) for files in found)

    def examples(
        self, columns: Sequence[str], task: str | None, skipped: dict[str, str]
    ) -> Iterator[Row]:
        """Each row, with its cells in these columns as its label. A missing column is empty."""
        own = [self.find(name) if name.lower() in self.names else None for name in columns]
        labels = self.labels(own, task)
        if task == "tags" and all(
            label and label[0] in self.index.reading.classes for label in labels
        ):
            labels = [label and (f"{label[0]}|",) for label in labels]  # a known tag is not split
        masks = self.match(own[0]) if task == "masks" and own[0] is not None else None
        for i, (image, split) in enumerate(self.images):
            line = self.where(i)
            cells = self.lines[i][1]
            if self.has_header and "".join(cells[len(self.header) :]).strip():
                raise InputError(f"{line}: expected {len(self.header)} cells, found {len(cells)}")
            mask = masks[i] if masks else None
            label = labels[i] if task != "masks" else mask and (str(mask),)
            if self.is_list and not cells[0]:  # a class that the run's limit left without images
                continue
            if not image:
                skipped[self.cell(cells, self.image_column) or line] = f"missing, though in {line}"
            elif not split:
                skipped[str(image)] = f"not for train, val or test, by {line}"
            elif not label:
                skipped[str(image)] = f"without a label in {line}"
            else:
                yield Row(image, label, split, mask, line)

    @cached_property
    def images(self) -> list[tuple[File | None, str | None]]:
        """Each row's image, and its split: by a column, or else by the image's folder."""
        files = self.match(self.image_column)
        by_folder = [
            self.index.top.split_of(file) if file and not self.split else "train" for file in files
        ]
        return list(zip(files, self.splits or by_folder, strict=True))

    def other_images(self) -> tuple[File | None, ...]:
        """Those in its other columns of paths."""
        columns = filter(self.has_paths, self.others(self.image_column))
        return tuple(chain(*map(self.match, columns)))

    def match(self, column: int) -> list[File | None]:
        """The image that each cell of a column names, or None if it is missing."""
        index = self.index
        cells = self.cells(column)
        counts = [sum(bool(index.named(cell, depth)) for cell in cells) for depth in (1, 2, 3)]
        depth = sum(2 * count >= counts[0] for count in counts)  # the deepest that fits most cells
        matches = [index.at(cell, self.file) or index.named(cell, depth) for cell in cells]

        # If its own split's folder has images of this table, a bare name means none in another's.
        homes = [set(map(index.top.split_of, files)) for files in matches]
        used = set[str]().union(*homes)
        usual = self.split or ("train" if max(map(len, homes)) > 1 else None)
        sure = {files[0].folder for files in matches if len(files) == 1}
        found = []
        for row, files in enumerate(matches):
            split = self.splits[row] if self.splits else usual
            if split in used and "/" not in cells[row]:
                files = [file for file in files if index.top.split_of(file) == split]
            found.append(
                self._best(files, row, column, sure) if files[1:] else next(iter(files), None)
            )
        return found

    def _best(self, files: list[File], row: int, column: int, sure: set[str]) -> File:
        """Of several namesakes, the one to which the table's place or the row's cells point.

        Failing that, the one in a folder that other rows are `sure` to mean.
        """
        cells = self.lines[row][1]

        def fit(file: File) -> tuple[bool, ...]:
            return (
                (file in self.index.masks) == (column != self.image_column),
                file.folder.startswith(self.file.folder),
                posixpath.basename(file.folder[:-1]) in cells,
                cells[column].endswith((file.name, file.stem)),
                file.folder in sure,
            )

        first, second, *_ = sorted(files, key=fit, reverse=True)
        if fit(first) == fit(second) and not filecmp.cmp(first, second):
            raise InputError(
                f"{self.where(row)}: {cells[column]!r} could be {first} or {second}; "
                f"name the folder that you mean as the data, with --labels {self.file}"
            )
        return first


Family = dict[str, ImageTable]  # a table to train on, and those of its other splits


def open_tables(
    top: Folder, given: Given, masks: set[File], reading: LoadContext
) -> tuple[list[Family], list[str]]:
    """The tables that name images, that of --labels first; and why any file cannot be read."""
    index = Index(top, masks, reading)
    named = {flag: ImageTable(f, index) for flag, f in given.items() if isinstance(f, File)}
    source = named.pop("labels", None)
    files = [file for file in top.all_files if file not in given.values()]
    if source and source.is_list:
        files = []
    unreadable = [
        f"{file} is a spreadsheet; save it as 'CSV UTF-8'"
        for file in files
        if file.suffix in (".xlsx", ".xls", ".ods")
    ]
    stems = {file.stem for file in top.all_images}
    notes = {f for f in files if f.stem in stems and f.suffix in (".txt", ".xml", ".json")}
    if len(notes) > 10:
        files = [file for file in files if file not in notes]
        unreadable.append(f"{min(notes)} annotates one image; {NEEDS_MASKS}")
    tables = []
    for file in filter(is_table, files):
        with reported(unreadable.append), suppress(IrrelevantTableError):
            tables.append(ImageTable(file, index))

    # Tables go together if their paths differ only by words such as train and test.
    groups = defaultdict[object, list[ImageTable]](list)
    for table in tables:
        path = str(table.file)
        groups[names.subject(path), *re.findall(r"\d+", path)].append(table)
    families = [{"train": source} | named] if source else []
    for group in groups.values():
        splits = {table.split: table for table in group[::-1] if table.split}
        for table in group:
            if table.split == "train":
                own = {"train": table}  # first, so that an image in two splits is held out
                families.append(own | splits | own | named)
            elif not table.split or "train" not in splits:
                families.append({"train": table} | named)
    return families, unreadable[:5]


def splits_in(family: Family) -> dict[File | None, str]:
    """The split of each image that these tables name."""
    found: dict[File | None, str] = {}
    for name, table in family.items():
        with suppress(InputError):  # about namesakes, which `examples` reports
            found |= {f: split if name == "train" else name for f, split in table.images if split}
    return found


def _key(path: str) -> tuple[str, ...]:
    *folders, name = re.split(r"[/\\]", names.composed(path).casefold())
    return *folders, NAME.sub(r"\1", name)
