"""A net is a list of layers and a loss. Forward it computes; backward it assigns blame."""

import copy
import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from pycnn.fast import threads as parallel
from pycnn.fast.sums import add_all
from pycnn.layers import Context, Layer, Param
from pycnn.losses import Loss, Softmax
from pycnn.net.building import build, name_layers
from pycnn.net.tape import Tape, cheapest_order
from pycnn.support.arrays import Array
from pycnn.support.errors import InputError, require_one_of, require_whole
from pycnn.support.tables import format_table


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
    """

    def __init__(
        self,
        input_shape: Sequence[int],
        layers: Sequence[Layer],
        *,
        loss: Loss = Softmax(),  # noqa: B008 (a loss has no state)
        seed: int = 0,
        dtype: DTypeLike = np.float32,
    ) -> None:
        for side in input_shape:
            require_whole("each side of the input", side)
        require_whole("seed", seed, least=0)
        require_one_of("dtype", np.dtype(dtype).name, ["float16", "float32", "float64"])
        if not layers or not isinstance(loss, Loss):
            raise InputError("a net needs a list of layers, and a loss such as Softmax()")
        self.input_shape = tuple(map(int, input_shape))
        self.layers = copy.deepcopy(list(layers))
        self.loss, self.seed, self.dtype = loss, int(seed), np.dtype(dtype)
        self.classes: list[str] | None = None
        self.preparation = "resize"  # how to treat a new picture; see datasets.Dataset
        self.pixel_max = 255  # the number that stood for white in the files that it learned from
        self.passes = 0  # training passes so far; with the seed, it decides dropout's draws

        self._exact = np.result_type(self.dtype, np.float32)  # for the weights and the loss
        rng = np.random.default_rng(seed)
        self.params, self.shapes = build(self.layers, self.input_shape, rng, self._exact)
        numbers = sum(math.prod(shape) for shape in [self.input_shape, *self.shapes])
        self._plan = parallel.Plan(numbers, sum(param.value.size for param in self.params))
        self._order = cheapest_order(self.layers)
        self._pending: list[tuple[slice, Tape]] = []

    @property
    def gradients(self) -> list[Array]:
        """The `grad` of each of `params`."""
        return [param.grad for param in self.params]

    @property
    def capacity(self) -> int:
        """How many examples `forward` takes at once in modest memory."""
        return self._plan.capacity

    def forward(self, x: ArrayLike, training: bool = False) -> Array:
        """The outputs, (N, outputs). What `backward` needs is kept on a tape for each chunk."""
        batch = self.as_batch(x)
        self.passes += training

        def run(chunk: slice) -> tuple[slice, Tape]:
            ctx = Context(training, np.random.default_rng([self.seed, self.passes, chunk.start]))
            return chunk, Tape(self._order, self._as_numbers(batch[chunk]), ctx)

        self._pending = parallel.each(run, self._plan.chunks(len(batch)))
        return self.loss.outputs(self._join([tape.y for _, tape in self._pending]))

    def backward(self, y: ArrayLike, *, scale: float = 1) -> float:
        """Add to every `grad` the gradient of the last `forward`'s summed loss, times `scale`.

        Returns the mean loss.
        """
        if not self._pending:
            raise InputError("backward needs a forward before it, one for each call")
        scores = self._join([tape.y for _, tape in self._pending])
        losses, dscores = self.loss.loss(scores, self.as_targets(y, len(scores)))
        tapes, self._pending = self._pending, []

        def run(recorded: tuple[slice, Tape]) -> list[tuple[Param, Array]]:
            chunk, tape = recorded
            return tape.unwind(scale * dscores[chunk])

        found = parallel.each(run, tapes)
        for param in self.params:
            parts = [gradient for chunk in found for owner, gradient in chunk if owner is param]
            add_all(param.grad, parts, share=len(tapes) > 1)
        return float(losses.mean())

    def scores(self, x: ArrayLike) -> Array:
        """What the last layer puts out, for any number of examples. No tape is kept."""
        batch = self.as_batch(x)
        ctx = Context(False, np.random.default_rng(self.seed), needs_dx=False)

        def run(chunk: slice) -> Array:
            y = self._as_numbers(batch[chunk])
            for layer in self._order:
                y = layer.forward(y, ctx)[0].astype(self.dtype, copy=False)
            return y

        return self._join(parallel.each(run, self._plan.chunks(len(batch))))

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

    def summary(self) -> str:
        """A table of the layers, their output shapes and their numbers of parameters."""
        names = name_layers(self.layers)
        rows = [["name", "layer", "output", "parameters"], ["input", "", str(self.input_shape), ""]]
        for i, (name, layer, shape) in enumerate(zip(names, self.layers, self.shapes, strict=True)):
            count = sum(param.value.size for param in layer.params)
            own = "shared" if name in names[:i] else f"{count:,}"
            rows.append([name, repr(layer), str(shape), own if count else ""])
        rows.append(["total", repr(self.loss), "", f"{sum(p.value.size for p in self.params):,}"])
        return format_table(rows, left=3)

    def as_batch(self, x: ArrayLike) -> Array:
        """x with a batch axis, or an InputError if this net cannot take it."""
        batch = np.asarray(x)
        if batch.shape == self.input_shape:
            batch = batch[None]
        if batch.shape[1:] != self.input_shape or not len(batch):
            raise InputError(
                f"expected one or more examples of shape {self.input_shape}, "
                f"found an array of shape {batch.shape}"
            )
        _require_finite("x", batch)
        return batch

    def as_targets(self, y: ArrayLike, count: int) -> Array:
        """y as the loss takes it for `count` examples, or an InputError."""
        targets, outputs = np.atleast_1d(y), math.prod(self.shapes[-1])
        if count == 1 and len(targets) == outputs:
            targets = targets.reshape(1, -1)
        _require_finite("y", targets)
        targets = self.loss.targets(targets, outputs)
        if len(targets) != count:
            raise InputError(
                f"expected {count} targets, one for each example, found {len(targets)}"
            )
        return targets

    def _as_numbers(self, x: Array) -> Array:
        numbers = x.astype(self.dtype, copy=False)
        return numbers / 255 if x.dtype == np.uint8 else numbers

    def _join(self, chunks: list[Array]) -> Array:
        return np.concatenate([y.reshape(len(y), -1) for y in chunks], dtype=self._exact)


def _require_finite(name: str, a: Array) -> None:
    if a.dtype.kind not in "biuf":
        raise InputError(f"expected numbers in {name}, found {a.dtype.name} values")
    if a.dtype.kind == "f" and a.size and not np.isfinite([a.min(), a.max()]).all():
        raise InputError(f"expected finite numbers in {name}, found {a[~np.isfinite(a)][0]}")
