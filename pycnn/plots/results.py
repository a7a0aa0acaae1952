"""A net's predictions beside the ground truth. Each task names the figures here that suit it."""

from collections.abc import Callable

import numpy as np

from pycnn.loops.evaluation import Evaluation, evaluate
from pycnn.net.net import HasNet
from pycnn.plots.images import image_grid, images_over_labels, with_confidence, wrapped
from pycnn.plots.style import Figure, add_grid, evenly_spaced, figure, legible, styled
from pycnn.tasks import TASKS, spell

MAX_NAMES = 26  # a slide has room for no more


def answers(evaluation: Evaluation | HasNet) -> Figure:
    """The figure that suits the task: a confusion matrix, scatter plots, a table, or images."""
    e = _as_evaluation(evaluation)
    return RESULTS[TASKS[e.task].figures[0]](e)


@styled()
def confusion(evaluation: Evaluation | HasNet) -> Figure:
    """How often each class was taken for each other. The colour shows the share of the row."""
    e = _as_evaluation(evaluation)
    counts = e.confusion
    totals = counts.sum(axis=1)
    correct = counts.diagonal()
    errors = counts.sum(axis=0) + totals - 2 * correct
    kept = np.sort(np.lexsort([-correct, -errors])[:MAX_NAMES])
    title = f"Confusion matrix: accuracy {e.accuracy:.2%}"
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
    ax.set_xticks(range(len(names)), names, rotation=90 if longest > 2 else 0)
    ax.set_yticks(range(len(names)), names)
    for row, column in np.argwhere(counts):
        colour = "white" if shares[row, column] > 0.35 else "black"
        ax.text(column, row, counts[row, column], ha="center", va="center", color=colour, size=9)
    return fig


@styled()
def mistakes(evaluation: Evaluation | HasNet, *, count: int = 24) -> Figure:
    """The worst predictions, and of those the most confident. Some turn out to be wrong labels."""
    e = _as_evaluation(evaluation)
    task = TASKS[e.task]
    errors = task.errors(e.predicted, e.labels)
    wrong = np.count_nonzero(errors)
    panels = []
    for i in np.lexsort([-e.confidence, -errors])[: min(count, wrong)]:
        label = task.caption(e.labels[i], e.classes) or "nothing"
        predicted = task.caption(e.predicted[i], e.classes) or "nothing"
        if e.confidence.min() < 1:
            predicted = with_confidence(predicted, e.confidence[i])
        lines = [wrapped(f"label: {label}"), wrapped(f"predicted: {predicted}")]
        if e.files:  # the file's folder and name
            lines.insert(0, legible("/".join(e.files[i].split("/")[-2:]), 20))
        panels.append((e.images[i], "\n".join(lines)))
    if errors.all():  # as in regression
        return image_grid(panels, f"The worst of {len(errors):,} predictions")
    return image_grid(panels, f"Wrong on {wrong:,} of {len(errors):,} examples, the worst first")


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
    header, *rows, total = TASKS[e.task].table(e.predicted, e.labels, e.classes)
    commonest = np.argsort(-e.labels.sum(axis=0), stable=True)[:MAX_NAMES]
    rows = [header, *(rows[i] for i in commonest), total]
    cells = [[legible(name, 24), *numbers] for name, *numbers in rows]
    fig = figure(6.5, 0.8 + 0.22 * len(cells), _metrics_title(e))
    ax = fig.subplots()
    ax.axis("off")
    ax.table(cells, bbox=ax.viewLim, edges="horizontal").auto_set_font_size(False)
    return fig


@styled()
def side_by_side(e: Evaluation) -> Figure:
    """Six images from the best prediction to the worst, over their ground truth and prediction."""
    task = TASKS[e.task]
    some = evenly_spaced(list(task.errors(e.predicted, e.labels).argsort()), 6)
    labels = {"ground truth": e.labels[some], "prediction": e.predicted[some]}
    title = f"From best to worst. {_metrics_title(e)}"
    return images_over_labels(task, e.classes, title, e.images[some], labels)


# By the names in `Task.figures`, which are also those of the files that `pycnn show` writes.
RESULTS: dict[str, Callable[[Evaluation], Figure]] = {
    "confusion": confusion,
    "mistakes": mistakes,
    "scatter": scatter,
    "table": table,
    "side_by_side": side_by_side,
}


def _as_evaluation(given: Evaluation | HasNet) -> Evaluation:
    return given if isinstance(given, Evaluation) else evaluate(given)


def _metrics_title(e: Evaluation) -> str:
    split = "Training" if e.is_training_score else "Test"
    return f"{split} {spell(e.measures)}; baseline: {spell(e.baseline_measures)}"
