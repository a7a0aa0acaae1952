"""Many image files: from a list of files and their labels to a data set.

The shape of the images, their scale and their splits all depend on the whole set. So `decode`

1. surveys a few of the files, to learn the shape that the images are likely to get;
2. surveys every file, and keeps each image in that shape;
3. settles the shape and the scale, finds the copies and makes the splits;
4. gives each split its images. Only if the kept ones will not do are the files read again.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL.Image import Resampling

from pycnn.datasets import copies, imagefile, masks
from pycnn.datasets.context import LoadContext, Size, require_modest
from pycnn.datasets.dataset import Dataset, Part
from pycnn.datasets.finding.labelling import Labelling, Row
from pycnn.datasets.listing import Folder, in_order
from pycnn.datasets.splitting import make_splits
from pycnn.support import InputError, Shape
from pycnn.tasks import TASKS, Task


def decode(top: Folder, found: Labelling, context: LoadContext) -> Dataset:
    """Every image that can be read and is within the limit, in one shape."""
    task = TASKS[found.task]
    rows = [row for row in found.rows if str(row.file) not in context.skipped]
    rows.sort(key=lambda row: (row.split != "train", row.split, in_order(row.file)))

    def size_for(own_size: Size) -> Size:
        chosen = context.size_rule(task, own_size, len(rows))
        return context.size or chosen or task.default_size(*own_size)

    # Any shape will do for the sample, whose images are not kept.
    sample = Survey(rows[:: 1 + len(rows) // 16], size_for, (32, 32, 1), context, keep=False)
    needed = min(len(rows), context.limit or len(rows))
    require_modest(f"{top}, at this --size,", (needed, *sample.shape))
    survey = Survey(rows, size_for, sample.shape, context, keep=needed == len(rows))

    if survey.extremes:
        context.pixel_min, context.pixel_max = imagefile.scale_for(survey.extremes, context)
        context.is_scale_settled = True
        context.notes.append(
            f"images of over 8 bits go from {context.pixel_min:,} to {context.pixel_max:,}"
        )
    _note_resizing(survey, context)
    plan = _plan(top, found, task, survey, context)

    # In the plan, each "image" is still the number of its row.
    chosen = [survey.rows[i] for part in plan._parts.values() for i in part.images]
    require_modest(f"{top}, at this --size,", (len(chosen), *survey.shape))
    data = _with_images(plan, survey, context)
    pairs = [(row.file, row.mask) for row in chosen if row.mask]
    return masks.from_files(data, pairs, top, context) if pairs else data


class Survey:
    """What one reading of the files gives. Those that cannot be read go to `context.skipped`."""

    def __init__(
        self,
        rows: list[Row],
        size_for: Callable[[Size], Size],
        shape: Shape,
        context: LoadContext,
        keep: bool,
    ) -> None:
        self.rows: list[Row] = []  # those that can be read; the next three follow their order
        self.hashes = []
        self.images = np.empty((len(rows) if keep else 0, *shape), np.uint8)
        self.thumbnails = bytearray()  # for finding copies; they do not depend on the shape
        # The validation split has no say in these two, so that it can be left out.
        self.own_shapes = Counter[Shape]()
        self.extremes = []  # the darkest and the brightest value of each image of over 8 bits

        def read(row: Row) -> Any:
            """A tuple of what is kept of one file; or, as text, why it cannot be read."""
            try:
                with imagefile.opened(row.file) as stored:
                    content = stored.fp.getvalue()
                    own_shape = imagefile.upright_shape(stored)
                    is_deep = imagefile.is_deep(stored)
                    extremes = imagefile.deep_values(stored, context)[1] if is_deep else []
                    image = imagefile.decoded(stored, shape, context)
            except InputError as error:
                return str(error)
            pixels = imagefile.fitted(image, shape, context.preparation) if keep else None
            thumbnail = image.convert("L").resize(copies.SIZE, Resampling.BILINEAR, reducing_gap=2)
            return pixels, copies.hash_of(content), thumbnail, own_shape, extremes

        for row, found in zip(rows, context.map("reading images", read, rows), strict=True):
            if isinstance(found, str):
                context.skipped[str(row.file)] = found
                continue
            pixels, file_hash, thumbnail, own_shape, extremes = found
            if keep:
                self.images[len(self.rows)] = pixels
            self.rows.append(row)
            self.hashes.append(file_hash)
            self.thumbnails += thumbnail.tobytes()
            if row.split != "val":
                self.own_shapes[own_shape] += 1
                self.extremes += extremes

        # The shape for all follows from the commonest size, and has colour if any image has.
        height, width, _ = max(self.own_shapes, key=self.own_shapes.__getitem__, default=shape)
        channels = context.channels or max((each[2] for each in self.own_shapes), default=1)
        self.shape = (*size_for((height, width)), channels)
        self.has_final_images = keep and self.shape == shape and not self.extremes


def _plan(
    top: Folder, found: Labelling, task: Task, survey: Survey, context: LoadContext
) -> Dataset:
    """The data set, split and limited, with each row's number standing in for its image."""
    rows = survey.rows
    labels, classes = task.targets([row.label for row in rows])
    files = [top.name_of(row.file) for row in rows]
    every = Part(np.arange(len(rows)), labels, files, hashes=np.array(survey.hashes, np.uint64))
    splits = [row.split for row in rows]
    parts = {split: every.take(np.array(splits) == split) for split in dict.fromkeys(splits)}
    for row in found.rows:
        if row.split not in (*parts, "val"):  # a validation split can be held out from training
            raise InputError(
                f"no {row.split} image can be used; {row.file} is {context.skipped[str(row.file)]}"
            )

    near_copies = []
    height, width, _ = max(survey.own_shapes)  # of the tallest image
    if context.split != "random" and min(height, width) >= 8:  # tiny images all look alike
        near_copies = copies.near_copies(survey.thumbnails, labels, context.notes)
    same_id = copies.pairs_with_same(found.group_ids.get(row.file) for row in rows)

    texts = [(top.name_of(row.mask),) if row.mask else row.label for row in rows]
    plan = replace(
        make_splits(parts, classes, task.name, context, near_copies, same_id),
        columns=[name or "label" for name in found.columns] if task.name == "numbers" else None,
        _labels=dict(zip(files, texts, strict=True)),
        _group_ids={top.name_of(file): text for file, text in found.group_ids.items()},
        _table=Path(str(found.options.labels)).name if found.layout == "table" else None,
    )
    return plan if context.limit is None else plan.limit(context.limit)


def _with_images(plan: Dataset, survey: Survey, context: LoadContext) -> Dataset:
    """The planned data set, with the images in place of their rows' numbers."""
    parts = plan._parts
    if survey.has_final_images:
        kept = survey.images
        images = {split: kept[part.images] for split, part in parts.items() if split != "train"}
        # The training images move to the front, since a copy of them would double the memory.
        for place, i in enumerate(plan.train.images):
            kept[place] = kept[i]
        kept.resize((len(plan.train), *survey.shape), refcheck=False)  # it has no views
        images["train"] = kept
    else:
        del survey.images  # for memory
        images = {}
        for split, part in parts.items():
            files = [survey.rows[i].file for i in part.images]
            images[split] = imagefile.prepare_all(files, survey.shape, context)

    are_grey = (np.all(x == x[..., :1]) for split in ("train", "test") for x in images[split])
    if not context.channels and all(are_grey):  # even if they were saved as RGB
        images = {split: x[..., :1].copy() for split, x in images.items()}
    return replace(plan, **{split: replace(parts[split], images=images[split]) for split in parts})  # type: ignore[arg-type]


def _note_resizing(survey: Survey, context: LoadContext) -> None:
    height, width, _ = survey.shape
    sizes = [shape[:2] for shape in survey.own_shapes.elements()]
    if not context.size and any(size != (height, width) for size in sizes):
        context.notes.append(f"images are resized to {height} x {width}; --size changes that")
    # A crop loses over a third of an image whose proportions differ this much.
    misfits = sum(not 0.65 < h / w * width / height < 1.54 for h, w in sizes)
    if context.preparation == "crop" and misfits > len(sizes) / 4:
        context.notes.append(
            f"cropping loses over a third of {misfits:,} of the {len(sizes):,} images; "
            '--whole, or preparation="resize", keeps all of each'
        )
