"""The header and rows of a CSV file, in the many ways that spreadsheets save one."""

import csv
import io
import itertools
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

from pycnn.datasets.reading import Reading
from pycnn.support.errors import InputError
from pycnn.support.files import open_maybe_gzipped

Row = tuple[int, list[str]]  # a line's number, and its cells
Example = tuple[int, list[str], str | None]  # a line's number, its pixels, and perhaps its label


def open_sheet(
    path: Path, reading: Reading, is_header: Callable[[list[str]], bool] | None = None
) -> tuple[list[str] | None, Row, Iterator[Row]]:
    """The header if there is one, the first row of data, and all the rows of data."""
    rows = _rows(path, reading)
    start = [(line, _trimmed(cells)) for line, cells in itertools.islice(rows, 20)]
    width = max((len(cells) for _, cells in start), default=0)
    while start and len(start[0][1]) <= width / 2 and is_text(start[0][1]):
        del start[0]  # a title
    header = start.pop(0)[1] if start and (is_header or _is_header)(start[0][1]) else None
    if not start:
        raise InputError(f"{path} has no rows of data")
    if header is None:  # the commonest width is the right one, should the first row be short
        width = Counter(len(cells) for _, cells in start).most_common(1)[0][0]
        return None, next(r for r in start if len(r[1]) == width), itertools.chain(start, rows)
    return [name.strip().lower() for name in header], start[0], itertools.chain(start, rows)


def cell_at(cells: list[str], column: int) -> str:
    """A row's cell, which is empty if the row stops short of it."""
    return cells[column].strip() if column < len(cells) else ""


def number(cell: str) -> float | None:
    """The number in a cell, which may have a decimal comma."""
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return None


def whole(cell: str) -> int | None:
    """The whole number in a cell, which may be written as 7.0."""
    value = number(cell)
    return int(value) if value is not None and value.is_integer() else None


def is_text(cells: list[str]) -> bool:
    """Whether at least half of the filled cells are not numbers."""
    words = sum(number(cell) is None for cell in cells if cell.strip())
    return 2 * words >= sum(bool(cell.strip()) for cell in cells)


def _rows(path: Path, reading: Reading) -> Iterator[Row]:
    """The rows that hold anything."""
    task, size, characters = f"reading {path.name}", path.stat().st_size, 0
    with open_maybe_gzipped(path) as file, io.TextIOWrapper(file, "utf-8-sig", newline="") as text:
        try:
            start = text.read(2**16)  # some of its commas may be decimal ones, so they count less
            delimiter = max(",;\t", key=lambda mark: start.count(mark) * (2 if mark == "," else 3))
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


def _is_header(cells: list[str]) -> bool:
    """Names, or the column numbers that pandas writes where there are none."""
    numbers = [value for value in map(whole, cells) if value is not None]
    packed = any(len(cell.split()) >= 9 for cell in cells)  # many numbers in one cell
    counts = len(numbers) > 8 and numbers == list(range(numbers[0], numbers[0] + len(numbers)))
    return is_text(" ".join(cells).split() if packed else cells) or (
        counts and numbers[0] in (0, 1)
    )


def _trimmed(cells: list[str]) -> list[str]:
    while not cells[-1].strip():
        cells.pop()
    return cells
