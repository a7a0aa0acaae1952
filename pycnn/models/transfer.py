"""Transfer learning: hidden layers that were trained on one task are a good start for another."""

import math
from collections.abc import Sequence

from pycnn.datasets import Dataset
from pycnn.layers import BatchNorm, Frozen, Layer
from pycnn.layers.nesting import walk, with_children
from pycnn.losses import CrossEntropy, PerPixel, ScaledRegression
from pycnn.net import Net
from pycnn.net.building import MULTIPLIERS, arrays_of, count_steps, forget_training
from pycnn.net.holders import HasNet, as_net
from pycnn.support import InputError, warn
from pycnn.tasks import TASKS
from pycnn.training.validation import bind_to_data


def transfer(net: Net | HasNet, data: Dataset, *, fine_tune: bool = False) -> Net:
    """A new net for `data`, with this net's hidden layers, frozen, and a new output layer.

    With `fine_tune` the hidden layers go on learning, but BatchNorm keeps its statistics: those
    of a few small batches would be worse. If the classes are the same, the output layer is kept.
    """
    if not isinstance(data, Dataset):
        raise InputError("transfer takes a Net and a Dataset, as from pretrained and datasets.load")
    net, task = as_net(net), TASKS[data.task]
    require_suited(net, data.task)
    layers = _unfrozen(forget_training(net.layers))
    weighted = (i for i, k in enumerate(layers) if any(p.value.ndim > 1 for p in k.params))
    last = max(weighted, default=len(layers))  # the output layer, with whatever follows it
    hidden, output = layers[:last], layers[last:]
    names = data.classes or data.columns
    same_classes = bool(names) and (data.task, names) == (net.task, net.classes or net.columns)
    if not same_classes:
        output = [output_layer(data)]
    has_options = isinstance(net.loss, CrossEntropy | PerPixel)  # which suited the old data
    keeps_loss = same_classes or (data.classes and data.task == net.task and not has_options)
    for layer, _ in walk(layers):
        if fine_tune and isinstance(layer, BatchNorm):
            layer.fixed_statistics = True
    layers = [*(hidden if fine_tune or not hidden else [Frozen(hidden)]), *output]

    try:
        # Numbers are scaled anew, as they may be in other units.
        is_scaled = isinstance(net.loss, ScaledRegression)
        loss = net.loss if keeps_loss and not is_scaled else task.loss(data.train.labels)
        new = Net(data.shape, layers, loss=loss, seed=net.seed, dtype=net.dtype, fast=net.fast)
        _copy_weights(net, new, skip=() if same_classes else new.layers[-1:])
    except ValueError as error:
        if data.shape == net.input_shape:
            raise
        raise InputError(
            f"the net takes {net.input_shape}, and cannot take this data's {data.shape}; "
            f"load it with {_how_to_load(net)} (--from does, unless --size says otherwise)"
        ) from error
    if net.preparation == "crop" and 2 * data.shape[0] < net.input_shape[0] and data.shape[0] <= 32:
        warn(f"images of {data.shape} are tiny for this net; load them with {_how_to_load(net)}")
    bind_to_data(new, data)
    new.trained_on = net.trained_on
    count_steps(new, net.steps if same_classes else 0)
    return new


def output_layer(data: Dataset) -> Layer:
    """One with an output for each class, tag or number, or for each channel of a target."""
    task, shape = TASKS[data.task], data.train.labels.shape
    return task.output_layer(
        len(data.classes or ()) or math.prod(shape[3 if task.is_per_pixel else 1 :])
    )


def require_suited(net: Net, task: str) -> None:
    """Refuse a net whose hidden layers have lost the pixels that this task needs."""
    if TASKS[task].is_per_pixel and not TASKS[net.task].is_per_pixel:
        raise InputError(
            f"a net that learned {net.task} shrinks its images, so it cannot give {task}; "
            "leave out --from to train a U-Net, or name a run on masks or images"
        )


def _unfrozen(layers: Sequence[Layer]) -> list[Layer]:
    """The same layers, with those inside any Frozen in its place."""
    found: list[Layer] = []
    for layer in layers:
        is_frozen = isinstance(layer, Frozen)
        found += _unfrozen(layer.children()) if is_frozen else [with_children(layer, _unfrozen)]
    return found


def _copy_weights(old: Net, new: Net, skip: Sequence[Layer]) -> None:
    """Layers keep their names, frozen or not. Those to `skip` start at 0.

    Random weights in a new output layer would send noise back through the trained ones.
    """
    fresh = {param.name for layer in skip for param in layer.params}
    old_arrays, old_params = arrays_of(old), {param.name: param for param in old.params}
    for name, array in arrays_of(new).items():
        if name not in fresh and old_arrays[name].shape != array.shape:
            raise InputError(f"{name} would change its shape")
        array[...] = 0 if name in fresh else old_arrays[name]
    for param in (param for param in new.params if param.name not in fresh):
        for name in MULTIPLIERS:
            setattr(param, name, getattr(old_params[param.name], name))


def _how_to_load(net: Net) -> str:
    shape, crop = net.input_shape, ', preparation="crop"' * (net.preparation == "crop")
    return f"size={shape[:2]}, channels={shape[-1]}{crop}"
