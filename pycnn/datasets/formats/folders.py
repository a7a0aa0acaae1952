"""Folders of pictures: CLASS/a.png or CLASS_a.png, perhaps under train/ and test/."""

import unicodedata
from collections import Counter
from contextlib import suppress
from pathlib import Path

import numpy as np

from pycnn.datasets import pictures
from pycnn.datasets.dataset import Dataset
from pycnn.datasets.reading import Reading, entries, require_modest
from pycnn.support.arrays import Array, Shape
from pycnn.support.errors import InputError

TRAIN_NAMES = ("train", "training")
TEST_NAMES = ("test", "testing", "val", "valid", "validation")  # the first one found is used
LARGEST_KEPT, SHRUNK = 64, (32, 32)  # pictures with a longer side shrink, unless a size is given


def read(folder: Path, reading: Reading) -> Dataset:
    """Every picture that can be read, in one shape."""
    parts = [_labelled(part, reading) for part in _parts(folder, reading)]
    if not parts[0]:
        raise InputError(
            f"{folder} holds no data that pycnn knows; "
            "put the pictures of each class in a folder of its own, such as cats/ and dogs/"
        )
    if not parts[-1]:
        reading.notes.append("the test folder has no labelled pictures, so it is not used")
        parts.pop()
    paths = [path for part in parts for path in part]
    shape = _common_shape(paths, reading)
    require_modest(f"{folder}, at this --size,", (len(paths), *shape))

    decoded = [_decode(part, shape, reading) for part in parts]
    if not all(labels for _, labels in decoded):
        path, reason = list(reading.skipped.items())[-1]
        raise InputError(f"{folder} has a part with no readable picture; {path} is {reason}")
    if not reading.channels and all(
        np.array_equal(x[..., 1:], x[..., :-1]) for images, _ in decoded for x in images
    ):
        decoded = [(np.ascontiguousarray(x[..., :1]), y) for x, y in decoded]  # grey saved as RGB
    return Dataset.from_arrays(*(np.asarray(array) for part in decoded for array in part))


def _parts(folder: Path, reading: Reading) -> list[Path]:
    inside = {path.name.lower(): path for path in entries(folder) if path.is_dir()}
    train = [inside[name] for name in TRAIN_NAMES if name in inside]
    test = [inside[name] for name in TEST_NAMES if name in inside]
    if not train or (not test and len(inside) > 1):  # beside bus/ and car/, train/ is a class
        return [folder]
    test.sort(key=lambda path: not any(map(Path.is_dir, entries(path))))  # labelled ones first
    used = train[:1] + test[:1]
    reading.notes += [f"{path} is not used" for path in inside.values() if path not in used]
    return used


def _labelled(folder: Path, reading: Reading) -> dict[Path, str]:
    """Each picture's class: its folder's name, or else its own name up to the first _."""
    found: dict[Path, str] = {}
    for inner in filter(Path.is_dir, entries(folder)):
        if inner.name == "runs" and all(map(Path.is_dir, entries(inner))):
            continue  # our own plots, from `pycnn train .`
        found |= (members := dict.fromkeys(pictures.find(inner), inner.name))
        if not members:
            reading.notes.append(f"{inner} holds no pictures, so it is not a class")
    flat = not found
    for path in filter(pictures.is_picture, entries(folder)):
        label, underscore, _ = path.stem.partition("_")
        if flat and label and underscore:
            found[path] = label
        else:
            reading.skipped[str(path)] = "in no class folder"
    # macOS stores an accented letter as two characters.
    return {path: unicodedata.normalize("NFC", label) for path, label in found.items()}


def _common_shape(paths: list[Path], reading: Reading) -> Shape:
    if reading.size:  # no need to open every file to see that it is too much
        require_modest("the folder, at this --size,", (len(paths), *reading.size))
    shapes: Counter[Shape] = Counter()
    for i, path in enumerate(paths):
        reading.progress("measuring pictures", i / len(paths))
        with suppress(InputError):  # it is reported when it is decoded
            shapes[pictures.measure(path)] += 1
    usual = max(shapes, key=shapes.__getitem__, default=SHRUNK)[:2]
    size = reading.size or (usual if max(usual) <= LARGEST_KEPT else SHRUNK)
    if not reading.size and any(shape[:2] != size for shape in shapes):
        reading.notes.append(f"pictures are resized to {size[0]} x {size[1]}; --size changes that")
    return *size, reading.channels or max((shape[2] for shape in shapes), default=1)


def _decode(files: dict[Path, str], shape: Shape, reading: Reading) -> tuple[Array, list[str]]:
    images = np.empty((len(files), *shape), np.uint8)
    labels: list[str] = []
    for i, (path, label) in enumerate(files.items()):
        reading.progress("reading pictures", i / len(files))
        try:
            images[len(labels)] = pictures.prepare(path, shape, reading.preparation)
            labels.append(label)
        except InputError as error:
            reading.skipped[str(path)] = str(error)
    return images[: len(labels)], labels
