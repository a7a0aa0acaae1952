"""Saliency and Grad-CAM: which regions of an image decided the net's prediction."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pycnn.fast.threads import computing
from pycnn.loops.prediction import describe_example, image_shape, output_names
from pycnn.net.net import HasNet, Net, as_net
from pycnn.plots.images import image_grid, with_confidence
from pycnn.plots.layers import forward_pass
from pycnn.plots.style import Figure, legible, styled
from pycnn.support import Array, InputError, require_one_of


def logit_gradient(net: Net, x: Array) -> Array:
    """Saliency (Simonyan and others, 2014): the predicted class's logit, differentiated by x."""
    return net.input_gradient(x, dy=_one_hot(net, x, None))


def class_activation_map(net: Net, x: Array, output: int | None = None) -> Array:
    """Grad-CAM (Selvaraju and others, 2017): where in the image x the evidence for a class lies.

    With A the last activation that is still an image, and dA the gradient of the logit there:

        evidence[r, c] = max(0, sum over channels k of A[r, c, k] * mean(dA[:, :, k]))

    The result has A's height and width, and is scaled to 0..1.
    """
    visits, backward = forward_pass(net, x)
    with computing():
        backward(_one_hot(net, x, output))  # gives each visit its dy
    for _, visit in reversed(visits):
        A = visit.y[0]
        if A.ndim == 3 and A.shape[:2] != (1, 1):
            dA = visit.dy[0].astype(float)
            evidence: Array = np.maximum(A @ dA.mean(axis=(0, 1)), 0)
            return evidence / (evidence.max() or 1)
    raise InputError("Grad-CAM needs a layer whose output is an image, such as Conv")


def _one_hot(net: Net, x: Array, output: int | None) -> Array:
    """The gradient of one logit with respect to all: by default, of the predicted class's."""
    dlogits = np.zeros((1, *net.shapes[-1]), net.dtype)
    dlogits.flat[net.outputs(x).argmax() if output is None else output] = 1
    return dlogits


@styled()
def saliency(net: Net | HasNet, pictures: Array) -> Figure:
    """For up to eight images, the pixels to which the predicted class's logit is most sensitive."""
    net = as_net(net)

    def heatmap(x: Array, i: int) -> Array:
        size: Array = abs(logit_gradient(net, x)).max(axis=2)
        return size / (np.percentile(size, 99.5) or size.max() or 1)  # a few pixels may be extreme

    title = "Saliency: bright pixels move the net's largest output most"
    return _images_over_heatmaps(net, pictures, title, heatmap)


@styled()
def grad_cam(
    net: Net | HasNet, pictures: Array, label: ArrayLike | None = None, titles: Sequence[str] = ()
) -> Figure:
    """For up to eight images, the regions that hold the evidence for a class.

    `label` is the name or the number of the class, or has one for each image. By default it is the
    class that the net predicts. `titles` stand over the images, in place of the predictions.
    """
    net = as_net(net)
    names = output_names(net)
    count = len(net.as_batch(pictures))
    if np.size(label) not in (1, count):  # type: ignore[arg-type]
        raise InputError(f"expected one label, or one for each of the {count} images")
    chosen = []
    for each in [] if label is None else np.resize(label, count).tolist()[:8]:
        chosen.append(names[int(each)] if each in range(len(names)) else str(each))
        require_one_of("class", chosen[-1], names)
    classes = ", ".join(chosen[: np.size(label)]) or "the predicted class"  # type: ignore[arg-type]
    return _images_over_heatmaps(
        net,
        pictures,
        f"Grad-CAM: bright regions hold the evidence for {classes}",
        lambda x, i: class_activation_map(net, x, names.index(chosen[i]) if chosen else None),
        titles,
        alpha=0.7,
        interpolation="bilinear",
    )


def _images_over_heatmaps(
    net: Net,
    images: Array,
    title: str,
    heatmap: Callable[[Array, int], Array],
    titles: Sequence[str] = (),
    **look: Any,
) -> Figure:
    """A row of images with their predictions, and a row with a heatmap from 0 to 1 laid on each."""
    image_shape(net)  # refuses a net that does not take images
    batch = net.as_batch(images)[:8]
    panels = list(zip(batch, titles, strict=False))
    for x in batch[len(panels) :]:
        predicted, confidence, _ = describe_example(net, x)
        panels.append((x, with_confidence(legible(predicted, 112 // len(batch)), confidence)))
    # Under the heatmaps the images are grey, because their colours would pass for heat.
    panels += [(x.mean(axis=2).astype(x.dtype), "") for x in batch]
    fig = image_grid(panels, title, len(batch))
    for i, ax in enumerate(fig.axes[len(batch) :]):
        ax.imshow(heatmap(batch[i], i), "inferno", vmin=0, vmax=1, extent=ax.axis(), **look)
    return fig
