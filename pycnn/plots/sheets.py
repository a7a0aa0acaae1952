"""Examples with their classes: the data itself, and what a net makes of it."""

import math
from collections.abc import Sequence

import numpy as np

from pycnn.datasets import Dataset
from pycnn.experiments.evaluation import Evaluation
from pycnn.experiments.prediction import Prediction
from pycnn.plots.style import Figure, figure, label, styled
from pycnn.plots.tiles import show
from pycnn.support.arrays import Array
from pycnn.support.errors import InputError

MAX_CLASSES = 50  # a picture of more has no room for their names


@styled()
def samples(data: Dataset, *, title: str = "") -> Figure:
    """A row of training pictures for each class, beside its name and its count."""
    if data.classes is None or data.shape[2:] not in [(1,), (3,)]:
        raise InputError("only grey or colour pictures with classes can be shown")
    names, (height, width, channels), across = data.classes[:MAX_CLASSES], data.shape, 12
    sheet = np.ones((len(names), height + 2, across, width + 2, channels))
    ticks, rng = [], np.random.default_rng(0)
    for i, name in enumerate(names):
        members = rng.permutation(np.flatnonzero(data.train.labels == i))
        ticks.append(f"{label(name)} ({len(members):,})")
        for j, x in enumerate(data.train.images[members[:across]]):
            sheet[i, 1:-1, j, 1:-1] = x / 255 if x.dtype == np.uint8 else x
    if len(names) < len(data.classes):
        title += f" (the first {len(names)} of {len(data.classes)} classes)"

    row = float(np.clip(0.5 * height / width, 0.2, 1))  # inches
    margin = 0.5 + 0.1 * max(map(len, ticks))
    fig = figure(margin + across * row * width / height, 0.6 + row * len(names), title)
    ax = fig.subplots()
    show(ax, sheet.reshape(len(names) * (height + 2), -1, channels))
    ax.set_axis_on()
    ax.set(xticks=[], frame_on=False)
    ax.set_yticks((np.arange(len(names)) + 0.5) * (height + 2), ticks)
    ax.tick_params(length=0)
    return fig


@styled()
def confusion(evaluation: Evaluation) -> Figure:
    """How often each class was taken for each other. Colour is the share of the row."""
    counts, title = evaluation.confusion, f"Confusion: {evaluation.accuracy:.2%} right"
    errors = counts.sum(axis=0) + counts.sum(axis=1) - 2 * counts.diagonal()
    kept = np.sort(np.argsort(-errors, kind="stable")[:MAX_CLASSES])
    if len(kept) < len(counts):
        title += f" (the {len(kept)} most confused of {len(counts)} classes)"
    shares = (counts / np.maximum(counts.sum(axis=1, keepdims=True), 1))[np.ix_(kept, kept)]
    counts, names = counts[np.ix_(kept, kept)], [label(evaluation.classes[i]) for i in kept]

    longest, cell = max(map(len, names)), max(0.26, 0.09 * len(str(counts.max())) + 0.08)
    side = max(2.5, cell * len(names)) + 0.09 * longest
    fig = figure(side + 1, side + 1.1, title)
    ax = fig.subplots()
    ax.imshow(np.sqrt(shares), cmap="Blues", vmin=0, vmax=1)  # the root lets small shares show
    ax.set(xlabel="predicted class", ylabel="true class")
    ax.set_xticks(range(len(names)), names, rotation=90 if longest > 2 else 0)
    ax.set_yticks(range(len(names)), names)
    for row, column in np.argwhere(counts):
        colour = "white" if shares[row, column] > 0.35 else "black"
        ax.text(column, row, counts[row, column], ha="center", va="center", color=colour, size=8)
    return fig


@styled()
def mistakes(evaluation: Evaluation, *, count: int = 24) -> Figure:
    """The wrong answers that the net was surest of. Some turn out to be wrong labels."""
    e, names = evaluation, [label(name, 13) for name in evaluation.classes]
    wrong = np.flatnonzero(e.predicted != e.labels)
    worst = wrong[np.argsort(-e.confidence[wrong], kind="stable")][:count]
    captions = [
        f"is {names[e.labels[i]]}\nsaid {names[e.predicted[i]]}\n{e.confidence[i]:.0%}"
        for i in worst
    ]
    order = ", the most confident first" if len(wrong) > 1 else ""
    title = f"Wrong on {len(wrong):,} of {len(e.labels):,} examples{order}"
    return _captioned(list(e.images[worst]), captions, title)


@styled()
def predictions(verdicts: Sequence[Prediction], *, count: int = 48) -> Figure:
    """The first pictures of `predict` as the net saw them."""
    pictures: list[Array] = []
    captions = []
    for v in verdicts:
        if v.picture is not None and len(pictures) < count:
            verdict = f"{label(v.label, 13)} ({v.confidence:.0%})" if v.label else v.problem
            pictures.append(v.picture)
            captions.append(f"{label(v.file, 18)}\n{verdict}")
    return _captioned(pictures, captions, "What the net saw")


def _captioned(pictures: list[Array], captions: list[str], title: str) -> Figure:
    columns = min(6, len(pictures))
    rows = math.ceil(len(pictures) / 6)
    fig = figure(max(4.5, 1.45 * columns), 0.5 + 1.45 * rows, title)
    for i, (picture, caption) in enumerate(zip(pictures, captions, strict=True)):
        ax = fig.add_subplot(rows, columns, i + 1)
        show(ax, picture)
        ax.set_title(caption, fontsize=8, pad=2)
    return fig
