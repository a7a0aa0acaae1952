"""The header and rows of a table, in the many ways that people and programs save one."""

import csv
import io
import json
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, partial
from itertools import chain, islice, tee
from os.path import getsize
from statistics import mode

from pycnn.datasets.context import LoadContext
from pycnn.datasets.keywords import IMAGE_SUFFIX, composed, is_image, split_in
from pycnn.datasets.listing import AnyFile
from pycnn.support import YES_OR_NO, InputError, in_one_spelling, number, open_maybe_gzipped
from pycnn.tasks import Label

# The label is the first column with one of these names. The rarer ones count only without the rest.
RARER_NAMES = {"tags", "choice", "choices", "category", "class_name", "classid", "class_id"}
LABEL_NAMES = {"label", "labels", "class", "target", "digit", "y", *RARER_NAMES}
# Columns with these names are never the label.
INDEX_NAMES = {"", "unnamed: 0", "index", "id", "imageid"}
SPLIT_NAMES = {
    "usage", "split", "set", "subset", "part", "partition", "phase", "data set", "dataset"
}  # fmt: skip
REMARKS = {"note", "notes", "remark", "remarks", "comment", "comments"}

GAPS = ("nan", "na", "n/a", "null", "none", "inf", "-", "?")  # missing, in a column of numbers
NO_LABEL = re.compile(r"#[A-Z/0]+[!?]|#?N/A|NaN|<NA>")  # as spreadsheets and pandas write it
POLYGONS = r'"(segmentation|bbox|all_points_x|shapes)"\s*:'  # in COCO, VIA and LabelMe
NEEDS_MASKS = "pycnn reads no polygons or boxes, so convert them to a PNG mask for each image"

Line = tuple[int, list[str]]  # a row's line number, and its cells


class Table:
    """A table whose `rows` can be gone through once. Its reader keeps those it needs in `lines`.

    Without a header, the columns are numbered from 1. `find_image` looks up a cell's image.
    """

    def __init__(
        self, file: AnyFile, context: LoadContext, find_image: Callable[[str], object] = is_image
    ) -> None:
        rows = _rows(file, context)
        start = list(islice(rows, 20))
        sample = [cells for _, cells in start]
        while sample and len(sample[0]) <= max(map(len, sample)) / 2 and is_text(sample[0]):
            del start[0], sample[0]  # a title
        self.has_header = sample and _starts_with_header(sample, find_image)
        if self.has_header:
            del start[0]
        if not start:
            raise IrrelevantTableError(f"{file} has no rows of data")

        width = mode(len(cells) for _, cells in start)
        header = sample[0] if self.has_header else range(1, width + 1)
        self.header = [str(name).strip() for name in header]
        self.names = [name.lower() for name in self.header]
        self.file = file
        self.top = next(line for line in start if len(line[1]) == width)  # a typical row
        self.rows = chain(start, rows)
        self.lines: list[Line] = []
        # A list is a table of file,label,part, as pycnn writes one. It is read to the letter.
        self.is_list = self.names[0] == "file" and self.names[-1] == "part"
        wanted = LABEL_NAMES - {"y"} if "x" in self.names else LABEL_NAMES
        named = [i for i, name in enumerate(self.names) if name in wanted]
        self.named_label = min(named, key=lambda i: self.names[i] in RARER_NAMES, default=None)

    def find(self, column: str) -> int:
        """The column that has this name, or this number from 1."""
        numbers = [str(i + 1) for i in range(len(self.names))]
        for name, known in [(column, self.header), (column.lower(), self.names), (column, numbers)]:
            if name in known:
                return known.index(name)
        raise InputError(
            f"{self.file} has no column {column!r}; its columns are {', '.join(self.header[:30])}"
        )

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

    def is_yes_or_no(self, column: int) -> bool:
        """Whether nine tenths of a column's cells are such as 1, 0, -1, True or no."""
        cells = [cell.lower() for cell in self.cells(column)[:1000] if cell]
        return 10 * sum(cell in YES_OR_NO for cell in cells) > 9 * len(cells)

    def labels(self, columns: Iterable[int], task: str | None) -> list[Label | None]:
        """Each row's cells in these columns; None if one is marked as missing, as by #N/A."""
        texts = [self._texts(column, task) for column in columns]
        return [None if None in row else row for row in zip(*texts, strict=True)]

    @cached_property
    def splits(self) -> list[str | None]:
        """Each row's split, by a column such as split or is_test. Empty without such a column."""
        for column in reversed(range(len(self.names))):
            if self.names[column] in SPLIT_NAMES:
                splits = [*map(split_in, self.cells(column))]
                if "train" in splits:
                    return splits
        marked = {self._marked_split(i): i for i in range(len(self.names)) if self._marked_split(i)}
        unmarked = "test" if "train" in marked else "train"
        splits = [unmarked] * len(self.lines) if marked else []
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
        split = split_in(name.removeprefix("is"))
        is_marked = split and (name.startswith("is") or self.named_label not in (None, column))
        return split if is_marked and name != "valid" and self.is_yes_or_no(column) else None

    def _texts(self, column: int, task: str | None) -> list[str | None]:
        """As names, 7, 7.0 and 7E+00 are one, and so are cat and CAT. In a list, '7.0 stays 7.0."""
        gaps = GAPS if self.has_numbers(column) else ()  # among words, "na" is a word
        texts: list[str | None] = []
        for text, (_, cells) in zip(self.cells(column), self.lines, strict=True):
            if self.is_list and text and cells[column].startswith("'"):
                texts.append(text)
            elif text.lower() in gaps or NO_LABEL.fullmatch(text):
                texts.append(None)
            else:
                is_name = task != "numbers" and re.search(r"\.|[eE][+-]", text)
                value = number(text) if is_name else None
                is_whole = value is not None and value.is_integer()
                texts.append(f"{value:z.0f}" if is_whole else composed(text))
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


def is_text(cells: list[str]) -> bool:
    """Whether at least half of the filled cells are not numbers."""
    are_words = [number(cell.replace(",", "")) is None for cell in cells if cell.strip()]
    return 2 * sum(are_words) >= len(are_words)


def _starts_with_header(rows: list[list[str]], find_image: Callable[[str], object]) -> bool:
    """Whether the first row has names, or the column numbers that pandas writes without any."""
    first = rows[0]
    for cells in zip(*rows[:3], strict=False):
        if is_image(cells[0]) or all(map(find_image, cells)):
            return False
    numbers = [int(cell) for cell in first if re.fullmatch(r"\d{1,9}", cell.strip())]
    counting = list(range(len(numbers) + 1))
    if len(numbers) > 8 and numbers in (counting[:-1], counting[1:]):
        return True
    has_pixels_in_a_cell = any(len(cell.split()) >= 9 for cell in first)
    return is_text(" ".join(first).split() if has_pixels_in_a_cell else first)


def _rows(file: AnyFile, context: LoadContext) -> Iterator[Line]:
    """The rows that hold anything, without the empty cells at their ends."""
    size = getsize(file)  # noqa: PTH202
    line = 0
    read = _json if ".json" in file.name.lower() else _delimited
    with open_maybe_gzipped(file) as raw, io.TextIOWrapper(raw, "utf-8-sig", newline="") as text:
        try:
            for line, cells in read(text):
                if "\0" in "".join(cells):  # as in UTF-16
                    raise UnicodeError
                while cells and not cells[-1].strip():
                    cells.pop()
                if cells:
                    context.progress(f"reading {file.name}", min(1, raw.tell() / size))
                    yield line, cells
        except UnicodeError as error:
            raise InputError(f"{file} is not UTF-8 text; save it as 'CSV UTF-8'") from error
        except csv.Error as error:
            raise InputError(
                f"{file}, line {line + 1}: a quotation mark seems to be unclosed ({error})"
            ) from error
        except (ValueError, RecursionError) as error:  # of JSON
            raise InputError(f"{file}: {error}") from error


def _delimited(text: io.TextIOWrapper) -> Iterator[Line]:
    """The delimiter is the mark that most lines have equally often; failing that, spaces."""
    start = [re.sub('".*?"', "_", line) for line in islice(text, 30) if line.strip()]
    text.seek(0)

    def regularity(mark: str) -> tuple[bool, int]:
        counts = Counter(line.count(mark) for line in start if mark in line)
        return 2 * counts.total() >= len(start), max(counts.values(), default=0)

    delimiter = max("\t;,", key=regularity)  # in a tie, commas are decimal ones
    if regularity(delimiter)[0]:
        read = partial(csv.reader, delimiter=delimiter, skipinitialspace=True)
        lines, again = tee(text)
        reader = read(lines)
        done = 0
        for cells in reader:
            own = list(islice(again, reader.line_num - done))
            done = reader.line_num
            if len(own) > 1:  # a cell of several lines must be quoted rightly, or it swallows rows
                list(read(own, strict=True))
            yield done, cells
        return
    spaces = min(len(line.split()) for line in start) - 1  # any more are within the last cell
    for i, line in enumerate(map(str.strip, text), 1):
        found = re.fullmatch(rf"(.+?{IMAGE_SUFFIX}) (.+)", line)  # a name may have spaces too
        if found and spaces:
            yield i, [found[1], *found[2].split(None, spaces - 1)]
        else:
            yield i, line.split(None, spaces)


def _json(text: io.TextIOWrapper) -> Iterator[Line]:
    """A record on each line, a list of records, or a label or record for each name."""
    content = text.read().strip()
    if re.match(r"\{.*\}\s*\n\s*\{", content):
        content = "[" + content.replace("\n", ",") + "]"
    if content.startswith("{") and re.search(POLYGONS, content):
        raise ValueError(NEEDS_MASKS)
    found = json.loads(content)
    if isinstance(found, dict):
        found = [{"file": name, "label": value} for name, value in found.items()]
    records = []
    for record in found if isinstance(found, list) else []:
        cells = defaultdict(list)
        for name, value in _leaves("label", record):
            cells[name].append(value)
        records.append(cells)
    header = list(dict.fromkeys(chain(*records)))[:200]
    yield 0, header
    for line, cells in enumerate(records, 1):
        yield line, ["|".join(cells[name]) for name in header]


def _leaves(name: str, value: object) -> Iterator[tuple[str, str]]:
    """Each plain value in nested lists and records, with the innermost name that it has."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _leaves(key, inner)
    elif isinstance(value, list):
        for inner in value:
            yield from _leaves(name, inner)
    elif value is not None:
        yield name, str(value)
