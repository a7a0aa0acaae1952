"""The inside of a net: what it has learned, and what it makes of one picture."""

import numpy as np

from pycnn.experiments.inspection import layer_outputs, score_gradient
from pycnn.experiments.prediction import class_names, picture_shape, probabilities
from pycnn.layers import Dense
from pycnn.net import Net
from pycnn.plots.style import Figure, figure, label, styled
from pycnn.plots.tiles import coloured, mosaic, show
from pycnn.support.arrays import Array
from pycnn.support.errors import InputError

MAX_TILES, MAX_CHANNELS, MAX_UNITS = 32, 8, 1024
KEY = "red is positive and blue negative"

Panel = tuple[str, Array]  # a title and a picture


@styled()
def filters(net: Net) -> Figure:
    """Every convolution's filters, and the weights of a dense layer that sees the picture."""
    return _stack(filter_panels(net), f"Learned weights: {KEY}")


@styled()
def activations(net: Net, picture: Array) -> Figure:
    """Every layer's output for one picture."""
    picture_shape(net)
    panels = [("input", net.as_batch(picture)[0]), *activation_panels(net, picture)]
    return _stack(panels, f"The way to the answer {_verdicts(net, picture)[0]}: {KEY}")


@styled()
def saliency(net: Net, pictures: Array) -> Figure:
    """For up to eight pictures, the pixels to which the best class's score is most sensitive."""
    picture_shape(net)
    batch = net.as_batch(pictures)[:8]
    title = "Saliency: bright pixels move the score of the predicted class most"
    fig = figure(max(4, 1.2 * len(batch)), 3.3, title)
    columns = fig.subplots(2, len(batch), squeeze=False).T
    for (top, bottom), x, verdict in zip(columns, batch, _verdicts(net, batch, "\n"), strict=True):
        show(top, x)
        top.set_title(verdict, fontsize=8)
        bottom.imshow(np.abs(score_gradient(net, x)).max(axis=2), cmap="magma", vmin=0)
        bottom.set_axis_off()
    return fig


def filter_panels(net: Net) -> list[Panel]:
    """A mosaic for each layer whose weights are pictures; failing that, the first matrix."""
    panels = []
    sees_picture = isinstance(net.layers[0], Dense) and len(net.input_shape) == 3
    for param in net.params:
        w, name = param.value[:MAX_TILES], param.name.partition(".")[0]
        if sees_picture and param is net.params[0]:
            w = w.reshape(-1, *net.input_shape)
        if w.ndim != 4:
            continue
        title = f"{name}: {_some(len(w), len(param.value))} filters of {w.shape[1]} x {w.shape[2]}"
        if w.shape[3] == 3 and param is net.params[0]:
            panels.append((f"{title}, in their own colours", mosaic(0.5 + w / (np.ptp(w) or 1))))
        elif w.shape[3] == 1:
            panels.append((title, mosaic(coloured(w[..., 0]))))
        else:
            rows = w[..., :MAX_CHANNELS].transpose(3, 0, 1, 2)
            title += f" across, {_some(len(rows), w.shape[3])} input channels down"
            panels.append((title, mosaic(coloured(np.concatenate(list(rows))), len(w))))
    if not net.params:
        raise InputError("this net has no weights to show")
    first = net.params[0]
    return panels or [(first.name, coloured(first.value.reshape(len(first.value), -1)))]


def activation_panels(net: Net, picture: Array, aspect: float = 8) -> list[Panel]:
    """A mosaic for each layer, with a tile for each channel or unit."""
    panels = []
    for name, y in layer_outputs(net, picture):
        tiles = np.moveaxis(y, 2, 0) if y.ndim == 3 else y.reshape(-1, 1, 1)
        shown = tiles[: 2 * MAX_TILES if y.ndim == 3 else MAX_UNITS]
        title = f"{name} {y.shape}" + f", the first {len(shown)}" * (len(shown) < len(tiles))
        panels.append((title, mosaic(coloured(shown), aspect=aspect * (1 if y.ndim == 3 else 3))))
    return panels


def _stack(panels: list[Panel], title: str) -> Figure:
    """Panels one above the other, each as wide as the figure unless that makes it too tall."""
    sizes = [picture.shape[:2] for _, picture in panels]
    heights = [min(7 * h / w, max(0.3, h / 35), 2.5) for h, w in sizes]
    fig = figure(7.5, 0.5 + sum(heights) + 0.3 * len(panels), title)
    axes = fig.subplots(len(panels), height_ratios=heights, squeeze=False)[:, 0]
    for ax, (name, picture) in zip(axes, panels, strict=True):
        show(ax, picture)
        ax.set_title(label(name, 90), fontsize=9, pad=3)
    return fig


def _verdicts(net: Net, pictures: Array, between: str = " ") -> list[str]:
    names = [label(name, 14) for name in class_names(net)]
    return [f"{names[p.argmax()]}{between}({p.max():.0%})" for p in probabilities(net, pictures)]


def _some(shown: int, total: int) -> str:
    return str(total) if shown == total else f"{shown} of {total}"
