"""Backpropagation. Forward, note each layer's backward function; then call them in reverse."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pycnn.layers.base import Backward, Context, Gradients, Layer, Param
from pycnn.support import Array, InputError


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


# That is all of backpropagation. The rest of this file saves needless work, and turns the usual
# slips in a layer into clear messages.


def past_the_first(ctx: Context) -> Context:
    """The context of a chain's later layers: an earlier layer may need their dx to learn."""
    return replace(ctx, needs_dx=True) if ctx.needs_dparams and not ctx.needs_dx else ctx


def learns(layer: Layer, ctx: Context) -> bool:
    """Whether this pass needs the gradient of any of the layer's Params."""
    return ctx.needs_dparams and any(not param.frozen for param in layer.params)


class ContractError(InputError, TypeError):
    """A layer has broken one of the rules that a net relies on."""


def checked_forward(layer: Layer, x: Array, ctx: Context) -> tuple[Array, Backward]:
    """`layer.forward`, with checks on what it and its backward function return.

    The layer gets x and dy in C order. In any other order, `a.reshape(-1)` is a copy, and what the
    layer wrote to it would be lost.
    """
    shape = x.shape  # the backward function keeps these two, so that x itself can be freed
    dtype = x.dtype
    match layer.forward(np.asarray(x, order="C"), ctx):
        case np.ndarray() as y, backward:
            y = y.astype(dtype, copy=False)  # a float16 net stays float16
        case _:
            raise ContractError(f"{layer}'s forward must end with `return y, backward`")
    if not (ctx.needs_dx or learns(layer, ctx)):  # letting go of backward frees its arrays
        return y, lambda dy: (None, [None] * len(layer.params))

    def checked_backward(dy: Array) -> tuple[Array | None, Gradients]:
        if not callable(backward):
            raise ContractError(f"{layer}'s forward returned {backward!r}, not a backward function")
        match backward(np.asarray(dy, dtype, order="C")):
            case dx, [*dparams] if len(dparams) == len(layer.params):
                if ctx.needs_dparams:
                    _require_shapes(layer, dparams)
            case _:
                raise ContractError(
                    f"{layer}'s backward must return dx and a list with a gradient for each Param"
                )
        if not ctx.needs_dx:
            return None, dparams
        if np.shape(dx) != shape:
            found = None if dx is None else np.shape(dx)
            raise ContractError(f"{layer}'s backward must give a dx of shape {shape}, not {found}")
        return np.asarray(dx), dparams

    return y, checked_backward


def _require_shapes(layer: Layer, dparams: Gradients) -> None:
    """Refuse a Param's gradient whose shape is not the Param's, apart from axes of length 1."""
    for param, gradient in zip(layer.params, dparams, strict=True):
        fits = gradient is not None and np.squeeze(gradient).shape == np.squeeze(param.value).shape
        if not (fits or param.frozen):
            raise ContractError(
                f"{layer}'s backward gave {param.name}, of shape {param.value.shape}, "
                f"a gradient of shape {np.shape(gradient)}; look for a missing sum or transpose"
            )
