"""Overfitting: a large net learns a few examples by heart. With a remedy it learns the digits.

To make the temptation plain, a fifth of the labels that it is trained on are wrong.
"""

from pathlib import Path

import numpy as np

from pycnn import Adam, Dense, Dropout, Net, ReLU, datasets, plots

EPOCHS = 60
REMEDIES = [("nothing", 0, 0), ("L2 decay", 1.5, 0), ("dropout", 0, 0.8)]  # name, l2_decay, dropout


@plots.styled()
def main(out: Path) -> list[Path]:
    data = datasets.load("mnist").train
    x = data.images[:1000]
    y = data.labels[:1000].copy()
    rng = np.random.default_rng(0)
    y[:200] = (y[:200] + rng.integers(1, 10, 200)) % 10  # any digit but the right one
    splits = [(x, y), (data.images[-2000:], data.labels[-2000:])]  # trained on, and held out

    fig = plots.figure(9, 3.4, "1,000 digits, of which a fifth have a wrong label")
    for ax, (name, l2, p) in zip(fig.subplots(1, 3, sharey=True), REMEDIES, strict=True):
        net = Net((28, 28, 1), [Dropout(p / 2), Dense(256), ReLU(), Dropout(p), Dense(10)])
        trainer = Adam(net, batch_size=50, l2_decay=l2)
        curves = []
        for epoch in range(EPOCHS):
            order = np.random.default_rng(epoch).permutation(1000)  # the same for each remedy
            trainer.train(x[order], y[order])
            curves.append([100 * np.mean(net.predict(a) == labels) for a, labels in splits])
        training, held_out = curves[-1]
        print(f"with {name:8}  {training:5.1f}% in training, {held_out:.1f}% on new digits")
        ax.plot(range(1, EPOCHS + 1), curves)
        ax.set(title=f"with {name}: {held_out:.1f}%", xlabel="epoch", ylabel="accuracy (%)")
        ax.label_outer()
        ax.grid()
    fig.legend(["the training labels", "new digits"], loc="outside lower center", ncols=2)
    return [plots.save(fig, out / "overfit.png")]
