"""A small net separates two kinds of point in the plane, and its boundary bends as it learns."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pycnn import Adam, Dense, Net, Tanh, plots

POINTS, MOMENTS = 200, [0, 30, 150, 1500]


def point_sets() -> tuple[dict[str, NDArray[Any]], NDArray[Any]]:
    rng = np.random.default_rng(0)
    kind, t = np.arange(POINTS) % 2, rng.uniform(0.1, 1, POINTS)

    def polar(radius: NDArray[Any], angle: NDArray[Any]) -> NDArray[Any]:
        exact = np.stack([radius * np.cos(angle), radius * np.sin(angle)], axis=1)
        return rng.normal(exact, scale=0.06)

    circle = polar(0.7 * t + 1.3 * kind, rng.uniform(0, 2 * np.pi, POINTS))
    return {"circle": circle, "spiral": polar(2 * t, np.pi * (2.5 * t + kind))}, kind


@plots.styled()
def main(out: Path) -> list[Path]:
    sets, kind = point_sets()
    a, b = np.meshgrid(*[np.linspace(-2.3, 2.3, 120)] * 2)
    fig = plots.figure(9, 5.2, "The shade is the class that the net expects; white is unsure")
    for axes, (name, points) in zip(fig.subplots(2, len(MOMENTS)), sets.items(), strict=True):
        net = Net((2,), [Dense(16), Tanh(), Dense(16), Tanh(), Dense(2)])
        trainer = Adam(net, batch_size=POINTS, learning_rate=0.01)
        for ax, moment in zip(axes, MOMENTS, strict=True):
            while trainer.t < moment:
                trainer.train(points, kind)
            p = net.outputs(np.stack([a.ravel(), b.ravel()], axis=1))[:, 1].reshape(a.shape)
            ax.pcolormesh(a, b, p, cmap="RdBu_r", vmin=-1.3, vmax=2.3, rasterized=True)
            ax.plot(*points[kind == 0].T, "o", *points[kind == 1].T, "^", markersize=3)
            right = np.mean(net.predict(points) == kind)
            ax.set(title=f"step {moment}: {right:.0%} right", aspect=1, xticks=[], yticks=[])
        print(f"{name}: {right:.0%} right after {trainer.t} steps")
    return [plots.save(fig, out / "classify2d.png")]
