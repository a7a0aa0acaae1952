"""One image: from any file to upright bytes of the shape that a net takes."""

import io
import math
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from pycnn.datasets.digits import redraw
from pycnn.datasets.pixels import scale_for
from pycnn.datasets.reading import LoadContext
from pycnn.datasets.tree import AnyFile
from pycnn.support import Array, InputError, Shape, prefixed, require_extra

FORMATS = ["PNG", "JPEG", "BMP", "GIF", "WEBP", "TIFF", "PPM"]
DEEP_COLOUR = re.compile(r"'RGB[AX]?;16[BLN]'")
CROP_SHARE = 0.95  # of the shorter side, as the pretrained ResNet-18 was tested

ALONE = LoadContext()  # for an image that belongs to no data set

Picture = AnyFile | Image.Image | Array
Tag = ExifTags.Base


def measure(stored: Image.Image, reading: LoadContext) -> tuple[Shape, list[float]]:
    """(height, width, channels) from the header; and of a deep image, its extreme values."""
    width, height = upright_size(stored)
    shape = height, width, 1 if Image.getmodebase(stored.mode) == "L" else 3
    return shape, _extremes(stored, _deep_values(stored), reading) if _is_deep(stored) else []


def orientation(image: Image.Image) -> int:
    """Its EXIF orientation: 1 is upright, and from 5 to 8 the sides swap."""
    turn = Image.Image.getexif(image).get(Tag.Orientation, 1)  # PNG's own method would decode it
    return int(turn) if turn in range(2, 9) else 1


def upright_size(image: Image.Image) -> tuple[int, int]:
    """The width and the height. Pillow gives a TIFF's `size` upright already."""
    return image.size[::-1] if orientation(image) > 4 and image.format != "TIFF" else image.size


def displayed(stored: Image.Image, reading: LoadContext = ALONE) -> Image.Image:
    """The image upright and opaque, as 8-bit grey or RGB."""
    if _is_deep(stored):
        values = _deep_values(stored)
        black, white = scale_for(_extremes(stored, values, reading), reading)
        if values.ndim == 2 or white < 65535:  # Pillow itself scales colour of the full range
            scaled = (values - black) * (255 / (white - black))
            return Image.fromarray(np.rint(scaled).clip(0, 255).astype(np.uint8))
    stored.load()  # which turns a TIFF upright
    picture = ImageOps.exif_transpose(stored) if orientation(stored) > 1 else stored
    if picture.has_transparency_data:
        picture = _flatten(picture.convert("RGBA"))
    return _in_mode(picture, "L" if Image.getmodebase(picture.mode) == "L" else "RGB")


def prepare(
    picture: Picture, shape: Shape, preparation: str = "resize", reading: LoadContext = ALONE
) -> Array:
    """Any image as bytes of `shape`."""
    return fitted(as_image(picture, shape, preparation, reading), shape, preparation)


def fitted(picture: Image.Image, shape: Shape, preparation: str) -> Array:
    """Bytes of `shape`: all of the image, a "crop" of its middle, or a "digit" like MNIST's."""
    if preparation == "digit":
        return redraw(picture)[0][..., None]
    size = shape[1], shape[0]
    if picture.size != size:
        box = _middle(picture.size, size) if preparation == "crop" else None
        picture = picture.resize(size, Image.Resampling.BICUBIC, box, reducing_gap=3)
    return np.asarray(picture).reshape(shape)


def as_image(picture: Picture, shape: Shape, preparation: str, reading: LoadContext) -> Image.Image:
    """The image as `displayed`, and with the channels of `shape`."""
    if isinstance(picture, AnyFile):
        with opened(picture) as stored:
            return decoded(stored, shape, preparation, reading)
    if isinstance(picture, np.ndarray):
        picture = Image.fromarray(picture[..., 0] if picture.shape[2:] == (1,) else picture)
    return _in_mode(displayed(picture, reading), "L" if shape[2] == 1 else "RGB")


def decoded(
    stored: Image.Image, shape: Shape, preparation: str, reading: LoadContext
) -> Image.Image:
    """`as_image` for an open file. A JPEG to be cropped shrinks as it decodes, which is quicker."""
    if preparation == "crop":
        stored.draft(None, (2 * max(shape), 2 * max(shape)))
    return as_image(stored, shape, preparation, reading)


def _in_mode(picture: Image.Image, mode: str) -> Image.Image:
    return picture if picture.mode == mode else picture.convert(mode)  # which would copy it


def _middle(whole: tuple[int, int], size: tuple[int, int]) -> tuple[float, float, float, float]:
    """The box that is left when an image is scaled to cover size / 0.95, and cut to `size`."""
    old, new = np.array([whole, size])
    scaled = np.floor(old * (np.floor(new / CROP_SHARE) / old).max() + 1e-9)
    start = np.rint((scaled - new) / 2)
    return tuple(np.ravel([start, start + new] * old / scaled))


def _is_deep(image: Image.Image) -> bool:
    """Whether its pixels have more than 8 bits. For colour, only the file's "raw mode" says so."""
    tiles = repr(image.tile[:1]) if image.format in ("PNG", "TIFF") else ""  # type: ignore[attr-defined]
    return image.mode.startswith(("I", "F")) or bool(DEEP_COLOUR.search(tiles))


def _deep_values(image: Image.Image) -> Array:
    """The upright pixels, as floats."""
    if image.mode.startswith("RGB"):
        # Pillow keeps each value's high byte. Told that the bytes are swapped, it keeps the low.
        again = Image.open(image.fp)  # type: ignore[attr-defined]
        again.tile = [tile._replace(args=_swapped(tile.args)) for tile in again.tile]
        low, high = (np.asarray(ImageOps.exif_transpose(x), np.float32) for x in (again, image))
        return np.asarray(256 * high + low)[..., :3]
    unsigned = image.format == "TIFF" and image.getexif().get(Tag.SampleFormat, 1) == 1
    stored = np.asarray(ImageOps.exif_transpose(image))
    if unsigned and image.mode == "I":  # Pillow takes the top bit for a sign
        stored = stored.view(np.uint32)
    return np.nan_to_num(stored.astype(np.float32), posinf=0, neginf=0)


def _swapped(args: Any) -> Any:
    """A decoder's arguments, which start with the raw mode, for the other order of bytes."""
    if isinstance(args, str):
        return args[:-1] + ("L" if args.endswith("B") else "B")
    return _swapped(args[0]), *args[1:]


def _extremes(image: Image.Image, values: Array, reading: LoadContext) -> list[float]:
    """A net that was trained on bytes sees a 16-bit PNG as a viewer shows it, up to 65,535."""
    is_as_viewed = reading.pixel_max and image.format != "TIFF" and values.max() > 255
    return [values.min(), 65535 if is_as_viewed else values.max()]


def _flatten(picture: Image.Image) -> Image.Image:
    """Lay a transparent image on white, or on black if its ink is light."""
    grey, alpha = np.asarray(picture.convert("LA"), np.float32).T
    light = (grey * alpha).sum() > 128 * alpha.sum()
    ground = Image.new("RGBA", picture.size, "black" if light else "white")
    return Image.alpha_composite(ground, picture)


def _formats_for(start: bytes) -> list[str]:
    """The decoders to try on a file that starts so. Phones call HEIC and AVIF files .jpg too."""
    if start[4:8] != b"ftyp":
        return FORMATS
    if b"avif" in start:
        return ["AVIF"]
    with prefixed("a HEIC image; convert it to JPEG, as "):
        require_extra("pi_heif", "reading it").register_heif_opener()
    return ["HEIF"]


def _require_one_page(image: Image.Image) -> None:
    """A TIFF's further pages may be thumbnails, or else they are images that would be lost."""
    if image.format == "TIFF" and image.is_animated:  # type: ignore[attr-defined]
        size = image.size
        image.seek(1)
        if image.size == size:
            raise InputError("a TIFF with several pages; save each page as a file of its own")
        image.seek(0)


@contextmanager
def opened(path: AnyFile) -> Iterator[Any]:
    """The image as it is stored. Whatever goes wrong with it is an InputError."""
    # Given a path, Pillow maps a plain TIFF into memory, and then scrambles one that is rotated.
    try:
        with (
            warnings.catch_warnings(action="ignore"),  # about odd metadata, which we do not need
            open(path, "rb", buffering=0) as file,  # noqa: PTH123 (quicker)
        ):
            content = file.read()
            image = Image.open(io.BytesIO(content), formats=_formats_for(content[:32]))
            if image.width * image.height > (Image.MAX_IMAGE_PIXELS or math.inf):
                raise Image.DecompressionBombError
            _require_one_page(image)
            yield image
    except InputError:
        raise
    except UnidentifiedImageError as error:
        raise InputError("not an image that pycnn reads; convert it to JPEG or PNG") from error
    except Image.DecompressionBombError as error:
        raise InputError(f"too large: the limit is {Image.MAX_IMAGE_PIXELS:,} pixels") from error
    except (OSError, ValueError, SyntaxError, EOFError, TypeError, RuntimeError) as error:
        raise InputError(f"unreadable: {error}") from error
