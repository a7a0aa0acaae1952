"""What a layer is: a function that returns its output together with its own derivative."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, field

import numpy as np

from pycnn.support.arrays import Array, Generator, Shape
from pycnn.support.errors import InputError

# From dy, the gradient of the loss at a layer's output, to dx and one gradient for each Param.
Backward = Callable[[Array], tuple[Array | None, list[Array]]]


@dataclass(eq=False)
class Param:
    """An array that is learned, and the gradient that has gathered for it.

    The multipliers scale the trainer's learning rate and decay for this array alone.
    """

    name: str
    value: Array = field(repr=False)
    _: KW_ONLY
    rate_mul: float = 1
    l1_mul: float = 1
    l2_mul: float = 1
    grad: Array = field(init=False, repr=False)

    def __post_init__(self) -> None:
        self.grad = np.zeros(np.shape(self.value), np.asarray(self.value).dtype)


@dataclass(frozen=True)
class Context:
    """What a layer may know about the pass that it is part of."""

    training: bool
    rng: Generator
    needs_dx: bool = True  # if not, backward may return None for dx


class Layer(ABC):
    """One step of a net.

    A layer writes to nothing that it was given, keeps nothing about a pass on `self`, and
    treats each example on its own. The net can then run one layer on several chunks of a
    batch at once, or use it twice to share its weights.
    """

    params: Sequence[Param] = ()

    def build(self, input_shape: Shape, rng: Generator) -> None:  # noqa: B027
        """Set `self.params`, if there are any. The shape is that of one example."""

    @abstractmethod
    def forward(self, x: Array, ctx: Context) -> tuple[Array, Backward]:
        """Return the output y for a batch x, and the function that takes dy back."""

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"


def random_weights(shape: Shape, rng: Generator) -> Array:
    """Weights of variance 1/n for units of n inputs, so a signal keeps its size (LeCun)."""
    return rng.normal(scale=1 / math.sqrt(math.prod(shape[1:])), size=shape)


def zero_biases(units: int) -> Param:
    """Biases start at 0 and never decay: they cannot make a function more wiggly."""
    return Param("biases", np.zeros(units), l1_mul=0, l2_mul=0)


def require_pictures(shape: Shape) -> None:
    """Refuse an example that has no height, width and channels."""
    if len(shape) != 3:
        raise InputError("it needs pictures, of shape (height, width, channels)")
