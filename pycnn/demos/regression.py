"""A net learns a curve from noisy points. With ReLU it is made of straight lines; Tanh bends."""

from pathlib import Path

import numpy as np

from pycnn import Adam, Dense, Net, Regression, ReLU, Tanh, plots

STEPS = [20, 200, 3000]  # after which the net's curve is drawn


@plots.styled()
def main(out: Path) -> list[Path]:
    rng = np.random.default_rng(0)
    both = rng.uniform(-5, 5, (2, 60, 1))  # 60 points to train on, and 60 new ones
    x, new_x = both
    y, new_y = rng.normal(both * np.sin(both), 0.3)
    grid = np.linspace(-7, 7, 300)[:, None]

    fig = plots.figure(9, 3.8, "Learning x sin(x): good between the points, lost beyond them")
    for i, bend in enumerate([ReLU(), Tanh()], 1):
        net = Net((1,), [Dense(20), bend, Dense(20), bend, Dense(1)], loss=Regression())
        trainer = Adam(net, batch_size=60, learning_rate=0.01)
        ax = fig.add_subplot(1, 2, i, title=f"with {bend}", xlabel="x", ylabel="y", ylim=(-7, 5))
        ax.plot(x, y, "k.", label="examples")
        ax.plot(grid, grid * np.sin(grid), "k:", label="ground truth")
        for steps in STEPS:
            while trainer.t < steps:
                trainer.train(x, y)
            ax.plot(grid, net.outputs(grid), label=f"step {steps}")
        print(f"with {bend}: loss {net.cost(x, y):.3f}; {net.cost(new_x, new_y):.3f} on new points")
    fig.legend(handles=ax.lines, loc="outside lower center", ncols=5)
    return [plots.save(fig, out / "regression.png")]
