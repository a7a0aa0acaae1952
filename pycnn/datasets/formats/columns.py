"""What the columns of a table mean: which holds the label, and which the part of each row."""

import re
from collections.abc import Iterable
from pathlib import Path

from pycnn.datasets import names
from pycnn.datasets.formats.sheet import Row, cell_at, number, whole
from pycnn.datasets.reading import Reading
from pycnn.support.errors import InputError

LABEL_NAMES = {"label", "labels", "class", "target", "digit", "y"}
INDEX_NAMES = {"", "unnamed: 0", "index", "id", "imageid"}
PART_NAMES = {"usage", "split", "set", "subset", "part", "data set", "dataset"}
REMARKS = {"note", "notes", "remark", "remarks", "comment", "comments"}
NO_LABEL = re.compile(r"|#[A-Z/0]+[!?]|#?N/A|NaN|<NA>")  # as spreadsheets and pandas write it


def named_label(header: list[str] | None) -> int | None:
    """The first column with a name such as "label"."""
    return next((i for i, name in enumerate(header or []) if name in LABEL_NAMES), None)


def label_column(path: Path, header: list[str] | None, width: int, pictures: int) -> int | None:
    """In a table with one column for the `pictures`: the one named so, or else the only other."""
    if (named := named_label(header)) is not None:
        return named
    others = [i for i in range(width) if i != pictures]
    if header:
        others = [i for i in others if header[i] not in INDEX_NAMES | PART_NAMES | REMARKS]
    if len(others) > 1:
        raise InputError(f"{path} has several columns that could be the label; name one 'label'")
    return others[0] if others else None


def labels_in(path: Path, cells: list[tuple[int, str]]) -> list[str]:
    """The class in each (line, cell). 7, 7.0 and 7E+00 are one class."""
    texts = {cell.strip() for _, cell in cells}
    gaps = {text for text in texts if text.lower() in ("nan", "na", "n/a", "null", "inf")}
    if any(number(text) is None for text in texts - gaps):
        gaps.clear()  # among words, "na" is a word
    classes = {}
    for text in texts:
        value = whole(text) if re.search(r"\.|[eE][+-]", text) else None
        classes[text] = names.composed(text) if value is None else str(value)
    for line, cell in cells:
        if cell.strip() in gaps or NO_LABEL.fullmatch(cell.strip()):
            fault = f"{cell.strip()}, which is no class" if cell.strip() else "empty"
            raise InputError(f"{path}, line {line}: the label is {fault}")
    return [classes[cell.strip()] for _, cell in cells]


def rows_by_part(
    path: Path, header: list[str] | None, rows: Iterable[Row], reading: Reading
) -> list[list[int]]:
    """The rows for training and those for testing, where a column says so; or else all as one."""
    column = next((i for i, name in enumerate(header or []) if name in PART_NAMES), None)
    parts = [None if column is None else names.part_in(cell_at(row, column)) for _, row in rows]
    if "train" not in parts:
        if header and column is not None:
            reading.notes.append(f"the column {header[column]!r} is not used: no row says train")
        return [list(range(len(parts)))]
    used = ["train", *[part for part in ("test", "val") if part in parts][:1]]
    if unused := sum(part not in used for part in parts):
        reading.notes.append(f"{unused:,} rows of {path} are not for {' or '.join(used)}: not used")
    return [[i for i, part in enumerate(parts) if part == wanted] for wanted in used]
