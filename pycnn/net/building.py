"""From a list of layers to a net's own: copied, built, named, and with their initial weights."""

import copy
import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextvars import copy_context
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import DTypeLike

from pycnn.fast.threads import computing
from pycnn.layers import Buffer, Context, Frozen, Layer, Param
from pycnn.layers.base import FAN
from pycnn.layers.chain import params_of
from pycnn.layers.contract import as_layers
from pycnn.layers.nesting import buffers_of, build_chain, built, children_of, own_params, walk
from pycnn.losses import Loss
from pycnn.net.memory import Footprint
from pycnn.net.watching import survey
from pycnn.support import Array, InputError, Shape, require_one_of, require_whole, warn

if TYPE_CHECKING:
    from pycnn.net import Net

# The initial weights have a variance of 1/n, with n from a layer's fan-in and fan-out.
INITS: dict[str, Callable[[int, int], float]] = {
    "lecun": lambda fan_in, fan_out: fan_in,  # a signal keeps its size
    "he": lambda fan_in, fan_out: fan_in / 2,  # even though ReLU drops half of it
    "xavier": lambda fan_in, fan_out: (fan_in + fan_out) / 2,  # and so, nearly, does a gradient
    "zeros": lambda fan_in, fan_out: math.inf,  # a lesson: the units can never come to differ
}
MULTIPLIERS = ("rate_mul", "l1_mul", "l2_mul")  # of a Param


def require_options(
    input_shape: object, loss: Loss, seed: int, dtype: DTypeLike, init: str
) -> None:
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
    if not (given := as_layers(given, "a net's layers")):
        raise InputError("a net needs at least one layer")
    if any(param._trained for layer in _outside_frozen(given) for param in own_params(layer)):
        warn(
            "these layers come from a trained net, but a new Net gives them new random weights; "
            "to keep theirs, use pycnn.transfer(net, data), or wrap them in Frozen([...])"
        )
    layers = forget_training(given)
    for layer, own in [(layer, own_params(layer)) for layer in _outside_frozen(layers)]:
        built.pop(id(layer), None)
        if len(own) < len(layer.params):  # its children's are soon to change
            layer.params = own
        for param in own:
            param.frozen = False
    return layers


def forget_training(layers: Sequence[Layer]) -> list[Layer]:
    """A copy of the layers from which a new net may be made without a warning."""
    copied = copy.deepcopy(layers := as_layers(layers, "a net's layers"))
    for (old, _), (new, _) in zip(walk(layers), walk(copied), strict=True):
        if id(old) in built:
            built[id(new)] = new
    for param in params_of(copied):
        param._trained = False
    return copied


def build(net: "Net", init: str) -> tuple[list[Param], list[Buffer]]:
    """Build the net's layers. Returns their Params and Buffers, named, and shared ones once."""
    with computing():
        (setting := copy_context()).run(FAN.set, INITS[init])
        setting.run(build_chain, net.layers, net.input_shape, np.random.default_rng(net.seed))
    dtype = np.result_type(net.dtype, np.float32)  # float16 is too coarse for small steps
    held: dict[Param | Buffer, None] = {}
    for name, layer in name_layers(net.layers).items():
        for array in list[Param | Buffer]((*own_params(layer), *buffers_of(layer))):
            if array not in held:
                held[array], array.name = None, f"{name}.{array.name.rpartition('.')[2]}"
                array.value = np.array(array.value, dtype, order="C")
    if len({array.name for array in held}) < len(held):
        raise InputError("each Param and Buffer of a layer needs a name of its own")
    params = [array for array in held if isinstance(array, Param)]
    for param in params:
        param.grad = np.zeros(param.value.shape, dtype)
    return params, [array for array in held if isinstance(array, Buffer)]


def measure(net: "Net") -> tuple[list[Shape], Footprint]:
    """Learn from a pass of zeros the shape of each layer's output, and the net's footprint."""
    visits = survey(net.layers, net.input_shape)
    for visit in visits:
        if visit.ctx.needs_dparams and any(param.frozen for param in own_params(visit.layer)):
            raise InputError(f"{visit.layer} cannot be both inside Frozen and outside it")
    return [v.y.shape[1:] for v in visits if v.depth == 0], Footprint(net, visits)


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
        for param in net.params:
            param._trained = True
    net.steps = None if steps is None else (net.steps or 0) + steps


def _outside_frozen(layers: Sequence[Layer]) -> Iterator[Layer]:
    for layer in layers:
        yield layer
        if not isinstance(layer, Frozen):
            yield from _outside_frozen(children_of(layer))
