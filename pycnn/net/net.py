"""A net is a list of layers and a loss. Forward it predicts; backward it finds the gradients.

A training step needs only `forward` and `backward`. After them come predicting, looking inside,
and the checks on what a user passes in.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from pycnn.fast.features import Features, with_stored
from pycnn.fast.kernels import run_kernels
from pycnn.fast.threads import computing
from pycnn.layers import nesting
from pycnn.layers.base import INIT, INITS, Backward, Buffer, Context, Layer, Param
from pycnn.layers.chain import chain, params_of
from pycnn.losses import Loss, PerPixel, Regression, Softmax
from pycnn.net.microbatches import Footprint
from pycnn.net.tracing import Visit, outside_training, survey, watch
from pycnn.support import (
    Array,
    DivergedError,
    InputError,
    format_table,
    require_one_of,
    require_whole,
    warn,
)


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

    With `fast=False` the layers run just as they are written. Otherwise fast kernels stand in for
    some of them. Those give the same numbers up to rounding, so you can ignore them.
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
        if not np.iterable(input_shape):
            raise InputError(f"the input's shape must be a tuple, such as ({input_shape!r},)")
        for side in input_shape:
            require_whole("each side of the input", side)
        if not isinstance(loss, Loss):
            raise InputError(
                f"expected a loss such as Softmax(), with its brackets, found {loss!r}"
            )
        require_whole("seed", seed, least=0)
        require_one_of("dtype", np.dtype(dtype).name, ["float16", "float32", "float64"])
        require_one_of("init", init, INITS)

        self.input_shape = tuple(map(int, input_shape))
        self.layers = nesting.fresh_copy(layers)
        self.loss = loss
        self.seed = int(seed)
        self.dtype = np.dtype(dtype)
        self.fast = fast
        self._build(init)  # sets `params`, `buffers` and `shapes`

        self.passes = 0  # training passes so far; with the seed, it decides dropout's draws
        self.steps: int | None = 0  # updates of its weights so far; None if that is unknown
        self._examples = 0  # how many have added their gradients since the last update
        # What `forward` leaves for `backward`: the last layer's output, and the backward function.
        self._pending: tuple[Array, Backward] | None = None

        # What `fit` notes about the data, so that new images can be treated in the same way.
        self.task = loss._task
        self.classes: list[str] | None = None
        self.columns: list[str] | None = None
        self.preparation = "resize"
        self.pixel_min = 0
        self.pixel_max = 255
        self.input_max = 0  # white in its training images, if those were not bytes
        self.trained_on: Array = np.zeros(0, np.uint64)  # a hash of each training example
        self.mask_values: dict[str, str | None] = {}  # the class of each value in mask files

    # A training pass

    def forward(self, x: ArrayLike, training: bool = False) -> Array:
        """The outputs, (N, outputs). The net keeps what one call of `backward` needs."""
        batch = self.as_batch(x)
        self._pending = None  # frees the arrays of the pass before
        self._updates: dict[Buffer, Array] = {}  # collects new values for the buffers
        if training:
            self.passes += 1
        rng = np.random.default_rng([self.seed, self.passes])
        ctx = Context(training, rng, needs_dx=False, updates=self._updates)
        with computing():  # sets up the threads
            last, backward = self._chain(self.layers, batch, ctx)
        self._update_buffers()
        self._pending = last, backward
        logits = self.loss._as_logits(last)
        return self.loss.outputs(logits)

    def backward(self, y: ArrayLike, *, scale: float = 1) -> float:
        """Add to every `grad` the gradient of the last `forward`'s summed loss, times `scale`.

        y holds the targets. Returns the mean loss. The trainer makes the sum a mean too, once it
        has the whole batch. A loss that is not finite raises DivergedError.
        """
        last, backward = self._last_pass()
        logits = self.loss._as_logits(last)
        losses, dlogits = self.loss.loss(logits, self.as_targets(y, len(logits)))
        loss = float(losses.mean())
        if not math.isfinite(loss):
            raise DivergedError((self.steps or 0) + 1)
        self._backpropagate(backward, scale * dlogits.reshape(last.shape))
        return loss

    def backward_from(self, dy: ArrayLike) -> None:
        """As `backward`, but from a given gradient at the last layer's output."""
        last, backward = self._last_pass()
        self._backpropagate(backward, _as_gradient(dy, last))

    def _backpropagate(self, backward: Backward, dy: Array) -> None:
        """Take dy back through the layers, and add each Param's gradient to its `grad`."""
        self._pending = None
        with computing():
            _, gradients = backward(dy)
        for param, gradient in zip(params_of(self.layers), gradients, strict=True):
            if gradient is not None and not param.frozen:
                param.grad += np.asarray(gradient).reshape(param.grad.shape)
        self._examples += len(dy)
        self._update_buffers()  # a layer may have asked for an update in its backward

    def _chain(self, layers: list[Layer], batch: Array, ctx: Context) -> tuple[Array, Backward]:
        """`chain`, or the same with fast kernels."""
        if isinstance(batch, Features):  # frozen layers have done their work on it already
            layers = with_stored(layers, batch)
            # The examples themselves, if any stage still needs them. A stand-in ignores its x.
            batch = batch[batch.dtype.names[0]]  # type: ignore[index]
        run = run_kernels if self.fast else chain
        return run(layers, self.as_numbers(batch), ctx)

    def zero_grad(self) -> None:
        """Clear the gradients. A trainer does so after each step; `backward` only adds."""
        self._examples = 0
        for param in self.params:
            param.grad[...] = 0

    @property
    def gradients(self) -> list[Array]:
        """The `grad` of each of `params`."""
        return [param.grad for param in self.params]

    # Predicting, for any number of examples

    def scores(self, x: ArrayLike) -> Array:
        """The logits: what the last layer puts out."""
        with computing():
            passes = self._in_micro_batches(self.as_batch(x), needs_dx=False)
            logits = np.concatenate([self.loss._as_logits(last) for _, last, _ in passes])
        return np.ascontiguousarray(logits)

    def outputs(self, x: ArrayLike) -> Array:
        """What the loss makes of the logits: under Softmax, probabilities."""
        return self.loss.outputs(self.scores(x))

    def predict(self, x: ArrayLike) -> Array:
        """The number of the largest output of each example, or under PerPixel of each pixel."""
        logits = self.scores(x)
        outputs = self.loss.outputs(logits)
        if np.ndim(outputs) == 1:  # a user's loss may give one number for each example
            outputs = logits
        return np.asarray(outputs.argmax(axis=-1))

    def cost(self, x: ArrayLike, y: ArrayLike) -> float:
        """The mean loss, without decay."""
        logits = self.scores(x)
        losses, _ = self.loss.loss(logits, self.as_targets(y, len(logits)))
        return float(losses.mean())

    def _in_micro_batches(
        self, batch: Array, needs_dx: bool
    ) -> Iterator[tuple[slice, Array, Backward]]:
        """Run the layers outside training. Yields which examples, their output, and `backward`."""
        ctx = outside_training(self.seed, needs_dx)
        size = self.footprint.micro_batch_size(len(batch), training=False)
        for start in range(0, len(batch), size):
            some = slice(start, start + size)
            yield some, *self._chain(self.layers, batch[some], ctx)

    # Looking inside

    def activations(self, x: ArrayLike, training: bool = False) -> dict[str, Array]:
        """Each layer's output, by name, in the order of `summary`. No buffer changes.

        In training, the random draws are those that the next `forward` will make.
        """
        passes = self.passes + 1 if training else self.passes
        rng = np.random.default_rng([self.seed, passes])
        ctx = Context(training, rng, needs_dx=False, needs_dparams=False, updates={})
        visits, _ = watch(self.layers, self.as_numbers(self.as_batch(x)), ctx)
        return {name: np.array(visit.y) for name, visit in self.named_visits(visits).items()}

    def input_gradient(
        self,
        x: ArrayLike,
        y: ArrayLike | None = None,
        *,
        layer: str | None = None,
        dy: ArrayLike | None = None,
    ) -> Array:
        """The gradient at the input, outside training. No `grad` changes.

        Given the targets y, it is the gradient of the summed loss. Or it follows from dy, a
        gradient at the output of the layer with that name, by default the last.
        """
        batch = self.as_batch(x)
        dxs = []
        with computing():
            if y is not None and dy is None and layer is None:
                targets = self.as_targets(y, len(batch))
                for some, last, backward in self._in_micro_batches(batch, needs_dx=True):
                    _, dlogits = self.loss.loss(self.loss._as_logits(last), targets[some])
                    dxs.append(backward(dlogits.reshape(last.shape))[0])
            elif y is None and dy is not None:
                visits, backward = watch(self.layers, self.as_numbers(batch), needs_dx=True)
                start = end = [visit for visit in visits if visit.depth == 0][-1]
                if layer is not None:
                    named = self.named_visits(visits)
                    require_one_of("layer", layer, named)
                    start = named[layer]
                start.given_dy = _as_gradient(dy, start.y)
                dxs.append(backward(np.zeros_like(end.y))[0])
            else:
                raise InputError(
                    "input_gradient takes either the targets y, or dy and perhaps its layer"
                )
        return np.ascontiguousarray(np.concatenate(dxs)).reshape(np.shape(x))

    def named_visits(self, visits: list[Visit]) -> dict[str, Visit]:
        """The visits by their layers' names. A shared one's later ones are dense1#2, dense1#3..."""
        names = {id(layer): name for name, layer in nesting.name_layers(self.layers).items()}
        seen = Counter[str]()
        named = {}
        for visit in visits:
            name = names[id(visit.layer)]
            seen[name] += 1
            named[name if seen[name] == 1 else f"{name}#{seen[name]}"] = visit
        return named

    def summary(self, frozen: bool = True) -> str:
        """A table of the layers, their output shapes and their numbers of parameters.

        Without `frozen`, the layers inside Frozen get no rows of their own.
        """
        names = {id(layer): name for name, layer in nesting.name_layers(self.layers).items()}
        visits = survey(self.layers, self.input_shape)

        def abridged(children: list[Layer]) -> list[Layer]:
            """In a container's row, a list of its children reads [conv2 to relu3]."""
            ends = dict.fromkeys(names[id(child)] for child in (children[0], children[-1]))
            return [_Text(" to ".join(ends))]  # type: ignore[list-item]

        rows = [["name", "layer", "output", "parameters"], ["input", "", str(self.input_shape), ""]]
        listed = Counter[str]()
        for layer, depth in nesting.walk(self.layers, frozen):
            name = names[id(layer)]
            # A shared layer has an output for each of its places. One that did not run has none.
            shapes = [visit.y.shape[1:] for visit in visits if visit.layer is layer]
            shape = str(shapes[listed[name]]) if listed[name] < len(shapes) else ""
            count = _size(nesting.own_params(layer))
            size = "shared" if listed[name] else f"{count:,}"
            text = repr(nesting.with_children(layer, abridged))
            rows.append(["  " * depth + name, text, shape, size if count else ""])
            listed[name] += 1
        frozen_size = _size([param for param in self.params if param.frozen])
        if frozen_size:
            rows.append(["frozen", "", "", f"{frozen_size:,}"])
        rows.append(["total", repr(self.loss), "", f"{_size(self.params):,}"])
        return _Text(format_table(rows, left=3))

    def __repr__(self) -> str:
        return self.summary()

    def __getitem__(self, name: str) -> Layer:
        """The layer that `summary` calls by this name, such as "conv1"."""
        named = nesting.name_layers(self.layers)
        require_one_of("layer", name, named)
        return named[name]

    def __contains__(self, name: str) -> bool:
        return name in nesting.name_layers(self.layers)

    __iter__ = None  # for the layers, use `layers`

    # Checking what a user passes in

    def as_batch(self, x: ArrayLike) -> Array:
        """x with a batch axis, or an InputError if this net cannot take it."""
        if isinstance(x, Features):
            return x
        batch = np.asarray(x)
        if batch.shape == self.input_shape:
            batch = batch[None]
        if batch.shape[1:] != self.input_shape or not len(batch):
            raise InputError(
                f"expected one or more examples of shape {self.input_shape}, "
                f"found an array of shape {batch.shape}"
            )
        _require_finite("x", batch)
        are_wide_integers = batch.dtype.kind in "iu" and batch.dtype != np.uint8
        are_images = self.classes and batch.ndim == 4
        if are_wide_integers and are_images and 0 <= batch.min() < batch.max() <= 255:
            warn(
                f"these images are {batch.dtype}, and only uint8 is scaled to 0..1 as a Dataset's "
                "images are; pass x.astype(np.uint8)"
            )
        return batch

    def as_numbers(self, batch: Array) -> Array:
        """The batch in the net's type. Bytes are scaled to 0..1, or as its training images were."""
        if batch.dtype == np.uint8:
            batch = np.divide(batch, 255 / (self.input_max or 1), dtype=self.dtype)
        return np.asarray(batch, self.dtype)

    def as_targets(self, y: ArrayLike, count: int) -> Array:
        """y as the loss takes it for `count` examples, or an InputError."""
        targets = np.atleast_1d(y)
        shape = self.shapes[-1]
        outputs = math.prod(shape)
        if count == 1:  # one example's targets need no batch axis
            if isinstance(self.loss, PerPixel):
                if targets.ndim < 4 and targets.shape[:2] == shape[:2]:
                    targets = targets[None]
            elif len(targets) == outputs:
                targets = targets.reshape(1, -1)
        _require_finite("y", targets)
        targets = self.loss.targets(targets, outputs)
        if len(targets) != count:
            raise InputError(
                f"expected {count} targets, one for each example, found {len(targets)}"
            )
        if isinstance(self.loss, Regression) and targets.dtype == np.uint8 and targets.max() > 1:
            like_input = outputs in (math.prod(self.input_shape), math.prod(self.input_shape[:2]))
            if outputs >= 16 and (like_input or len(shape) == 3):  # so they are probably images
                warn(
                    "these uint8 targets are not scaled to 0..1, as uint8 input is; for images, "
                    "end the net in an image and use loss=PerPixel(Regression()), or pass y / 255"
                )
        return targets

    # Bookkeeping

    def arrays(self) -> dict[str, Array]:
        """All that a net has learned: the value of each Param and Buffer, by name."""
        return {array.name: array.value for array in self.params + self.buffers}

    def count_steps(self, steps: int | None) -> None:
        """Note that the weights have had so many more updates, or an unknown number."""
        if not self.steps and steps != 0:
            for param in self.params:
                param._trained = True
        self.steps = None if steps is None else (self.steps or 0) + steps

    def _build(self, init: str) -> None:
        """Give the layers their initial weights, and learn their shapes from a pass of zeros."""
        if not self.layers:
            raise InputError("a net needs at least one layer")
        earlier = INIT.set(init)
        try:
            with computing():
                nesting.build_chain(self.layers, self.input_shape, np.random.default_rng(self.seed))
        finally:
            INIT.reset(earlier)
        for layer in nesting.outside_frozen(self.layers):
            if any(param.frozen for param in nesting.own_params(layer)):
                raise InputError(f"{layer} cannot be both inside Frozen and outside it")

        self.params: list[Param] = []
        self.buffers: list[Buffer] = []
        dtype = np.result_type(self.dtype, np.float32)  # float16 is too coarse for small steps
        for array in nesting.name_arrays(self.layers):
            array.value = np.array(array.value, dtype, order="C")
            if isinstance(array, Param):
                array.grad = np.zeros(array.value.shape, dtype)
                self.params.append(array)
            else:
                self.buffers.append(array)

        visits = survey(self.layers, self.input_shape)
        self.shapes = [visit.y.shape[1:] for visit in visits if visit.depth == 0]  # of one example
        every_shape = [self.input_shape, *(visit.y.shape[1:] for visit in visits)]
        self.footprint = Footprint(
            self.layers, every_shape, _size(self.params), self.dtype.itemsize
        )
        self.capacity = self.footprint.capacity  # examples that `forward` takes in modest memory

    def _last_pass(self) -> tuple[Array, Backward]:
        if self._pending is None:
            raise InputError("backward needs a forward before it, one for each call")
        return self._pending

    def _update_buffers(self) -> None:
        """Give the buffers the values from `ctx.update`, unless the pass has diverged."""
        for buffer, value in self._updates.items():
            if buffer not in self.buffers:
                raise InputError(
                    f"a layer updates {buffer}, which the net does not know and would not save: "
                    "list it in self.buffers, and have a layer that holds others define children()"
                )
            if np.isfinite(value).all():
                buffer.value = np.array(value, buffer.value.dtype).reshape(buffer.value.shape)
        self._updates.clear()

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_pending": None}  # a function cannot be pickled


class HasNet(Protocol):
    """A Run, or a Trainer. Wherever a net is wanted, one of these will do."""

    @property
    def net(self) -> Net: ...


def as_net(given: Net | HasNet) -> Net:
    """The net itself, or the one that `given` holds."""
    net = getattr(given, "net", given)
    if not isinstance(net, Net):
        raise InputError(f"expected a Net or a Run, found {given!r:.60}; pycnn.load opens a file")
    return net


def _as_gradient(dy: ArrayLike, y: Array) -> Array:
    """dy in the shape of the output y, or an InputError. One of the two may be flat."""
    given = np.asarray(dy)
    _require_finite("dy", given)
    is_reshaped = given.ndim != y.ndim and (len(y) == 1 or given.shape[:1] == y.shape[:1])
    if given.shape != y.shape and not (is_reshaped and given.size == y.size):
        raise InputError(f"expected a dy of the output's shape, {y.shape}, found {given.shape}")
    return given.reshape(y.shape).astype(np.result_type(y, np.float32))


def _require_finite(name: str, a: Array) -> None:
    if a.dtype.kind not in "biuf":
        raise InputError(f"expected numbers in {name}, found {a.dtype.name} values")
    if a.dtype.kind == "f" and a.size and not np.isfinite([a.min(), a.max()]).all():
        raise InputError(f"expected finite numbers in {name}, found {a[~np.isfinite(a)][0]}")


def _size(params: list[Param]) -> int:
    return sum(param.value.size for param in params)


class _Text(str):
    __repr__ = str.__str__  # without quotes, so that a notebook shows it as it prints
