"""Where results go when the user does not say: runs/DATA-WHAT-1, then -2, and so on."""

import itertools
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

from pycnn.support.errors import InputError


def name_of(data: str, what: str) -> str:
    """A folder's name that any system accepts."""
    return re.sub(r"[^\w-]+", "_", f"{Path(data).name.partition('.')[0]}-{what.lower()}")


def numbered(name: str) -> Iterator[Path]:
    """The folders to try, in turn."""
    return (Path("runs", f"{name}-{n}") for n in itertools.count(1))


def fresh_folder(out: Path | None, name: str, result: str) -> Path:
    """A folder that can be written to and has no `result` file: `out`, or the next free one."""
    if out is None:
        folder = next(place for place in numbered(name) if not place.exists())
        try:
            folder.mkdir(parents=True)
        except FileExistsError:  # another process was quicker, or runs is no folder
            if not folder.exists():
                raise
            return fresh_folder(out, name, result)
        return folder
    if (out / result).exists():
        raise InputError(f"{out} already holds a {result}; choose another --out")
    out.mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=out).close()
    return out
