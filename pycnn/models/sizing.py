"""The limits on a net from a flag or a model file, checked before the net takes any memory.

A slip such as Dense(2000000) could fill the memory. So a dry run builds a copy of the layers with
blank weights, one layer at a time, and stops at the first layer that passes a limit.
"""

import copy
import math
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

import numpy as np

from pycnn.fast.threads import computing
from pycnn.layers import LAYERS, Layer, Param, build_chain
from pycnn.layers.nesting import as_layers, walk, with_children
from pycnn.net.tracing import survey
from pycnn.support import Array, InputError, Shape

MAX_PARAMETERS = 200_000_000
MAX_OUTPUTS = 50_000_000  # of one layer for one example, padding included
MAX_LAYERS = 10_000  # a shared layer counts at each of its places
MAX_DEPTH = 16


def require_modest_net(shape: Shape, layers: Sequence[Layer]) -> None:
    """Refuse a net past the limits. Layers that do not fit together are left for Net to explain."""
    layers = as_layers(layers)
    try:
        for count, (_, depth) in enumerate(walk(layers)):
            if count >= MAX_LAYERS or depth > MAX_DEPTH:
                raise MemoryError(f"the limits are {MAX_LAYERS:,} layers, nested {MAX_DEPTH} deep")
        with suppress(InputError), computing():
            _dry_run(copy.deepcopy(layers), shape, sizes={})
    except MemoryError as error:
        raise InputError(f"the net is too large: {error}") from None


def _dry_run(layers: list[Layer], shape: Shape, sizes: dict[Param, int]) -> list[Layer]:
    """Build a chain of layers and return it. `sizes` has each Param so far, a shared one once."""
    for layer in layers:
        _require_padded_input(layer, shape)
        if type(layer) in LAYERS:  # each branch of pycnn's containers gets the container's input
            with_children(layer, partial(_dry_run, shape=shape, sizes=sizes))
        output_shape = build_chain([layer], shape, _BlankWeights(np.random.PCG64(0)))
        for visit in survey([layer], shape):  # this sees inside a student's own container too
            _require_padded_input(visit.layer, visit.input_shape)
            _require_outputs(visit.layer, visit.y.shape[1:])
        shape = output_shape
        sizes |= {param: param.value.size for param in layer.params}
        _require_parameters(sum(sizes.values()))
    return layers


class _BlankWeights(np.random.Generator):
    """In place of many random weights it gives zeros, which take no memory until they change."""

    drawn = 0  # a layer may draw many times, as TreeDense does

    def normal(self, loc: float = 0, scale: float = 1, size: Shape | None = None) -> Array:  # type: ignore[override]
        count = np.prod(size or 1, dtype=object)  # a Python integer, which cannot overflow
        self.drawn += count
        _require_parameters(self.drawn)
        return np.zeros(size) if size and count > 10_000 else super().normal(loc, scale, size)


def _require_parameters(count: int) -> None:
    if count > MAX_PARAMETERS:
        raise MemoryError(
            f"{count:,} parameters or more, and the limit is {MAX_PARAMETERS // 10**6} million"
        )


def _require_padded_input(layer: Layer, shape: Shape) -> None:
    pad = getattr(layer, "pad", 0)
    margin = 2 * pad if isinstance(pad, int) else 0
    _require_outputs(layer, (*(side + margin for side in shape[:-1]), *shape[-1:]))


def _require_outputs(layer: Layer, shape: Shape) -> None:
    if math.prod(shape) > MAX_OUTPUTS:
        raise MemoryError(f"{layer} takes more than {MAX_OUTPUTS:,} numbers for one example")
