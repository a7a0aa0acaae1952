"""Looking inside a net: its table of layers, its activations, and the gradient at its input."""

from collections import Counter
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from pycnn.fast.threads import computing
from pycnn.fast.twins import with_twins
from pycnn.layers import Context, Layer, chain
from pycnn.layers.nesting import own_params, walk, with_children
from pycnn.net.building import name_layers
from pycnn.net.inputs import as_numbers, as_scores
from pycnn.net.watching import Visit, survey, watch
from pycnn.support.arrays import Array, Shape
from pycnn.support.tables import format_table

if TYPE_CHECKING:
    from pycnn.net import Net


def top_level_shapes(net: "Net") -> list[Shape]:
    """The shape of one example's output from each of `net.layers`."""
    return [v.y.shape[1:] for v in survey(net.layers, net.input_shape) if v.depth == 0]


def named_visits(net: "Net", visits: list[Visit]) -> dict[str, Visit]:
    """By the layers' names. The later places of a shared layer are dense1#2, dense1#3 and so on."""
    names, seen, named = _names(net), Counter[str](), {}
    for visit in visits:
        seen[name := names[id(visit.layer)]] += 1
        named[name if seen[name] == 1 else f"{name}#{seen[name]}"] = visit
    return named


def activations(net: "Net", x: ArrayLike) -> dict[str, Array]:
    """Each layer's output for a batch."""
    visits, _ = watch(net.layers, as_numbers(net, net.as_batch(x)))
    return {name: np.array(visit.y) for name, visit in named_visits(net, visits).items()}


def input_gradient(net: "Net", x: ArrayLike, y: ArrayLike) -> Array:
    """The gradient of the summed loss with respect to the numbers that the first layer gets."""
    batch, pieces = net.as_batch(x), []
    targets, size = net.as_targets(y, len(batch)), net.footprint.piece_size(len(batch), False)
    ctx = Context(False, np.random.default_rng(net.seed), needs_dparams=False, updates={})
    layers = with_twins(net.layers, ctx) if net.fast else net.layers
    for piece in (slice(start, start + size) for start in range(0, len(batch), size)):
        with computing():
            last, backward = chain(layers, as_numbers(net, batch[piece]), ctx)
            _, dscores = net.loss.loss(as_scores(last), targets[piece])
            pieces.append(backward(dscores.reshape(last.shape))[0])
    return np.ascontiguousarray(np.concatenate(pieces)).reshape(np.shape(x))


def summary(net: "Net") -> str:
    """A row for each layer. Those inside a container are indented."""
    names, listed, shapes = _names(net), set(), dict[int, list[Shape]]()
    for visit in survey(net.layers, net.input_shape):
        shapes.setdefault(id(visit.layer), []).append(visit.y.shape[1:])

    def spanned(inner: list[Layer]) -> list[Any]:
        ends = dict.fromkeys(names[id(layer)] for layer in (inner[0], inner[-1]))
        return [_Text(" to ".join(ends))]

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
    return format_table(rows, left=3)


def _names(net: "Net") -> dict[int, str]:
    return {id(layer): name for name, layer in name_layers(net.layers).items()}


class _Text(str):
    __repr__ = str.__str__  # without quotes
