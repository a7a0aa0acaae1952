"""Backpropagation. Forward, note each layer's backward function; then call them in reverse."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from pycnn.layers.base import Backward, Context, Layer, Param
from pycnn.layers.validation import checked_gradients, is_ours
from pycnn.support.arrays import Array


def chain(layers: Sequence[Layer], x: Array, ctx: Context) -> tuple[Array, Backward]:
    """Run layers one after another, as if they were one layer with `params_of(layers)`.

    The algorithm is the lines below. The code adds only a check, and skips work that is not needed.

        for layer in layers:
            x, layer_backward = layer.forward(x, ctx)
            tape.append(layer_backward)
        ...
        for layer_backward in reversed(tape):
            dy, dparams = layer_backward(dy)
    """
    dtype, needs_dx, tape = x.dtype, ctx.needs_dx, []
    for i, layer in enumerate(layers):
        if i and ctx.needs_dparams and not is_ours(layer):  # it may need dx within itself
            ctx = replace(ctx, needs_dx=True)
        y, layer_backward = layer.forward(x, ctx)
        # The way back can end at the first layer that learns: those before it need no gradient.
        learns = ctx.needs_dparams and any(not param.frozen for param in layer.params)
        if learns or ctx.needs_dx:
            dx_shape = x.shape if ctx.needs_dx else None  # to check dx against, if it is needed
            tape.append((layer, layer_backward, dx_shape))
        if learns and not ctx.needs_dx:
            ctx = replace(ctx, needs_dx=True)  # the layers after it must pass the gradient back
        x = y.astype(dtype, copy=False)  # a float16 net stays float16 between its layers

    def backward(dy: Array) -> tuple[Array | None, list[Any]]:
        gradients: list[Any] = []
        for layer, layer_backward, dx_shape in reversed(tape):
            returned = layer_backward(dy.astype(dtype, copy=False))
            dx, dparams = checked_gradients(layer, returned, dx_shape, ctx.needs_dparams)
            gradients = dparams + gradients
            dy = dx  # the chain rule: one layer's dx is the dy of the layer before it
        not_reached = len(params_of(layers)) - len(gradients)  # frozen ones, at the front
        return (dy if needs_dx else None), [None] * not_reached + gradients

    return x, backward


def params_of(layers: Sequence[Layer]) -> list[Param]:
    """The layers' Params, in order. A layer that is listed twice has its Params listed twice."""
    return [param for layer in layers for param in layer.params]
