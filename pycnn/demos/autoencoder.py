"""A net learns to copy digits through a waist of two numbers, and so draws a map of them.

It never sees a label.
"""

from pathlib import Path

import numpy as np
from matplotlib import colormaps

import pycnn
from pycnn import Adam, Dense, Net, Regression, ReLU, Sigmoid, plots, schedules

EPOCHS, BATCH = 5, 100


@plots.styled()
def main(out: Path) -> list[Path]:
    data, rng = pycnn.datasets.load("mnist"), np.random.default_rng(0)
    encoder = [Dense(128), ReLU(), Dense(64), ReLU(), Dense(2)]
    decoder = [Dense(64), ReLU(), Dense(128), ReLU(), Dense(784), Sigmoid()]
    net = Net((28, 28, 1), encoder + decoder, loss=Regression())
    trainer = Adam(net, batch_size=BATCH, learning_rate=schedules.linear(0.003))
    for epoch in range(EPOCHS):
        batches = rng.permutation(len(data.train)).reshape(-1, BATCH)
        losses = []
        for i, batch in enumerate(batches):
            trainer.progress = (epoch + i / len(batches)) / EPOCHS
            x = data.train.images[batch]
            losses.append(trainer.train(x, x.reshape(BATCH, -1) / 255).loss)
        print(f"epoch {epoch + 1}/{EPOCHS}: loss {np.mean(losses):.2f}")

    x, labels = data.test.images[:700], data.test.labels[:700]

    fig = plots.figure(9, 4.6, "An autoencoder with a waist of two numbers")
    copies, atlas = fig.subplots(1, 2)
    pairs = np.stack([x[:32] / 255, net.outputs(x[:32]).reshape(-1, 28, 28, 1)])
    copies.imshow(pairs.reshape(2, 4, 8, 28, 28).transpose(1, 0, 3, 2, 4).reshape(224, 224), "gray")
    copies.set(title="new digits, each above its copy", xticks=[], yticks=[])
    places = net.activations(x)["dense3"]  # the encoder's last layer
    for (a, b), digit in zip(places, labels, strict=True):
        colour = colormaps["tab10"](digit)
        atlas.text(a, b, str(digit), color=colour, size=9, clip_on=True, in_layout=False)
    low, high = np.percentile(places, [1, 99], axis=0)
    atlas.set(title="where each digit falls", xlim=(low[0], high[0]), ylim=(low[1], high[1]))
    atlas.set(xlabel="first number", ylabel="second number")
    return [plots.save(fig, out / "autoencoder.png")]
