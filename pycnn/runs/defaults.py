"""The values of the options that the user left open. docs/commands.md gives the reasons.

With Adam, MNIST gets 8 epochs, batches of 128 and a peak learning rate of 0.005. Defaults that
never depend on the data, such as the schedule, stand in `Recipe`.
"""

import math
from dataclasses import fields, replace
from typing import Any

from pycnn.datasets import Dataset
from pycnn.datasets.context import Size
from pycnn.losses import Softmax
from pycnn.models.pretrained import is_pretrained
from pycnn.models.transfer import needs_unet
from pycnn.net import Net
from pycnn.presets import is_preset
from pycnn.runs.recipe import LOSSES, TRAINER_OPTIONS, Recipe
from pycnn.support import require_number, require_whole, warn
from pycnn.tasks import Task
from pycnn.trainers import TRAINERS
from pycnn.trainers.muon import hidden_weights

SMALL_SIDE = 64  # images with a longer side are "photos", and start from ResNet-18 (choosing.py)

# A row applies to a run if all of its words do. Later rows overrule earlier ones.
DEFAULTS: dict[str, dict[str, Any]] = {
    # Every run. Small data gets smaller batches and more epochs, to reach `least_steps`.
    "": {
        "net": "lenet", "epochs": 8, "most_epochs": 60, "least_steps": 1000,
        "most_batch": 128, "least_batch": 16, "rate_factor": 1, "warmup": 0.05,
        "smoothing": 0, "alternate": False,
        "safe_augment": "shift",  # what --augment alone means: a flip would turn left into right
    },
    # Each trainer. The learning rate is the peak, at a batch of 128.
    "sgd": {"learning_rate": 0.1},
    "nesterov": {"learning_rate": 0.1},
    "adagrad": {"learning_rate": 0.08},
    "windowgrad": {"learning_rate": 0.002},
    "adadelta": {"learning_rate": 1.5},
    "rmsprop": {"learning_rate": 0.002, "tf_variant": False},
    "adam": {"learning_rate": 0.005},
    "muon": {
        "learning_rate": 0.015, "weight_decay": 0.1, "momentum": 0.8, "iterations": 3,
        "epochs": 2, "least_steps": 800, "alternate": True,
    },
    # Presets, and then tasks.
    "vgg": {"epochs": 10},
    "resnet": {"epochs": 15},
    "tags": {"net": "vgg"},
    "numbers": {"net": "vgg", "safe_augment": None},  # a number may be a position
    "masks": {"net": "unet", "epochs": 20, "least_batch": 8},
    "pictures": {"net": "unet", "epochs": 2, "least_batch": 8},
    # A preset with one trainer.
    "vgg adam": {"weight_decay": 0.1},
    "vgg muon": {"epochs": 3, "learning_rate": 0.01, "smoothing": 0.1},
    "resnet adam": {"weight_decay": 0.2},
    "resnet muon": {"epochs": 6, "learning_rate": 0.01, "weight_decay": 0.2, "smoothing": 0.1},
    "unet adam": {"learning_rate": 0.02, "weight_decay": 0.1},
    "unet muon": {"learning_rate": 0.08},
    # Starting from a trained net. An epoch is slow if that net's layers have to run in each one.
    "frozen augment": {"least_steps": 0},
    "fine-tune": {"least_steps": 0, "rate_factor": 0.28},  # trained weights need small changes
    "resnet18 frozen adam": {"learning_rate": 0.03},
    "resnet18 frozen adam augment": {"learning_rate": 0.1, "least_steps": 250},
    # A trained classifier as the encoder of a U-Net, with a new decoder.
    "decoder": {
        "epochs": 4, "least_steps": 700, "least_batch": 4, "most_batch": 4,
        "rate_factor": 10,  # for the new decoder; in fine-tuning, unet.py slows the encoder
    },
    "decoder adam": {"learning_rate": 0.022, "weight_decay": 0.1},
    # Photos, when ResNet-18's weights cannot be downloaded.
    "offline classes": {"net": "resnet", "size": (48, 48), "augment": "shift"},
    "offline tags": {"net": "resnet", "size": (48, 48), "augment": "shift"},
}  # fmt: skip


def look_up(*words: str) -> dict[str, Any]:
    """The defaults of a run that these words describe.

    >>> look_up("vgg", "muon")["epochs"]
    3
    """
    found: dict[str, Any] = {}
    for key, row in DEFAULTS.items():
        if set(key.split()) <= set(words):
            found |= row
    return found


def size_for_resnet18(task: Task, own_size: Size, count: int) -> Size:
    """224 x 224 for up to 5,000 images. Masks keep their proportions, at 256 for up to 1,000.

    Eight times as many images get half the side, so that the time only doubles. Each side is a
    multiple of 32, since ResNet-18 halves it five times.
    """
    largest, most_images = (256, 1000) if task.is_per_pixel else (224, 5000)
    side = largest * min(1, most_images / count) ** (1 / 3) // 32
    height, width = own_size if task.is_per_pixel else (1, 1)
    scale = side / max(height, width)
    return 32 * max(1, round(scale * height)), 32 * max(1, round(scale * width))


def named_augment(augment: Any, task: str) -> Any:
    """The value of --augment. Given without one, it does only what cannot change a label."""
    if augment not in ("auto", True):
        return augment or None
    safe = look_up(task)["safe_augment"]
    if not safe:
        warn(
            "--augment alone leaves these images as they are, since moving an image may change "
            "its numbers; if it cannot, give --augment shift, flip or both"
        )
    return safe


def with_net(recipe: Recipe, task: str) -> Recipe:
    """The recipe with the task's preset, unless it has a net or starts from a trained one."""
    if recipe.net is None and recipe.source is None:
        return replace(recipe, net=look_up(task)["net"])
    return recipe


def with_defaults(recipe: Recipe, data: Dataset, net: Net) -> Recipe:
    """The same recipe with no option left open. `net` is the net that it builds."""
    kind = recipe.trainer_class()
    trainer = kind.__name__.lower() if kind in TRAINERS else ""
    preset = str(recipe.net).strip().lower() if is_preset(recipe.net) else ""
    augment = named_augment(recipe.augment, data.task)

    # Look the defaults up. Without hidden weights, Muon is the same as Adam.
    acts_like = "adam" if trainer == "muon" and not hidden_weights(net) else trainer
    words = [data.task, preset, acts_like]
    if isinstance(recipe.source, Net):
        words.append("fine-tune" if recipe.fine_tune else "frozen")
        if needs_unet(recipe.source, data):
            words.append("decoder")
    if is_pretrained(recipe.source):
        words.append("resnet18")
    if augment:
        words.append("augment")
    tuned = look_up(*words)
    plan = {name: tuned.pop(name) for name in DEFAULTS[""]}  # what remains is for the trainer

    # Fit them to the data. Batches are smaller if an epoch would have under 50.
    batch_size = 2 ** int(math.log2(len(data.train) / 50))
    batch_size = max(plan["least_batch"], min(plan["most_batch"], batch_size))
    has_batch_norm = (preset or recipe.source) and net.buffers
    while has_batch_norm and batch_size > max(2, net.footprint.largest_batch):
        batch_size //= 2  # BatchNorm needs the whole batch in memory
    needed = math.ceil(plan["least_steps"] * batch_size / len(data.train))
    epochs = min(plan["most_epochs"], max(plan["epochs"], needed))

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
        factor *= plan["rate_factor"]
        settings["learning_rate"] = float(f"{tuned['learning_rate'] * factor:.2g}")
    options = {name: settings.pop(name) for name in TRAINER_OPTIONS}

    is_softmax = recipe.loss is None and type(net.loss) is Softmax
    defaults = {
        "init": "lecun",
        "epochs": epochs,
        "loss": next((name for name in LOSSES if type(LOSSES[name]) is type(net.loss)), None),
        "smoothing": plan["smoothing"] if is_softmax else 0,
        "warmup": 0.0 if recipe.schedule == "constant" else plan["warmup"],
        "alternate": plan["alternate"],
    }
    options |= {name: value for name, value in defaults.items() if getattr(recipe, name) is None}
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
