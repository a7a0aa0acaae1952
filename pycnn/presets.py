"""Ready-made nets, as lists of hidden layers. Whatever trains one adds its output layer.

>>> get("mlp")
[Dense(units=128), ReLU()]
"""

from collections.abc import Callable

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
from pycnn.support import require_one_of

__all__ = ["NAMES", "get"]


def get(name: str) -> list[Layer]:
    """A new list of the preset's hidden layers, to use or to edit."""
    require_one_of("preset", key := str(name).strip().lower(), NAMES)
    return _PRESETS[key]()


def _pooled(filters: int, size: int, pad: int = 0, pool: int = 2) -> list[Layer]:
    return [Conv(filters, size, pad=pad), ReLU(), MaxPool(pool)]


def _normed(filters: int) -> list[Layer]:
    return [Conv(filters, 3, pad=1, bias=False), BatchNorm(), ReLU()]


def _residual_stage(filters: int) -> list[Layer]:
    return [*_normed(filters), MaxPool(2), Residual([*_normed(filters), *_normed(filters)])]


def _unet(filters: int) -> list[Layer]:
    """A level looks at the whole at half the size, and keeps the detail for afterwards.

    Ronneberger and others (2015), made small.
    """
    if filters == 128:
        return [*_normed(filters), *_normed(filters)]
    coarser = [MaxPool(2), *_unet(2 * filters), Upsample()]
    return [*_normed(filters), *_normed(filters), Concat([[], coarser]), *_normed(filters)]


_PRESETS: dict[str, Callable[[], list[Layer]]] = {
    "lenet": lambda: [*_pooled(6, 5, 2), *_pooled(16, 5), Dense(120), ReLU(), Dense(84), ReLU()],
    "convnetjs": lambda: [*_pooled(8, 5, 2), *_pooled(16, 5, 2, pool=3)],
    "keras": lambda: [*_pooled(32, 3), *_pooled(64, 3), Dropout(0.5)],
    "javacnn": lambda: [
        *(*_pooled(32, 5, 2), *_pooled(64, 5, 2)),
        *(Dense(1024), LocalResponseNorm(), Dropout(0.5)),
    ],
    "cifar": lambda: [*_pooled(16, 5, 2), *_pooled(20, 5, 2), *_pooled(20, 5, 2)],
    "vgg": lambda: [
        *(*_normed(32), MaxPool(2)),
        *(*_normed(64), *_normed(64), MaxPool(2)),
        *(*_normed(128), MaxPool(2), Dropout(0.3)),
    ],
    "resnet": lambda: [
        *(*_residual_stage(32), *_residual_stage(64), *_residual_stage(128)),
        GlobalAvgPool(),
    ],
    "unet": lambda: _unet(16),
    "mlp": lambda: [Dense(128), ReLU()],
    "linear": list,
}
NAMES = tuple(_PRESETS)
