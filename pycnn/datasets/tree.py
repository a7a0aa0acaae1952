"""What a folder holds, apart from litter and from what pycnn itself wrote there."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

LITTER = (".", "__MACOSX", "__pycache__", "$RECYCLE.BIN", "@eaDir")
PICTURES = (
    *(".png", ".jpg", ".jpeg", ".jfif", ".bmp", ".gif", ".webp", ".tif", ".tiff"),
    *(".pgm", ".ppm", ".pbm", ".pnm", ".heic", ".heif", ".avif"),
)
OUR_FILES = {"run.json", "model.npz", "checkpoint.npz", "history.csv", "ranking.csv", "step.txt"}
UNSIGNED_PLOTS = {  # pycnn 0.1 did not put its name in its pictures
    *("loss", "samples", "curves", "rates", "filters", "activations", "saliency", "confusion"),
    *("mistakes", "vitals", "autoencoder", "classify2d", "optimizers", "overfit", "regression"),
    "step",
}


@dataclass(eq=False)
class Folder:
    """A folder's pictures, other files and folders, each in the order of their names."""

    path: Path
    pictures: list[Path] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)
    folders: list["Folder"] = field(default_factory=list)

    def walk(self) -> Iterator["Folder"]:
        """This folder and all those within it."""
        yield self
        for folder in self.folders:
            yield from folder.walk()

    @cached_property
    def all_pictures(self) -> list[Path]:
        """The pictures at any depth."""
        return sorted((p for f in self.walk() for p in f.pictures), key=lambda path: path.parts)

    @property
    def all_files(self) -> list[Path]:
        """The other files at any depth."""
        return [path for folder in self.walk() for path in folder.files]

    @property
    def picture_folders(self) -> list["Folder"]:
        """The folders right inside this one that hold a picture at some depth."""
        return [folder for folder in self.folders if folder.all_pictures]


def scan(path: Path, skipped: dict[str, str], above: tuple[Path, ...] = ()) -> Folder:
    """Look through a folder. A link back to one of the folders `above` it is not followed."""
    folder, above = Folder(path), (*above, path.resolve())
    for entry in entries(path):
        if not entry.is_dir():
            if not is_ours(entry):
                (folder.pictures if is_picture(entry.name) else folder.files).append(entry)
        elif not any(outer.is_relative_to(entry.resolve()) for outer in above):
            try:
                inner = scan(entry, skipped, above)
            except PermissionError as error:
                skipped[str(entry)] = f"unreadable: {error.strerror}"
                continue
            if entry.name == "runs" and not (inner.pictures or inner.files):
                if any(picture.stem not in UNSIGNED_PLOTS for picture in inner.all_pictures):
                    skipped[str(entry)] = "taken for a folder of runs; if it is a class, rename it"
            elif inner.pictures or inner.files or inner.folders or not entries(entry):
                folder.folders.append(inner)  # unless all that it held was ours
    return folder


def entries(folder: Path) -> list[Path]:
    """What a folder holds, without litter. Names are sorted, as Windows sorts paths differently."""
    names = sorted(entry.name for entry in os.scandir(folder))
    return [folder / name for name in names if not name.startswith(LITTER)]


def is_picture(name: str) -> bool:
    """Whether a file's name says that it is a picture."""
    return name.lower().endswith(PICTURES)


def is_ours(path: Path) -> bool:
    """Whether pycnn wrote this file: a run's, a plot, or the answers of `predict`."""
    if not path.name.lower().endswith((".png", ".csv")) or path.name in OUR_FILES:
        return path.name in OUR_FILES
    try:
        with path.open("rb") as file:
            start = file.read(256)
    except OSError:  # whoever reads the file will say why
        return False
    return (
        b"Creator\0pycnn" in start
        or (b"Software\0Matplotlib" in start and path.stem in UNSIGNED_PLOTS)
        or b"file,label,confidence\r\n" in start[:26]
    )


def expanded(path: str | os.PathLike[str]) -> Path:
    """The path with ~ spelled out. Unlike Path.expanduser, it lets an unknown ~user stand."""
    return Path(os.path.expanduser(path))  # noqa: PTH111
