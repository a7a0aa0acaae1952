"""Looking inside a net: its table of layers, its activations, and the gradient at its input."""

from collections import Counter
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from pycnn.fast.threads import computing
from pycnn.layers import Context, Layer
from pycnn.layers.nesting import own_params, walk, with_children
from pycnn.net.building import name_layers
from pycnn.net.inputs import as_gradient, as_numbers
from pycnn.net.memory import pieces
from pycnn.net.watching import Visit, survey, watch
from pycnn.support import Array, InputError, Shape, format_table, require_one_of

if TYPE_CHECKING:
    from pycnn.net import Net


def named_visits(net: "Net", visits: list[Visit]) -> dict[str, Visit]:
    """By the layers' names. The later places of a shared layer are dense1#2, dense1#3 and so on."""
    names, seen, named = _names(net), Counter[str](), {}
    for visit in visits:
        seen[name := names[id(visit.layer)]] += 1
        named[name if seen[name] == 1 else f"{name}#{seen[name]}"] = visit
    return named


def activations(net: "Net", x: ArrayLike, training: bool) -> dict[str, Array]:
    """Each layer's output for a batch. In training, the draws are those of the next `forward`."""
    rng = np.random.default_rng([net.seed, net.passes + training])
    ctx = Context(training, rng, needs_dx=False, needs_dparams=False, updates={})
    visits, _ = watch(net.layers, as_numbers(net, net.as_batch(x)), ctx)
    return {name: np.array(visit.y) for name, visit in named_visits(net, visits).items()}


def input_gradient(
    net: "Net", x: ArrayLike, y: ArrayLike | None, layer: str | None, dy: ArrayLike | None
) -> Array:
    """The gradient at the numbers that the first layer gets, from the loss or from dy."""
    if (y is None) == (dy is None) or (dy is None and layer is not None):
        raise InputError("input_gradient takes either the targets y, or dy and perhaps its layer")
    batch = net.as_batch(x)
    with computing():
        if dy is not None:
            visits, backward = watch(net.layers, as_numbers(net, batch), needs_dx=True)
            named, last = named_visits(net, visits), [v for v in visits if v.depth == 0][-1]
            if layer is not None:
                require_one_of("layer", layer, named)
            start = last if layer is None else named[layer]
            start.given_dy = as_gradient(dy, start.y)
            dx = backward(np.zeros_like(last.y))[0]
        else:
            dx = _from_the_loss(net, batch, net.as_targets(np.asarray(y), len(batch)))
    return np.ascontiguousarray(dx).reshape(np.shape(x))


def _from_the_loss(net: "Net", batch: Array, targets: Array) -> Array:
    ctx = Context(False, np.random.default_rng(net.seed), needs_dparams=False, updates={})
    run, dxs = net._chain(net.layers, ctx), []
    for piece in pieces(net, len(batch)):
        last, backward = run(as_numbers(net, batch[piece]), ctx)
        _, dscores = net.loss.loss(net.loss._as_scores(last), targets[piece])
        dxs.append(backward(dscores.reshape(last.shape))[0])
    return np.concatenate(dxs)


def summary(net: "Net") -> str:
    """A row for each layer. Those inside a container are indented."""
    names, listed, shapes = _names(net), set(), dict[int, list[Shape]]()
    for visit in survey(net.layers, net.input_shape):
        shapes.setdefault(id(visit.layer), []).append(visit.y.shape[1:])

    def spanned(inner: list[Layer]) -> list[Layer]:
        ends = dict.fromkeys(names[id(layer)] for layer in (inner[0], inner[-1]))
        return [_Text(" to ".join(ends))]  # type: ignore[list-item]

    rows = [["name", "layer", "output", "parameters"], ["input", "", str(net.input_shape), ""]]
    for layer, depth in walk(net.layers):
        name, count = names[id(layer)], sum(param.value.size for param in own_params(layer))
        shape = str(shapes[id(layer)].pop(0)) if shapes.get(id(layer)) else ""
        size = "" if not count else "shared" if name in listed else f"{count:,}"
        rows.append(["  " * depth + name, repr(with_children(layer, spanned)), shape, size])
        listed.add(name)
    if frozen := sum(param.value.size for param in net.params if param.frozen):
        rows.append(["frozen", "", "", f"{frozen:,}"])
    rows.append(["total", repr(net.loss), "", f"{sum(p.value.size for p in net.params):,}"])
    return _Text(format_table(rows, left=3))


def _names(net: "Net") -> dict[int, str]:
    return {id(layer): name for name, layer in name_layers(net.layers).items()}


class _Text(str):
    __repr__ = str.__str__  # without quotes, so that a notebook shows it as it prints
