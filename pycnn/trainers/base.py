"""The abstract trainer: everything about learning except the formula for one step."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field, fields
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from pycnn.net import Net
from pycnn.support import Array
from pycnn.trainers import books, settings
from pycnn.trainers.result import TrainResult
from pycnn.trainers.settings import Setting


@dataclass(eq=False)
class Trainer(ABC):
    """An optimizer together with its loop: accumulate a batch's gradient, add decay, take a step.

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

        j is a slice that covers all of p, and gij is the formula's g. The names are JavaCNN's,
        where j is one index. (For speed, built-in optimizers that treat each number on its own
        may get p a slice at a time.)
        """

    def train(self, x: ArrayLike, y: ArrayLike) -> TrainResult:
        """Learn from any number of examples, with a step whenever `batch_size` have been seen.

        The gradients of any that are left over wait for the next call, or for `flush`.
        """
        examples = self.net.as_batch(x)
        targets = self.net.as_targets(y, len(examples))
        result, count = TrainResult(), len(examples)

        with books.recovering(self):  # after Ctrl-C or divergence, it drops the unfinished batch
            for piece in books.pieces(self, count):  # it ends where a batch does, at the latest
                s = self.settings[0]  # `pieces` works them out anew for each batch
                with result._timing("fwd_time"):
                    outputs = self.net.forward(examples[piece], training=True)
                with result._timing("bwd_time"):
                    loss = self.net.backward(targets[piece], scale=s.loss_scale)  # adds to `grad`
                result._add(loss, outputs, targets[piece], count)

                self.accumulated += len(examples[piece])
                if self.accumulated == s.batch_size:
                    result.add_penalties(self.net.params, self.settings, count)
                    self.take_step()
        return result

    def take_step(self) -> None:
        """Update every parameter from its accumulated gradient, and clear that."""
        with books.one_step(self):  # afterwards, it sets `accumulated` back to 0
            self.t += 1
            books.for_each_parameter(self, self._decay_and_update)
            for param, s in zip(self.net.params, self.settings, strict=True):
                if s.max_norm is not None and param.value.ndim > 1 and not s.frozen:
                    units = param.value.reshape(len(param.value), -1)
                    norms = np.linalg.norm(units, axis=1, keepdims=True)
                    units *= s.max_norm / np.maximum(norms, s.max_norm)

    def _decay_and_update(self, i: int, j: slice) -> None:
        """The formula for g above, for parameter i, and then the optimizer's own."""
        param, s = self.net.params[i], self.settings[i]
        p, summed = param.value.reshape(-1), param.grad.reshape(-1)
        g = summed[j] / (self.accumulated * s.loss_scale)
        summed[j] = 0
        if s.frozen:
            return
        if l1 := s.l1_decay * param.l1_mul:
            g += l1 / s.batch_size * np.sign(p[j])
        if l2 := s.l2_decay * param.l2_mul:
            g += l2 / s.batch_size * p[j]
        if shrink := s.learning_rate * s.weight_decay * param.l2_mul:
            p[j] *= 1 - shrink
        self.update(i, j, g.astype(self.state_dtype, copy=False), p)

    def step(self) -> None:
        """For a loop of your own: one update from all the gradients that the net has gathered."""
        books.begin_own_batch(self)  # `accumulated` becomes the net's count of examples
        self.take_step()

    def flush(self) -> None:
        """Take a step for the last few examples, if they did not fill a batch."""
        if self.accumulated or self.net._examples:
            with books.recovering(self):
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
