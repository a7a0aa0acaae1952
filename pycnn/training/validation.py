"""Whether a net and its data fit each other, and how it does on examples that are held out."""

import math

import numpy as np

from pycnn.datasets import Dataset, Part
from pycnn.datasets.pixels import white_for
from pycnn.datasets.splitting import TOO_FEW
from pycnn.inference.prediction import scores_in_turns
from pycnn.net import Net
from pycnn.support import Array, DivergedError, InputError, require_whole
from pycnn.tasks import TASKS
from pycnn.trainers import Trainer
from pycnn.training.augmenting import warn_if_targets_stay

MAX_VALIDATION = 5000


def validation_split(data: Dataset) -> tuple[Array, Array]:
    """The indices in `data.train` to train on, and to validate on: none, if there is `val`."""
    if data.val is not None:
        return np.arange(len(data.train)), np.arange(0)
    is_held = data.train.is_validation
    if is_held is None:
        is_held = data.train.held_out(min(len(data.train) // 10, MAX_VALIDATION))
    if not is_held.any():
        raise InputError(TOO_FEW)
    return np.flatnonzero(~is_held), np.flatnonzero(is_held)


def hold_back(data: Dataset) -> tuple[Array, Part]:
    """The indices in `data.train` to train on, and the examples to validate on."""
    training, validation = validation_split(data)
    return training, data.train.take(validation) if data.val is None else data.val


def remember(net: Net, data: Dataset, training: Array) -> None:
    """Add these examples to the end of the net's `trained_on`, and with them all relatives."""
    if data.train.hashes is not None:
        seen = data.relatives(np.union1d(net.trained_on, data.train.hashes[training]))
        net.trained_on = np.concatenate([net.trained_on, np.setdiff1d(seen, net.trained_on)])


def validate(trainer: Trainer, part: Part, task: str) -> dict[str, float]:
    """The net's loss on these examples, and the task's measures."""
    net, losses, answers = trainer.net, [], []
    with np.errstate(over="ignore", invalid="ignore"):
        for some, scores in scores_in_turns(net, part.images):
            losses.append(net.loss.loss(scores, net.as_targets(part.labels[some], len(scores)))[0])
            outputs = net.loss.outputs(scores)
            answers.append(TASKS[task].predictions(outputs if np.ndim(outputs) > 1 else scores))
        loss, answered = float(np.concatenate(losses).mean()), np.concatenate(answers)
    learning = (param.value for param in net.params if not param.frozen)
    if not (math.isfinite(loss) and all(np.isfinite(value).all() for value in learning)):
        trainer.states.clear()  # the momentum that caused it would cause it again
        raise DivergedError(trainer.t)
    if answered.size != part.labels.size:  # a loss of one's own may take any targets
        return {"val_loss": loss}
    measures = TASKS[task].metrics(answered.reshape(part.labels.shape), part.ground_truth)
    return {f"val_{name}": value for name, value in ({"loss": loss} | measures).items()}


def require_ready(
    trainer: object, data: Dataset, epochs: int, seed: int, augment: object, patience: int | None
) -> None:
    """Refuse what `fit` cannot use, and tell the net about its data."""
    if not isinstance(trainer, Trainer):
        raise InputError("fit needs a trainer that holds the net: fit(Adam(net), data, ...)")
    if augment and not callable(augment):
        raise InputError("augment must be a function, such as augment=pycnn.datasets.augment")
    require_whole("batch_size", trainer.batch_size)
    require_whole("epochs", epochs)
    require_whole("seed", seed, least=0)
    require_whole("patience", 1 if patience is None else patience)
    bind_to_data(trainer.net, data)
    if callable(augment):
        warn_if_targets_stay(augment, data.train)


def bind_to_data(net: Net, data: Dataset) -> None:
    """Refuse data that the net cannot take before any weight moves, and note what it is."""
    from pycnn.datasets.digits import are_digits

    if not isinstance(data, Dataset):
        raise InputError("expected a Dataset, from datasets.load(...) or Dataset.from_arrays(...)")
    net.as_batch(data.train.images)
    task = TASKS[data.task]
    outputs = net.shapes[-1][-1] if task.is_per_pixel else math.prod(net.shapes[-1])
    if data.classes and len(data.classes) != outputs:
        last = (
            f"Conv({len(data.classes)}, 1)" if task.is_per_pixel else f"Dense({len(data.classes)})"
        )
        raise InputError(
            f"the data has {len(data.classes)} classes, but the net has {outputs} outputs; "
            f"end it with {last}"
        )
    try:
        net.as_targets(data.train.labels, len(data.train))
    except InputError as error:
        if data.task == net.task:
            raise
        raise InputError(f"{error}. For {data.task}, give Net loss={task.plain_loss}") from error
    net.task, net.columns, net.pixel_max = data.task, data.columns, data.pixel_max
    net.pixel_min = data.pixel_min
    images = data.train.images
    net.input_max = 0
    if images.dtype != np.uint8:  # centred or noisy images have no other white than 1
        is_like_bytes = images.min() >= 0 and images.max() >= 16
        net.input_max = white_for(images.max(), None) if is_like_bytes else 1
    net.mask_values = data.mask_values
    net.classes = data.classes and list(data.classes)
    is_digit = not task.is_per_pixel and are_digits(data.train.images)
    net.preparation = "digit" if is_digit else data.preparation
