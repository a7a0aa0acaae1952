"""The bookkeeping of `fit`: where it stands, its history, its bar, and early stopping."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from pycnn.net.building import arrays_of
from pycnn.support import Array, uninterrupted, warn
from pycnn.trainers import Trainer, TrainResult
from pycnn.training.history import History, best_epoch, is_over, main_metric_of, shown
from pycnn.training.progress import LAYOUT, progress_bar
from pycnn.training.vitals import measuring


@dataclass(frozen=True)
class Step:
    """What `on_step` is told after each update."""

    number: int  # from 1 to total
    total: int
    examples: int  # in this batch
    history: History

    @property
    def ends_epoch(self) -> bool:
        """Whether the net has just been validated."""
        return "val_loss" in self.history.rows[-1]


class Logbook:
    """A `with` block that ends without an error leaves the best epoch's weights in the net."""

    def __init__(
        self,
        trainer: Trainer,
        examples: int,
        epochs: int,
        history: History | None,
        patience: int | None,
        on_step: Callable[[Step], None] | None,
        progress: bool,
    ) -> None:
        self.trainer, self.epochs, self.patience, self.on_step = trainer, epochs, patience, on_step
        self.history = history = History() if history is None else history
        net, self.size, self.in_batch = trainer.net, trainer.batch_size, 0
        self.per_epoch = math.ceil(examples / self.size)
        if examples % self.size == 1 < self.per_epoch and net.footprint.uses_batch_mean(True):
            self.per_epoch -= 1  # leave out a last batch of one example, which has no variance
        self.steps = epochs * self.per_epoch

        if patience is None or set(history.best_weights) != set(self._learned()):
            # Earlier epochs cannot be the best, as their weights were not remembered.
            history.best_weights, history.unwatched = {}, len(history.curve("val_loss")[0])
        if is_over(history, epochs, patience):
            warn("this history has no step left to take; raise epochs or patience")
        look = {"desc": "training", "bar_format": LAYOUT}
        self.bar = progress_bar(progress, initial=len(history), total=self.steps, **look)

    def __enter__(self) -> "Logbook":
        return self

    def __exit__(self, error: object, *_: object) -> None:
        self.bar.close()
        if error is None:
            restore_best(self.trainer, self.history)

    def epochs_left(self) -> Iterator[int]:
        """From 0, or from where the history ends, until they or the patience run out."""
        rows = self.history.rows
        unvalidated = bool(rows) and "val_loss" not in rows[-1]
        for epoch in range((len(rows) - unvalidated) // self.per_epoch, self.epochs):
            if self.patience and is_over(self.history, self.epochs, self.patience):
                return
            yield epoch

    def batches_left(self, epoch: int, order: Array) -> Iterator[tuple[int, Array]]:
        """The number and the examples of each of this epoch's steps that the history lacks."""
        first = epoch * self.per_epoch
        for place in range(len(self.history) - first, self.per_epoch):
            yield first + place, order[place * self.size : (place + 1) * self.size]

    @contextmanager
    def step(self, examples: int) -> Iterator[Callable[[TrainResult], None]]:
        """Around one step, which becomes a row of the history. Ctrl-C waits for that."""
        done, self.in_batch = len(self.history), examples
        row = {"step": done + 1, "epoch": (done + 1) / self.per_epoch}

        def note(result: TrainResult) -> None:
            row["loss"] = result.cost_loss
            if self.trainer.net.classes and not math.isnan(result.accuracy):
                row["accuracy"] = result.accuracy

        with uninterrupted():
            with measuring(self.trainer, row, done, self.steps):
                yield note
            self.history.rows.append(row)
        if (done + 1) % self.per_epoch:  # an epoch's last step is reported with its validation
            self._report()

    def end_epoch(self, validation: dict[str, float]) -> None:
        """Add the validation to the last row. If it is the best so far, copy the weights."""
        with uninterrupted():
            (row := self.history.rows[-1]).update(validation)
            if self.patience and best_epoch(self.history) == row["epoch"]:
                self.history.best_weights = {name: a.copy() for name, a in self._learned().items()}
        self._report()

    def _report(self) -> None:
        if not self.bar.disable:
            self.bar.set_postfix_str(_latest(self.history), refresh=False)
            self.bar.update(len(self.history) - self.bar.n)
        if self.on_step:
            self.on_step(Step(len(self.history), self.steps, self.in_batch, self.history))

    def _learned(self) -> dict[str, Array]:
        frozen = {param.name for param in self.trainer.net.params if param.frozen}
        return {name: a for name, a in arrays_of(self.trainer.net).items() if name not in frozen}


def restore_best(trainer: Trainer, history: History) -> None:
    """Put the best epoch's weights and buffers back, if they were remembered."""
    arrays = arrays_of(trainer.net)
    for name, best in history.best_weights.items():
        arrays[name][...] = best


def _latest(history: History) -> str:
    recent = [row["loss"] for row in history.rows[-20:]]
    text = f"epoch {history.rows[-1]['epoch']:.1f}, loss {sum(recent) / len(recent):.3f}"
    name = main_metric_of(history)
    return f"{text}, val {name} {shown(name, history.last(f'val_{name}') or 0)}" if name else text
