"""Which parts of an image decided the net's answer."""

import numpy as np
from matplotlib.axes import Axes

from pycnn.inference.inspection import class_activation_map, score_gradient
from pycnn.inference.prediction import image_shape, output_names, verdict_on
from pycnn.net import Net
from pycnn.net.holders import HasNet, as_net
from pycnn.plots import style
from pycnn.plots.style import Figure, figure, styled
from pycnn.plots.tiles import show_picture
from pycnn.support import Array, require_one_of

MAX_PICTURES = 8


@styled()
def saliency(net: Net | HasNet, pictures: Array) -> Figure:
    """For up to eight images, the pixels to which the best class's score is most sensitive."""
    title = "Saliency: bright pixels move the score of the predicted class most"
    fig, places = _under_pictures(net := as_net(net), pictures, title)
    for ax, x in places:
        size = np.abs(score_gradient(net, x)).max(axis=2).astype(float)
        ax.imshow(size, cmap="magma", vmin=0, vmax=np.percentile(size, 99.5) or None)
    return fig


@styled()
def grad_cam(net: Net | HasNet, pictures: Array, label: str | int | None = None) -> Figure:
    """For up to eight images, the regions that hold the evidence for a class.

    `label` is its name or its number; by default it is the one that the net predicts.
    """
    net, output, wanted = as_net(net), None, "the predicted class"
    if label is not None:
        names = output_names(net)
        wanted = (
            names[label] if not isinstance(label, str) and 0 <= label < len(names) else str(label)
        )
        require_one_of("class", wanted, names)
        output = names.index(wanted)
    title = f"Grad-CAM: bright regions hold the evidence for {wanted}"
    fig, places = _under_pictures(net, pictures, title)
    for ax, x in places:
        grey = x.mean(axis=2, keepdims=True).astype(x.dtype)  # its colours would pass for heat
        extent = show_picture(ax, grey).get_extent()
        heat = class_activation_map(net, x, output)
        ax.imshow(
            heat, "inferno", vmin=0, vmax=1, alpha=0.7, extent=extent, interpolation="bilinear"
        )
    return fig


def _under_pictures(
    net: Net, pictures: Array, title: str
) -> tuple[Figure, list[tuple[Axes, Array]]]:
    """A row of images with the net's answers, and for each image the empty axes under it."""
    image_shape(net)
    batch = net.as_batch(pictures)[:MAX_PICTURES]
    side = min(2.2, 10.4 / len(batch))  # inches
    fig = figure(max(7, side * len(batch)), 2 * side + 0.9, title)
    top, bottom = fig.subplots(2, len(batch), squeeze=False)
    for above, below, x in zip(top, bottom, batch, strict=True):
        said, confidence, _ = verdict_on(net, x)
        sureness = f"\n{confidence:.0%}" if confidence else ""
        show_picture(above, x, style.label(said, int(9 * side)) + sureness)
        below.set_axis_off()
    return fig, list(zip(bottom, batch, strict=True))
