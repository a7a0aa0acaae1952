"""Curves over the course of training."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from pycnn.experiments.history import History
from pycnn.plots.style import COLOURS, Figure, figure, legend, line_style, log_scale, styled
from pycnn.support.arrays import Array


@styled()
def loss_curves(runs: History | Mapping[str, History], *, title: str = "") -> Figure:
    """Training and validation loss, and validation accuracy, of one run or several by name."""
    named = {"": runs} if isinstance(runs, History) else runs
    fig = figure(9, 3.6, title)
    has_accuracy = any(history.last("val_accuracy") is not None for history in named.values())
    losses, *accuracies = fig.subplots(1, 1 + has_accuracy, sharex=True, squeeze=False)[0]
    lines = []
    for i, history in enumerate(named.values()):
        training = line_style(i)
        validation = {"color": training["color"] if len(named) > 1 else COLOURS[1], "marker": "o"}
        validation |= {"markersize": 4 if len(history.curve("val_loss")[0]) <= 30 else 2}
        epochs, loss = history.curve("loss")
        faint = 0.3 / len(named)
        lines += losses.plot(epochs, loss, color=training["color"], alpha=faint, linewidth=0.6)
        lines += losses.plot(epochs, smooth(loss), **training)
        lines += losses.plot(*history.curve("val_loss"), linewidth=1, **validation)
        for ax in accuracies:
            epochs, accuracy = history.curve("val_accuracy")
            ax.plot(epochs, 100 * accuracy, linestyle=training["linestyle"], **validation)

    finish_losses(losses, "loss")
    for ax in accuracies:
        ax.set(xlabel="epoch", ylabel="validation accuracy (%)")
        ax.grid()
    if len(named) == 1:
        legend(fig, lines, ["training, each batch", "training, smoothed", "validation"])
    else:
        keys = [Line2D([], [], color="grey"), Line2D([], [], color="grey", marker="o", ms=4)]
        losses.legend(keys, ["training", "validation"], loc="best")
        legend(fig, lines[1::3], list(named))
    return fig


@styled()
def vitals(history: History) -> Figure:
    """Each layer's gradient, and its step against its weights. About 0.001 a step is healthy."""
    layers = [name.removesuffix(".gradient") for name in history.columns if ".gradient" in name]
    fig = figure(9, 3.6, "Is each layer learning? A line that leaves by the floor is at 0")
    labels = {"gradient": "gradient (root mean square)", "update": "size of step / size of weights"}
    for ax, (kind, ylabel) in zip(fig.subplots(1, 2), labels.items(), strict=True):
        curves = [history.curve(f"{layer}.{kind}") for layer in layers]
        lines = [ax.plot(*curve, **line_style(i))[0] for i, curve in enumerate(curves)]
        ax.set(xlabel="epoch", ylabel=ylabel)
        ax.grid()
        if any((y > 0).any() for _, y in curves):
            log_scale(ax.yaxis)
    if layers:
        legend(fig, lines, layers)
    return fig


def smooth(values: Array) -> Array:
    """A centred moving average, which narrows near the start to follow the first steep fall."""
    i = np.arange(len(values))
    reach = np.minimum(i // 4, max(2, len(values) // 80))
    low, high = i - reach, np.minimum(i + reach + 1, len(values))
    sums = np.concatenate([[0], np.cumsum(values)])
    return np.asarray((sums[high] - sums[low]) / (high - low))


def finish_losses(ax: Axes, ylabel: str) -> None:
    """Label a panel of losses. The scale is logarithmic, down to the lowest line but the faint."""
    ax.set(xlabel="epoch", ylabel=ylabel)
    ax.set_xlim(left=0)
    ax.grid()
    values = np.concatenate([line.get_ydata() for line in ax.lines if line.get_alpha() is None])
    if (values := values[values > 0]).size:
        ax.set_ylim(values.min() / 1.5, values.max() * 1.5)
        log_scale(ax.yaxis)
