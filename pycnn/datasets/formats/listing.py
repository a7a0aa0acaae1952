"""Pictures whose labels are listed in a table, as id,label or filename,label."""

import itertools
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from pycnn.datasets import names
from pycnn.datasets.formats import columns, sheet
from pycnn.datasets.formats.folders import Labelled
from pycnn.datasets.reading import Reading
from pycnn.datasets.tree import Folder, is_picture
from pycnn.support.errors import InputError


@dataclass
class Listing:
    """A table in which one `column` names pictures, and another has their `label`."""

    path: Path
    part: str | None  # what its own name, or its folder's, says
    header: list[str] | None
    rows: list[sheet.Row]
    column: int
    label: int


class Index:
    """The pictures of a folder, by the ways in which a table may name them."""

    def __init__(self, folder: Folder) -> None:
        self.root = folder.path
        self.by_key: dict[str, list[Path]] = defaultdict(list)
        for path in folder.all_pictures:
            self.by_key[_key(path.name)].append(path)

    def named(self, cell: str) -> list[Path]:
        """The pictures that a cell could mean."""
        return self.by_key.get(_key(_pieces(cell)[-1]), [])

    def part_at(self, path: Path) -> str | None:
        """The part that the nearest name on the way to this file speaks of."""
        parts = map(names.part_in, reversed(path.relative_to(self.root).parts))
        return next(filter(None, parts), None)

    def best(self, cell: str, table: Listing) -> list[Path]:
        """Of several pictures with one name, those that fit the cell and the table best."""
        pieces = _pieces(cell)

        def fit(path: Path) -> tuple[int, bool, bool, bool]:
            folders = sum(a == b for a, b in zip(path.parts[-2::-1], pieces[-2::-1], strict=False))
            same_part = self.part_at(path.parent) == (table.part or "train")
            exact = pieces[-1] in (path.name, path.stem)
            return folders, path.is_relative_to(table.path.parent), same_part, exact

        if len(found := self.named(cell)) < 2:
            return found
        most = max(map(fit, found))
        return [path for path in found if fit(path) == most]


def find_parts(
    folder: Folder, tables: list[Path], reading: Reading, *, only_named: bool = False
) -> list[Labelled]:
    """The training part and perhaps a test part; nothing if no table lists the pictures.

    With `only_named`, the table must have a column with a name such as "label".
    """
    index = Index(folder)
    listings = [found for path in tables if (found := _listing(path, index))]
    by_part = {
        part: [table for table in listings if table.part == part]
        for part in ("train", None, "test", "val")
    }
    if not (trains := by_part["train"] or by_part[None] or listings):
        return []
    if len(trains) > 1:
        raise InputError(
            f"{trains[0].path} and {trains[1].path} both list pictures; name the one that you want"
        )
    if only_named and columns.named_label(trains[0].header) is None:
        raise InputError(f"{trains[0].path} lists pictures, but has no column named 'label'")
    tests = [table for table in by_part["test"] + by_part["val"] if table is not trains[0]]
    parts = [part for table in trains + tests[:1] for part in _read(table, index, reading)]
    if len(parts) > 1 and (both := parts[0].keys() & parts[1].keys()):
        raise InputError(f"{min(both)} is listed both for training and for testing")
    return parts[:2]


def _listing(path: Path, index: Index) -> Listing | None:
    def is_header(cells: list[str]) -> bool:
        return sheet.is_text(cells) and not any(is_picture(c) or index.named(c) for c in cells)

    header, (_, top), rest = sheet.open_sheet(path, Reading(), is_header)
    width, named_label = len(header or top), columns.named_label(header)
    if width < 2:
        return None
    start = list(itertools.islice(rest, 1000))

    def likeness(column: int) -> tuple[int, bool, int]:
        cells = {sheet.cell_at(row, column) for _, row in start}
        named = [cell for cell in cells if index.named(cell)]
        is_count = header is not None and header[column] in ("", "unnamed: 0", "index")
        return sum(map(is_picture, named)), bool(named) and not is_count, len(named)

    column = max((i for i in range(width) if i != named_label), key=likeness)
    if likeness(column)[2] < min(2, len(start)):
        return None
    label = columns.label_column(path, header, width, column)
    if label is None or not any(sheet.cell_at(row, label) for _, row in start):
        return None
    return Listing(path, index.part_at(path), header, [*start, *rest], column, label)


def _read(table: Listing, index: Index, reading: Reading) -> list[Labelled]:
    cells = [(line, sheet.cell_at(row, table.label)) for line, row in table.rows]
    labels = columns.labels_in(table.path, cells)
    found: Labelled = {}
    places: list[Path | None] = []
    for (line, row), name in zip(table.rows, labels, strict=True):
        cell, where = sheet.cell_at(row, table.column), f"{table.path}, line {line}"
        if table.header and "".join(row[len(table.header) :]).strip():
            raise InputError(f"{where}: expected {len(table.header)} cells, found {len(row)}")
        if len(paths := index.best(cell, table)) > 1:
            raise InputError(f"{where}: {cell!r} could be {paths[0]} or {paths[1]}")
        if not paths:
            reading.skipped[cell or where] = f"missing, though listed in {where}"
        elif found.setdefault(paths[0], name) != name:
            raise InputError(f"{where}: {cell!r} is both {found[paths[0]]!r} and {name!r}")
        places.append(paths[0] if paths else None)
    reading.notes.append(f"labels are read from {table.path}")
    parts = columns.rows_by_part(table.path, table.header, table.rows, reading)
    chosen = ({path for i in part if (path := places[i])} for part in parts)
    return [{p: found[p] for p in sorted(c, key=lambda p: p.parts)} for c in chosen if c]


def _pieces(cell: str) -> list[str]:
    return cell.strip().replace("\\", "/").split("/")


def _key(name: str) -> str:
    """A file's name without what tables leave out: its suffix, capitals and leading zeros."""
    stem = name.rpartition(".")[0] if is_picture(name) else name.removesuffix(".0")
    return names.composed(stem).casefold().lstrip("0") or stem[:1]
