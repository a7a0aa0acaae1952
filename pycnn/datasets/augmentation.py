"""Augmentation: a net that never sees the same image twice finds it harder to memorise."""

from typing import Any

import numpy as np

from pycnn.support import Array, Generator, InputError


def augment(
    images: Array,
    rng: Generator,
    *,
    shift: bool = True,
    flip: bool = False,
    targets: Array | None = None,
) -> Any:
    """`shift` each image by up to a twelfth of its side, and `flip` half of them left to right.

    The pixels at the edge fill the gap that a shift leaves. Given masks or target images as
    `targets`, it moves each of them just as its image, and returns both.
    """
    if images.ndim != 4:
        raise InputError(f"only images, (N, H, W, C), can be augmented; found {images.shape}")
    count, height, width, channels = images.shape

    def shifted(side: int) -> Array:
        reach = max(1, round(side / 12)) if shift else 0
        return (np.arange(side) + rng.integers(-reach, reach + 1, (count, 1))).clip(0, side - 1)

    rows = shifted(height)  # (N, H): the row that each new row is taken from
    columns = shifted(width)  # (N, W)
    if flip:
        columns = np.where(rng.random((count, 1)) < 0.5, columns[:, ::-1], columns)
    rows += height * np.arange(count)[:, None]  # counted through the whole batch
    sources: Array = rows[:, :, None] * width + columns[:, None]  # of each pixel: (N, H, W)
    moved = images.reshape(-1, channels).take(sources, axis=0)
    if targets is None:
        return moved
    if targets.shape[:3] != images.shape[:3]:
        raise InputError(f"expected targets as large as their images, found {targets.shape}")
    return moved, targets.reshape(-1, *targets.shape[3:]).take(sources, axis=0)
