"""Lists of layers, some of which hold lists of their own: building them, and looking inside."""

import copy
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from pycnn.layers.base import Buffer, Context, Layer, Param
from pycnn.layers.chain import params_of
from pycnn.layers.contract import ContractError, checked_forward
from pycnn.support import Array, Generator, InputError, Shape

# The layers that `build_chain` leaves as they are, by id. A copy of one is not among them.
built = WeakValueDictionary[int, Layer]()


def build_chain(layers: Sequence[Layer], input_shape: Shape, rng: Generator) -> Shape:
    """Build each layer for the output of the one before it. Returns the last output's shape.

    A layer that is listed twice is built once, and so shares its weights.
    """
    shape = input_shape
    for i, layer in enumerate(layers):
        try:
            if id(layer) not in built:
                layer.build(shape, rng)
                built[id(layer)] = layer
            inner = params_of(children_of(layer))
            if not set(inner) <= set(layer.params):
                layer.params = [*layer.params, *inner]
            shape = try_out(layer, shape, rng).shape[1:]
        except ContractError:
            raise
        except ValueError as error:
            name = type(layer).__name__ if children_of(layer) else str(layer)
            name += "".join(f", {p.name} {p.value.shape}" for p in layer.params[:1])
            raise InputError(
                f"layer {i + 1}, {name}, does not fit its input of shape {shape}: {error}"
            ) from error
    return shape


def try_out(layer: Layer, shape: Shape, rng: Generator) -> Array:
    """Its output for a batch of no examples, which costs nothing, or else for one of zeros."""
    ctx = Context(False, rng, updates={})
    with suppress(Exception), warnings.catch_warnings(action="error"):
        y, _ = checked_forward(layer, np.zeros((0, *shape), np.float32), ctx)
        if y.ndim > 1 and all(y.shape[1:]):  # an array made from an empty list has no such axes
            return y
    return checked_forward(layer, np.zeros((1, *shape), np.float32), ctx)[0]


def children_of(layer: Layer) -> Sequence[Layer]:
    """`layer.children()`, also for a layer that uses that name for an attribute of its own."""
    method = type(layer).children
    try:
        return list(method(layer)) if callable(method) else ()
    except AttributeError:
        if id(layer) in built:
            raise
        return ()  # it makes them in `build`


def own_params(layer: Layer) -> list[Param]:
    """A layer's Params, less those of its children."""
    inner = set(params_of(children_of(layer)))
    return [param for param in layer.params if param not in inner]


def buffers_of(layer: Layer) -> list[Buffer]:
    """`layer.buffers`, also for a layer that uses that name for something else."""
    own = layer.buffers if isinstance(layer.buffers, list | tuple) else ()
    return [buffer for buffer in own if isinstance(buffer, Buffer)]


def walk(layers: Sequence[Layer], depth: int = 0) -> Iterator[tuple[Layer, int]]:
    """Every layer and how deep it lies, depth first: a container, and then its children."""
    for layer in layers:
        yield layer, depth
        yield from walk(children_of(layer), depth + 1)


def with_children(layer: Layer, change: Callable[[list[Layer]], list[Layer]]) -> Layer:
    """A shallow copy of a container, in which `change` has replaced each list of children."""
    inside = set(map(id, children_of(layer)))
    if not inside:
        return layer

    def replaced(value: Any) -> Any:
        if id(value) in inside:
            return change([value])[0]
        if type(value) is dict:
            return {key: replaced(item) for key, item in value.items()}
        if type(value) not in (list, tuple) or not value:
            return value
        is_chain = inside.issuperset(map(id, value))
        return type(value)(change(list(value)) if is_chain else map(replaced, value))

    changed = copy.copy(layer)
    vars(changed).update(replaced(vars(layer)))
    return changed
