"""The values of the options that the user left open. docs/commands.md gives the reasons.

With Adam, MNIST gets 8 epochs, batches of 128 and a peak learning rate of 0.005. Defaults that
never depend on the data, such as the schedule, stand in `Recipe`.
"""

import math
from dataclasses import fields, replace
from typing import Any

from pycnn.datasets import Dataset
from pycnn.losses import Softmax
from pycnn.net import Net
from pycnn.presets import is_preset
from pycnn.runs.recipe import LOSSES, TRAINER_OPTIONS, Recipe
from pycnn.support import require_number, require_whole, warn
from pycnn.tasks import TASKS
from pycnn.trainers import TRAINERS
from pycnn.trainers.muon import hidden_weights

# For every run. Small data gets smaller batches and more epochs, to reach `least_steps`.
PLAN = {"epochs": 8, "least_steps": 1000, "least_batch": 16, "smoothing": 0, "alternate": False}
# Each trainer's peak learning rate at a batch of 128, and its other settings.
BY_TRAINER: dict[str, dict[str, Any]] = {
    "sgd": {"learning_rate": 0.1},
    "nesterov": {"learning_rate": 0.1},
    "adagrad": {"learning_rate": 0.08},
    "windowgrad": {"learning_rate": 0.002},
    "adadelta": {"learning_rate": 1.5},
    "rmsprop": {"learning_rate": 0.002, "tf_variant": False},
    "adam": {"learning_rate": 0.005},
    "muon": {
        "learning_rate": 0.015,
        "weight_decay": 0.1,
        "momentum": 0.8,
        "iterations": 3,
        "epochs": 2,
        "least_steps": 800,
        "alternate": True,
    },
}
# What differs for a preset, and for a preset with one trainer. Each task has its own `defaults`.
BY_PRESET: dict[str, dict[str, Any]] = {
    "vgg": {"epochs": 10},
    "vgg adam": {"weight_decay": 0.1},
    "vgg muon": {"epochs": 3, "learning_rate": 0.01, "smoothing": 0.1},
    "resnet": {"epochs": 15},
    "resnet adam": {"weight_decay": 0.2},
    "resnet muon": {"epochs": 6, "learning_rate": 0.01, "weight_decay": 0.2, "smoothing": 0.1},
    "unet muon": {"learning_rate": 0.08},
    "unet adam": {"learning_rate": 0.02, "weight_decay": 0.1},
}
MAX_EPOCHS = 60
WARMUP = 0.05
FINE_TUNING = 0.28  # times the learning rate, since trained weights need only small changes


def with_defaults(recipe: Recipe, data: Dataset, net: Net) -> Recipe:
    """The same recipe with no option left open. `net` is the net that it builds."""
    kind = recipe.trainer_class()
    trainer = kind.__name__.lower() if kind in TRAINERS else ""
    hidden = recipe.net_for(data.task)
    preset = str(hidden).strip().lower() if is_preset(hidden) else ""

    # Look the defaults up. Without hidden weights, Muon is the same as Adam.
    row = "adam" if trainer == "muon" and not hidden_weights(net) else trainer
    tuned: dict[str, Any] = {
        **BY_TRAINER.get(row, {}),
        **BY_PRESET.get(preset, {}),
        **TASKS[data.task].defaults,
        **BY_PRESET.get(f"{preset} {row}", {}),
    }
    tuned.pop("net", None)
    plan = {name: tuned.pop(name, value) for name, value in PLAN.items()}

    # Fit them to the data. Batches have 128 examples, or fewer if an epoch would have under 50.
    batch_size = max(plan["least_batch"], min(128, 2 ** int(math.log2(len(data.train) / 50))))
    while preset and net.buffers and batch_size > max(2, net.footprint.largest_batch):
        batch_size //= 2  # BatchNorm needs the whole batch in memory
    epochs = plan["epochs"]
    if recipe.source is None or not (recipe.fine_tune or recipe.augment):  # epochs are cheap
        needed = math.ceil(plan["least_steps"] * batch_size / len(data.train))
        epochs = min(MAX_EPOCHS, max(epochs, needed))

    # The trainer's settings: the user's, or else the tuned ones, or else its class's own.
    given = {"batch_size": batch_size} | _given_settings(recipe)
    settings: dict[str, Any] = {
        field.name: field.default for field in fields(kind) if field.name in TRAINER_OPTIONS
    }
    settings |= tuned | given
    require_whole("batch_size", settings["batch_size"])
    require_number("learning_rate", settings["learning_rate"])
    if trainer and "learning_rate" not in given:
        factor = min(1, settings["batch_size"] / 128) ** 0.5  # small batches want a lower rate
        if recipe.fine_tune:
            factor *= FINE_TUNING
        settings["learning_rate"] = float(f"{tuned['learning_rate'] * factor:.2g}")
    options = {name: settings.pop(name) for name in TRAINER_OPTIONS}

    is_softmax = recipe.loss is None and type(net.loss) is Softmax
    defaults = {
        "net": hidden,
        "epochs": epochs,
        "loss": next((name for name in LOSSES if type(LOSSES[name]) is type(net.loss)), None),
        "smoothing": plan["smoothing"] if is_softmax else 0,
        "warmup": 0.0 if recipe.schedule == "constant" else WARMUP,
        "alternate": plan["alternate"],
    }
    options |= {name: value for name, value in defaults.items() if getattr(recipe, name) is None}
    augment = default_augment(data) if recipe.augment in ("auto", True) else recipe.augment or None
    recipe = replace(
        recipe, trainer=trainer or recipe.trainer, augment=augment, settings=settings, **options
    )
    require_whole("epochs", recipe.epochs)
    return recipe


def _given_settings(recipe: Recipe) -> dict[str, Any]:
    """The trainer's settings that the user gave, as options or with --set."""
    given = {}
    for name in TRAINER_OPTIONS:
        if getattr(recipe, name) is not None:
            given[name] = getattr(recipe, name)
            if name in recipe.settings:
                flag = "--lr" if name == "learning_rate" else f"--{name.replace('_', '-')}"
                warn(f"{flag} is not used, because --set (or settings) gives {name} too")
    return given | recipe.settings


def default_augment(data: Dataset) -> str:
    """What `--augment` alone means. Grey images are often writing, which must not be flipped."""
    return "both" if data.shape[-1] == 3 and TASKS[data.task].may_flip else "shift"
