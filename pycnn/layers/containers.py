"""Layers that hold other layers."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace

from pycnn.layers.base import Backward, Context, Layer
from pycnn.layers.chain import chain, params_of
from pycnn.layers.contract import as_layers
from pycnn.layers.nesting import buffers_of, build_chain, built, walk
from pycnn.support import Array, Generator, InputError, Shape


@dataclass
class Residual(Layer):
    """Add a correction to the input instead of replacing it: y = body(x) + shortcut(x).

    Each is a list of layers, and an empty list passes x on. Backward, dy then reaches the
    earlier layers whole, however deep the net is. A body that changes the shape needs a
    shortcut that does too, such as a 1 x 1 convolution. He and others (2016).
    """

    body: Sequence[Layer]
    _: KW_ONLY
    shortcut: Sequence[Layer] = ()

    def __post_init__(self) -> None:
        self.body = as_layers(self.body, "the body")
        self.shortcut = as_layers(self.shortcut, "the shortcut")

    def children(self) -> Sequence[Layer]:
        return [*self.body, *self.shortcut]

    def build(self, input_shape: Shape, rng: Generator) -> None:
        body, shortcut = (build_chain(b, input_shape, rng) for b in (self.body, self.shortcut))
        if body != shortcut:
            raise InputError(f"its body gives {body} and its shortcut {shortcut}; they must match")
        self.params = params_of(self.children())

    def forward(self, x: Array, ctx: Context) -> tuple[Array, Backward]:
        correction, body_backward = chain(self.body, x, ctx)
        passed_on, shortcut_backward = chain(self.shortcut, x, ctx)

        def backward(dy: Array) -> tuple[Array | None, list[Array]]:
            dx_body, dbody = body_backward(dy)
            dx_shortcut, dshortcut = shortcut_backward(dy)
            dx = dx_body + dx_shortcut if ctx.needs_dx else None
            return dx, [*dbody, *dshortcut]

        return correction + passed_on, backward


@dataclass
class Frozen(Layer):
    """Layers that keep the weights they have, and run as outside training.

    The gradient still passes through them, to any layer before.
    """

    layers: Sequence[Layer]

    def __post_init__(self) -> None:
        self.layers = as_layers(self.layers, "what is frozen")

    def children(self) -> Sequence[Layer]:
        return self.layers

    def build(self, input_shape: Shape, rng: Generator) -> None:
        for layer, _ in walk(self.layers):
            if layer.params or buffers_of(layer):
                built[id(layer)] = layer  # so that it keeps them, and gets no new random ones
        build_chain(self.layers, input_shape, rng)
        self.params = params_of(self.layers)
        for param in self.params:
            param.frozen = True

    def forward(self, x: Array, ctx: Context) -> tuple[Array, Backward]:
        return chain(self.layers, x, replace(ctx, training=False, needs_dparams=False))
