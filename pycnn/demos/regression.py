"""A net learns a curve from noisy points. With ReLU it is made of straight pieces; Tanh bends."""

from pathlib import Path

import numpy as np

from pycnn import Adam, Dense, Net, Regression, ReLU, Tanh, plots

POINTS, MOMENTS = 60, [20, 200, 3000]


@plots.styled()
def main(out: Path) -> list[Path]:
    rng = np.random.default_rng(0)
    x, new_x = rng.uniform(-5, 5, (2, POINTS, 1))
    y, new_y = (a * np.sin(a) + rng.normal(scale=0.3, size=a.shape) for a in (x, new_x))
    everywhere = np.linspace(-7, 7, 300)[:, None]

    fig = plots.figure(9, 3.8, "Learning x sin(x): good between the points, lost beyond them")
    for ax, bend in zip(fig.subplots(1, 2, sharey=True), [ReLU(), Tanh()], strict=True):
        net = Net((1,), [Dense(20), bend, Dense(20), bend, Dense(1)], loss=Regression())
        trainer = Adam(net, batch_size=POINTS, learning_rate=0.01)
        ax.plot(x, y, "k.", label="examples")
        ax.plot(everywhere, everywhere * np.sin(everywhere), ":", color="grey", label="the truth")
        for moment in MOMENTS:
            while trainer.t < moment:
                trainer.train(x, y)
            ax.plot(everywhere, net.outputs(everywhere), label=f"step {moment}")
        ax.set(title=f"with {bend}", xlabel="x", ylabel="y", ylim=(-7, 5))
        print(f"with {bend}: loss {net.cost(x, y):.3f}; {net.cost(new_x, new_y):.3f} on new points")
    fig.legend(handles=ax.lines[:], loc="outside lower center", ncols=5)
    return [plots.save(fig, out / "regression.png")]
