"""The real optimizers descend two landscapes, in a net whose only weights are a point (a, b)."""

from collections.abc import Callable
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from pycnn import (
    SGD,
    Adadelta,
    Adagrad,
    Adam,
    Dense,
    Loss,
    Nesterov,
    Net,
    RMSProp,
    WindowGrad,
    plots,
)

STEPS = 120
LEARNING_RATES = {
    SGD: 0.02,  # with a momentum of 0.9, as Nesterov has
    Nesterov: 0.02,
    Adagrad: 0.3,
    WindowGrad: 0.04,
    Adadelta: 1,
    RMSProp: 0.04,
    Adam: 0.1,
}


@dataclass
class Landscape(Loss):
    """A loss that is the height of the ground under the point."""

    name: str
    height: Callable[..., Any]
    gradient: Callable[..., Any]
    start: tuple[float, float]

    def loss(self, point: NDArray[Any], y: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
        a, b = point.T
        return self.height(a, b), np.transpose(self.gradient(a, b))


RAVINE = Landscape(
    "A ravine: steep across, gentle along",
    lambda a, b: a**2 / 4 + 5 * b**2,
    lambda a, b: [a / 2, 10 * b],
    start=(-2.5, 1.2),
)
SADDLE = Landscape(
    "A saddle: almost level where they arrive",
    lambda a, b: a**2 / 2 + (b**2 - 1) ** 2 / 2,
    lambda a, b: [a, 2 * b * (b**2 - 1)],
    start=(-2.5, 0.001),
)


def descend(ground: Landscape, optimizer: type, rate: float) -> NDArray[Any]:
    """The point at each step. It is a dense layer's biases, which it puts out for an input of 0."""
    net = Net((1,), [Dense(2)], loss=ground)
    point = net.params[1].value
    point[:] = ground.start
    trainer = optimizer(net, batch_size=1, learning_rate=rate)
    if optimizer is Adadelta:
        trainer.eps = 1e-4  # which sets the size of its first steps
    path = np.empty((STEPS + 1, 2))
    for row in path:
        row[:] = point
        trainer.train([0], 0)
    return path


@plots.styled()
def main(out: Path) -> list[Path]:
    fig = plots.figure(9, 4.5)
    a, b = np.mgrid[-2.8:1.4:0.02, -1.5:1.51:0.02]
    paths = {}
    for ax, ground in zip(fig.subplots(1, 2), [RAVINE, SADDLE], strict=True):
        ax.contour(a, b, ground.height(a, b) ** 0.5, 14, colors="0.8", linewidths=0.7)
        ax.set(title=ground.name, xlabel="a", ylabel="b")
        for optimizer, rate in LEARNING_RATES.items():
            (line,) = ax.plot([], "o-", markevery=[-1], label=f"{optimizer.__name__}, {rate}")
            paths[line] = descend(ground, optimizer, rate)
    fig.legend(handles=ax.lines, loc="outside lower center", ncols=4)

    frames = []
    for step in range(0, STEPS + 1, 2):
        fig.suptitle(f"Seven optimizers and their learning rates (SGD with momentum): step {step}")
        for line, path in paths.items():
            line.set_data(path[: step + 1].T)
        png = BytesIO()
        fig.savefig(png, dpi=90, format="png")
        fig.set_layout_engine(None)  # keep the first frame's layout
        # With one fixed palette and no dithering, the GIF only has to store what moves.
        frames.append(Image.open(png).convert("RGB").convert("P", dither=Image.Dither.NONE))
    first, *rest = frames
    gif = out / "optimizers.gif"
    first.save(gif, save_all=True, append_images=rest, duration=[90] * len(rest) + [2000], loop=0)
    return [plots.save(fig, out / "optimizers.png"), gif]
