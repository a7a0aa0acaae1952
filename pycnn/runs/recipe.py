"""A recipe is everything that decides a run, apart from its data."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np

from pycnn import schedules
from pycnn.datasets import Dataset
from pycnn.layers import Layer, TreeDense
from pycnn.layers.contract import as_layers
from pycnn.losses import SVM, CrossEntropy, Loss, Softmax
from pycnn.models import usercode
from pycnn.models.layerlist import fitted_to, hidden_layers, is_preset
from pycnn.models.modelfile import load
from pycnn.models.sizing import require_modest_net
from pycnn.models.transfer import output_layer, transfer
from pycnn.net import Net
from pycnn.net.holders import HasNet, as_net
from pycnn.support import InputError, PathLike, require_number, require_one_of, require_whole
from pycnn.tasks import TASKS
from pycnn.tasks.masks import count_classes
from pycnn.trainers import TRAINERS, Setting, Trainer
from pycnn.training.augmenting import Augment, Augmentation
from pycnn.training.fitting import fit
from pycnn.training.history import History
from pycnn.training.logbook import Step

SCHEDULES: dict[str, Callable[[float], Setting]] = {
    "constant": lambda peak: peak,
    "linear": schedules.linear,
    "cosine": schedules.cosine,
    "exponential": lambda peak: schedules.exponential(peak, peak / 100),
    "steps": lambda peak: schedules.steps(peak, peak / 100, 3),
}
LOSSES = {"softmax": Softmax(), "svm": SVM()}
AUGMENTS = ("auto", "shift", "flip", "both")


class _Usual(str):
    """A preset that the user did not name, so that a task may choose another."""


USUAL_NET = _Usual("lenet")


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """The options of `train` that shape the net and its training. tuning.py fills in None."""

    trainer: str | type[Trainer] = "adam"
    net: str | Sequence[Layer] = USUAL_NET
    source: PathLike | Net | HasNet | None = None  # a trained net to start from, in place of `net`
    fine_tune: bool = False
    init: str = "lecun"
    epochs: int | None = None
    patience: int | None = None
    batch_size: int | None = None
    learning_rate: float | None = None
    schedule: str = "linear"
    warmup: float | None = None
    l1_decay: float | None = None
    l2_decay: float | None = None
    weight_decay: float | None = None
    settings: dict[str, Any] = field(default_factory=dict)  # by "[PARAMETER.]SETTING"
    loss: str | Loss | None = None
    smoothing: float | None = None
    balance: bool = False
    augment: str | bool | Augment | None = None
    alternate: bool | None = None  # flip each image in every other epoch, and not at random
    seed: int = 0
    fast: bool = True

    def require_valid(self) -> None:
        """Refuse the slips that can be seen without the data, which may be slow to load."""
        self.trainer_class()
        if not isinstance(self.loss, Loss):
            require_one_of("loss", self.loss or "softmax", [*LOSSES, "or an object, as SVM()"])
        require_number("smoothing", self.smoothing or 0, below=1)
        if (self.smoothing or self.balance) and self.loss not in (None, "softmax"):
            raise InputError("--smoothing and --balance change the softmax loss, and no other")
        require_one_of("schedule", self.schedule, SCHEDULES)
        require_whole("seed", self.seed, least=0)
        require_whole("patience", 1 if self.patience is None else self.patience)
        if self.augment and self.augment is not True and not callable(self.augment):
            require_one_of("augmentation", self.augment, AUGMENTS)
        if isinstance(self.net, Net):
            raise InputError("net takes hidden layers; to start from a Net, pass it as source")
        if self.source is None and self.fine_tune:
            raise InputError(
                "fine-tuning needs a trained net to start from: --from resnet18 or RUN"
            )
        if self.source is not None and (self.net, self.init) != ("lenet", "lecun"):
            raise InputError("--from brings its own layers and weights; leave out --net and --init")

    def trainer_class(self) -> type[Trainer]:
        """The class that `trainer` names."""
        kind: object = self.trainer
        if isinstance(kind, str) and usercode.is_reference(kind):
            kind = usercode.lookup(kind)
        elif isinstance(kind, str):
            ours = {ours.__name__.lower(): ours for ours in TRAINERS}
            require_one_of("trainer", kind.lower(), [*ours, "or FILE.py:NAME"])
            kind = ours.get(kind.lower())
        if not (isinstance(kind, type) and issubclass(kind, Trainer)) or kind.__abstractmethods__:
            raise InputError(f"{self.trainer} must be a subclass of Trainer with an update method")
        return kind

    def trained_net(self, custom: Sequence[type] = ()) -> Net | None:
        """The net that `source` names."""
        if isinstance(self.source, str | os.PathLike):
            return load(self.source, custom=custom)
        return None if self.source is None else as_net(self.source)

    def for_task(self, task: str) -> "Recipe":
        """With the net that suits this task, unless the user has named one."""
        is_open = isinstance(self.net, _Usual) and self.source is None
        return replace(self, net=str(TASKS[task].defaults.get("net", "lenet"))) if is_open else self

    def build_net(self, data: Dataset, custom: Sequence[type] = ()) -> Net:
        """The hidden layers, and an output layer unless they end in one."""
        if (trained := self.trained_net(custom)) is not None:
            net = transfer(trained, data, fine_tune=self.fine_tune)
            net.loss, net.seed, net.fast = self.loss_for(data, net.loss), self.seed, self.fast
            return net
        layers = hidden_layers(self.net, custom) if isinstance(self.net, str) else self.net
        layers = as_layers(layers, "net")
        if is_preset(self.net):
            layers = fitted_to(data.shape, layers)
        if not (layers and isinstance(layers[-1], TreeDense)):
            layers.append(output_layer(data))
        require_modest_net(data.shape, layers)
        loss = self.loss_for(data, None)
        return Net(data.shape, layers, loss=loss, seed=self.seed, init=self.init, fast=self.fast)

    def loss_for(self, data: Dataset, kept: Loss | None) -> Loss:
        """The loss that the options name; or else the one that is `kept`, or else the task's."""
        task = TASKS[data.task]
        if isinstance(self.loss, Loss):
            return self.loss
        if not (self.loss or self.smoothing or self.balance):
            return kept or task.loss(data.train.labels)
        named = task.with_class_loss(LOSSES[self.loss or "softmax"])  # or refuses
        if not (self.smoothing or self.balance):
            return named
        weights = None
        if self.balance:  # each class weighs as much in all, and an example 1 on average
            counts = count_classes(data.train.labels, len(data.classes or ()))
            weights = (counts.sum() / np.count_nonzero(counts) / np.maximum(counts, 1)).tolist()
        return task.with_class_loss(CrossEntropy(smoothing=self.smoothing or 0, weights=weights))

    def build_trainer(self, net: Net, kind: type[Trainer] | None = None) -> Trainer:
        """The trainer of a recipe with its defaults filled in."""
        kind = kind or self.trainer_class()
        scheduled: Setting = self.learning_rate or 0
        if self.learning_rate:  # 0 stays a constant, which freezes
            scheduled = SCHEDULES[self.schedule](self.learning_rate)
            scheduled = schedules.warmup(scheduled, self.warmup) if self.warmup else scheduled
        options: dict[str, Any] = {"learning_rate": scheduled, "overrides": {}}
        for name in ("batch_size", "l1_decay", "l2_decay", "weight_decay"):
            options[name] = getattr(self, name)

        known = [f.name for f in fields(kind) if f.name not in ("net", "overrides")]
        for key, value in self.settings.items():
            parameter, _, name = key.rpartition(".")
            if name not in known and name in vars(kind):
                raise InputError(f"{name} is no setting until {kind.__name__} is a @dataclass")
            require_one_of(f"{kind.__name__} setting", name, known)
            value = tuple(value) if isinstance(value, list) else value  # JSON has no tuples
            (options["overrides"].setdefault(parameter, {}) if parameter else options)[name] = value
        return kind(net, **options)

    def augmentation(self) -> Augment | None:
        """The function that `augment` names."""
        if callable(self.augment) or not self.augment:
            return self.augment or None
        return Augmentation(str(self.augment), bool(self.alternate))

    def fit(
        self,
        trainer: Trainer,
        data: Dataset,
        history: History,
        on_step: Callable[[Step], None] | None = None,
        progress: bool = False,
    ) -> None:
        """Train as a recipe with its defaults filled in says, adding to `history`."""
        fit(
            trainer,
            data,
            epochs=self.epochs or 0,
            seed=self.seed,
            on_step=on_step,
            augment=self.augmentation(),
            history=history,
            progress=progress,
            patience=self.patience,
        )
