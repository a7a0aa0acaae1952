"""The training loop: in each epoch, shuffle, take a step for each batch, and then validate."""

from collections.abc import Callable, Sequence

import numpy as np

from pycnn.datasets import Dataset
from pycnn.datasets.augmentation import Augment, augment_batch
from pycnn.loops.callbacks import Callback, EarlyStopping, OnStep, ProgressBar, Recorder, Step
from pycnn.loops.evaluation import validate
from pycnn.loops.history import History
from pycnn.loops.preparing import count_steps_per_epoch, prepare_data, require_fit_options
from pycnn.support import uninterrupted
from pycnn.trainers import Trainer

SHUFFLING = 1  # these two go into the seeds, so that each gets random numbers of its own
AUGMENTING = 2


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
    callbacks: Sequence[Callback] = (),
) -> History:
    """Train on `data.train`, and validate on held-out examples. `data.test` is never used.

    The validation examples are `data.val`. Without that, they are a tenth of `data.train`:
    5,000 at most, and always the same ones.

    With `patience`, training stops once so many epochs in a row have not lowered the validation
    loss. The net is then left with the weights of the best epoch.

    Given a `history`, training goes on from the step where that ends. Every random draw follows
    from the seed and a counter, so the result is the same as if training had never stopped.
    """
    require_fit_options(trainer, epochs, seed, augment, patience)
    images, labels, training, validation = prepare_data(trainer.net, data, augment, progress)
    steps_per_epoch = count_steps_per_epoch(trainer, len(training))
    total_steps = epochs * steps_per_epoch
    if history is None:
        history = History()
    bar = ProgressBar(history, total_steps, progress)
    callbacks = [  # in this order, since each reads the history as those before it left it
        EarlyStopping(trainer.net, history, epochs, patience),
        Recorder(trainer, history, steps_per_epoch, total_steps),
        bar,
        *callbacks,
        OnStep(on_step, history, steps_per_epoch, total_steps),
    ]
    try:
        for epoch in range(history.next_epoch(steps_per_epoch), epochs):
            if history.is_over(epochs, patience):
                break
            order = np.random.default_rng([seed, SHUFFLING, epoch]).permutation(training)
            steps_taken = len(history)
            for step in range(steps_taken, (epoch + 1) * steps_per_epoch):
                start = step % steps_per_epoch * trainer.batch_size
                batch = order[start : start + trainer.batch_size]  # indices of examples
                x = images[batch]
                y = labels[batch]
                if augment:
                    rng = np.random.default_rng([seed, AUGMENTING, step])
                    x, y = augment_batch(augment, x, y, rng, batch, epoch)
                trainer.progress = (step + 0.5) / total_steps  # for the learning rate's schedule
                with uninterrupted():  # Ctrl-C waits until the step is whole, and recorded
                    result = trainer.train(x, y)  # forward, backward and the update
                    trainer.flush()  # a short last batch has not been updated for yet
                    for callback in callbacks:
                        callback.record(result)
                for callback in callbacks:
                    callback.after_step()

            metrics = validate(trainer, validation, data.task)
            for callback in callbacks:
                callback.after_epoch(metrics)
    finally:
        for callback in callbacks:
            callback.close()
    history.restore_best_weights(trainer.net)  # only early stopping has kept any
    trainer.progress = 1.0
    return history
