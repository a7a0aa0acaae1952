"""The real optimizers race over two landscapes, as a net whose only weights are a point (a, b)."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from numpy.typing import NDArray
from PIL import Image

import pycnn
from pycnn import Dense, Loss, Net, Trainer, plots

STEPS = 120
RACERS: dict[type[Trainer], dict[str, Any]] = {
    pycnn.SGD: {"learning_rate": 0.02, "momentum": 0.9},
    pycnn.Nesterov: {"learning_rate": 0.02, "momentum": 0.9},
    pycnn.Adagrad: {"learning_rate": 0.3},
    pycnn.WindowGrad: {"learning_rate": 0.04},
    pycnn.Adadelta: {"learning_rate": 1, "eps": 1e-4},
    pycnn.RMSProp: {"learning_rate": 0.04},
    pycnn.Adam: {"learning_rate": 0.1},
}


@dataclass
class Landscape(Loss):
    """A loss that is the height of the ground under the point."""

    name: str
    height: Callable[[Any, Any], Any]
    slope: Callable[[Any, Any], list[Any]]
    start: tuple[float, float]

    def loss(self, scores: NDArray[Any], y: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
        return self.height(*scores.T), np.stack(self.slope(*scores.T), axis=1)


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


def descend(ground: Landscape, optimizer: type[Trainer]) -> NDArray[Any]:
    """Given an input of 0, a dense layer puts out its biases. They are the point."""
    net = Net((1,), [Dense(2)], loss=ground, dtype=np.float64)
    point = net.params[1].value
    point[:] = ground.start
    trainer, path = optimizer(net, batch_size=1, **RACERS[optimizer]), [point.copy()]
    for _ in range(STEPS):
        trainer.train([0.0], 0)
        path.append(point.copy())
    return np.array(path)


@plots.styled()
def main(out: Path) -> list[Path]:
    fig = plots.figure(9, 4.5)
    a, b = np.meshgrid(np.linspace(-2.8, 1.4, 100), np.linspace(-1.5, 1.5, 100))
    trails = []
    for ax, ground in zip(fig.subplots(1, 2), [RAVINE, SADDLE], strict=True):
        ax.contour(a, b, np.sqrt(ground.height(a, b)), levels=14, colors="0.8", linewidths=0.7)
        ax.set(title=ground.name, xlabel="a", ylabel="b", xlim=(-2.8, 1.4), ylim=(-1.5, 1.5))
        for optimizer, settings in RACERS.items():
            name = optimizer.__name__ + " with momentum" * ("momentum" in settings)
            path, name = descend(ground, optimizer), f"{name}, {settings['learning_rate']}"
            trails.append((ax.plot(*path.T, "o-", markevery=[-1], lw=1.2, label=name)[0], path))
    fig.legend(handles=ax.lines[:], loc="outside lower center", ncols=4)
    title = fig.suptitle(f"Seven optimizers and their learning rates: step {STEPS}")
    picture = plots.save(fig, out / "optimizers.png")

    fig.set_dpi(90)
    canvas, frames = FigureCanvasAgg(fig), []
    for step in range(0, STEPS + 1, 2):
        title.set_text(f"Seven optimizers and their learning rates: step {step}")
        for line, path in trails:
            line.set_data(*path[: step + 1].T)
        pixels, size = canvas.print_to_buffer()  # type: ignore[no-untyped-call]
        frames.append(Image.frombytes("RGBA", size, pixels).convert("RGB"))
        fig.set_layout_engine("none")  # hold the first frame's layout still
    colours, gif = frames[-1].quantize(128), out / "optimizers.gif"
    first, *rest = (frame.quantize(palette=colours, dither=Image.Dither.NONE) for frame in frames)
    first.save(gif, save_all=True, append_images=rest, duration=[90] * len(rest) + [2000], loop=0)
    return [picture, gif]
