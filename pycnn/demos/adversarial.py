"""Backpropagation can improve the image instead of the weights, or make it worse.

The fast gradient sign method (Goodfellow, Shlens and Szegedy, 2015) moves every pixel by the same
small epsilon, in the direction that raises the loss. Random signs of that size do next to nothing.
"""

from pathlib import Path

import numpy as np

from pycnn import plots, train

EXAMPLES = 20_000
EPSILONS = [0, 0.05, 0.1, 0.15, 0.2, 0.25]


@plots.styled()
def main(out: Path) -> list[Path]:
    run = train("mnist", net="lenet", limit=EXAMPLES, epochs=1, progress=False)
    net = run.net
    x = run.data.test.images[:500] / 255
    y = run.data.test.labels[:500]
    uphill = np.sign(net.input_gradient(x, y))
    random = np.random.default_rng(0).choice([-1, 1], x.shape)

    fig = plots.figure(10.67, 4.9, "A small change, aimed by the gradient, fools the net")
    chart = fig.add_subplot(3, 9, (7, 27))  # the last three columns of a grid of 3 x 9
    for name, signs in ("random signs", random), ("the gradient's signs", uphill):
        accuracy = [100 * np.mean(net.predict((x + e * signs).clip(0, 1)) == y) for e in EPSILONS]
        chart.plot(EPSILONS, accuracy, "o-", label=name)
        print(f"with {name} at epsilon 0.15: accuracy {accuracy[EPSILONS.index(0.15)]:.1f}%")
    chart.set(xlabel="epsilon, where white is 1", ylabel="accuracy (%)", ylim=(0, 100))
    chart.grid()
    chart.legend()

    # A row for each stage of the attack, of six digits that it fools.
    changed = (x + 0.15 * uphill).clip(0, 1)
    is_fooled = (net.predict(x) == y) & (net.predict(changed) != y)
    rows = {"digit": x, "gradient's signs": (uphill + 1) / 2, "moved by 0.15": changed}
    for row, (name, images) in enumerate(rows.items()):
        for column, image in enumerate(images[is_fooled][:6]):
            ax = fig.add_subplot(3, 9, 9 * row + column + 1, xticks=[], yticks=[], ylabel=name)
            ax.label_outer()
            ax.imshow(image, "gray", vmin=0, vmax=1)
            if row != 1:  # the signs are no digit, and get no prediction
                p = net.outputs(image)
                ax.set_title(f"{p.argmax()} ({p.max():.0%})")
    return [plots.save(fig, out / "adversarial.png")]
