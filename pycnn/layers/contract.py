"""What every layer gets and must give, with clear messages. No mathematics is here."""

from dataclasses import replace

import numpy as np

from pycnn.layers.base import Backward, Context, Gradients, Layer
from pycnn.support import Array, InputError, Shape, warn


class ContractError(InputError, TypeError):
    """A layer's forward or backward returned something that a net cannot use."""


def checked_forward(layer: Layer, x: Array, ctx: Context) -> tuple[Array, Backward]:
    """`layer.forward`, and its backward, each given an array in C order and held to its shapes.

    In any other order, `a.reshape(-1)` is a copy, and what a layer wrote to it would be lost.
    """
    match layer.forward(np.asarray(x, order="C"), ctx):
        case (np.ndarray() as y, backward):
            y = y.astype(dtype := x.dtype, copy=False)  # a float16 net stays float16
        case _:
            raise ContractError(f"{layer}'s forward must end with `return y, backward`")
    if not (ctx.needs_dx or learns(layer, ctx)):  # letting go of backward frees its arrays
        return y, lambda dy: (None, [None] * len(layer.params))
    shape = x.shape

    def checked_backward(dy: Array) -> tuple[Array | None, Gradients]:
        if not callable(backward):
            raise ContractError(f"{layer}'s forward returned {backward!r}, not a backward function")
        returned = backward(np.asarray(dy, dtype, order="C"))
        dx, dparams = returned if isinstance(returned, tuple | list) else (None, None)
        if dparams is None or len(dparams) != len(layer.params) or (ctx.needs_dx and dx is None):
            raise ContractError(f"{layer}'s backward must return dx and a gradient for each Param")
        if ctx.needs_dparams:
            _require_shapes(layer, dparams)
        return _shaped(layer, dx, shape) if ctx.needs_dx else None, list(dparams)

    return y, checked_backward


def learns(layer: Layer, ctx: Context) -> bool:
    """Whether this pass needs the gradient of any of the layer's Params."""
    return ctx.needs_dparams and any(not param.frozen for param in layer.params)


def past_the_first(ctx: Context) -> Context:
    """The context of a chain's later layers, whose dx a layer before them may learn from."""
    return replace(ctx, needs_dx=True) if ctx.needs_dparams and not ctx.needs_dx else ctx


def as_layers(given: object, what: str) -> list[Layer]:
    """A list of layers, or an InputError that says how to write one."""
    if isinstance(given, str):
        raise InputError(
            f"{what} must be a list of layers, not text; "
            f"for a preset write [*pycnn.presets.get({given[:20]!r}), Dense(10)]"
        )
    if isinstance(given, Layer) or not np.iterable(given):
        raise InputError(f"{what} must be a list of layers, such as [Dense(8), ReLU()]")
    layers = list(given)
    for item in layers:
        if hasattr(item, "loss") and not isinstance(item, Layer):
            raise InputError(f"{item!r} is no layer; end with Dense, and pass a loss as loss=...")
        if not isinstance(item, Layer):
            raise InputError(f"expected a layer such as ReLU(), with its brackets, found {item!r}")
    return layers


def require_images(shape: Shape) -> None:
    """Refuse an example that has no height, width and channels."""
    if len(shape) != 3:
        raise InputError("it needs images, of shape (height, width, channels)")


def _require_shapes(layer: Layer, dparams: Gradients) -> None:
    for param, gradient in zip(layer.params, dparams, strict=True):
        fits = gradient is not None and np.squeeze(gradient).shape == np.squeeze(param.value).shape
        if not (fits or param.frozen):
            raise ContractError(
                f"{layer}'s backward gave {param.name}, of shape {param.value.shape}, "
                f"a gradient of shape {np.shape(gradient)}; look for a missing sum or transpose"
            )


def _shaped(layer: Layer, dx: Array, shape: Shape) -> Array:
    if np.shape(dx) != shape:
        problem = f"{layer}'s backward gave a dx of shape {np.shape(dx)} for an x of {shape}"
        try:
            same_size = np.size(dx) == np.prod(shape) and len(dx) == shape[0]
            dx = np.reshape(dx, shape) if same_size else np.broadcast_to(dx, shape)
        except ValueError:
            raise ContractError(problem) from None
        warn(f"{problem}; it is brought to that shape, which may be wrong")
    return np.asarray(dx)
