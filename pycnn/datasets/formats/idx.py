"""IDX, the format of MNIST: two zero bytes, a type, the number of axes, their lengths, the data."""

import math
import re
from collections import defaultdict

import numpy as np

from pycnn.datasets import catalog, download
from pycnn.datasets.dataset import Part
from pycnn.datasets.formats import foreign
from pycnn.datasets.pixels import as_bytes
from pycnn.datasets.reading import LoadContext, require_modest
from pycnn.datasets.tree import AnyFile, File
from pycnn.support import Array, InputError, open_maybe_gzipped
from pycnn.tasks import Names

NAME = re.compile(
    r"(?i)(.*?)(train|t10k|test)[-_.](images|labels)[-_.]idx\d[-_.](?:ubyte|int)(?:\.gz)?"
)


def read(
    beside: list[File], reading: LoadContext, chosen: str = ""
) -> tuple[dict[str, Part], Names]:
    """The set among a folder's files, or the one to which the file with a `chosen` name belongs."""
    files = defaultdict[str, dict[str, File]](dict)  # by set, then as "train images" and so on
    for file in beside:
        if match := NAME.fullmatch(file.name.lower().replace("t10k", "test")):
            files[match[1]].setdefault(f"{match[2]} {match[3]}", file)
    name, *others = [NAME.sub(r"\1", chosen.lower())] if chosen else files
    if others:
        raise InputError(f"{file.folder} holds several IDX sets; name a file of the one you want")

    images: dict[str, Array] = {}
    labels = []
    for split in ("train", "test"):
        x_file = files[name].get(f"{split} images")
        y_file = files[name].get(f"{split} labels")
        if x_file and y_file:
            foreign.refuse([y_file])  # such as QMNIST's
            x = images[split] = read_array(x_file, sum(map(np.size, images.values())))
            y = read_array(y_file)
            if x.ndim < 3 or y.shape != x.shape[:1]:
                raise InputError(
                    f"the counts of images and labels differ: {x_file} has shape {x.shape}, "
                    f"{y_file} {y.shape}"
                )
            labels.append(y)
        elif x_file or y_file:
            raise InputError(f"{x_file or y_file} has no {'labels' if x_file else 'images'} file")
    scaled = as_bytes([*images.values()], reading)

    classes = None
    if name.startswith("emnist"):
        reading.notes.append("EMNIST stores its images transposed; they are turned upright")
        scaled = [x.swapaxes(1, 2).copy() for x in scaled]
    if name.startswith("emnist-letters"):
        reading.notes.append("EMNIST's labels 1 to 26 are read as the letters a to z")
        labels = [y - 1 for y in labels]
        classes = list("abcdefghijklmnopqrstuvwxyz")
    # IDX files have no class names, but Fashion-MNIST is known by its test labels' checksum.
    elif y_file and download.is_genuine(y_file, catalog.FASHION, "t10k-labels-idx1-ubyte.gz"):
        classes = catalog.FASHION.classes
    return dict(zip(images, map(Part, scaled, labels), strict=True)), classes


def read_array(path: AnyFile, beside: int = 0) -> Array:
    """One file's array, if it is within the limit `beside` so many bytes of other files."""
    with open_maybe_gzipped(path) as file:
        start = file.read(4)
        if not re.fullmatch(rb"\0\0\x08[\1-\4]", start):
            raise InputError(f"{path} is not an IDX file of bytes: it starts with {start!r}")
        shape = [int.from_bytes(file.read(4)) for _ in range(start[3])]
        size = math.prod(shape)
        require_modest(path, (size + beside,))
        data = bytearray(file.read(size + 1))
    if len(data) != size or not size:
        raise InputError(
            f"{path} is truncated or damaged: its header promises the shape {shape}, "
            f"and {len(data):,} bytes follow"
        )
    return np.frombuffer(data, np.uint8).reshape(shape)
