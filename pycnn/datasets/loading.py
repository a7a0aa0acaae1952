"""Loading a data set by its name or its path, in the shape that is asked for."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from pycnn.datasets import catalog, download
from pycnn.datasets.dataset import Dataset, Part
from pycnn.datasets.reading import LoadContext, LoadOptions, Progress, Several, require_modest
from pycnn.datasets.sources import read_path
from pycnn.datasets.splitting import TOO_FEW, classes_of
from pycnn.datasets.tree import expanded
from pycnn.support import InputError, PathLike, plain, require_one_of, require_whole
from pycnn.tasks import FILE_TASKS, TASKS, MaskValues, resized


def load(
    name_or_path: PathLike,
    *,
    size: int | tuple[int, int] | None = None,
    gray: bool = False,
    channels: int | None = None,
    preparation: str = "resize",
    limit: int | None = None,
    pixel_max: int | None = None,
    progress: Progress | None = None,
    labels: PathLike | None = None,
    column: Several = None,
    val: PathLike | None = None,
    test: PathLike | None = None,
    task: str | None = None,
    ignore: Several = None,
    pixel_min: int = 0,
    mask_values: MaskValues | None = None,
    group: str | None = None,
    split: str = "blocks",
) -> Dataset:
    """Load "mnist", "fashion-mnist", "cifar10", or a file or folder of your own.

    `size` is a side, or (height, width). An image gets there whole, or with the `preparation`
    "crop" by losing its edges. `channels` is 1 (the same as `gray`) or 3; by default, what the
    images need. `limit` is as `Dataset.limit`, but spares the memory for the other images.
    `pixel_max` and `pixel_min` are the numbers for white and black, if the usual ones are wrong.
    `mask_values` gives the class of each value in masks, as in {0: "road", 1: "car", 9: None}.
    `progress(task, share_done)` is called as it goes.

    The rest say what would otherwise be found out: the table of `labels` (or their folder),
    the label's `column`, the paths of the `val` and `test` splits, the `task`, and the labels or
    mask values to `ignore`, and the column whose values `group` related images, or "none".

    A `split` that pycnn cuts takes "blocks" of neighbours, and keeps copies and groups together.
    "random" does none of that, and so may flatter a score.

    >>> data = load("mnist")
    >>> data.train.images.shape, len(data.test)
    ((60000, 28, 28, 1), 10000)
    """
    sides = None if size is None else (size, size) if isinstance(size, int) else (size[0], size[1])
    for side in sides or ():
        require_whole("size", side)
    require_one_of("preparation", preparation, ["resize", "crop", *["digit"] * (sides == (28, 28))])
    if channels not in (None, 1, 3):
        raise InputError(f"channels must be 1 or 3, not {channels!r}")
    channels = channels or (1 if gray else None)
    if pixel_max is not None or pixel_min:  # a black level needs a white one
        require_whole("pixel_max", pixel_max)
    reading = LoadContext(
        sides, channels, preparation, progress or LoadContext.progress, limit, pixel_max, pixel_min
    )
    require_one_of("task", task or "classes", FILE_TASKS)
    reading.options = LoadOptions(labels, column, val, test, task, ignore, group)  # type: ignore[arg-type]
    reading.split = split
    reading.mask_values = {str(value): name for value, name in (mask_values or {}).items()}
    data = read(name_or_path, reading)
    if data.train.labels.ndim == 1 and data.classes:
        _require_classes(name_or_path, data, data.classes)
    elif data.classes is not None and len(data.classes) < 2:
        raise InputError(f"{name_or_path} has fewer than two kinds of {data.task}: {data.classes}")
    if np.bincount(classes_of(data.train.labels)).max() < 2 or not data.test:
        raise InputError(f"{name_or_path} has {TOO_FEW}")
    data.notes.extend(_look_alikes(data.classes or [])[:3])
    return data if limit is None else data.limit(limit)


def _require_classes(name_or_path: PathLike, data: Dataset, classes: list[str]) -> None:
    counts = np.bincount(data.train.labels)
    if np.count_nonzero(counts) < 2:
        raise InputError(
            f"{name_or_path} has only one class to train on, {classes[counts.argmax()]!r}; "
            "a net needs two or more"
        )
    if unseen := [classes[i] for i in np.setdiff1d(data.test.labels, data.train.labels)]:
        data.notes.append(f"only the test split has {', '.join(unseen)}")


def read(source: PathLike, reading: LoadContext) -> Dataset:
    """As `load`, but the data need not be enough to train on."""
    name = known_name(source)
    if name in catalog.REMOTE:
        path = download.fetch(name, reading.progress)
    else:
        path = catalog.MNIST if name else expanded(source)
    split = reading.split
    if name and split == "blocks":  # these stay as published, and their order means nothing
        reading.split = "random"
    with reading.cleanup:
        data = read_path(path, reading)
    if reading.options.group not in (None, "none") and not data._group_ids:
        raise InputError(
            f"--group {reading.options.group} needs a table that names the images and has that "
            "column; check its spelling. It does not go with --split random"
        )
    if TASKS[data.task].is_per_pixel and reading.preparation != "resize":
        raise InputError('images with masks are only resized; give preparation="resize"')
    shape = (*(reading.size or data.shape[:2]), reading.channels or data.shape[2])
    if shape != data.shape:
        require_modest(f"{source}, at this --size,", (sum(map(len, data._parts.values())), *shape))
        parts = {name: _resized(part, shape, reading) for name, part in data._parts.items()}
        data = replace(data, **parts)  # type: ignore[arg-type]
    elif reading.preparation == "digit" and data.train.files is None:
        reading.preparation = "resize"  # arrays of the right shape are not redrawn
    return replace(
        data,
        notes=list(dict.fromkeys(reading.notes)),
        skipped=reading.skipped,
        split=split,
        preparation=reading.preparation,
        pixel_max=reading.pixel_max or 255,
        pixel_min=reading.pixel_min,
    )


def known_name(source: PathLike) -> str | None:
    """The set that a string names. A folder called mnist is "./mnist"."""
    name = str(source).lower().replace("_", "-").replace("-10", "10")
    return name if isinstance(source, str) and name in catalog.NAMES else None


def _look_alikes(classes: list[str]) -> list[str]:
    """Notes on classes such as cat and Cat, from folders or lists, which are read to the letter."""
    pairs = pairwise(sorted(classes, key=plain))
    return [f"{a!r} and {b!r} are different classes" for a, b in pairs if plain(a) == plain(b)]


def _resized(part: Part, shape: tuple[int, ...], reading: LoadContext) -> Part:
    from pycnn.datasets import pictures

    images = np.empty((len(part), *shape), np.uint8)
    for i, image in enumerate(part.images):
        reading.progress("resizing images", i / len(part))
        images[i] = pictures.prepare(image, shape, reading.preparation)
    if part.labels.ndim > 2:
        part = replace(part, labels=np.array([resized(mask, shape) for mask in part.labels]))
    return replace(part, images=images)
