"""From masks to class numbers. What a value means is decided once, for all of the masks.

`from_files` decides whether palettes are read by their numbers or their colours, undoes the blur
in black and white masks, and looks for a table of names. tasks/maskvalues.py has the rules that
then give each value its class.
"""

import re
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np
from PIL.Image import Image, Resampling
from PIL.ImageOps import exif_transpose

from pycnn.datasets.context import LoadContext
from pycnn.datasets.dataset import Dataset
from pycnn.datasets.imagefile import Tag, opened, orientation, upright_shape
from pycnn.datasets.keywords import is_image
from pycnn.datasets.listing import File, Folder
from pycnn.datasets.table import Table, is_table
from pycnn.support import Array, InputError, RunLengths, prefixed
from pycnn.tasks import resized
from pycnn.tasks.maskvalues import (
    UNLABELLED,
    VALUE,
    as_number,
    from_channels,
    meanings,
    numbered,
    to_channels,
    unlabelled,
    values_in,
)


class StoredMask(NamedTuple):
    """A mask as its file has it. Only with a palette do its numbers and its colours differ."""

    file: File
    numbers: RunLengths
    colours: RunLengths
    solid: Array  # the colours that fill some area, and do not only line an edge
    is_blurred: bool


def from_labels(data: Dataset, context: LoadContext) -> Dataset:
    """The data, whose labels are arrays of mask values, with class numbers in their place."""
    masks = [RunLengths.of(mask) for part in data._parts.values() for mask in part.labels]
    classes = data.classes or []
    if not context.mask_values:
        context.mask_values = {str(i): name for i, name in enumerate(classes)}
    data = _with_masks(data, masks, {}, context)
    if 0 < len(classes) < len(data.classes or []):
        raise InputError(
            f"expected masks from 0 to {len(classes) - 1}, found {[*data.mask_values]}"
        )
    return data


def from_files(
    data: Dataset, pairs: list[tuple[File, File]], top: Folder, context: LoadContext
) -> Dataset:
    """The data with masks as its labels. `pairs` has each example's image file and mask file."""
    stored = list(context.map("reading masks", lambda pair: _read(*pair), pairs))
    first = stored[0].file
    ignore = context.options.ignore
    tables = [f for f in top.all_files if is_table(f) and first.folder.startswith(f.folder)]
    # A trained net's values fit as a table's do, but have their names already.
    namings = [*map(_names_in, tables), dict.fromkeys(map(as_number, context.mask_values), "")]

    def names_for(values: set[int]) -> dict[int, str]:
        needed = values - unlabelled(values, ignore)
        return next((names for names in namings if needed.issubset(names)), {})

    def misfit(masks: list[RunLengths]) -> tuple[bool, bool, int]:
        """Prefer values that have names, then values with an unlabelled one, then fewer values."""
        values = values_in(masks)
        return not names_for(values), not unlabelled(values, ignore), len(values)

    masks = min([m.colours for m in stored], [m.numbers for m in stored], key=misfit)
    if any(m.is_blurred for m in stored) or not (ignore or names_for(values_in(masks))):
        masks = _black_and_white(stored, context) or masks
    values = values_in(masks)
    if len(values) > 256:
        raise InputError(f"masks such as {first} have {len(values):,} values; the limit is 256")
    value_sets = {frozenset(values_in([mask])) for mask in masks}
    if len(value_sets) > 2 and len(values) > 4 and all(max(s) == len(s) - 1 for s in value_sets):
        context.notes.append(
            "each mask's values count up from 0, so they may number its objects; "
            "if so, make all but 0 one value, or each number is learned as a class"
        )
    return _with_masks(data, masks, names_for(values), context)


def _with_masks(
    data: Dataset, masks: list[RunLengths], names: dict[int, str], context: LoadContext
) -> Dataset:
    """The data with these masks as its labels: one for each example, split after split."""
    mask_values = meanings(masks, context.options.ignore, context.mask_values, names)
    if not any(mask_values.values()):
        raise InputError("the masks have no labelled pixel; see --ignore")
    classes, to_labels = numbered(mask_values)
    left_out = ", ".join(value for value, name in mask_values.items() if name is None)
    if left_out:
        context.notes.append(f"mask pixels of {left_out} are unlabelled; see --ignore")
    remaining = (mask.with_values(to_labels(mask.values)) for mask in masks)
    parts = {}
    for split, part in data._parts.items():
        full_masks = np.fromiter(remaining, object, len(part))
        labels = np.array([resized(mask.pixels(), data.shape) for mask in full_masks])
        parts[split] = replace(part, labels=labels, full_masks=full_masks)
    return replace(data, **parts, classes=classes, mask_values=mask_values)  # type: ignore[arg-type]


def _read(image_file: File, file: File) -> StoredMask:
    with prefixed(f"the mask {file} is "):
        with opened(image_file) as image:
            turn = orientation(image)
            height, width, _ = upright_shape(image)
        with opened(file) as stored:
            # A mask without an EXIF rotation, beside a photo with one, may or may not share it.
            if turn != 1 and orientation(stored) == 1:
                if turn < 5 or height == width:  # the sizes cannot tell
                    raise InputError(
                        f"not turned by EXIF, as {image_file} is, so they may not match; "
                        "save the image upright, or give the mask the same orientation"
                    )
                if (stored.width > stored.height) != (width > height):
                    stored.getexif()[Tag.Orientation] = turn
            mask = exif_transpose(stored)
        if abs(mask.width / mask.height * height / width - 1) > 0.02:  # it may be smaller
            raise InputError(
                f"{mask.height} x {mask.width}, but {image_file} is {height} x {width}"
            )
        if mask.mode == "F" and np.any(np.asarray(mask) % 1 > 0):
            raise InputError("made of fractions; give each class a whole number")

    pixels = _values(mask)
    numbers = colours = RunLengths.of(pixels)
    if mask.mode == "P":
        colours = RunLengths.of(_values(mask.convert("RGBA")))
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
    is_mostly_thin = thin > max(4, len(solid)) and is_solid.mean() > 0.25
    is_blurred = stored.format == "JPEG" or thin > 32 or is_mostly_thin
    if is_blurred:
        solid = solid[areas > pixels.size / 200]
    return StoredMask(file, numbers, colours, solid, is_blurred)


def _values(mask: Image) -> Array:
    """A whole number for each pixel: its grey, its place in the palette, or its colour."""
    if mask.mode in ("P", "L", "F") or mask.mode.startswith("I"):
        return np.asarray(np.nan_to_num(np.asarray(mask), nan=UNLABELLED), np.int32)
    rgba = np.asarray(mask.convert("RGBA"))
    alpha = rgba[..., 3]
    colours = np.where(alpha, from_channels(rgba[..., :3]), 0)
    is_drawn_in_alpha = alpha.min() < 255 and not colours.any()
    return alpha.astype(np.int32) if is_drawn_in_alpha else colours


def _black_and_white(stored: list[StoredMask], context: LoadContext) -> list[RunLengths] | None:
    """The masks as two values, if any others come from blur, or are a 1 or 254 for white."""
    values = values_in(mask.colours for mask in stored)
    white = to_channels(np.array(list(values)))[:, 1].max()
    is_plain = 64 <= white < 256  # whether they hold nothing but black, white and blur
    masks = []
    for mask in stored:
        rgb = to_channels(mask.colours.values)
        grey = rgb[:, 1]
        if grey.max() == 1 and not mask.is_blurred:
            grey = grey * white
        else:
            solid = to_channels(mask.solid)
            is_plain &= np.average(np.ptp(rgb, axis=1) > 32, weights=mask.colours.lengths) < 0.001
            if mask.is_blurred:
                is_plain &= np.all(abs(solid - white / 2) > 3 / 8 * white)
            else:
                is_plain &= np.all((solid <= 0) | (solid >= white - 5)) and 1 not in grey
        masks.append(mask.colours.with_values(np.where(2 * grey > white, white, 0)))

    blurred = [mask.file for mask in stored if mask.is_blurred]
    if blurred and not is_plain:
        raise InputError(
            f"masks such as {blurred[0]} are blurred or saved as JPEG, which blends their values; "
            "save them as PNG from the originals, with one exact value or colour for each class"
        )
    others = values - {0, white}
    is_outline = len(others) == 1 and 1 < min(others) < white - 5  # a thin class of its own
    if not (is_plain and others) or (is_outline and not blurred):
        return None
    context.notes.append(
        f"the masks are black and white, blurred or JPEG: each pixel is 0 or {white}"
    )
    return masks


def _names_in(file: File) -> dict[int, str]:
    """From a table with a name and a value or colour in each row, each name once; or else {}."""
    names: dict[int, str] = {}
    with suppress(InputError):
        table = Table(file, LoadContext())
        rows = [table.header, *(cells for _, cells in islice(table.rows, 300))]
        for cells in rows:
            words = [cell for cell in cells if re.search(r"(?<!#)\b[^\W\d]", cell)]
            rest = " ".join(cell for cell in cells if cell not in words)
            values = list(map(as_number, VALUE.findall(rest)))
            if len(values) > 2:  # red, green and blue, perhaps after a number
                values[-3:] = from_channels(np.array([values[-3:]])).tolist()
            if words and not is_image(words[0].strip()):
                names |= dict.fromkeys(values, words[0].strip())
        if len(set(names.values())) >= len(rows) - 1:
            return names
    return {}


def flatness(file: File) -> float:
    """The share of an image that its twelve commonest values fill. A mask's is near 1."""
    with suppress(InputError), opened(file) as image:
        image.draft(None, (256, 256))
        values = _values(image.resize((64, 64), Resampling.NEAREST))
        return float(np.sort(np.unique_counts(values).counts)[-12:].sum() / values.size)
    return 1  # so that a broken mask is reported as one
