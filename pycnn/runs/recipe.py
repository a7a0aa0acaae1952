"""A recipe is everything that decides a run, and the defaults for what the user left open."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import partial
from typing import Any

from pycnn import schedules
from pycnn.datasets import Dataset, augment
from pycnn.experiments.fitting import fit
from pycnn.experiments.history import History
from pycnn.experiments.progress import Step
from pycnn.layers import Dense, Layer, TreeDense
from pycnn.losses import SVM, Softmax
from pycnn.models import usercode
from pycnn.models.layerlist import hidden_layers
from pycnn.models.sizing import require_modest_net
from pycnn.net import Net
from pycnn.support.errors import InputError, require_number, require_one_of, require_whole
from pycnn.trainers import TRAINERS, Setting, Trainer

# Each trainer's peak rate at a batch of 128, and its other settings. They were chosen by
# validation accuracy with lenet on MNIST: docs/trainers.md says how.
TUNED: dict[str, dict[str, Any]] = {
    "sgd": {"learning_rate": 0.1},
    "nesterov": {"learning_rate": 0.1},
    "adagrad": {"learning_rate": 0.08},
    "windowgrad": {"learning_rate": 0.002},
    "adadelta": {"learning_rate": 1.5},
    "rmsprop": {"learning_rate": 0.002, "tf_variant": False},
    "adam": {"learning_rate": 0.005},
}
SCHEDULES: dict[str, Callable[[float], Setting]] = {
    "constant": lambda rate: rate,
    "linear": schedules.linear,
    "cosine": schedules.cosine,
    "exponential": lambda rate: schedules.exponential(rate, rate / 100),
    "steps": lambda rate: schedules.steps(rate, rate / 100, 3),
}
LOSSES = {"softmax": Softmax(), "svm": SVM()}
AUGMENTS = ("auto", "shift", "flip", "both")
EPOCHS, MAX_EPOCHS, MIN_STEPS = 8, 60, 1000  # small data gets more epochs
WARMUP = 0.05


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """The flags of `pycnn train` that shape the net and its training. None means the default."""

    trainer: str | type[Trainer] = "adam"
    net: str | Sequence[Layer] = "lenet"
    epochs: int | None = None
    batch_size: int | None = None
    learning_rate: float | None = None
    schedule: str = "linear"
    warmup: float | None = None
    l1_decay: float | None = None
    l2_decay: float | None = None
    weight_decay: float | None = None
    settings: dict[str, Any] = field(default_factory=dict)  # by "[PARAMETER.]SETTING"
    loss: str = "softmax"
    augment: str | None = None
    seed: int = 0

    def completed(self, data: Dataset) -> "Recipe":
        """The same recipe with nothing left to a default."""
        kind = self.trainer_class()
        tuned = TUNED[kind.__name__.lower()] if kind in TRAINERS else {}
        flags = ("batch_size", "learning_rate", "l1_decay", "l2_decay", "weight_decay")
        chosen = {name: getattr(self, name) for name in flags if getattr(self, name) is not None}
        chosen |= self.settings

        # Small data gets small batches, for more steps, and they want a lower rate.
        usual_size = 2 ** min(7, max(4, int(math.log2(len(data.train) / 50))))
        size = chosen.setdefault("batch_size", usual_size)
        require_whole("batch_size", size)
        own: dict[str, Any] = {f.name: f.default for f in fields(kind) if f.name in flags}
        values = own | tuned | chosen
        require_number("learning_rate", values["learning_rate"])
        if tuned and "learning_rate" not in chosen:
            values["learning_rate"] = float(
                f"{tuned['learning_rate'] * min(1, size / 128) ** 0.5:.2g}"
            )

        enough = math.ceil(MIN_STEPS * usual_size / len(data.train))
        epochs = min(MAX_EPOCHS, max(EPOCHS, enough)) if self.epochs is None else self.epochs
        require_whole("epochs", epochs)
        suits = "both" if data.shape[-1] == 3 else "shift"  # grey pictures are often writing
        return replace(
            self,
            trainer=kind.__name__.lower() if kind in TRAINERS else self.trainer,
            epochs=epochs,
            warmup=WARMUP * (self.schedule != "constant") if self.warmup is None else self.warmup,
            augment=suits if self.augment == "auto" else self.augment,
            settings={name: value for name, value in values.items() if name not in flags},
            **{name: values[name] for name in flags},
        )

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

    def build_net(self, data: Dataset, custom: Sequence[type] = ()) -> Net:
        """The hidden layers, and a class layer unless they end in one."""
        require_one_of("loss", self.loss, LOSSES)
        if data.classes is None:
            raise InputError("this needs data with classes, not float targets")
        layers = hidden_layers(self.net, custom) if isinstance(self.net, str) else list(self.net)
        if not (layers and isinstance(layers[-1], TreeDense)):
            layers.append(Dense(len(data.classes)))
        require_modest_net(data.shape, layers)
        return Net(data.shape, layers, loss=LOSSES[self.loss], seed=self.seed)

    def build_trainer(self, net: Net, kind: type[Trainer] | None = None) -> Trainer:
        """The trainer of a completed recipe."""
        kind = kind or self.trainer_class()
        require_one_of("schedule", self.schedule, SCHEDULES)
        rate: Setting = self.learning_rate or 0
        if self.learning_rate:  # a rate of 0 stays a constant, which freezes
            rate = SCHEDULES[self.schedule](self.learning_rate)
            rate = schedules.warmup(rate, self.warmup) if self.warmup else rate
        options: dict[str, Any] = {"learning_rate": rate, "overrides": {}}
        for name in ("batch_size", "l1_decay", "l2_decay", "weight_decay"):
            options[name] = getattr(self, name)

        known = [f.name for f in fields(kind) if f.name not in ("net", "overrides")]
        for key, value in self.settings.items():
            parameter, _, name = key.rpartition(".")
            require_one_of(f"{kind.__name__} setting", name, known)
            (options["overrides"].setdefault(parameter, {}) if parameter else options)[name] = value
        return kind(net, **options)

    def fit(
        self,
        trainer: Trainer,
        data: Dataset,
        history: History,
        on_step: Callable[[Step], None] | None = None,
    ) -> None:
        """Train as a completed recipe says, adding to `history`."""
        change = None
        if self.augment:
            require_one_of("augmentation", self.augment, AUGMENTS)
            change = partial(augment, shift=self.augment != "flip", flip=self.augment != "shift")
        epochs, seed = self.epochs or EPOCHS, self.seed
        fit(
            trainer,
            data,
            epochs=epochs,
            seed=seed,
            on_step=on_step,
            augment=change,
            history=history,
        )
