"""Sheets of images: any at all, the data with its labels, and what a net saw."""

import math
import textwrap
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.patches import Patch
from numpy.typing import ArrayLike

from pycnn.datasets import Dataset
from pycnn.inference.prediction import Prediction
from pycnn.plots.style import SLIDE, Figure, figure, label, legend, styled
from pycnn.plots.tiles import show_picture
from pycnn.support import Array, InputError
from pycnn.tasks import TASKS, Task

MAX_SAMPLED = 50  # classes: a slide has no room for more names


@styled()
def pictures(*rows: ArrayLike, titles: Sequence[str] | None = None) -> Figure:
    """A row for each batch of grey or colour images, as bytes or from 0 to 1: 16 of each.

    `titles` has one for each row; or, if there is only one row, it may have one for each image.
    """
    batches = [_as_pictures(row)[:16] for row in rows]
    if not batches:
        raise InputError("give one batch of images or more, such as pictures(x, y)")
    titles = [titles] if isinstance(titles, str) else list(() if titles is None else titles)
    by_row, across = len(titles) == len(rows), max(map(len, batches))
    if titles and not by_row and (len(rows) > 1 or len(titles) < across):
        raise InputError(f"expected {len(rows)} titles, one for each row, found {len(titles)}")
    wide = min(2, SLIDE[0] / across)  # inches
    tall = wide * max(min(2, batch.shape[1] / batch.shape[2]) for batch in batches)
    fig = figure(max(3, wide * across), (tall + 0.3 * bool(titles)) * len(rows) + 0.3)
    for r, (batch, axes) in enumerate(
        zip(batches, fig.subplots(len(rows), across, squeeze=False), strict=True)
    ):
        for c, ax in enumerate(axes):
            ax.set_axis_off()
            if c < len(batch):
                show_picture(
                    ax,
                    batch[c],
                    "" if by_row or not titles else label(str(titles[c]), int(12 * wide)),
                )
        if by_row:  # the layout is to leave room above the row, but not beside it
            axes[0].set_title(label(str(titles[r]), 80), loc="left", pad=3)
    return fig


@styled()
def samples(data: Dataset, *, title: str = "") -> Figure:
    """Training images with their labels: in a row for each class, with captions, or masks."""
    data = getattr(data, "data", data)  # of a Run
    if data.shape[2:] not in [(1,), (3,)]:
        raise InputError("only grey or colour images can be shown")
    task, names = TASKS[data.task], data.classes or data.columns or []
    if task.sheet == "by class":
        return _by_class(data, names, title)
    some = data.train.take(np.random.default_rng(0).permutation(len(data.train))[:24])
    if task.sheet == "captioned":
        captions = [wrapped(task.caption(y, names)) for y in some.labels]
        return captioned(list(some.images), captions, title)
    x, y = some.images[:6], some.labels[:6]
    fig = pictures(x, [*map(task.as_image, y, x, [names] * 6)], titles=["pictures", "labels"])
    fig.suptitle(label(title, 100))
    colour_key(fig, task, names)
    return fig


def _by_class(data: Dataset, classes: list[str], title: str) -> Figure:
    names, (height, width, channels) = classes[:MAX_SAMPLED], data.shape
    if len(names) < len(classes):
        title += f" (the first {len(names)} of {len(classes)} classes)"
    blocks = np.array_split(np.arange(len(names)), math.ceil(len(names) / 13))  # side by side
    rows, rng = len(blocks[0]), np.random.default_rng(0)
    tall = min(1, 5.4 / rows, height / width)  # inches, for a row
    room = SLIDE[0] / len(blocks) - 0.8 - 0.12 * max(len(label(name, 14)) for name in names)
    across = int(np.clip(room / (tall * width / height), 1, 16))

    fig = figure(SLIDE[0], 0.6 + tall * rows, title)
    for ax, block in zip(fig.subplots(1, len(blocks), squeeze=False)[0], blocks, strict=True):
        sheet, ticks = np.ones((rows, height + 2, across, width + 2, channels)), []
        for row, i in enumerate(block):
            members = rng.permutation(np.flatnonzero(data.train.labels == i))
            ticks.append(f"{label(names[i], 14)} ({len(members):,})")
            for j, x in enumerate(data.train.images[members[:across]]):
                sheet[row, 1:-1, j, 1:-1] = x / 255 if x.dtype == np.uint8 else x
        show_picture(ax, sheet.reshape(rows * (height + 2), -1, channels))
        ax.set_axis_on()
        ax.set(xticks=[], frame_on=False)
        ax.set_yticks((np.arange(len(block)) + 0.5) * (height + 2), ticks)
        ax.tick_params(length=0)
    return fig


@styled()
def predictions(verdicts: Sequence[Prediction], *, count: int = 48) -> Figure:
    """The first images of `predict` as the net saw them."""
    pictures: list[Array] = []
    captions = []
    for v in verdicts:
        if v.picture is not None and len(pictures) < count:
            sureness = f" {v.confidence:.0%}" if v.confidence else ""
            verdict = v.problem or label(v.label or "", 14) + sureness
            pictures.append(v.picture)
            captions.append(f"{label(Path(v.file).name, 15)}\n{verdict}")
    return captioned(pictures, captions, "What the net saw")


def captioned(pictures: list[Array], captions: list[str], title: str) -> Figure:
    """Rows of eight images, each under its caption."""
    columns, rows = min(8, len(pictures)), math.ceil(len(pictures) / 8)
    tall = max((min(1.3, 1.3 * len(x) / x.shape[1]) for x in pictures), default=0)
    tall += 0.16 * max((text.count("\n") + 1 for text in captions), default=0) + 0.1
    fig = figure(max(6, 1.33 * columns), 0.5 + tall * rows, title)
    for i, (picture, caption) in enumerate(zip(pictures, captions, strict=True)):
        ax = fig.add_subplot(rows, columns, i + 1)
        show_picture(ax, picture)
        ax.set_title(caption, fontsize=8, pad=2)
    return fig


def wrapped(text: str) -> str:
    """A label in lines that fit over a small image. Tags are broken apart where they can be."""
    return textwrap.fill(label(text, 44).replace("|", ", "), 19)


def colour_key(fig: Figure, task: Task, names: list[str]) -> None:
    """Say which colour stands for which class, if the task has such colours."""
    if colours := getattr(task, "colours", None):
        legend(fig, [Patch(color=rgb / 255) for rgb in colours(names)[:40]], names[:40])


def _as_pictures(row: ArrayLike) -> Array:
    """(N, H, W, C), from one image or a batch, with or without the axis of the channels."""
    x = np.asarray(row)
    x = x[None] if x.ndim == 2 or (x.ndim == 3 and x.shape[2] in (1, 3, 4)) else x
    x = x[..., None] if x.ndim == 3 else x
    if x.ndim != 4 or x.shape[3] not in (1, 3, 4) or not x.size:
        raise InputError(f"expected images, (N, H, W) or (N, H, W, 1 or 3), found {np.shape(row)}")
    is_mask = x.dtype.kind == "b" or (x.dtype.kind in "iu" and x.shape[3] == 1 and x.max() < 32)
    return x / max(1, x.max()) if is_mask else x / 255 if x.dtype.kind in "iu" else x
