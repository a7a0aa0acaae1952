"""Overfitting: a large net learns a few examples by heart. With a remedy it learns the digits.

To make the temptation plain, a fifth of the labels that it learns from are wrong.
"""

from pathlib import Path

import numpy as np

import pycnn
from pycnn import Adam, Dense, Dropout, Net, ReLU, plots

EXAMPLES, EPOCHS = 1000, 60
REMEDIES = {"nothing": (0, 0), "L2 decay": (1.5, 0), "dropout": (0, 0.8)}  # (l2_decay, dropout)


@plots.styled()
def main(out: Path) -> list[Path]:
    data, rng = pycnn.datasets.load("mnist").train, np.random.default_rng(0)
    x, y = data.images[:EXAMPLES], data.labels[:EXAMPLES].copy()
    unseen_x, unseen_y = data.images[-2000:], data.labels[-2000:]
    spoiled = rng.permutation(EXAMPLES)[: EXAMPLES // 5]
    y[spoiled] = (y[spoiled] + rng.integers(1, 10, len(spoiled))) % 10

    fig = plots.figure(9, 3.4, f"{EXAMPLES:,} digits, of which a fifth have a wrong label")
    for ax, (name, (l2, p)) in zip(fig.subplots(1, 3, sharey=True), REMEDIES.items(), strict=True):
        net = Net((28, 28, 1), [Dropout(p / 2), Dense(256), ReLU(), Dropout(p), Dense(10)])
        trainer, shuffler = Adam(net, batch_size=50, l2_decay=l2), np.random.default_rng(0)
        seen, unseen = [], []
        for _ in range(EPOCHS):
            order = shuffler.permutation(EXAMPLES)
            trainer.train(x[order], y[order])
            seen.append(100 * np.mean(net.predict(x) == y))
            unseen.append(100 * np.mean(net.predict(unseen_x) == unseen_y))
        print(f"with {name:8}  {seen[-1]:5.1f}% of its own labels, {unseen[-1]:.1f}% of new digits")
        lines = ax.plot(range(1, EPOCHS + 1), np.transpose([seen, unseen]))
        ax.set(title=f"with {name}: {unseen[-1]:.1f}%", xlabel="epoch", ylabel="accuracy (%)")
        ax.label_outer()
        ax.grid()
    fig.legend(lines, ["the training labels", "new digits"], loc="outside lower center", ncols=2)
    return [plots.save(fig, out / "overfit.png")]
