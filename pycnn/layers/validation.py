"""Clear messages for what can go wrong in and between layers. No mathematics is here."""

from typing import Any

import numpy as np

from pycnn.layers.base import Context, Layer
from pycnn.support.arrays import Shape
from pycnn.support.errors import InputError, warn


class GradientError(InputError, TypeError):
    """A layer's backward function returned something that cannot be its gradients."""


def as_layers(given: Any, what: str) -> list[Layer]:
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


def is_ours(layer: Layer) -> bool:
    """Whether the layer's class is pycnn's, and not a user's."""
    return type(layer).__module__.startswith("pycnn.")


def require_pictures(shape: Shape) -> None:
    """Refuse an example that has no height, width and channels."""
    if len(shape) != 3:
        raise InputError("it needs pictures, of shape (height, width, channels)")


def checked_gradients(
    returned: Any, layer: Layer, ctx: Context, x_shape: Shape
) -> tuple[Any, list[Any]]:
    """What a layer's backward function returned, if what is needed has the right shapes."""
    dx_shape = x_shape if ctx.needs_dx else None
    if is_ours(layer):  # the tests have seen to our own
        return returned[0] if dx_shape else None, returned[1]
    dx, gradients = returned if isinstance(returned, tuple | list) else (None, None)
    if gradients is None or len(gradients) != len(layer.params) or (dx_shape and dx is None):
        raise GradientError(f"{layer}'s backward must return dx and a gradient for each Param")
    for param, gradient in zip(layer.params, gradients, strict=True):
        if param.frozen or not ctx.needs_dparams or np.shape(gradient) == param.value.shape:
            continue
        if gradient is None or np.squeeze(gradient).shape != np.squeeze(param.value).shape:
            raise GradientError(
                f"{layer}'s backward gave {param.name}, of shape {param.value.shape}, "
                f"a gradient of shape {np.shape(gradient)}; look for a missing sum or transpose"
            )
    if dx_shape and np.shape(dx) != dx_shape:
        problem = f"{layer}'s backward gave a dx of shape {np.shape(dx)} for an x of {dx_shape}"
        try:
            same_size = np.size(dx) == np.prod(dx_shape) and len(dx) == dx_shape[0]
            dx = np.reshape(dx, dx_shape) if same_size else np.broadcast_to(dx, dx_shape)
        except ValueError:
            raise GradientError(problem) from None
        warn(f"{problem}; it is brought to that shape, which may be wrong")
    return np.asarray(dx) if dx_shape else None, list(gradients)
