"""A net's answers beside the truth. Each task names those of these figures that suit it."""

import math
from collections.abc import Callable
from pathlib import PurePosixPath

import numpy as np

from pycnn.inference.evaluation import Evaluation, evaluate
from pycnn.net.holders import HasNet
from pycnn.plots.sheets import captioned, colour_key, pictures, wrapped
from pycnn.plots.style import COLOURS, Figure, figure, label, styled
from pycnn.tasks import TASKS, spell

MAX_NAMES = 26  # a slide has room for no more


@styled()
def answers(evaluation: Evaluation | HasNet) -> Figure:
    """The figure that suits the task: confusion, guesses against truth, tags' scores, or masks."""
    scored = _scored(evaluation)
    return RESULTS[TASKS[scored.task].figures[0]](scored)


@styled()
def confusion(evaluation: Evaluation | HasNet) -> Figure:
    """How often each class was taken for each other. Colour is the share of the row."""
    evaluation = _scored(evaluation)
    counts, title = evaluation.confusion, f"Confusion: {evaluation.accuracy:.2%} right"
    errors = counts.sum(axis=0) + counts.sum(axis=1) - 2 * counts.diagonal()
    kept = np.sort(np.lexsort([-counts.diagonal(), -errors])[:MAX_NAMES])
    if len(kept) < len(counts):
        title += f" (the {len(kept)} most confused of {len(counts)} classes)"
    shares = (counts / np.maximum(counts.sum(axis=1, keepdims=True), 1))[np.ix_(kept, kept)]
    counts, names = counts[np.ix_(kept, kept)], [label(evaluation.classes[i], 14) for i in kept]

    longest, cell = max(map(len, names)), max(0.21, 0.1 * len(str(counts.max())) + 0.08)
    side = max(3.5, cell * len(names)) + 0.09 * longest
    fig = figure(side + 2, side + 1.1, title)
    ax = fig.subplots()
    ax.imshow(np.sqrt(shares), cmap="Blues", vmin=0, vmax=1)  # the root lets small shares show
    ax.set(xlabel="predicted class", ylabel="true class")
    ax.set_xticks(range(len(names)), names, rotation=90 if longest > 2 else 0)
    ax.set_yticks(range(len(names)), names)
    for row, column in np.argwhere(counts):
        colour = "white" if shares[row, column] > 0.35 else "black"
        ax.text(column, row, counts[row, column], ha="center", va="center", color=colour, size=9)
    return fig


@styled()
def mistakes(evaluation: Evaluation | HasNet, *, count: int = 24) -> Figure:
    """The worst answers, and of those the surest. Some turn out to be wrong labels."""
    e = _scored(evaluation)
    task, captions = TASKS[e.task], []
    errors = task.errors(e.predicted, e.labels)
    worst = np.lexsort([-e.confidence, -errors])[: min(count, np.count_nonzero(errors))]
    for i in worst:
        truth, said = (task.caption(y[i], e.classes) or "nothing" for y in (e.labels, e.predicted))
        sureness = f" {e.confidence[i]:.0%}" * bool(e.confidence.min() < 1)
        file = f"{label('/'.join(PurePosixPath(e.files[i]).parts[-2:]), 20)}\n" if e.files else ""
        captions.append(file + wrapped(f"is {truth}") + "\n" + wrapped(f"said {said}{sureness}"))
    title = f"Wrong on {np.count_nonzero(errors):,} of {len(errors):,} examples, the worst first"
    title = f"The worst of {len(errors):,} answers" if errors.all() else title  # as numbers all are
    return captioned(list(e.images[worst]), captions, title)


@styled()
def guesses(e: Evaluation) -> Figure:
    """For up to eight columns of numbers, the net's answers against the truth."""
    said, truth = (y.reshape(len(y), -1).T[:8] for y in (e.predicted, e.labels))
    columns, rows = min(4, len(truth)), math.ceil(len(truth) / 4)
    fig = figure(max(7.5, 2.7 * columns), 4.5 + 1.5 * (rows - 1), _title(e))
    for i, (name, x, y) in enumerate(zip(e.classes, truth, said, strict=False)):
        ax = fig.add_subplot(rows, columns, i + 1)
        ax.scatter(x, y, s=8, alpha=0.4, linewidths=0)
        ax.axline((x.mean(), x.mean()), slope=1, color=COLOURS[1], linewidth=1, label="exact")
        ax.set(title=label(name), xlabel="truth", ylabel="the net's answer")
        ax.legend(loc="upper left")
    return fig


@styled()
def table(e: Evaluation) -> Figure:
    """The table of `evaluate`, for the commonest names."""
    header, *rows, total = TASKS[e.task].table(e.predicted, e.labels, e.classes)
    kept = np.argsort(-e.labels.sum(axis=0), kind="stable")[:MAX_NAMES]
    cells = [[label(cell) for cell in row] for row in (header, *(rows[i] for i in kept), total)]
    fig = figure(6.5, 0.8 + 0.22 * len(cells), _title(e))
    (ax := fig.subplots()).set_axis_off()
    ax.table(cells, bbox=ax.viewLim, edges="horizontal").auto_set_font_size(False)
    return fig


@styled()
def side_by_side(e: Evaluation) -> Figure:
    """Six examples from the best answer to the worst, each with its truth and that answer."""
    task = TASKS[e.task]
    order = np.argsort(task.errors(e.predicted, e.labels), kind="stable")
    some = order[np.unique(np.linspace(0, len(order) - 1, 6).astype(int))]
    rows = [
        [task.as_image(y[i], e.images[i], e.classes) for i in some] for y in (e.labels, e.predicted)
    ]
    fig = pictures(e.images[some], *rows, titles=["picture", "truth", "the net's answer"])
    fig.suptitle(f"From best to worst. {_title(e)}")
    colour_key(fig, task, e.classes)
    return fig


RESULTS: dict[str, Callable[[Evaluation], Figure]] = {
    plot.__name__: plot for plot in (confusion, mistakes, guesses, table, side_by_side)
}


def _scored(given: Evaluation | HasNet) -> Evaluation:
    return given if isinstance(given, Evaluation) else evaluate(given)


def _title(e: Evaluation) -> str:
    split = "Training" if e.is_training_score else "Test"
    return f"{split} {spell(e.measures)}; baseline: {spell(e.baseline_measures)}"
