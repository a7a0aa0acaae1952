"""Backpropagation. Forward, note each layer's backward function; then call them in reverse."""

from collections.abc import Sequence

from pycnn.layers.base import Backward, Context, Gradients, Layer, Param
from pycnn.layers.contract import checked_forward, past_the_first
from pycnn.support import Array


def chain(layers: Sequence[Layer], x: Array, ctx: Context) -> tuple[Array, Backward]:
    """Run layers one after another, as if they were one layer with `params_of(layers)`."""
    tape = []
    for layer in layers:
        x, layer_backward = checked_forward(layer, x, ctx)  # layer.forward(x, ctx), with checks
        tape.append(layer_backward)
        ctx = past_the_first(ctx)  # sets needs_dx: only the first layer may leave out its dx

    def backward(dy: Array) -> tuple[Array, Gradients]:
        gradients: Gradients = []
        for layer_backward in reversed(tape):
            dy, dparams = layer_backward(dy)  # the chain rule: its dx is the dy of the layer before
            gradients = dparams + gradients
        return dy, gradients

    return x, backward


def params_of(layers: Sequence[Layer]) -> list[Param]:
    """The layers' Params, in order. A layer that is listed twice has its Params listed twice."""
    return [param for layer in layers for param in layer.params]
