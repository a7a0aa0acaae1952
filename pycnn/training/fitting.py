"""The training loop: for each epoch, take a step for each batch, and then validate."""

from collections.abc import Callable

import numpy as np

from pycnn.datasets import Dataset
from pycnn.inference.evaluation import unseen
from pycnn.support import warn
from pycnn.trainers import Trainer
from pycnn.training.augmenting import Augment, augmented
from pycnn.training.features import with_frozen_features
from pycnn.training.history import History
from pycnn.training.logbook import Logbook, Step
from pycnn.training.validation import hold_back, remember, require_ready, validate

SHUFFLING, AUGMENTING = 1, 2  # so that each has random numbers of its own


def fit(
    trainer: Trainer,
    data: Dataset,
    *,
    epochs: int,
    seed: int = 0,
    on_step: Callable[[Step], None] | None = None,
    augment: Augment | None = None,
    history: History | None = None,
    progress: bool = False,
    patience: int | None = None,
) -> History:
    """Train on `data.train`, and validate on examples that are held out. Never on `data.test`.

    Those are `data.val`; without it, a tenth of `data.train`, 5,000 at most, and always the same.
    With `patience`, it stops once so many epochs in a row have not lowered the validation loss,
    and leaves the best epoch's weights in the net.

    Given a `history`, it carries on from the step where that ends. Every random draw follows from
    a seed and a counter, so with the same trainer and options it ends as if it had never stopped.
    """
    require_ready(trainer, data, epochs, seed, augment, patience)
    if not augment:
        data = with_frozen_features(trainer.net, data, progress)
    training, validation = hold_back(data)  # indices to learn from, and held-out examples
    remember(trainer.net, data, training)
    validation, note_on_leaks = unseen(trainer.net, data, validation, "validation")
    if note_on_leaks:
        warn(note_on_leaks)

    with Logbook(trainer, len(training), epochs, history, patience, on_step, progress) as log:
        for epoch in log.epochs_left():
            order = np.random.default_rng([seed, SHUFFLING, epoch]).permutation(training)
            for step, batch in log.batches_left(epoch, order):
                x, y = data.train.images[batch], data.train.labels[batch]
                if augment:
                    rng = np.random.default_rng([seed, AUGMENTING, step])
                    x, y = augmented(augment, x, y, rng, batch, epoch)
                trainer.progress = (step + 0.5) / log.steps  # for the learning rate's schedule
                with log.step(len(batch)) as note:
                    note(trainer.train(x, y))
                    trainer.flush()  # takes the step if the batch was short, as the last may be
            log.end_epoch(validate(trainer, validation, data.task))

    trainer.progress = 1.0
    return log.history
