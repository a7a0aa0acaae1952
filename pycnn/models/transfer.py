"""Transfer learning: hidden layers that were trained on one task are a good start for another."""

from collections.abc import Sequence

from pycnn.datasets import Dataset
from pycnn.layers import BatchNorm, Concat, Conv, Dense, Frozen, GlobalAvgPool, Layer, Normalize
from pycnn.layers.base import MULTIPLIERS
from pycnn.layers.chain import params_of
from pycnn.layers.nesting import forget_training, own_params, walk, with_children
from pycnn.loops.preparing import bind_to_data
from pycnn.losses import CrossEntropy, PerPixel, ScaledRegression
from pycnn.models.pretrained import is_pretrained
from pycnn.models.unet import ENCODER_RATE, unet
from pycnn.net.net import HasNet, Net, as_net
from pycnn.net.tracing import survey
from pycnn.support import InputError, warn
from pycnn.tasks import TASKS


def transfer(net: Net | HasNet, data: Dataset, *, fine_tune: bool = False) -> Net:
    """A new net for `data`, with this net's hidden layers, frozen, and a new output layer.

    With `fine_tune` the hidden layers go on learning, but BatchNorm keeps its statistics: those
    of a few small batches would be worse. If the classes are the same, the output layer is kept.
    For masks, a classifier's layers become the encoder of a U-Net.
    """
    if not isinstance(data, Dataset):
        raise InputError("transfer takes a Net and a Dataset, as from pretrained and datasets.load")
    net = as_net(net)
    names = data.classes or data.columns
    same_task = data.task == net.task
    same_outputs = same_task and names and names == (net.classes or net.columns)

    layers = _unfrozen(forget_training(net.layers))
    last = len(layers)  # where the output layer is: the last layer that has a matrix of weights
    for i, layer in enumerate(layers):
        if any(param.value.ndim > 1 for param in layer.params):
            last = i
    for param in params_of(layers):
        if param.rate_mul == ENCODER_RATE:  # that was for the run in which its decoder was new
            param.rate_mul = 1
    hidden = layers[:last]
    output = layers[last:] if same_outputs else [output_layer(data)]
    if fine_tune:
        for layer, _ in walk(layers):
            if isinstance(layer, BatchNorm):
                layer.fixed_statistics = True

    # The old loss is kept for the same outputs, and for new classes too unless it has options that
    # suited the old ones. Numbers are always scaled anew, as they may be in other units.
    loss = net.loss
    has_options = isinstance(loss, CrossEntropy | PerPixel)
    keeps_loss = same_outputs or (data.classes and same_task and not has_options)
    if not keeps_loss or isinstance(loss, ScaledRegression):
        loss = TASKS[data.task].loss(data.train.labels)

    try:
        layers = [*_adapted(hidden, net, data, frozen=not fine_tune), *output]
        new = Net(data.shape, layers, loss=loss, seed=net.seed, dtype=net.dtype, fast=net.fast)
        _copy_weights(layers, new.layers)
    except ValueError as error:
        if data.shape == net.input_shape:
            raise
        raise InputError(
            f"the net takes {net.input_shape}, and cannot take this data's {data.shape}; "
            "leave out --size, or load the data with that size and those channels"
        ) from error
    if is_pretrained(net) and max(data.shape) <= 32:
        warn(f"images of {data.shape} are tiny for ResNet-18, which was trained at --size 224")
    # Random weights in a new output layer would send noise back through the trained layers. But
    # behind a new decoder, zeros would make all of its filters learn the same thing.
    if not (same_outputs or needs_unet(net, data)):
        for param in new.layers[-1].params:
            param.value[...] = 0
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


def needs_unet(net: Net, data: Dataset) -> bool:
    """Whether the data has a label for each pixel, and the net only one for a whole image."""
    return TASKS[data.task].is_per_pixel and not TASKS[net.task].is_per_pixel


def _adapted(hidden: list[Layer], net: Net, data: Dataset, frozen: bool) -> list[Layer]:
    """The net's hidden layers, made to suit the images and the task of the new data."""
    if (data.shape[2:], net.input_shape[2:]) == ((1,), (3,)):  # grey, as red, green and blue
        hidden = [Concat([[], [], []]), *hidden]
    if needs_unet(net, data):
        return unet(hidden, data.shape, frozen)
    ends_in_average = hidden and isinstance(hidden[-1], GlobalAvgPool)
    if ends_in_average and data.task == "numbers" and net.task != "numbers":
        # A number may be a position, which an average forgets. So only divide, and leave the sum
        # to the output layer, which has weights for each place.
        height, width, _ = survey(hidden, data.shape)[-1].input_shape
        hidden = [*hidden[:-1], Normalize(0, height * width)]
    return [Frozen(hidden)] if frozen and hidden else hidden


def _unfrozen(layers: Sequence[Layer]) -> list[Layer]:
    """The same layers, with each Frozen replaced by the layers inside it."""
    found = []
    for layer in layers:
        if isinstance(layer, Frozen):
            found += _unfrozen(layer.layers)
        else:
            found.append(with_children(layer, _unfrozen))
    return found


def _copy_weights(given: Sequence[Layer], built: Sequence[Layer]) -> None:
    """Give a new net's layers the weights of those that it was made from, where they had any."""
    for (old, _), (new, _) in zip(walk(given), walk(built), strict=True):
        for source, param in zip(own_params(old), own_params(new), strict=False):
            if param.value.shape != source.value.shape:
                raise InputError(f"{param.name} would change its shape")
            param.value[...] = source.value
            for name in MULTIPLIERS:
                setattr(param, name, getattr(source, name))
        for trained, buffer in zip(old.buffers, new.buffers, strict=False):
            buffer.value[...] = trained.value
