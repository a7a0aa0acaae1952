"""A filter slides over a digit. Then: other filters, padding, stride, ReLU and pooling."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle
from numpy.typing import NDArray

import pycnn
from pycnn import Conv, Layer, MaxPool, Net, ReLU, plots

UPRIGHT = np.array([[-1, 0, 1], [-2, 0, 2], [-1, 0, 1]])  # finds ink with none to its left
ROW, COLUMN = 5, 1  # the place of the window that is worked out


def slide(x: NDArray[Any], w: NDArray[Any], *after: Layer, **options: Any) -> NDArray[Any]:
    """The image x through a convolution with the one filter w, and through the layers after."""
    net = Net((*x.shape, 1), [Conv(1, 3, bias=False, **options), *after])
    net["conv1"].params[0].value[0, :, :, 0] = w
    *_, y = net.activations(x[:, :, None]).values()
    return y[0, :, :, 0]


@plots.styled()
def main(out: Path) -> list[Path]:
    digit = pycnn.datasets.load("mnist").test.images[3]  # a 0
    x = (digit[2:26, 2:26].reshape(12, 2, 12, 2).mean(axis=(1, 3)) * 9 / 255).round()  # 0 to 9
    patch, y = x[ROW : ROW + 3, COLUMN : COLUMN + 3], slide(x, UPRIGHT)
    terms = " + ".join(f"{a:g}*{b}" for a, b in zip(patch.flat, UPRIGHT.flat, strict=True))
    print(f"y[{ROW}, {COLUMN}] = {terms} = {y[ROW, COLUMN]:g}")

    fig = plots.figure(10.67, 6, "Convolution: at each place, multiply by the filter and add up")
    top, bottom = fig.subplots(2, 5, gridspec_kw={"wspace": 0.1})
    paint(top[0], x, "the image")
    paint(top[1], patch, "the patch in the window", numbers=True, largest=9)
    paint(top[2], UPRIGHT, "the filter", numbers=True)
    paint(top[3], patch * UPRIGHT, f"their products, sum {y[ROW, COLUMN]:g}", numbers=True)
    paint(top[4], y, "the sums at all places")
    for ax, side in ((top[0], 3), (top[4], 1)):
        ax.add_patch(Rectangle((COLUMN - 0.5, ROW - 0.5), side, side, fill=False, linewidth=2.5))

    paint(bottom[0], slide(x, UPRIGHT.T), "the filter on its side")
    paint(bottom[1], slide(x, UPRIGHT, pad=1), "pad=1")
    paint(bottom[2], slide(x, UPRIGHT, stride=2), "stride=2")
    paint(bottom[3], slide(x, UPRIGHT, ReLU()), "then ReLU()")
    paint(bottom[4], slide(x, UPRIGHT, ReLU(), MaxPool(2)), "and then MaxPool(2)")
    return [plots.save(fig, out / "convolution.png")]


def paint(ax: Axes, a: NDArray[Any], title: str, numbers: bool = False, largest: int = 0) -> None:
    """Red is positive and blue negative."""
    limit = 1.8 * (largest or abs(a).max())
    ax.imshow(a, cmap="RdBu_r", vmin=-limit, vmax=limit)
    ax.set(title=title, xlabel=f"{a.shape[0]} x {a.shape[1]}", xticks=[], yticks=[], frame_on=False)
    for (row, column), number in np.ndenumerate(a) if numbers else ():
        ax.text(column, row, f"{number + 0:g}", ha="center", va="center", size=15)
