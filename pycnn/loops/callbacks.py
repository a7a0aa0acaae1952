"""Callbacks watch the training loop from outside, as in Keras. runs/run.py has the checkpoint's."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from pycnn.fast.threads import computing
from pycnn.layers import BatchNorm, Param
from pycnn.layers.nesting import name_layers, own_params
from pycnn.loops.history import History, format_value, main_metric_of
from pycnn.net import Net
from pycnn.support import Array, warn
from pycnn.support.progress import progress_bar
from pycnn.tasks import Metrics
from pycnn.trainers import Trainer, TrainResult

MAX_MEASUREMENTS = 60  # of the gradient and update sizes, in one run


class Callback:
    """`fit` calls these methods on each of its callbacks in turn. A subclass overrides some."""

    def record(self, result: TrainResult) -> None:
        """Right after each update. Ctrl-C cannot come between the two, so be quick."""

    def after_step(self) -> None:
        """Once the step is in the history."""

    def after_epoch(self, metrics: Metrics) -> None:
        """After the validation, with its `val_loss` and the task's other metrics."""

    def close(self) -> None:
        """When training ends, however it does."""


class Recorder(Callback):
    """Adds a row to the history for each step, and the validation to an epoch's last row.

    Some rows also get two root mean squares for each layer, which tell whether it is learning.
    LAYER.gradient is that of the mean gradient. LAYER.update is the update's, over the weights'.
    """

    def __init__(
        self, trainer: Trainer, history: History, steps_per_epoch: int, total_steps: int
    ) -> None:
        self.trainer = trainer
        self.history = history
        self.steps_per_epoch = steps_per_epoch
        self.interval = max(5, total_steps // MAX_MEASUREMENTS)
        self.layers = _weights_by_layer(trainer.net)
        self.gradient_sizes: Metrics = {}  # of the step that is under way
        self.old_weights: dict[str, list[Array]] = {}
        trainer._observers.append(self.measure_gradients)

    def measure_gradients(self) -> None:
        """The trainer calls this just before an update, which clears the gradients."""
        if len(self.history) % self.interval == 0:
            scale = self.trainer.accumulated * self.trainer.settings[0].loss_scale
            for name, params in self.layers.items():
                self.gradient_sizes[f"{name}.gradient"] = (
                    _rms([param.grad for param in params]) / scale
                )
                self.old_weights[name] = [param.value.copy() for param in params]

    def record(self, result: TrainResult) -> None:
        step = len(self.history) + 1
        row = {"step": step, "epoch": step / self.steps_per_epoch, "loss": result.cost_loss}
        row |= self.gradient_sizes
        if self.trainer.net.classes and not math.isnan(result.accuracy):
            row["accuracy"] = result.accuracy
        for name, old in self.old_weights.items():
            new = [param.value for param in self.layers[name]]
            with computing():
                size = _rms(old)
                if 0 < size < math.inf:
                    row[f"{name}.update"] = _rms([*map(np.subtract, new, old)]) / size
        self.history.rows.append(row)
        self.gradient_sizes = {}
        self.old_weights = {}

    def after_epoch(self, metrics: Metrics) -> None:
        self.history.rows[-1] |= metrics

    def close(self) -> None:
        self.trainer._observers.remove(self.measure_gradients)


def _weights_by_layer(net: Net) -> dict[str, list[Param]]:
    """The weights that learn, by their layer's name. Biases and BatchNorm are left out."""
    layers = {}
    for name, layer in name_layers(net.layers).items():
        weights = [p for p in own_params(layer) if not (p.frozen or p.name.endswith(".biases"))]
        if weights and not isinstance(layer, BatchNorm):
            layers[name] = weights
    return layers


def _rms(arrays: list[Array]) -> float:
    return math.sqrt(sum(np.vdot(a, a) for a in arrays) / sum(a.size for a in arrays))


class EarlyStopping(Callback):
    """With `patience`, keeps a copy of the weights of the epoch with the lowest validation loss.

    The copy is kept in the history, so that training can be stopped and resumed.
    `History.is_over` says when the patience has run out.
    """

    def __init__(self, net: Net, history: History, epochs: int, patience: int | None) -> None:
        self.net = net
        self.history = history
        self.patience = patience
        if patience is None or history.best_weights.keys() != self._learned().keys():
            history.best_weights = {}
            history.unwatched = len(history.epochs())  # their weights are gone, so none is the best
        if history.is_over(epochs, patience):
            warn("this history has no step left to take; raise epochs or patience")

    def after_epoch(self, metrics: Metrics) -> None:
        """This comes before the Recorder's, so the history has only the earlier epochs."""
        if self.patience:
            _, losses = self.history.curve("val_loss")
            if np.all(metrics["val_loss"] < losses[self.history.unwatched :]):
                self.history.best_weights = {n: a.copy() for n, a in self._learned().items()}

    def _learned(self) -> dict[str, Array]:
        frozen = {param.name for param in self.net.params if param.frozen}
        return {name: a for name, a in self.net.arrays().items() if name not in frozen}


class ProgressBar(Callback):
    """A bar with the mean loss of the last 20 steps, and the latest validation."""

    def __init__(self, history: History, total_steps: int, shown: bool) -> None:
        self.history = history
        self.validation = ""
        self.bar = progress_bar(shown, "training", initial=len(history), total=total_steps)

    def after_step(self) -> None:
        if not self.bar.disable:
            recent = self.history.rows[-20:]
            loss = fmean(row["loss"] for row in recent)
            text = f"epoch {recent[-1]['epoch']:.1f}, loss {loss:.3f}{self.validation}"
            self.bar.set_postfix_str(text, refresh=False)
            self.bar.update(len(self.history) - self.bar.n)

    def after_epoch(self, metrics: Metrics) -> None:
        name = main_metric_of(self.history)
        if name:
            self.validation = f", val {name} {format_value(name, metrics[f'val_{name}'])}"
        self.after_step()

    def close(self) -> None:
        self.bar.close()


@dataclass(frozen=True)
class Step:
    """What `on_step` is told after each update."""

    number: int  # from 1 to total
    total: int
    history: History

    @property
    def ends_epoch(self) -> bool:
        """Whether the net has just been validated."""
        return "val_loss" in self.history.rows[-1]


@dataclass
class OnStep(Callback):
    """Calls the user's `on_step` once for each step. An epoch's last waits for its validation."""

    on_step: Callable[[Step], None] | None
    history: History
    steps_per_epoch: int
    total_steps: int

    def after_step(self) -> None:
        if len(self.history) % self.steps_per_epoch:
            self._report()

    def after_epoch(self, metrics: Metrics) -> None:
        self._report()

    def _report(self) -> None:
        if self.on_step:
            self.on_step(Step(len(self.history), self.total_steps, self.history))
