"""From labelled picture files to a data set. Each is decoded straight into its place."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

from pycnn.datasets import pictures
from pycnn.datasets.dataset import Dataset, Part
from pycnn.datasets.pixels import white_for
from pycnn.datasets.reading import Reading, require_modest
from pycnn.support.arrays import Array, Shape
from pycnn.support.errors import InputError

LARGEST_KEPT, SHRUNK = 64, (32, 32)  # pictures with a longer side shrink, unless a size is given


def decode(source: Path, parts: list[dict[Path, str]], reading: Reading) -> Dataset:
    """Every picture that can be read and is within the limit, in one shape."""
    paths = [path for part in parts for path in part]
    if reading.size and not reading.limit:  # no need to open every file to see that it is too much
        require_modest(f"{source}, at this --size,", (len(paths), *reading.size))
    shape = _common_shape(paths, reading)
    while True:  # a file that proves broken changes the split, and then we start again
        plan, broken = _plan(source, parts, reading), len(reading.skipped)
        require_modest(f"{source}, at this --size,", (len(plan.train) + len(plan.test), *shape))
        chosen = [[paths[i] for i in part.images[:, 0]] for part in (plan.train, plan.test)]
        images = [_decoded(files, shape, reading) for files in chosen]
        if len(reading.skipped) == broken:
            break
        images.clear()
        for path in sorted(set(paths).difference(*chosen)):  # so that once more is enough
            _decoded([path], shape, reading)

    grey = (np.array_equal(x[..., 1:], x[..., :-1]) for part in images for x in part)
    if not reading.channels and all(grey):  # grey that was saved as RGB
        images = [np.ascontiguousarray(x[..., :1]) for x in images]
    train, test = Part(images[0], plan.train.labels), Part(images[1], plan.test.labels)
    return replace(plan, train=train, test=test)


def _plan(source: Path, parts: list[dict[Path, str]], reading: Reading) -> Dataset:
    """The data set, split and limited, with each file's number standing in for its picture."""
    arrays, start = [], 0
    for part in parts:
        readable = np.array([str(path) not in reading.skipped for path in part])
        if not readable.any():
            path = next(iter(part))
            raise InputError(
                f"{source} has a part with no readable picture; "
                f"{path} is {reading.skipped[str(path)]}"
            )
        arrays += [start + np.argwhere(readable), np.array([*part.values()])[readable]]
        start += len(part)
    plan = Dataset.from_arrays(*arrays)
    return plan if reading.limit is None else plan.limit(reading.limit)


def _common_shape(paths: list[Path], reading: Reading) -> Shape:
    """Also settles what is white, for TIFF files that do not say."""
    shapes, brightest = Counter[Shape](), 0.0
    for i, path in enumerate(paths):
        reading.progress("measuring pictures", i / len(paths))
        try:
            shape, bright = pictures.measure(path)
            shapes[shape] += 1
            brightest = max(brightest, bright)
        except InputError as error:
            reading.skipped[str(path)] = str(error)
    if brightest > 1:
        reading.pixel_max = white_for(brightest, reading.pixel_max)
        reading.notes.append(f"in TIFF files of over 8 bits, {reading.pixel_max:,} is white")
    usual = max(shapes, key=shapes.__getitem__, default=SHRUNK)[:2]
    size = reading.size or (usual if max(usual) <= LARGEST_KEPT else SHRUNK)
    if not reading.size and any(shape[:2] != size for shape in shapes):
        reading.notes.append(f"pictures are resized to {size[0]} x {size[1]}; --size changes that")
    return *size, reading.channels or max((shape[2] for shape in shapes), default=1)


def _decoded(paths: list[Path], shape: Shape, reading: Reading) -> Array:
    images = np.empty((len(paths), *shape), np.uint8)
    for i, path in enumerate(paths):
        reading.progress("reading pictures", i / len(paths))
        try:
            images[i] = pictures.prepare(path, shape, reading.preparation, reading.pixel_max)
        except InputError as error:
            reading.skipped[str(path)] = str(error)
    return images
