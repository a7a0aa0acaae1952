"""The abstract trainer: everything about learning except the formula for one step."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass, field, fields
from time import perf_counter
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from pycnn.fast.blocks import for_each_block
from pycnn.fast.threads import computing
from pycnn.net import Net
from pycnn.net.building import count_steps
from pycnn.support.arrays import Array
from pycnn.support.errors import DivergedError
from pycnn.support.interrupts import uninterrupted
from pycnn.trainers import settings
from pycnn.trainers.result import TrainResult, fraction_right
from pycnn.trainers.settings import Setting


@dataclass(eq=False)
class Trainer(ABC):
    """An optimizer together with its loop: accumulate a batch's gradient, add decay, take a step.

    With B = batch_size, and m1 and m2 the parameter's multipliers (0 for biases):

        g = (summed gradient + l1_decay * m1 * sign(p) + l2_decay * m2 * p) / B

    As in JavaCNN the decay is divided by B too, so PyTorch's weight_decay=d is l2_decay=d*B. Only
    the summed gradient of a short last batch is divided by its own count.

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
        settings.check(self.options(), self.overrides, self.net.params)
        self.state_dtype = settings.state_type(self.state_dtype, self.net.dtype)
        self.t = 0  # steps so far; 1 during the first
        self.progress: float | None = None  # from 0 to 1, for settings that are functions
        self.settings: list[SimpleNamespace] = []  # each parameter's, for the current batch
        self.states: dict[tuple[str, int], Array] = {}
        self.accumulated = 0  # examples whose gradients are waiting for a step

    @abstractmethod
    def update(self, i: int, j: slice | int, gij: Array, p: Array) -> None:
        """Move p[j], given its gradient gij. p is `net.params[i].value`, made flat.

        j is a slice, since parts are faster: read p[j] as all of p, and gij as the formula's g.
        """

    def train(self, x: ArrayLike, y: ArrayLike) -> TrainResult:
        """Learn from any number of examples, with a step whenever `batch_size` have been seen."""
        examples = self.net.as_batch(x)
        targets = self.net.as_targets(y, len(examples))
        result, count = TrainResult(), len(examples)

        with self._recovering():
            for piece in self._pieces(count):  # usually one piece, which is one whole batch
                size = len(examples[piece])
                s = self.settings[0]  # from `_pieces`; what is used here holds for the whole net
                began = perf_counter()
                outputs = self.net.forward(examples[piece], training=True)
                between = perf_counter()
                loss = self.net.backward(targets[piece], scale=s.loss_scale)
                if not math.isfinite(loss):
                    raise DivergedError(self.t + 1)

                result.fwd_time += between - began
                result.bwd_time += perf_counter() - between
                result.cost_loss += loss * size / count
                result.accuracy += fraction_right(outputs, targets[piece]) * size / count

                self.accumulated += size
                if self.accumulated == s.batch_size:
                    result.add_penalties(self.net.params, self.settings, count)
                    self.take_step()
        return result

    def flush(self) -> None:
        """Take a step for the last few examples, if they did not fill a batch."""
        if self.accumulated:
            with self._recovering():
                self.take_step()

    def take_step(self) -> None:
        """Update every parameter from its accumulated gradient, and clear that."""
        with uninterrupted():  # Ctrl-C must not leave half of the weights a step ahead
            self.t += 1
            for_each_block(self._step_part, self)  # like: for each i, _step_part(i, everything)
            for param, s in zip(self.net.params, self.settings, strict=True):
                if s.max_norm is not None and param.value.ndim > 1 and not s.frozen:
                    units = param.value.reshape(len(param.value), -1)
                    norms = np.linalg.norm(units, axis=1, keepdims=True)
                    units *= s.max_norm / np.maximum(norms, s.max_norm)
            self.accumulated = 0
            count_steps(self.net, 1)

    def _step_part(self, i: int, j: slice) -> None:
        """The formula for g above, for the part j of parameter i, and then the `update`."""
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

    def _pieces(self, count: int) -> Iterator[slice]:
        """Cut `count` examples where a batch ends, and where they would take too much memory."""
        start = 0
        while start < count:
            if self.accumulated == 0:  # a new batch, with its own values of the settings
                params = self.net.params
                self.settings = settings.resolve(
                    self.options(), self.overrides, params, self.progress
                )
            wanted = min(count - start, self.settings[0].batch_size - self.accumulated)
            size = self.net.footprint.piece_size(wanted, training=True)
            yield slice(start, start + size)
            start += size

    @contextmanager
    def _recovering(self) -> Iterator[None]:
        """If training is cut short, drop the unfinished batch, so that it can go on later."""
        try:
            with computing():
                yield
        except (KeyboardInterrupt, DivergedError) as error:
            self.net.zero_grad()
            self.accumulated = 0
            if isinstance(error, DivergedError):
                self.states.clear()  # the momentum that caused it would cause it again
            raise
