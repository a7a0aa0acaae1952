"""Where a command's results go, and the guard that keeps them from replacing a user's file.

A file's content cannot show who wrote it: true labels look just like predicted ones. So the
checksum of each output is added to a list in the user's cache. Only listed files are replaced.
"""

import errno
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pycnn.datasets.copies import hash_of
from pycnn.datasets.listing import RUN_FILES, expanded
from pycnn.support import InputError, warn

WRITTEN = expanded("~/.cache/pycnn/written.txt")
ADVICE = "move it, write elsewhere, or add --force"


def require_free(
    files: Iterable[Path], force: bool, run: Path | None = None, own: str = ""
) -> None:
    """Refuse to write these files if anything would be lost.

    A command on a `run` may also write in that run's folder. There it always replaces its `own`
    output, which is a file such as loss.png or a folder such as show.
    """
    checksums = set(WRITTEN.read_bytes().splitlines() if WRITTEN.is_file() else ())
    for file in files:
        if file.is_dir():
            raise InputError(f"{file} is a folder; the output needs the name of a file")
        path = file.resolve()
        owner = next(
            (folder for folder in path.parents[:2] if (folder / "run.json").exists()), None
        )
        is_in_own_run = run and run.resolve() == owner
        if force or (owner and is_in_own_run and path.relative_to(owner).parts[0] == own):
            continue
        is_run_file = owner == path.parent and file.name.lower() in RUN_FILES  # or will be one
        if is_run_file or (owner and not is_in_own_run and file.exists()):
            raise InputError(f"{file} belongs to a run; {ADVICE}")
        if file.exists() and _checksum(file) not in checksums:
            raise InputError(f"{file} exists already, and may hold your own work; {ADVICE}")


def require_free_in(folder: Path | None, names: Iterable[str], force: bool) -> None:
    """`require_free` for the files with these names, if the user has named a folder."""
    if folder:
        require_free([folder / name for name in names], force)


@contextmanager
def listed(files: list[Path]) -> Iterator[None]:
    """Add those of the files that the block writes to the list of pycnn's own outputs."""
    before = {file: _time_of_change(file) for file in files}
    try:
        yield
    finally:
        with suppress(OSError):  # without the list, the next command only refuses more
            WRITTEN.parent.mkdir(parents=True, exist_ok=True)
            with WRITTEN.open("ab") as checksums:
                for file in files:
                    if _time_of_change(file) != before[file]:
                        checksums.write(_checksum(file) + b"\n")


def _checksum(file: Path) -> bytes:
    """It covers the path too, since an output that the user has moved or copied is one to keep."""
    return b"%d" % hash_of(bytes(file.resolve()) + file.read_bytes())


def _time_of_change(file: Path) -> int | None:
    return file.stat().st_mtime_ns if file.exists() else None


def folder_name(data: str, kind: str) -> str:
    """DATA-KIND, as a name that any system accepts."""
    return re.sub(r"[^\w-]+", "_", f"{Path(data).name.partition('.')[0]}-{kind.lower()}")


@contextmanager
def claim(out: Path | None, name: str, files: Iterable[str], force: bool) -> Iterator[Path]:
    """The folder `out`, or else the next free runs/NAME-N, locked for writing these files."""
    folder = out or _new_folder(name)
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with lock(folder):
            require_free_in(folder, files, force)  # another process may have been quicker
            yield folder
    finally:
        with suppress(OSError):
            folder.rmdir()  # which works only if nothing was written


def _new_folder(name: str) -> Path:
    Path("runs").mkdir(exist_ok=True)
    number = 1
    while True:
        folder = Path("runs", f"{name}-{number}")
        with suppress(FileExistsError):
            folder.mkdir()  # of two processes that try this at once, only one succeeds
            return folder
        number += 1


@contextmanager
def lock(folder: Path) -> Iterator[None]:
    """Be a folder's only writer. The system drops the lock when this process ends in any way."""
    import filelock  # slow to import

    file_lock = filelock.FileLock(folder / ".lock", timeout=0)
    try:
        file_lock.acquire()
    except filelock.Timeout:
        raise InputError(f"another process is training in {folder}; stop it first") from None
    except OSError as error:
        if error.errno not in (errno.ENOLCK, errno.EOPNOTSUPP, errno.ENOTSUP):
            raise
        warn(f"the disk of {folder} has no locks, so take care to train there in one process only")
    try:
        yield
    finally:
        with suppress(OSError):  # Windows deletes it on release
            (folder / ".lock").unlink()
        file_lock.release()
