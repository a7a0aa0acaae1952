"""Augmentation: a net that never sees the same image twice finds it harder to memorise."""

import inspect
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from pycnn.datasets.dataset import Part
from pycnn.support import Array, Generator, InputError, warn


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


# How `fit` applies that function, or a user's own. Masks must move with their images.
#
# augment(images, rng) returns the new images. A function that also takes `targets` is given any
# masks or target images, and then returns both.
Augment = Callable[..., Array | tuple[Array, Array]]


@dataclass(frozen=True)
class Augmentation:
    """What `--augment` does."""

    mode: str  # "shift", "flip" or "both"
    alternate: bool = False  # flip each image in every other epoch, and not at random

    def __call__(self, images: Array, rng: Generator, targets: Array | None = None) -> Any:
        flip = self.mode != "shift" and not self.alternate
        return augment(images, rng, shift=self.mode != "flip", flip=flip, targets=targets)


def augment_batch(
    change: Augment, x: Array, y: Array, rng: Generator, indices: Array, epoch: int
) -> tuple[Array, Array]:
    """The changed images and labels. x and y are copies of the examples at these `indices`."""
    moves_labels = _has_pixels_like(y, x) and _takes_targets(change)
    if isinstance(change, Augmentation) and change.mode != "shift" and change.alternate:
        # Two epochs then show both sides of every image (Jordan, 2024). The multiples of the
        # golden ratio decide which side comes first: they follow no pattern that classes have.
        is_flipped = (np.floor(indices * (1 + math.sqrt(5))) + epoch) % 2 == 1
        x[is_flipped] = x[is_flipped, :, ::-1]
        if moves_labels:
            y[is_flipped] = y[is_flipped, :, ::-1]
    if moves_labels:
        x, y = change(x, rng, targets=y)
        return x, y
    return np.asarray(change(x, rng)), y


def warn_if_labels_stay(change: Augment, split: Part) -> None:
    """Warn if the labels have a value for each pixel, but would not move with the pixels."""
    x = split.images
    y = split.labels
    if _has_pixels_like(y, x) and not _takes_targets(change):
        warn(
            "this augment function cannot move the targets, so it must not move pixels either; "
            "one that does must take targets=... and return both, as datasets.augment does"
        )
    elif x.ndim == 4 and y.ndim == 2 and y.shape[1] % max(2, math.prod(x.shape[1:3])) == 0:
        warn(
            "these targets look like flattened images or masks, which augment does not move; "
            "keep their height and width, and use the loss PerPixel"
        )


def _has_pixels_like(y: Array, x: Array) -> bool:
    return y.ndim > 2 and y.shape[1:3] == x.shape[1:3]


def _takes_targets(change: Augment) -> bool:
    return "targets" in inspect.signature(change).parameters
