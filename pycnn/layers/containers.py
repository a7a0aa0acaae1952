"""Layers that hold other layers: the blocks of a ResNet and of a U-Net, and frozen layers."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace

import numpy as np

from pycnn.layers.base import Backward, Context, Layer
from pycnn.layers.chain import chain, params_of
from pycnn.layers.nesting import as_layers, build_chain, built, walk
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
        body = build_chain(self.body, input_shape, rng)
        shortcut = build_chain(self.shortcut, input_shape, rng)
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
class Concat(Layer):
    """Run each branch on x, and join the results along the channels, as a U-Net does.

    A branch is a list of layers, and an empty list passes x on. Backward, each gets its own
    channels of dy, and since all of them saw x, their dx add up.
    """

    branches: Sequence[Sequence[Layer]]

    def __post_init__(self) -> None:
        if not isinstance(self.branches, list | tuple) or not self.branches:
            raise InputError("the branches must be a list of lists, such as [[], [Conv(8, 1)]]")
        self.branches = [as_layers(branch, "each branch") for branch in self.branches]

    def children(self) -> Sequence[Layer]:
        return [layer for branch in self.branches for layer in branch]

    def build(self, input_shape: Shape, rng: Generator) -> None:
        shapes = [build_chain(branch, input_shape, rng) for branch in self.branches]
        if len({shape[:-1] for shape in shapes}) > 1:
            raise InputError(
                f"its branches give {shapes}, and only their channels may differ. "
                "(Upsample undoes a MaxPool(2) only where the height and width are even.)"
            )
        self.params = params_of(self.children())

    def forward(self, x: Array, ctx: Context) -> tuple[Array, Backward]:
        passes = [chain(branch, x, ctx) for branch in self.branches]
        ys, backwards = zip(*passes, strict=True)
        ends = np.cumsum([y.shape[-1] for y in ys])  # of each branch's channels

        def backward(dy: Array) -> tuple[Array | None, list[Array]]:
            dys = np.split(dy, ends[:-1], axis=-1)
            dxs = []
            gradients = []
            for branch_backward, branch_dy in zip(backwards, dys, strict=True):
                dx, dparams = branch_backward(branch_dy)
                dxs.append(dx)
                gradients += dparams
            return (sum(dxs[1:], dxs[0]) if ctx.needs_dx else None), gradients

        return np.concatenate(ys, axis=-1), backward


@dataclass
class Frozen(Layer):
    """Layers that keep the weights they have, and run as outside training.

    The gradient still passes through them, to any layer before.
    """

    layers: Sequence[Layer]
    _freezes = True

    def __post_init__(self) -> None:
        self.layers = as_layers(self.layers, "what is frozen")

    def children(self) -> Sequence[Layer]:
        return self.layers

    def build(self, input_shape: Shape, rng: Generator) -> None:
        for layer, _ in walk(self.layers):
            if layer.params or layer.buffers:
                built[id(layer)] = layer  # so that it keeps them, and gets no new random ones
        build_chain(self.layers, input_shape, rng)
        self.params = params_of(self.layers)
        for param in self.params:
            param.frozen = True

    def forward(self, x: Array, ctx: Context) -> tuple[Array, Backward]:
        return chain(self.layers, x, replace(ctx, training=False, needs_dparams=False))
