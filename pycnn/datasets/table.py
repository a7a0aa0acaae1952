"""The header and rows of a table, in the many ways that people and programs save one."""

import csv
import io
import itertools
import json
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from pathlib import Path
from statistics import mode

from pycnn.datasets import names
from pycnn.datasets.reading import LoadContext
from pycnn.datasets.tree import AnyFile
from pycnn.support import YES_OR_NO, InputError, in_one_spelling, number, open_maybe_gzipped
from pycnn.tasks import Label

# The label is the first column with one of these names. The rarer ones count only without the rest.
RARER_NAMES = {"tags", "choice", "choices", "category", "class_name", "classid", "class_id"}
LABEL_NAMES = {"label", "labels", "class", "target", "digit", "y", *RARER_NAMES}
INDEX_NAMES = {"", "unnamed: 0", "index", "id", "imageid"}
SPLIT_NAMES = {"usage", "split", "set", "subset", "part", "partition", "phase"}
SPLIT_NAMES |= {"data set", "dataset"}
REMARKS = {"note", "notes", "remark", "remarks", "comment", "comments"}
GAPS = ("nan", "na", "n/a", "null", "none", "inf", "-", "?")  # in a column of numbers
NO_LABEL = re.compile(r"#[A-Z/0]+[!?]|#?N/A|NaN|<NA>")  # as spreadsheets and pandas write it
SPACED_NAME = re.compile(rf"(.+?{names.IMAGE_SUFFIX}) (.+)")
POLYGONS = re.compile(r'"(segmentation|bbox|all_points_x|shapes)"\s*:')  # COCO, VIA and LabelMe
NEEDS_MASKS = "pycnn reads no polygons or boxes, so convert them to a PNG mask for each image"

Line = tuple[int, list[str]]  # its number, and its cells


class Table:
    """Its `rows` can be gone through once, and `lines` holds those that the reader keeps.

    Without a header, the columns are numbered from 1. `find_image` looks up a cell's image.
    """

    def __init__(
        self, file: AnyFile, reading: LoadContext, find_image: Callable[[str], object] | None = None
    ) -> None:
        rows = _rows(file, reading)
        start = list(itertools.islice(rows, 20))
        widths = [max(i for i, cell in enumerate(cells) if cell.strip()) + 1 for _, cells in start]
        while start and widths[0] <= max(widths) / 2 and is_text(start[0][1]):
            del start[0], widths[0]  # a title
        self.has_header = bool(start) and _is_header(start[0][1][: widths[0]])
        if start and find_image:  # then a header is not the first of several names of images
            columns = zip(*(cells for _, cells in start[:3]), strict=False)
            are_images = (names.is_image(c[0]) or all(map(find_image, c)) for c in columns)
            self.has_header &= not any(are_images)
        if len(start) <= self.has_header:
            raise IrrelevantTableError(f"{file} has no rows of data")
        if self.has_header:
            self.header = [name.strip() for name in start.pop(0)[1][: widths.pop(0)]]
        else:  # the commonest width is the right one, should the first row be short
            self.header = [str(i + 1) for i in range(mode(widths))]
        self.top = start[widths.index(mode(widths))]  # a typical row
        self.file = file
        self.rows = itertools.chain(start, rows)
        self.lines: list[Line] = []
        self.names = [name.lower() for name in self.header]
        self.is_list = (self.names[0], self.names[-1]) == ("file", "part")  # as pycnn writes one
        wanted = LABEL_NAMES - {"y"} if "x" in self.names else LABEL_NAMES
        named = [i for i, name in enumerate(self.names) if name in wanted]
        self.named_label = min(named, key=lambda i: self.names[i] in RARER_NAMES, default=None)

    def find(self, column: str) -> int:
        """The column that has this name, or this number from 1."""
        numbers = [str(i + 1) for i in range(len(self.names))]
        for name, known in [(column, self.header), (column.lower(), self.names), (column, numbers)]:
            if name in known:
                return known.index(name)
        listed = ", ".join(self.header[:30])
        raise InputError(f"{self.file} has no column {column!r}; its columns are {listed}")

    def others(self, images: int) -> list[int]:
        """The columns that might be labels, beside the one that has the images."""
        never = INDEX_NAMES | SPLIT_NAMES | REMARKS
        return [
            i
            for i, name in enumerate(self.names)
            if i != images and name not in never and not self._marked_split(i)
        ]

    def cell(self, cells: list[str], column: int) -> str:
        """A row's cell, which is empty if the row stops short of it."""
        cell = cells[column] if column < len(cells) else ""
        return cell[1:] if self.is_list and cell.startswith("'") else cell.strip()

    def cells(self, column: int) -> list[str]:
        """One column."""
        return [self.cell(cells, column) for _, cells in self.lines]

    def where(self, row: int) -> str:
        """A row's place, for a message."""
        return f"{self.file}, line {self.lines[row][0]}"

    def has_numbers(self, column: int) -> bool:
        """Whether most of a column's cells are numbers."""
        return not is_text(self.cells(column)[:200])

    def labels(self, columns: Sequence[int | None], task: str | None) -> list[Label | None]:
        """Each row's cells in these columns; None if one is marked as missing, as by #N/A."""
        texts = [self._texts(column, task) for column in columns]
        return [None if None in row else row for row in zip(*texts, strict=True)]

    @cached_property
    def splits(self) -> list[str | None]:
        """Each row's split, if columns say so and some rows are for training; or else nothing."""
        for column in [i for i, name in enumerate(self.names) if name in SPLIT_NAMES][-1:]:
            if "train" in (splits := [*map(names.split_in, self.cells(column))]):
                return splits
        marked = {split: i for i in range(len(self.names)) if (split := self._marked_split(i))}
        splits = ["test" if "train" in marked else "train"] * len(self.lines) if marked else []
        for split, column in marked.items():
            for row, cell in enumerate(self.cells(column)):
                if YES_OR_NO.get(cell.lower()):
                    splits[row] = split
        return splits

    def _marked_split(self, column: int) -> str | None:
        """The split of a yes/no column such as is_test.

        Beside tags, "train" is only a tag. And "valid" may only say that a row is good.
        """
        name = self.names[column]
        split = names.split_in(name.removeprefix("is"))
        is_marked = split and (name.startswith("is") or self.named_label not in (None, column))
        return split if is_marked and name != "valid" and self.is_yes_or_no(column) else None

    def is_yes_or_no(self, column: int) -> bool:
        """Whether nine tenths of a column's cells are such as 1, 0, -1, True or no."""
        cells = [cell.lower() for cell in self.cells(column)[:1000] if cell]
        return 10 * sum(cell in YES_OR_NO for cell in cells) > 9 * len(cells)

    def _texts(self, column: int | None, task: str | None) -> list[str | None]:
        """As names, 7, 7.0 and 7E+00 are one, and so are cat and CAT. In a list, '7.0 stays 7.0."""
        if column is None:
            return [""] * len(self.lines)
        gaps = GAPS if self.has_numbers(column) else ()  # among words, "na" is a word
        texts: list[str | None] = []
        for text, (_, cells) in zip(self.cells(column), self.lines, strict=True):
            if self.is_list and text and cells[column].startswith("'"):
                texts.append(text)
            elif text.lower() in gaps or NO_LABEL.fullmatch(text):
                texts.append(None)
            else:
                is_name = task != "numbers" and re.search(r"\.|[eE][+-]", text)
                value = whole(text) if is_name else None
                texts.append(names.composed(text) if value is None else str(value))
        return texts if self.is_list else in_one_spelling(texts)


class IrrelevantTableError(InputError):
    """A table has no rows or names no images, so nothing is lost by leaving it out."""


def is_table(file: AnyFile, kinds: str = "txt|jsonl?") -> bool:
    """Whether the name is that of a CSV or TSV file, or has one of these other suffixes."""
    return bool(re.search(rf"(?i)\.([ct]sv(\.gz)?|{kinds})$", file.name))


def literal(text: str) -> str:
    """A cell of a list from which this very text is read back, and which is never a formula."""
    if re.fullmatch(r"-?[0-9]+|-?[0-9]+\.[0-9]*[1-9]|", text):
        return text
    is_odd = text != text.strip() or text[0] in "'=+-@#<" or number(text) is not None
    return f"'{text}" if is_odd or text.lower() in GAPS else text


def whole(cell: str) -> int | None:
    """The whole number in a cell, which may be written as 7.0."""
    value = number(cell)
    return int(value) if value is not None and value.is_integer() else None


def is_text(cells: list[str]) -> bool:
    """Whether at least half of the filled cells are not numbers."""
    are_words = [number(cell.replace(",", "")) is None for cell in cells if cell.strip()]
    return 2 * sum(are_words) >= len(are_words)


def _rows(file: AnyFile, reading: LoadContext) -> Iterator[Line]:
    """The rows that hold anything."""
    size = Path(file).stat().st_size
    characters = line = 0
    with open_maybe_gzipped(file) as raw, io.TextIOWrapper(raw, "utf-8-sig", newline="") as text:
        try:
            for line, cells in _json(text) if ".json" in file.name.lower() else _delimited(text):
                if joined := "".join(cells).strip():
                    characters += len(joined) + len(cells)
                    reading.progress(f"reading {file.name}", min(1, characters / size))
                    if "\0" in joined:
                        raise UnicodeError
                    yield line, cells
        except UnicodeError as error:
            raise InputError(f"{file} is not UTF-8 text; save it as 'CSV UTF-8'") from error
        except csv.Error as error:
            cause = f"a quotation mark seems to be unclosed ({error})"
            raise InputError(f"{file}, line {line + 1}: {cause}") from error
        except (ValueError, RecursionError) as error:  # of JSON
            raise InputError(f"{file}: {error}") from error


def _delimited(text: io.TextIOWrapper) -> Iterator[Line]:
    """The delimiter is the mark that most lines have equally often; failing that, spaces."""
    start = [re.sub('".*?"', "_", line) for line in itertools.islice(text, 30) if line.strip()]
    text.seek(0)

    def regularity(mark: str) -> tuple[bool, int]:
        counts = Counter(line.count(mark) for line in start if mark in line)
        return 2 * counts.total() >= len(start), max(counts.values(), default=0)

    delimiter = max("\t;,", key=regularity)  # in a tie, commas are decimal ones
    if regularity(delimiter)[0]:
        read = partial(csv.reader, delimiter=delimiter, skipinitialspace=True)
        lines, again = itertools.tee(text)
        done = 0
        for cells in (reader := read(lines)):
            own = list(itertools.islice(again, reader.line_num - done))
            done = reader.line_num
            if own[1:]:  # a cell of several lines must be quoted rightly, or it swallows rows
                list(read(own, strict=True))
            yield done, cells
        return
    cuts = min(len(line.split()) for line in start) - 1  # more spaces are within the last cell
    for i, line in enumerate(text, 1):
        if cuts and (found := SPACED_NAME.fullmatch(line.strip())):
            yield i, [found[1], *found[2].split(None, cuts - 1)]
        else:
            yield i, line.strip().split(None, cuts)


def _json(text: io.TextIOWrapper) -> Iterator[Line]:
    """A record on each line, a list of records, or a label or record for each name."""

    def leaves(name: str, value: object) -> Iterator[tuple[str, str]]:
        if isinstance(value, dict | list):
            inside = value.items() if isinstance(value, dict) else ((name, v) for v in value)
            yield from (leaf for key, inner in inside for leaf in leaves(key, inner))
        elif value is not None:
            yield name, str(value)

    content = text.read()
    is_lines = re.match(r"\s*\{.*\}\s*\n\s*\{", content)
    if POLYGONS.search(content) and content.lstrip().startswith("{") and not is_lines:
        raise ValueError(NEEDS_MASKS)
    found = [*map(json.loads, content.strip().split("\n"))] if is_lines else json.loads(content)
    records = []
    if isinstance(found, dict):
        found = [{"file": name, "label": value} for name, value in found.items()]
    for record in found if isinstance(found, list) else []:
        cells = defaultdict(list)
        for name, value in leaves("label", record):
            cells[name].append(value)
        records.append(cells)
    header = list(dict.fromkeys(itertools.chain(*records)))[:200]
    yield 0, header
    yield from enumerate((["|".join(r[name]) for name in header] for r in records), 1)


def _is_header(cells: list[str]) -> bool:
    """Names, or the column numbers that pandas writes where there are none."""
    numbers = [value for value in map(whole, cells) if value is not None]
    packed = any(len(cell.split()) >= 9 for cell in cells)  # many numbers in one cell
    counts = len(numbers) > 8 and numbers == list(range(numbers[0], numbers[0] + len(numbers)))
    words = " ".join(cells).split() if packed else cells
    return is_text(words) or (counts and numbers[0] in (0, 1))
