"""Tables like Kaggle's digits: a row for each picture, a column for each pixel, perhaps a label."""

import csv
import io
import itertools
import math
import unicodedata
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from pycnn.arrays import Array, Shape
from pycnn.datasets.dataset import Dataset
from pycnn.datasets.reading import Reading, entries, require_modest
from pycnn.errors import InputError
from pycnn.files import unpacking

SUFFIXES = (".csv", ".tsv", ".csv.gz", ".tsv.gz")
LABEL_NAMES = {"label", "labels", "class", "target", "digit", "y"}
INDEX_NAMES = {"", "unnamed: 0", "index", "id", "imageid"}

Row = tuple[int, list[str]]  # a line's number, and its cells


def is_table(path: Path) -> bool:
    """Whether the file's name says that it is a table."""
    return path.name.lower().endswith(SUFFIXES)


def find(folder: Path, part: str) -> list[Path]:
    """The tables here that have `part` in their names."""
    return [path for path in entries(folder) if is_table(path) and part in path.name.lower()]


def read(path: Path, reading: Reading) -> Dataset:
    """One table, or a folder with a train table and perhaps a test table."""
    train, test = ([path], []) if path.is_file() else (find(path, "train"), find(path, "test"))
    if len(train) > 1 or len(test) > 1:
        raise InputError(f"{path} holds several tables; name the one that you want")
    images, labels = read_table(train[0], reading)
    if labels is None:
        raise InputError(f"{train[0]} has no label column; add one named 'label', first or last")
    test_images, test_labels = read_table(test[0], reading) if test else (None, None)
    if test and test_labels is None:
        reading.notes.append(f"{test[0].name} has no labels, so it is not used")
        test_images = None
    return Dataset.from_arrays(images, labels, test_images, test_labels)


def read_table(path: Path, reading: Reading) -> tuple[Array, list[str] | None]:
    """The pictures, and their labels if there are any."""
    header, top, rows = _open(path, reading)
    full = len(header or top[1])
    width = full - _remark_columns(header or [])
    index, label = _special_columns(path, header, width, reading)
    shape = _picture_shape(width - index - (label is not None))
    if shape is None:
        raise InputError(
            f"{path}, line {top[0]}: {width} columns do not make a square picture and a label "
            "(28 x 28 takes 784 and 1)"
        )
    # A row is seldom as long as four bytes a pixel, so this undercounts the rows.
    longest = max(4 * width, 2 * len(",".join(top[1])))
    require_modest(path, (path.stat().st_size // longest, *shape))

    pixels, labels = bytearray(), []
    for line, cells in rows:
        where = f"{path}, line {line}"
        if len(cells) < width or "".join(cells[full:]).strip():
            raise InputError(f"{where}: expected {full} cells, found {len(cells)}")
        if label is not None:
            labels.append(_label(where, cells.pop(label)))
        pixels += _pixels(where, cells[index : width - (label is not None)])
        require_modest(path, (len(pixels),))
    return np.frombuffer(pixels, np.uint8).reshape(-1, *shape), labels or None


def _rows(path: Path, reading: Reading) -> Iterator[Row]:
    """The rows that hold anything."""
    task, size, characters = f"reading {path.name}", path.stat().st_size, 0
    with unpacking(path) as file, io.TextIOWrapper(file, "utf-8-sig", newline="") as text:
        try:
            delimiter = max(",;\t", key=text.read(2**16).count)
            text.seek(0)
            reader = csv.reader(text, delimiter=delimiter, skipinitialspace=True)
            for cells in reader:
                if joined := "".join(cells).strip():
                    characters += len(joined) + len(cells)
                    reading.progress(task, min(1, characters / size))
                    if "\0" in joined:
                        raise UnicodeError
                    yield reader.line_num, cells
        except UnicodeError as error:
            raise InputError(f"{path} is not UTF-8 text; save it as 'CSV UTF-8'") from error
        except csv.Error as error:
            raise InputError(f"{path}, line {reader.line_num}: {error}") from error


def _open(path: Path, reading: Reading) -> tuple[list[str] | None, Row, Iterator[Row]]:
    """The header if there is one, the first row of data, and all the rows of data."""
    rows = _rows(path, reading)
    start = [(line, _trimmed(cells)) for line, cells in itertools.islice(rows, 20)]
    width = max((len(cells) for _, cells in start), default=0)
    while start and len(start[0][1]) <= width / 2 and _is_text(start[0][1]):
        del start[0]  # a title
    header = start.pop(0)[1] if start and _is_header(start[0][1]) else None
    if not start:
        raise InputError(f"{path} has no rows of pixels")
    if header is None:  # the commonest width is the right one, should the first row be short
        width = Counter(len(cells) for _, cells in start).most_common(1)[0][0]
        return None, next(r for r in start if len(r[1]) == width), itertools.chain(start, rows)
    return [name.strip().lower() for name in header], start[0], itertools.chain(start, rows)


def _remark_columns(header: list[str]) -> int:
    """How many columns, such as "notes", follow the numbered pixels and a named label."""
    needed = [i for i, name in enumerate(header) if name in LABEL_NAMES or name[-1:].isdigit()]
    return len(header) - 1 - needed[-1] if len(needed) > 4 and LABEL_NAMES & set(header) else 0


def _special_columns(
    path: Path, header: list[str] | None, width: int, reading: Reading
) -> tuple[int, int | None]:
    """How many index columns come first, and which column holds the label."""
    index = len(list(itertools.takewhile(INDEX_NAMES.__contains__, header or [])))
    named = [i for i, name in enumerate(header or []) if name in LABEL_NAMES]
    if named or not _picture_shape(width - index - 1):
        return index, named[0] if named else None

    # One column is over, and no name says which. A corner pixel is nearly always the same,
    # or takes many values; labels are words, or take a few values many times each.
    ends = [(c[index], c[width - 1]) for _, c in _open(path, reading)[2] if len(c) >= width]

    def likeness(side: int) -> tuple[bool, bool, int]:
        counts = Counter(pair[side].strip() for pair in ends)
        varied = max(counts.values(), default=0) < 0.9 * len(ends)
        return _is_text(list(counts)), varied, -len(counts) if varied else len(counts)

    last = likeness(1) > likeness(0)
    reading.notes.append(
        f"{path.name} has no column named 'label'; the {'last' if last else 'first'} is used"
    )
    return index, width - 1 if last else index


def _picture_shape(pixels: int) -> Shape | None:
    for channels in (1, 3):
        side = math.isqrt(max(pixels, 0) // channels)
        if side > 1 and side * side * channels == pixels:
            return side, side, channels
    return None


def _pixels(where: str, cells: list[str]) -> bytes:
    try:
        return bytes(map(int, cells))
    except ValueError:  # written as 255.0, or wrong
        for cell in cells:
            if _whole(cell) not in range(256):
                found = repr(cell[:20]) if cell.strip() else "an empty cell"
                raise InputError(f"{where}: expected a whole pixel 0..255, found {found}") from None
        return bytes(int(float(cell)) for cell in cells)


def _label(where: str, cell: str) -> str:
    if not cell.strip():
        raise InputError(f"{where}: the label is empty")
    name = str(_whole(cell)) if "." in cell and _whole(cell) is not None else cell.strip()
    return unicodedata.normalize("NFC", name)


def _whole(cell: str) -> int | None:
    number = _number(cell)
    return int(number) if number is not None and number.is_integer() else None


def _number(cell: str) -> float | None:
    try:
        return float(cell)
    except ValueError:
        return None


def _is_text(cells: list[str]) -> bool:
    words = sum(_number(cell) is None for cell in cells if cell.strip())
    return 2 * words >= sum(bool(cell.strip()) for cell in cells)


def _is_header(cells: list[str]) -> bool:
    """Names, or the column numbers that pandas writes where there are none."""
    numbers = [number for number in map(_whole, cells) if number is not None]
    counts = len(numbers) > 8 and numbers == list(range(numbers[0], numbers[0] + len(numbers)))
    return _is_text(cells) or (counts and numbers[0] in (0, 1))


def _trimmed(cells: list[str]) -> list[str]:
    while not cells[-1].strip():
        cells.pop()
    return cells
