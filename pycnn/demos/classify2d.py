"""A small net separates two classes of points in the plane, and its boundary bends as it learns."""

from pathlib import Path

import numpy as np

from pycnn import Adam, Dense, Net, Tanh, plots


@plots.styled()
def main(out: Path) -> list[Path]:
    rng = np.random.default_rng(0)
    y = np.arange(200) % 2
    t = rng.uniform(0.1, 1, 200)
    shapes = [  # a name, and the radius and the angle of each point
        ("circle", 0.7 * t + 1.3 * y, rng.uniform(0, 2 * np.pi, 200)),
        ("spiral", 2 * t, np.pi * (2.5 * t + y)),
    ]
    a, b = np.mgrid[-2.3:2.3:0.04, -2.3:2.3:0.04]
    everywhere = np.c_[a.ravel(), b.ravel()]

    fig = plots.figure(9, 5.2, "The shade is the predicted class; white is unsure")
    for axes, (name, radius, angle) in zip(fig.subplots(2, 4), shapes, strict=True):
        x = rng.normal(radius * [np.cos(angle), np.sin(angle)], 0.06).T
        net = Net((2,), [Dense(16), Tanh(), Dense(16), Tanh(), Dense(2)])
        trainer = Adam(net, batch_size=200, learning_rate=0.01)
        for ax, steps in zip(axes, [0, 30, 150, 1500], strict=True):
            while trainer.t < steps:
                trainer.train(x, y)
            p = net.outputs(everywhere)[:, 1].reshape(a.shape)
            ax.pcolormesh(a, b, p, cmap="RdBu_r", vmin=-1.3, vmax=2.3)
            ax.plot(*x[y == 0].T, "o", *x[y == 1].T, "^", markersize=3)
            accuracy = np.mean(net.predict(x) == y)
            ax.set(title=f"step {steps}: accuracy {accuracy:.0%}", aspect=1, xticks=[], yticks=[])
        print(f"{name}: accuracy {accuracy:.0%} after {steps} steps")
    return [plots.save(fig, out / "classify2d.png")]
