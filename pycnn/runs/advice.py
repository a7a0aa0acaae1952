"""What a teacher would say on seeing a run's data and settings, and later its curves."""

import numpy as np

from pycnn.datasets import Dataset
from pycnn.datasets.loading import known_name
from pycnn.net import Net
from pycnn.runs.recipe import Recipe
from pycnn.runs.record import Record
from pycnn.tasks import TASKS
from pycnn.training.history import History
from pycnn.training.validation import validation_split

FEW_PHOTOS, GOOD_ENOUGH, UNEVEN = 5000, 0.9, 3


def opening_notes(asked: Recipe, recipe: Recipe, data: Dataset) -> list[str]:
    """Notes on a flip that was not asked for by name, and on classes of very different sizes."""
    notes = []
    if asked.augment != recipe.augment == "both":
        notes.append(
            "--augment flips these images left to right; if that can change a label, "
            "as of arrows or writing, use --augment shift"
        )
    if data.classes and data.train.labels.ndim == 1 and not recipe.balance:
        counts = np.bincount(data.train.labels)
        rarest = np.where(counts, counts, counts.max()).argmin()
        if counts.max() > UNEVEN * counts[rarest]:
            notes.append(
                f"the classes are uneven: {data.classes[counts.argmax()]} has {counts.max():,} "
                f"training examples and {data.classes[rarest]} {counts[rarest]:,}; "
                "--balance makes the rare ones count for as much"
            )
    return notes


def closing_notes(record: Record, net: Net, data: Dataset, history: History) -> list[str]:
    """Notes on early stopping, on a poor validation, and on photos too few to start from 0."""
    notes, epochs = [], history.epochs()
    if best := record.get("best_epoch"):
        end = "stopped early" if len(epochs) < record["epochs"] else "ended"
        notes.append(f"training {end} after epoch {len(epochs)}; the net is that of epoch {best}")
    last, lagging = epochs[-1], not best and _statistics_lag(net, data, epochs[-1])
    losses = f"the loss is {last['loss']:.2g} in training, but {last['val_loss']:.2g} in validation"
    if lagging:
        notes.append(
            f"BatchNorm's running statistics lag behind the weights: {losses}, where "
            "they are used. Give it more steps, with more --epochs or a "
            "smaller --batch-size"
        )
    elif _overfits(epochs):
        remedies = {
            "more data": True,
            "--augment": not record["augment"],
            "--weight-decay": not record["weight_decay"],
            "Dropout or a smaller net": not record.get("source"),
            "--patience 3": not record.get("patience"),
        }
        untried = ", ".join(name for name, is_untried in remedies.items() if is_untried)
        notes.append(f"the net overfits: {losses}. Remedies: {untried}")

    own_photos = not known_name(record["data"]) and data.shape[2:] == (3,)
    is_poor = min(record["val_accuracy"] or 0, record["test_accuracy"] or 0) < GOOD_ENOUGH
    could_transfer = not (record.get("source") or TASKS[data.task].is_per_pixel)
    if own_photos and data.classes and len(data.train) <= FEW_PHOTOS and is_poor and could_transfer:
        notes.append(
            f"{len(data.train):,} photos are few for a net that starts from nothing; "
            "start from a pretrained one with --from resnet18"
        )
    return notes


def _overfits(epochs: list[dict[str, float]]) -> bool:
    """Whether the validation loss has risen well past its lowest, or stayed far above training."""
    last, best = epochs[-1], min(epochs, key=lambda row: row["val_loss"])
    has_risen = last["val_loss"] > 1.1 * best["val_loss"] and last["loss"] < best["loss"]
    gap = last["accuracy"] - last["val_accuracy"] if "accuracy" in last else None
    return len(epochs) > 2 and (has_risen if gap is None else gap > (0.03 if has_risen else 0.15))


def _statistics_lag(net: Net, data: Dataset, last: dict[str, float]) -> bool:
    """Whether the net, outside training, does about as badly on what it has learned from."""
    gap = last["val_loss"] - last["loss"]
    if not net.footprint.uses_batch_mean(True) or gap < max(0.1, last["loss"] / 4):
        return False
    training = validation_split(data)[0]
    some = data.train.take(training[:: 1 + len(training) // 256])
    return net.cost(some.images, some.labels) > last["loss"] + gap / 2
