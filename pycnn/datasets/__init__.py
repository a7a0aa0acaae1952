"""Data sets: by name, from the files that people bring, or from arrays.

`load`, below, is the way in. It takes these steps, and each has its own files:

1. Where is the data?    catalog.py      the sets with a name, such as mnist, and their download
                         listing.py      the files in a folder or an archive
                         from_path.py    what is at a path; it chooses between 2a and 2b
2a. Image files          finding/        which files are examples, and what their labels are
                         imageset.py     all the files, in one shape and on one scale
                         imagefile.py    one file: opened, turned upright, resized
                         masks.py        the labels, where they are masks
2b. Arrays               arrayfiles.py   IDX, CIFAR-10, .npz, .npy and tables of pixels
                         arrays.py       their axes, scale and labels; also `Dataset.from_arrays`
3. What is related?      copies.py       copies of an image, and groups such as one patient's scans
4. What is held out?     splitting.py    the test split, in blocks that keep each group whole
5. The result            dataset.py      `Dataset`, with a `Part` for each split

For image files, `imageset.decode` also runs steps 3 to 5.
Every step is given the `LoadContext` of context.py, which holds the options and collects the notes.

Two files change images after loading: augmentation.py varies them for training, and digits.py
redraws a photo of a digit for a net that was trained on MNIST.
"""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from pycnn.datasets.augmentation import augment
from pycnn.datasets.catalog import fetch, known_name
from pycnn.datasets.context import (
    LoadContext,
    LoadOptions,
    Progress,
    Several,
    SizeRule,
    require_modest,
)
from pycnn.datasets.dataset import Dataset, Part, classes_of
from pycnn.datasets.from_path import read_path
from pycnn.datasets.listing import expanded
from pycnn.datasets.splitting import TOO_FEW
from pycnn.support import InputError, PathLike, plain, require_one_of, require_whole
from pycnn.tasks import FILE_TASKS, TASKS, MaskValues, resized

__all__ = ["Dataset", "Part", "augment", "load"]


def load(
    name_or_path: PathLike,
    *,
    size: int | tuple[int, int] | None = None,
    gray: bool = False,
    channels: int | None = None,
    preparation: str = "resize",
    limit: int | None = None,
    pixel_max: int | None = None,
    pixel_min: int = 0,
    mask_values: MaskValues | None = None,
    progress: Progress | None = None,
    split: str = "blocks",
    size_rule: SizeRule = LoadContext.size_rule,
    draft: bool = True,
    **options: PathLike | Several,
) -> Dataset:
    """Load "mnist", "fashion-mnist", "cifar10", or a file or folder of your own.

    `size` is a side, or (height, width). For classes it is by default the commonest size of the
    files, or 32 x 32 if that is over 64. An image is resized whole, or with the `preparation`
    "crop" loses its edges. `channels` is 1 (the same as `gray`) or 3; by default, what the images
    need. `limit` is as `Dataset.limit`, but spares the memory for the other images.
    `pixel_max` and `pixel_min` are the numbers for white and black, if the usual ones are wrong.
    `mask_values` gives the class of each value in masks, as in {0: "road", 1: "car", 9: None}.
    `progress(task, share_done)` is called as loading goes on.
    `size_rule` is for `train`, which chooses the size once it knows what the images are.
    With `draft`, a large JPEG file is decoded at a fraction of its size, but at least twice `size`.

    Where pycnn makes a `split`, it holds out "blocks" of neighbours, and keeps copies and groups
    together. "random" does none of that, and so may flatter a score.

    The `options` say what would otherwise be found out: the table of `labels` (or their folder),
    the label's `column`, the paths of the `val` and `test` splits, the `task`, the labels or mask
    values to `ignore`, and the column whose values `group` related images, or "none".

    >>> data = load("mnist")
    >>> data.train.images.shape, len(data.test)
    ((60000, 28, 28, 1), 10000)
    """
    sides = None if size is None else tuple(np.resize(size, 2).tolist())
    for side in sides or ():
        require_whole("size", side)
    digit = ["digit"] if sides == (28, 28) else []
    require_one_of("preparation", preparation, ["resize", "crop", *digit])
    require_one_of("task", options.get("task") or "classes", FILE_TASKS)
    if channels not in (None, 1, 3):
        raise InputError(f"channels must be 1 or 3, not {channels!r}")
    if pixel_max is not None or pixel_min:  # a black level needs a white one
        require_whole("pixel_max", pixel_max)
    context = LoadContext(
        sides,
        channels or (1 if gray else None),
        preparation,
        progress or LoadContext.progress,
        limit,
        pixel_max,
        pixel_min,
        {str(value): name for value, name in (mask_values or {}).items()},
        LoadOptions(**options),  # type: ignore[arg-type]
        split,
        size_rule,
        draft,
    )
    data = read(name_or_path, context)
    _check_classes(name_or_path, data)
    return data if limit is None else data.limit(limit)


def read(source: PathLike, context: LoadContext) -> Dataset:
    """As `load`, but the data need not be enough to train on."""
    split = context.split
    name = known_name(source)
    if name and split == "blocks":  # these sets stay as published, and their order means nothing
        context.split = "random"
    with context.cleanup:
        data = read_path(fetch(name, context.progress) if name else expanded(source), context)
    if context.options.group not in (None, "none") and not data._group_ids:
        raise InputError(
            f"--group {context.options.group} needs a table that names the images and has that "
            "column; check its spelling. It does not go with --split random"
        )
    task = TASKS[data.task]
    if task.is_per_pixel and context.preparation != "resize":
        raise InputError(
            'images with masks are never cropped; give --whole, or preparation="resize"'
        )

    # Image files were decoded in the shape that is asked for, but arrays still have their own.
    parts = data._parts
    count = sum(map(len, parts.values()))
    height, width, channels = data.shape
    chosen = None if data.train.files else context.size_rule(task, (height, width), count)
    shape = (*(context.size or chosen or (height, width)), context.channels or channels)
    if shape != data.shape:
        from pycnn.datasets.imagefile import prepare_all  # which imports Pillow

        require_modest(f"{source}, at this --size,", (count, *shape))
        for name, part in parts.items():
            labels = part.labels
            if labels.ndim > 2:
                labels = np.array([resized(mask, shape) for mask in labels])
            images = prepare_all(part.images, shape, context)
            parts[name] = replace(part, images=images, labels=labels)
    elif context.preparation == "digit" and not data.train.files:
        context.preparation = "resize"  # arrays of the right shape are not redrawn
    return replace(
        data,
        **parts,  # type: ignore[arg-type]
        notes=list(dict.fromkeys(context.notes)),
        skipped=context.skipped,
        split=split,
        preparation=context.preparation,
        pixel_max=context.pixel_max or 255,
        pixel_min=context.pixel_min,
    )


def _check_classes(source: PathLike, data: Dataset) -> None:
    """Refuse data that is too little to train on, and add notes on classes that may be slips."""
    classes = data.classes or []
    numbers, counts = np.unique_counts(classes_of(data.train.labels))
    trained_on = [classes[i] for i in numbers] if data.task == "classes" else classes
    if data.task != "numbers" and len(trained_on) < 2:
        raise InputError(f"{source} has fewer than two classes to train on: {trained_on}")
    if counts.max() < 2 or not data.test:
        raise InputError(f"{source} has {TOO_FEW}")
    unseen = ", ".join(np.setdiff1d(classes, trained_on))
    if unseen:
        data.notes.append(f"the training split has no {unseen}")
    # The names of folders, and those in a list, are read to the letter: cat is not Cat.
    look_alikes = [(a, b) for a, b in pairwise(sorted(classes, key=plain)) if plain(a) == plain(b)]
    data.notes.extend(f"{a!r} and {b!r} are different classes" for a, b in look_alikes[:3])
