"""What a layer is: a function that returns its output together with its own derivative."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import numpy as np

from pycnn.support import Array, Generator, InputError, Shape

# For any array a, "da" is its gradient: an array of a's shape, that says how fast the loss grows
# with each number of a. A backward function takes dy. It returns dx, and a list with a gradient for
# each Param. Any of them may be None where the Context says that it is not needed.
Gradients = list[Any]
Backward = Callable[[Array], tuple[Any, Gradients]]


@dataclass(eq=False)
class Param:
    """An array that is learned, and in `grad` the gradient that has accumulated for it.

    The multipliers scale the trainer's learning rate and decay for this array alone.
    """

    name: str
    value: Array
    _: KW_ONLY
    rate_mul: float = 1
    l1_mul: float = 1
    l2_mul: float = 1
    frozen = False  # is it inside a Frozen layer?
    _trained = False  # has a trainer moved it?

    def __post_init__(self) -> None:
        self.value = np.asarray(self.value)
        self.grad = np.zeros(self.value.shape, self.value.dtype)

    def __repr__(self) -> str:
        multipliers = f"rate_mul={self.rate_mul}, l1_mul={self.l1_mul}, l2_mul={self.l2_mul}"
        return f"Param(name={self.name!r}, shape={self.value.shape}, {multipliers})"


MULTIPLIERS = "rate_mul", "l1_mul", "l2_mul"


@dataclass(eq=False)
class Buffer:
    """An array that is saved with the net but not learned, such as a running mean."""

    name: str
    value: Array = field(repr=False)


@dataclass(frozen=True)
class Context:
    """What a layer may know about the current pass. Skip this until Dropout."""

    training: bool
    rng: Generator
    needs_dx: bool = True  # if not, backward may return None for dx
    needs_dparams: bool = True  # if not, the gradients of the Params will be ignored
    updates: dict[Buffer, Array] | None = None  # where a net collects what `update` is given

    def mean(self, a: Array) -> Array:
        """Each channel's mean over the whole batch: the mean over all axes but the last.

        A net may split a batch to save memory, but never if a layer calls this.
        """
        total = a.sum(axis=tuple(range(a.ndim - 1)), dtype=np.float64)
        return np.asarray(total / math.prod(a.shape[:-1]), np.result_type(a, np.float32))

    def update(self, buffer: Buffer, value: Array) -> None:
        """Give a buffer a new value: in a net, once the pass is over; on its own, at once."""
        if self.updates is None:
            buffer.value = np.array(value)
        else:
            self.updates[buffer] = value


class Layer(ABC):
    """One step of a net.

    A layer writes to nothing that it was given, and keeps nothing about a pass on `self`: what
    backward needs lives in the function that `forward` returns. It looks across the examples
    of a batch only through `ctx.mean`.
    """

    params: Sequence[Param] = ()
    buffers: Sequence[Buffer] = ()
    _freezes = False  # do the layers inside it keep their weights? Only in Frozen.

    def build(self, input_shape: Shape, rng: Generator) -> None:  # noqa: B027
        """Set `self.params` and `self.buffers`, if there are any. The shape is one example's."""

    @abstractmethod
    def forward(self, x: Array, ctx: Context) -> tuple[Array, Backward]:
        """Return the output y for a batch x, and the backward function for that batch."""

    def children(self) -> Sequence["Layer"]:
        """The layers inside this one, if it is a container. Its `params` include theirs."""
        return ()

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"


INITS = "lecun", "he", "xavier", "zeros"
INIT = ContextVar("INIT", default="lecun")  # a Net sets this to its `init` while it builds layers


def random_weights(shape: Shape, rng: Generator) -> Array:
    """Initial weights, with mean 0 and variance 1/n. By default n is a unit's number of inputs."""
    fan_in = math.prod(shape[1:])
    fan_out = math.prod(shape[:-1])
    n = {
        "lecun": fan_in,  # a signal keeps its size from layer to layer
        "he": fan_in / 2,  # it does so even though ReLU drops half of it
        "xavier": (fan_in + fan_out) / 2,  # both a signal and a gradient nearly keep their size
        "zeros": math.inf,  # a lesson: units that start alike can never come to differ
    }[INIT.get()]
    return rng.normal(scale=1 / math.sqrt(n), size=shape)


def zero_biases(units: int) -> Param:
    """Biases start at 0 and never decay: they cannot make a function more wiggly."""
    return Param("biases", np.zeros(units), l1_mul=0, l2_mul=0)


def require_images(shape: Shape) -> None:
    """Refuse an example that has no height, width and channels."""
    if len(shape) != 3:
        raise InputError("it needs images, of shape (height, width, channels)")
