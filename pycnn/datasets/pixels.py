"""From the numbers in a file to images of bytes: which axis is which, and what is white."""

import math

import numpy as np

from pycnn.datasets.reading import LoadContext
from pycnn.support import Array, InputError, Shape

WHITES = (1, 16, 255, 4095, 65535)


def white_for(brightest: float, expected: int | None) -> int:
    """The number that stands for white: the `expected` one if it fits, or the next usual one.

    >>> white_for(13, None), white_for(13, 255), white_for(200, 16)
    (16, 255, 255)
    """
    fitting = (white for white in (expected, *WHITES) if white and round(brightest) <= white)
    return next(fitting, math.ceil(brightest))


def scale_for(extremes: list[float], reading: LoadContext) -> tuple[int, int]:
    """Black and white, for images of over 8 bits that reach these values.

    A net that was trained on such images keeps its own scale. Black is 0 unless the values swing
    well below it, as CT scans do.
    """
    expected = reading.pixel_max or 0
    if reading.is_scale_settled or reading.pixel_min or expected > 255:
        return reading.pixel_min, expected
    darkest = min(extremes)
    brightest = max(extremes)
    if darkest < -brightest / 4:
        return math.floor(darkest), max(1, math.ceil(brightest))
    return 0, 1 if brightest <= 1 else white_for(brightest, expected)


def as_bytes(parts: list[Array], reading: LoadContext) -> list[Array]:
    """All the parts of a data set as (N, H, W, C) bytes, on one scale from 0 to 255."""
    parts = [_as_pictures(x, reading) for x in parts]
    darkest = np.min([*map(np.min, parts)])
    brightest = np.max([*map(np.max, parts)])
    if not 0 <= darkest <= brightest <= 255:
        raise InputError(f"expected pixels in 0..255 or 0..1, found {darkest} to {brightest}")
    fractions = brightest <= 1 and all(x.dtype.kind in "bf" for x in parts)
    white = reading.pixel_max = 1 if fractions else white_for(brightest, reading.pixel_max)
    white = min(white, 255)  # a net that was trained on deep images expects more
    if white < 255 and not fractions:
        reading.notes.append(f"the pixels are taken to go from 0 to {white}, and scaled to 0..255")
    elif white == 255 and 0 < brightest <= 16:
        reading.notes.append(
            f"no pixel is above {brightest:g}, but 255 is white here, so the images are dark"
        )
    return [x if white == 255 and x.dtype == np.uint8 else _scaled(x, white) for x in parts]


def square_shape(pixels: int) -> Shape | None:
    """The square image, grey or colour, that has so many numbers."""
    for channels in (1, 3):
        side = math.isqrt(max(pixels, 0) // channels)
        if side > 1 and side * side * channels == pixels:
            return side, side, channels
    return None


def _as_pictures(x: Array, reading: LoadContext) -> Array:
    if x.ndim == 2 and (shape := square_shape(x.shape[1])):
        if shape[2] == 3:
            reading.notes.append(
                "each row is read as red, green and blue for one pixel after another. If it has "
                "one colour after another, as CIFAR does, 'pycnn data' shows scrambled images; "
                "then save rows.reshape(N, 3, H, W) in an .npz file"
            )
        x = x.reshape(len(x), *shape)
    elif x.ndim == 3:
        x = x[..., None]
    elif x.ndim == 4 and x.shape[3] not in (1, 3) and x.shape[1] in (1, 3):
        x = x.transpose(0, 2, 3, 1).copy()  # PyTorch's order
    if x.dtype.kind not in "biuf" or not x.size or x.shape[3:] not in [(1,), (3,)]:
        raise InputError(
            "expected images: (N, H, W), with 1 or 3 channels first or last, or a row for each "
            f"square image; found {x.dtype} {x.shape}"
        )
    return x


def _scaled(x: Array, white: int) -> Array:
    scaled = np.empty(x.shape, np.uint8)
    for row, image in zip(scaled, x, strict=True):  # one at a time, as floats take more room
        row[:] = np.rint(image * np.float32(255 / white)).clip(0, 255)
    return scaled
