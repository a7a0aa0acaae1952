"""Augmenting a batch. Labels that have a value for each pixel must move with their images."""

import inspect
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from pycnn import datasets
from pycnn.support import Array, Generator, warn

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
        return datasets.augment(images, rng, shift=self.mode != "flip", flip=flip, targets=targets)


def augment_batch(
    augment: Augment, x: Array, y: Array, rng: Generator, indices: Array, epoch: int
) -> tuple[Array, Array]:
    """The changed images and labels. x and y are copies of the examples at these `indices`."""
    moves_labels = _has_pixels_like(y, x) and _takes_targets(augment)
    if isinstance(augment, Augmentation) and augment.mode != "shift" and augment.alternate:
        # Two epochs then show both sides of every image (Jordan, 2024). The multiples of the
        # golden ratio decide which side comes first: they follow no pattern that classes have.
        is_flipped = (np.floor(indices * (1 + math.sqrt(5))) + epoch) % 2 == 1
        x[is_flipped] = x[is_flipped, :, ::-1]
        if moves_labels:
            y[is_flipped] = y[is_flipped, :, ::-1]
    if moves_labels:
        x, y = augment(x, rng, targets=y)
        return x, y
    return np.asarray(augment(x, rng)), y


def warn_if_labels_stay(augment: Augment, split: datasets.Part) -> None:
    """Warn if the labels have a value for each pixel, but would not move with the pixels."""
    x = split.images
    y = split.labels
    if _has_pixels_like(y, x) and not _takes_targets(augment):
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


def _takes_targets(augment: Augment) -> bool:
    return "targets" in inspect.signature(augment).parameters
