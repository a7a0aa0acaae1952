"""Numbers and names as people write them."""

import re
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


def natural_order(names: Iterable[str]) -> list[str]:
    """Sort so that numbers count as numbers: 2 before 10, and img2 before img10."""

    def key(name: str) -> tuple[list[str | int], str]:
        if re.fullmatch(r"-[0-9]{1,18}", name):
            return ["", int(name)], name
        pieces = re.split(r"([0-9]{1,18})", name.casefold())
        return [int(piece) if i % 2 else piece for i, piece in enumerate(pieces)], name

    return sorted(names, key=key)
