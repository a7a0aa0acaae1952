"""One image: from a file of any format to upright bytes of the shape that a net takes.

`prepare` takes all the steps, which are `opened`, `displayed` and `fitted`.

A "deep" image has more than 8 bits for each value, as medical scans and microscope images do. Its
values must be scaled to bytes, and `scale_for` decides which of them are black and white.
"""

import io
import math
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError
from PIL.Image import Image as PILImage
from PIL.ImageOps import exif_transpose

from pycnn.datasets.arrays import white_for
from pycnn.datasets.context import LoadContext
from pycnn.datasets.digits import redraw
from pycnn.datasets.listing import AnyFile
from pycnn.support import Array, InputError, Shape, prefixed, require_extra

FORMATS = ["PNG", "JPEG", "BMP", "GIF", "WEBP", "TIFF", "PPM", "AVIF"]
CROP_SHARE = 0.95  # of the shorter side, as the pretrained ResNet-18 was tested
ALONE = LoadContext()  # for an image that belongs to no data set

Source = AnyFile | PILImage | Array
Tag = ExifTags.Base


def prepare(source: Source, shape: Shape, context: LoadContext = ALONE) -> Array:
    """Any image as bytes of `shape`, by the context's preparation."""
    return fitted(as_image(source, shape, context), shape, context.preparation)


def prepare_all(sources: Sequence[Source] | Array, shape: Shape, context: LoadContext) -> Array:
    """Many images as one array of bytes."""
    images = context.map("preparing images", lambda each: prepare(each, shape, context), sources)
    return np.fromiter(images, (np.uint8, shape), len(sources))


def as_image(source: Source, shape: Shape, context: LoadContext) -> PILImage:
    """The image as `displayed`, with the channels of `shape` but not yet its size."""
    if isinstance(source, AnyFile):
        with opened(source) as stored:
            return decoded(stored, shape, context)
    if isinstance(source, np.ndarray):
        source = Image.fromarray(source[..., 0] if source.shape[2:] == (1,) else source)
    return _with_channels(displayed(source, context), shape[2])


def decoded(stored: PILImage, shape: Shape, context: LoadContext) -> PILImage:
    """`as_image` for an open file. A large JPEG can shrink as it decodes, which is quicker."""
    if context.preparation == "crop":
        stored.draft(None, (2 * max(shape),) * 2)
    elif context.draft:  # alike for all the usual sizes, so that they find the same copies
        stored.draft(None, (2 * max(256, *shape),) * 2)
    return as_image(stored, shape, context)


@contextmanager
def opened(path: AnyFile) -> Iterator[Any]:
    """The image as it is stored. Whatever goes wrong with it is an InputError."""
    # Given a path, Pillow maps a plain TIFF into memory, and then scrambles one that is rotated.
    # So it is given the file's bytes.
    try:
        with (
            warnings.catch_warnings(action="ignore"),  # about odd metadata, which we do not need
            open(path, "rb", buffering=0) as file,  # noqa: PTH123 (quicker)
        ):
            content = file.read()
            formats = FORMATS
            if content[4:8] == b"ftyp" and b"avif" not in content[:32]:  # even if it is called .jpg
                with prefixed("a HEIC image; convert it to JPEG, as "):
                    require_extra("pi_heif", "reading it").register_heif_opener()
                formats = ["HEIF"]
            image: Any = Image.open(io.BytesIO(content), formats=formats)
            if math.prod(image.size) > (Image.MAX_IMAGE_PIXELS or math.inf):
                raise Image.DecompressionBombError
            if image.format == "TIFF" and image.is_animated:  # a smaller page is a mere thumbnail
                first_size = image.size
                image.seek(1)
                if image.size == first_size:
                    raise InputError(
                        "a TIFF with several pages; save each page as a file of its own"
                    )
                image.seek(0)
            yield image
    except InputError:
        raise
    except UnidentifiedImageError as error:
        raise InputError("not an image that pycnn reads; convert it to JPEG or PNG") from error
    except Image.DecompressionBombError as error:
        raise InputError(f"too large: the limit is {Image.MAX_IMAGE_PIXELS:,} pixels") from error
    except (OSError, ValueError, SyntaxError, EOFError, TypeError, RuntimeError) as error:
        raise InputError(f"unreadable: {error}") from error


def orientation(image: PILImage) -> int:
    """The EXIF orientation: 1 is upright, and from 5 to 8 the sides swap."""
    turn = PILImage.getexif(image).get(Tag.Orientation, 1)  # PNG's own method would decode it
    return int(turn) if turn in range(2, 9) else 1


def upright_shape(image: PILImage) -> Shape:
    """(height, width, channels) from the header. Pillow gives a TIFF's size upright already."""
    width, height = image.size
    if orientation(image) > 4 and image.format != "TIFF":
        return width, height, _channels(image)
    return height, width, _channels(image)


def displayed(image: PILImage, context: LoadContext = ALONE) -> PILImage:
    """The image upright and opaque, as 8-bit grey or RGB."""
    if is_deep(image):
        values, extremes = deep_values(image, context)
        black, white = scale_for(extremes, context)
        if values.ndim == 2 or white < 65535:  # Pillow itself scales colour of the full range
            scaled = (values - black) * (255 / (white - black))
            return Image.fromarray(scaled.round().clip(0, 255).astype(np.uint8))
    image.load()  # which turns a TIFF upright
    if orientation(image) > 1:
        image = exif_transpose(image)
    if image.has_transparency_data:  # lay it on white, or on black if its ink is light
        image = image.convert("RGBA")
        grey, alpha = np.asarray(image.convert("LA"), np.float32).T
        is_light = (grey * alpha).sum() > 128 * alpha.sum()
        ground = Image.new("RGBA", image.size, "black" if is_light else "white")
        image = Image.alpha_composite(ground, image)
    return _with_channels(image, _channels(image))


def _channels(image: PILImage) -> int:
    return 1 if Image.getmodebase(image.mode) == "L" else 3


def _with_channels(image: PILImage, channels: int) -> PILImage:
    mode = "L" if channels == 1 else "RGB"
    return image if image.mode == mode else image.convert(mode)  # `convert` would copy it


def fitted(image: PILImage, shape: Shape, preparation: str) -> Array:
    """Bytes of `shape`: all of the image, a "crop" of its middle, or a "digit" like MNIST's."""
    if preparation == "digit":
        return redraw(image)[0][..., None]
    size = shape[1], shape[0]
    if image.size != size:
        box = None
        if preparation == "crop":  # scale the image to cover size / 0.95, and keep the middle
            old, new = np.array([image.size, size])
            factor = max(np.floor(new / CROP_SHARE) / old)
            scaled = np.floor(old * factor + 1e-9)
            corner = np.rint((scaled - new) / 2)
            box = tuple(np.ravel([corner, corner + new] * old / scaled))
        image = image.resize(size, box=box, reducing_gap=3)  # bicubic
    return np.asarray(image).reshape(shape)


def is_deep(image: Any) -> bool:
    """Whether its values have more than 8 bits. For colour, only the file's "raw mode" says so."""
    tiles = repr(image.tile[:1]) if image.format in ("PNG", "TIFF") else ""
    return image.mode[0] in "IF" or bool(re.search(r"'RGB[AX]?;16[BLN]'", tiles))


def deep_values(image: PILImage, context: LoadContext) -> tuple[Array, list[float]]:
    """The upright pixels of a deep image as floats, and the darkest and brightest of them."""
    is_tiff = image.format == "TIFF"
    if image.mode.startswith("RGB"):
        # Pillow keeps each value's high byte. Told that the bytes are swapped, it keeps the low.
        again = Image.open(image.fp)  # type: ignore[attr-defined]
        again.tile = [tile._replace(args=_swapped(tile.args)) for tile in again.tile]
        low, high = np.array([exif_transpose(again), exif_transpose(image)], np.float32)[..., :3]
        values = 256 * high + low
    else:
        is_unsigned = is_tiff and image.getexif().get(Tag.SampleFormat, 1) == 1
        values = np.asarray(exif_transpose(image))
        if is_unsigned and image.mode == "I":  # Pillow takes the top bit for a sign
            values = values.view(np.uint32)
        values = np.nan_to_num(values.astype(np.float32), posinf=0, neginf=0)
    brightest = values.max()
    if context.pixel_max and brightest > 255 and not is_tiff:
        brightest = 65535  # a net that was trained on bytes sees a 16-bit PNG as a viewer shows it
    return values, [values.min(), brightest]


def _swapped(args: Any) -> Any:
    """A decoder's arguments, which start with the raw mode, for the other order of bytes."""
    if isinstance(args, str):
        return args[:-1] + ("L" if args.endswith("B") else "B")
    return _swapped(args[0]), *args[1:]


def scale_for(extremes: list[float], context: LoadContext) -> tuple[int, int]:
    """Black and white, for deep images that reach these values.

    A net that was trained on deep images keeps its own scale. Black is 0 unless the values swing
    well below it, as those of CT scans do.
    """
    expected = context.pixel_max or 0
    if context.is_scale_settled or context.pixel_min or expected > 255:
        return context.pixel_min, expected
    darkest = min(extremes)
    brightest = max(extremes)
    if darkest < -brightest / 4:
        return math.floor(darkest), max(1, math.ceil(brightest))
    return 0, 1 if brightest <= 1 else white_for(brightest, expected)
