"""One image goes forward and backward through a tiny net, and Adam moves one weight.

Every number is small enough to check on paper.
"""

import textwrap
from pathlib import Path

import numpy as np

from pycnn import Adam, Context, Conv, Dense, MaxPool, Net, ReLU, plots

# The top right block of the convolution is all negative, so there the ReLU stops the gradient.
IMAGE = [[1, 0, 0, 1, 3], [0, 3, 0, 0, 0], [0, 1, 3, 1, 0], [2, 0, 1, 0, 0], [0, 0, 0, 1, 2]]
FILTER = [[0.5, -0.3], [-0.2, 0.4]]
DENSE = [[0.2, -0.1, 0.3, 0.1], [-0.1, 0.4, 0.2, -0.2]]
LABEL = 1


@plots.styled()
def main(out: Path) -> list[Path]:
    net = Net((5, 5, 1), [Conv(1, 2), ReLU(), MaxPool(2), Dense(2)], dtype=float)
    conv, relu, pool, dense = net.layers
    w, _, D, _ = (param.value for param in net.params)  # the biases stay at 0
    w.flat[:] = FILTER
    D[:] = DENSE
    x = np.array(IMAGE, float).reshape(1, 5, 5, 1)

    ctx = Context(training=True, rng=np.random.default_rng(0))
    c, conv_backward = conv.forward(x, ctx)
    r, relu_backward = relu.forward(c, ctx)
    q, pool_backward = pool.forward(r, ctx)
    s, dense_backward = dense.forward(q, ctx)
    loss, ds = net.loss.loss(s, np.array([LABEL]))

    dq, (dD, _) = dense_backward(ds)
    dr, _ = pool_backward(dq)
    dc, _ = relu_backward(dr)
    _, (dw, _) = conv_backward(dc)

    stages = {
        "x: the image": x,
        "w: the filter": FILTER,
        "D: the dense weights": DENSE,
        "c: w times each 2x2 patch of x, summed": c,
        "r: max(c, 0)": r,
        "q: the largest of each 2x2 block of r": q,
        "s: the logits, D times q read row by row": s,
        "p: exp(s) / sum(exp(s))": net.outputs(x),
        f"loss: -log p[{LABEL}], as the class is {LABEL}": loss,
        "ds: p, less 1 at the true class": ds,
        "dD: each ds times each q": dD,
        "dq: ds times each column of D": dq,
        "dr: dq, at each block's first largest": dr,
        "dc: dr where c was positive, else 0": dc,
        "dw: each dc times its patch of x, summed": dw,
    }
    lines = []
    fig = plots.figure(10.67, 6, "One step: what is given, the forward pass, and the backward pass")
    for i, (title, numbers) in enumerate(stages.items(), 1):
        a = np.atleast_2d(np.squeeze(numbers)) + 0  # adding 0 turns -0 into 0
        lines += [title, *("".join(map("{:9.4f}".format, row)) for row in a), ""]

        ax = fig.add_subplot(3, 5, i, title=textwrap.fill(title, 25))
        limit = 2.5 * abs(a).max()
        ax.imshow(a, "RdBu_r", vmin=-limit, vmax=limit, aspect=0.6)
        middle = a.shape[1] / 2
        ax.axis((middle - 3, middle + 2, 4.5, -0.5))  # so that all cells have the same size
        ax.axis("off")
        for (row, column), number in np.ndenumerate(a):
            ax.text(column, row, f"{round(number, 2) + 0:g}", ha="center", va="center", size=9)

    adam = Adam(net, batch_size=1, learning_rate=0.1)
    adam.train(x, LABEL)
    before = FILTER[0][0]
    lines += [
        f"Adam's first step (t = 1) for w[0, 0] = {before}, whose gradient g is {dw.flat[0]:.4f}:",
        f"  m = 0.9 * 0 + 0.1 * g = {adam.state('m', 0)[0]:.5f}",
        f"  v = 0.999 * 0 + 0.001 * g^2 = {adam.state('v', 0)[0]:.8f}",
        f"  w[0, 0] = {before} - 0.1 * sqrt(1 - 0.999^t) / (1 - 0.9^t) * m / (sqrt(v) + 1e-7)",
        f"          = {w.flat[0]:.4f}",
        f"Once all have moved, the loss falls from {loss[0]:.4f} to {net.cost(x, LABEL):.4f}.\n",
    ]
    text = "\n".join(lines)
    print(text)
    (out / "step.txt").write_text(text)
    return [out / "step.txt", plots.save(fig, out / "step.png")]
