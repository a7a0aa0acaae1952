"""Backpropagation. Forward, note each layer's backward function; then call them in reverse."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from pycnn.layers.base import Backward, Context, Layer, Param
from pycnn.layers.validation import checked_gradients, is_ours
from pycnn.support.arrays import Array


def chain(layers: Sequence[Layer], x: Array, ctx: Context) -> tuple[Array, Backward]:
    """Run layers one after another, as if they were one layer with `params_of(layers)`."""
    dtype, tape = x.dtype, []
    for layer, its_ctx in zip(layers, _contexts(layers, ctx), strict=True):
        y, layer_backward = layer.forward(x, its_ctx)
        if its_ctx.needs_dx or _learns(layer, ctx):  # or else the way back ends before here
            tape.append((layer, layer_backward, its_ctx, x.shape))
        x = y.astype(dtype, copy=False)  # a float16 net stays float16 between its layers

    def backward(dy: Array) -> tuple[Array | None, list[Any]]:
        gradients: list[Any] = []
        for layer, layer_backward, its_ctx, x_shape in reversed(tape):
            returned = layer_backward(dy.astype(dtype, copy=False))
            dx, dparams = checked_gradients(returned, layer, its_ctx, x_shape)
            gradients = dparams + gradients
            dy = dx  # the chain rule: one layer's dx is the dy of the layer before it
        not_reached = len(params_of(layers)) - len(gradients)  # frozen ones, at the front
        return (dy if ctx.needs_dx else None), [None] * not_reached + gradients

    return x, backward


def params_of(layers: Sequence[Layer]) -> list[Param]:
    """The layers' Params, in order. A layer that is listed twice has its Params listed twice."""
    return [param for layer in layers for param in layer.params]


def _contexts(layers: Sequence[Layer], ctx: Context) -> Iterator[Context]:
    """To save work, no dx is needed until after a layer that learns. A user's may use its own."""
    for i, layer in enumerate(layers):
        may_need_dx = i > 0 and ctx.needs_dparams and not ctx.needs_dx
        if may_need_dx and (_learns(layers[i - 1], ctx) or not is_ours(layer)):
            ctx = replace(ctx, needs_dx=True)
        yield ctx


def _learns(layer: Layer, ctx: Context) -> bool:
    return ctx.needs_dparams and any(not param.frozen for param in layer.params)
