"""How large a net would be, by arithmetic, so that an absurd one is refused before it is made."""

import copy
import math
from collections.abc import Sequence

import numpy as np

from pycnn.layers import LAYERS, Conv, Dense, Layer, LocalResponseNorm, Maxout, MaxPool, TreeDense
from pycnn.layers.tree import nodes
from pycnn.net.building import build
from pycnn.support.arrays import Shape
from pycnn.support.errors import InputError

MAX_PARAMETERS = 200_000_000
MAX_OUTPUTS = 50_000_000  # of one layer for one example, padding included


def require_modest_net(shape: Shape, layers: Sequence[Layer]) -> None:
    """Refuse a net past the limits. One that does not fit together is left for Net to explain."""
    counts: dict[int, int] = {}  # by identity, so that a shared layer counts once
    for layer in layers:
        if min(shape, default=0) < 1 or not isinstance(layer, Layer):
            return
        if math.prod(shape) > MAX_OUTPUTS or _padded(layer, shape) > MAX_OUTPUTS:
            raise InputError(f"{layer} takes more than {MAX_OUTPUTS:,} numbers for one example")
        counts[id(layer)], shape = _size(layer, shape)
        if sum(counts.values()) > MAX_PARAMETERS:
            raise InputError(
                f"the net is too large: {sum(counts.values()):,} parameters as far as {layer}, "
                f"and the limit is {MAX_PARAMETERS // 10**6} million"
            )


def _padded(layer: Layer, shape: Shape) -> int:
    match layer, shape:
        case Conv(pad=pad) | MaxPool(pad=pad), (height, width, channels):
            return (height + 2 * pad) * (width + 2 * pad) * channels
        case LocalResponseNorm(size=size), (*sides, channels):
            return math.prod(sides) * (channels + size)
    return 0


def _size(layer: Layer, shape: Shape) -> tuple[int, Shape]:
    """A layer's number of parameters, and its output's shape."""
    if type(layer) not in LAYERS:  # a student's: the only way to know is to build it
        try:
            params, shapes = build(
                [copy.deepcopy(layer)], shape, np.random.default_rng(0), np.dtype("f")
            )
        except InputError:
            return 0, ()
        return sum(param.value.size for param in params), shapes[0]
    inputs = math.prod(shape)
    match layer:
        case Dense(units):
            return units * (inputs + 1), (units,)
        case TreeDense(tree):
            classes = len(nodes(tree)[0])
            return len(nodes(tree)) * inputs + classes, (classes,)
        case Conv() | MaxPool():
            stride = layer.stride or layer.size
            sides = [(side + 2 * layer.pad - layer.size) // stride + 1 for side in shape[:-1]]
            if isinstance(layer, MaxPool):
                return 0, (*sides, shape[-1])
            return layer.filters * (layer.size**2 * shape[-1] + 1), (*sides, layer.filters)
        case Maxout(group):
            return 0, (*shape[:-1], shape[-1] // group)
    return 0, shape
