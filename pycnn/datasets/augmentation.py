"""Augmentation: a net that never sees the same picture twice finds it harder to memorise."""

import numpy as np

from pycnn.support.arrays import Array, Generator
from pycnn.support.errors import InputError


def augment(images: Array, rng: Generator, *, shift: bool = True, flip: bool = False) -> Array:
    """`shift` each picture by up to a twelfth of its side, and `flip` half of them left to right.

    The pixels at the edge fill the gap that a shift leaves.
    """
    if images.ndim != 4:
        raise InputError(f"only pictures, (N, H, W, C), can be augmented; found {images.shape}")
    count, height, width, channels = images.shape

    def shifted(side: int) -> Array:
        reach = max(1, round(side / 12)) if shift else 0
        return (np.arange(side) + rng.integers(-reach, reach + 1, (count, 1))).clip(0, side - 1)

    rows, columns = shifted(height), shifted(width)
    if flip:
        columns = np.where(rng.random((count, 1)) < 0.5, columns[:, ::-1], columns)
    rows += height * np.arange(count)[:, None]
    sources: Array = rows[:, :, None] * width + columns[:, None]  # of each pixel: (N, H, W)
    return images.reshape(-1, channels).take(sources, axis=0)
