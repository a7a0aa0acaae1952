"""Lists of layers, some of which hold lists of their own: looking inside, building and copying.

No mathematics is here.
"""

import copy
from collections.abc import Callable, Iterator, Sequence
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from pycnn.layers.base import Buffer, Context, Layer, Param
from pycnn.layers.chain import ContractError, checked_forward, params_of
from pycnn.support import Array, Generator, InputError, Shape, warn

# The layers that have been built, by id. `build_chain` leaves them as they are.
built = WeakValueDictionary[int, Layer]()


def as_layers(given: object, what: str = "a net's layers") -> list[Layer]:
    """A list of layers, or an InputError that says how to write one."""
    if isinstance(given, str):
        raise InputError(
            f"{what} must be a list of layers, not text; "
            f"for a preset write [*pycnn.presets.get({given[:20]!r}), Dense(10)]"
        )
    if not np.iterable(given):
        raise InputError(f"{what} must be a list of layers, such as [Dense(8), ReLU()]")
    layers = list(given)
    for item in layers:
        if isinstance(item, Layer):
            continue
        if hasattr(item, "loss"):
            raise InputError(f"{item!r} is no layer; end with Dense, and pass a loss as loss=...")
        raise InputError(f"expected a layer such as ReLU(), with its brackets, found {item!r}")
    return layers


# Looking inside


def children_of(layer: Layer) -> list[Layer]:
    """`layer.children()`. A container that makes them in `build` has none until then."""
    try:
        return list(layer.children())
    except TypeError as error:
        raise ContractError(f"{layer}'s children must be a method that lists layers") from error
    except AttributeError:
        if id(layer) in built:
            raise
        return []


def walk(
    layers: Sequence[Layer], frozen: bool = True, depth: int = 0
) -> Iterator[tuple[Layer, int]]:
    """Every layer and how deep it lies, depth first: a container, and then its children."""
    for layer in layers:
        yield layer, depth
        if frozen or not layer._freezes:
            yield from walk(children_of(layer), frozen, depth + 1)


def outside_frozen(layers: Sequence[Layer]) -> Iterator[Layer]:
    """Every layer, at any depth, except those inside Frozen."""
    return (layer for layer, _ in walk(layers, frozen=False))


def are_built_in(layers: Sequence[Layer]) -> bool:
    """Whether all the layers, at any depth, are pycnn's own. A subclass may do anything."""
    return all(layer.__module__.startswith("pycnn.layers.") for layer, _ in walk(layers))


def own_params(layer: Layer) -> list[Param]:
    """A layer's Params, less those of its children."""
    inner = set(params_of(children_of(layer)))
    return [param for param in layer.params if param not in inner]


def name_layers(layers: Sequence[Layer]) -> dict[str, Layer]:
    """Number the layers of each kind, at any depth: conv1, relu1, conv2. A shared one once."""
    distinct = {id(layer): layer for layer, _ in walk(layers)}
    named = {}
    for layer in distinct.values():
        kind = type(layer).__name__.lower()
        number = 1
        while f"{kind}{number}" in named:
            number += 1
        named[f"{kind}{number}"] = layer
    return named


# Building


def build_chain(layers: Sequence[Layer], input_shape: Shape, rng: Generator) -> Shape:
    """Build each layer for the output of the one before it. Returns the last output's shape.

    A layer that is listed twice is built once, and so shares its weights.
    """
    shape = input_shape
    for number, layer in enumerate(layers, start=1):
        try:
            if id(layer) not in built:
                layer.build(shape, rng)
                built[id(layer)] = layer
            inner = params_of(children_of(layer))
            if not set(inner) <= set(layer.params):  # a container need not list them itself
                layer.params = [*layer.params, *inner]
            ctx = Context(False, rng, updates={})
            y, _ = checked_forward(layer, trial_batch([layer], shape), ctx)
            shape = y.shape[1:]
        except ContractError:
            raise
        except ValueError as error:
            name = type(layer).__name__ if children_of(layer) else str(layer)
            if layer.params:
                name += f", {layer.params[0].name} {layer.params[0].value.shape}"
            raise InputError(
                f"layer {number}, {name}, does not fit its input of shape {shape}: {error}"
            ) from error
    return shape


def trial_batch(layers: Sequence[Layer], shape: Shape) -> Array:
    """Zeros to run these layers on, in order to learn the shapes of their outputs."""
    # A batch of no examples costs nothing, but a user's layer need not accept one.
    count = 0 if are_built_in(layers) else 2
    return np.zeros((count, *shape), np.float32)


def name_arrays(layers: Sequence[Layer]) -> list[Param | Buffer]:
    """Put each layer's name before those of its Params and Buffers. Returns each of them once."""
    owners: dict[Param | Buffer, str] = {}
    for name, layer in name_layers(layers).items():
        if not np.iterable(layer.buffers) or any(not isinstance(b, Buffer) for b in layer.buffers):
            raise ContractError(f"{layer}'s buffers must be a list of Buffer(name, value)")
        for array in own_params(layer) + list(layer.buffers):
            owners.setdefault(array, name)
    for array, owner in owners.items():
        array.name = f"{owner}.{array.name.rpartition('.')[2]}"  # it may have an earlier net's
    if len({array.name for array in owners}) < len(owners):
        raise InputError("each Param and Buffer of a layer needs a name of its own")
    return list(owners)


# Copying


def fresh_copy(given: Sequence[Layer]) -> list[Layer]:
    """A copy of the layers for a new net. All but those inside Frozen will be built anew."""
    given = as_layers(given)
    if any(param._trained for layer in outside_frozen(given) for param in own_params(layer)):
        warn(
            "these layers come from a trained net, but a new Net gives them new random weights; "
            "to keep theirs, use pycnn.transfer(net, data), or wrap them in Frozen([...])"
        )
    layers = forget_training(given)
    owned = [(layer, own_params(layer)) for layer in outside_frozen(layers)]
    for layer, own in owned:
        built.pop(id(layer), None)
        if len(own) < len(layer.params):  # a container, whose children will get new Params
            layer.params = own
        for param in own:
            param.frozen = False
    return layers


def forget_training(layers: Sequence[Layer]) -> list[Layer]:
    """A copy of the layers, with their weights, from which a net can be made without a warning."""
    layers = as_layers(layers)
    copied = copy.deepcopy(layers)
    for (old, _), (new, _) in zip(walk(layers), walk(copied), strict=True):
        if id(old) in built:
            built[id(new)] = new
    for param in params_of(copied):
        param._trained = False
    return copied


def with_children(layer: Layer, change: Callable[[list[Layer]], list[Layer]]) -> Layer:
    """A shallow copy of a container, in which `change` has replaced each list of children.

    A container may keep its children in any attribute: alone, or in lists, tuples and dictionaries.
    """
    child_ids = set(map(id, children_of(layer)))
    if not child_ids:
        return layer

    def replaced(value: Any) -> Any:
        if id(value) in child_ids:
            return change([value])[0]
        if type(value) is dict:
            return {key: replaced(item) for key, item in value.items()}
        if type(value) not in (list, tuple) or not value:
            return value
        is_chain = child_ids.issuperset(map(id, value))
        return type(value)(change(list(value)) if is_chain else map(replaced, value))

    changed = copy.copy(layer)
    vars(changed).update(replaced(vars(layer)))
    return changed
