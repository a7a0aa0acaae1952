"""Tables with a row for each image, and perhaps its label.

Each pixel has a column, as in Kaggle's digits, or all are in one cell between spaces (FER2013).
"""

import itertools
import re
from collections import Counter
from collections.abc import Sequence
from operator import itemgetter

import numpy as np

from pycnn.datasets import names
from pycnn.datasets.dataset import Part
from pycnn.datasets.pixels import as_bytes, square_shape
from pycnn.datasets.reading import LoadContext, require_modest
from pycnn.datasets.table import INDEX_NAMES, Table, is_text
from pycnn.datasets.tree import AnyFile, File
from pycnn.support import Array, InputError, natural_order, number
from pycnn.tasks import TASKS


def count_pixels(path: File) -> int:
    """How many numbers a table's first row has, if they could be an image; or else 0."""
    try:
        pieces = " ".join(Table(path, LoadContext()).top[1]).split()
    except InputError:
        return 0
    are_pixels = len(pieces) >= 9 and not (is_text(pieces) or any(map(names.is_image, pieces)))
    return len(pieces) if are_pixels else 0


def read(paths: dict[str, File], reading: LoadContext) -> dict[str, Part]:
    """A table for each split, or one in which a column says each row's split."""
    task = TASKS[reading.options.task or "classes"]
    pixels: list[Array] = []
    labels = []
    splits: list[str | None] = []
    places: list[str] = []
    for split, path in paths.items():
        rows, table = read_rows(path, reading)
        if table.named_label is None:
            if not pixels:
                raise InputError(
                    f"{path} has no label column; add one named 'label', first or last"
                )
            reading.notes.append(f"{path.name} has no labels, so it is not used")
            continue
        pixels.append(rows)
        labels += [label or ("",) for label in table.labels([0], task.name)]
        splits += (split == "train" and table.splits) or [split] * len(rows)
        places += map(table.where, range(len(rows)))
    labels = task.labels_in(["label"], labels, places.__getitem__)
    for i, place in enumerate(places):
        if not (labels[i] and splits[i]):
            reading.skipped[place] = "without a label, or not for train, val or test"
            splits[i] = None
    if "emnist" in paths["train"].name.lower():
        reading.notes.append(
            "EMNIST's tables hold their images transposed, and 'pycnn data' shows whether this "
            "one does; if so, use EMNIST's IDX files, which pycnn turns upright"
        )
    if len({rows.shape[1] for rows in pixels}) > 1:
        raise InputError(f"the images in {' and '.join(map(str, paths.values()))} differ in size")
    y = np.array([(*label, "0")[0] for label in labels], float if task.name == "numbers" else str)
    every = Part(np.concatenate(as_bytes(pixels, reading)), y[:, None])
    return {split: every.take(np.array(splits) == split) for split in set(splits) if split}


def read_rows(path: AnyFile, reading: LoadContext) -> tuple[Array, Table]:
    """A row of pixels for each image, as bytes or as floats up to 1; and the other columns.

    Of those, the first is the label, unless `named_label` is None.
    """
    table = Table(path, reading)
    label, columns, count = _layout(table, reading)
    pick = itemgetter(*columns)
    others = sorted(set(range(len(table.names))).difference(columns), key=lambda i: i != label)
    rows = []
    fraction = ""  # the place of the first
    for line, cells in table.rows:
        where = f"{path}, line {line}"
        if len(cells) <= max(columns) or "".join(cells[len(table.names) :]).strip():
            raise InputError(f"{where}: expected {len(table.names)} cells, found {len(cells)}")
        values = _numbers(where, pick(cells) if columns[1:] else pick(cells).split())
        if len(values) != count:
            raise InputError(f"{where}: expected {count} pixels, found {len(values)}")
        if values.dtype != np.uint8:
            fraction = fraction or where
        rows.append(values)
        require_modest(path, (len(rows), values.nbytes))
        table.lines.append((line, [table.cell(cells, i) for i in others]))
    found = np.array(rows)
    if fraction and found.max() > 1:
        raise InputError(f"{fraction}: a pixel is a fraction, though others go past 1")
    table.names = [table.names[i] for i in others]
    table.named_label = None if label is None else 0
    return found, table


def _layout(table: Table, reading: LoadContext) -> tuple[int | None, list[int], int]:
    """The label's column, the column or columns of the pixels, and how many pixels there are."""
    path = table.file
    header = table.names
    label = next(map(table.find, reading.options.column), table.named_label)
    for i, cell in enumerate(table.top[1]):
        if (count := len(cell.split())) >= 9 and not is_text(cell.split()):  # all in one cell
            if not square_shape(count):
                raise InputError(
                    f"{path}, line {table.top[0]}: {count} pixels make no square image"
                )
            labels = table.others(i) if label is None else [label]
            if len(labels) > 1:
                raise InputError(
                    f"{path} has several columns that could be the label; name one with --column"
                )
            return next(iter(labels), None), [i], count

    first = len(list(itertools.takewhile(INDEX_NAMES.__contains__, header)))
    width = len(header)
    numbered = [i for i, name in enumerate(header) if name[-1:].isdigit()]
    if label is not None and len(numbered) >= 4:  # remarks may follow those and the label
        width = max(numbered[-1], label) + 1
    if label is None and square_shape(width - first - 1):
        label = _unnamed_label(path, first, width - 1, reading)
    columns = [i for i in range(first, width) if i != label]
    if not square_shape(len(columns)):
        raise InputError(
            f"{path}, line {table.top[0]}: {width} columns do not make a square image and a "
            "label (28 x 28 takes 784 and 1)"
        )
    places = {header[i]: i for i in columns}
    if len(places) == len(columns) and len({re.sub(r"\d+$", "", name) for name in places}) == 1:
        columns = [places[name] for name in natural_order(places)]  # pixel10 comes after pixel2
    return label, columns, len(columns)


def _unnamed_label(path: AnyFile, first: int, last: int, reading: LoadContext) -> int:
    """Which of two columns is the label.

    A corner pixel is nearly always the same, or takes many values. Labels are words, or take a few
    values many times each.
    """
    ends = [(cells[first], cells[last]) for _, cells in Table(path, reading).rows if cells[last:]]

    def likeness(side: int) -> tuple[bool, bool, int]:
        counts = Counter(pair[side].strip() for pair in ends)
        varied = max(counts.values(), default=0) < 0.9 * len(ends)
        return is_text(list(counts)), varied, -len(counts) if varied else len(counts)

    is_last = likeness(1) > likeness(0)
    reading.notes.append(
        f"{path.name} has no column named 'label'; the {'last' if is_last else 'first'} is used"
    )
    return last if is_last else first


def _numbers(where: str, cells: Sequence[str]) -> Array:
    """Bytes if every pixel is whole."""
    try:
        return np.frombuffer(bytes(map(int, cells)), np.uint8)
    except ValueError:  # written as 255.0 or 0.5, or wrong
        values = []
    for cell in cells:
        if (value := number(cell)) is None or not 0 <= value <= 255:
            raise InputError(f"{where}: expected a pixel 0..255 or 0..1, found {cell[:20]!r}")
        values.append(value)
    return np.array(values, np.uint8 if all(map(float.is_integer, values)) else np.float32)
