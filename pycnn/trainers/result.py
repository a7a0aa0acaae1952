"""What a trainer reports."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from time import perf_counter
from types import SimpleNamespace

import numpy as np

from pycnn.layers import Param
from pycnn.support import Array


@dataclass
class TrainResult:
    """One call of `train`: its losses per example, its seconds in all, and its accuracy."""

    cost_loss: float = 0
    l1_decay_loss: float = 0
    l2_decay_loss: float = 0
    fwd_time: float = 0
    bwd_time: float = 0
    accuracy: float = 0  # NaN where the targets are not classes

    @property
    def loss(self) -> float:
        """The function being minimised."""
        return self.cost_loss + self.l1_decay_loss + self.l2_decay_loss

    # `train` adds to these numbers as it goes. `count` is the number of examples in the whole call.

    def _add_loss(self, loss: float, outputs: Array, targets: Array, count: int) -> None:
        """Add a micro-batch's share of the mean loss, and of the accuracy."""
        self.cost_loss += loss * len(targets) / count
        *rows, classes = np.shape(outputs)
        if targets.dtype.kind in "iu" and targets.shape == tuple(rows) and classes > 1:
            correct = int(np.count_nonzero(outputs.argmax(axis=-1) == targets))
            labelled = int(np.count_nonzero(targets >= 0))  # in a mask, -1 is an unlabelled pixel
            self.accuracy += correct / max(1, labelled) * len(targets) / count
        else:
            self.accuracy = np.nan

    def _add_penalties(
        self, params: list[Param], settings: list[SimpleNamespace], count: int
    ) -> None:
        """Add one step's penalties, l1 * sum|p| and l2 * sum(p^2) / 2."""
        for param, s in zip(params, settings, strict=True):
            if s.frozen:
                continue
            l1 = s.l1_decay * param.l1_mul
            if l1:
                self.l1_decay_loss += l1 * float(np.abs(param.value).sum()) / count
            l2 = s.l2_decay * param.l2_mul
            if l2:
                self.l2_decay_loss += l2 * float(np.vdot(param.value, param.value)) / 2 / count

    @contextmanager
    def _timing(self, name: str) -> Iterator[None]:
        """Add the seconds that a block takes to the field of this name."""
        start = perf_counter()
        yield
        vars(self)[name] += perf_counter() - start
