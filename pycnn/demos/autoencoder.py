"""A net learns to copy digits through a bottleneck of two numbers, and so draws a map of them.

It never sees a label.
"""

from pathlib import Path

import numpy as np
from matplotlib import colormaps

from pycnn import (
    Adam,
    Dense,
    Net,
    PerPixel,
    Regression,
    ReLU,
    Reshape,
    Sigmoid,
    datasets,
    plots,
    schedules,
)

EPOCHS = 5


@plots.styled()
def main(out: Path) -> list[Path]:
    data = datasets.load("mnist")
    encoder = [Dense(128), ReLU(), Dense(64), ReLU(), Dense(2)]
    decoder = [Dense(64), ReLU(), Dense(128), ReLU(), Dense(784), Sigmoid(), Reshape(data.shape)]
    net = Net(data.shape, encoder + decoder, loss=PerPixel(Regression()))
    trainer = Adam(net, batch_size=100, learning_rate=schedules.linear(0.003))
    x = data.train.images  # which come in a random order
    for epoch in range(EPOCHS):
        trainer.progress = epoch / EPOCHS  # for the schedule
        result = trainer.train(x, x)  # the target is the input
        print(f"epoch {epoch + 1}/{EPOCHS}: loss {result.loss:.4f} for each pixel")

    fig = plots.figure(9, 4.6, "An autoencoder with a bottleneck of two numbers")
    left, right = fig.subplots(1, 2)
    x = data.test.images[:700]
    pairs = np.hstack([x / 255, net.outputs(x)])[:32]  # each digit above its reconstruction
    left.imshow(np.block([list(row) for row in pairs.reshape(4, 8, 56, 28)]), "gray")
    left.set_title("new digits, each above its reconstruction")
    left.axis("off")

    codes = net.activations(x)["dense3"]  # the encoder's last layer
    for code, digit in zip(codes, data.test.labels, strict=False):
        right.text(*code, digit, color=colormaps["tab10"](digit), size=9, clip_on=True)
    xlim, ylim = np.percentile(codes, [1, 99], axis=0).T
    right.set(
        title="where each digit falls",
        xlabel="first number",
        ylabel="second number",
        xlim=xlim,
        ylim=ylim,
    )
    return [plots.save(fig, out / "autoencoder.png")]
