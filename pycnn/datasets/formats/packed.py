"""Tables with all of a picture's pixels in one cell, between spaces, as FER2013 has them."""

from collections.abc import Iterator
from pathlib import Path

from pycnn.datasets.formats import columns, sheet
from pycnn.datasets.pixels import square_shape
from pycnn.support.errors import InputError


def pixel_column(cells: list[str]) -> int | None:
    """The cell of this row that holds a picture, if one does."""
    for i, cell in enumerate(cells):
        if len(pieces := cell.split()) >= 9 and not sheet.is_text(pieces):
            return i
    return None


def examples(
    path: Path, header: list[str] | None, top: sheet.Row, rows: Iterator[sheet.Row], column: int
) -> Iterator[sheet.Example]:
    """Each row's pixels, and its label if the table has any."""
    width, count = len(header or top[1]), len(top[1][column].split())
    if not square_shape(count):
        raise InputError(f"{path}, line {top[0]}: {count} pixels do not make a square picture")
    label = columns.label_column(path, header, width, column)
    for line, cells in rows:
        if len(pixels := sheet.cell_at(cells, column).split()) != count:
            raise InputError(f"{path}, line {line}: expected {count} pixels, found {len(pixels)}")
        yield line, pixels, None if label is None else sheet.cell_at(cells, label)
