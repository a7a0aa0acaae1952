"""What a teacher would say on seeing a run's data and settings, and later its curves."""

import numpy as np

from pycnn.datasets import Dataset
from pycnn.loops.history import History
from pycnn.loops.preparing import validation_indices
from pycnn.models.pretrained import CREDIT, is_pretrained
from pycnn.net import Net
from pycnn.runs.defaults import SMALL_SIDE
from pycnn.runs.recipe import Recipe
from pycnn.runs.record import Record

SMALL_TEST = 200  # examples
UNEVEN = 3  # the largest class over the smallest


def describe_data(data: Dataset) -> str:
    """The sizes of the splits, and the labels, which show at once if a folder was misread."""
    training, validation = validation_indices(data)
    names = data.classes or data.columns or []
    if not data.classes:
        kind = f"with {data.task} as labels"
    elif data.task == "masks":
        kind = f"with masks of {len(names)} classes"
    else:
        kind = f"in {len(names)} {data.task}"
    if data.task == "classes":
        labels = np.concatenate([split.labels for split in data._parts.values()])
        names = [f"{name} ({np.sum(labels == i):,})" for i, name in enumerate(names)]
    if names:
        kind += f": {', '.join(names)}"
    return (
        f"data: {len(training):,} to train, {len(data.val or validation):,} to validate and "
        f"{len(data.test):,} to test, {kind}"
    )


def opening_notes(asked: Recipe, recipe: Recipe, data: Dataset) -> list[str]:
    """Notes on a net that was chosen, and on classes of very different sizes.

    The `source` of the filled-in `recipe` is still the trained net itself.
    """
    notes = []
    if recipe.source and not asked.source:
        how = "" if recipe.fine_tune else "--fine-tune trains its layers too, and "
        notes.append(
            f"the images are over {SMALL_SIDE} pixels, so the net starts from ResNet-18, which was "
            f"trained on photos; {how}--net trains another from scratch"
        )
    if is_pretrained(recipe.source):
        notes.append(CREDIT)
    if data.classes and data.task == "classes" and not recipe.balance:
        labels, counts = np.unique(data.train.labels, return_counts=True)
        if counts.max() > UNEVEN * counts.min():
            commonest = data.classes[labels[counts.argmax()]]
            rarest = data.classes[labels[counts.argmin()]]
            notes.append(
                f"the classes are uneven: {commonest} has {counts.max():,} training examples and "
                f"{rarest} {counts.min():,}; --balance makes the rare ones count for as much"
            )
    return notes


def closing_notes(record: Record, net: Net, data: Dataset, history: History) -> list[str]:
    """Notes on early stopping, on a poor validation, and on a small test split."""
    notes = []
    epochs = history.epochs()
    last = epochs[-1]
    losses = f"the loss is {last['loss']:.2g} in training, but {last['val_loss']:.2g} in validation"
    best = record["best_epoch"]
    if best:
        end = "stopped early" if len(epochs) < record["epochs"] else "ended"
        notes.append(f"training {end} after epoch {len(epochs)}; the net is that of epoch {best}")
    if not best and _statistics_lag(net, data, last):
        notes.append(
            f"BatchNorm's running statistics lag behind the weights: {losses}, where "
            "they are used. Give it more steps, with more --epochs or a smaller --batch-size"
        )
    elif _overfits(epochs):
        remedies = {
            "augment": "--augment",
            "weight_decay": "--weight-decay",
            "source": "Dropout or a smaller net",  # which a trained net's layers rule out
            "patience": "--patience 3",
        }
        untried = [remedy for option, remedy in remedies.items() if not record.get(option)]
        notes.append(f"the net overfits: {losses}. Remedies: {', '.join(['more data', *untried])}")
    if len(data.test) < SMALL_TEST and not record.get("folds"):
        notes.append(
            f"{len(data.test)} test examples give only a rough score; --folds 5 gives a surer one"
        )
    return notes


def _overfits(epochs: list[dict[str, float]]) -> bool:
    """Whether the validation loss has risen well past its lowest, or accuracy lags far behind."""
    if len(epochs) < 3:
        return False
    last = epochs[-1]
    best = min(epochs, key=lambda row: row["val_loss"])
    has_risen = last["val_loss"] > 1.1 * best["val_loss"] and last["loss"] < best["loss"]
    if "accuracy" not in last:
        return has_risen
    return last["accuracy"] - last["val_accuracy"] > (0.03 if has_risen else 0.15)


def _statistics_lag(net: Net, data: Dataset, last: dict[str, float]) -> bool:
    """Whether the net, outside training, does about as badly on its own training examples."""
    gap = last["val_loss"] - last["loss"]
    if not net.footprint.uses_batch_mean(True) or gap < max(0.1, last["loss"] / 4):
        return False
    training, _ = validation_indices(data)
    sample = data.train.take(training[:: 1 + len(training) // 256])
    return net.cost(sample.images, sample.labels) > last["loss"] + gap / 2
