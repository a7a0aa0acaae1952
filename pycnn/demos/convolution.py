"""A filter slides over a digit. Then: another filter, padding, stride, ReLU and pooling."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.patches import Rectangle
from numpy.typing import NDArray

from pycnn import Conv, Layer, MaxPool, Net, ReLU, datasets, plots

SOBEL = np.array([[-1, 0, 1], [-2, 0, 2], [-1, 0, 1]])  # finds ink with none to its left


def convolve(x: NDArray[Any], w: NDArray[Any], *after: Layer, **options: Any) -> NDArray[Any]:
    """The image x through a convolution with the one filter w, and through the layers after."""
    net = Net((12, 12, 1), [Conv(1, 3, **options), *after])
    net.params[0].value.flat[:] = w  # the bias stays at 0
    *_, y = net.activations(x[..., None]).values()
    return y.squeeze()


@plots.styled()
def main(out: Path) -> list[Path]:
    digit = datasets.load("mnist").test.images[3, 2:26, 2:26]  # a 0, without its margin
    x = np.round(digit.reshape(12, 2, 12, 2).mean(axis=(1, 3)) * 9 / 255)  # 12 x 12, from 0 to 9
    y = convolve(x, SOBEL)
    patch = x[5:8, 1:4]  # from which y[5, 1] is worked out
    terms = " + ".join(map("{:g}*{}".format, patch.flat, SOBEL.flat))
    print(f"y[5, 1] = {terms} = {y[5, 1]:g}")

    panels = {
        "the image": x,
        "the patch in the window": patch,
        "the filter": SOBEL,
        f"their products, sum {y[5, 1]:g}": patch * SOBEL,
        "the sums at all places": y,
        "the filter on its side": convolve(x, SOBEL.T),
        "pad=1": convolve(x, SOBEL, pad=1),
        "stride=2": convolve(x, SOBEL, stride=2),
        "then ReLU()": convolve(x, SOBEL, ReLU()),
        "and then MaxPool(2)": convolve(x, SOBEL, ReLU(), MaxPool(2)),
    }
    fig = plots.figure(10.67, 6, "Convolution: at each place, multiply by the filter and add up")
    for i, (title, a) in enumerate(panels.items(), 1):
        ax = fig.add_subplot(2, 5, i, title=f"{title}\n{len(a)} x {len(a)}")
        ax.axis("off")
        limit = 1.8 * abs(a).max()
        ax.imshow(a, "RdBu_r", vmin=-limit, vmax=limit)  # red is positive and blue negative
        if len(a) == 3:
            for (row, column), number in np.ndenumerate(a):
                ax.text(column, row, f"{number + 0:g}", ha="center", va="center", size=15)
    for i, side in (0, 3), (4, 1):  # frame the patch in x, and its sum in y
        fig.axes[i].add_patch(Rectangle((0.5, 4.5), side, side, fill=False, linewidth=2.5))
    return [plots.save(fig, out / "convolution.png")]
