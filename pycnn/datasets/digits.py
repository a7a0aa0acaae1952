"""From a photographed digit to one like MNIST's: white on black, in 20 x 20, centred in 28 x 28.

A net that has only seen MNIST knows nothing of paper, shadows or thin pens.

One rule tells the digit from the rest of a photo: ink is what the paper surrounds. A ruled line, a
thumb and the room all lead out of the image, and a digit does not. The tools for this are those of
mathematical morphology, at the end of this file.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from PIL.Image import Image, Resampling, fromarray
from PIL.ImageFilter import GaussianBlur, MedianFilter

from pycnn.support import Array

SIDE = 28
BOX = 20
STROKE = 0.11  # MNIST's usual pen width, as a share of the digit's height
FAINTEST = 0.08  # ink is at least this much darker than its paper


def redraw(image: Image) -> tuple[Array, int]:
    """(28, 28) bytes from a grey image, and how many marks stand side by side: 0 if it is blank."""
    pixels = np.asarray(image)
    if _is_prepared(pixels):
        return pixels, 1
    side = np.clip(max(image.size), 112, 400)
    image = _resized(image, side, Resampling.BICUBIC).filter(GaussianBlur(1))
    grey = np.asarray(image, np.float32)
    ink = _find_ink(255 - grey if _is_chalk(image) else grey)
    if not ink.any():
        return np.zeros((SIDE, SIDE), np.uint8), 0
    return _drawn_like_mnist(_cropped(_without_specks(ink))), _count_marks(ink)


def are_digits(images: Array) -> bool:
    """Whether these images were prepared as MNIST's were, to judge by the first hundred."""
    if images.shape[3:] != (1,) or images.dtype != np.uint8:
        return False
    sample = images[:100, :, :, 0]
    are_like = [_is_prepared(x) and abs(max(_cropped(x > 32).shape) - BOX) <= 1 for x in sample]
    return sum(are_like) > 0.9 * len(sample)


def _is_prepared(pixels: Array) -> bool:
    """Whether an image is a light mark on black, within the box and centred."""
    if pixels.shape != (SIDE, SIDE) or np.median(pixels) > 16 or pixels.max() < 128:
        return False
    return all(abs(_off_centre(pixels)) <= 1) and max(_cropped(pixels > 64).shape) <= BOX + 2


def _is_chalk(image: Image) -> bool:
    """Whether the marks are light. A mark is narrow, and differs from the median around it."""
    small = image.resize((48, 48), Resampling.BOX)
    grey = np.asarray(small, float)
    ground = np.asarray(small.filter(MedianFilter(25))).clip(-_closed(-grey, 3), _closed(grey, 3))
    marks = _vignetted(grey - ground) ** 3  # strong marks count most
    return bool(marks[marks > 0].sum() > -4 * marks[marks < 0].sum())  # in doubt, it is dark ink


def _find_ink(grey: Array) -> Array:
    """How much ink each pixel has, from 0 to 1."""
    ground = _closed(grey, max(grey.shape) // 6)
    dark = (ground - grey) / (ground + 32)  # a share of the light, so a shadow changes nothing
    grain = np.quantile(dark, 0.1)  # clean paper is a little darker than its brightest specks
    faintest = max(FAINTEST, 5 * grain)
    dark -= grain

    rim = np.ones(grey.shape, bool)
    rim[4:-4, 4:-4] = False
    room = _flooded(rim, rim | ~_find_paper(grey))
    for outside in (room, rim):  # a sharp shadow looks like the room, and may hold the digit
        # Darkness flows in from outside along every line, but is never darker than its path.
        # What it leaves unexplained is ink, even where the pen crosses a ruled line.
        ink = dark - _flooded(outside, outside + _dilated(dark, 3))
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


def _find_paper(grey: Array) -> Array:
    """Where clean paper shows: the large, bright, central patch with no sudden change of shade."""
    plain = _closed(grey, 4)  # or else ruled lines would divide the paper into strips
    is_even = -_dilated(-plain, 3) > 0.9 * _dilated(plain, 3)
    totals = _patch_totals(is_even, _vignetted(is_even * plain))
    return np.asarray(totals == totals.max())


def _vignetted(a: Array) -> Array:
    """Fade towards the rim: a photo's subject is near its middle."""
    return a * np.outer(*map(np.hanning, a.shape)) ** 0.5


def _stretched(ink: Array) -> Array:
    """0 below a quarter of the darkest ink, and 1 above three quarters."""
    return np.asarray(np.interp(ink / ink.max(), (0.25, 0.75), (0, 1)))


def _without_specks(ink: Array, least: float = 0.15) -> Array:
    """Keep the patches that have at `least` this share of the largest one's ink."""
    is_near_ink = _dilated(ink, max(ink.shape) // 50) > 0  # a small gap does not end a patch
    totals = _patch_totals(is_near_ink, ink)
    return np.where(totals >= least * totals.max(), ink, 0)


def _count_marks(ink: Array) -> int:
    """How many tall marks have clear paper between them."""
    ink = _without_specks(ink, 0.04)  # a 1 has little ink
    strips = np.hsplit(ink, np.flatnonzero(np.diff(ink.any(axis=0))) + 1)
    heights = [len(_cropped(strip)) for strip in strips if strip.any()]
    return sum(height > 0.6 * max(heights) for height in heights)


def _drawn_like_mnist(ink: Array) -> Array:
    # Widen a thin line, which shrinking would leave too faint.
    outline = np.hypot(*np.gradient(np.pad(ink, 1))).sum()
    pen_width = 2 * ink.sum() / outline
    reach = max(0, int((STROKE * max(ink.shape) - pen_width) / 2))
    ink = _dilated(np.pad(ink, reach), reach)
    # Shrink it to fit the box.
    shades = np.asarray(_resized(fromarray(ink), BOX, Resampling.BOX))
    digit = np.rint(shades * (255 / shades.max())).astype(np.uint8)
    # Put its centre of mass in the middle.
    spare = SIDE - np.array(digit.shape)
    before = _off_centre(digit).round().clip(0, spare).astype(int)
    return np.pad(digit, np.c_[before, spare - before])


def _resized(image: Image, side: int, resampling: Resampling) -> Image:
    """The image with this length of its longer side."""
    size = [max(1, round(length * side / max(image.size))) for length in image.size]
    return image.resize(size, resampling)


def _off_centre(pixels: Array) -> Array:
    """The (down, right) shift that takes the centre of mass to pixel (14, 14)."""
    return np.asarray(SIDE / 2 - np.tensordot(np.indices(pixels.shape), pixels) / pixels.sum())


def _cropped(ink: Array) -> Array:
    rows, columns = ink.nonzero()
    return ink[rows[0] : rows[-1] + 1, columns.min() : columns.max() + 1]


def _dilated(a: Array, reach: int) -> Array:
    """Each pixel becomes the largest within `reach` of it."""
    a = np.pad(a, reach, "edge")
    for _ in range(2):  # down, and then across
        a = sliding_window_view(a, 2 * reach + 1, axis=0).max(axis=-1).T.copy()
    return a


def _closed(grey: Array, reach: int) -> Array:
    """Paint over every dark mark narrower than 2 * reach. Wide shadows stay."""
    padded = np.pad(grey, reach, "edge")
    return -_dilated(-_dilated(padded, reach), reach)[reach:-reach, reach:-reach]


def _flooded(source: Array, limit: Array) -> Array:
    """Let `source` flow as far as it goes, never above `limit`: morphological reconstruction."""
    height, width = limit.shape
    step = max(height, width) // 100  # a coarse grid is much quicker
    level = source[::step, ::step]
    while True:
        grown = np.minimum(_dilated(level, 1), limit[::step, ::step])
        if np.all(grown == level):
            return level.repeat(step, axis=0).repeat(step, axis=1)[:height, :width]
        level = grown


def _patch_totals(mask: Array, weights: Array) -> Array:
    """For each pixel, the sum of the weights in its connected patch of the mask."""
    numbers = np.arange(mask.size).reshape(mask.shape)
    patches = _flooded(numbers * mask, mask.size * mask)  # the highest number floods each patch
    return np.bincount(patches.ravel(), weights.ravel())[patches]
