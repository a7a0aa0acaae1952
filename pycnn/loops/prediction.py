"""Running a trained net on new images."""

import math
import os
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from pycnn.datasets import arrayfiles
from pycnn.datasets.arrays import as_bytes
from pycnn.datasets.context import LoadContext, Progress
from pycnn.datasets.listing import expanded, images_in
from pycnn.datasets.table import is_table
from pycnn.net.net import HasNet, Net, as_net
from pycnn.support import Array, InputError, PathLike, Shape, visible
from pycnn.tasks import TASKS, Description

if TYPE_CHECKING:
    from PIL.Image import Image

Source: TypeAlias = "Path | Array | Image"  # of one image
Input: TypeAlias = "PathLike | Source"
MAX_NUMBERS = 2**24  # in the images or the outputs of one batch


@dataclass(frozen=True, eq=False)
class Prediction:
    """The result for one image. If there is no `label`, `problem` says why."""

    file: str  # for a table, FILE:ROW; for an image in memory, "image 1" and so on
    label: str | None = None  # the prediction as text
    answer: Array | None = None  # the prediction as a label: numbers, 0s and 1s, a mask or an image
    confidence: float | None = None  # of a class
    top: list[tuple[str, float]] = field(default_factory=list)  # the five likeliest classes or tags
    picture: Array | None = None  # the image that the net saw
    size: tuple[int, int] | None = None  # the image's own height and width, unless it was cropped
    problem: str | None = None  # "blank", or why the file could not be read
    probabilities: dict[str, float] = field(default_factory=dict)  # of every class or tag
    note: str | None = None  # a reason to doubt the label

    def __repr__(self) -> str:
        text = self.problem if self.label is None else self.label
        if self.confidence:
            text = f"{text} ({self.confidence:.1%})"
        if self.note:
            text = f"{text}; {self.note}"
        return visible(f"<Prediction for {self.file}: {text}>")


def predict(
    net: Net | HasNet,
    files: "Input | Iterable[Input]",
    *,
    prepare: bool = True,
    progress: Progress | None = None,
) -> list[Prediction]:
    """Predict for image files, the images in folders, the rows of tables, arrays and PIL images.

    An array is one image or a batch, of bytes or of floats from 0 to 1. A net that was trained on
    floats takes floats of its shape as they are. Each image is prepared as the net's own were:
    cropped, or redrawn as MNIST's digits are. If `prepare` is false, it is only resized.
    """
    net = as_net(net)
    shape = image_shape(net)
    context = load_context_for(net, progress)
    if not prepare:
        context.preparation = "resize"
    is_one = isinstance(files, str | np.ndarray) or not isinstance(files, Iterable)
    inputs: Iterable[Input] = [files] if is_one else files  # type: ignore[assignment, list-item]

    # First bring each image to the net's shape.
    results: list[Prediction] = []
    for given in inputs:
        first = len(results)
        notes: list[str] = []
        images = _images_in(given, shape, replace(context, notes=notes))
        named = [(name or f"image {i}", x) for i, (name, x) in enumerate(images, first + 1)]
        results += context.map("preparing images", partial(_prepare, shape, context), named)
        if notes:  # they are about a whole table or array, so only its first image gets them
            results[first] = replace(results[first], note="; ".join(notes))

    # Then run the net on a batch at a time.
    task = TASKS[net.task]
    names = output_names(net)
    usable = [i for i, result in enumerate(results) if result.problem is None]
    size = max(1, MAX_NUMBERS // max(math.prod(shape), math.prod(net.shapes[-1])))
    for start in range(0, len(usable), size):
        context.progress("predicting", start / len(usable))
        batch = usable[start : start + size]
        outputs = net.outputs([net.as_numbers(np.asarray(results[i].picture)) for i in batch])
        for i, output, predicted in zip(batch, outputs, task.predictions(outputs), strict=True):
            description = task.describe(output, names)
            results[i] = replace(results[i], answer=predicted, **description._asdict())
            if description.top:
                shares = task.probabilities(output).tolist()
                results[i].probabilities.update(zip(names, shares, strict=True))
    return results


def load_context_for(net: Net, progress: Progress | None) -> LoadContext:
    """How to read new data so that it is like the data that the net was trained on."""
    height, width, channels = image_shape(net)
    return LoadContext(
        (height, width),
        channels,
        net.preparation,
        progress or LoadContext.progress,
        pixel_min=net.pixel_min,
        pixel_max=net.pixel_max,
        keeps_floats=net.input_max > 0,
        mask_values=net.mask_values,
        net_classes=output_names(net),
    )


def describe_example(net: Net, example: Array) -> Description:
    """The net's prediction, in words, for one example that is in its shape already."""
    return TASKS[net.task].describe(net.outputs(example)[0], output_names(net))


def output_count(net: Net, task: str) -> int:
    """How many outputs the net has for each example, or in a task such as masks for each pixel."""
    return net.shapes[-1][-1] if TASKS[task].is_per_pixel else math.prod(net.shapes[-1])


def output_names(net: Net) -> list[str]:
    """The net's classes, tags or columns; their numbers, if it was trained by hand."""
    return net.classes or net.columns or [str(i) for i in range(output_count(net, net.task))]


def image_shape(net: Net) -> Shape:
    """The net's input shape, which must be that of a grey or a colour image."""
    if net.input_shape[2:] not in [(1,), (3,)]:
        raise InputError(f"this net takes examples of shape {net.input_shape}, not images")
    return net.input_shape


def _images_in(given: Input, shape: Shape, context: LoadContext) -> list[tuple[str, Source]]:
    """The images of one input, each with its name if it has one. Files are not opened yet."""
    from PIL.Image import Image

    if isinstance(given, Image):
        return [("", given)]
    if isinstance(given, np.ndarray):
        return [("", image) for image in _as_batch(given, shape, context)]
    if not isinstance(given, str | os.PathLike):
        raise InputError(f"expected paths, arrays or PIL images, found {type(given).__name__}")
    path = expanded(given)
    if not path.exists():
        raise InputError(f"there is no file or folder {path}")
    if is_table(path, "csv"):
        (rows,) = as_bytes([arrayfiles.read_rows(path, context)[0]], context)
        return [(f"{path}:{number}", row) for number, row in enumerate(rows, 1)]
    files = images_in(path) if path.is_dir() else [path]
    if not files:
        raise InputError(f"{path} holds no images")
    return [(str(file), file) for file in files]


def _as_batch(x: Array, shape: Shape, context: LoadContext) -> Array:
    """(N, H, W, C), as bytes unless the net takes floats. In doubt, an array is one image."""
    if x.ndim == 3:
        has_channels_last = x.shape[1:] != shape[:2] and x.shape[2] in (1, 3, 4)
        has_channels_first = len(x) == shape[2] == 3
        is_one = has_channels_last or has_channels_first
    else:
        is_one = x.ndim < 3 and x.shape[1:] != (math.prod(shape),)  # else each row is an image
    batch = x[None] if is_one else x
    if context.keeps_floats and x.dtype.kind == "f" and np.atleast_3d(batch[0]).shape == shape:
        return batch.reshape(-1, *shape)
    if x.dtype == np.uint8:
        context.pixel_max = 255
    if batch.shape[3:] == (4,):  # with transparency: scale it as a grey image four times as wide
        return as_bytes([batch.reshape(*batch.shape[:2], -1)], context)[0].reshape(batch.shape)
    return as_bytes([batch], context)[0]


def _prepare(shape: Shape, context: LoadContext, named: tuple[str, Source]) -> Prediction:
    """A Prediction that has the image in the net's shape, and no label yet."""
    from pycnn.datasets import digits, imagefile

    name, source = named
    if isinstance(source, np.ndarray) and source.dtype.kind == "f":
        return Prediction(name, picture=source, size=source.shape[:2])
    try:
        image = imagefile.as_image(source, shape, context)
    except InputError as error:
        return Prediction(name, problem=str(error))
    if context.preparation == "digit":
        digit, marks = digits.redraw(image)
        problem = None if marks else "blank"
        note = f"it has {marks} marks side by side; crop it to one digit" if marks > 1 else None
        return Prediction(name, picture=digit[..., None], problem=problem, note=note)
    size = None if context.preparation == "crop" else (image.height, image.width)
    return Prediction(name, picture=imagefile.fitted(image, shape, context.preparation), size=size)
