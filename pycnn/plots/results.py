"""A net's predictions beside the ground truth. Each task names the figures here that suit it."""

from collections.abc import Callable
from typing import Any

import numpy as np

from pycnn.loops.evaluation import Evaluation, evaluate
from pycnn.net.net import HasNet
from pycnn.plots.images import image_grid, images_over_labels, short_caption
from pycnn.plots.style import (
    SLIDE_WIDTH,
    Figure,
    add_grid,
    add_legend,
    evenly_spaced,
    figure,
    legible,
    styled,
)
from pycnn.support import InputError
from pycnn.tasks import format_metric
from pycnn.tasks.metrics import positives

MAX_NAMES = 26  # a slide has room for no more


def answers(evaluation: Evaluation | HasNet) -> Figure:
    """The figure that suits the task: a confusion matrix, scatter plots, a table, or images."""
    e = _as_evaluation(evaluation)
    return RESULTS[e.task.figures[0]](e)


@styled()
def confusion(evaluation: Evaluation | HasNet) -> Figure:
    """How often each class was taken for each other. The colour shows the share of the row."""
    e = _as_evaluation(evaluation)
    counts = e.confusion
    totals = counts.sum(axis=1)
    correct = counts.diagonal()
    errors = counts.sum(axis=0) + totals - 2 * correct
    kept = np.sort(np.lexsort([-correct, -errors])[:MAX_NAMES])
    title = f"Confusion matrix: accuracy {format_metric('accuracy', e.accuracy, e.interval)}"
    if len(kept) < len(counts):
        title += f" (the {len(kept)} most confused of {len(counts)} classes)"
    counts = counts[np.ix_(kept, kept)]
    shares = counts / totals[kept, None].clip(1)
    names = [legible(e.classes[i]) for i in kept]

    longest = max(map(len, names))
    cell = 0.125 + 0.085 * len(str(counts.max()))  # inches, for the longest count
    side = max(3.5, cell * len(names)) + 0.09 * longest
    fig = figure(side + 2, side + 1.1, title)
    ax = fig.add_subplot(xlabel="predicted class", ylabel="true class")
    ax.imshow(shares**0.5, "Blues", vmin=0, vmax=1)  # the square root lets small shares show
    ax.set_xticks(
        range(len(names)), names, rotation=90 if longest * len(names) > 26 and longest > 2 else 0
    )
    ax.set_yticks(range(len(names)), names)
    for row, column in np.argwhere(counts):
        colour = "white" if shares[row, column] > 0.35 else "black"
        ax.text(column, row, counts[row, column], ha="center", va="center", color=colour, size=9)
    return fig


@styled()
def mistakes(evaluation: Evaluation | HasNet, *, count: int = 24) -> Figure:
    """The worst predictions, and of those the most confident. Some turn out to be wrong labels."""
    e = _as_evaluation(evaluation)
    wrong = e.mistakes()
    panels = [(e.images[i], short_caption(e.captions(i))) for i in wrong[:count]]
    if len(wrong) == len(e.labels):  # as in regression
        return image_grid(panels, f"The worst of {len(wrong):,} predictions")
    return image_grid(
        panels, f"Wrong on {len(wrong):,} of {len(e.labels):,} examples, the worst first"
    )


@styled()
def roc(evaluation: Evaluation | HasNet) -> Figure:
    """The ROC curve of each class or tag against the rest. Of many, the eight commonest."""
    e = _as_evaluation(evaluation)
    if "roc" not in e.task.figures:
        raise InputError(f"ROC curves are for classes and tags, and these labels are {e.task.name}")
    is_true = e.labels > 0  # for tags: (N, tags)
    if e.task.name == "classes":
        is_true = np.equal.outer(e.labels, range(len(e.classes)))
    fig = figure(5, 4.4, "ROC curves")
    ax = fig.add_subplot(xlabel="false positive rate", ylabel="true positive rate (recall)")
    names = []
    for i in np.argsort(-is_true.sum(axis=0), stable=True)[:8]:
        auc = e.by_class[e.classes[i]]["auc"]
        if auc is not None:
            ax.plot(
                *(counts / counts[-1] for counts in positives(e.probabilities[:, i], is_true[:, i]))
            )
            names.append(f"{legible(e.classes[i])}, AUC {format_metric('auc', auc, e.interval)}")
    ax.plot([0, 1], ":", color="grey")
    add_legend(fig, ax.lines, [*names, "chance"])
    return fig


@styled()
def scatter(e: Evaluation) -> Figure:
    """For up to eight columns of numbers, the predictions against the ground truth."""
    names = e.classes[:8]
    columns = min(4, len(names))
    fig = figure(6 + 1.2 * columns, 5, _metrics_title(e))
    for i, ax in enumerate(add_grid(fig, len(names), columns)):
        x = np.atleast_2d(e.labels.T)[i]
        y = np.atleast_2d(e.predicted.T)[i]
        ax.plot(x, y, ".", alpha=0.4)
        ax.axline((x.mean(), x.mean()), slope=1, color="C1", label="exact")
        ax.set(title=legible(names[i], 24), xlabel="ground truth", ylabel="prediction")
        ax.legend(loc="upper left")
    return fig


@styled()
def table(e: Evaluation) -> Figure:
    """The table that `evaluate` prints, for the commonest tags."""
    header, *rows = e.rows()
    rows.sort(key=lambda row: -e.by_class[row[0]]["count"])
    rows = [header, *rows[:MAX_NAMES]]
    cells = [[legible(name, 24), *numbers] for name, *numbers in rows]
    fig = figure(SLIDE_WIDTH, 0.8 + 0.22 * len(cells), _metrics_title(e))
    ax = fig.subplots()
    ax.axis("off")
    ax.table(cells, bbox=ax.viewLim, edges="horizontal").auto_set_font_size(False)
    return fig


@styled()
def side_by_side(e: Evaluation) -> Figure:
    """Six images from the best prediction to the worst, over their ground truth and prediction."""
    some = evenly_spaced(list(e.task.errors(e.predicted, e.labels).argsort()), 6)
    labels = {"ground truth": e.labels[some], "prediction": e.predicted[some]}
    title = f"From best to worst. {_metrics_title(e)}"
    return images_over_labels(e.task, e.classes, title, e.images[some], labels)


@styled()
def intervals(ranking: list[dict[str, Any]]) -> Figure:
    """The test score of each run that `compare_runs` has ranked, within its 95% interval."""
    fig = figure(7.5, 1.2 + 0.4 * len(ranking))
    ax = fig.add_subplot(xlabel=f"test {ranking[0]['metric']}, with its 95% interval")
    for i, row in enumerate(ranking):
        ax.plot(row["interval"] or [np.nan] * 2, [i, i], "|-", row["score"], i, "o", color="C0")
    ax.set_yticks(range(len(ranking)), [legible(row["name"], 40) for row in ranking])
    ax.set_ylim(len(ranking) - 0.5, -0.5)
    return fig


# By the names in `Task.figures`, which are also those of the files that `pycnn show` writes.
RESULTS: dict[str, Callable[[Evaluation], Figure]] = {
    "confusion": confusion,
    "roc": roc,
    "mistakes": mistakes,
    "scatter": scatter,
    "table": table,
    "side_by_side": side_by_side,
}


def _as_evaluation(given: Evaluation | HasNet) -> Evaluation:
    return given if isinstance(given, Evaluation) else evaluate(given)


def _metrics_title(e: Evaluation) -> str:
    name = e.task.main_metric
    baseline = format_metric(name, e.baseline_measures[name], e.interval)
    return f"{e.main_score_line().capitalize()}; baseline: {baseline}"
