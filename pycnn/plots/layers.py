"""A net's layers as images: the filters that they have learned, and their activations."""

import math

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes

from pycnn.layers import Frozen, Normalize
from pycnn.layers.base import Backward
from pycnn.loops.prediction import describe_example, image_shape, output_names
from pycnn.net.net import HasNet, Net, as_net
from pycnn.net.tracing import Visit, watch
from pycnn.plots.images import Panel, draw_image, mosaic
from pycnn.plots.style import (
    SLIDE_WIDTH,
    Figure,
    add_grid,
    evenly_spaced,
    figure,
    legible,
    styled,
)
from pycnn.support import Array, InputError
from pycnn.tasks import TASKS


@styled()
def filters(net: Net | HasNet) -> Figure:
    """The first layer's weights as images, and under them up to three later convolutions'."""
    net = as_net(net)
    later = evenly_spaced([param for param in net.params[1:] if param.value.ndim == 4], 3)
    title = "Weights: red is positive, blue negative"
    if later:
        title += ". Below, a column is a filter and a row an input channel"
    fig = figure(SLIDE_WIDTH, 6, title)
    grid = fig.add_gridspec(2, len(later)) if later else fig.add_gridspec()
    draw_image(fig.add_subplot(grid[0, :]), *first_filters(net))
    for i, param in enumerate(later):
        w = param.value[: 24 // len(later), :, :, :6]  # (filters, H, W, channels)
        tiles = np.concatenate(w.transpose(3, 0, 1, 2))  # all filters' first channel, and so on
        caption = _filters_caption(param.name, w, param.value)
        ax = fig.add_subplot(grid[1, i])
        draw_image(ax, mosaic(_red_and_blue(tiles), len(w)), caption)
    return fig


def first_filters(net: Net) -> Panel:
    """The first layer's weights: filters, a dense layer's view of the image, or else a matrix."""
    if not net.params:
        raise InputError("this net has no weights to show")
    name = net.params[0].name
    w = net.params[0].value
    if w.shape[1:] == (math.prod(net.input_shape),):
        w = w.reshape(-1, *net.input_shape)
    if w.ndim != 4:
        return _red_and_blue(w.reshape(len(np.atleast_2d(w)), -1)), name
    shown = w[:64]
    if w.shape[3] == 3:  # a weight of 0 is grey, and each filter has its own scale
        tiles = np.array([_as_fractions(one) for one in shown])
        caption = _filters_caption(name, shown, w) + ", as red, green and blue"
    else:
        tiles = _red_and_blue(shown[..., 0])
        caption = _filters_caption(name, shown[..., :1], w)
    return _wide_mosaic(tiles, 4), caption


def _filters_caption(name: str, shown: Array, w: Array) -> str:
    layer = legible(name.partition(".")[0])
    count, height, width, channels = w.shape
    return (
        f"{layer}: {_some_of(len(shown), count)} filters of {height} x {width}\n"
        f"input channels: {_some_of(shown.shape[3], channels)}"
    )


@styled()
def activations(net: Net | HasNet, picture: Array) -> Figure:
    """The forward pass from one image to the prediction. Of a deep net, ten layers are shown."""
    net = as_net(net)
    image_shape(net)  # refuses a net that does not take images
    x = net.as_batch(picture)[0]
    panels = [(x, f"input {x.shape}"), *activation_panels(net, x)]
    title = "Activations: a tile for each channel or unit. Red is positive, blue negative"
    fig = figure(SLIDE_WIDTH, 6, title)
    count = len(panels) + 1
    *axes, last = add_grid(fig, count, math.ceil(math.sqrt(count)))
    for ax, panel in zip(axes, panels, strict=True):
        draw_image(ax, *panel)
    draw_prediction(last, net, x)
    return fig


def draw_prediction(ax: Axes, net: Net, x: Array) -> None:
    """The prediction for one image: as an image, or as text over bars for the likeliest names."""
    task = TASKS[net.task]
    if task.is_per_pixel:
        predicted = task.predictions(net.outputs(x))[0]
        draw_image(ax, task.as_image(predicted, x, output_names(net)), "prediction")
        return
    text, _, likeliest = describe_example(net, x)
    for row, (name, p) in enumerate(likeliest):
        ax.barh(-row, p, color="C0", alpha=0.35)
        ax.text(0.02, -row, f"{legible(name, 16)}: {p:.1%}", va="center")
    ax.set(title=f"prediction: {legible(text, 20)}", xlim=(0, 1))
    ax.axis("off")


def activation_panels(net: Net, x: Array) -> list[Panel]:
    """A mosaic of each hidden layer's output for one image, for up to ten layers."""
    visits, _ = forward_pass(net, x)
    panels = []
    for name, visit in evenly_spaced(visits[:-1], 10):
        y = visit.y[0]
        if y.ndim == 3:  # a tile for each channel; the larger the tiles, the fewer fit
            tiles = y.transpose(2, 0, 1)
            shown = tiles[: np.clip(400 // len(y), 6, 24)]
        else:
            tiles = y.reshape(-1, 1, 1)
            shown = tiles[:512]
        caption = (
            f"{legible(name)} {y.shape}\n"
            f"{_some_of(len(shown), len(tiles))} tiles, scale ±{abs(shown).max():.2g}"
        )
        panels.append((_wide_mosaic(_red_and_blue(shown), 1.6), caption))
    return panels


def forward_pass(net: Net, x: Array) -> tuple[list[tuple[str, Visit]], Backward]:
    """Run one example through the net. Returns each layer's name and visit, and the backward pass.

    The layers are in the order in which their outputs are computed, so a container comes after its
    children. Frozen and Normalize are left out: they show nothing new.
    """
    visits, backward = watch(net.layers, net.as_numbers(x[None]), needs_dx=True)
    ordered: list[tuple[str, Visit]] = []
    for name, visit in net.named_visits(visits).items():
        # The containers around this layer are the last `depth` items, and stay behind it.
        ordered.insert(len(ordered) - visit.depth, (name, visit))
    shown = [(name, v) for name, v in ordered if not isinstance(v.layer, Frozen | Normalize)]
    return shown, backward


def _red_and_blue(values: Array) -> Array:
    """Add an axis for colour: 0 is pale, the largest positive value red, and its negative blue."""
    return colormaps["RdBu_r"](_as_fractions(values), bytes=True)


def _as_fractions(values: Array) -> Array:
    """The values scaled to lie between 0 and 1, with zero at 0.5."""
    return 0.5 + values / (abs(values).max() or 1) / 2


def _wide_mosaic(tiles: Array, aspect: float) -> Array:
    """A mosaic that is about `aspect` times as wide as it is high."""
    count, height, width, _ = tiles.shape
    rows = round(math.sqrt(count * width / height / aspect)) or 1
    return mosaic(tiles, math.ceil(count / rows))


def _some_of(shown: int, total: int) -> str:
    return str(total) if shown == total else f"{shown} of {total}"
