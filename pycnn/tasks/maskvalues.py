"""What each value in a data set's masks means: a class, or that the pixel is unlabelled.

In text a value is a number, such as "3", or a colour, such as "#ff0000". In arrays a colour is the
number COLOUR + 0xRRGGBB, and a grey is its own value.
"""

import re
from collections.abc import Callable, Collection, Iterable, Mapping

import numpy as np

from pycnn.support import Array, InputError, RunLengths

COLOUR = 2**24
UNLABELLED = -1  # the label of such a pixel, which counts in no loss and no metric
VALUE = re.compile(r"-?\d+|#[0-9a-fA-F]{6}")

MaskValues = dict[str, str | None]  # the class of each value; None where it is unlabelled


def as_number(text: str) -> int:
    """The number for a value in text."""
    if not text.startswith("#"):
        return int(text)
    return int(from_channels(np.array([*bytes.fromhex(text[1:])])))


def from_channels(rgb: Array) -> Array:
    """The number for each colour along the last axis."""
    red, green, blue = np.moveaxis(rgb.astype(np.int32), -1, 0)
    is_grey = (red == green) & (green == blue)
    return np.asarray(np.where(is_grey, red, COLOUR + (red << 16) + (green << 8) + blue))


def to_channels(values: Array) -> Array:
    """Red, green and blue, along a new last axis."""
    return np.stack([np.where(values < COLOUR, values, values >> n & 255) for n in (16, 8, 0)], -1)


def values_in(masks: Iterable[RunLengths]) -> set[int]:
    """The values that occur."""
    return set[int]().union(*(np.unique(mask.values).tolist() for mask in masks))


def unlabelled(values: Collection[int], ignore: Collection[str]) -> set[int]:
    """The values that --ignore names; and 255 and negative ones, if all others are under 64."""
    left_out = _values_among(ignore) & set(values)
    others = [value for value in values if 0 <= value != 255]
    if "none" not in ignore and len(others) > 1 and max(others) < 64:
        left_out |= set(values) - set(others)
    return left_out


def _values_among(texts: Collection[str]) -> set[int]:
    """Of the texts that --ignore gives, those that are values and not names."""
    return {as_number(text) for text in texts if VALUE.fullmatch(text)}


def meanings(
    masks: list[RunLengths], ignore: Collection[str], known: MaskValues, names: Mapping[int, str]
) -> MaskValues:
    """A meaning for each value. `names` are a table's, and `known` meanings are a trained net's.

    The known meanings hold, unless the table has the net's classes, perhaps at other values.
    """
    values = values_in(masks)
    found = dict(known)
    spellings = {as_number(text): text for text in known}
    left_out = unlabelled(values, ignore)
    has_known_classes = not set(names.values()).isdisjoint(known.values())
    for value in sorted(values):
        colour = "#{:02x}{:02x}{:02x}".format(*to_channels(np.array(value)))
        text = spellings.get(value, colour if max(values) >= COLOUR else str(value))
        name = names.get(value, text)
        found.setdefault(text, None if value in left_out else name)
        if has_known_classes and (found[text] or name in known.values()):
            found[text] = name
        if value in _values_among(ignore) or found[text] in ignore:
            found[text] = None
    for text in ignore:
        is_value = VALUE.fullmatch(text) and as_number(text) in [*values, *spellings]
        if not (is_value or text in ["none", *names.values(), *known.values()]):
            raise InputError(f"--ignore {text}: the masks only have {', '.join(list(found)[:30])}")
    return found


def numbered(mask_values: MaskValues) -> tuple[list[str], Callable[[Array], Array]]:
    """The classes, and a function from an array of values to the classes' numbers."""
    classes = list(dict.fromkeys(name for name in mask_values.values() if name is not None))
    pairs = sorted((as_number(text), name) for text, name in mask_values.items())
    values = [value for value, _ in pairs]
    labels = [UNLABELLED if name is None else classes.index(name) for _, name in pairs]
    extreme = -len(classes) if UNLABELLED in labels else len(classes) - 1
    table = np.array(labels, np.min_scalar_type(extreme))  # masks are large, so the type is small
    return classes, lambda found: table[np.searchsorted(values, found)]
