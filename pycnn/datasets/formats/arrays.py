"""NumPy's files: arrays with names such as x_train and y_train, or an array for each class."""

import re

import numpy as np

from pycnn.datasets import names
from pycnn.datasets.dataset import Part
from pycnn.datasets.pixels import as_bytes
from pycnn.datasets.reading import MAX_PIXELS, PIXEL_LIMIT, LoadContext, require_modest
from pycnn.datasets.tree import File
from pycnn.support import Array, InputError, map_npy, prefixed, read_npz

ROLES = {"x": "x|images?|imgs?|data", "y": "y|labels?|targets?"}
HINT = "; if these are no classes, give --task numbers or --task tags"


def from_npz(path: File, reading: LoadContext) -> dict[str, Part]:
    """The named arrays of an .npz file."""
    arrays = read_npz(path, max_bytes=MAX_PIXELS, limit=PIXEL_LIMIT)
    with prefixed(f"{path}: "):
        return _from_named(arrays, reading)


def from_npy(paths: list[File], reading: LoadContext) -> dict[str, Part]:
    """Files such as x_train.npy; or else a file for each class, as Quick, Draw! has."""
    arrays = {names.composed(path.stem): map_npy(path) for path in paths}
    require_modest(paths[0].folder, (sum(x.nbytes for x in arrays.values()),))
    with prefixed(f"{paths[0].folder}: "):
        if any(map(_usual_name, arrays)):
            return _from_named({name: np.array(x) for name, x in arrays.items()}, reading)
        shapes = {x.shape[1:]: name for name, x in arrays.items()}
        if len(shapes) > 1 or () in shapes:
            raise InputError(
                "expected x_train.npy and y_train.npy, or a file for each class with images of "
                f"one shape; found the shapes {shapes}"
            )
        images = np.concatenate(as_bytes([*arrays.values()], reading))
    classes = list(arrays)  # less a start, such as numpy_bitmap_, that all of them share
    while all("_" in name for name in classes) and len({n.split("_")[0] for n in classes}) == 1:
        classes = [name.partition("_")[2] for name in classes]
    return {"train": Part(images, np.repeat(classes, [*map(len, arrays.values())]))}


def _usual_name(name: str) -> str | None:
    """x_train for train_images or trainX, and so on; None for any other array."""
    for role, words in ROLES.items():
        for word, split in names.SPLITS.items():
            if re.fullmatch(f"(?i)({words})[_-]?{word}|{word}[_-]?({words})", name):
                return f"{role}_{split}"
    return None


def _from_named(arrays: dict[str, Array], reading: LoadContext) -> dict[str, Part]:
    keras_last = sorted(arrays, key=lambda name: name.lower() == _usual_name(name))
    own = {_usual_name(name): name for name in keras_last}
    splits = ["train", "test"] if {"x_test", "y_test"} & set(own) else ["train"]
    if {"x_val", "y_val"} <= set(own):
        splits.append("val")
    needed = [f"{role}_{split}" for split in splits for role in ROLES]
    if missing := [name for name in needed if name not in own]:
        raise InputError(f"it has no {' or '.join(missing)}, only {list(arrays)}")
    used = [arrays.pop(own[name]) for name in needed]
    if arrays:
        reading.notes.append(f"these arrays are not used: {', '.join(arrays)}")
    labels = used[1::2]
    if reading.options.task in (None, "classes"):
        labels = [*map(_as_classes, labels)]
    return dict(zip(splits, map(Part, as_bytes(used[::2], reading), labels), strict=True))


def _as_classes(y: Array) -> Array:
    """Labels may be (N,), (N, 1) or one-hot."""
    if y.ndim == 2 and y.shape[1] > 1 and y.dtype.kind in "biuf":
        for row in np.flatnonzero((y.sum(axis=1) != 1) | (np.count_nonzero(y, axis=1) != 1)):
            raise InputError(f"expected one class for each image; row {row} is not one-hot{HINT}")
        return np.asarray(y.argmax(axis=1))
    if y.dtype.kind != "f":
        return y
    for wrong in y[~(abs(y) < 2**31) | (y != np.rint(y))]:
        raise InputError(f"expected whole numbers as labels, found {wrong}{HINT}")
    return y.astype(np.int64)
