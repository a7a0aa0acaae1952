"""The abstract trainer: everything about learning except the formula for one step.

Read `train`, `take_step` and `_decay_and_update`, and then an `update`, such as the one in sgd.py.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass, field, fields
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from pycnn.fast.threads import computing
from pycnn.fast.updates import clear_tiny, in_jobs
from pycnn.net import Net
from pycnn.support import Array, DivergedError, InputError, uninterrupted
from pycnn.trainers import settings
from pycnn.trainers.result import TrainResult

# A number, or a function from progress (0 at the start of training, 1 at its end) to a number.
Setting = float | Callable[[float], float]


@dataclass(eq=False)
class Trainer(ABC):
    """Accumulates the gradient of a batch, adds decay, and takes a step.

    Other libraries call a trainer an optimizer, and leave the loop around it to you.

    With n examples in the batch, and m1 and m2 the parameter's multipliers (0 for biases):

        g = summed gradient / n + (l1_decay * m1 * sign(p) + l2_decay * m2 * p) / batch_size

    n is batch_size, except in a short last batch. As in JavaCNN the decay is divided too, so
    PyTorch's weight_decay=d is l2_decay=d*batch_size.

    Each optimizer is a subclass with an `update` method. Its dataclass fields are its settings.
    """

    net: Net = field(repr=False)
    _: KW_ONLY
    batch_size: int = 128
    learning_rate: Setting = 0.01
    l1_decay: Setting = 0
    l2_decay: Setting = 0
    weight_decay: Setting = 0  # shrinks p directly, apart from g; with Adam this is AdamW
    max_norm: Setting | None = None  # the longest that one unit's incoming weights may be
    loss_scale: Setting = 1  # lifts the gradients of a float16 net clear of 0
    state_dtype: DTypeLike | None = None  # of the state and of g; by default the weights' type
    overrides: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # by Param's name

    def __post_init__(self) -> None:
        settings.check_class(type(self))
        self._checked: dict[str, Any] = {}  # the settings, when they were last found valid
        settings.checked_options(self)
        self.state_dtype = settings.state_type(self.state_dtype, self.net.dtype)
        self.t = 0  # steps so far; 1 during the first
        self.progress: float | None = None  # from 0 to 1, for settings that are functions
        self.settings: list[SimpleNamespace] = []  # each parameter's, for the current batch
        self.states: dict[tuple[str, int], Array] = {}
        self.accumulated = 0  # examples whose gradients are waiting for a step
        self._observers: list[Callable[[], None]] = []  # called before each step

    @abstractmethod
    def update(self, i: int, j: slice | int, gij: Array, p: Array) -> None:
        """Move p[j], given its gradient gij. p is `net.params[i].value`, made flat.

        i is the parameter's number, j is the slice of p to move, and gij is the formula's g for
        that slice. Your own optimizer gets all of p at once. The names are JavaCNN's, where j is
        one index. (For speed, pycnn's own optimizers may get p a slice at a time.)
        """

    def train(self, x: ArrayLike, y: ArrayLike) -> TrainResult:
        """Learn from any number of examples, with a step whenever `batch_size` have been seen.

        The gradients of any that are left over wait for the next call, or for `flush`.
        """
        x = self.net.as_batch(x)
        y = self.net.as_targets(y, len(x))
        result = TrainResult()

        with self._recovering():  # from Ctrl-C or divergence
            for batch in self._micro_batches(len(x)):  # usually each is a whole batch
                # As a batch starts, that loop fills `settings` with each parameter's values.
                s = self.settings[0]  # any will do for those that all parameters share
                with result._timing("fwd_time"):
                    outputs = self.net.forward(x[batch], training=True)
                with result._timing("bwd_time"):
                    loss = self.net.backward(y[batch], scale=s.loss_scale)  # adds to each `grad`
                result._add_loss(loss, outputs, y[batch], len(x))

                self.accumulated += len(x[batch])
                if self.accumulated == s.batch_size:
                    result._add_penalties(self.net.params, self.settings, len(x))
                    self.take_step()
        return result

    def take_step(self) -> None:
        """Update every parameter from its accumulated gradient, and clear that gradient."""
        params = self.net.params
        with self._around_a_step():
            self.t += 1
            sizes = {i: param.value.size for i, param in enumerate(params) if not param.frozen}
            if self.net.fast:  # the loop below, in slices and on several threads
                in_jobs(self._decay_and_update, sizes, type(self), threads=self.accumulated > 1)
            else:
                for i, size in sizes.items():
                    self._decay_and_update(i, slice(0, size))

            for param, s in zip(params, self.settings, strict=True):
                if s.max_norm is not None and param.value.ndim > 1 and not s.frozen:
                    units = param.value.reshape(len(param.value), -1)
                    norms = np.linalg.norm(units, axis=1, keepdims=True)
                    units *= s.max_norm / np.maximum(norms, s.max_norm)
            self.accumulated = self.net._examples = 0  # the next batch starts

    def _decay_and_update(self, i: int, j: slice) -> None:
        """The formula for g above, for parameter i, and then the optimizer's own formula."""
        param = self.net.params[i]
        s = self.settings[i]
        p = param.value.reshape(-1)  # a flat view, so writing to it changes the weights
        summed = param.grad.reshape(-1)

        g = summed[j] / (self.accumulated * s.loss_scale)
        summed[j] = 0
        if s.frozen:  # a constant learning rate of 0 freezes a parameter too
            return
        l1 = s.l1_decay * param.l1_mul
        if l1:
            g += l1 / s.batch_size * np.sign(p[j])
        l2 = s.l2_decay * param.l2_mul
        if l2:
            g += l2 / s.batch_size * p[j]
        shrink = s.learning_rate * s.weight_decay * param.l2_mul
        if shrink:
            p[j] *= 1 - shrink
        self.update(i, j, g.astype(self.state_dtype, copy=False), p)

    def step(self) -> None:
        """For a loop of your own: one update from all the gradients that the net has gathered.

        `fit` does not need this, since `train` takes its own steps.
        """
        self.accumulated = 0  # `_around_a_step` then sets it to the net's count of examples
        self.take_step()

    def flush(self) -> None:
        """Take a step for the last few examples, if they did not fill a batch."""
        if self.accumulated or self.net._examples:
            self.take_step()

    def state(self, name: str, i: int, start: float = 0) -> Array:
        """A flat array like parameter i, in which `update` remembers something between steps."""
        if (name, i) not in self.states:  # if two threads get here, setdefault keeps the first's
            size = self.net.params[i].value.size
            self.states.setdefault((name, i), np.full(size, start, self.state_dtype))
        return self.states[name, i]

    def options(self) -> dict[str, Any]:
        """The settings as they were given, before schedules and overrides."""
        names = (f.name for f in fields(self) if f.name not in ("net", "overrides"))
        return {name: getattr(self, name) for name in names}

    # The rest is bookkeeping.

    def _micro_batches(self, count: int) -> Iterator[slice]:
        """Split `count` examples where a batch ends, and where they would take too much memory."""
        start = 0
        while start < count:
            if self.accumulated == 0:  # a new batch, with its own values of the settings
                self.settings = settings.resolve(self)
            wanted = min(count - start, self.settings[0].batch_size - self.accumulated)
            end = start + self.net.footprint.micro_batch_size(wanted, training=True)
            yield slice(start, end)
            start = end

    @contextmanager
    def _recovering(self) -> Iterator[None]:
        """If training stops in the middle of a batch, drop that batch, so that it can go on."""
        try:
            with computing():
                yield
        except (KeyboardInterrupt, DivergedError) as error:
            self.net.zero_grad()
            self.accumulated = 0
            if isinstance(error, DivergedError):
                error.step = self.t + 1  # the net may have had other trainers before
                self.states.clear()  # the momentum that caused it would cause it again
            raise

    @contextmanager
    def _around_a_step(self) -> Iterator[None]:
        """Get ready for a step, keep Ctrl-C out of it, and count it."""
        net = self.net
        if not self.accumulated:  # the gradients come from a user's own loop, not from `train`
            if not net._examples:
                raise InputError("no gradient is waiting for a step; call net.backward before each")
            self.settings = settings.resolve(self)
            self.accumulated = net._examples
        learning = [param for param in net.params if not param.frozen]
        for param in learning:  # a user may have put any array there, and a step needs a flat view
            if not (param.value.flags.carray and param.grad.flags.carray):
                param.value = np.array(param.value, order="C")
                param.grad = np.array(param.grad, order="C")
        with computing(), uninterrupted():  # Ctrl-C must not leave half of the weights a step ahead
            for observer in self._observers:
                observer()
            yield
            if net.fast:
                clear_tiny([*self.states.values(), *(param.value for param in learning)], self.t)
            net.count_steps(1)
