"""Asking a trained net about new images."""

import math
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from pycnn.datasets.formats import pixeltable
from pycnn.datasets.pixels import as_bytes
from pycnn.datasets.reading import LoadContext, Progress
from pycnn.datasets.table import is_table
from pycnn.datasets.tree import expanded, images_in
from pycnn.net import Net
from pycnn.net.holders import HasNet, as_net
from pycnn.net.inputs import as_numbers
from pycnn.support import Array, InputError, PathLike, Shape, visible
from pycnn.tasks import TASKS, Description

if TYPE_CHECKING:
    from PIL.Image import Image

Input: TypeAlias = "PathLike | Array | Image"
Named: TypeAlias = "tuple[str, Path | Array | Image]"  # one image, and what to call it

AT_ONCE = 2**24  # numbers, of images or of outputs


@dataclass(frozen=True, eq=False)
class Prediction:
    """The verdict on one image. Without a `label`, `problem` says why there is none."""

    file: str  # for a table, FILE:ROW; for an image in memory, "image 1" and so on
    label: str | None = None  # the answer as text
    confidence: float | None = None  # of a class
    picture: Array | None = None  # what the net saw
    problem: str | None = None  # "blank", or why the file could not be read
    top: list[tuple[str, float]] = field(default_factory=list)  # the five likeliest classes or tags
    note: str | None = None  # a reason to doubt the label
    answer: Array | None = None  # in the form of a label: numbers, 0s and 1s, a mask or an image
    size: tuple[int, int] | None = None  # the image's own height and width, unless it was cropped

    def __repr__(self) -> str:
        verdict = self.problem if self.label is None else self.label
        verdict = f"{verdict} ({self.confidence:.1%})" if self.confidence else verdict
        doubt = f"; {self.note}" if self.note else ""
        return visible(f"<Prediction for {self.file}: {verdict}{doubt}>")


def predict(
    net: Net | HasNet,
    files: "Input | Iterable[Input]",
    *,
    prepare: bool = True,
    progress: Progress | None = None,
) -> list[Prediction]:
    """Answer for image files, the images in folders, the rows of tables, arrays and PIL images.

    An array is one image or a batch, of bytes or of floats from 0 to 1. Each image is prepared
    as the net's own were (cropped, or redrawn as MNIST's digits), or only resized if `prepare` is
    false. A net that was trained on floats takes floats of its shape as they are.
    """
    net = as_net(net)
    shape = image_shape(net)
    reading = reading_for(net, progress or LoadContext.progress)
    reading.preparation = net.preparation if prepare else "resize"
    alone = isinstance(files, str | np.ndarray) or not isinstance(files, Iterable)
    items: Iterable[Input] = [files] if alone else files  # type: ignore[assignment, list-item]
    found: list[Prediction] = []
    for item in items:
        first, notes = len(found), list[str]()
        named = list(_pictures_in(item, first, shape, replace(reading, notes=notes)))
        for i, (name, picture) in enumerate(named):
            reading.progress("preparing images", i / len(named))
            found.append(_prepared(name, picture, shape, reading))
        if notes:  # on a whole table or batch, so they are told once
            found[first] = replace(found[first], note="; ".join(notes))

    usable = [i for i, item in enumerate(found) if item.problem is None]
    task, names = TASKS[net.task], output_names(net)
    step = max(1, AT_ONCE // max(math.prod(shape), math.prod(net.shapes[-1])))
    for start in range(0, len(usable), step):
        reading.progress("answering", start / len(usable))
        batch = usable[start : start + step]
        outputs = net.outputs(
            np.array([as_numbers(net, np.asarray(found[i].picture)) for i in batch])
        )
        for i, own, answer in zip(batch, outputs, task.predictions(outputs), strict=True):
            found[i] = replace(found[i], **task.describe(own, names)._asdict(), answer=answer)
    return found


def reading_for(net: Net, progress: Progress) -> LoadContext:
    """How to read new data so that it is like the net's own."""
    height, width, channels = image_shape(net)
    reading = LoadContext((height, width), channels, net.preparation, progress)
    reading.pixel_min = net.pixel_min
    reading.pixel_max = net.pixel_max
    reading.keeps_floats = net.input_max > 0
    reading.mask_values = net.mask_values
    reading.classes = output_names(net)
    return reading


def verdict_on(net: Net, example: Array) -> Description:
    """What the net says of one example that is in its shape already."""
    return TASKS[net.task].describe(net.outputs(example)[0], output_names(net))


def scores_in_turns(net: Net, x: Array) -> Iterator[tuple[slice, Array]]:
    """The scores of some examples at a time, since those of a mask take more than its image."""
    step = max(1, AT_ONCE // math.prod(net.shapes[-1]))
    for some in (slice(start, start + step) for start in range(0, len(x), step)):
        yield some, net.scores(x[some])


def output_count(net: Net) -> int:
    """How many outputs the net has for each example, or for each pixel."""
    return net.shapes[-1][-1] if TASKS[net.task].is_per_pixel else math.prod(net.shapes[-1])


def output_names(net: Net) -> list[str]:
    """The net's classes, tags or columns; their numbers if it was trained by hand."""
    return net.classes or net.columns or [str(i) for i in range(output_count(net))]


def image_shape(net: Net) -> Shape:
    """The net's input shape, if that is a grey or colour image's."""
    if net.input_shape[2:] not in [(1,), (3,)]:
        raise InputError(f"this net takes examples of shape {net.input_shape}, not images")
    return net.input_shape


def _pictures_in(item: Input, before: int, shape: Shape, reading: LoadContext) -> Iterator[Named]:
    """The images of one input. Files are not opened yet."""
    from PIL.Image import Image

    if isinstance(item, Image | np.ndarray):
        batch = [item] if isinstance(item, Image) else _as_batch(item, shape, reading)
        yield from ((f"image {before + i + 1}", x) for i, x in enumerate(batch))
    elif not isinstance(item, str | os.PathLike):
        raise InputError(f"expected paths, arrays or PIL images, found {type(item).__name__}")
    elif not (path := expanded(item)).exists():
        raise InputError(f"there is no file or folder {path}")
    elif is_table(path, "csv"):
        (rows,) = as_bytes([pixeltable.read_rows(path, reading)[0]], reading)
        yield from ((f"{path}:{i + 1}", row) for i, row in enumerate(rows))
    elif files := images_in(path) if path.is_dir() else [path]:
        yield from ((str(file), file) for file in files)
    else:
        raise InputError(f"{path} holds no images")


def _as_batch(x: Array, shape: Shape, reading: LoadContext) -> Array:
    """(N, H, W, C), as bytes unless the net takes floats. In doubt, an array is one image."""
    is_rows = x.ndim == 2 and x.shape[1] == math.prod(shape)
    one_colour = x.ndim == 3 and x.shape[1:] != shape[:2] and x.shape[2] in (1, 3, 4)
    channels_first = x.ndim == 3 and shape[2] == 3 and len(x) == 3
    batch = x[None] if (x.ndim < 3 and not is_rows) or one_colour or channels_first else x
    if reading.keeps_floats and x.dtype.kind == "f" and np.atleast_3d(batch[0]).shape == shape:
        return batch.reshape(-1, *shape)
    if x.dtype == np.uint8:
        reading.pixel_max = 255
    if batch.shape[3:] == (4,):  # with transparency: scale it as a grey image four times as wide
        return as_bytes([batch.reshape(*batch.shape[:2], -1)], reading)[0].reshape(batch.shape)
    return as_bytes([batch], reading)[0]


def _prepared(
    name: str, source: "Path | Array | Image", shape: Shape, how: LoadContext
) -> Prediction:
    from pycnn.datasets import digits, pictures

    if isinstance(source, np.ndarray) and source.dtype.kind == "f":
        return Prediction(name, picture=source, size=source.shape[:2])
    try:
        picture = pictures.as_image(source, shape, how.preparation, how)
    except InputError as error:
        return Prediction(name, problem=str(error))
    if how.preparation != "digit":
        size = None if how.preparation == "crop" else (picture.height, picture.width)
        return Prediction(name, picture=pictures.fitted(picture, shape, how.preparation), size=size)
    seen, marks = digits.redraw(picture)
    note = f"it has {marks} marks side by side; crop it to one digit" if marks > 1 else None
    return Prediction(name, picture=seen[..., None], problem=None if marks else "blank", note=note)
