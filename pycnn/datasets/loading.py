"""Telling what a name or a path holds, and handing it to that format's reader."""

import unicodedata
from dataclasses import replace
from pathlib import Path

import numpy as np

from pycnn.datasets import catalog, download
from pycnn.datasets.dataset import Dataset, Part
from pycnn.datasets.formats import cifar, idx, npz, table
from pycnn.datasets.reading import Progress, Reading, entries, require_modest
from pycnn.support.errors import InputError, require_one_of, require_whole
from pycnn.support.files import PathLike


def load(
    name_or_path: PathLike,
    *,
    size: int | tuple[int, int] | None = None,
    gray: bool = False,
    channels: int | None = None,
    preparation: str = "resize",
    progress: Progress | None = None,
) -> Dataset:
    """Load "mnist", "fashion-mnist", "cifar10", or a file or folder of your own.

    `size` is a side, or (height, width). A picture gets there whole, or with the `preparation`
    "crop" by losing its edges. `channels` is 1 (the same as `gray`) or 3; by default, what the
    pictures need. `progress(task, share_done)` is called as it goes.

    >>> data = load("mnist")
    >>> data.train.images.shape, len(data.test)
    ((60000, 28, 28, 1), 10000)
    """
    sides = (size, size) if isinstance(size, int) else size
    for side in sides or ():
        require_whole("size", side)
    require_one_of("preparation", preparation, ["resize", "crop"])
    if channels not in (None, 1, 3):
        raise InputError(f"channels must be 1 or 3, not {channels!r}")
    channels = channels or (1 if gray else None)
    data = read(name_or_path, Reading(sides, channels, preparation, progress or Reading.progress))
    classes, counts = data.classes or [], np.bincount(data.train.labels)
    if np.count_nonzero(counts) < 2:
        raise InputError(
            f"{name_or_path} has only one class to train on, {classes[counts.argmax()]!r}; "
            "a net needs two or more (for pictures, a folder for each)"
        )
    if counts.max() < 2:
        raise InputError(f"{name_or_path} has too few examples: a class needs at least three")
    if unseen := set(data.test.labels.tolist()) - set(np.flatnonzero(counts).tolist()):
        data.notes.append(f"only the test part has {', '.join(classes[i] for i in sorted(unseen))}")
    data.notes.extend(_look_alikes(classes)[:3])
    return data


def read(source: PathLike, reading: Reading) -> Dataset:
    """As `load`, but the data need not be enough to train on."""
    name = known_name(source)
    if name in catalog.REMOTE:
        path = download.fetch(name, reading.progress)
    else:
        path = catalog.MNIST if name else Path(source).expanduser()
    if not path.exists():
        raise InputError(
            f"no file, folder or data set is called '{source}'; "
            f"the data sets are {', '.join(catalog.NAMES)}"
        )
    data = _read_path(path, reading)
    shape = (*(reading.size or data.shape[:2]), reading.channels or data.shape[2])
    if shape != data.shape:
        require_modest(f"{source}, at this --size,", (len(data.train) + len(data.test), *shape))
        train, test = (_resized(part, shape, reading) for part in (data.train, data.test))
        data = replace(data, train=train, test=test)
    return replace(
        data, notes=reading.notes, skipped=reading.skipped, preparation=reading.preparation
    )


def known_name(source: PathLike) -> str | None:
    """The set that a string names. A folder called mnist is "./mnist"."""
    name = (
        source.lower().replace("_", "-").replace("-10", "10") if isinstance(source, str) else None
    )
    return name if name in catalog.NAMES else None


def _look_alikes(classes: list[str]) -> list[str]:
    """Notes on names such as cat and Cat. They are not merged, since a and A are two letters."""
    spellings: dict[str, list[str]] = {}
    for name in classes:
        plain = unicodedata.normalize("NFKC", name).casefold().rstrip(". ")
        spellings.setdefault(plain, []).append(repr(name))
    return [f"{' and '.join(s)} are different classes" for s in spellings.values() if len(s) > 1]


def _read_path(path: Path, reading: Reading) -> Dataset:
    name = path.name.lower()
    if path.is_dir():
        return _read_folder(path, reading)
    if idx.NAME.fullmatch(name):
        return _named(idx.read(path, reading), path.parent)
    if name.endswith(".npz"):
        return npz.read(path)
    if table.is_table(path) or name.endswith(".txt"):
        return table.read(path, reading)
    if name.endswith((".tar", ".tar.gz", ".tgz")):
        return cifar.read(path, reading)
    advice = {".zip": "unpack it and name the folder", ".xlsx": "save it as 'CSV UTF-8'"}.get(
        path.suffix.lower(), "name a folder of pictures or IDX files, an .npz or a .csv file"
    )
    raise InputError(f"{path} is not a data set that pycnn reads; {advice}")


def _read_folder(folder: Path, reading: Reading) -> Dataset:
    if idx.find(folder):
        return _named(idx.read(folder, reading), folder)
    if cifar.find(folder):
        return cifar.read(folder, reading)
    from pycnn.datasets import pictures
    from pycnn.datasets.formats import folders

    inner = [path for path in entries(folder) if path.is_dir() or pictures.is_picture(path)]
    if not inner and table.find(folder, "train"):
        return table.read(folder, reading)
    if (
        len(inner) == 1
        and inner[0].is_dir()
        and not any(map(pictures.is_picture, entries(inner[0])))
    ):
        return _read_folder(inner[0], reading)  # the folder that unpacking wraps around the data
    return folders.read(folder, reading)


def _named(data: Dataset, folder: Path) -> Dataset:
    """IDX files have no class names, but Fashion-MNIST is known by its labels' checksum."""
    labels = idx.find(folder).get(("", "test", "labels"))
    if labels and download.is_genuine(labels, catalog.FASHION, "t10k-labels-idx1-ubyte.gz"):
        return (
            replace(data, classes=catalog.FASHION.classes)
            if len(data.classes or []) == 10
            else data
        )
    return data


def _resized(part: Part, shape: tuple[int, ...], reading: Reading) -> Part:
    from pycnn.datasets import pictures

    images = np.empty((len(part), *shape), np.uint8)
    for i, image in enumerate(part.images):
        reading.progress("resizing pictures", i / len(part))
        images[i] = pictures.prepare(image, shape, reading.preparation)
    return Part(images, part.labels)
