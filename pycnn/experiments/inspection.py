"""The numbers inside a net as it looks at one example."""

import numpy as np
from numpy.typing import ArrayLike

from pycnn.layers import Context
from pycnn.layers.base import Backward
from pycnn.net import Net
from pycnn.net.building import name_layers
from pycnn.support.arrays import Array


def layer_outputs(net: Net, example: ArrayLike) -> list[tuple[str, Array]]:
    """Each layer's name and output, in the order in which the layers were listed."""
    outputs = [y[0] for y, _ in _walk(net, example)]
    return list(zip(name_layers(net.layers), outputs, strict=True))


def input_gradient(net: Net, example: ArrayLike) -> Array:
    """How fast the best score changes with each number of the input."""
    steps = _walk(net, example)
    scores = steps[-1][0]
    dy = np.zeros(scores.shape, scores.dtype)
    dy.flat[scores.argmax()] = 1
    for _, backward in reversed(steps):
        dy = np.asarray(backward(dy)[0])
    return np.asarray(dy[0])


def _walk(net: Net, example: ArrayLike) -> list[tuple[Array, Backward]]:
    x, ctx = net._as_numbers(net.as_batch(example)[:1]), Context(False, np.random.default_rng(0))
    steps = []
    for layer in net.layers:
        x, backward = layer.forward(x, ctx)
        steps.append((x, backward))
    return steps
