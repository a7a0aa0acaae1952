"""From mask files to class numbers. What a value means is decided once, for all of the masks."""

import re
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

import numpy as np
from PIL import Image, ImageOps

from pycnn.datasets import names, pictures
from pycnn.datasets.reading import LoadContext
from pycnn.datasets.table import Table, is_table
from pycnn.datasets.tree import File, Folder
from pycnn.support import Array, InputError, RunLengths, prefixed
from pycnn.tasks.maskvalues import (
    UNLABELLED,
    VALUE,
    as_number,
    from_channels,
    meanings,
    to_channels,
    unlabelled,
    values_in,
)


@dataclass
class Stored:
    """A mask as its file has it. Only with a palette do its numbers and its colours differ."""

    file: File
    numbers: RunLengths
    colours: RunLengths
    solid: Array  # the colours that fill some area, and do not only line an edge
    is_blurred: bool


def decode(pairs: list[tuple[File, File]], top: Folder, reading: LoadContext) -> list[RunLengths]:
    """The masks of these images. This also settles `reading.mask_values`."""
    stored = []
    for i, (image, mask) in enumerate(pairs):
        reading.progress("reading masks", i / len(pairs))
        stored.append(_read(image, mask))
    ignore = reading.options.ignore
    named = [
        _names_in(file)
        for file in top.all_files
        if is_table(file) and pairs[0][1].folder.startswith(file.folder)
    ]

    def names_for(values: set[int]) -> dict[int, str]:
        needed = values - unlabelled(values, ignore)
        known = dict.fromkeys(map(as_number, reading.mask_values), "")
        return next((each for each in (*named, known) if each.keys() >= needed), {})

    def misfit(masks: list[RunLengths]) -> tuple[bool, bool, int]:
        values = values_in(masks)
        return not names_for(values), not unlabelled(values, ignore), len(values)

    masks = min([m.colours for m in stored], [m.numbers for m in stored], key=misfit)
    if any(m.is_blurred for m in stored) or not (ignore or names_for(values_in(masks))):
        masks = _black_and_white(stored, reading) or masks
    values = values_in(masks)
    if len(values) > 256:
        raise InputError(
            f"masks such as {pairs[0][1]} have {len(values):,} values; the limit is 256"
        )
    own = {tuple(np.unique(mask.values)) for mask in masks}
    if len(own) > 2 and len(values) > 4 and all(each[-1] == len(each) - 1 for each in own):
        reading.notes.append(
            "each mask's values count up from 0, so they may number its objects; "
            "if so, make all but 0 one value, or each number is learned as a class"
        )
    reading.mask_values = meanings(masks, ignore, reading.mask_values, names_for(values))
    return masks


def flatness(file: File) -> float:
    """The share of an image that its twelve commonest values fill. A mask's is near 1."""
    with suppress(InputError), pictures.opened(file) as image:
        image.draft(None, (256, 256))
        values = _pixels(image.resize((64, 64), Image.Resampling.NEAREST))
        return float(np.sort(np.unique(values, return_counts=True)[1])[-12:].sum() / values.size)
    return 1  # so that a broken mask is reported as one


def _read(image: File, file: File) -> Stored:
    with prefixed(f"the mask {file} is "):
        mask, is_jpeg = _upright(image, file)
        if mask.mode == "F" and np.any(np.asarray(mask) % 1 > 0):
            raise InputError("made of fractions; give each class a whole number")
    pixels = _pixels(mask)
    numbers = colours = RunLengths.of(pixels)
    if mask.mode == "P":
        colours = RunLengths.of(_pixels(mask.convert("RGBA")))
        if len(values_in([colours])) < len(values_in([numbers])):  # the palette hides some classes
            colours = numbers
        pixels = colours.pixels()

    # Blurring adds many values along the edges, and those never fill a square of four pixels.
    corner = pixels[1:, 1:]
    is_solid = (
        (corner == pixels[:-1, 1:]) & (corner == pixels[1:, :-1]) & (corner == pixels[:-1, :-1])
    )
    solid, areas = np.unique(corner[is_solid], return_counts=True)
    thin = len(values_in([colours])) - len(solid)
    is_blurred = is_jpeg or thin > 32 or (thin > max(4, len(solid)) and is_solid.mean() > 0.25)
    return Stored(file, numbers, colours, solid[areas > is_blurred * pixels.size / 200], is_blurred)


def _upright(image: File, file: File) -> tuple[Image.Image, bool]:
    """A mask without an EXIF rotation, beside a photo with one, may or may not share it."""
    with pictures.opened(image) as photo:
        turn = pictures.orientation(photo)
        size = pictures.upright_size(photo)
    with pictures.opened(file) as mask:
        if turn != 1 and pictures.orientation(mask) == 1:
            if turn < 5 or size[0] == size[1]:
                raise InputError(
                    f"not turned by EXIF, as {image} is, so they may not match; "
                    "save the image upright, or give the mask the same orientation"
                )
            if (mask.width > mask.height) != (size[0] > size[1]):
                mask.getexif()[pictures.Tag.Orientation] = turn
        upright = ImageOps.exif_transpose(mask)
        if abs(upright.width / upright.height * size[1] / size[0] - 1) > 0.02:  # it may be smaller
            raise InputError(
                f"{upright.height} x {upright.width}, but {image} is {size[1]} x {size[0]}"
            )
        return upright, mask.format == "JPEG"


def _pixels(mask: Image.Image) -> Array:
    """A whole number for each pixel: its grey, its place in the palette, or its colour."""
    if mask.mode in ("P", "L", "F") or mask.mode.startswith("I"):
        return np.asarray(np.nan_to_num(np.asarray(mask), nan=UNLABELLED), np.int32)
    rgba = np.asarray(mask.convert("RGBA"))
    alpha = rgba[..., 3]
    pixels = from_channels(rgba[..., :3]) * (alpha > 0)
    return alpha.astype(np.int32) if alpha.min() < 255 and not pixels.any() else pixels


def _black_and_white(stored: list[Stored], reading: LoadContext) -> list[RunLengths] | None:
    """The masks as two values, if any others come from blur, or are a 1 or 254 for white."""
    channels = [to_channels(mask.colours.values) for mask in stored]
    white = int(max(rgb[:, 1].max() for rgb in channels))
    is_plain = 64 <= white < 256
    masks = []
    for mask, rgb in zip(stored, channels, strict=True):
        grey = rgb[:, 1]
        solid = to_channels(mask.solid)
        is_grey = np.average(np.ptp(rgb, axis=1) > 32, weights=mask.colours.lengths) < 0.001
        if grey.max() == 1 and not mask.is_blurred:
            grey = grey * white
        elif mask.is_blurred:
            is_plain &= is_grey and bool(np.all(abs(solid - white / 2) > 3 / 8 * white))
        else:
            is_plain &= is_grey and not np.any((solid > 0) & (solid < white - 5)) and 1 not in grey
        masks.append(mask.colours.with_values(np.where(2 * grey > white, white, 0)))

    blurred = [mask.file for mask in stored if mask.is_blurred]
    if blurred and not is_plain:
        raise InputError(
            f"masks such as {blurred[0]} are blurred or saved as JPEG, which blends their values; "
            "save them as PNG from the originals, with one exact value or colour for each class"
        )
    extra = values_in(mask.colours for mask in stored) - {0, white}
    is_outline = len(extra) == 1 and 1 < min(extra) < white - 5  # a thin class of its own
    if not (is_plain and extra) or (is_outline and not blurred):
        return None
    reading.notes.append(
        f"the masks are black and white, blurred or JPEG: each pixel is 0 or {white}"
    )
    return masks


def _names_in(file: File) -> dict[int, str]:
    """From a table with a name and a value or colour in each row, each name once; or else {}."""
    found: dict[int, str] = {}
    with suppress(InputError):
        table = Table(file, LoadContext())
        rows = [table.header, *(cells for _, cells in islice(table.rows, 300))]
        for cells in rows:
            words = [cell.strip() for cell in cells if re.search(r"(?<!#)\b[^\W\d]", cell)]
            texts = VALUE.findall(" ".join(c for c in cells if c.strip() not in words))
            values = [*map(as_number, texts)]
            if len(values) > 2:  # red, green and blue, perhaps after a number
                values[-3:] = [int(from_channels(np.array(values[-3:])))]
            if words and not names.is_image(words[0]):
                found |= dict.fromkeys(values, words[0])
        if len(set(found.values())) >= len(rows) - 1:
            return found
    return {}
