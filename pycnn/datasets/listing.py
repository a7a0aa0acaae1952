"""Listing the files in a folder or an archive, apart from hidden ones and pycnn's own outputs.

Paths are strings with forward slashes, since on Windows a Path takes A and a for one name.
"""

import io
import os
import re
import shutil
import tarfile
import tempfile
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path, PureWindowsPath
from typing import IO, NamedTuple, cast

from pycnn.datasets.context import MAX_PIXELS, Entries, LoadContext
from pycnn.datasets.keywords import is_image, split_in, subject
from pycnn.support import InputError, PathLike, open_maybe_gzipped

HIDDEN = (".", "__MACOSX", "__pycache__", "$RECYCLE.BIN", "@eaDir", "node_modules", "site-packages")
RUN_FILES = ("checkpoint.npz", "run.json", "history.csv", "model.npz", "loss.png", "files.csv")


class File(NamedTuple):
    """A file prints as the user knows it, but opens at its `place`, which an archive changes."""

    folder: str  # empty, or ending in a slash
    name: str
    place: str

    def __str__(self) -> str:
        return self.folder + self.name

    def __fspath__(self) -> str:
        return self.place

    @property
    def stem(self) -> str:
        """The name without its suffix."""
        return self.name.rpartition(".")[0] or self.name

    @property
    def suffix(self) -> str:
        """The rest of the name, in small letters."""
        return self.name.removeprefix(self.stem).lower()


AnyFile = File | Path


@dataclass
class Folder:
    """A folder's images, other files and subfolders, each in the order of their names."""

    path: str  # empty, or ending in a slash
    name: str
    images: list[File]
    files: list[File]
    folders: list["Folder"]

    def __str__(self) -> str:
        return self.path.removesuffix("/") or "."

    def walk(self) -> Iterator["Folder"]:
        """This folder and all those within it, each before its subfolders."""
        yield self
        for folder in self.folders:
            yield from folder.walk()

    @cached_property
    def all_images(self) -> list[File]:
        """The images at any depth."""
        return [file for folder in self.walk() for file in folder.images]

    @property
    def all_files(self) -> list[File]:
        """The other files at any depth."""
        return [file for folder in self.walk() for file in folder.files]

    @cached_property
    def splits(self) -> dict[str, tuple[str, object]]:
        """For the path of each folder within: its split, and the data set that this is a split of.

        A folder is a split if its name differs from a sibling's only by words such as train and
        test, and one of the two is train. So a class may be called train or test_tube.
        Any other folder is in its parent's split.
        """
        splits: dict[str, tuple[str, object]] = {self.path: ("train", None)}
        for parent in self.walk():
            siblings = defaultdict(set)
            for folder in parent.folders:
                siblings[subject(folder.name)].add(split_in(folder.name))
            for folder in parent.folders:
                split = split_in(folder.name)
                about = subject(folder.name)
                if split and siblings[about] - {None} > {"train"}:
                    splits[folder.path] = split, (parent.path, about)
                else:
                    splits[folder.path] = splits[parent.path]
        return splits

    def split_of(self, file: File) -> str:
        """The split in whose folder a file lies, or else "train"."""
        return self.splits.get(file.folder, ["train"])[0]

    def name_of(self, file: File) -> str:
        """A file's path from this folder."""
        if file.folder in self.splits:
            return str(file).removeprefix(self.path)
        return relative(str(file), self.path)


Place = File | Folder
Given = dict[str, Place]  # what the user named as "labels", "val" and "test"


def images_at(place: Place | None) -> list[File]:
    """The images in a place, if it is a folder."""
    return place.all_images if isinstance(place, Folder) else []


def look(path: Path, context: LoadContext) -> Place | None:
    """What is at a path, if anything. An archive is a folder, and the path may lead into it."""
    found: str | Entries | None = str(path) if path.exists() else None
    if path.is_dir():
        found = _scan(path, context.skipped)
    for outer in (path, *path.parents):
        if outer.name.lower().endswith(ARCHIVES) and outer.is_file():
            if outer not in context.archives:
                context.archives[outer] = Unpacker(outer, context).unpack(outer, str(outer))
            found = context.archives[outer]
            for name in path.relative_to(outer).parts:
                found = found.get(name) if isinstance(found, dict) else None
    if isinstance(found, str):
        return File(_as_folder(path.parent), _printable(path.name), found)
    return None if found is None else _folder(_as_folder(path), path.name, found)


def folder_of(file: File, context: LoadContext) -> Folder:
    """The folder that holds a file."""
    return cast(Folder, look(Path(file.folder), replace(context, skipped={})))


def images_in(folder: Path) -> list[Path]:
    """The images in a folder on the disk, at any depth."""
    found = _folder("", "", _scan(folder, {})).all_images
    return [Path(file) for file in sorted(found, key=in_order)]


def in_order(file: File | str) -> list[str]:
    """A key that sorts files in one way on every system."""
    return str(file).split("/")


def expanded(path: PathLike) -> Path:
    """The path with ~ spelled out. Unlike Path.expanduser, it lets an unknown ~user stand."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def relative(path: PathLike, start: PathLike) -> str:
    """The way from a folder to a path, which on Windows may be on another drive."""
    path = Path(path).absolute()
    start = Path(start).absolute()
    if path.is_relative_to(start) and ".." not in path.relative_to(start).parts:
        return path.relative_to(start).as_posix()
    with suppress(ValueError):  # links change where ".." leads, so they are followed first
        path = Path(os.path.relpath(path.resolve(), start.resolve()))
    return path.as_posix()


def _scan(folder: Path, skipped: dict[str, str], above: tuple[Path, ...] = ()) -> Entries:
    """What a folder on the disk holds. A link back to a folder `above` is not followed."""
    entries: Entries = {}
    above += (folder.resolve(),)
    for entry in os.scandir(folder):
        if entry.name.startswith(HIDDEN):
            continue
        if not entry.is_dir():
            entries[entry.name] = entry.path
        elif not any(outer.is_relative_to(Path(entry).resolve()) for outer in above):
            try:
                entries[entry.name] = _scan(Path(entry), skipped, above)
            except PermissionError as error:
                skipped[entry.path] = f"unreadable: {error.strerror}"
    return entries


def _folder(path: str, own_name: str, entries: Entries) -> Folder:
    """Sort the entries into images, other files and subfolders, and leave out pycnn's outputs."""
    folder = Folder(path, own_name, [], [], [])
    is_run = "run.json" in entries and "history.csv" in entries
    for name, entry in sorted(entries.items()):
        name = _printable(name)
        if name.startswith(HIDDEN) or (is_run and name in RUN_FILES):
            continue
        if isinstance(entry, dict):
            inner = _folder(f"{path}{name}/", name, entry)
            if inner.images or inner.files or inner.folders or not entry:
                folder.folders.append(inner)  # unless it held nothing but outputs
        elif not _is_output(name, entry):
            files = folder.images if is_image(name) else folder.files
            files.append(File(path, name, entry))
    return folder


def _is_output(name: str, place: str) -> bool:
    """Whether a file starts as pycnn's plots, masks and tables of predictions do."""
    if name.lower().endswith((".png", ".csv")):
        # Its reader will report an error. Without a Path or a buffer, this takes half the time.
        with suppress(OSError), open(place, "rb", buffering=0) as file:  # noqa: PTH123
            start = file.read(256)
            return b"Creator\0pycnn" in start or b"file,label,confidence\r\n" in start[:26]
    return False


def _as_folder(path: Path) -> str:
    return "" if path == Path() else _printable(path.as_posix().removesuffix("/") + "/")


def _printable(name: str) -> str:
    """With bytes that are not UTF-8 spelled out, so that different names stay different."""
    return name.encode(errors="surrogateescape").decode(errors="backslashreplace")


# Zip and tar archives are unpacked into a temporary folder and nowhere else. There the files are
# numbered. Their names never touch the disk, which might not keep them apart.

ARCHIVES = (".zip", ".tar", ".tar.gz", ".tgz")
MAX_FILES = 100_000
ANY_GROWTH = 2**28  # past this many bytes, data is at most 100 times as large as its archive
TOO_LARGE = "it is too large: the limit is 4 GiB unpacked, and 100 times its size"
TOO_DEEP = "it is nested too deeply: the limit is 32 folders, and 3 archives"

Member = tuple[str, int, IO[bytes] | None]  # a name, a size, and the content unless it is a link


class Unpacker:
    """Unpacks an archive and those within it, under one limit. The files last until `load` ends."""

    def __init__(self, path: Path, context: LoadContext) -> None:
        temporary = tempfile.TemporaryDirectory(prefix="pycnn-", ignore_cleanup_errors=True)
        self.folder = context.cleanup.enter_context(temporary)
        self.context = context
        self.bytes_left = min(MAX_PIXELS, max(ANY_GROWTH, 100 * path.stat().st_size))
        self.count = 0

    def unpack(self, path: Path, name: str, depth: int = 1) -> Entries:
        """What is in the archive at `path`, which the user knows by this name."""
        top: Entries = {}
        entered = []
        members = _zipped if name.lower().endswith(".zip") else _tarred
        try:
            if depth > 3:
                raise ValueError(TOO_DEEP)
            with open_maybe_gzipped(path) as file:
                for member, size, content in members(Guarded(file)):  # type: ignore[arg-type]
                    share = min(1, file.tell() / path.stat().st_size)  # images hardly shrink
                    self.context.progress(f"unpacking {Path(name).name}", share)
                    place = self._place_for(size)
                    if content:
                        entered.append(_enter(top, member, place))
                        with content, Path(place).open("xb") as copy:
                            shutil.copyfileobj(content, copy)
                    else:
                        self.context.skipped[member] = "a link or a device in the archive"
        except (tarfile.TarError, zipfile.BadZipFile, zlib.error) as error:
            raise InputError(f"{name} is truncated or damaged: {error}") from error
        except (OSError, RuntimeError, ValueError) as error:  # such as a password, or a full disk
            raise InputError(f"cannot unpack {name}: {error}") from error

        # An archive with no images of its own may hold others, such as train.zip and test.zip.
        if not any(is_image(last) and last[0] != "." for _, last in entered):
            for folder, last in entered:
                stem = last.partition(".")[0]  # a hidden file has none
                if stem and stem not in folder and last.lower().endswith(ARCHIVES):
                    inner = Path(str(folder.pop(last)))
                    folder[stem] = self.unpack(inner, f"{name}/{last}", depth + 1)
        return top

    def _place_for(self, size: int) -> str:
        """The path for the next file, if the limits leave room for it."""
        self.count += 1
        self.bytes_left -= size
        if self.count > MAX_FILES:
            raise ValueError(f"it has too many files: the limit is {MAX_FILES:,}; unpack it first")
        if self.bytes_left < 0:
            raise ValueError(TOO_LARGE)
        return f"{self.folder}/{self.count}"


class Guarded(io.BufferedReader):
    """zipfile and tarfile read an index or a header in one call, whatever size it claims."""

    def read(self, size: int | None = -1) -> bytes:
        if size and size > ANY_GROWTH:
            raise ValueError(TOO_LARGE)
        return super().read(size)


def _enter(folder: Entries, member: str, place: str) -> tuple[Entries, str]:
    """Note where a member's bytes are. Returns the folder that it is in, and its name there."""
    *above, last = [name for name in re.split(r"[/\\]", member) if name not in ("", ".")]
    if PureWindowsPath(member).root or ".." in (*above, last):
        raise ValueError(f"its file {member!r} would lie outside its folder")
    if len(above) > 32:
        raise ValueError(TOO_DEEP)
    for name in above:
        inner = folder.setdefault(name, {})
        if isinstance(inner, str):
            raise ValueError(f"{name!r} is both a file and a folder")
        folder = inner
    if last in folder:
        raise ValueError(f"it has {member!r} twice")
    folder[last] = place
    return folder, last


def _zipped(file: IO[bytes]) -> Iterator[Member]:
    archive = zipfile.ZipFile(file, metadata_encoding="cp850")  # as Windows' own tool writes names
    for member in archive.infolist():
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise ValueError("it is not compressed in the usual way; unpack it first")
        name = member.orig_filename
        if not member.flag_bits & 0x800:  # the flag for UTF-8, which macOS writes but does not set
            with suppress(UnicodeError):
                name = name.encode("cp850").decode()
        if not name.endswith(("/", "\\")):
            yield name, member.file_size, archive.open(member)  # which stops at that size


def _tarred(file: IO[bytes]) -> Iterator[Member]:
    archive = tarfile.TarFile(fileobj=file)
    for member in archive:
        if not member.isdir():
            yield member.name, member.size, archive.extractfile(member) if member.isfile() else None
    # tarfile takes a short or wrong header for the end. Reading on makes gzip test its checksum.
    if file.tell() < archive.offset + 512 or any(file.read(2**20)):
        raise tarfile.ReadError("a header is wrong or missing")
