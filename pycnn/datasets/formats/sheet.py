"""The header and rows of a CSV file, in the many ways that spreadsheets save one."""

import csv
import io
import itertools
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from pycnn.datasets.reading import Reading
from pycnn.support.errors import InputError
from pycnn.support.files import open_maybe_gzipped

Row = tuple[int, list[str]]  # a line's number, and its cells


def open_sheet(path: Path, reading: Reading) -> tuple[list[str] | None, Row, Iterator[Row]]:
    """The header if there is one, the first row of data, and all the rows of data."""
    rows = _rows(path, reading)
    start = [(line, _trimmed(cells)) for line, cells in itertools.islice(rows, 20)]
    width = max((len(cells) for _, cells in start), default=0)
    while start and len(start[0][1]) <= width / 2 and is_text(start[0][1]):
        del start[0]  # a title
    header = start.pop(0)[1] if start and _is_header(start[0][1]) else None
    if not start:
        raise InputError(f"{path} has no rows of pixels")
    if header is None:  # the commonest width is the right one, should the first row be short
        width = Counter(len(cells) for _, cells in start).most_common(1)[0][0]
        return None, next(r for r in start if len(r[1]) == width), itertools.chain(start, rows)
    return [name.strip().lower() for name in header], start[0], itertools.chain(start, rows)


def whole(cell: str) -> int | None:
    """The whole number in a cell, which may be written as 7.0."""
    number = _number(cell)
    return int(number) if number is not None and number.is_integer() else None


def is_text(cells: list[str]) -> bool:
    """Whether at least half of the filled cells are not numbers."""
    words = sum(_number(cell) is None for cell in cells if cell.strip())
    return 2 * words >= sum(bool(cell.strip()) for cell in cells)


def _rows(path: Path, reading: Reading) -> Iterator[Row]:
    """The rows that hold anything."""
    task, size, characters = f"reading {path.name}", path.stat().st_size, 0
    with open_maybe_gzipped(path) as file, io.TextIOWrapper(file, "utf-8-sig", newline="") as text:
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


def _number(cell: str) -> float | None:
    try:
        return float(cell)
    except ValueError:
        return None


def _is_header(cells: list[str]) -> bool:
    """Names, or the column numbers that pandas writes where there are none."""
    numbers = [number for number in map(whole, cells) if number is not None]
    counts = len(numbers) > 8 and numbers == list(range(numbers[0], numbers[0] + len(numbers)))
    return is_text(cells) or (counts and numbers[0] in (0, 1))


def _trimmed(cells: list[str]) -> list[str]:
    while not cells[-1].strip():
        cells.pop()
    return cells
