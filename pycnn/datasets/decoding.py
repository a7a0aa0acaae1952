"""From a list of image files to a data set.

The shape of the images, their scale and their split all depend on the whole set. So every file is
surveyed first. To spare a second reading, the survey also decodes each image, in the shape that a
sample of the files suggests. That is nearly always the right one.
"""

import math
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

from pycnn.datasets import copies, masks, pictures
from pycnn.datasets.dataset import Dataset, Part, cut, with_masks
from pycnn.datasets.finding.candidate import Candidate
from pycnn.datasets.groups import hash_of, pairs_with_same
from pycnn.datasets.imagetable import Row
from pycnn.datasets.pixels import scale_for
from pycnn.datasets.reading import MAX_PIXELS, LoadContext, require_modest
from pycnn.datasets.tree import Folder, in_order
from pycnn.support import Array, InputError, Shape
from pycnn.tasks import TASKS, Task


class Survey:
    """What one reading of the files gives. Those that cannot be read go to `reading.skipped`."""

    def __init__(self, rows: list[Row], shape: Shape, reading: LoadContext, keep: bool) -> None:
        self.rows: list[Row] = []  # those that can be read; the next three follow their order
        self.images = np.empty((len(rows) if keep else 0, *shape), np.uint8)
        self.thumbnails = bytearray()  # for finding copies; they do not depend on the shape
        self.hashes: list[int] = []
        # The validation split has no say in these two, so that it can be left out.
        self.shapes = Counter[Shape]()  # of the files
        self.extremes: list[float] = []  # the values in those of over 8 bits

        for i, row in enumerate(rows):
            reading.progress("reading images", i / len(rows))
            try:
                self._add(row, shape, reading)
            except InputError as error:
                reading.skipped[str(row.file)] = str(error)

    def _add(self, row: Row, shape: Shape, reading: LoadContext) -> None:
        with pictures.opened(row.file) as stored:
            content = stored.fp.getvalue()
            own_shape, extremes = pictures.measure(stored, reading)
            image = pictures.decoded(stored, shape, reading.preparation, reading)
        if len(self.images):
            self.images[len(self.rows)] = pictures.fitted(image, shape, reading.preparation)
        self.thumbnails += copies.thumbnail(image)
        self.hashes.append(hash_of(content))
        self.rows.append(row)
        if row.split != "val":
            self.shapes[own_shape] += 1
            self.extremes += extremes

    def common_shape(self, task: Task, reading: LoadContext) -> Shape:
        """The shape that all of these images get."""
        commonest = max(self.shapes, key=self.shapes.__getitem__, default=(32, 32))
        size = reading.size or task.default_size(*commonest[:2])
        return *size, reading.channels or max((shape[2] for shape in self.shapes), default=1)


def decode(top: Folder, found: Candidate, reading: LoadContext) -> Dataset:
    """Every image that can be read and is within the limit, in one shape."""
    task = TASKS[str(found.options.task)]
    rows = [row for row in found.rows if str(row.file) not in reading.skipped]
    rows.sort(key=lambda row: (row.split != "train", row.split, in_order(row.file)))
    sample = Survey(rows[:: 1 + len(rows) // 16], (32, 32, 1), reading, keep=False)
    likely = sample.common_shape(task, reading)
    is_within_limit = len(rows) <= (reading.limit or len(rows))
    fits_in_memory = len(rows) * math.prod(likely) <= MAX_PIXELS
    keep = is_within_limit and fits_in_memory
    survey = Survey(rows, likely, reading, keep)
    shape = survey.common_shape(task, reading)
    _settle_scale(survey.extremes, reading)
    _note_resizing(survey.shapes, shape[:2], reading)

    plan = _plan(top, found, survey, reading)
    kept = [survey.rows[i] for part in plan._parts.values() for i in part.images]
    require_modest(f"{top}, at this --size,", (len(kept), *shape))
    if keep and shape == likely and not reading.is_scale_settled:
        images = _gathered(survey.images, plan)
    else:
        del survey.images  # for memory
        images = {
            name: _decoded([survey.rows[i] for i in part.images], shape, reading)
            for name, part in plan._parts.items()
        }
    grey = (np.all(x == x[..., :1]) for name in ("train", "test") for x in images[name])
    if not reading.channels and all(grey):  # grey that was saved as RGB
        images = {name: x[..., :1].copy() for name, x in images.items()}

    data = replace(
        plan,
        **{name: replace(part, images=images[name]) for name, part in plan._parts.items()},  # type: ignore[arg-type]
        columns=[name or "label" for name in found.columns] if task.name == "numbers" else None,
        _labels={top.name_of(r.file): (top.name_of(r.mask),) if r.mask else r.label for r in kept},
        _group_ids={top.name_of(file): text for file, text in found.group_ids.items()},
        _table=Path(str(found.options.labels)).name if found.layout == "table" else None,
    )
    if task.is_per_pixel:
        pairs = [(row.file, row.mask) for row in kept if row.mask]
        data = with_masks(data, masks.decode(pairs, top, reading), reading)
    return data


def _plan(top: Folder, found: Candidate, survey: Survey, reading: LoadContext) -> Dataset:
    """The data set, split and limited, with each row's number standing in for its image."""
    task = TASKS[str(found.options.task)]
    rows = survey.rows
    labels, classes = task.targets([row.label for row in rows])
    files = [top.name_of(row.file) for row in rows]
    every = Part(np.arange(len(rows)), labels, files, hashes=np.array(survey.hashes, np.uint64))
    splits = np.array([row.split for row in rows])
    parts = {split: every.take(splits == split) for split in dict.fromkeys(splits.tolist())}
    for row in found.rows:
        if row.split not in (*parts, "val"):  # without which one is cut from the training split
            raise InputError(
                f"no {row.split} image can be used; {row.file} is {reading.skipped[str(row.file)]}"
            )
    near = []
    height, width, _ = max(survey.shapes)  # of the tallest image
    if reading.split != "random" and min(height, width) >= 8:  # tiny images all look alike
        near = copies.near_copies(survey.thumbnails, labels, reading.notes)
    related = pairs_with_same(found.group_ids.get(row.file) for row in rows)
    plan = cut(parts, classes, task.name, reading, near, related)
    return plan if reading.limit is None else plan.limit(reading.limit)


def _gathered(images: Array, plan: Dataset) -> dict[str, Array]:
    """Each split's images. The training ones move to the front: a copy would double the memory."""
    held_out = {name: images[part.images] for name, part in [*plan._parts.items()][1:]}
    for place, i in enumerate(plan.train.images):
        images[place] = images[i]
    images.resize((len(plan.train), *images.shape[1:]), refcheck=False)  # it has no views
    return {"train": images, **held_out}


def _decoded(rows: list[Row], shape: Shape, reading: LoadContext) -> Array:
    images = np.empty((len(rows), *shape), np.uint8)
    for i, row in enumerate(rows):
        reading.progress("preparing images", i / len(rows))
        images[i] = pictures.prepare(row.file, shape, reading.preparation, reading)
    return images


def _settle_scale(extremes: list[float], reading: LoadContext) -> None:
    """What is black and what is white, in images of over 8 bits."""
    if extremes:
        reading.pixel_min, reading.pixel_max = scale_for(extremes, reading)
        reading.is_scale_settled = True
        reading.notes.append(
            f"images of over 8 bits go from {reading.pixel_min:,} to {reading.pixel_max:,}"
        )


def _note_resizing(shapes: Counter[Shape], size: Shape, reading: LoadContext) -> None:
    if not reading.size and any(shape[:2] != size for shape in shapes):
        reading.notes.append(f"images are resized to {size[0]} x {size[1]}; --size changes that")
    cut_short = sum(
        n for (h, w, _), n in shapes.items() if not 0.65 < h / w * size[1] / size[0] < 1.54
    )
    if reading.preparation == "crop" and cut_short > shapes.total() / 4:
        reading.notes.append(
            f"cropping loses over a third of {cut_short:,} of the {shapes.total():,} images; "
            '--whole, or preparation="resize", keeps all of each'
        )
