"""The training loop: shuffle, take a step for each batch, and validate after each epoch."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pycnn.datasets import Dataset, Part
from pycnn.datasets.dataset import split
from pycnn.experiments.history import History
from pycnn.experiments.vitals import measuring
from pycnn.fast import threads as parallel
from pycnn.net import Net
from pycnn.support.arrays import Array, Generator
from pycnn.support.errors import DivergedError, InputError, require_whole
from pycnn.support.interrupts import uninterrupted
from pycnn.trainers import Trainer

MAX_VALIDATION = 5000
VITALS_A_RUN = 60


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


def fit(
    trainer: Trainer,
    data: Dataset,
    *,
    epochs: int,
    seed: int = 0,
    on_step: Callable[[Step], None] | None = None,
    augment: Callable[[Array, Generator], Array] | None = None,
    history: History | None = None,
) -> History:
    """Train on `data.train`, less a validation part. The test part is not touched.

    Given a `history`, it adds to that, and carries on from the step where that ends. Every
    random draw follows from the seed and the step, so a run that was stopped loses nothing.
    """
    require_whole("epochs", epochs)
    require_whole("seed", seed, least=0)
    net, size, history = trainer.net, trainer.batch_size, History() if history is None else history
    bind_to_data(net, data)
    training, held_back = validation_split(data)
    validation = data.train.take(held_back)
    per_epoch = math.ceil(len(training) / size)
    total, first = epochs * per_epoch, len(history)
    vitals_every = max(5, total // VITALS_A_RUN)

    with parallel.one_blas_thread():
        for done in range(first, total):
            epoch, place = divmod(done, per_epoch)
            if place == 0 or done == first:
                order = np.random.default_rng([seed, 1, epoch]).permutation(training)
            batch = data.train.take(order[place * size : (place + 1) * size])
            x = batch.images
            if augment:
                x = augment(x, np.random.default_rng([seed, 2, done]))

            with uninterrupted():
                row = {"step": done + 1, "epoch": (done + 1) / per_epoch}
                trainer.progress = (done + 0.5) / total  # mid-step, so no step has a rate of 0
                with measuring(trainer, row, wanted=done % vitals_every == 0):
                    row["loss"] = trainer.train(x, batch.labels).cost_loss
                    trainer.flush()
                if place + 1 == per_epoch:
                    row |= _validate(trainer, validation)
                history.rows.append(row)
            if on_step:
                on_step(Step(done + 1, total, len(batch), history))
    trainer.progress = 1.0
    return history


def validation_split(data: Dataset) -> tuple[Array, Array]:
    """The indices in `data.train` to learn from, and those to validate on."""
    training, validation = split(data.train.labels, min(len(data.train) // 10, MAX_VALIDATION))
    if not len(validation):
        raise InputError("too few examples to validate on any: a class needs at least three")
    return training, validation


def bind_to_data(net: Net, data: Dataset) -> None:
    """Refuse data that the net cannot take before any weight moves, and note what it is."""
    from pycnn.datasets.digits import are_digits

    net.as_batch(data.train.images)
    outputs = math.prod(net.shapes[-1])
    if data.classes and len(data.classes) != outputs:
        raise InputError(
            f"the data has {len(data.classes)} classes, but the net has {outputs} outputs; "
            f"end it with Dense({len(data.classes)})"
        )
    net.as_targets(data.train.labels, len(data.train))
    net.classes = data.classes and list(data.classes)
    net.preparation = "digit" if are_digits(data.train.images) else data.preparation
    net.pixel_max = data.pixel_max


def _validate(trainer: Trainer, part: Part) -> dict[str, float]:
    net = trainer.net
    with np.errstate(over="ignore", invalid="ignore"):
        scores = net.scores(part.images)
        loss = float(net.loss.loss(scores, net.as_targets(part.labels, len(part)))[0].mean())
    if not (math.isfinite(loss) and all(np.isfinite(p.value).all() for p in net.params)):
        raise DivergedError(trainer.t)
    if net.classes is None:
        return {"val_loss": loss}
    return {"val_loss": loss, "val_accuracy": float(np.mean(scores.argmax(axis=1) == part.labels))}
