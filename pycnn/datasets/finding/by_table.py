"""The layout in which a table names the images.

`open_tables` reads the tables, and works out which file each cell means. `of_columns` then gives
the labels. `with_listed_splits` and `group_ids` add splits and groups to a labelling of any layout.
"""

import filecmp
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from pathlib import Path

from pycnn.datasets import keywords
from pycnn.datasets.context import Choice, DoubtError, LoadContext, LoadOptions
from pycnn.datasets.finding.labelling import Labelling, Row, nests_in
from pycnn.datasets.listing import File, Folder, Given, look
from pycnn.datasets.table import GAPS, NEEDS_MASKS, IrrelevantTableError, Table, is_table
from pycnn.support import InputError, reported

# What tables leave out of a name or add to it: Label Studio's prefix, zeros, and the suffix.
NAME = re.compile(rf"(?s)^(?:[0-9a-f]{{8}}-)?(?:0+(?=\d))?(.*?)(?:\.0|{keywords.IMAGE_SUFFIX})?\Z")
# Bare numbers name images only under such a header, or under none. Epochs do not.
IMAGE_HEADER = re.compile(r"(?<!w)id|im[ag]|file|name|path|frame|photo|pic|^\d+$")
# Such as lesion_id, PatientNo and subjects; but not patient_age.
ID_HEADER = re.compile(r"\bid\b|^(patient|subject)s? ?(u?id|no|nr|num|number|name|code|ref|key)?$")


# Which file each cell means.


@dataclass
class Index:
    """The images in a folder, by their paths and by the last one, two or three names of those."""

    top: Folder
    masks: set[File]
    context: LoadContext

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
        if not found and self.context.options.labels and keywords.is_image(cell):
            outside = [look(Path(path).resolve(), self.context) for path in paths]
            found = [file for file in outside if isinstance(file, File)]
        return found[:1]


def _key(path: str) -> tuple[str, ...]:
    """The names along a path, without what may differ between a table and the disk."""
    *folders, name = re.split(r"[/\\]", keywords.composed(path).casefold())
    return *folders, NAME.sub(r"\1", name)


class ImageTable(Table):
    """A table that names images. Its `image_column` names many of them, by path if one does."""

    file: File

    def __init__(self, file: File, index: Index) -> None:
        super().__init__(file, LoadContext(), index.named)
        self.index = index
        # Its own split is that of the last name on its path that speaks of one.
        names = str(file).removeprefix(index.top.path).split("/")
        self.split = next(filter(None, map(keywords.split_in, reversed(names))), None)

        # Count the images that each column names. The first rows will do, since it may hold pixels.
        self.lines = list(islice(self.rows, 10**6 // len(self.header)))
        counts = []
        for column, name in enumerate(self.names):
            is_quantity = self.has_numbers(column) and not IMAGE_HEADER.search(name)
            cells = [] if is_quantity or keywords.mask_words(name) else self.cells(column)[:5000]
            matches = (index.named(cell) or index.at(cell, file) for cell in set(cells))
            counts.append(sum(not index.masks.issuperset(files) for files in matches))
        likely = [column for column, count in enumerate(counts) if count > max(counts) / 2]
        if not likely:
            raise IrrelevantTableError(f"{file} needs a column that names these images")
        self.image_column = max(likely, key=self.has_paths)
        self.lines += self.rows

    def has_paths(self, column: int) -> bool:
        """Whether a column's cells end as the names of images do."""
        return any(map(keywords.is_image, self.cells(column)[:20]))

    @cached_property
    def images(self) -> list[tuple[File | None, str | None]]:
        """Each row's image, and its split: by a column, or else by the image's folder."""
        files = self.match(self.image_column)
        by_folder = [
            self.index.top.split_of(file) if file and not self.split else "train" for file in files
        ]
        return list(zip(files, self.splits or by_folder, strict=True))

    def match(self, column: int) -> list[File | None]:
        """The image that each cell of a column names, or None if it is missing."""
        index = self.index
        split_of = index.top.split_of
        cells = self.cells(column)

        # 1. A cell is a path, or else the end of one. Up to two of its folders count as well,
        # unless half of the cells would then name nothing, as with paths from another computer.
        counts = {n: sum(bool(index.named(cell, n)) for cell in cells) for n in (1, 2, 3)}
        depth = max(n for n in counts if 2 * counts[n] >= counts[1])
        matches = [index.at(cell, self.file) or index.named(cell, depth) for cell in cells]

        # 2. A bare name in a row for training never means test/7.png, if train/ is also in use.
        # A table that names no split is for training, if its names occur in several splits.
        homes = [set(map(split_of, files)) for files in matches]
        used = set[str]().union(*homes)
        usual = self.split or ("train" if max(map(len, homes)) > 1 else None)
        sure = {files[0].folder for files in matches if len(files) == 1}
        found = []
        for row, files in enumerate(matches):
            split = self.splits[row] if self.splits else usual
            if split in used and "/" not in cells[row]:
                files = [file for file in files if split_of(file) == split]
            # 3. Of the files that remain, one must fit best.
            found.append(self._best(files, row, column, sure) if files else None)
        return found

    def _best(self, files: list[File], row: int, column: int, sure: set[str]) -> File:
        """The one of these namesakes that a cell means. Other rows are `sure` of some folders."""
        _, cells = self.lines[row]

        def fit(file: File) -> tuple[bool, ...]:
            """What speaks for a file, the strongest evidence first."""
            return (
                (file in self.index.masks) == (column != self.image_column),  # of the right kind
                file.folder.startswith(self.file.folder),  # beside or below the table
                posixpath.basename(file.folder[:-1]) in cells,  # in the folder of the row's class
                cells[column].endswith((file.name, file.stem)),  # spelled just so
                file.folder in sure,
            )

        if len(files) == 1:
            return files[0]
        first, second, *_ = sorted(files, key=fit, reverse=True)
        if fit(first) == fit(second) and not filecmp.cmp(first, second):
            raise InputError(
                f"{self.where(row)}: {cells[column]!r} could be {first} or {second}; "
                f"name the folder that you mean as the data, with --labels {self.file}"
            )
        return first


Family = dict[str, ImageTable]  # a table to train on, and those of its other splits


def open_tables(
    top: Folder, given: Given, masks: set[File], context: LoadContext
) -> tuple[list[Family], list[str]]:
    """The tables that name images, that of --labels first; and why any file cannot be read."""
    index = Index(top, masks, context)
    named = {flag: ImageTable(f, index) for flag, f in given.items() if isinstance(f, File)}
    source = named.pop("labels", None)
    families = [{"train": source} | named] if source else []
    if source and source.is_list:
        return families, []
    files = [file for file in top.all_files if file not in given.values()]
    unreadable = [
        f"{file} is a spreadsheet; save it as 'CSV UTF-8'"
        for file in files
        if file.suffix in (".xlsx", ".xls", ".ods")
    ]
    # A text file for each image holds boxes, as for YOLO or Pascal VOC.
    stems = {file.stem for file in top.all_images}
    boxes = {f for f in files if f.stem in stems and f.suffix in (".txt", ".xml", ".json")}
    if len(boxes) > 10:
        files = [file for file in files if file not in boxes]
        unreadable.append(f"{min(boxes)} annotates one image; {NEEDS_MASKS}")

    # Tables go together if their paths differ only by words such as train and test.
    groups = defaultdict(list)
    for file in filter(is_table, files):
        key = keywords.subject(str(file)), *re.findall(r"\d+", str(file))
        with reported(unreadable.append), suppress(IrrelevantTableError):
            groups[key].append(ImageTable(file, index))
    for group in groups.values():
        splits = {table.split: table for table in group[::-1] if table.split}
        for table in group:
            own = {"train": table}
            if table.split == "train":
                # Later rows win, so with training first, an image in two splits is held out.
                families.append(own | splits | own | named)
            elif not table.split or "train" not in splits:
                families.append(own | named)
    return families, unreadable[:5]


# Labels.


def of_columns(family: Family, options: LoadOptions, errors: list[str]) -> Iterator[Labelling]:
    """One labelling for each column of a table, or set of columns, that could be the label."""
    table = family["train"]
    choices = []
    with reported(errors.append):
        choices = _label_columns(table, options)
    for indexes, task in choices:
        columns = tuple(table.header[i] for i in indexes)
        own = replace(options, labels=str(table.file), task=task)
        draft = Labelling("table", [], own, columns=columns)
        if len(choices) > 1:
            draft.doubt = f"{table.file} has several columns that could be the label"
        with reported(errors.append):
            for role in family:
                _add_rows(draft, family[role], role)
            for each in draft.for_each_task():
                # Its command needs --column, unless --task tags finds these columns by itself.
                if draft.doubt and not (len(columns) > 1 and each.task == "tags"):
                    each.options = replace(each.options, column=columns)
                yield each


def _label_columns(table: ImageTable, options: LoadOptions) -> list[tuple[list[int], str | None]]:
    """The columns that could be the label, each choice with its task if that is known."""
    task = options.task
    if options.column:
        return [([*map(table.find, options.column)], task)]
    if table.is_list and task == "numbers":  # whatever its columns are called
        numeric = [*filter(table.has_numbers, range(1, len(table.header)))]
        return [(numeric or [1], task)]  # without any, the first label is refused as no number

    # A column of masks, or the one that is called label, class or the like.
    columns = [i for i in table.others(table.image_column) if table.header[i] != options.group]
    paths = [*filter(table.has_paths, columns)]
    named = table.named_label
    if task == "masks" or named in paths:
        return [([i], "masks") for i in paths]
    if named is not None and (task != "numbers" or table.has_numbers(named)):
        return [([named], task)]

    # Or else all yes/no columns together, all columns of numbers together, and each that varies.
    choices = []
    taken = paths
    yes_or_no = [*filter(table.is_yes_or_no, columns)]
    if len(yes_or_no) > 1 and task != "numbers":
        choices.append((yes_or_no, task))
        taken = columns if task == "tags" else paths + yes_or_no
    varying = [i for i in columns if i not in taken and len(set(table.cells(i))) > 1]
    numeric = [*filter(table.has_numbers, varying)]
    if len(numeric) > 1 and task in (None, "numbers"):
        choices.append((numeric, "numbers"))
    if task == "numbers" and numeric:
        varying = numeric
    if table.is_list and choices:  # pycnn wrote those columns as one label
        return choices
    return choices + [([i], task) for i in varying[:8]]


def _add_rows(draft: Labelling, table: ImageTable, role: str) -> None:
    """Add the rows of a table, whose `role` is the split that it stands for in its family."""
    # A column that this table lacks is read as the empty one past its end.
    end = len(table.names)
    columns = [table.find(name) if name.lower() in table.names else end for name in draft.columns]
    labels = table.labels(columns, draft.task)
    masks = []
    if draft.task == "masks":
        masks = table.match(columns[0])
        labels = [(str(mask),) if mask else None for mask in masks]
    known = table.index.context.net_classes
    if draft.task == "tags" and all(label and label[0] in known for label in labels):
        labels = [label and (f"{label[0]}|",) for label in labels]  # a net's tag is not split

    rows = []
    skipped = draft.skipped
    for i, (image, split) in enumerate(table.images):
        line = table.where(i)
        _, cells = table.lines[i]
        label = labels[i]
        if table.has_header and len(cells) > end:
            raise InputError(f"{line}: expected {end} cells, found {len(cells)}")
        if table.is_list and not cells[0]:  # a class that the run's limit left without images
            continue
        if not image:
            skipped[table.cell(cells, table.image_column) or line] = f"missing, though in {line}"
        elif not split:
            skipped[str(image)] = f"not for train, val or test, by {line}"
        elif not label:
            skipped[str(image)] = f"without a label in {line}"
        else:
            mask = masks[i] if masks else None
            rows.append(Row(image, label, split if role == "train" else role, mask, line))

    if role == "train":
        draft.rows += rows
    elif len({row.label for row in rows}) > 1:  # or else its labels are only placeholders
        draft.rows += rows
        draft.options = replace(draft.options, **{role: str(table.file)})  # type: ignore[arg-type]
    for column in filter(table.has_paths, table.others(table.image_column)):
        draft.extras += tuple(table.match(column))


# Splits and groups, once a labelling is chosen.


def with_listed_splits(chosen: Labelling, families: list[Family]) -> Labelling:
    """A labelling with no splits takes those of the tables that list its images most exactly."""
    if any(row.split != "train" for row in chosen.rows):
        return chosen
    lists = []
    for family in families:
        splits = {}
        for role, table in family.items():
            with suppress(InputError):  # about namesakes
                for file, split in table.images:
                    if split:
                        splits[file] = split if role == "train" else role
        # A list counts if it puts these images in two splits or more.
        if len({*map(splits.get, chosen.labels)} - {None}) > 1:
            lists.append(splits)
    splits = min(lists, key=lambda splits: len(splits.keys() ^ chosen.labels), default={})
    rows = [row._replace(split=splits[row.file]) for row in chosen.rows if row.file in splits]
    return replace(chosen, rows=rows) if 3 * len(rows) >= 2 * chosen.size else chosen


Column = dict[File, str]  # each image's cell


def group_ids(top: str, chosen: Labelling, families: list[Family], context: LoadContext) -> Column:
    """A text that related training images share. Only the training split is ever divided."""
    given = context.options.group
    if given == "none" or context.split == "random":
        return {}
    training = {row.file for row in chosen.rows if row.split == "train"}

    # A column holds groups if its cells repeat, and say more than the class, unlike class_id.
    columns = _id_columns(families, given)
    found = {}
    for name, column in columns.items():
        own = {file: column[file] for file in column if file in training}
        has_decimals = any(re.fullmatch(r"-?\d*[.,]\d+", cell) for cell in own.values())
        restates_label = chosen.task in ("classes", "tags") and nests_in(chosen.labels, own)
        is_no_id = name in chosen.columns or has_decimals or restates_label
        if given or (1 < _count(own) < len(own) and not is_no_id):
            found[name] = own
    # Two groups cannot fill three splits, so such a column counts only for want of another.
    found = {name: found[name] for name in found if _count(found[name]) > 2} or found

    # Without such a column, folders such as ill/patient7/ are groups, if a class has five or more.
    folders = {file: file.folder for file in training}
    has_inner_folders = chosen.layout == "folders" and _count(folders) >= 5 * len(chosen.counts) > 0
    if not found and (given == "folder" if given else has_inner_folders):
        found["folder"] = folders

    # Each column must nest in the next coarser one, whose ids then replace its own.
    ids: Column = {}
    held_out = chosen.labels.keys() - training
    for name in sorted(found, key=lambda name: -_count(found[name])):
        if not nests_in(ids, found[name]):
            choices = [
                Choice(f"grouped by {each}", replace(context.options, group=each))
                for each in [*found, "none"]
            ]
            raise DoubtError(f"{top}: {' and '.join(found)} group it differently", top, choices)
        ids |= {file: f"{name} {cell}" for file, cell in found[name].items()}
        context.notes.append(f"the splits that pycnn makes keep each {name} together; see --group")
        leaked = {*found[name].values()} & {*map(columns[name].get, held_out)}
        if leaked:
            context.notes.append(
                f"{len(leaked):,} values of {name} are on both sides of the source's own splits, "
                "which may flatter the score"
            )
    return ids


def _id_columns(families: list[Family], given: str | None) -> dict[str, Column]:
    """The column of that name, or else those that are called ids. 007, 7 and 7.0 are one id."""
    columns = defaultdict[str, Column](dict)
    for table in (table for family in families for table in family.values()):
        for i, name in enumerate(table.header):
            words = " ".join(keywords.words(name))
            is_wanted = name.lower() == given.lower() if given else ID_HEADER.search(words)
            if is_wanted:
                for (file, _), cell in zip(table.images, table.cells(i), strict=True):
                    if file and cell.lower() not in ("", "unknown", *GAPS):
                        columns[name][file] = re.sub(r"^0+\B|\.0$", "", cell.lower())
    return columns


def _count(column: Column) -> int:
    """How many different values it has."""
    return len(set(column.values()))
