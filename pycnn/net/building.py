"""From a list of layers to a net's own: copied, built, named, and with their first weights."""

import copy
import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from pycnn.fast.threads import computing
from pycnn.layers import Buffer, Context, Frozen, Layer, Param
from pycnn.layers.chain import params_of
from pycnn.layers.nesting import (
    buffers_of,
    build_chain,
    children_of,
    is_built_in,
    own_params,
    unbuild,
    walk,
)
from pycnn.layers.validation import as_layers
from pycnn.losses import Loss
from pycnn.support.arrays import Array
from pycnn.support.errors import InputError, require_one_of, require_whole, warn

if TYPE_CHECKING:
    from pycnn.net import Net

# The variance of the first weights, from a layer's fan-in and fan-out.
INITS: dict[str, Callable[[int, int], float]] = {
    "lecun": lambda fan_in, fan_out: 1 / fan_in,  # a signal keeps its size
    "he": lambda fan_in, fan_out: 2 / fan_in,  # even though ReLU drops half of it
    "xavier": lambda fan_in, fan_out: 2 / (fan_in + fan_out),  # and so, nearly, does a gradient
    "zeros": lambda fan_in, fan_out: 0,  # a lesson: the units can never come to differ
}
MULTIPLIERS = ("rate_mul", "l1_mul", "l2_mul")  # of a Param


def require_options(input_shape: Any, loss: Any, seed: Any, dtype: Any, init: Any) -> None:
    """Refuse what cannot describe a net."""
    if not np.iterable(input_shape):
        raise InputError(f"the input's shape must be a tuple, such as ({input_shape!r},)")
    for side in input_shape:
        require_whole("each side of the input", side)
    if not isinstance(loss, Loss):
        raise InputError(f"expected a loss such as Softmax(), with its brackets, found {loss!r}")
    require_whole("seed", seed, least=0)
    require_one_of("dtype", np.dtype(dtype).name, ["float16", "float32", "float64"])
    require_one_of("init", init, INITS)


def fresh_copy(given: Sequence[Layer]) -> list[Layer]:
    """A copy of the layers, of which all but those inside Frozen will be built anew."""
    layers = copy.deepcopy(as_layers(given, "a net's layers"))
    if not layers:
        raise InputError("a net needs at least one layer")
    learning = list(_outside_frozen(layers))
    if any(vars(layer).get("_is_trained") for layer in learning):
        warn(
            "these layers come from a trained net, but a new Net gives them new random weights; "
            "to keep theirs, use pycnn.transfer(net, data), or wrap them in Frozen([...])"
        )
    unbuild(learning)
    for layer in learning:
        vars(layer).pop("_is_trained", None)
        for param in layer.params:
            param.frozen = False
    return layers


def forget_training(layers: Sequence[Layer]) -> list[Layer]:
    """A copy of the layers from which a new net may be made without a warning."""
    copied = copy.deepcopy(as_layers(layers, "a net's layers"))
    for layer, _ in walk(copied):
        vars(layer).pop("_is_trained", None)
    return copied


def build(net: "Net", init: str) -> tuple[list[Param], list[Buffer]]:
    """Build the net's layers. Returns their Params and Buffers, named, and shared ones once."""
    kept = set(params_of([layer for layer, _ in walk(net.layers)]))  # those that Frozen has
    with computing():
        build_chain(net.layers, net.input_shape, np.random.default_rng(net.seed))
    if both := [k for k in _outside_frozen(net.layers) if any(p.frozen for p in own_params(k))]:
        raise InputError(f"{both[0]} cannot be both inside Frozen and outside it")
    dtype = np.result_type(net.dtype, np.float32)  # float16 is too coarse for small steps
    params: dict[Param, None] = {}
    buffers: dict[Buffer, None] = {}
    for name, layer in name_layers(net.layers).items():
        arrays: list[Param | Buffer] = [*own_params(layer), *buffers_of(layer)]
        for array in arrays:
            if array in params or array in buffers:
                continue
            array.name = f"{name}.{array.name.rpartition('.')[2]}"
            if isinstance(array, Buffer):
                buffers[array] = None
            else:
                params[array], array.grad = None, np.zeros(np.shape(array.value), dtype)
                if init != "lecun" and is_built_in(layer) and array not in kept:
                    _rescale(array, init)
            array.value = np.array(array.value, dtype, order="C")
    if len({array.name for array in (*params, *buffers)}) < len(params) + len(buffers):  # type: ignore[attr-defined]
        raise InputError("each Param and Buffer of a layer needs a name of its own")
    return list(params), list(buffers)


def name_layers(layers: Sequence[Layer]) -> dict[str, Layer]:
    """Count within each kind, through the whole net: conv1, relu1, conv2. A shared one once."""
    counts: Counter[str] = Counter()
    named = {}
    for layer in {id(layer): layer for layer, _ in walk(layers)}.values():
        kind = type(layer).__name__.lower()
        counts[kind] += 1
        while f"{kind}{counts[kind]}" in named:  # a class called Conv1 makes conv11 too
            counts[kind] += 1
        named[f"{kind}{counts[kind]}"] = layer
    return named


def arrays_of(net: "Net") -> dict[str, Array]:
    """All that a net has learned: the value of each Param and Buffer, by name."""
    held: list[Param | Buffer] = [*net.params, *net.buffers]
    return {array.name: array.value for array in held}


def apply_updates(net: "Net", ctx: Context) -> None:
    """Give the buffers the values that a pass asked for, unless it has diverged."""
    for buffer, value in (ctx.updates or {}).items():
        if buffer not in net.buffers:
            raise InputError(
                f"a layer updates {buffer}, which the net does not know and would not save: "
                "list it in self.buffers, and have a layer that holds others define children()"
            )
        if np.isfinite(value).all():
            buffer.value = np.array(value, buffer.value.dtype).reshape(buffer.value.shape)
    (ctx.updates or {}).clear()


def count_steps(net: "Net", steps: int | None) -> None:
    """Note that the weights have had so many more updates, or an unknown number."""
    if not net.steps and steps != 0:
        for layer, _ in walk(net.layers):
            vars(layer)["_is_trained"] = bool(own_params(layer))
    net.steps = None if steps is None else (net.steps or 0) + steps


def _outside_frozen(layers: Sequence[Layer]) -> Iterator[Layer]:
    for layer in layers:
        yield layer
        if not isinstance(layer, Frozen):
            yield from _outside_frozen(children_of(layer))


def _rescale(param: Param, init: str) -> None:
    """Layers draw their weights as LeCun does. The others differ from that by a factor."""
    if (w := param.value).ndim > 1:
        fan_in, fan_out = w.size // w.shape[0], w.size // w.shape[-1]
        param.value = w * math.sqrt(INITS[init](fan_in, fan_out) * fan_in)
