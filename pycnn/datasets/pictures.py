"""One picture: from any file to upright bytes of the shape that a net takes."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from pycnn.datasets.digits import prepare_digit
from pycnn.datasets.reading import entries
from pycnn.support.arrays import Array, Shape
from pycnn.support.errors import InputError

FORMATS = ["PNG", "JPEG", "BMP", "GIF", "WEBP", "TIFF", "PPM"]
SUFFIXES = {".png", ".jpg", ".jpeg", ".jfif", ".bmp", ".gif", ".webp", ".tif", ".tiff"}
SUFFIXES |= {".pgm", ".ppm", ".pbm", ".pnm"}
CROP_SHARE = 0.95  # of the shorter side, as the pretrained ResNet-18 was tested
FOREIGN = {".heic", ".heif", ".avif"}  # pictures all the same, so they are named when skipped


def is_picture(path: Path) -> bool:
    """Whether the file's name says that it is a picture."""
    return path.suffix.lower() in SUFFIXES | FOREIGN and not path.is_dir()


def find(folder: Path) -> list[Path]:
    """The pictures in a folder and the folders within it."""
    found = []
    for path in entries(folder):
        if is_picture(path):
            found.append(path)
        elif path.is_dir() and not folder.resolve().is_relative_to(path.resolve()):
            found += find(path)
    return found


def measure(path: Path) -> Shape:
    """(height, width, channels), from the file's header."""
    with _opened(path) as picture:
        sideways = picture.getexif().get(0x0112) in (5, 6, 7, 8)  # EXIF's orientation
        height, width = picture.size if sideways else picture.size[::-1]
        return height, width, 1 if Image.getmodebase(picture.mode) == "L" else 3


def read(path: Path, least_side: int | None = None) -> Image.Image:
    """The picture upright and opaque, as 8-bit grey or RGB. A JPEG may shrink to `least_side`."""
    with _opened(path) as stored:
        if least_side:
            stored.draft(None, (least_side, least_side))
        picture = ImageOps.exif_transpose(stored) or stored
        if picture.mode.startswith("I") or picture.mode == "F":
            values = np.nan_to_num(np.asarray(picture, np.float32))
            white = 65535 if picture.mode != "F" else 1 if values.max() <= 1 else 255
            return Image.fromarray(np.rint(values * (255 / white)).clip(0, 255).astype(np.uint8))
        if picture.has_transparency_data:
            picture = _flatten(picture.convert("RGBA"))
        return picture.convert("L" if Image.getmodebase(picture.mode) == "L" else "RGB")


def prepare(
    picture: Path | Image.Image | Array, shape: Shape, preparation: str = "resize"
) -> Array:
    """Bytes of `shape`: all of the picture, a "crop" of its middle, or a "digit" like MNIST's."""
    if isinstance(picture, Path):
        picture = read(picture, 2 * max(shape) if preparation == "crop" else None)
    if isinstance(picture, np.ndarray):
        picture = Image.fromarray(picture[..., 0] if picture.shape[2:] == (1,) else picture)
    picture = picture.convert("L" if shape[2] == 1 else "RGB")
    if preparation == "digit":
        return prepare_digit(picture)[..., None]
    size = shape[1], shape[0]
    box = _middle(picture.size, size) if preparation == "crop" and picture.size != size else None
    picture = picture.resize(size, Image.Resampling.BICUBIC, box, reducing_gap=3)
    return np.asarray(picture).reshape(shape)


def _middle(whole: tuple[int, int], size: tuple[int, int]) -> tuple[float, float, float, float]:
    """The box that is left when a picture is scaled to cover size / 0.95, and cut to `size`."""
    old, new = np.array(whole), np.array(size)
    scaled = np.floor(old * (np.floor(new / CROP_SHARE) / old).max() + 1e-9)
    start = np.rint((scaled - new) / 2)
    (left, top), (right, bottom) = start * old / scaled, (start + new) * old / scaled
    return left, top, right, bottom


def _flatten(picture: Image.Image) -> Image.Image:
    """Lay a transparent picture on white, or on black if its ink is light."""
    grey, alpha = np.asarray(picture.convert("L"), np.float32), np.asarray(picture.getchannel("A"))
    light = (grey * alpha).sum() > 128 * alpha.sum()
    ground = Image.new("RGBA", picture.size, "black" if light else "white")
    return Image.alpha_composite(ground, picture)


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about odd metadata, which we do not need
            warnings.simplefilter("error", Image.DecompressionBombWarning)
            with Image.open(path, formats=FORMATS) as picture:
                yield picture
    except UnidentifiedImageError as error:
        kind = f"a {path.suffix[1:].upper()} picture; convert it to JPEG or PNG"
        raise InputError(kind if path.suffix.lower() in FOREIGN else "not a picture") from error
    except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
        raise InputError(f"too large: the limit is {Image.MAX_IMAGE_PIXELS:,} pixels") from error
    except (OSError, ValueError, SyntaxError, EOFError, TypeError) as error:
        raise InputError(f"unreadable: {error}") from error
