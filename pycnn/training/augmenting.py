"""Giving a batch to an `augment` function, and with it the targets that must move as it does."""

import inspect
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from pycnn.datasets import Part
from pycnn.datasets.augmentation import augment
from pycnn.support import Array, Generator, warn

# augment(images, rng) gives the new images. One that also takes `targets` is given any masks or
# target images, and then returns both.
Augment = Callable[..., Array | tuple[Array, Array]]


@dataclass(frozen=True)
class Augmentation:
    """What `--augment` does."""

    mode: str  # "shift", "flip" or "both"
    alternate: bool = False  # flip each image in every other epoch, and not at random

    def __call__(self, images: Array, rng: Generator, targets: Array | None = None) -> Any:
        flip = self.mode != "shift" and not self.alternate
        return augment(images, rng, shift=self.mode != "flip", flip=flip, targets=targets)


def augmented(
    change: Augment, x: Array, y: Array, rng: Generator, examples: Array, epoch: int
) -> tuple[Array, Array]:
    """The changed batch and its targets. x and y are copies; `examples` has their indices."""
    moves = _are_pictures(y, x) and _takes_targets(change)
    if isinstance(change, Augmentation) and change.mode != "shift" and change.alternate:
        # Two epochs then show both sides of every image (Jordan, 2024). The golden ratio's
        # multiples decide which side is first, as they follow no pattern that the classes have.
        mirrored = (np.floor(examples * (1 + math.sqrt(5))) + epoch) % 2 == 1
        for a in (x, y) if moves else (x,):
            a[mirrored] = a[mirrored, :, ::-1]
    if not moves:
        return np.asarray(change(x, rng)), y
    x, y = change(x, rng, targets=y)
    return x, y


def warn_if_targets_stay(change: Augment, part: Part) -> None:
    """Say so if the targets have a value for each pixel, but would not move with the pixels."""
    x, y = part.images, part.labels
    if _are_pictures(y, x) and not _takes_targets(change):
        warn(
            "this augment function cannot move the targets, so it must not move pixels either; "
            "one that does must take targets=... and return both, as datasets.augment does"
        )
    elif x.ndim == 4 and y.ndim == 2 and y.shape[1] % max(2, math.prod(x.shape[1:3])) == 0:
        warn(
            "these targets look like flattened images or masks, which augment does not move; "
            "keep their height and width, and use the loss PerPixel"
        )


def _are_pictures(y: Array, x: Array) -> bool:
    return y.ndim > 2 and y.shape[1:3] == x.shape[1:3]


def _takes_targets(change: Augment) -> bool:
    return "targets" in inspect.signature(change).parameters
