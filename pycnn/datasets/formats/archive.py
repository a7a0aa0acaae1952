"""Zip and tar archives, unpacked into a temporary folder and nowhere else."""

import io
import shutil
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path, PureWindowsPath
from typing import IO

from pycnn.datasets.reading import MAX_PIXELS, Reading
from pycnn.datasets.tree import scan
from pycnn.support.errors import InputError
from pycnn.support.files import open_maybe_gzipped

SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz")
MAX_FILES, MAX_FOLDER_DEPTH, MAX_ARCHIVE_DEPTH = 100_000, 32, 3
MAX_GROWTH, ANY_GROWTH = 100, 2**28  # past this many bytes, data is at most 100 times its archive
TOO_LARGE = f"it is too large: the limit is 4 GiB unpacked, and {MAX_GROWTH} times its size"

Member = tuple[str, IO[bytes], float]  # a file's name and content, and the share that is done


@dataclass
class Budget:
    """How much more may be unpacked."""

    size: int
    files: int

    def spend(self, files: int, size: int) -> None:
        self.files, self.size = self.files - files, self.size - max(0, size)
        if self.files < 0:
            raise InputError(f"it has too many files: the limit is {MAX_FILES:,}; unpack it first")
        if self.size < 0:
            raise InputError(TOO_LARGE)


def is_archive(path: Path) -> bool:
    """Whether the file's name says that it is an archive."""
    return path.name.lower().endswith(SUFFIXES)


@contextmanager
def unpacked(path: Path, reading: Reading) -> Iterator[Path]:
    """A folder with the archive's files. What is said about it names the archive in its place."""
    budget = Budget(min(MAX_PIXELS, max(ANY_GROWTH, MAX_GROWTH * path.stat().st_size)), MAX_FILES)
    with tempfile.TemporaryDirectory(prefix="pycnn-", ignore_cleanup_errors=True) as folder:

        def renamed(text: object) -> str:
            return str(text).replace(folder, str(path))

        try:
            _unpack(path, Path(folder), budget, reading, depth=1)
            yield Path(folder)
        except InputError as error:
            raise InputError(renamed(error)) from error
        finally:
            reading.notes = [renamed(note) for note in reading.notes]
            reading.skipped = {renamed(a): renamed(b) for a, b in reading.skipped.items()}


def _unpack(path: Path, folder: Path, budget: Budget, reading: Reading, depth: int) -> None:
    """An archive with no pictures of its own may hold others, such as train.zip and test.zip."""
    is_zip = path.name.lower().endswith(".zip")
    try:
        if depth > MAX_ARCHIVE_DEPTH:
            raise InputError(f"it is nested too deeply: the limit is {MAX_ARCHIVE_DEPTH} archives")
        with open_maybe_gzipped(path) as file:
            members = _zipped(path, budget) if is_zip else _tarred(file, budget, reading)
            for name, content, done in members:
                reading.progress(f"unpacking {path.name}", done)
                target = folder / _inside(name)
                target.parent.mkdir(parents=True, exist_ok=True)
                with content, target.open("xb") as copy:
                    shutil.copyfileobj(content, copy)
    except InputError as error:
        raise InputError(str(error) if str(path) in str(error) else f"{path}: {error}") from error
    except (tarfile.TarError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path} is truncated or damaged: {error}") from error
    except (OSError, RuntimeError, ValueError) as error:  # such as a password, or a full disk
        raise InputError(f"{path} cannot be unpacked ({error}); unpack it yourself") from error
    if not (found := scan(folder, {})).all_pictures:
        for inner in filter(is_archive, found.all_files):
            place = inner.with_name(inner.name.partition(".")[0])
            if not place.exists():
                place.mkdir()
                _unpack(inner, place, budget, reading, depth + 1)
                inner.unlink()


def _inside(name: str) -> str:
    """A member's name, if it is a path within the folder on every system."""
    path = PureWindowsPath(name)
    if path.anchor or any(not part.strip(". ") for part in path.parts):
        raise InputError(f"its file {name!r} would lie outside its folder")
    if len(path.parts) > MAX_FOLDER_DEPTH:
        raise InputError(f"it is nested too deeply: the limit is {MAX_FOLDER_DEPTH} folders")
    return path.as_posix()


def _zipped(path: Path, budget: Budget) -> Iterator[Member]:
    class Counting(io.FileIO):
        """zipfile reads its list of files in one piece, and takes seconds to parse a long one."""

        def read(self, size: int | None = -1) -> bytes:
            Budget(ANY_GROWTH, 0).spend(0, size or 0)
            data = super().read(size)
            replace(budget).spend(data.count(b"PK\1\2"), 0)
            return data

    with Counting(path) as file, zipfile.ZipFile(file, metadata_encoding="utf-8") as archive:
        members = [m for m in archive.infolist() if not m.filename.endswith(("/", "\\"))]
        budget.spend(0, sum(member.file_size for member in members))  # zipfile gives no more
        for i, member in enumerate(members):
            if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise ValueError("it is not compressed in the usual way")
            yield member.filename, archive.open(member), i / len(members)
    budget.spend(len(members), 0)


def _tarred(file: IO[bytes], budget: Budget, reading: Reading) -> Iterator[Member]:
    _skim(file, replace(budget))
    end = max(1, file.tell())
    file.seek(0)
    with tarfile.open(fileobj=file, mode="r:") as archive:
        for member in archive:
            budget.spend(1, member.size)
            if member.isfile() and (content := archive.extractfile(member)):
                yield member.name, content, min(1, member.offset / end)
            elif not member.isdir():
                reading.skipped[member.name] = "a link or a device in the archive"
    file.read(2**20)  # to the end, where gzip compares its checksum


def _skim(file: IO[bytes], budget: Budget) -> None:
    """Add up a tar's 512-byte headers, many times faster than tarfile would."""
    packed = getattr(file, "fileobj", file)  # what gzip reads from
    describing = 0  # headers in a row that only add to the next one, with a long name for example
    while (header := file.read(512)).strip(b"\0"):
        if not (digits := header[124:136].strip(b" \0") or b"0").isdigit():
            return  # tarfile will say what this is
        size = int(digits, 8)
        describing = describing + 1 if header[156:157] in b"xgLK" else 0
        if describing > 3 or (describing and size > 2**20):
            raise tarfile.ReadError("a header is too long")
        budget.spend(not describing, size)
        for left in range(size + -size % 512, 0, -(2**20)):  # gzip reads faster than it seeks
            file.read(min(left, 2**20))
            if file.tell() > max(ANY_GROWTH, MAX_GROWTH * packed.tell()):
                raise InputError(TOO_LARGE)
