"""Asking a trained net about new pictures."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from pycnn.datasets.formats import table
from pycnn.datasets.reading import Progress, Reading
from pycnn.losses import Softmax
from pycnn.net import Net
from pycnn.support.arrays import Array, Shape
from pycnn.support.errors import InputError
from pycnn.support.files import PathLike


@dataclass(frozen=True, eq=False)
class Prediction:
    """The verdict on one picture. Without a `label`, `problem` says why there is none."""

    file: str  # for a table, FILE:ROW
    label: str | None = None
    confidence: float | None = None
    picture: Array | None = field(default=None, repr=False)  # what the net saw
    problem: str | None = None  # "blank", or why the file could not be read


def predict(
    net: Net,
    files: PathLike | Iterable[PathLike],
    *,
    prepare: bool = True,
    progress: Progress | None = None,
) -> list[Prediction]:
    """Classify picture files, the pictures in folders, and the rows of tables.

    If the net learned from MNIST's digits, each picture is first redrawn as they are, unless
    `prepare` is false.
    """
    paths = [Path(files)] if isinstance(files, str | Path) else [Path(file) for file in files]  # type: ignore[union-attr]
    preparation = net.preparation if prepare else "resize"
    reading = Reading(preparation=preparation, progress=progress or Reading.progress)
    found = [item for path in paths for item in _gather(path, picture_shape(net), reading)]

    usable = [i for i, item in enumerate(found) if item.problem is None]
    if usable:
        names, seen = class_names(net), np.array([found[i].picture for i in usable])
        for i, p in zip(usable, probabilities(net, seen), strict=True):
            found[i] = Prediction(
                found[i].file, names[p.argmax()], float(p.max()), found[i].picture
            )
    return found


def probabilities(net: Net, x: Array) -> Array:
    """The softmax of the scores. Under another loss than Softmax it is only a rough guide."""
    return Softmax().outputs(net.scores(x))


def class_names(net: Net) -> list[str]:
    """The net's classes; their numbers if it was trained by hand."""
    return net.classes or [str(i) for i in range(math.prod(net.shapes[-1]))]


def picture_shape(net: Net) -> Shape:
    """The net's input shape, if that is a grey or colour picture's."""
    if net.input_shape[2:] not in [(1,), (3,)]:
        raise InputError(f"this net takes examples of shape {net.input_shape}, not pictures")
    return net.input_shape


def _gather(path: Path, shape: Shape, reading: Reading) -> Iterator[Prediction]:
    from pycnn.datasets import pictures

    if not path.exists():
        raise InputError(f"there is no file or folder {path}")
    sources: dict[str, Path | Array]
    if table.is_table(path):
        rows = table.read_table(path, reading)[0]
        sources = {f"{path}:{i + 1}": row for i, row in enumerate(rows)}
    else:
        sources = {str(file): file for file in (pictures.find(path) if path.is_dir() else [path])}
    if not sources:
        raise InputError(f"{path} holds no pictures")

    for i, (name, source) in enumerate(sources.items()):
        reading.progress("preparing pictures", i / len(sources))
        try:
            seen = pictures.prepare(source, shape, reading.preparation)
        except InputError as error:
            yield Prediction(name, problem=str(error))
            continue
        blank = reading.preparation == "digit" and not seen.any()
        yield Prediction(name, picture=seen, problem="blank" if blank else None)
