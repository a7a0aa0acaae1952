"""One image goes forward and backward through a tiny net, and Adam moves one weight.

Every number is small enough to check on paper.
"""

import textwrap
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pycnn import Adam, Context, Conv, Dense, MaxPool, Net, ReLU, plots

# The top right block of the convolution is all negative, so there the ReLU stops the gradient.
PICTURE = [[1, 0, 0, 1, 3], [0, 3, 0, 0, 0], [0, 1, 3, 1, 0], [2, 0, 1, 0, 0], [0, 0, 0, 1, 2]]
FILTER = [[0.5, -0.3], [-0.2, 0.4]]
DENSE = [[0.2, -0.1, 0.3, 0.1], [-0.1, 0.4, 0.2, -0.2]]
LABEL, LR = 1, 0.1

Stage = tuple[str, str, NDArray[np.float64]]  # a name, how it comes about, and the numbers


def main(out: Path) -> list[Path]:
    net = Net((5, 5, 1), [Conv(1, 2), ReLU(), MaxPool(2), Dense(2)], dtype=np.float64)
    w, _, dense, _ = (param.value for param in net.params)  # the biases stay at 0
    w[0, :, :, 0], dense[...] = FILTER, DENSE
    x = np.array(PICTURE, float).reshape(1, 5, 5, 1)

    ctx = Context(training=True, rng=np.random.default_rng(0))
    c, conv_back = net.layers[0].forward(x, ctx)
    r, relu_back = net.layers[1].forward(c, ctx)
    q, pool_back = net.layers[2].forward(r, ctx)
    s, dense_back = net.layers[3].forward(q, ctx)
    loss, ds = net.loss.loss(s, np.array([LABEL]))

    dq, (ddense, _) = dense_back(ds)
    dr, _ = pool_back(np.asarray(dq))
    dc, _ = relu_back(np.asarray(dr))
    _, (dw, _) = conv_back(np.asarray(dc))

    given = [
        ("x", "the image", x),
        ("w", "the filter", w.copy()),
        ("D", "the dense weights", dense.copy()),
    ]
    forward = [
        ("c", "w times each 2x2 patch of x, summed", c),
        ("r", "max(c, 0)", r),
        ("q", "the largest of each 2x2 block of r", q),
        ("s", "each row of D times q, read row by row", s),
        ("p", "exp(s) / sum(exp(s))", net.loss.outputs(s)),
        ("loss", f"-log p[{LABEL}], as the class is {LABEL}", loss),
    ]
    backward = [
        ("ds", "p, less 1 at the true class", ds),
        ("dD", "each ds times each q", ddense),
        ("dq", "ds times each column of D", dq),
        ("dr", "dq, at each block's first largest", dr),
        ("dc", "dr where c was positive, else 0", dc),
        ("dw", "each dc times its patch of x, summed", dw),
    ]
    stages = [
        (name, how, np.atleast_2d(np.squeeze(np.asarray(a))) + 0.0)
        for name, how, a in given + forward + backward
    ]

    before, g = w.flat[0], dw.flat[0]
    adam = Adam(net, batch_size=1, learning_rate=LR)
    adam.train(x, LABEL)
    m, v = adam.state("m", 0)[0], adam.state("v", 0)[0]
    lines = [f"{name}: {how}\n{_written(a)}\n" for name, how, a in stages] + [
        f"Adam's first step (t = 1) for w[0, 0] = {before}, whose gradient g is {g:.4f}:",
        f"  m = 0.9 * 0 + 0.1 * g = {m:.5f}",
        f"  v = 0.999 * 0 + 0.001 * g^2 = {v:.8f}",
        f"  w[0, 0] = {before} - {LR} * sqrt(1 - 0.999^t) / (1 - 0.9^t) * m / (sqrt(v) + 1e-7)",
        f"          = {w.flat[0]:.4f}",
        f"Once all have moved, the loss falls from {loss[0]:.4f} to {net.cost(x, LABEL):.4f}.\n",
    ]
    print(text := "\n".join(lines))
    (out / "step.txt").write_text(text)
    return [out / "step.txt", draw(stages, out / "step.png")]


def _written(a: NDArray[np.float64]) -> str:
    return "\n".join("".join(f"{number:9.4f}" for number in row) for row in a)


@plots.styled()
def draw(stages: list[Stage], path: Path) -> Path:
    fig = plots.figure(10.67, 6, "One step: what is given, the way forward, and the way back")
    for ax, (name, how, a) in zip(fig.subplots(3, 5).flat, stages, strict=True):
        ax.imshow(a, cmap="RdBu_r", vmin=-2.5 * abs(a).max(), vmax=2.5 * abs(a).max(), aspect=0.6)
        ax.set(xlim=(a.shape[1] / 2 - 3, a.shape[1] / 2 + 2), ylim=(4.5, -0.5))
        ax.set_title(textwrap.fill(f"{name}: {how}", 25))
        ax.set_axis_off()
        for (row, column), number in np.ndenumerate(a):
            ax.text(column, row, f"{round(number, 2) + 0:g}", ha="center", va="center", size=9)
    return plots.save(fig, path)
