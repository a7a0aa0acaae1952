"""Ready-made nets, as lists of hidden layers. Whatever trains one adds its output layer.

>>> get("mlp")
[Dense(units=128), ReLU()]
"""

import copy
import math

from pycnn.layers import (
    BatchNorm,
    Concat,
    Conv,
    Dense,
    Dropout,
    GlobalAvgPool,
    Layer,
    LocalResponseNorm,
    MaxPool,
    ReLU,
    Residual,
    Upsample,
)
from pycnn.layers.nesting import walk
from pycnn.support import Shape, require_one_of, warn

__all__ = ["NAMES", "get"]


def get(name: str) -> list[Layer]:
    """A new list of the preset's hidden layers, to use or to edit."""
    key = str(name).strip().lower()
    require_one_of("preset", key, NAMES)
    return copy.deepcopy(_PRESETS[key])


def is_preset(net: object) -> bool:
    """Whether this is a preset's name, in any letter case."""
    return isinstance(net, str) and net.strip().lower() in NAMES


def _pooled(filters: int, size: int, pad: int = 0, pool: int = 2) -> list[Layer]:
    return [Conv(filters, size, pad=pad), ReLU(), MaxPool(pool)]


def _normed(filters: int) -> list[Layer]:
    return [Conv(filters, 3, pad=1, bias=False), BatchNorm(), ReLU()]


def _residual_stage(filters: int) -> list[Layer]:
    return [*_normed(filters), MaxPool(2), Residual([*_normed(filters), *_normed(filters)])]


def _unet(filters: int) -> list[Layer]:
    """A level hands the image on at half the size, and joins the result to its own detail.

    Ronneberger and others (2015), made small.
    """
    if filters == 128:
        return [*_normed(filters), *_normed(filters)]
    coarser = [MaxPool(2), *_unet(2 * filters), Upsample()]
    return [*_normed(filters), *_normed(filters), Concat([[], coarser]), *_normed(filters)]


_PRESETS: dict[str, list[Layer]] = {
    "lenet": [*_pooled(6, 5, 2), *_pooled(16, 5), Dense(120), ReLU(), Dense(84), ReLU()],
    "convnetjs": [*_pooled(8, 5, 2), *_pooled(16, 5, 2, pool=3)],
    "keras": [*_pooled(32, 3), *_pooled(64, 3), Dropout(0.5)],
    "javacnn": [
        *_pooled(32, 5, 2), *_pooled(64, 5, 2),
        Dense(1024), LocalResponseNorm(), Dropout(0.5),
    ],
    "cifar": [*_pooled(16, 5, 2), *_pooled(20, 5, 2), *_pooled(20, 5, 2)],
    "vgg": [
        *_normed(32), MaxPool(2),
        *_normed(64), *_normed(64), MaxPool(2),
        *_normed(128), MaxPool(2), Dropout(0.3),
    ],
    "resnet": [*_residual_stage(32), *_residual_stage(64), *_residual_stage(128), GlobalAvgPool()],
    "unet": _unet(16),
    "mlp": [Dense(128), ReLU()],
    "linear": [],
}  # fmt: skip
NAMES = tuple(_PRESETS)


def fitted_to(shape: Shape, preset: list[Layer]) -> list[Layer]:
    """Adapt a preset to tiny images: pad a Conv that is too large, and leave out such a pool.

    A U-Net stops halving where a side is odd, since Upsample could not bring that side back.
    """
    if len(shape) != 3:
        return preset
    height, width, _ = shape
    side = min(height, width)
    layers = []
    for layer in preset:
        if isinstance(layer, Conv):
            if side + 2 * layer.pad < layer.size:
                layer.pad = layer.size // 2
            side += 2 * layer.pad - layer.size + 1
        elif isinstance(layer, MaxPool):
            if side < layer.size:
                continue
            side //= layer.size
        layers.append(layer)

    levels = [layer for layer, _ in walk(layers) if isinstance(layer, Concat)]
    shrinkage = 2 ** len(levels)
    halvings = int(math.log2(math.gcd(height, width, shrinkage)))
    if halvings < len(levels):
        for level in levels[halvings:]:
            level.branches = [[], level.branches[1][1:-1]]  # without its MaxPool and Upsample
        size = "x".join(str(math.ceil(n / shrinkage) * shrinkage) for n in (height, width))
        warn(
            f"unet halves its images {len(levels)} times, but {height}x{width} allows only "
            f"{halvings}, so it sees less of them at once; --size {size} allows all"
        )
    return layers
