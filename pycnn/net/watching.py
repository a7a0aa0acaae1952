"""Watching a pass from outside: each layer, at any depth, is wrapped in one that takes notes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pycnn.fast.threads import computing
from pycnn.layers.base import Backward, Context, Layer
from pycnn.layers.chain import chain
from pycnn.layers.nesting import is_built_in, with_children
from pycnn.support.arrays import Array, Shape


@dataclass(eq=False)
class Visit:
    """What one layer took and gave, at one place in a net."""

    layer: Layer
    depth: int
    input_shape: Shape  # of one example
    y: Any = None
    dy: Any = None  # once the backward pass has come by


def watch(
    layers: Sequence[Layer], x: Array, *, needs_dx: bool = False
) -> tuple[list[Visit], Backward]:
    """Run the plain layers outside training. Returns the visits, depth first, and the way back."""
    visits: list[Visit] = []
    rng = np.random.default_rng(0)
    ctx = Context(False, rng, needs_dx=needs_dx, needs_dparams=False, updates={})
    with computing():
        return visits, chain([_Watched(layer, 0, visits) for layer in layers], x, ctx)[1]


def survey(layers: Sequence[Layer], input_shape: Shape) -> list[Visit]:
    """The visits of a pass of zeros, for their shapes."""
    count = 0 if all(map(is_built_in, layers)) else 1
    return watch(layers, np.zeros((count, *input_shape), np.float32))[0]


class _Watched(Layer):
    def __init__(self, layer: Layer, depth: int, visits: list[Visit]) -> None:
        self._layer, self._depth, self._visits = layer, depth, visits
        self.params, self.buffers = layer.params, layer.buffers

    def forward(self, x: Array, ctx: Context) -> tuple[Array, Backward]:
        self._visits.append(visit := Visit(self._layer, self._depth, x.shape[1:]))
        watched = with_children(
            self._layer, lambda inner: [_Watched(k, self._depth + 1, self._visits) for k in inner]
        )
        visit.y, backward = watched.forward(x, ctx)

        def noting_backward(dy: Array) -> tuple[Any, list[Any]]:
            visit.dy = dy
            return backward(dy)

        return visit.y, noting_backward

    def __getattr__(self, name: str) -> Any:
        return getattr(self._layer, name)  # a container may read its children's options

    def __repr__(self) -> str:
        return repr(self._layer)
