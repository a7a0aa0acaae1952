"""Tables like Kaggle's digits: a row for each picture, a column for each pixel, perhaps a label."""

import itertools
from array import array
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from pycnn.datasets import names
from pycnn.datasets.dataset import Dataset
from pycnn.datasets.formats import columns, packed
from pycnn.datasets.formats.columns import INDEX_NAMES, LABEL_NAMES
from pycnn.datasets.formats.sheet import Example, Row, is_text, number, open_sheet
from pycnn.datasets.pixels import as_bytes, square_shape
from pycnn.datasets.reading import Reading, require_modest
from pycnn.datasets.tree import is_picture
from pycnn.support.arrays import Array
from pycnn.support.errors import InputError

SUFFIXES = (".csv", ".tsv", ".csv.gz", ".tsv.gz")


def is_table(path: Path) -> bool:
    """Whether the file's name says that it is a table."""
    return path.name.lower().endswith(SUFFIXES)


def holds_pixels(path: Path) -> bool:
    """Whether a table's first row has enough numbers for a picture."""
    try:
        pieces = " ".join(open_sheet(path, Reading())[1][1]).split()
    except InputError:
        return False
    return len(pieces) >= 9 and not is_text(pieces) and not any(map(is_picture, pieces))


def choose(folder: Path, tables: list[Path]) -> list[Path]:
    """Of a folder's tables, the one to train on and perhaps one to test on."""

    def nearest(part: str) -> list[Path]:
        paths = [path.relative_to(folder) for path in tables]
        found = [p for p in paths if names.part_in(p.as_posix()) == part]
        found = found or [p for p in paths if part in p.name.lower() and not names.part_in(p.name)]
        return [folder / p for p in found if len(p.parts) == min(len(q.parts) for q in found)]

    train = nearest("train") or tables
    test = [path for path in nearest("test") if path not in train]
    if len(train) > 1 or len(test) > 1:
        raise InputError(f"{folder} holds several tables; name the one that you want")
    return train + test


def read(paths: list[Path], reading: Reading) -> Dataset:
    """A table to train on, and perhaps one to test on."""
    parts: list[tuple[Array, Array]] = []
    for path in paths:
        rows, labels = read_rows(path, reading)
        if labels is not None:
            parts.append((rows, np.array(labels)))
        elif parts:
            reading.notes.append(f"{path.name} has no labels, so it is not used")
        else:
            raise InputError(f"{path} has no label column; add one named 'label', first or last")
    header, top, lines = open_sheet(paths[0], reading)
    if len(parts) == 1 and packed.pixel_column(top[1]) is not None:
        (x, y), chosen = parts[0], columns.rows_by_part(paths[0], header, lines, reading)
        parts = [(x[i], y[i]) for i in chosen]
    if "emnist" in paths[0].name.lower():
        reading.notes.append(
            "EMNIST's tables hold their pictures transposed, and 'pycnn data' shows whether this "
            "one does; if so, use EMNIST's IDX files, which pycnn turns upright"
        )
    images = as_bytes([x for x, _ in parts], reading)
    return Dataset.from_arrays(
        *(a for x, (_, y) in zip(images, parts, strict=True) for a in (x, y))
    )


def read_table(path: Path, reading: Reading) -> tuple[Array, list[str] | None]:
    """The pictures, and their labels if there are any."""
    rows, labels = read_rows(path, reading)
    return as_bytes([rows], reading)[0], labels


def read_rows(path: Path, reading: Reading) -> tuple[Array, list[str] | None]:
    """A row of pixels for each picture, as bytes or as floats up to 1, and the labels if any."""
    header, top, rows = open_sheet(path, reading)
    if (column := packed.pixel_column(top[1])) is not None:
        examples = packed.examples(path, header, top, rows, column)
    else:
        examples = _examples(path, header, top, rows, reading)

    pixels: array[Any] = array("B")
    labels, count, first_fraction = [], 0, ""
    for line, cells, label in examples:
        where, count = f"{path}, line {line}", count + 1
        values = _numbers(where, cells)
        if not first_fraction and not isinstance(values, bytes):
            first_fraction = f"{where}: expected a whole pixel 0..255, found"
            first_fraction += f" {next(value for value in values if value % 1):g}"
            pixels = array("f", pixels)
        pixels.extend(values)
        require_modest(path, (len(pixels), pixels.itemsize))
        if label is not None:
            labels.append((line, label))
    found = np.asarray(pixels).reshape(count, -1)
    if first_fraction and found.max() > 1:
        raise InputError(f"{first_fraction}; only pixels from 0 to 1 may be fractions")
    return found, columns.labels_in(path, labels) or None


def _examples(
    path: Path, header: list[str] | None, top: Row, rows: Iterator[Row], reading: Reading
) -> Iterator[Example]:
    full = len(header or top[1])
    width = full - _remark_columns(header or [])
    index, label = _special_columns(path, header, width, reading)
    shape = square_shape(width - index - (label is not None))
    if shape is None:
        raise InputError(
            f"{path}, line {top[0]}: {width} columns do not make a square picture and a label "
            "(28 x 28 takes 784 and 1)"
        )
    # A row is seldom as long as four bytes a pixel, so this undercounts the rows.
    longest = max(4 * width, 2 * len(",".join(top[1])))
    require_modest(path, (path.stat().st_size // longest, *shape))
    for line, cells in rows:
        if len(cells) < width or "".join(cells[full:]).strip():
            raise InputError(f"{path}, line {line}: expected {full} cells, found {len(cells)}")
        name = None if label is None else cells.pop(label)
        yield line, cells[index : width - (label is not None)], name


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
    if named or not square_shape(width - index - 1):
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


def _numbers(where: str, cells: list[str]) -> bytes | list[float]:
    """Bytes if every pixel is whole."""
    try:
        return bytes(map(int, cells))
    except ValueError:  # written as 255.0 or 0.5, or wrong
        values = []
    for cell in cells:
        if (value := number(cell)) is None or not 0 <= value <= 255:
            found = repr(cell[:20]) if cell.strip() else "an empty cell"
            raise InputError(f"{where}: expected a pixel 0..255 or 0..1, found {found}")
        values.append(value)
    return bytes(map(int, values)) if all(map(float.is_integer, values)) else values
