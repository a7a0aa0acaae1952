"""A net is a list of layers and a loss. Forward it computes; backward it assigns blame."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from pycnn.fast.threads import computing
from pycnn.fast.twins import with_twins
from pycnn.layers.base import Backward, Context, Layer, Param
from pycnn.layers.chain import chain, params_of
from pycnn.losses import Loss, Softmax
from pycnn.net import building, inputs, inside, memory
from pycnn.support.arrays import Array
from pycnn.support.errors import InputError, require_one_of


class Net:
    """Layers, run in order on examples of `input_shape`.

    >>> from pycnn import Conv, Dense, MaxPool, ReLU
    >>> net = Net((28, 28, 1), [Conv(8, 5), ReLU(), MaxPool(2), Dense(10)])
    >>> net.forward(np.zeros((3, 28, 28, 1))).shape
    (3, 10)
    >>> round(net.backward([7, 2, 1]), 4)  # log(10): it knows nothing yet
    2.3026

    The net builds its own copy of the layers, so one list can make many nets. A layer that
    is listed twice shares its weights. uint8 input is scaled to 0..1; other input is not.

    With `fast=False` the layers run just as they are written. Otherwise some are stood in for
    by faster twins, which give the same numbers up to rounding; you can ignore those.
    """

    def __init__(
        self,
        input_shape: Sequence[int],
        layers: Sequence[Layer],
        *,
        loss: Loss = Softmax(),  # noqa: B008 (a loss has no state)
        seed: int = 0,
        dtype: DTypeLike = np.float32,
        init: str = "lecun",
        fast: bool = True,
    ) -> None:
        building.require_options(input_shape, loss, seed, dtype, init)
        self.input_shape = tuple(map(int, input_shape))
        self.loss, self.seed, self.dtype, self.fast = loss, int(seed), np.dtype(dtype), fast
        self.layers = building.fresh_copy(layers)
        self.params, self.buffers = building.build(self, init)
        self.shapes = inside.top_level_shapes(self)  # of each layer's output for one example
        self.footprint = memory.Footprint(self)
        self.passes = 0  # training passes so far; with the seed, it decides dropout's draws
        self.steps: int | None = 0  # updates of its weights so far; None if that is unknown
        self._pending: tuple[Array, Backward, list[Param], Context] | None = None  # left by forward

        # What `fit` notes about the data, so that new pictures can be treated in the same way.
        self.classes: list[str] | None = None
        self.preparation, self.pixel_max = "resize", 255

    def forward(self, x: ArrayLike, training: bool = False) -> Array:
        """The outputs, (N, outputs). The way back is kept for one call of `backward`."""
        batch, self._pending = self.as_batch(x), None
        self.passes += training
        rng = np.random.default_rng([self.seed, self.passes])
        ctx = Context(training, rng, needs_dx=False, updates={})
        with computing():  # sets up the threads
            layers = self._layers_to_run(batch, ctx)
            numbers = inputs.as_numbers(self, batch)  # bytes become 0..1
            last, backward = chain(layers, numbers, ctx)
        building.apply_updates(self, ctx)  # the new values of the buffers
        self._pending = last, backward, params_of(layers), ctx
        return self.loss.outputs(inputs.as_scores(last))  # flattened, if it is a picture

    def backward(self, y: ArrayLike, *, scale: float = 1) -> float:
        """Add to every `grad` the gradient of the last `forward`'s summed loss, times `scale`.

        y holds the targets. Returns the mean loss. The trainer makes the sum a mean too, once it
        has the whole batch.
        """
        if self._pending is None:
            raise InputError("backward needs a forward before it, one for each call")
        last, backward, params, ctx = self._pending
        losses, dscores = self.loss.loss(inputs.as_scores(last), self.as_targets(y, len(last)))
        self._pending = None
        with computing():
            _, gradients = backward(scale * dscores.reshape(last.shape))
        for param, gradient in zip(params, gradients, strict=True):
            if gradient is not None and not param.frozen:
                param.grad += np.reshape(gradient, param.grad.shape)
        building.apply_updates(self, ctx)  # in case a layer's backward made any
        return float(losses.mean())

    def zero_grad(self) -> None:
        """Clear the gradients. A trainer does so after each step; `backward` only adds."""
        for param in self.params:
            param.grad[...] = 0

    @property
    def gradients(self) -> list[Array]:
        """The `grad` of each of `params`."""
        return [param.grad for param in self.params]

    def scores(self, x: ArrayLike) -> Array:
        """What the last layer puts out, for any number of examples, a piece at a time."""
        batch, pieces = self.as_batch(x), []
        rng = np.random.default_rng(self.seed)
        ctx = Context(False, rng, needs_dx=False, needs_dparams=False, updates={})
        layers = self._layers_to_run(batch, ctx)
        size = self.footprint.piece_size(len(batch), training=False)
        for start in range(0, len(batch), size):
            with computing():
                y, _ = chain(layers, inputs.as_numbers(self, batch[start : start + size]), ctx)
            pieces.append(inputs.as_scores(y))
        return np.concatenate(pieces)

    def outputs(self, x: ArrayLike) -> Array:
        """Probabilities under Softmax, else the scores."""
        return self.loss.outputs(self.scores(x))

    def predict(self, x: ArrayLike) -> Array:
        """The number of each example's best class."""
        best: Array = self.scores(x).argmax(axis=1)
        return best

    def cost(self, x: ArrayLike, y: ArrayLike) -> float:
        """The mean loss, without decay."""
        scores = self.scores(x)
        losses, _ = self.loss.loss(scores, self.as_targets(y, len(scores)))
        return float(losses.mean())

    def activations(self, x: ArrayLike) -> dict[str, Array]:
        """Each layer's output for a batch, by name, in the order of `summary`."""
        return inside.activations(self, x)

    def input_gradient(self, x: ArrayLike, y: ArrayLike) -> Array:
        """The gradient of the summed loss at the input, outside training. No `grad` changes."""
        return inside.input_gradient(self, x, y)

    def summary(self) -> str:
        """A table of the layers, their output shapes and their numbers of parameters."""
        return inside.summary(self)

    def as_batch(self, x: ArrayLike) -> Array:
        """x with a batch axis, or an InputError if this net cannot take it."""
        return inputs.as_batch(self, x)

    def as_targets(self, y: ArrayLike, count: int) -> Array:
        """y as the loss takes it for `count` examples, or an InputError."""
        return inputs.as_targets(self, y, count)

    def _layers_to_run(self, batch: Array, ctx: Context) -> Sequence[Layer]:
        # `fit` runs a Frozen first layer only once, and then passes its outputs as Features.
        layers = self.layers[1:] if isinstance(batch, inputs.Features) else self.layers
        return with_twins(layers, ctx) if self.fast else layers

    def __getitem__(self, name: str) -> Layer:
        """The layer that `summary` calls by this name, such as "conv1"."""
        named = building.name_layers(self.layers)
        require_one_of("layer", name, named)
        return named[name]

    def __contains__(self, name: str) -> bool:
        return name in building.name_layers(self.layers)

    __iter__ = None  # for the layers, use `layers`

    def __repr__(self) -> str:
        return self.summary()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_pending": None}  # a function cannot be pickled
