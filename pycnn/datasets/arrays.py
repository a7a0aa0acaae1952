"""From arrays in memory to a data set: which axis is which, what is white, and the labels."""

import math

import numpy as np

from pycnn.datasets.context import LoadContext
from pycnn.datasets.copies import hash_of
from pycnn.datasets.dataset import Dataset, Part
from pycnn.datasets.splitting import make_splits
from pycnn.support import Array, InputError, Shape, require_one_of
from pycnn.tasks import TASKS, Names

WHITES = (1, 16, 255, 4095, 65535)


def from_parts(
    parts: dict[str, Part], classes: Names, task: str | None, context: LoadContext
) -> Dataset:
    """A data set of arrays whose labels are still as a user or a file gave them."""
    images = list(map(_examples, parts.values()))
    if len({(x.shape[1:], x.dtype == np.uint8) for x in images}) > 1:
        kinds = " and ".join(f"{x.dtype} of shape {x.shape[1:]}" for x in images)
        raise InputError(f"the examples of {' and '.join(parts)} differ: {kinds}")
    labels = [part.labels for part in parts.values()]
    if not task:
        task = "numbers" if classes is None and labels[0].dtype.kind == "f" else "classes"
    require_one_of("task", task, TASKS)
    labels, classes = TASKS[task].checked(labels, images[0].shape[1:], classes)
    for split, x, y in zip(parts, images, labels, strict=True):
        hashes = np.array([hash_of(row.tobytes()) for row in x], np.uint64)
        parts[split] = Part(x, y, hashes=hashes)
    data = make_splits(parts, classes, task, context)
    if task == "masks":
        from pycnn.datasets.masks import from_labels  # which imports Pillow

        return from_labels(data, context)
    if context.options.ignore:
        raise InputError("ignore is for masks, and for the labels of image files")
    return data


def _examples(part: Part) -> Array:
    """The images or features, checked. Images get channels, and become bytes if they fit."""
    x = part.images
    if x.ndim not in (2, 3, 4) or x.dtype.kind not in "biuf" or not x.size:
        raise InputError(
            "expected numbers of shape (N, H, W, C), (N, H, W) or (N, features), "
            f"found {x.dtype} of shape {x.shape}"
        )
    if part.labels.shape[:1] != (len(x),):
        raise InputError(
            f"expected {len(x)} labels, one for each example, found shape {part.labels.shape}"
        )
    if x.ndim > 2 and x.dtype.kind in "iu" and 0 <= x.min() <= x.max() <= 255:
        x = x.astype(np.uint8, copy=False)
    return x[..., None] if x.ndim == 3 else x


def as_bytes(arrays: list[Array], context: LoadContext) -> list[Array]:
    """All the arrays of images in a data set's files, as (N, H, W, C) on one scale of 0..255."""
    arrays = [_channels_last(x, context) for x in arrays]
    darkest = np.min([x.min() for x in arrays])
    brightest = np.max([x.max() for x in arrays])
    if not 0 <= darkest <= brightest <= 255:
        raise InputError(f"expected pixels in 0..255 or 0..1, found {darkest} to {brightest}")
    are_fractions = brightest <= 1 and all(x.dtype.kind in "bf" for x in arrays)
    context.pixel_max = 1 if are_fractions else white_for(brightest, context.pixel_max)
    white = min(context.pixel_max, 255)  # a net that was trained on deep images expects more
    if white < 255 and not are_fractions:
        context.notes.append(f"the pixels are taken to go from 0 to {white}, and scaled to 0..255")
    if white == 255 and 0 < brightest <= 16:
        context.notes.append(
            f"no pixel is above {brightest:g}, but 255 is white here, so the images are dark"
        )
    return [_scaled(x, white) for x in arrays]


def white_for(brightest: float, expected: int | None) -> int:
    """The number that stands for white: the `expected` one if it fits, or the next usual one.

    >>> white_for(13, None), white_for(13, 255), white_for(200, 16)
    (16, 255, 255)
    """
    for white in (expected, *WHITES):
        if white and round(brightest) <= white:
            return white
    return math.ceil(brightest)


def _scaled(x: Array, white: int) -> Array:
    if white == 255 and x.dtype == np.uint8:
        return x
    scaled = np.empty(x.shape, np.uint8)
    for i, image in enumerate(x):  # one at a time, as floats take more room
        scaled[i] = np.rint(image * np.float32(255 / white)).clip(0, 255)
    return scaled


def _channels_last(x: Array, context: LoadContext) -> Array:
    """Images as (N, H, W, C), from any of the orders in which people save them."""
    if x.ndim == 2 and square_shape(x.shape[1]):
        x = x.reshape(len(x), *square_shape(x.shape[1]))
        if x.shape[3] == 3:
            context.notes.append(
                "each row is read as red, green and blue for one pixel after another. If it has "
                "one colour after another, as CIFAR does, 'pycnn data' shows scrambled images; "
                "then save rows.reshape(N, 3, H, W) in an .npz file"
            )
    if x.ndim == 3:
        x = x[..., None]
    if x.ndim == 4 and x.shape[3] not in (1, 3) and x.shape[1] in (1, 3):
        x = np.moveaxis(x, 1, 3).copy()  # from PyTorch's order
    if x.dtype.kind not in "biuf" or not x.size or x.shape[3:] not in [(1,), (3,)]:
        raise InputError(
            "expected images: (N, H, W), with 1 or 3 channels first or last, or a row for each "
            f"square image; found {x.dtype} {x.shape}"
        )
    return x


def square_shape(count: int) -> Shape:
    """The shape of the square image, grey or colour, that has so many numbers; or else ()."""
    for channels in (1, 3):
        side = math.isqrt(max(count, 0) // channels)
        if side > 1 and side * side * channels == count:
            return side, side, channels
    return ()
