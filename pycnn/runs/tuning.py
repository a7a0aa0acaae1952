"""What a run gets for the options that the user left open. docs/commands.md says why."""

import math
from dataclasses import fields, replace
from typing import Any

from pycnn.datasets import Dataset
from pycnn.losses import Softmax
from pycnn.models.layerlist import is_preset
from pycnn.net import Net
from pycnn.runs.recipe import LOSSES, Recipe
from pycnn.support import require_number, require_whole, warn
from pycnn.tasks import TASKS
from pycnn.trainers import TRAINERS
from pycnn.trainers.muon import hidden_weights

# Each trainer's peak learning rate at a batch of 128, and its other settings.
TUNED: dict[str, dict[str, Any]] = {
    "sgd": {"learning_rate": 0.1},
    "nesterov": {"learning_rate": 0.1},
    "adagrad": {"learning_rate": 0.08},
    "windowgrad": {"learning_rate": 0.002},
    "adadelta": {"learning_rate": 1.5},
    "rmsprop": {"learning_rate": 0.002, "tf_variant": False},
    "adam": {"learning_rate": 0.005},
    "muon": {"learning_rate": 0.015, "weight_decay": 0.1, "momentum": 0.8, "iterations": 3},
}
# The plan of a run. Small data gets smaller batches, and more epochs, for `least_steps`.
PLAN = {"epochs": 8, "least_steps": 1000, "least_batch": 16, "smoothing": 0, "alternate": False}
# What differs from both, for a trainer, a preset, and the two together. A task has its own.
SPECIAL: dict[str, dict[str, Any]] = {
    "muon": {"epochs": 2, "least_steps": 800, "alternate": True},
    "vgg": {"epochs": 10},
    "vgg adam": {"weight_decay": 0.1},
    "vgg muon": {"epochs": 3, "learning_rate": 0.01, "smoothing": 0.1},
    "resnet": {"epochs": 15},
    "resnet adam": {"weight_decay": 0.2},
    "resnet muon": {"epochs": 6, "learning_rate": 0.01, "weight_decay": 0.2, "smoothing": 0.1},
    "unet muon": {"learning_rate": 0.08},
    "unet adam": {"learning_rate": 0.02, "weight_decay": 0.1},
}
MAX_EPOCHS, WARMUP = 60, 0.05
FINE_TUNING = 0.28  # times the learning rate: trained weights need only a nudge

OPTIONS = ("batch_size", "learning_rate", "l1_decay", "l2_decay", "weight_decay")


def with_defaults(recipe: Recipe, data: Dataset, net: Net) -> Recipe:
    """The same recipe with nothing left open. `net` is the one that it builds."""
    kind, task = recipe.trainer_class(), TASKS[data.task]
    name = kind.__name__.lower() if kind in TRAINERS else ""
    preset = str(recipe.net).strip().lower() if is_preset(recipe.net) else ""
    like = "adam" if name == "muon" and not hidden_weights(net) else name  # as it then is
    tuned = TUNED.get(like, {}) | SPECIAL.get(like, {}) | SPECIAL.get(preset, {})
    tuned |= {**task.defaults, **SPECIAL.get(f"{preset} {like}", {})}
    tuned.pop("net", None)
    plan = {key: tuned.pop(key, usual) for key, usual in PLAN.items()}

    chosen = {key: getattr(recipe, key) for key in OPTIONS if getattr(recipe, key) is not None}
    for key in (key for key in chosen if key in recipe.settings):
        flag = "--lr" if key == "learning_rate" else f"--{key.replace('_', '-')}"
        warn(f"{flag} is not used, because --set (or settings) gives {key} too")
    chosen |= recipe.settings

    usual_size = max(plan["least_batch"], min(128, 2 ** int(math.log2(len(data.train) / 50))))
    while preset and net.buffers and usual_size > max(2, net.footprint.largest_batch):
        usual_size //= 2  # BatchNorm needs the whole batch in memory
    size = chosen.setdefault("batch_size", usual_size)
    require_whole("batch_size", size)
    values = {f.name: f.default for f in fields(kind) if f.name in OPTIONS} | tuned | chosen
    require_number("learning_rate", values["learning_rate"])
    if name and "learning_rate" not in chosen:  # small batches want a lower one
        factor = min(1, size / 128) ** 0.5 * (FINE_TUNING if recipe.fine_tune else 1)
        values["learning_rate"] = float(f"{tuned['learning_rate'] * factor:.2g}")

    epochs = plan["epochs"]
    if recipe.source is None or not (recipe.fine_tune or recipe.augment):  # or else they are slow
        for_the_steps = math.ceil(plan["least_steps"] * usual_size / len(data.train))
        epochs = min(MAX_EPOCHS, max(epochs, for_the_steps))
    epochs = epochs if recipe.epochs is None else recipe.epochs
    require_whole("epochs", epochs)
    smoothing = plan["smoothing"] if recipe.loss is None and type(net.loss) is Softmax else 0
    return replace(
        recipe,
        trainer=name or recipe.trainer,
        epochs=epochs,
        loss=recipe.loss or next((n for n, k in LOSSES.items() if type(k) is type(net.loss)), None),
        smoothing=smoothing if recipe.smoothing is None else recipe.smoothing,
        warmup=WARMUP * (recipe.schedule != "constant") if recipe.warmup is None else recipe.warmup,
        augment=suited_augment(data)
        if recipe.augment in ("auto", True)
        else recipe.augment or None,
        alternate=plan["alternate"] if recipe.alternate is None else recipe.alternate,
        settings={key: value for key, value in values.items() if key not in OPTIONS},
        **{key: values[key] for key in OPTIONS},  # type: ignore[arg-type]
    )


def suited_augment(data: Dataset) -> str:
    """What `--augment` alone means. Grey images are often writing, which must not be flipped."""
    return "both" if data.shape[-1] == 3 and TASKS[data.task].may_flip else "shift"
