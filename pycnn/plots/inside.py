"""The inside of a net: what it has learned, and what each layer makes of one image."""

import math
from collections.abc import Sequence
from typing import TypeVar

import numpy as np
from matplotlib.axes import Axes

from pycnn.inference.inspection import layer_outputs
from pycnn.inference.prediction import image_shape, output_names, verdict_on
from pycnn.net import Net
from pycnn.net.holders import HasNet, as_net
from pycnn.plots.style import COLOURS, SLIDE, Figure, figure, label, styled
from pycnn.plots.tiles import colour_bar, coloured, mosaic, show_picture
from pycnn.support import Array, InputError
from pycnn.tasks import TASKS, Description

# What stays legible on a slide.
MAX_FILTERS, MAX_INPUT_CHANNELS, MAX_LAYERS, MAX_UNITS = 64, 6, 10, 512

Panel = tuple[str, Array]  # a title and an image
Item = TypeVar("Item")


@styled()
def filters(net: Net | HasNet) -> Figure:
    """The first layer's weights as images, and under them up to three later convolutions'."""
    net = as_net(net)
    convolutions = [param for param in net.params[1:] if param.value.ndim == 4]
    later = _spread(convolutions, 3)
    title = "Learned weights"
    if later:
        title += ". Below, a column is one filter, with a row for each input channel"
    fig = figure(*SLIDE, title)
    grid = fig.add_gridspec(2, len(later), height_ratios=[4, 5]) if later else fig.add_gridspec()
    panels = [(grid[0, :], first_filters(net, aspect=4 if later else 2))]
    for i, param in enumerate(later):
        w = param.value[: 8 if len(later) > 1 else 16, :, :, :MAX_INPUT_CHANNELS]
        tiles = np.concatenate(list(np.moveaxis(w, 3, 0)))
        name = _filters_title(param.name, param.value, len(w))
        name += f",\n{_some(w.shape[3], param.value.shape[3])} input channels"
        panels.append((grid[1, i], (name, mosaic(coloured(tiles), len(w)))))
    for place, (name, picture) in panels:
        show_picture(fig.add_subplot(place), picture, name)
    colour_bar(fig, "weight")
    return fig


@styled()
def activations(net: Net | HasNet, picture: Array) -> Figure:
    """The way from one image to the answer. Of a deep net, ten layers from first to last."""
    image_shape(net := as_net(net))
    x = net.as_batch(picture)[0]
    panels = [(f"input {x.shape}", x), *activation_panels(net, x, aspect=1.6)]
    fig = figure(*SLIDE, "What the layers put out: a tile for each channel or unit")
    columns = min(4, math.ceil(math.sqrt(len(panels) + 1)))
    rows = math.ceil((len(panels) + 1) / columns)
    tiles = fig.add_gridspec(rows, columns)
    for i, (name, panel) in enumerate(panels):
        show_picture(fig.add_subplot(tiles[i]), panel, name)

    last, task = fig.add_subplot(tiles[len(panels)]), TASKS[net.task]
    if task.is_per_pixel:
        answer = task.predictions(net.outputs(x))[0]
        show_picture(last, task.as_image(answer, x, output_names(net)), "the net's answer")
    else:
        _chart(last, verdict_on(net, x))
    colour_bar(fig, "output")
    return fig


def _chart(ax: Axes, verdict: Description) -> None:
    said, _, top = verdict
    for row, (name, p) in enumerate(top):
        ax.barh(row, p, color=COLOURS[0], alpha=0.35)
        ax.text(0.02, row, f"{label(name, 16)}: {p:.1%}", va="center")
    ax.set(
        title="the likeliest" if top else f"the answer: {label(said, 20)}",
        xlim=(0, 1),
        xticks=[],
        yticks=[],
    )
    ax.set_frame_on(bool(top))
    ax.invert_yaxis()


def first_filters(net: Net, aspect: float) -> Panel:
    """The net's initial weights: filters, a dense layer's view of the image, or else a matrix."""
    if not net.params:
        raise InputError("this net has no weights to show")
    name, w = net.params[0].name, net.params[0].value
    if len(net.input_shape) == 3 and w.shape[1:] == (math.prod(net.input_shape),):
        w = w.reshape(-1, *net.input_shape)
    if w.ndim != 4:
        return name, coloured(w.reshape(len(np.atleast_2d(w)), -1))
    shown = w[:MAX_FILTERS].astype(float)
    title = _filters_title(name, w, len(shown))
    if w.shape[3] == 3:
        tiles = 0.5 + shown / (2 * np.abs(shown).max(axis=(1, 2, 3), keepdims=True) + 1e-30)
        return f"{title}, in their own colours", mosaic(tiles, aspect=aspect)
    title += f", the first of {w.shape[3]} input channels" * (w.shape[3] > 1)
    return title, mosaic(coloured(shown[..., 0]), aspect=aspect)


def activation_panels(net: Net, picture: Array, aspect: float) -> list[Panel]:
    """A mosaic for each hidden layer, or for MAX_LAYERS of them."""
    panels = []
    for name, y in _spread(layer_outputs(net, picture)[:-1], MAX_LAYERS):
        if y.ndim == 3:  # the larger the tiles, the fewer fit
            tiles, most = np.moveaxis(y, 2, 0), 6 if len(y) > 64 else 12 if len(y) > 16 else 24
        else:
            tiles, most = y.reshape(-1, 1, 1), MAX_UNITS
        title = f"{label(name, 14)} {y.shape}" + f"\nthe first {most}" * (most < len(tiles))
        panels.append((title, mosaic(coloured(tiles[:most]), aspect=aspect)))
    return panels


def _spread(items: Sequence[Item], most: int) -> list[Item]:
    """Up to so many of the items, evenly spaced from the first to the last."""
    return [items[round(i)] for i in np.linspace(0, len(items) - 1, min(most, len(items)))]


def _filters_title(name: str, w: Array, shown: int) -> str:
    layer = label(name.partition(".")[0], 14)
    return f"{layer}: {_some(shown, len(w))} filters of {w.shape[1]} x {w.shape[2]}"


def _some(shown: int, total: int) -> str:
    return str(total) if shown == total else f"{shown} of {total}"
