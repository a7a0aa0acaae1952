"""A net is a list of layers and a loss. Forward it computes; backward it assigns blame."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from pycnn.fast.threads import computing
from pycnn.fast.twins import twin_of
from pycnn.layers.base import Backward, Context, Layer, Param
from pycnn.layers.chain import chain, params_of
from pycnn.losses import Loss, Softmax
from pycnn.net import building, inputs, inside, memory
from pycnn.support import Array, DivergedError, InputError, require_one_of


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
        self.shapes, self.footprint = building.measure(self)  # for one example
        self.passes = 0  # training passes so far; with the seed, it decides dropout's draws
        self.steps: int | None = 0  # updates of its weights so far; None if that is unknown
        self._pending: tuple[Array, Backward, list[Param], Context] | None = None  # left by forward
        self._examples = 0  # whose gradients have been added up since the last update

        # What `fit` notes about the data, so that new images can be treated in the same way.
        self.classes: list[str] | None = None
        self.preparation, self.pixel_max = "resize", 255
        self.pixel_min = 0
        self.input_max = 0  # white in its training images, if those were not bytes
        self.trained_on: Array = np.zeros(0, np.uint64)  # a hash of each training example
        self.mask_values: dict[str, str | None] = {}  # the class of each value in mask files
        self.task = loss._task
        self.columns: list[str] | None = None

    def forward(self, x: ArrayLike, training: bool = False) -> Array:
        """The outputs, (N, outputs). The way back is kept for one call of `backward`."""
        batch, self._pending = self.as_batch(x), None
        self.passes += training
        rng = np.random.default_rng([self.seed, self.passes])
        ctx = Context(training, rng, needs_dx=False, updates={})
        layers = self._layers_for(batch)
        with computing():  # sets up the threads, for what is in effect chain(layers, x, ctx)
            last, backward = self._chain(layers, ctx)(inputs.as_numbers(self, batch), ctx)
        building.apply_updates(self, ctx)  # the new values of the buffers
        self._pending = last, backward, params_of(layers), ctx
        return self.loss.outputs(self.loss._as_scores(last))

    def backward(self, y: ArrayLike, *, scale: float = 1) -> float:
        """Add to every `grad` the gradient of the last `forward`'s summed loss, times `scale`.

        y holds the targets. Returns the mean loss. The trainer makes the sum a mean too, once it
        has the whole batch. A loss that is not finite raises DivergedError.
        """
        last = self._last_output()
        losses, dscores = self.loss.loss(self.loss._as_scores(last), self.as_targets(y, len(last)))
        if not np.isfinite(losses.mean()):
            raise DivergedError((self.steps or 0) + 1)
        self._add_gradients(scale * dscores.reshape(last.shape))
        return float(losses.mean())

    def backward_from(self, dy: ArrayLike) -> None:
        """As `backward`, but from a given gradient at the last layer's output."""
        self._add_gradients(inputs.as_gradient(dy, self._last_output()))

    def _add_gradients(self, dy: Array) -> None:
        assert self._pending
        (_, backward, params, ctx), self._pending = self._pending, None
        with computing():
            _, gradients = backward(dy)
        for param, gradient in zip(params, gradients, strict=True):
            if gradient is not None and not param.frozen:
                param.grad += np.reshape(gradient, param.grad.shape)
        self._examples += len(dy)
        building.apply_updates(self, ctx)  # in case a layer's backward made any

    def zero_grad(self) -> None:
        """Clear the gradients. A trainer does so after each step; `backward` only adds."""
        self._examples = 0
        for param in self.params:
            param.grad[...] = 0

    @property
    def gradients(self) -> list[Array]:
        """The `grad` of each of `params`."""
        return [param.grad for param in self.params]

    @property
    def capacity(self) -> int:
        """How many examples `forward` takes at once in modest memory."""
        return self.footprint.usual_piece

    def scores(self, x: ArrayLike) -> Array:
        """What the last layer puts out, for any number of examples, in bounded memory."""
        batch, scores = self.as_batch(x), []
        rng = np.random.default_rng(self.seed)
        ctx = Context(False, rng, needs_dx=False, needs_dparams=False, updates={})
        with computing():
            run = self._chain(self._layers_for(batch), ctx)
            for piece in memory.pieces(self, len(batch)):
                last, _ = run(inputs.as_numbers(self, batch[piece]), ctx)
                scores.append(self.loss._as_scores(last))
        return np.concatenate(scores)

    def outputs(self, x: ArrayLike) -> Array:
        """What the loss makes of the scores: under Softmax, probabilities."""
        return self.loss.outputs(self.scores(x))

    def predict(self, x: ArrayLike) -> Array:
        """The number of the largest output of each example, or under PerPixel of each pixel."""
        outputs = self.loss.outputs(scores := self.scores(x))
        best: Array = (outputs if np.ndim(outputs) > 1 else scores).argmax(axis=-1)
        return best

    def cost(self, x: ArrayLike, y: ArrayLike) -> float:
        """The mean loss, without decay."""
        scores = self.scores(x)
        losses, _ = self.loss.loss(scores, self.as_targets(y, len(scores)))
        return float(losses.mean())

    def activations(self, x: ArrayLike, training: bool = False) -> dict[str, Array]:
        """Each layer's output, by name, in the order of `summary`. No buffer changes."""
        return inside.activations(self, x, training)

    def input_gradient(
        self,
        x: ArrayLike,
        y: ArrayLike | None = None,
        *,
        layer: str | None = None,
        dy: ArrayLike | None = None,
    ) -> Array:
        """The gradient at the input, outside training. No `grad` changes.

        It is the summed loss's for the targets y; or it follows from dy, a gradient at the output
        of the layer with that name, by default the last.
        """
        return inside.input_gradient(self, x, y, layer, dy)

    def summary(self) -> str:
        """A table of the layers, their output shapes and their numbers of parameters."""
        return inside.summary(self)

    def as_batch(self, x: ArrayLike) -> Array:
        """x with a batch axis, or an InputError if this net cannot take it."""
        return inputs.as_batch(self, x)

    def as_targets(self, y: ArrayLike, count: int) -> Array:
        """y as the loss takes it for `count` examples, or an InputError."""
        return inputs.as_targets(self, y, count)

    def _layers_for(self, batch: Array) -> list[Layer]:
        """All the layers, unless the batch has been through the first one already."""
        return self.layers[1:] if isinstance(batch, inputs.Features) else self.layers

    def _chain(
        self, layers: list[Layer], ctx: Context
    ) -> Callable[[Array, Context], tuple[Array, Backward]]:
        """`chain` for these layers, or its twin."""
        return twin_of(layers, ctx).forward if self.fast else partial(chain, layers)

    def _last_output(self) -> Array:
        if self._pending is None:
            raise InputError("backward needs a forward before it, one for each call")
        return self._pending[0]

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

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_pending": None}  # a function cannot be pickled
