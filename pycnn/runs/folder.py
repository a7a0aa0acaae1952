"""A run folder: it appears whole, never replaces another, and has one writer at a time."""

import errno
import secrets
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pycnn.datasets.tree import RUN_FILES
from pycnn.runs.outputs import require_free
from pycnn.support import InputError, warn


def create(places: Iterable[Path], fill: Callable[[Path], None]) -> Path:
    """Fill a hidden folder, then rename it to the first of `places` that no other run has taken."""
    draft = None
    try:
        for place in (place for place in places if not place.exists()):
            if draft is None:
                place.parent.mkdir(parents=True, exist_ok=True)
                (draft := place.with_name(f".{secrets.token_hex(4)}.part")).mkdir()
                fill(draft)
            try:
                return draft.rename(place)
            except OSError:
                if not place.exists():
                    raise
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(place)) from error
    finally:
        if draft:
            shutil.rmtree(draft, ignore_errors=True)
    raise InputError("another run has just taken that folder; choose another --out")


def use_existing(folder: Path, fill: Callable[[Path], None], force: bool) -> Path:
    """Fill a folder that exists, unless another run has, or does so at this moment."""
    with only_writer(folder):
        require_free([folder / name for name in RUN_FILES], force)
        _clear(folder)
        try:
            fill(folder)
        except BaseException:
            _clear(folder)  # half a run would be in the way of the next try
            raise
    return folder


def _clear(folder: Path) -> None:
    for name in RUN_FILES:
        (folder / name).unlink(missing_ok=True)


@contextmanager
def only_writer(folder: Path) -> Iterator[None]:
    """Lock the folder. The system drops the lock when its process ends, however it does."""
    import filelock  # slow to import

    lock = filelock.FileLock(folder / ".lock", timeout=0)
    try:
        lock.acquire()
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
        lock.release()
