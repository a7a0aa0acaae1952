"""From a list of image files to a data set. Each is decoded straight into its place."""

from collections import Counter
from dataclasses import replace

import numpy as np

from pycnn.datasets import copies, masks, pictures
from pycnn.datasets.dataset import Dataset, Part, cut, with_masks
from pycnn.datasets.finding.candidate import Candidate
from pycnn.datasets.imagetable import Row
from pycnn.datasets.pixels import scale_for
from pycnn.datasets.reading import Reading, require_modest
from pycnn.datasets.tree import File, Folder, in_order
from pycnn.support import Array, InputError, Shape
from pycnn.tasks import TASKS, Task


def decode(top: Folder, found: Candidate, reading: Reading) -> Dataset:
    """Every image that can be read and is within the limit, in one shape.

    The validation split has no say in the shape or the classes, so that it can be left out.
    """
    task = TASKS[str(found.options.task)]
    rows = sorted(found.rows, key=lambda row: (row.split != "train", in_order(row.file)))
    usable = [r.file for r in rows if r.split != "val" and str(r.file) not in reading.skipped]
    shape = _common_shape(usable, task, reading)
    while True:  # a file that proves broken changes the split, and then we start again
        plan = _plan(rows, task, reading)
        broken = len(reading.skipped)
        chosen = {name: [rows[i] for i in part.images] for name, part in plan._parts.items()}
        require_modest(f"{top}, at this --size,", (sum(map(len, chosen.values())), *shape))
        images = {name: _decoded(some, shape, reading) for name, some in chosen.items()}
        if len(reading.skipped) == broken:
            break
        images.clear()
        for row in set(rows).difference(*chosen.values()):  # so that once more is enough
            _decoded([row], shape, reading)

    grey = (np.all(x == x[..., :1]) for name in ("train", "test") for x in images[name])
    if not reading.channels and all(grey):  # grey that was saved as RGB
        images = {name: x[..., :1].copy() for name, x in images.items()}
    parts = {
        name: Part(images[name], part.labels, [top.name_of(row.file) for row in chosen[name]])
        for name, part in plan._parts.items()
    }
    kept = [row for some in chosen.values() for row in some]
    texts = {top.name_of(r.file): (top.name_of(r.mask),) if r.mask else r.label for r in kept}
    columns = [name or "label" for name in found.columns] if task.name == "numbers" else None
    data = replace(plan, **parts, columns=columns, _labels=texts)  # type: ignore[arg-type]
    if task.is_per_pixel:
        pairs = [(row.file, row.mask) for row in kept if row.mask]
        data = with_masks(data, masks.decode(pairs, top, reading), reading)
    return copies.marked(data, reading.notes)


def _plan(rows: list[Row], task: Task, reading: Reading) -> Dataset:
    """The data set, split and limited, with each row's number standing in for its image."""
    usable = np.flatnonzero([str(row.file) not in reading.skipped for row in rows])
    labels, classes = task.targets([rows[i].label for i in usable])
    splits = np.array([rows[i].split for i in usable])
    parts = {}
    for split, file in {row.split: row.file for row in rows}.items():
        if split in splits:
            parts[split] = Part(usable, labels).take(splits == split)
        elif split != "val":  # without which one is cut from the training split
            raise InputError(
                f"no {split} image can be used; {file} is {reading.skipped[str(file)]}"
            )
    plan = cut(parts, classes, task.name)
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


def _decoded(rows: list[Row], shape: Shape, reading: Reading) -> Array:
    images = np.empty((len(rows), *shape), np.uint8)
    for i, row in enumerate(rows):
        reading.progress("reading images", i / len(rows))
        try:
            images[i] = pictures.prepare(row.file, shape, reading.preparation, reading)
        except InputError as error:
            reading.skipped[str(row.file)] = str(error)
    return images
