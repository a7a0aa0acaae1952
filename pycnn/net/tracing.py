"""Looking inside a pass: each layer, at any depth, has a stand-in that takes notes."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from pycnn.fast.threads import computing
from pycnn.layers.base import Backward, Context, Gradients, Layer
from pycnn.layers.chain import chain, checked_forward
from pycnn.layers.nesting import trial_batch, with_children
from pycnn.support import Array, Shape


@dataclass
class Visit:
    """What one layer took and gave, at one place in a net."""

    layer: Layer
    depth: int
    input_shape: Shape  # of one example
    y: Array = field(init=False)
    dy: Array = field(init=False)  # set by the backward pass
    given_dy: Array | None = None  # if set, the backward pass goes on from this gradient instead


def outside_training(seed: int, needs_dx: bool = False) -> Context:
    """The context of a pass that changes no buffer, and finds no gradient for any Param."""
    return Context(False, np.random.default_rng(seed), needs_dx, needs_dparams=False, updates={})


def watch(
    layers: Sequence[Layer], x: Array, ctx: Context | None = None, *, needs_dx: bool = False
) -> tuple[list[Visit], Backward]:
    """Run the layers, without fast kernels. Returns the visits, depth first, and `backward`.

    Unless `ctx` says otherwise, the pass is outside training and finds no gradient for any Param.
    """
    visits: list[Visit] = []
    ctx = ctx or outside_training(0, needs_dx)
    with computing():
        _, backward = chain([_watched(layer, 0, visits) for layer in layers], x, ctx)
    return visits, backward


def _watched(layer: Layer, depth: int, visits: list[Visit]) -> Layer:
    """A stand-in for the layer, whose `forward` adds to `visits`. So do those of its children."""
    with_watched_children = with_children(
        layer, lambda children: [_watched(child, depth + 1, visits) for child in children]
    )

    def forward(x: Array, ctx: Context) -> tuple[Array, Backward]:
        visit = Visit(layer, depth, x.shape[1:])
        visits.append(visit)
        visit.y, backward = checked_forward(with_watched_children, x, ctx)

        def noting_backward(dy: Array) -> tuple[Array | None, Gradients]:
            visit.dy = dy if visit.given_dy is None else visit.given_dy
            return backward(visit.dy)

        return visit.y, noting_backward

    stand_in = copy.copy(layer)  # it has the layer's options, which a container may read
    vars(stand_in)["forward"] = forward
    return stand_in


def survey(layers: Sequence[Layer], input_shape: Shape) -> list[Visit]:
    """The visits of a pass of zeros, for their shapes."""
    return watch(layers, trial_batch(layers, input_shape))[0]
