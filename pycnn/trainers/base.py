"""The abstract trainer: everything about learning except the rule for one step."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field, fields
from time import perf_counter
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from pycnn.fast import threads as parallel
from pycnn.fast.subnormals import clear_tiny
from pycnn.net import Net
from pycnn.support.arrays import Array
from pycnn.support.errors import DivergedError, InputError, require_whole
from pycnn.trainers import settings
from pycnn.trainers.settings import Setting


@dataclass
class TrainResult:
    """What one call of `train` cost: losses per example, and seconds in all."""

    cost_loss: float = 0
    l1_decay_loss: float = 0
    l2_decay_loss: float = 0
    fwd_time: float = 0
    bwd_time: float = 0

    @property
    def loss(self) -> float:
        """The function being minimised."""
        return self.cost_loss + self.l1_decay_loss + self.l2_decay_loss


@dataclass(eq=False)
class Trainer(ABC):
    """Gathers the gradient of `batch_size` examples, adds decay, and has a rule take a step.

    With B = batch_size, and m1 and m2 the parameter's multipliers (0 for biases):

        g = (summed gradient + l1_decay * m1 * sign(p) + l2_decay * m2 * p) / B

    As in JavaCNN the decay is divided by B too, so PyTorch's weight_decay=d is l2_decay=d*B.

    A rule is a subclass with an `update` method. Its dataclass fields are its settings.
    """

    net: Net = field(repr=False)
    _: KW_ONLY
    batch_size: int = 128
    learning_rate: Setting = 0.01
    l1_decay: Setting = 0
    l2_decay: Setting = 0
    weight_decay: Setting = 0  # shrinks p directly, whatever the rule; with Adam this is AdamW
    max_norm: Setting | None = None  # the longest that one unit's incoming weights may be
    loss_scale: Setting = 1  # lifts the gradients of a float16 net clear of 0
    state_dtype: DTypeLike | None = None  # of the state and of g; by default the weights' type
    overrides: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        require_whole("batch_size", self.batch_size)
        settings.check(self.options(), self.overrides, self.net.params)
        self.state_dtype = settings.state_type(self.state_dtype, self.net.dtype)
        self.t = 0  # updates so far; 1 during the first
        self.progress: float | None = None  # from 0 to 1, for settings that are functions
        self.settings: list[SimpleNamespace] = []  # each parameter's, for the current batch
        self.states: dict[tuple[str, int], Array] = {}
        self._watch: Callable[[int], None] = _ignore  # sees each batch's gradient before its step
        self._gathered = 0  # examples since the last update

    @abstractmethod
    def update(self, i: int, j: slice | int, gij: Array, p: Array) -> None:
        """Move p[j], a block of parameter i's flat values, given its gradient gij."""

    def train(self, x: ArrayLike, y: ArrayLike) -> TrainResult:
        """Learn from any number of examples. n at once equal n one by one."""
        examples = self.net.as_batch(x)
        targets = self.net.as_targets(y, len(examples))
        result, start, count = TrainResult(), 0, len(examples)

        with parallel.one_blas_thread(), np.errstate(over="ignore", invalid="ignore"):
            while start < count:
                if self._gathered == 0:
                    self._begin_batch()
                size = min(count - start, self._wanted - self._gathered, self.net.capacity)
                piece, start = slice(start, start + size), start + size

                began = perf_counter()
                self.net.forward(examples[piece], training=True)
                turned = perf_counter()
                loss = self.net.backward(targets[piece], scale=self._scale)
                result.fwd_time += turned - began
                result.bwd_time += perf_counter() - turned
                result.cost_loss += loss * size / count
                if not math.isfinite(loss):
                    raise DivergedError(self.t + 1)

                self._gathered += size
                if self._gathered == self._wanted:
                    l1_penalty, l2_penalty = self._step(threads=count > 1)
                    result.l1_decay_loss += l1_penalty / count
                    result.l2_decay_loss += l2_penalty / count
        return result

    def flush(self) -> None:
        """Take a step for the last few examples, if they did not fill a batch."""
        if self._gathered:
            with parallel.one_blas_thread(), np.errstate(over="ignore", invalid="ignore"):
                self._step(threads=self._gathered > 1)

    def state(self, name: str, i: int, start: float = 0) -> Array:
        """A flat array like parameter i, in which a rule remembers something between steps."""
        if (name, i) not in self.states:  # if two threads get here, setdefault keeps the first's
            size = self.net.params[i].value.size
            self.states.setdefault((name, i), np.full(size, start, self.state_dtype))
        return self.states[name, i]

    def options(self) -> dict[str, Any]:
        """The settings as they were given, before schedules and overrides."""
        names = (f.name for f in fields(self) if f.name not in ("net", "overrides"))
        return {name: getattr(self, name) for name in names}

    def _begin_batch(self) -> None:
        self.settings = settings.resolve(
            self.options(), self.overrides, self.net.params, self.progress
        )
        if not self.settings:
            raise InputError("this net has no parameters to train")
        self._wanted, self._scale = self.settings[0].batch_size, self.settings[0].loss_scale

    def _step(self, *, threads: bool) -> tuple[float, float]:
        """Update every parameter, a block at a time. Returns the L1 and L2 penalties."""
        self._watch(self._gathered)
        self.t += 1
        params = self.net.params
        blocks = [(i, j) for i, p in enumerate(params) for j in parallel.blocks(p.value.size)]
        share = threads and len(blocks) > len(params) + 1
        penalties = parallel.each(lambda block: self._step_block(*block), blocks, share=share)

        for param, s in zip(params, self.settings, strict=True):
            if s.max_norm is not None and param.value.ndim > 1 and not s.frozen:
                units = param.value.reshape(len(param.value), -1)
                norms = np.linalg.norm(units, axis=1, keepdims=True)
                units *= s.max_norm / np.maximum(norms, s.max_norm)
        clear_tiny([*self.states.values(), *(param.value for param in params)], self.t)
        self._gathered = 0
        return sum(l1 for l1, _ in penalties), sum(l2 for _, l2 in penalties)

    def _step_block(self, i: int, j: slice) -> tuple[float, float]:
        param, s = self.net.params[i], self.settings[i]
        p, summed = param.value.reshape(-1), param.grad.reshape(-1)
        g = summed[j] / (self._gathered * s.loss_scale)
        summed[j] = 0
        l1_penalty = l2_penalty = 0.0
        if s.frozen:
            return l1_penalty, l2_penalty

        if l1 := s.l1_decay * param.l1_mul:
            l1_penalty = l1 * float(np.abs(p[j]).sum())
            g += l1 / s.batch_size * np.sign(p[j])
        if l2 := s.l2_decay * param.l2_mul:
            l2_penalty = l2 * float(p[j] @ p[j]) / 2
            g += l2 / s.batch_size * p[j]
        if shrink := s.learning_rate * s.weight_decay * param.l2_mul:
            p[j] *= 1 - shrink
        self.update(i, j, g.astype(self.state_dtype, copy=False), p)
        return l1_penalty, l2_penalty


def _ignore(examples: int) -> None:
    pass
