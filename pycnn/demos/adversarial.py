"""Backpropagation can improve the image instead of the weights, or make it worse.

The fast gradient sign method (Goodfellow, Shlens and Szegedy, 2015) moves every pixel by the same
small epsilon, in the direction that raises the loss. Random signs of that size do next to nothing.
"""

from pathlib import Path

import numpy as np

import pycnn
from pycnn import Adam, Dense, Net, plots, schedules

EXAMPLES, SHOWN, EPSILON = 20_000, 6, 0.15
EPSILONS = [0, 0.05, 0.1, 0.15, 0.2, 0.25]


@plots.styled()
def main(out: Path) -> list[Path]:
    data = pycnn.datasets.load("mnist").limit(EXAMPLES)
    net = Net(data.shape, [*pycnn.presets.get("lenet"), Dense(10)])
    pycnn.fit(Adam(net, batch_size=64, learning_rate=schedules.linear(0.005)), data, epochs=1)

    x, y = data.test.images[:500] / 255, data.test.labels[:500]
    uphill = np.sign(net.input_gradient(x, y))
    random = np.random.default_rng(0).choice([-1, 1], x.shape)

    fig = plots.figure(
        10.67, 4.9, "A small change, aimed by the gradient, fools the net on many digits"
    )
    grid = fig.add_gridspec(3, SHOWN + 1, width_ratios=[1] * SHOWN + [3.6])
    chart = fig.add_subplot(grid[:, SHOWN])
    for name, signs in {"random signs": random, "the gradient's signs": uphill}.items():
        right = [np.mean(net.predict((x + e * signs).clip(0, 1)) == y) for e in EPSILONS]
        chart.plot(EPSILONS, 100 * np.array(right), "o-", label=name)
        print(f"with {name} at epsilon {EPSILON}: {right[EPSILONS.index(EPSILON)]:.1%} right")
    chart.set(xlabel="epsilon, where white is 1", ylabel="accuracy (%)", ylim=(0, 100))
    chart.grid()
    chart.legend(loc="lower left")

    changed = (x + EPSILON * uphill).clip(0, 1)
    fooled = np.flatnonzero((net.predict(x) == y) & (net.predict(changed) != y))[:SHOWN]
    rows = {"digit": x, "gradient's signs": (uphill + 1) / 2, f"moved by {EPSILON}": changed}
    for row, (name, pictures) in enumerate(rows.items()):
        for i, p in enumerate(net.outputs(pictures[fooled])):
            ax = fig.add_subplot(grid[row, i], xticks=[], yticks=[], ylabel=name * (i == 0))
            ax.imshow(pictures[fooled[i]], "gray", vmin=0, vmax=1)
            ax.set_title(f"{p.argmax()} ({p.max():.0%})" * (row != 1))
    return [plots.save(fig, out / "adversarial.png")]
