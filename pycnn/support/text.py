"""Numbers and names as people write them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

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
        pieces = re.split(r"([0-9]{1,18})", name.casefold())
        return [int(piece) if i % 2 else piece for i, piece in enumerate(pieces)], name

    return sorted(names, key=key)
