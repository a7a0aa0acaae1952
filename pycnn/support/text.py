"""Text: numbers and names as people write them, and tables for a terminal or a CSV file."""

import csv
import io
import os
import re
import shlex
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from subprocess import list2cmdline

YES_OR_NO = {
    **dict.fromkeys(["1", "1.0", "+1", "true", "yes"], True),
    **dict.fromkeys(["0", "0.0", "-1", "-1.0", "false", "no", ""], False),
}


def number(cell: str) -> float | None:
    """The number in a cell, which may have a decimal comma."""
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return None


def plain(name: str) -> str:
    """A name without what typing varies: capitals, wide letters and a final full stop."""
    return unicodedata.normalize("NFKC", name).casefold().rstrip(". ")


def in_one_spelling(names: list[str | None]) -> list[str | None]:
    """Each name in its commonest spelling. Short ones stay, since a and A are two letters.

    >>> in_one_spelling(["cat", "CAT", "cat", "a", "A"])
    ['cat', 'cat', 'cat', 'a', 'A']
    """
    commonest: dict[str, str] = {}
    spellings: dict[str | None, str] = {}
    for name, _ in Counter(names).most_common():
        if name and len(name) > 2:
            spellings[name] = commonest.setdefault(plain(name), name)
    return [spellings.get(name, name) for name in names]


def natural_order(names: Iterable[str]) -> list[str]:
    """Sort so that numbers count as numbers: 2 before 10, and img2 before img10."""

    def key(name: str) -> tuple[list[str | int], str]:
        if re.fullmatch(r"-[0-9]{1,18}", name):
            return ["", int(name)], name
        runs = re.split(r"([0-9]{1,18})", name.casefold())  # of letters and of digits, in turn
        return [int(run) if i % 2 else run for i, run in enumerate(runs)], name

    return sorted(names, key=key)


def format_table(rows: Sequence[Sequence[str]], *, left: int = 1) -> str:
    """Line the cells up: the first `left` columns on the left, the numbers on the right."""
    rows = [[visible(cell) for cell in row] for row in rows]
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]
    lines = []
    for row in rows:
        cells = []
        for i, cell in enumerate(row):
            gap = " " * (widths[i] - _width(cell))
            cells.append(cell + gap if i < left else gap + cell)
        lines.append("  ".join(cells).rstrip())
    return "\n".join(lines)


def visible(text: str) -> str:
    """Spell out the control characters, which a terminal would obey."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda found: repr(found[0])[1:-1], text)


def as_typed(words: list[str]) -> str:
    """A command, quoted for this system's shell."""
    return visible(list2cmdline(words) if os.name == "nt" else shlex.join(words))


def _width(text: str) -> int:
    """Columns on a terminal, where a Chinese character takes two."""
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in text)


def csv_bytes(rows: Iterable[Iterable[object]]) -> bytes:
    """A CSV file that spreadsheets open as UTF-8, and in which no text becomes a formula."""
    text = io.StringIO()
    csv.writer(text).writerows(map(_inert, row) for row in rows)
    content = text.getvalue()
    return content.encode("ascii" if content.isascii() else "utf-8-sig", "backslashreplace")


def _inert(cell: object) -> object:
    risky = isinstance(cell, str) and re.match(r"\s*[=+@-]", cell)
    return f"'{cell}" if risky and not re.fullmatch(r"-[0-9.]+", str(cell)) else cell
