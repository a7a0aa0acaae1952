"""Tables as text."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterable, Sequence


def format_table(rows: Sequence[Sequence[str]], *, left: int = 1) -> str:
    """Line the cells up: the first `left` columns on the left, the numbers on the right."""
    rows = [[visible(cell) for cell in row] for row in rows]
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]
    lines = []
    for row in rows:
        gaps = [" " * (width - _width(cell)) for cell, width in zip(row, widths, strict=True)]
        cells = [cell + gaps[i] if i < left else gaps[i] + cell for i, cell in enumerate(row)]
        lines.append("  ".join(cells).rstrip())
    return "\n".join(lines)


def visible(text: str) -> str:
    """Spell out the control characters, which a terminal would obey."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda found: repr(found[0])[1:-1], text)


def _width(text: str) -> int:
    """Columns on a terminal, where a Chinese character takes two."""
    return sum(1 + (unicodedata.east_asian_width(letter) in "WF") for letter in text)


def csv_bytes(rows: Iterable[Iterable[object]]) -> bytes:
    """A CSV file that spreadsheets open as UTF-8, and in which no text becomes a formula."""
    text = io.StringIO()
    csv.writer(text).writerows(map(_inert, row) for row in rows)
    content = text.getvalue()
    return content.encode("ascii" if content.isascii() else "utf-8-sig", "backslashreplace")


def _inert(cell: object) -> object:
    risky = isinstance(cell, str) and re.match(r"\s*[=+@-]", cell)
    return f"'{cell}" if risky and not re.fullmatch(r"-[0-9.]+", str(cell)) else cell
