"""Refusing an absurd net before its memory is taken, by building it with blank weights."""

import copy
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from pycnn.layers import Context, Layer, build_chain
from pycnn.layers.base import Backward
from pycnn.layers.chain import params_of
from pycnn.layers.nesting import unbuild, walk, with_children
from pycnn.layers.validation import as_layers, is_ours
from pycnn.support.arrays import Array, Generator, Shape
from pycnn.support.errors import InputError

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
    layers, budget = copy.deepcopy(list(layers)), _Budget()
    unbuild([layer for layer, _ in walk(layers)])
    try:
        build_chain(budget.measured(layers), shape, np.random.default_rng(0))
    except _TooLarge as error:
        raise InputError(str(error)) from None
    except InputError:
        return


class _Budget:
    """Counts the parameters. For our layers it is the generator too: real draws take memory."""

    def __init__(self) -> None:
        self.counted: dict[object, int] = {}
        self.total = 0

    def measured(self, layers: list[Layer]) -> list[Layer]:
        return [_Measured(with_children(layer, self.measured), self) for layer in layers]

    def require_room(self, more: int, where: str) -> None:
        if (total := self.total + more) > MAX_PARAMETERS:
            raise _TooLarge(
                f"the net is too large: {total:,} parameters{where}, "
                f"and the limit is {MAX_PARAMETERS // 10**6} million"
            )

    def normal(self, scale: float, size: Shape) -> Array:
        self.require_room(math.prod(size), " or more")
        return np.zeros(size)  # the system hands these out only when they are written to


class _Measured(Layer):
    """A layer that checks the limits as it is built."""

    def __init__(self, layer: Layer, budget: _Budget) -> None:
        self._layer, self._budget = layer, budget

    def children(self) -> Sequence[Layer]:
        return [self._layer]

    def build(self, input_shape: Shape, rng: Generator) -> None:
        pad = getattr(self._layer, "pad", 0)
        margin = 2 * pad if isinstance(pad, int) and len(input_shape) == 3 else 0
        self._require_modest((*(side + margin for side in input_shape[:-1]), *input_shape[-1:]))
        draws: Any = self._budget if is_ours(self._layer) else np.random.default_rng(0)
        self._require_modest(build_chain([self._layer], input_shape, draws))
        self.params, budget = params_of([self._layer]), self._budget
        new = {param: param.value.size for param in self.params if param not in budget.counted}
        budget.require_room(sum(new.values()), f" as far as {self._layer}"[:100])
        budget.counted |= new  # type: ignore[arg-type]
        budget.total += sum(new.values())

    def forward(self, x: Array, ctx: Context) -> tuple[Array, Backward]:
        return self._layer.forward(x, ctx)

    def _require_modest(self, shape: Shape) -> None:
        if math.prod(shape) > MAX_OUTPUTS:
            raise _TooLarge(
                f"{self._layer} takes more than {MAX_OUTPUTS:,} numbers for one example"
            )

    def __getattr__(self, name: str) -> Any:
        return getattr(self._layer, name)

    def __repr__(self) -> str:
        return repr(self._layer)
