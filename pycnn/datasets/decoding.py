"""From a list of image files to a data set."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from pycnn.datasets import copies, masks, pictures
from pycnn.datasets.dataset import Dataset, Part, cut, with_masks
from pycnn.datasets.finding.candidate import Candidate
from pycnn.datasets.groups import file_hashes, hash_of, pairs_with_same
from pycnn.datasets.imagetable import Row
from pycnn.datasets.pixels import scale_for
from pycnn.datasets.reading import Reading, require_modest
from pycnn.datasets.tree import File, Folder, in_order
from pycnn.support import Array, InputError, Shape
from pycnn.tasks import TASKS, Task


class Decoded(NamedTuple):
    """The rows whose images can be read, and for each of them an entry in the other three."""

    rows: list[Row]
    images: Array
    thumbnails: Array  # for finding copies; they do not depend on the size of the images
    hashes: list[int]


def decode(top: Folder, found: Candidate, reading: Reading) -> Dataset:
    """Every image that can be read and is within the limit, in one shape.

    The validation split has no say in the shape or the classes, so that it can be left out.
    """
    task = TASKS[str(found.options.task)]
    rows = sorted(found.rows, key=lambda row: (row.split != "train", row.split, in_order(row.file)))
    usable = [r.file for r in rows if r.split != "val" and str(r.file) not in reading.skipped]
    shape = _common_shape(usable, task, reading)
    # A limit must not change the test split, so every file is read, but only some are kept.
    is_limited = len(rows) > (reading.limit or len(rows))
    decoded = _decoded(top, rows, shape, reading, keep=not is_limited)
    plan = _plan(top, found, decoded, reading)

    images = {}
    for name, part in reversed(plan._parts.items()):
        if is_limited:
            images[name] = _decoded(
                top, [decoded.rows[i] for i in part.images], shape, reading
            ).images
        elif name == "train":  # moved to the front, as a copy would double the memory
            for place, i in enumerate(part.images):
                decoded.images[place] = decoded.images[i]
            images[name] = decoded.images[: len(part)]
        else:
            images[name] = decoded.images[part.images]
    grey = (np.all(x == x[..., :1]) for name in ("train", "test") for x in images[name])
    if not reading.channels and all(grey):  # grey that was saved as RGB
        images = {name: x[..., :1].copy() for name, x in images.items()}
    parts = {name: replace(part, images=images[name]) for name, part in plan._parts.items()}

    kept = [decoded.rows[i] for part in plan._parts.values() for i in part.images]
    data = replace(
        plan,
        **parts,  # type: ignore[arg-type]
        columns=[name or "label" for name in found.columns] if task.name == "numbers" else None,
        _labels={top.name_of(r.file): (top.name_of(r.mask),) if r.mask else r.label for r in kept},
        _group_ids={top.name_of(f): f"{reading.group} {id}" for f, id in found.group_ids.items()},
        _tables=file_hashes(found.options.labels, found.options.test),
    )
    if task.is_per_pixel:
        pairs = [(row.file, row.mask) for row in kept if row.mask]
        data = with_masks(data, masks.decode(pairs, top, reading), reading)
    return data


def _plan(top: Folder, found: Candidate, decoded: Decoded, reading: Reading) -> Dataset:
    """The data set, split and limited, with each decoded row's number standing in for its image."""
    task = TASKS[str(found.options.task)]
    rows = decoded.rows
    labels, classes = task.targets([row.label for row in rows])
    files = [top.name_of(row.file) for row in rows]
    every = Part(np.arange(len(rows)), labels, files, hashes=np.array(decoded.hashes, np.uint64))
    splits = np.array([row.split for row in rows])
    parts = {split: every.take(splits == split) for split in dict.fromkeys(splits.tolist())}
    for row in found.rows:
        if row.split not in (*parts, "val"):  # without which one is cut from the training split
            raise InputError(
                f"no {row.split} image can be used; {row.file} is {reading.skipped[str(row.file)]}"
            )
    near = []
    if reading.split != "random" and min(decoded.images.shape[1:3]) >= 8:  # or else all look alike
        near = copies.near_copies(decoded.thumbnails, labels, reading.notes)
    related = pairs_with_same(found.group_ids.get(row.file) for row in rows)
    plan = cut(parts, classes, task.name, reading, near, related)
    return plan if reading.limit is None else plan.limit(reading.limit)


def _common_shape(files: list[File], task: Task, reading: Reading) -> Shape:
    """Also settles what is black and what is white, in images of over 8 bits."""
    shapes = Counter[Shape]()
    extremes: list[float] = []
    for i, file in enumerate(files):
        reading.progress("measuring images", i / len(files))
        try:
            shape, own = pictures.measure(file, reading)
            shapes[shape] += 1
            extremes += own
        except InputError as error:
            reading.skipped[str(file)] = str(error)
    if extremes:
        reading.pixel_min, reading.pixel_max = scale_for(extremes, reading)
        reading.is_scale_settled = True
        reading.notes.append(
            f"images of over 8 bits go from {reading.pixel_min:,} to {reading.pixel_max:,}"
        )
    commonest = max(shapes, key=shapes.__getitem__, default=(32, 32))
    size = reading.size or task.default_size(*commonest[:2])
    if not reading.size and any(shape[:2] != size for shape in shapes):
        reading.notes.append(f"images are resized to {size[0]} x {size[1]}; --size changes that")
    cut_short = sum(
        n for (h, w, _), n in shapes.items() if not 0.65 < h / w * size[1] / size[0] < 1.54
    )
    if reading.preparation == "crop" and cut_short > len(files) / 4:
        reading.notes.append(
            f"cropping loses over a third of {cut_short:,} of the {len(files):,} images; "
            '--whole, or preparation="resize", keeps all of each'
        )
    return *size, reading.channels or max((shape[2] for shape in shapes), default=1)


def _decoded(
    top: Folder, rows: list[Row], shape: Shape, reading: Reading, keep: bool = True
) -> Decoded:
    """Read each file. Without `keep`, there is no room for the images themselves."""
    all_shape = (len(rows) if keep else 0, *shape)
    require_modest(f"{top}, at this --size,", all_shape)
    images = np.empty(all_shape, np.uint8)
    thumbnails = np.empty((len(rows), copies.SIDE, copies.SIDE), np.uint8)
    usable: list[Row] = []
    hashes = []
    for i, row in enumerate(row for row in rows if str(row.file) not in reading.skipped):
        reading.progress("reading images", i / len(rows))
        try:
            image = pictures.as_image(row.file, shape, reading.preparation, reading)
        except InputError as error:
            reading.skipped[str(row.file)] = str(error)
            continue
        if keep:
            images[len(usable)] = pictures.fitted(image, shape, reading.preparation)
        grey = image.convert("L")
        thumbnail = grey.resize(thumbnails.shape[1:], Image.Resampling.BILINEAR, reducing_gap=2)
        thumbnails[len(usable)] = np.asarray(thumbnail)
        hashes.append(hash_of(Path(row.file).read_bytes()))
        usable.append(row)
    return Decoded(usable, images, thumbnails[: len(usable)], hashes)
