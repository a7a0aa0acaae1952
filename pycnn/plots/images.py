"""Grids of images: any at all, samples of the data with their labels, and what a net saw."""

import math
import textwrap
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from numpy.typing import ArrayLike

from pycnn.datasets import Dataset
from pycnn.loops.prediction import Prediction
from pycnn.plots.style import SLIDE_WIDTH, Figure, add_grid, add_legend, figure, legible, styled
from pycnn.support import Array, InputError
from pycnn.tasks import TASKS, Task
from pycnn.tasks.segmentation import Masks, class_colours

Panel = tuple[Array, str]  # an image, and its caption


@styled()
def pictures(*rows: ArrayLike, titles: Sequence[str] | None = None) -> Figure:
    """A row for each batch of grey or colour images, as bytes or from 0 to 1: 16 of each.

    `titles` has one for each row; or, if there is only one row, it may have one for each image.
    """
    if not rows:
        raise InputError("give one batch of images or more, such as pictures(x, y)")
    batches = [_as_batch(row)[:16] for row in rows]
    captions = np.array([] if titles is None else titles, str, ndmin=1).tolist()
    if len(captions) in (0, len(rows)):
        return _titled_rows(batches, captions, "")
    count = len(batches[0])
    if len(rows) > 1 or len(captions) < count:
        raise InputError(f"expected {len(rows)} titles, one for each row, found {len(captions)}")
    length = min(24, 128 // count)  # as many characters as fit over an image
    panels = [(image, legible(captions[i], length)) for i, image in enumerate(batches[0])]
    return image_grid(panels, "", count)


@styled()
def samples(data: Dataset, *, title: str = "") -> Figure:
    """Training images with their labels: grouped by class, under captions, or over their masks."""
    data = getattr(data, "data", data)  # of a Run
    if data.shape[2:] not in [(1,), (3,)]:
        raise InputError("only grey or colour images can be shown")
    task = TASKS[data.task]
    names = data.classes or data.columns or []
    if data.task == "classes":
        return _mosaic_of_each_class(data, names, title)
    some = data.train.take(np.random.default_rng(0).permutation(len(data.train))[:24])
    if task.is_per_pixel:
        return images_over_labels(task, names, title, some.images[:6], {"label": some.labels})
    captions = [wrapped(task.caption(label, names)) for label in some.labels]
    return image_grid(list(zip(some.images, captions, strict=True)), title)


@styled()
def predictions(found: Sequence[Prediction], *, count: int = 48) -> Figure:
    """The first images of `predict` as the net saw them."""
    panels = []
    for item in found:
        if item.picture is not None:
            result = item.problem or with_confidence(legible(item.label or ""), item.confidence)
            panels.append((item.picture, f"{legible(Path(item.file).name, 15)}\n{result}"))
    return image_grid(panels[:count], "What the net saw")


def images_over_labels(
    task: Task, names: list[str], title: str, images: Array, labels: dict[str, Array]
) -> Figure:
    """A row of images, and under it a titled row for each batch of masks or of target images."""
    rows = [images]
    for batch in labels.values():
        rows.append(np.array([task.as_image(batch[i], x, names) for i, x in enumerate(images)]))
    fig = _titled_rows(rows, ["image", *labels], title)
    if isinstance(task, Masks):
        add_legend(fig, [Patch(color=rgb / 255) for rgb in class_colours(names)[:40]], names[:40])
    return fig


def _titled_rows(rows: list[Array], titles: list[str], title: str) -> Figure:
    """A row for each batch of images. If there are `titles`, each stands at the left of its row."""
    columns = max(map(len, rows))
    panels = []
    for row in rows:
        panels += [(image, "") for image in row]
        panels += [(np.zeros((1, 1, 4)), "")] * (columns - len(row))  # transparent, to fill the row
    fig = image_grid(panels, title, columns)
    for ax, row_title in zip(fig.axes[::columns], titles, strict=False):
        ax.set_title(legible(row_title, 80), loc="left")
    return fig


def _mosaic_of_each_class(data: Dataset, classes: list[str], title: str) -> Figure:
    """Random training images of each class, under the class's name and its number of images."""
    if len(classes) > 50:  # a slide has no room for more
        title += f" (the first 50 of {len(classes)} classes)"
    side = 4 if len(classes) <= 18 else 2  # of a mosaic, in images
    panels = []
    for i, name in enumerate(classes[:50]):
        members = np.random.default_rng(i).permutation(np.flatnonzero(data.train.labels == i))
        images = data.train.images[members[: side * side]]
        panels.append((mosaic(images, side), f"{legible(name)}\n({len(members):,})"))
    return image_grid(panels, title, math.ceil(math.sqrt(2 * len(panels))))


def image_grid(panels: list[Panel], title: str, columns: int = 8) -> Figure:
    """A figure of captioned images in rows."""
    columns = min(columns, len(panels)) or 1
    width = min(2.5, SLIDE_WIDTH / columns)  # of an image, in inches
    height = 0.0
    for image, caption in panels:
        aspect = min(1, len(image) / image.shape[1])
        height = max(height, width * aspect + 0.16 * caption.count("\n") + 0.2)
    fig = figure(max(7, width * columns), 0.5 + height * math.ceil(len(panels) / columns), title)
    for ax, panel in zip(add_grid(fig, len(panels), columns), panels, strict=True):
        draw_image(ax, *panel)
        ax.set_anchor("N")  # so that the layout leaves the captions enough room
        if columns > 5:
            ax.title.set_fontsize(8)
    return fig


def draw_image(ax: Axes, image: Array, caption: str = "") -> None:
    """Draw a grey or colour image, of bytes or from 0 to 1, with no axes around it.

    It replaces any image that is there, as the windows need for each new frame.
    """
    for old in ax.images:
        old.remove()
    ax.axis("off")
    ax.set_title(caption, pad=3)
    ax.imshow(as_bytes(image), "gray", vmin=0, vmax=255)


def mosaic(tiles: Array, columns: int) -> Array:
    """Join (N, H, W, C) tiles into one image, in rows of `columns` on a grey ground."""
    rows = math.ceil(len(tiles) / columns) or 1
    zoom = max(1, 24 // max(tiles.shape[1:3]))  # so that the lines between small tiles are thin
    tiles = as_bytes(tiles).repeat(zoom, axis=1).repeat(zoom, axis=2)
    unused = rows * columns - len(tiles)
    cells = np.pad(tiles, [(0, unused), (1, 1), (1, 1), (0, 0)], constant_values=190)
    return np.vstack([np.hstack(list(row)) for row in np.split(cells, rows)])


def as_bytes(image: Array) -> Array:
    """The image from 0 to 255, if it is from 0 to 1."""
    return image if image.dtype == np.uint8 else np.rint(255 * image.clip(0, 1)).astype(np.uint8)


def with_confidence(name: str, confidence: float | None) -> str:
    """A prediction as text, such as "cat (93%)". Only a class has a confidence."""
    return f"{name} ({confidence:.0%})" if confidence else name


def short_caption(lines: list[str]) -> str:
    """A file's folder and name, and any further lines, made to fit over a small image."""
    file, *others = lines
    return "\n".join([legible("/".join(file.split("/")[-2:]), 20), *map(wrapped, others)])


def wrapped(text: str) -> str:
    """A label in lines that fit over a small image. Tags are broken apart where they can be."""
    return textwrap.fill(legible(text, 50).replace("|", ", "), 19)


def _as_batch(row: ArrayLike) -> Array:
    """(N, H, W, C) from 0 to 1, given one image or a batch, with or without a channel axis."""
    x = np.asarray(row)
    if x.ndim == 2:
        x = x[..., None]
    if x.ndim == 3:
        x = x[None] if x.shape[2] in (1, 3, 4) else x[..., None]
    if x.shape[3:] not in [(1,), (3,), (4,)] or not x.size:
        raise InputError(f"expected images, (N, H, W) or (N, H, W, 1 or 3), found {np.shape(row)}")
    if x.dtype.kind not in "iu":
        return x
    is_mask = x.shape[3] == 1 and x.max() < 32  # class numbers, which would look black
    white = max(1, x.max()) if is_mask else 255
    return np.asarray(x / white)
