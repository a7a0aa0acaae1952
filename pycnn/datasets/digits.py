"""From a photographed digit to one like MNIST's: white on black, in 20 x 20, centred in 28 x 28.

A net that has only seen MNIST knows nothing of paper, shadows or thin pens.

One rule tells the digit from the rest of a photo: ink is what the paper surrounds. A ruled line, a
thumb and the room all lead out of the image, and a digit does not.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image, ImageFilter

from pycnn.support import Array

SIDE, BOX = 28, 20
STROKE = 0.11  # MNIST's usual pen width, as a share of the digit's height
FAINTEST = 0.08  # ink is at least this much darker than its paper


def redraw(image: Image.Image) -> tuple[Array, int]:
    """(28, 28) bytes from a grey image, and how many marks stand side by side: 0 if it is blank."""
    pixels = np.asarray(image)
    if _is_prepared(pixels):
        return pixels, 1
    side = np.clip(max(image.size), 112, 400)
    image = _fitted(image, side, Image.Resampling.BICUBIC).filter(ImageFilter.GaussianBlur(1))
    grey = np.asarray(image, np.float32)
    ink = _ink(255 - grey if _is_chalk(image) else grey)
    if not ink.any():
        return np.zeros((SIDE, SIDE), np.uint8), 0
    return _centred(_boxed(_thickened(_cropped(_without_specks(ink))))), _count_marks(ink)


def are_digits(images: Array) -> bool:
    """Whether these images were prepared as MNIST's were, to judge by the first hundred."""
    if images.shape[1:] != (SIDE, SIDE, 1) or images.dtype != np.uint8:
        return False
    sample = images[:100, :, :, 0]
    like = [_is_prepared(x) and abs(max(_cropped(x > 32).shape) - BOX) <= 1 for x in sample]
    return bool(np.mean(like) > 0.9)


def _is_prepared(pixels: Array) -> bool:
    if pixels.shape != (SIDE, SIDE) or np.median(pixels) > 16 or pixels.max() < 128:
        return False
    is_centred = all(abs(_off_centre(pixels)) <= 1)
    return is_centred and all(side <= BOX + 2 for side in _cropped(pixels > 64).shape)


def _is_chalk(image: Image.Image) -> bool:
    """Whether the marks are light. A mark is narrow, and differs from the median around it."""
    small = image.resize((48, 48), Image.Resampling.BOX)
    grey = np.asarray(small, float)
    ground = np.asarray(small.filter(ImageFilter.MedianFilter(25)))
    marks = _vignetted(grey - np.clip(ground, -_closed(-grey, 3), _closed(grey, 3)))
    light, dark = ((side.clip(0) ** 3).sum() for side in (marks, -marks))  # strong marks count most
    return bool(light > 4 * dark)  # in doubt it is ink, which is far commoner


def _ink(grey: Array) -> Array:
    """How much ink each pixel has, from 0 to 1."""
    ground = _closed(grey, max(grey.shape) // 6)
    dark = (ground - grey) / (ground + 32)  # a share of the light, so a shadow changes nothing
    grain = np.quantile(dark, 0.1)  # clean paper is a little darker than its brightest specks
    faintest = max(FAINTEST, 5 * grain)
    dark -= grain

    rim = np.ones(grey.shape, bool)
    rim[4:-4, 4:-4] = False
    room = _flooded(rim, rim | ~_paper(grey))
    for outside in (room, rim):  # a sharp shadow looks like the room, and may hold the digit
        # Darkness flows in from outside along every line, but is never darker than its path.
        # What it leaves unexplained is ink, even where the pen crosses a ruled line.
        ink = dark - _flooded(outside, outside + _spread(dark, 3))
        if ink.max() > max(faintest, dark.flat[ink.argmax()] / 3):  # not just an uneven stroke
            ink = _stretched(ink)
            height = len(_cropped(_without_specks(ink))) / min(ink.shape)
            # A low mark is a speck. A tall one in a wide strip may have neighbours at the rim.
            if 0.12 < height < 1.2 * np.divide(*ink.shape):
                return ink

    # The paper surrounds no digit. Either the digit touches the rim, or the paper is blank.
    edges = np.diff(dark > dark.max() / 3, axis=0).sum(axis=0)
    is_ruled = np.median(edges) > 8  # most columns cross more strokes than the four of an 8
    return np.zeros_like(dark) if is_ruled or dark.max() < faintest else _stretched(dark)


def _paper(grey: Array) -> Array:
    """Where clean paper shows: the large, bright, central patch with no sudden change of shade."""
    plain = _closed(grey, 4)  # or ruled lines would cut the paper into strips
    even = -_spread(-plain, 3) > 0.9 * _spread(plain, 3)
    patch = _patches(even)
    light = np.bincount(patch.ravel(), _vignetted(even * plain).ravel())
    paper: Array = patch == light.argmax()
    return paper


def _vignetted(a: Array) -> Array:
    """Fade towards the rim: a photo's subject is near its middle."""
    window = np.outer(*map(np.hanning, a.shape))
    return a * window**0.5


def _stretched(ink: Array) -> Array:
    """0 below a quarter of the darkest ink, and 1 above three quarters."""
    strength: Array = np.interp(ink / ink.max(), (0.25, 0.75), (0, 1))
    return strength


def _without_specks(ink: Array, least: float = 0.15) -> Array:
    """Keep the patches that have at `least` this share of the largest one's ink."""
    patch = _patches(_spread(ink, max(ink.shape) // 50) > 0)  # a small gap does not end a patch
    masses = np.bincount(patch.ravel(), ink.ravel())
    kept: Array = ink * (masses >= least * masses.max())[patch]
    return kept


def _patches(mask: Array) -> Array:
    """A number for each connected patch, and 0 between them. Its highest number floods a patch."""
    numbers = np.arange(mask.size).reshape(mask.shape)
    return _flooded(numbers * mask, mask.size * mask)


def _flooded(source: Array, limit: Array) -> Array:
    """Spread `source` as far as it goes, never above `limit`: morphological reconstruction."""
    height, width = limit.shape
    step = max(height, width) // 100  # a coarse grid is much quicker
    level = source[::step, ::step]
    limit = limit[::step, ::step]
    while not np.array_equal(level, grown := np.minimum(_spread(level, 1), limit)):
        level = grown
    return level.repeat(step, axis=0).repeat(step, axis=1)[:height, :width]


def _count_marks(ink: Array) -> int:
    """How many tall marks have clear paper between them."""
    ink = _without_specks(ink, 0.04)  # a 1 has little ink
    pieces = np.split(ink, np.flatnonzero(np.diff(ink.any(axis=0))) + 1, axis=1)
    heights = np.array([len(_cropped(piece)) for piece in pieces if piece.any()])
    return int(np.sum(heights > 0.6 * heights.max()))


def _thickened(ink: Array) -> Array:
    """Widen a thin line, which shrinking would leave too faint."""
    padded = np.pad(ink, 1)
    width = 2 * ink.sum() / np.hypot(*np.gradient(padded)).sum()  # area over half the outline
    reach = max(0, int((STROKE * max(ink.shape) - width) / 2))
    return _spread(np.pad(ink, reach), reach)


def _boxed(ink: Array) -> Array:
    shades = np.asarray(_fitted(Image.fromarray(ink), BOX, Image.Resampling.BOX))
    return np.asarray(np.rint(shades * (255 / shades.max())), np.uint8)


def _fitted(image: Image.Image, side: int, how: Image.Resampling) -> Image.Image:
    """Resize so that the longer side has this length."""
    width, height = (max(1, round(length * side / max(image.size))) for length in image.size)
    return image.resize((width, height), how)


def _centred(digit: Array) -> Array:
    spare = SIDE - np.array(digit.shape)
    before = np.rint(_off_centre(digit)).clip(0, spare).astype(int)
    return np.pad(digit, np.transpose([before, spare - before]))


def _off_centre(pixels: Array) -> Array:
    """The (down, right) shift that takes the centre of mass to pixel (14, 14)."""
    shift: Array = SIDE / 2 - (np.indices(pixels.shape) * pixels).sum(axis=(1, 2)) / pixels.sum()
    return shift


def _cropped(ink: Array) -> Array:
    rows, columns = np.nonzero(ink)
    return ink[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1]


def _closed(grey: Array, reach: int) -> Array:
    """Paint over every dark mark narrower than 2 * reach. Wide shadows stay."""
    padded = np.pad(grey, reach, "edge")
    return -_spread(-_spread(padded, reach), reach)[reach:-reach, reach:-reach]


def _spread(a: Array, reach: int) -> Array:
    """Each pixel becomes the largest within `reach` of it."""
    a = np.pad(a, reach, "edge")
    for _ in range(2):
        a = np.ascontiguousarray(sliding_window_view(a, 2 * reach + 1, axis=0).max(axis=-1).T)
    return a
