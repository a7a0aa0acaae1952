"""What a trainer reports."""

import math
from collections.abc import Iterator, Sequence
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

    def add_penalties(
        self, params: Sequence[Param], settings: Sequence[SimpleNamespace], count: int
    ) -> None:
        """Spread one step's penalties, l1 * sum|p| and l2 * sum(p^2) / 2, over `count` examples."""
        for param, s in zip(params, settings, strict=True):
            if not s.frozen and (l1 := s.l1_decay * param.l1_mul):
                self.l1_decay_loss += l1 * float(np.abs(param.value).sum()) / count
            if not s.frozen and (l2 := s.l2_decay * param.l2_mul):
                self.l2_decay_loss += l2 * float(np.vdot(param.value, param.value)) / 2 / count

    @contextmanager
    def _timing(self, name: str) -> Iterator[None]:
        began = perf_counter()
        yield
        setattr(self, name, getattr(self, name) + perf_counter() - began)

    def _add(self, loss: float, outputs: Array, targets: Array, count: int) -> None:
        """Take in some of the `count` examples. Classes are a whole number for each row."""
        *rows, choices = np.shape(outputs)
        are_classes = targets.dtype.kind in "iu" and targets.shape == tuple(rows) and choices > 1
        right = np.count_nonzero(outputs.argmax(axis=-1) == targets) if are_classes else math.nan
        self.cost_loss += loss * len(targets) / count
        labelled = np.count_nonzero(targets >= 0) if are_classes else 1  # masks have gaps, of -1
        self.accuracy += float(right) / max(1, labelled) * len(targets) / count
