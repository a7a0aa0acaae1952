"""Refusing an absurd net before its memory is taken, by building it with blank weights."""

import math
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from pycnn.fast.threads import computing
from pycnn.layers import Context, Layer, Param, build_chain
from pycnn.layers.base import Backward
from pycnn.layers.contract import as_layers
from pycnn.layers.nesting import walk, with_children
from pycnn.net.building import forget_training, fresh_copy
from pycnn.net.watching import Wrapper
from pycnn.support import Array, Generator, InputError, Shape

MAX_PARAMETERS = 200_000_000
MAX_OUTPUTS = 50_000_000  # of one layer for one example, padding included
MAX_LAYERS, MAX_DEPTH = 10_000, 16  # a shared layer counts at each of its places


class _TooLarge(Exception):
    pass


def require_modest_net(shape: Shape, layers: Sequence[Layer]) -> None:
    """Refuse a net past the limits. One that does not fit together is left for Net to explain."""
    for count, (_, depth) in enumerate(walk(as_layers(layers, "a net's layers"))):
        if count >= MAX_LAYERS or depth > MAX_DEPTH:
            raise InputError(
                f"the net is too large: the limits are {MAX_LAYERS:,} layers, "
                f"nested {MAX_DEPTH} deep"
            )
    budget = _Budget()
    try:
        with suppress(InputError), computing():
            build_chain(budget.measured(fresh_copy(forget_training(layers))), shape, budget)
    except _TooLarge as error:
        raise InputError(str(error)) from None


class _Budget(np.random.Generator):
    """Counts the parameters. It is the layers' generator too, since real draws take memory."""

    def __init__(self) -> None:
        super().__init__(np.random.PCG64(0))
        self.counted, self.total = set[Param](), 0

    def measured(self, layers: list[Layer]) -> list[Layer]:
        return [_Measured(with_children(layer, self.measured), self) for layer in layers]

    def require_room(self, more: int, where: str) -> None:
        if (total := self.total + more) > MAX_PARAMETERS:
            raise _TooLarge(
                f"the net is too large: {total:,} parameters{where}, "
                f"and the limit is {MAX_PARAMETERS // 10**6} million"
            )

    def normal(self, loc: float = 0, scale: float = 1, size: Shape | None = None) -> Array:  # type: ignore[override]
        if (count := math.prod(np.ravel(size or 1).tolist())) < 10_000:
            return np.asarray(super().normal(loc, scale, size))
        self.require_room(count, " or more")
        return np.zeros(size or ())  # the system hands these out only when they are written to


class _Measured(Wrapper):
    """A layer that checks the limits as it is built."""

    def __init__(self, layer: Layer, budget: _Budget) -> None:
        self._layer, self._budget = layer, budget

    def children(self) -> Sequence[Layer]:
        return [self._layer]

    def build(self, input_shape: Shape, rng: Generator) -> None:
        budget = self._budget
        pad = getattr(self._layer, "pad", 0)
        margin = 2 * pad if isinstance(pad, int) and len(input_shape) == 3 else 0
        self._require_modest((*(side + margin for side in input_shape[:-1]), *input_shape[-1:]))
        self._require_modest(build_chain([self._layer], input_shape, budget))
        self.params = self._layer.params
        new = sum(param.value.size for param in set(self.params) - budget.counted)
        budget.require_room(new, f" as far as {self._layer}"[:100])
        budget.counted.update(self.params)
        budget.total += new

    def forward(self, x: Array, ctx: Context) -> tuple[Array, Backward]:
        return self._layer.forward(x, ctx)

    def _require_modest(self, shape: Shape) -> None:
        if math.prod(shape) > MAX_OUTPUTS:
            raise _TooLarge(
                f"{self._layer} takes more than {MAX_OUTPUTS:,} numbers for one example"
            )
