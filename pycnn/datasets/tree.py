"""What a folder or an archive holds, apart from hidden files and from pycnn's own outputs.

Paths are strings with forward slashes, since on Windows a Path takes A and a for one name.
"""

import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, cast

from pycnn.datasets import archive, names
from pycnn.datasets.reading import Entries, LoadContext
from pycnn.support import PathLike

HIDDEN = (".", "__MACOSX", "__pycache__", "$RECYCLE.BIN", "@eaDir", "node_modules", "site-packages")
RUN_FILES = ("checkpoint.npz", "run.json", "history.csv", "model.npz", "loss.png", "files.csv")


class File(NamedTuple):
    """It prints as the user knows it, and opens where its bytes are, which an archive changes."""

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


class Split(NamedTuple):
    """What a folder such as seg_train/ is for, and the `family` that it shares with seg_test/."""

    name: str
    family: object


TRAINING = Split("train", None)  # of a folder that lies in no split


@dataclass(eq=False)
class Folder:
    """A folder's images, other files and folders, each in the order of their names."""

    path: str  # empty, or ending in a slash
    images: list[File] = field(default_factory=list)
    files: list[File] = field(default_factory=list)
    folders: list["Folder"] = field(default_factory=list)

    def __str__(self) -> str:
        return self.path.removesuffix("/") or "."

    @property
    def name(self) -> str:
        """The end of its path."""
        return str(self).rpartition("/")[2]

    def walk(self) -> Iterator["Folder"]:
        """This folder and all those within it, each before those that it holds."""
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
    def splits(self) -> dict[str, Split]:
        """The split of each folder within, by its path.

        A folder is a split if its name differs from a sibling's only by words such as train and
        test, and one of them is train. So a class may be called train or test_tube.
        """
        splits = {self.path: TRAINING}
        for parent in self.walk():
            families = defaultdict(set)
            for folder in parent.folders:
                families[names.subject(folder.name)].add(names.split_in(folder.name))
            for folder in parent.folders:
                name = names.split_in(folder.name)
                subject = names.subject(folder.name)
                is_split = name and {"train"} < families[subject] - {None}
                own = Split(str(name), (parent.path, subject))
                splits[folder.path] = own if is_split else splits[parent.path]
        return splits

    def split_of(self, file: File) -> str:
        """The split in whose folder a file lies, or else "train"."""
        return self.splits.get(file.folder, TRAINING).name

    def name_of(self, file: File) -> str:
        """A file's path from this folder."""
        if file.folder in self.splits:
            return str(file).removeprefix(self.path)
        return relative(str(file), self.path)

    def with_folders(self, given: "Given") -> "Folder":
        """The same, with those of the given folders that lie outside it."""
        outside = [f for f in given.values() if isinstance(f, Folder) and f.path not in self.splits]
        return replace(self, folders=self.folders + outside)


Given = dict[str, File | Folder]  # what is at the paths that the user gave, by their keywords


def files_at(place: File | Folder | None) -> list[File]:
    """The images in a place, if it is a folder."""
    return place.all_images if isinstance(place, Folder) else []


def look(path: Path, reading: LoadContext) -> Folder | File | None:
    """What is at a path, if anything. An archive is a folder, and the path may lead into it."""
    found: str | Entries | None = str(path) if path.exists() else None
    if outer := next((p for p in (path, *path.parents) if archive.is_archive(p)), None):
        found = archive.unpack(outer, reading)
        for name in path.relative_to(outer).parts:
            found = found.get(name) if isinstance(found, dict) else None
    elif path.is_dir():
        found = _entries(path, reading.skipped, ())
    if isinstance(found, str):
        return File(_as_folder(path.parent), _printable(path.name), found)
    return None if found is None else _folder(_as_folder(path), found)


def folder_of(file: File, reading: LoadContext) -> Folder:
    """The folder that holds a file."""
    return cast(Folder, look(Path(file.folder), replace(reading, skipped={})))


def images_in(folder: Path) -> list[Path]:
    """The images in a folder on the disk, at any depth."""
    found = _folder("", _entries(folder, {}, ())).all_images
    return [Path(file) for file in sorted(found, key=in_order)]


def in_order(file: File | str) -> list[str]:
    """A key that sorts files in one way on every system."""
    return str(file).split("/")


def _entries(folder: Path, skipped: dict[str, str], above: tuple[Path, ...]) -> Entries:
    """A link back to one of the folders `above` is not followed."""
    found: Entries = {}
    above = (*above, folder.resolve())
    for entry in [entry for entry in os.scandir(folder) if not entry.name.startswith(HIDDEN)]:
        if not entry.is_dir():
            found[entry.name] = entry.path
        elif not any(outer.is_relative_to(Path(entry).resolve()) for outer in above):
            try:
                found[entry.name] = _entries(Path(entry), skipped, above)
            except PermissionError as error:
                skipped[entry.path] = f"unreadable: {error.strerror}"
    return found


def _folder(path: str, entries: Entries) -> Folder:
    folder = Folder(path)
    ours = RUN_FILES if {"run.json", "history.csv"} <= entries.keys() else ()
    for name, entry in sorted(entries.items()):
        if name.startswith(HIDDEN) or name in ours:
            continue
        if isinstance(entry, str):
            file = File(path, _printable(name), entry)
            if not _is_signed(file):
                (folder.images if names.is_image(name) else folder.files).append(file)
        else:
            inner = _folder(f"{path}{_printable(name)}/", entry)
            if inner.images or inner.files or inner.folders or not entry:
                folder.folders.append(inner)  # unless all that it held was ours
    return folder


def _as_folder(path: Path) -> str:
    return "" if path == Path() else _printable(path.as_posix().removesuffix("/") + "/")


def _printable(name: str) -> str:
    """With bytes that are not UTF-8 spelled out, so that different names stay different."""
    return name.encode(errors="surrogateescape").decode(errors="backslashreplace")


def _is_signed(path: File) -> bool:
    """Whether this file starts as pycnn's plots, masks and tables of predictions do."""
    start = b""
    if path.suffix in (".png", ".csv"):
        # Its reader will report an error. Without a Path or a buffer, this takes half the time.
        with suppress(OSError), open(path, "rb", buffering=0) as file:  # noqa: PTH123
            start = file.read(256)
    return b"Creator\0pycnn" in start or b"file,label,confidence\r\n" in start[:26]


def expanded(path: PathLike) -> Path:
    """The path with ~ spelled out. Unlike Path.expanduser, it lets an unknown ~user stand."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def relative(path: PathLike, start: PathLike) -> str:
    """The way from a folder to a path, which on Windows may be on another drive."""
    path = Path(path).absolute()
    start = Path(start).absolute()
    if path.is_relative_to(start) and ".." not in path.relative_to(start).parts:
        return path.relative_to(start).as_posix()
    with suppress(ValueError):
        path = Path(os.path.relpath(path.resolve(), start.resolve()))
    return path.as_posix()
