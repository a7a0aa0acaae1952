"""Watching a pass from outside: each layer, at any depth, is wrapped in one that takes notes."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from pycnn.fast.threads import computing
from pycnn.layers.base import Backward, Context, Gradients, Layer
from pycnn.layers.chain import chain
from pycnn.layers.contract import checked_forward
from pycnn.layers.nesting import try_out, with_children
from pycnn.support import Array, Shape


@dataclass(eq=False)
class Visit:
    """What one layer took and gave, at one place in a net."""

    layer: Layer
    depth: int
    input_shape: Shape  # of one example
    ctx: Context
    y: Array = field(init=False)
    dy: Array = field(init=False)  # once the backward pass has come by
    given_dy: Array | None = None  # for that pass to go on from, in place of the one it brings


def watch(
    layers: Sequence[Layer], x: Array, ctx: Context | None = None, *, needs_dx: bool = False
) -> tuple[list[Visit], Backward]:
    """Run the plain layers. Returns the visits, depth first, and the way back."""
    visits: list[Visit] = []
    ctx = ctx or Context(False, np.random.default_rng(0), needs_dx, False, updates={})
    with computing():
        return visits, chain([_Watched(layer, 0, visits) for layer in layers], x, ctx)[1]


def survey(layers: Sequence[Layer], input_shape: Shape) -> list[Visit]:
    """The visits of a pass of zeros, for their shapes."""
    visits: list[Visit] = []
    for layer in layers:
        tries: list[Visit] = []
        with computing():
            y = try_out(_Watched(layer, 0, tries), input_shape, np.random.default_rng(0))
        last_try = max(i for i, visit in enumerate(tries) if visit.depth == 0)
        visits, input_shape = visits + tries[last_try:], y.shape[1:]
    return visits


class Wrapper(Layer):
    """Passes for the layer inside it, since a container may read its children's options."""

    _layer: Layer

    def __getattr__(self, name: str) -> object:
        return getattr(self._layer, name)

    def __repr__(self) -> str:
        return repr(self._layer)


class _Watched(Wrapper):
    def __init__(self, layer: Layer, depth: int, visits: list[Visit]) -> None:
        self._layer, self._depth, self._visits = layer, depth, visits
        self.params, self.buffers = layer.params, layer.buffers

    def forward(self, x: Array, ctx: Context) -> tuple[Array, Backward]:
        self._visits.append(visit := Visit(self._layer, self._depth, x.shape[1:], ctx))
        watched = with_children(
            self._layer, lambda inner: [_Watched(k, self._depth + 1, self._visits) for k in inner]
        )
        visit.y, backward = checked_forward(watched, x, ctx)

        def noting_backward(dy: Array) -> tuple[Array | None, Gradients]:
            visit.dy = dy if visit.given_dy is None else visit.given_dy
            return backward(visit.dy)

        return visit.y, noting_backward
