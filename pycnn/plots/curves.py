"""Curves over the course of training."""

import math
from collections.abc import Mapping
from typing import Protocol

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.lines import Line2D

from pycnn.plots.style import COLOURS, Figure, figure, label, legend, line_style, log_scale, styled
from pycnn.support import Array, InputError
from pycnn.training.history import History, main_metric_of


class _Run(Protocol):
    history: History


Curves = History | _Run


@styled()
def loss_curves(runs: Curves | Mapping[str, Curves], *, title: str = "") -> Figure:
    """The loss and the task's headline, in training and in validation, of one run or several."""
    given = runs if isinstance(runs, Mapping) else {"": runs}
    named = {name: _history(run) for name, run in given.items()}
    if len(measures := {main_metric_of(history) for history in named.values()} - {None}) > 1:
        raise InputError(f"these runs have different measures: {' and '.join(map(str, measures))}")
    fig, measure = figure(9, 3.8, title), str(min(measures, default="", key=str))
    losses, *scores = fig.subplots(1, 1 + bool(measure), sharex=True, squeeze=False)[0]
    lines = []
    for i, history in enumerate(named.values()):
        training = line_style(i)
        validation = {"color": training["color"] if len(named) > 1 else COLOURS[1], "marker": "o"}
        validation |= {"markersize": 4 if len(history.curve("val_loss")[0]) <= 30 else 2.5}
        epochs, loss = history.curve("loss")
        faint = 0.3 / len(named)
        lines += losses.plot(epochs, loss, color=training["color"], alpha=faint, linewidth=0.6)
        lines += losses.plot(epochs, smooth(loss), **training)
        lines += losses.plot(*history.curve("val_loss"), linewidth=1, **validation)
        for ax in scores:
            ax.plot(*score_curve(history, f"val_{measure}"), linewidth=1, zorder=3, **validation)
            epochs, score = score_curve(history, measure)  # only accuracy is known in training
            ax.plot(epochs, smooth(score), **training)

    finish_losses(losses, "loss")
    for ax in scores:
        ax.set(xlabel="epoch", ylabel=axis_name(measure))
        ax.grid()
        zoom_past_first_epoch(ax)
    if len(named) == 1:
        legend(fig, lines, ["training, each batch", "training, smoothed", "validation"])
    else:
        keys = [Line2D([], [], color="grey"), Line2D([], [], color="grey", marker="o", ms=4)]
        losses.legend(keys, ["training", "validation"], loc="best")
        legend(fig, lines[1::3], list(named))
    return fig


@styled()
def vitals(history: Curves) -> Figure:
    """Each layer's gradient, and its step against its weights. About 0.001 a step is healthy."""
    history = _history(history)
    columns = history.columns
    layers = [name.removesuffix(".gradient") for name in columns if ".gradient" in name]
    fig = figure(9.6, 4.2, "Is each layer learning? A line that leaves by the floor is at 0")
    few = ListedColormap(COLOURS[: len(layers) or 1])
    shades = few if len(layers) <= len(COLOURS) else colormaps["viridis"].resampled(len(layers))
    by_depth = ScalarMappable(Normalize(-0.5, shades.N - 0.5), shades)
    labels = {"gradient": "gradient's root mean square", "update": "step / weights"}
    for ax, (kind, ylabel) in zip(fig.subplots(1, 2), labels.items(), strict=True):
        for i, layer in enumerate(layers):
            if f"{layer}.{kind}" in columns:  # weights that stay 0 have no update
                ax.plot(*history.curve(f"{layer}.{kind}"), color=shades(i))
        ax.set(xlabel="epoch", ylabel=ylabel)
        ax.grid()
        if any(np.any(np.greater(line.get_ydata(), 0)) for line in ax.lines):
            log_scale(ax.yaxis)
    if layers:
        named = range(0, len(layers), math.ceil(len(layers) / 12))
        key = fig.colorbar(by_depth, ax=fig.axes, pad=0.02)
        key.set_ticks(named, labels=[label(layers[i], 14) for i in named])
        key.ax.invert_yaxis()
    return fig


def score_curve(history: History, column: str) -> tuple[Array, Array]:
    """The curve of a measure, in per cent if it is an accuracy; empty if it was not measured."""
    points = [(row["epoch"], row[column]) for row in history.rows if column in row]
    epochs, values = np.reshape(points, (-1, 2)).T
    return epochs, values * axis_scale(column)


def axis_scale(measure: str) -> int:
    """What a measure is multiplied by in a plot."""
    return 100 if measure.endswith("accuracy") else 1


def axis_name(measure: str) -> str:
    """What a measure is called there."""
    return f"{measure} (%)" if axis_scale(measure) > 1 else measure


def smooth(values: Array) -> Array:
    """A centred moving average, which narrows near the start to follow the first steep fall."""
    i = np.arange(len(values))
    reach = np.minimum(i // 4, max(8, len(values) // 80))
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


def zoom_past_first_epoch(ax: Axes) -> None:
    """Fit a panel of scores to what follows the first steep climb, which would flatten it."""
    points = np.concatenate([np.reshape(line.get_xydata(), (-1, 2)) for line in ax.lines])
    if (values := points[points[:, 0] >= 1, 1]).size and points[:, 0].max() > 1:
        margin = max(abs(values).max() / 200, np.ptp(values) / 10) or 1
        ceiling = 100 + margin / 5 if "%" in ax.get_ylabel() else math.inf
        ax.set_ylim(values.min() - 2 * margin, min(values.max() + margin, ceiling))


def _history(given: Curves) -> History:
    return given if isinstance(given, History) else given.history
