"""Lists of layers, some of which hold lists of their own: building them, and looking inside."""

import copy
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from pycnn.layers.base import Buffer, Context, Layer, Param
from pycnn.layers.chain import params_of
from pycnn.layers.validation import is_ours
from pycnn.support.arrays import Generator, Shape
from pycnn.support.errors import InputError


def build_chain(layers: Sequence[Layer], input_shape: Shape, rng: Generator) -> Shape:
    """Build each layer for the output of the one before it. Returns the last output's shape.

    A layer that is listed twice is built once, and so shares its weights.
    """
    shape = input_shape
    for i, layer in enumerate(layers):
        try:
            if not vars(layer).get("_is_built"):
                layer.build(shape, rng)
                mark_built(layer, True)
            inner = params_of(children_of(layer))
            if not set(inner) <= set(layer.params):
                layer.params = [*layer.params, *inner]
            shape = _output_shape(layer, shape, rng)
        except ValueError as error:
            name = type(layer).__name__ if children_of(layer) else str(layer)
            name += "".join(f", {p.name} {p.value.shape}" for p in layer.params[:1])
            raise InputError(
                f"layer {i + 1}, {name}, does not fit its input of shape {shape}: {error}"
            ) from error
    return shape


def mark_built(layer: Layer, built: bool) -> None:
    """Say whether `build_chain` is to leave this layer's weights as they are."""
    vars(layer)["_is_built"] = built  # a frozen dataclass would refuse an assignment


def unbuild(layers: Sequence[Layer]) -> None:
    """Have these layers built anew. A container forgets its children's Params, soon to change."""
    for layer, own in [(layer, own_params(layer)) for layer in layers]:
        mark_built(layer, False)
        if len(own) < len(layer.params):
            layer.params = own


def children_of(layer: Layer) -> Sequence[Layer]:
    """`layer.children()`, also for a layer that uses that name for an attribute of its own."""
    method = type(layer).children
    try:
        return list(method(layer)) if callable(method) else ()
    except AttributeError:
        if vars(layer).get("_is_built"):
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


def is_built_in(layer: Layer) -> bool:
    """Whether this layer, and every one inside it, is pycnn's own."""
    return all(is_ours(inner) for inner, _ in walk([layer]))


def _output_shape(layer: Layer, shape: Shape, rng: Generator) -> Shape:
    """Pass it zeros. pycnn's own layers take a batch of no examples, which costs nothing."""
    x = np.zeros((0 if is_built_in(layer) else 1, *shape), np.float32)
    return layer.forward(x, Context(False, rng, updates={}))[0].shape[1:]
