"""The images of a comparison."""

import numpy as np

from pycnn.plots.curves import axis_name, axis_scale, finish_losses, smooth
from pycnn.plots.style import Figure, figure, legend, line_style, log_scale, styled
from pycnn.support import Array
from pycnn.tasks import TASKS
from pycnn.training.history import History
from pycnn.training.ranking import Comparison


@styled()
def race(comparison: Comparison, *, title: str = "") -> Figure:
    """Each candidate's mean over the seeds, in a band from its worst seed to its best."""
    fig = figure(9, 3.8, title)
    measure = TASKS[comparison.candidates[0].task].main_metric
    losses, scores = fig.subplots(1, 2, sharex=True)
    lines, names = [], []
    for i, candidate in enumerate(comparison.candidates):
        style = line_style(i)
        names.append(candidate.name + " (diverged)" * bool(candidate.diverged))
        if candidate.diverged:  # its curve would squash all the others
            lines += losses.plot([], [], color=style["color"], marker="x", linestyle="")
            continue
        for ax, column in ((losses, "loss"), (scores, f"val_{measure}")):
            epochs, values = _over_seeds(candidate.histories, column)
            ax.plot(epochs, values.mean(axis=0), marker="o" if ax is scores else "", ms=3, **style)
            band = values.min(axis=0), values.max(axis=0)
            ax.fill_between(epochs, *band, color=style["color"], alpha=0.15, linewidth=0)
        lines.append(losses.lines[-1])
    finish_losses(losses, "training loss")
    scores.set(xlabel="epoch", ylabel=f"validation {axis_name(measure)}")
    scores.grid()
    legend(fig, lines, names)
    return fig


@styled()
def rates(comparison: Comparison, *, title: str = "") -> Figure:
    """The final validation score against the learning rate. A cross marks divergence."""
    fig = figure(7.5, 3.8, title)
    ax, measure = fig.subplots(), TASKS[comparison.candidates[0].task].main_metric
    groups: dict[str, list[tuple[float, float, float]]] = {}
    several_nets = len({candidate.net for candidate in comparison.candidates}) > 1
    for row in sorted(comparison.ranking(), key=lambda row: (row["trainer"], row["net"])):
        score = np.nan if row["diverged"] else row[f"val_{measure}"]
        name = f"{row['net']}, {row['trainer']}" if several_nets else row["trainer"]
        groups.setdefault(name, []).append((row["learning_rate"], score, row["spread"] or 0))

    lines = []
    for i, points in enumerate(groups.values()):
        rate, score, spread = np.array(sorted(points)).T
        score, spread = score * axis_scale(measure), spread * axis_scale(measure)
        bars = ax.errorbar(rate, score, spread, marker="o", ms=4, **line_style(i))
        lines.append(bars.lines[0])
        lost, floor = rate[np.isnan(score)], ax.get_xaxis_transform()
        ax.plot(lost, 0 * lost + 0.03 * (i + 1), "x", color=lines[-1].get_color(), transform=floor)
    ax.set(xlabel="learning rate", ylabel=f"validation {axis_name(measure)}")
    ax.grid()
    if tried := [
        candidate.learning_rate for candidate in comparison.candidates if candidate.learning_rate
    ]:
        ax.set_xlim(min(tried) / 1.5, max(tried) * 1.5)
        log_scale(ax.xaxis, "x")
    crosses = ax.plot([], [], "kx") if any(e.diverged for e in comparison.candidates) else []
    legend(fig, lines + crosses, [*groups, *["diverged"] * len(crosses)])
    return fig


def _over_seeds(histories: list[History], column: str) -> tuple[Array, Array]:
    epochs = histories[0].curve(column)[0]
    curves = [history.curve(column)[1] for history in histories]
    return epochs, np.array(
        [smooth(c) if column == "loss" else axis_scale(column) * c for c in curves]
    )
