"""Curves of training: of one run or several, of each layer, and of a comparison's candidates."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Protocol

import numpy as np
from matplotlib import colormaps, ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis

from pycnn.loops.history import History, main_metric_of
from pycnn.plots.style import COLOURS, Figure, add_legend, evenly_spaced, figure, styled
from pycnn.support import Array, InputError

if TYPE_CHECKING:
    from pycnn.runs.comparison import Comparison


class HasHistory(Protocol):
    """A Run."""

    history: History


Training = History | HasHistory


@styled()
def loss_curves(runs: Training | Mapping[str, Training], *, title: str = "") -> Figure:
    """The loss and the task's main metric, in training and in validation, of one run or several."""
    named = runs if isinstance(runs, Mapping) else {"": runs}
    histories = list(map(_as_history, named.values()))
    metrics = set(filter(None, map(main_metric_of, histories)))  # none before the first validation
    if len(metrics) > 1:
        raise InputError(f"these runs have different metrics: {' and '.join(sorted(metrics))}")

    fig = figure(9, 3.8, title)
    ax = fig.add_subplot(1, 1 + len(metrics), 1)
    draw_curves(ax, histories, "loss")
    if metrics:
        draw_curves(fig.add_subplot(1, 2, 2, sharex=ax), histories, metrics.pop())

    for i, history in enumerate(histories):  # drawn last, so that they do not widen the scale
        ax.plot(*history.curve("loss"), "-", color=f"C{i}", alpha=0.3 / len(histories), lw=0.6)
    if len(histories) == 1:
        add_legend(fig, ax.lines, ["training, smoothed", "validation", "training, each batch"])
    else:  # each run is named by its training line
        add_legend(fig, ax.lines[: 2 * len(histories) : 2], list(named))
        key = ax.plot([], [], "-", [], [], "o-", color="grey")
        ax.legend(key, ["training", "validation"], loc="best")
    return fig


def each_curve(history: History) -> Iterator[tuple[str, Figure]]:
    """The two panels of `loss_curves` as figures of their own, which fit a narrow page."""
    for column in filter(None, ["loss", main_metric_of(history)]):
        with styled():
            fig = figure(5, 3.4)
            ax = fig.subplots()
            draw_curves(ax, [history], column)
            first = 0 if column in history.columns else 1  # most metrics are only validated
            add_legend(fig, ax.lines[first:], ["training", "validation"][first:])
        yield column, fig


def draw_curves(ax: Axes, histories: list[History], column: str) -> None:
    """Draw two lines for each history: the column in training, smoothed, and in validation."""
    for i, history in enumerate(histories):
        epochs, values = _curve(history, column)  # of the metrics, only accuracy is known here
        ax.plot(epochs, smooth(values))
        colour = f"C{i}" if len(histories) > 1 else "C1"  # matplotlib's names for COLOURS
        ax.plot(*_curve(history, f"val_{column}"), "o-", color=colour, ms=3.5, lw=1, zorder=3)
    _label_axes(ax, column)
    ax.set_xlim(left=0)
    if column != "loss":
        _zoom_past_first_epoch(ax)


@styled()
def vitals(history: Training) -> Figure:
    """Each layer's gradient and update sizes. An update of about 0.001 of the weights is good."""
    history = _as_history(history)
    layers = [name.removesuffix(".gradient") for name in history.columns if ".gradient" in name]
    fig = figure(9.6, 4.2, "Gradient and update sizes. A line that drops off the bottom is at zero")
    ylabels = {"gradient": "gradient's root mean square", "update": "update / weights"}
    for i, kind in enumerate(ylabels, 1):
        ax = fig.add_subplot(1, 2, i)
        if len(layers) > len(COLOURS):  # a deep net's layers are shaded by their depth
            ax.set_prop_cycle(color=colormaps["viridis"](np.linspace(0, 1, len(layers))))
        for layer in layers:
            ax.plot(*_curve(history, f"{layer}.{kind}"))
        _label_axes(ax, ylabels[kind])
        _log_scale(ax.yaxis)
    if layers:
        add_legend(fig, evenly_spaced(ax.lines, 12), evenly_spaced(layers, 12))
    return fig


@styled()
def race(comparison: "Comparison", *, title: str = "") -> Figure:
    """Each candidate's mean over the seeds, in a band from its worst seed to its best."""
    metric = comparison.task.main_metric
    fig = figure(9, 3.8, title)
    left, right = fig.subplots(1, 2, sharex=True)
    names = []
    for candidate in comparison.candidates:
        if candidate.diverged:  # its curves would squash all the others, so they are left empty
            names.append(f"{candidate.name} (diverged)")
            left.plot([], "x")
            right.plot([])
        else:
            names.append(candidate.name)
            _draw_band(left, candidate.histories, "loss", marker="")
            _draw_band(right, candidate.histories, f"val_{metric}", marker=".")
    _label_axes(left, "training loss")
    _label_axes(right, f"validation {metric}")
    add_legend(fig, left.lines, names)
    return fig


def _draw_band(ax: Axes, histories: list[History], column: str, marker: str) -> None:
    """The mean of a column over the histories, in a band from its least value to its greatest."""
    curves = []
    for history in histories:
        epochs, values = history.curve(column)
        curves.append(smooth(values) if column == "loss" else values)
    (line,) = ax.plot(epochs, np.mean(curves, 0), marker=marker)
    ax.fill_between(epochs, np.min(curves, 0), np.max(curves, 0), fc=line.get_color(), alpha=0.15)


@styled()
def rates(comparison: "Comparison", *, title: str = "") -> Figure:
    """The final validation metric against the learning rate. A cross marks divergence.

    The error bars show the standard deviation over the seeds.
    """
    metric = comparison.task.main_metric
    rows = sorted(comparison.ranking(), key=lambda row: row["learning_rate"])
    curves = defaultdict(list)
    for row in rows:
        name = f"{row['net']}, {row['trainer']}"
        curves[name].append([row["learning_rate"], row[f"val_{metric}"], row["spread"]])

    fig = figure(7.5, 3.8, title)
    ax = fig.subplots()
    names = sorted(curves)
    for i, name in enumerate(names):
        rate, mean, deviation = np.array(curves[name], float).T  # a diverged run's None becomes NaN
        ax.errorbar(rate, mean, deviation, marker=".")
        for x in rate[np.isnan(mean)]:  # just above the x axis, in a row for each curve
            ax.plot(x, 0.03 * (i + 1), "x", color=f"C{i}", transform=ax.get_xaxis_transform())
    _label_axes(ax, f"validation {metric} ± standard deviation", "learning rate")
    _log_scale(ax.xaxis)
    if any(row["diverged"] for row in rows):
        ax.errorbar([], [], fmt="kx")  # only for the legend
        names.append("diverged")
    add_legend(fig, ax.containers, names)
    return fig


def smooth(values: Array) -> Array:
    """A centred moving average, which narrows near the start to follow the first steep fall."""
    i = np.arange(len(values))
    reach = np.minimum(i // 4, max(8, len(values) // 80))
    start = i - reach
    end = np.minimum(i + reach + 1, len(values))
    sums = np.cumsum([0, *values])
    return np.asarray((sums[end] - sums[start]) / (end - start))


def _as_history(given: Training) -> History:
    return given if isinstance(given, History) else given.history


def _curve(history: History, column: str) -> Array:
    """The epochs and the values of a column. Both are empty if the history lacks the column."""
    points = [(row["epoch"], row[column]) for row in history.rows if column in row]
    return np.reshape(points, (-1, 2)).T


def _label_axes(ax: Axes, ylabel: str, xlabel: str = "epoch") -> None:
    """Finish a panel that has its lines. A loss gets a log scale, and an accuracy percentages."""
    ax.set(xlabel=xlabel, ylabel=ylabel)
    ax.grid(True)
    if "loss" in ylabel:
        _log_scale(ax.yaxis)
    if "accuracy" in ylabel:
        ax.yaxis.set_major_formatter(ticker.PercentFormatter(1))


def _log_scale(axis: Axis) -> None:
    """Make an axis logarithmic and say so, if it has any positive data."""
    low = axis.get_minpos() / 1.5
    high = axis.get_data_interval()[1] * 1.5
    if high > 0:
        name = axis.axis_name  # type: ignore[attr-defined]  # "x" or "y"
        axis.axes.set(**{f"{name}lim": (low, high), f"{name}scale": "log"})
        axis.set_label_text(f"{axis.get_label_text()} (log scale)")
        subs = [1] if high > 2000 * low else [1, 2, 5]  # for ticks such as 0.01, 0.02, 0.05, 0.1
        locator = ticker.LogLocator(subs=subs) if high > 5 * low else ticker.AutoLocator()
        axis.set_major_locator(locator)
        axis.set_major_formatter("{x:g}")
        axis.axes.minorticks_off()


def _zoom_past_first_epoch(ax: Axes) -> None:
    """Fit a metric's scale to what follows the first epoch, whose steep climb would flatten it."""
    epochs, values = np.vstack([line.get_xydata() for line in ax.lines]).T
    if any(epochs > 1):
        values = values[epochs >= 1]
        margin = max(abs(values).max() / 200, np.ptp(values) / 10) or 1
        top = values.max() + margin
        if ax.get_ylabel() == "accuracy":
            top = min(top, 1 + margin / 5)  # so that no tick is above 100%
        ax.set_ylim(values.min() - 2 * margin, top)
