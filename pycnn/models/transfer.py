"""Transfer learning: hidden layers that were trained on one task are a good start for another."""

from collections.abc import Sequence

from pycnn.datasets import Dataset
from pycnn.layers import BatchNorm, Conv, Dense, Frozen, Layer, Param
from pycnn.layers.base import MULTIPLIERS
from pycnn.layers.nesting import forget_training, walk, with_children
from pycnn.loops.preparing import bind_to_data
from pycnn.losses import CrossEntropy, PerPixel, ScaledRegression
from pycnn.net import Net
from pycnn.net.net import HasNet, as_net
from pycnn.support import InputError, warn
from pycnn.tasks import TASKS


def transfer(net: Net | HasNet, data: Dataset, *, fine_tune: bool = False) -> Net:
    """A new net for `data`, with this net's hidden layers, frozen, and a new output layer.

    With `fine_tune` the hidden layers go on learning, but BatchNorm keeps its statistics: those
    of a few small batches would be worse. If the classes are the same, the output layer is kept.
    """
    if not isinstance(data, Dataset):
        raise InputError("transfer takes a Net and a Dataset, as from pretrained and datasets.load")
    net = as_net(net)
    require_suited(net, data.task)
    names = data.classes or data.columns
    same_task = data.task == net.task
    same_outputs = same_task and names and names == (net.classes or net.columns)

    layers = _unfrozen(forget_training(net.layers))
    last = len(layers)  # where the output layer is: the last layer that has a matrix of weights
    for i, layer in enumerate(layers):
        if any(param.value.ndim > 1 for param in layer.params):
            last = i
    if not same_outputs:
        layers[last:] = [output_layer(data)]
    if fine_tune:
        for layer, _ in walk(layers):
            if isinstance(layer, BatchNorm):
                layer.fixed_statistics = True
    elif last > 0:
        layers[:last] = [Frozen(layers[:last])]

    # The old loss is kept for the same outputs, and for new classes too unless it has options that
    # suited the old ones. Numbers are always scaled anew, as they may be in other units.
    loss = net.loss
    has_options = isinstance(loss, CrossEntropy | PerPixel)
    keeps_loss = same_outputs or (data.classes and same_task and not has_options)
    if not keeps_loss or isinstance(loss, ScaledRegression):
        loss = TASKS[data.task].loss(data.train.labels)

    crop = ', preparation="crop"' if net.preparation == "crop" else ""
    options = f"size={net.input_shape[:2]}, channels={net.input_shape[-1]}{crop}"
    try:
        new = Net(data.shape, layers, loss=loss, seed=net.seed, dtype=net.dtype, fast=net.fast)
        _copy_weights(net, new, zeroed=() if same_outputs else new.layers[-1].params)
    except ValueError as error:
        if data.shape == net.input_shape:
            raise
        raise InputError(
            f"the net takes {net.input_shape}, and cannot take this data's {data.shape}; "
            f"load it with {options} (--from does, unless --size says otherwise)"
        ) from error
    if crop and data.shape[0] <= 32 and 2 * data.shape[0] < net.input_shape[0]:
        warn(f"images of {data.shape} are tiny for this net; load them with {options}")
    bind_to_data(new, data)
    new.trained_on = net.trained_on
    new.count_steps(net.steps if same_outputs else 0)
    return new


def output_layer(data: Dataset) -> Layer:
    """A layer with an output for each class, tag or number, or for each channel of a target."""
    count = len(data.classes or ())
    label = data.train.labels[0]
    if TASKS[data.task].is_per_pixel:
        return Conv(count or label.shape[-1], 1)
    return Dense(count or label.size)


def require_suited(net: Net, task: str) -> None:
    """Refuse a net whose hidden layers have lost the pixels that this task needs."""
    if TASKS[task].is_per_pixel and not TASKS[net.task].is_per_pixel:
        raise InputError(
            f"a net that learned {net.task} shrinks its images, so it cannot give {task}; "
            "leave out --from to train a U-Net, or name a run on masks or images"
        )


def _unfrozen(layers: Sequence[Layer]) -> list[Layer]:
    """The same layers, with each Frozen replaced by the layers inside it."""
    found = []
    for layer in layers:
        if isinstance(layer, Frozen):
            found += _unfrozen(layer.layers)
        else:
            found.append(with_children(layer, _unfrozen))
    return found


def _copy_weights(old: Net, new: Net, zeroed: Sequence[Param]) -> None:
    """Copy by name: a layer keeps its name, frozen or not. The Params in `zeroed` start at 0.

    Random weights in a new output layer would send noise back through the trained layers.
    """
    fresh = {param.name for param in zeroed}
    trained = old.arrays()
    for name, array in new.arrays().items():
        if name in fresh:
            array[...] = 0
        elif array.shape == trained[name].shape:
            array[...] = trained[name]
        else:
            raise InputError(f"{name} would change its shape")
    for param, source in zip(new.params, old.params, strict=False):  # the output layer's are last
        if param.name not in fresh:
            for name in MULTIPLIERS:
                setattr(param, name, getattr(source, name))
