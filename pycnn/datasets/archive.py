"""Zip and tar archives, unpacked into a temporary folder and nowhere else.

There the files are numbered. Their names never touch the disk, which might not keep them apart.
"""

import io
import re
import shutil
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import IO

from pycnn.datasets.names import is_image
from pycnn.datasets.reading import MAX_PIXELS, Entries, LoadContext
from pycnn.support import InputError, open_maybe_gzipped

SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz")
MAX_FILES = 100_000
MAX_FOLDER_DEPTH = 32
MAX_ARCHIVE_DEPTH = 3
ANY_GROWTH = 2**28  # past this many bytes, data is at most 100 times as large as its archive
TOO_LARGE = "it is too large: the limit is 4 GiB unpacked, and 100 times its size"

Member = tuple[str, int, IO[bytes] | None]  # a name, a size, and the content unless it is a link


@dataclass
class Room:
    """A temporary folder, and how many more bytes it may take."""

    folder: str
    size: int
    files: int = 0

    def place_for(self, size: int) -> str:
        """The path for the next file."""
        self.files += 1
        self.size -= size
        if self.files > MAX_FILES:
            raise ValueError(f"it has too many files: the limit is {MAX_FILES:,}; unpack it first")
        if self.size < 0:
            raise ValueError(TOO_LARGE)
        return f"{self.folder}/{self.files}"


class Guarded(io.BufferedReader):
    """zipfile and tarfile read an index or a header in one piece, whatever size it claims."""

    def read(self, size: int | None = -1) -> bytes:
        if size and size > ANY_GROWTH:
            raise ValueError(TOO_LARGE)
        return super().read(size)


def is_archive(path: Path) -> bool:
    """Whether this is a file whose name says that it is an archive."""
    return path.name.lower().endswith(SUFFIXES) and path.is_file()


def unpack(path: Path, reading: LoadContext) -> Entries:
    """What the archive holds, which is on the disk until the reading ends."""
    if path not in reading.archives:
        size = min(MAX_PIXELS, max(ANY_GROWTH, 100 * path.stat().st_size))
        folder = tempfile.TemporaryDirectory(prefix="pycnn-", ignore_cleanup_errors=True)
        room = Room(reading.cleanup.enter_context(folder), size)
        reading.archives[path] = _unpack(path, str(path), room, reading)
    return reading.archives[path]


def _unpack(path: Path, name: str, room: Room, reading: LoadContext, depth: int = 1) -> Entries:
    """An archive with no images of its own may hold others, such as train.zip and test.zip."""
    top: Entries = {}
    entered = []
    members = _zipped if name.lower().endswith(".zip") else _tarred
    try:
        if depth > MAX_ARCHIVE_DEPTH:
            raise ValueError(f"it is nested too deeply: the limit is {MAX_ARCHIVE_DEPTH} archives")
        with open_maybe_gzipped(path) as file:
            packed = getattr(file, "fileobj", file)  # what gzip reads from
            for member, size, content in members(Guarded(file)):  # type: ignore[arg-type]
                reading.progress(
                    f"unpacking {Path(name).name}", packed.tell() / path.stat().st_size
                )
                place = room.place_for(size)
                if not content:
                    reading.skipped[member] = "a link or a device in the archive"
                    continue
                with content, Path(place).open("xb") as copy:
                    shutil.copyfileobj(content, copy)
                entered.append(_enter(top, member, place))
    except (tarfile.TarError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{name} is truncated or damaged: {error}") from error
    except (OSError, RuntimeError, ValueError) as error:  # such as a password, or a full disk
        raise InputError(f"cannot unpack {name}: {error}") from error
    shown = [(folder, last) for folder, last in entered if not last.startswith(".")]
    for folder, last in [] if any(is_image(last) for _, last in shown) else shown:
        if last.lower().endswith(SUFFIXES) and (stem := last.partition(".")[0]) not in folder:
            inner = Path(str(folder.pop(last)))
            folder[stem] = _unpack(inner, f"{name}/{last}", room, reading, depth + 1)
    return top


def _enter(folder: Entries, member: str, place: str) -> tuple[Entries, str]:
    """Note where a member's bytes are. Its name must be a path within the archive."""
    *above, last = [piece for piece in re.split(r"[/\\]", member) if piece not in ("", ".")]
    if PureWindowsPath(member).root or ".." in (*above, last):
        raise ValueError(f"its file {member!r} would lie outside its folder")
    if len(above) > MAX_FOLDER_DEPTH:
        raise ValueError(f"it is nested too deeply: the limit is {MAX_FOLDER_DEPTH} folders")
    for piece in above:
        if isinstance(inner := folder.setdefault(piece, {}), str):
            raise ValueError(f"{piece!r} is both a file and a folder")
        folder = inner
    if folder.setdefault(last, place) != place:
        raise ValueError(f"it has {member!r} twice")
    return folder, last


def _zipped(file: IO[bytes]) -> Iterator[Member]:
    archive = zipfile.ZipFile(file, metadata_encoding="cp850")
    for member in archive.infolist():
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise ValueError("it is not compressed in the usual way; unpack it first")
        name = member.orig_filename
        if not member.flag_bits & 0x800:  # so zipfile took the code page of Windows' own tool
            with suppress(UnicodeError):  # macOS writes UTF-8 and does not say so
                name = name.encode("cp850").decode()
        if not name.endswith(("/", "\\")):
            yield name, member.file_size, archive.open(member)  # which gives no more than that


def _tarred(file: IO[bytes]) -> Iterator[Member]:
    archive = tarfile.TarFile(fileobj=file)
    for member in archive:
        if not member.isdir():
            yield member.name, member.size, archive.extractfile(member) if member.isfile() else None
    # tarfile takes a short or wrong header for the end. Reading on makes gzip test its checksum.
    if file.tell() < archive.offset + 512 or any(file.read(2**20)):
        raise tarfile.ReadError("a header is wrong or missing")
