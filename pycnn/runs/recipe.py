"""A recipe is all the options that decide a run, apart from those of its data."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

from pycnn import schedules
from pycnn.datasets import Dataset
from pycnn.datasets.augmentation import Augment, Augmentation
from pycnn.layers import Layer, TreeDense
from pycnn.layers.nesting import as_layers
from pycnn.loops.fitting import fit
from pycnn.loops.preparing import bind_to_data, validation_indices
from pycnn.losses import SVM, CrossEntropy, Loss, Softmax
from pycnn.models import usercode
from pycnn.models.layerlist import hidden_layers
from pycnn.models.modelfile import load
from pycnn.models.sizing import require_modest_net
from pycnn.models.transfer import output_layer, transfer
from pycnn.net.net import HasNet, Net, as_net
from pycnn.presets import fitted_to, is_preset
from pycnn.support import InputError, PathLike, require_number, require_one_of, require_whole
from pycnn.tasks import TASKS
from pycnn.tasks.base import count_classes
from pycnn.trainers import BY_NAME, Setting, Trainer

# From the peak learning rate to its schedule.
SCHEDULES: dict[str, Callable[[float], Setting]] = {
    "constant": float,
    "linear": schedules.linear,
    "cosine": schedules.cosine,
    "exponential": lambda peak: schedules.exponential(peak, peak / 100),
    "steps": lambda peak: schedules.steps(peak, peak / 100, 3),
}
LOSSES = {"softmax": Softmax(), "svm": SVM()}
AUGMENTS = ("auto", "shift", "flip", "both")
# The settings of a trainer that are options of their own. Any other goes into `settings`.
TRAINER_OPTIONS = ("batch_size", "learning_rate", "l1_decay", "l2_decay", "weight_decay")


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """The options of `train` that shape the net and its training. defaults.py fills in None."""

    trainer: str | type[Trainer] = "adam"
    net: str | Sequence[Layer] | None = None
    source: PathLike | Net | HasNet | None = None  # a trained net to start from, in place of `net`
    fine_tune: bool = False
    init: str | None = None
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
        """Refuse the mistakes that can be seen without the data."""
        self.trainer_class()
        if not isinstance(self.loss, Loss):
            require_one_of("loss", self.loss or "softmax", [*LOSSES, "or an object, as SVM()"])
        require_number("smoothing", self.smoothing or 0, below=1)
        if (self.smoothing or self.balance) and self.loss not in (None, "softmax"):
            raise InputError("--smoothing and --balance change the softmax loss, and no other")
        require_one_of("schedule", self.schedule, SCHEDULES)
        require_whole("seed", self.seed, least=0)
        if self.patience is not None:
            require_whole("patience", self.patience)
        if self.augment and self.augment is not True and not callable(self.augment):
            require_one_of("augmentation", self.augment, AUGMENTS)
        if isinstance(self.net, Net):
            raise InputError("net takes hidden layers; to start from a Net, pass it as source")
        if self.source is not None and (self.net is not None or self.init):
            raise InputError("--from brings its own layers and weights; leave out --net and --init")

    def trainer_class(self) -> type[Trainer]:
        """The class that `trainer` names."""
        kind: object = self.trainer
        if isinstance(kind, str) and usercode.is_reference(kind):
            kind = usercode.lookup(kind)
        elif isinstance(kind, str):
            require_one_of("trainer", kind.lower(), [*BY_NAME, "or FILE.py:NAME"])
            kind = BY_NAME.get(kind.lower())
        if not (isinstance(kind, type) and issubclass(kind, Trainer)) or kind.__abstractmethods__:
            raise InputError(f"{self.trainer} must be a subclass of Trainer with an update method")
        return kind

    def trained_net(self, custom: Sequence[type]) -> Net | None:
        """The net that `source` names. `custom` has the user's own classes of layers."""
        if isinstance(self.source, str | os.PathLike):
            return load(self.source, custom=custom)
        return None if self.source is None else as_net(self.source)

    def build_net(self, data: Dataset, custom: Sequence[type]) -> Net:
        """The hidden layers, and after them an output layer, unless they end in one."""
        trained = self.trained_net(custom)
        if trained:
            net = transfer(trained, data, fine_tune=self.fine_tune)
            net.loss = self._loss_for(data, net.loss)
            net.seed = self.seed
            net.fast = self.fast
            return net
        if self.fine_tune:
            raise InputError("fine-tuning needs a trained net: --from resnet18, or --from RUN")
        hidden = hidden_layers(self.net, custom) if isinstance(self.net, str) else self.net
        layers = as_layers(hidden, "net")
        if is_preset(self.net):
            layers = fitted_to(data.shape, layers)
        if not (layers and isinstance(layers[-1], TreeDense)):
            layers.append(output_layer(data))
        require_modest_net(data.shape, layers)
        loss = self._loss_for(data, TASKS[data.task].loss(data.train.labels))
        init = self.init or "lecun"
        return Net(data.shape, layers, loss=loss, seed=self.seed, init=init, fast=self.fast)

    def _loss_for(self, data: Dataset, default: Loss) -> Loss:
        """The loss that the options name, if they name one."""
        if isinstance(self.loss, Loss):
            return self.loss
        if not (self.loss or self.smoothing or self.balance):
            return default
        task = TASKS[data.task]
        loss = task.with_class_loss(LOSSES[self.loss or "softmax"])  # refused without classes
        if not (self.smoothing or self.balance):
            return loss
        weights = None
        if self.balance:  # each class weighs as much in all, and an example 1 on average
            counts = count_classes(data.train.labels, len(data.classes or ()))
            weights = (counts.sum() / np.count_nonzero(counts) / np.maximum(counts, 1)).tolist()
        return task.with_class_loss(CrossEntropy(smoothing=self.smoothing or 0, weights=weights))

    # The rest is for a recipe with its defaults filled in.

    def build_trainer(self, net: Net, data: Dataset) -> Trainer:
        """The trainer, once the net is known to suit the data and a batch to fit in memory."""
        net.loss = self._loss_for(data, net.loss)  # the defaults may have added smoothing
        trainer = self.trainer_of_class(self.trainer_class(), net)
        bind_to_data(net, data)
        training, _ = validation_indices(data)
        batch_size = min(trainer.batch_size, len(training))
        net.footprint.micro_batch_size(batch_size, training=True)  # which raises if none fits
        return trainer

    def trainer_of_class(self, kind: type[Trainer], net: Net) -> Trainer:
        """A trainer with this recipe's settings, and the schedule for its learning rate."""
        options = {name: getattr(self, name) for name in TRAINER_OPTIONS}
        if self.learning_rate:  # 0 stays a constant, which freezes the weights
            schedule = SCHEDULES[self.schedule](self.learning_rate)
            if self.warmup:
                schedule = schedules.warmup(schedule, self.warmup)
            options["learning_rate"] = schedule
        overrides: dict[str, dict[str, Any]] = {}
        known = [field.name for field in fields(kind) if field.name not in ("net", "overrides")]
        for key, value in self.settings.items():
            parameter, _, name = key.rpartition(".")
            if name not in known and name in vars(kind):
                raise InputError(f"{name} is no setting until {kind.__name__} is a @dataclass")
            require_one_of(f"{kind.__name__} setting", name, known)
            settings = overrides.setdefault(parameter, {}) if parameter else options
            settings[name] = (
                tuple(value) if isinstance(value, list) else value
            )  # JSON has no tuples
        return kind(net, overrides=overrides, **options)

    def fit(self, trainer: Trainer, data: Dataset, **watchers: Any) -> None:
        """`fit` with this recipe's options. The `watchers` are the history and the callbacks."""
        augment: Any = self.augment
        if isinstance(augment, str):
            augment = Augmentation(augment, bool(self.alternate))
        fit(
            trainer,
            data,
            epochs=self.epochs or 0,
            seed=self.seed,
            augment=augment,
            patience=self.patience,
            **watchers,
        )
