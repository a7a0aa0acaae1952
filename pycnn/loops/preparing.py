"""What `fit` does before its first epoch: check the options, and get the data ready."""

import math
from collections.abc import Container
from dataclasses import replace
from typing import Any

import numpy as np

from pycnn.datasets import Dataset, Part
from pycnn.datasets.arrays import white_for
from pycnn.datasets.augmentation import Augment, warn_if_labels_stay
from pycnn.datasets.splitting import TOO_FEW, hold_out
from pycnn.fast.features import Features, stages
from pycnn.fast.threads import computing
from pycnn.loops.evaluation import leave_out_seen
from pycnn.loops.prediction import output_count
from pycnn.net import Net
from pycnn.net.tracing import outside_training, survey
from pycnn.support import Array, InputError, require_whole, warn
from pycnn.support.progress import progress_bar
from pycnn.tasks import TASKS
from pycnn.trainers import Trainer

MAX_VALIDATION = 5000  # examples
MAX_FEATURE_BYTES = 2**30


def require_fit_options(
    trainer: object, epochs: int, seed: int, augment: object, patience: int | None
) -> None:
    """Refuse options that `fit` cannot use."""
    if not isinstance(trainer, Trainer):
        raise InputError("fit needs a trainer that holds the net: fit(Adam(net), data, ...)")
    if augment and not callable(augment):
        raise InputError("augment must be a function, such as augment=pycnn.datasets.augment")
    require_whole("batch_size", trainer.batch_size)
    require_whole("epochs", epochs)
    require_whole("seed", seed, least=0)
    if patience is not None:
        require_whole("patience", patience)


def count_steps_per_epoch(trainer: Trainer, examples: int) -> int:
    """The last batch may be short. BatchNorm cannot use a batch of one, which has no variance."""
    full_batches, rest = divmod(examples, trainer.batch_size)
    if full_batches and rest == 1 and trainer.net.footprint.uses_batch_mean(True):
        return full_batches
    return math.ceil(examples / trainer.batch_size)


def prepare_data(
    net: Net, data: Dataset, augment: Augment | None, progress: bool
) -> tuple[Array, Array, Array, Part]:
    """The training split's images and labels, the indices to train on, and the validation split.

    The net notes the hash of each example that it is about to be trained on, and of its copies
    and its group. No later validation or test score counts those examples.
    """
    if not isinstance(data.train.images, Features):  # cross-validation has done this already
        bind_to_data(net, data)
        if augment:
            warn_if_labels_stay(augment, data.train)
        else:
            data = with_features(net, data, ("train", "val"), progress)

    training, validation = split_off_validation(data)
    if data.train.hashes is not None:
        seen = data.relatives(np.union1d(net.trained_on, data.train.hashes[training]))
        net.trained_on = np.concatenate([net.trained_on, np.setdiff1d(seen, net.trained_on)])
    validation, note = leave_out_seen(net, data, validation, "validation")
    if note:
        warn(note)
    return data.train.images, data.train.labels, training, validation


def bind_to_data(net: Net, data: Dataset) -> None:
    """Refuse data that the net cannot take. Then note on the net how to read new images alike."""
    from pycnn.datasets.digits import are_digits

    if not isinstance(data, Dataset):
        raise InputError("expected a Dataset, from datasets.load(...) or Dataset.from_arrays(...)")
    images = data.train.images
    task = TASKS[data.task]
    net.as_batch(images)
    outputs = output_count(net, data.task)
    if data.classes and len(data.classes) != outputs:
        count = len(data.classes)
        layer = f"Conv({count}, 1)" if task.is_per_pixel else f"Dense({count})"
        raise InputError(
            f"the data has {count} classes, but the net has {outputs} outputs; end it with {layer}"
        )
    try:
        net.as_targets(data.train.labels, len(images))
    except InputError as error:
        if data.task == net.task:
            raise
        raise InputError(f"{error}. For {data.task}, give Net loss={task.plain_loss}") from error

    net.task = data.task
    net.classes = data.classes and list(data.classes)
    net.columns = data.columns
    net.mask_values = data.mask_values
    net.pixel_min = data.pixel_min
    net.pixel_max = data.pixel_max
    net.preparation = "digit" if not task.is_per_pixel and are_digits(images) else data.preparation
    # `Net.as_numbers` scales bytes to 0..1, or else to the white of the floats that it trained on.
    if images.dtype == np.uint8:
        net.input_max = 0  # which stands for "trained on bytes"
    elif images.min() >= 0 and images.max() >= 16:  # floats on the scale of bytes, or deeper
        net.input_max = white_for(images.max(), None)
    else:
        net.input_max = 1


def validation_indices(data: Dataset) -> tuple[Array, Array]:
    """The indices in `data.train` to train on, and to validate on: none, if there is `data.val`."""
    is_held_out = data.train.is_validation
    if data.val is not None:
        return np.arange(len(data.train)), np.arange(0)
    if is_held_out is None:
        is_held_out = hold_out(data.train, min(len(data.train) // 10, MAX_VALIDATION))
    if not is_held_out.any():
        raise InputError(TOO_FEW)
    return np.flatnonzero(~is_held_out), np.flatnonzero(is_held_out)


def split_off_validation(data: Dataset) -> tuple[Array, Part]:
    """The indices in `data.train` to train on, and the examples to validate on."""
    training, validation = validation_indices(data)
    return training, data.val or data.train.take(validation)


def with_features(net: Net, data: Dataset, splits: Container[str], progress: bool) -> Dataset:
    """The data. If the net begins with Frozen, these splits have Features in place of images.

    The stored outputs for the training split take 1 GiB at most, or no more than its images do. If
    those of all the frozen stages would take more, the first stages are left out. They then run in
    every epoch, on a copy of the images that the Features hold.
    """
    frozen = stages(net.layers)
    images = data.train.images
    outputs = [visit.y for visit in survey(frozen, net.input_shape) if visit.depth == 0]
    fields = [(str(i), net.dtype, y.shape[1:]) for i, y in enumerate(outputs, 1)]
    while len(images) * np.dtype(fields).itemsize > max(MAX_FEATURE_BYTES, images.nbytes):
        del fields[0]
    if not fields:
        return data
    if len(fields) < len(frozen):
        fields.insert(0, ("0", images.dtype, net.input_shape))
    for name, split in data._parts.items():
        if name in splits:
            features = _features(net, split.images, fields, progress)
            data = replace(data, **{name: replace(split, images=features)})  # type: ignore[arg-type]
    return data


def _features(net: Net, images: Array, fields: list[Any], progress: bool) -> Features:
    """Take the images through the net's frozen stages, and keep the outputs that have fields."""
    features = Features(len(images), fields)
    ctx = outside_training(net.seed)
    size = 2 * net.capacity  # nothing is kept for a backward pass, so more examples fit
    with progress_bar(progress, "frozen layers", total=len(images)) as bar, computing():
        for start in range(0, len(images), size):
            some = slice(start, start + size)
            outputs = [images[some]]
            for stage in stages(net.layers):
                outputs.append(net._chain([stage], outputs[-1], ctx)[0])
            for name, _, _ in fields:
                features[name][some] = outputs[int(name)]
            bar.update(len(outputs[0]))
    return features
