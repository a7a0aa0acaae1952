"""Where a command's results go, and the guard that keeps them from replacing a user's file.

A file's contents cannot show who wrote it: true labels look just like predicted ones. So each
output's checksum is added to a list in the user's cache, and only files on that list are replaced.
"""

import itertools
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pycnn.datasets.groups import hash_of
from pycnn.datasets.tree import RUN_FILES, expanded
from pycnn.support import InputError

WRITTEN = expanded("~/.cache/pycnn/written.txt")


def name_of(data: str, what: str) -> str:
    """A folder's name that any system accepts."""
    return re.sub(r"[^\w-]+", "_", f"{Path(data).name.partition('.')[0]}-{what.lower()}")


def numbered(name: str) -> Iterator[Path]:
    """The folders to try, in turn."""
    return (Path("runs", f"{name}-{n}") for n in itertools.count(1))


def require_free(
    files: Iterable[Path], force: bool, run: Path | None = None, own: str = ""
) -> None:
    """Refuse to write these files if something would be lost.

    A command on a `run` may write in that folder, and there always replaces its `own` output.
    """
    written = set(WRITTEN.read_bytes().splitlines() if WRITTEN.is_file() else ())
    for file in files:
        if file.is_dir():
            raise InputError(f"{file} is a folder; the output needs the name of a file")
        place = file.resolve()
        home = next((p for p in place.parents[:2] if (p / "run.json").exists()), None)
        is_at_home = run and run.resolve() == home
        if force or (is_at_home and own and place.is_relative_to(Path(str(home), own))):
            continue
        advice = "move it, write elsewhere, or add --force"
        is_run_file = home == place.parent and file.name.lower() in RUN_FILES  # or will be one
        if is_run_file or (home and file.exists() and not is_at_home):
            raise InputError(f"{file} belongs to a run; {advice}")
        if file.exists() and _checksum(file) not in written:
            raise InputError(f"{file} exists already, and may hold your own work; {advice}")


@contextmanager
def guarded(
    outputs: Iterable[Path | None], force: bool, run: Path | None, own: str
) -> Iterator[None]:
    """Around the work that writes these files: `require_free` first, and list them afterwards."""
    before = {file: _last_change(file) for file in outputs if file}
    require_free(before, force, run, own)
    try:
        yield
    finally:
        with suppress(OSError):  # without the list, the next command only refuses more
            WRITTEN.parent.mkdir(parents=True, exist_ok=True)
            with WRITTEN.open("ab") as written:
                written.writelines(
                    _checksum(file) + b"\n" for file in before if _last_change(file) != before[file]
                )


def _checksum(file: Path) -> bytes:
    """It covers the path too, since an output that the user has moved or copied is one to keep."""
    return b"%d" % hash_of(bytes(file.resolve()) + file.read_bytes())


def _last_change(file: Path) -> int | None:
    return file.stat().st_mtime_ns if file.exists() else None
