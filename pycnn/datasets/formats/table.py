"""Tables like Kaggle's digits: a row for each picture, a column for each pixel, perhaps a label."""

import itertools
import math
import unicodedata
from collections import Counter
from pathlib import Path

import numpy as np

from pycnn.datasets.dataset import Dataset
from pycnn.datasets.formats.sheet import is_text, open_sheet, whole
from pycnn.datasets.reading import Reading, entries, require_modest
from pycnn.support.arrays import Array, Shape
from pycnn.support.errors import InputError

SUFFIXES = (".csv", ".tsv", ".csv.gz", ".tsv.gz")
LABEL_NAMES = {"label", "labels", "class", "target", "digit", "y"}
INDEX_NAMES = {"", "unnamed: 0", "index", "id", "imageid"}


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
    header, top, rows = open_sheet(path, reading)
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


def _remark_columns(header: list[str]) -> int:
    """How many columns, such as "notes", follow the numbered pixels and a named label."""
    needed = [i for i, name in enumerate(header) if name in LABEL_NAMES or name[-1:].isdigit()]
    if len(needed) <= 2 * 2 or LABEL_NAMES.isdisjoint(header):  # no picture, or no label
        return 0
    return len(header) - 1 - needed[-1]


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
    ends = [(c[index], c[width - 1]) for _, c in open_sheet(path, reading)[2] if len(c) >= width]

    def likeness(side: int) -> tuple[bool, bool, int]:
        counts = Counter(pair[side].strip() for pair in ends)
        varied = max(counts.values(), default=0) < 0.9 * len(ends)
        return is_text(list(counts)), varied, -len(counts) if varied else len(counts)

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
            if whole(cell) not in range(256):
                found = repr(cell[:20]) if cell.strip() else "an empty cell"
                raise InputError(f"{where}: expected a whole pixel 0..255, found {found}") from None
        return bytes(int(float(cell)) for cell in cells)


def _label(where: str, cell: str) -> str:
    if not cell.strip():
        raise InputError(f"{where}: the label is empty")
    if "." in cell and (number := whole(cell)) is not None:
        return str(number)  # 7.0 is the class 7
    return unicodedata.normalize("NFC", cell.strip())
