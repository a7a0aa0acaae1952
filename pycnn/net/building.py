"""Fitting a list of layers together: their weights, their names and their shapes."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from pycnn.layers import Context, Layer, Param
from pycnn.support.arrays import Generator, Shape
from pycnn.support.errors import InputError


def name_layers(layers: Sequence[Layer]) -> list[str]:
    """Count within each kind: conv1, relu1, conv2. A layer listed twice keeps its one name."""
    counts: Counter[str] = Counter()
    names: dict[int, str] = {}
    for layer in layers:
        if not isinstance(layer, Layer):
            raise InputError(f"expected a layer such as ReLU(), with its brackets, found {layer!r}")
        if id(layer) not in names:
            kind = type(layer).__name__.lower()
            counts[kind] += 1
            names[id(layer)] = f"{kind}{counts[kind]}"
    return [names[id(layer)] for layer in layers]


def build(
    layers: Sequence[Layer], shape: Shape, rng: Generator, dtype: np.dtype[np.floating]
) -> tuple[list[Param], list[Shape]]:
    """Give each layer its weights, and find its output's shape by passing it zeros.

    Returns the parameters, a shared one once, and the shapes.
    """
    params: list[Param] = []
    shapes: list[Shape] = []
    names = name_layers(layers)
    for i, (name, layer) in enumerate(zip(names, layers, strict=True)):
        try:
            if name not in names[:i]:
                layer.build(shape, rng)
            for param in layer.params:
                if param not in params:
                    param.name = f"{name}.{param.name.rpartition('.')[2]}"
                    param.value = np.array(param.value, dtype, order="C")
                    param.grad = np.zeros(param.value.shape, dtype)
                    params.append(param)
            y, _ = layer.forward(np.zeros((1, *shape), dtype), Context(False, rng))
        except ValueError as error:
            weights = "".join(f", {p.name} {p.value.shape}" for p in layer.params[:1])
            raise InputError(
                f"layer {i + 1}, {layer}{weights}, does not fit its input of shape {shape}: {error}"
            ) from error
        shape = y.shape[1:]
        shapes.append(shape)
    if len({param.name for param in params}) < len(params):
        raise InputError("each Param of a layer needs a name of its own")
    return params, shapes
