"""What every step of loading shares: the options, the notes, doubts, and the limit on memory."""

import math
import warnings
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from pycnn.fast.threads import Result, computing, each
from pycnn.support import InputError, PathLike, Shape, visible
from pycnn.tasks import MaskValues, Task

MAX_PIXELS = 4 * 2**30
PIXEL_LIMIT = "4 GiB of decoded pixels"
CHUNK = 32  # images that are read between two reports of progress
WORTH_A_THREAD = 0.0005  # seconds for an image; a quicker one is mostly Python, which holds a lock

Progress = Callable[[str, float], None]  # what is under way, and the share of it that is done
Entries = dict[str, "str | Entries"]  # by name: where a file's bytes are, or what a folder holds
Size = tuple[int, int]  # of an image: (height, width)
# From the task, the images' own size and their number to the size for them; None for the usual one.
SizeRule = Callable[[Task, Size, int], Size | None]
Several = str | int | Sequence[str | int] | None  # the value of a flag that can be repeated


@dataclass(frozen=True)
class LoadOptions:
    """What the user has said about the data, by the keywords of `load`. It is never inferred."""

    labels: PathLike | None = None  # the table, the folder of masks, or the folder of classes
    column: tuple[str, ...] = ()  # of the label
    val: PathLike | None = None
    test: PathLike | None = None
    task: str | None = None
    ignore: tuple[str, ...] = ()  # labels or mask values
    group: str | None = None  # the column of ids, such as a patient's

    def __post_init__(self) -> None:
        for name in ("column", "ignore"):  # no value, one or several, and numbers too
            given = getattr(self, name)
            texts = () if given is None else tuple(dict.fromkeys(map(str, np.ravel(given))))
            object.__setattr__(self, name, texts)


class Choice(NamedTuple):
    """One way to load some data."""

    gives: str  # a description, such as "2 classes: cat 100, dog 120"
    options: LoadOptions


@dataclass(eq=False)
class DoubtError(InputError):
    """pycnn cannot tell how to read the `data`, and offers the user some choices."""

    cause: str
    data: str
    choices: list[Choice]

    def __str__(self) -> str:
        lines = [self.cause]
        for gives, options in self.choices:
            given = [f", {name}={value!r}" for name, value in vars(options).items() if value]
            lines += [visible(f"  {gives}:"), f"    load({self.data!r}{''.join(given)})"]
        lines.append("Any layout loads from a table of file,label,part: give it as labels=FILE.")
        return "\n".join(lines)


@dataclass
class LoadContext:
    """One call of `load`: what was asked for, and what the readers have found so far."""

    size: Size | None = None
    channels: int | None = None
    preparation: str = "resize"  # or "crop" or "digit"; see imagefile.fitted
    progress: Progress = lambda task, done: None
    limit: int | None = None  # no more training examples than this are needed
    pixel_max: int | None = None  # the number for white: as expected, and then as found
    pixel_min: int = 0  # the number for black, likewise
    mask_values: MaskValues = field(default_factory=dict)  # those whose meaning is known already
    options: LoadOptions = LoadOptions()
    split: str = "blocks"  # the way to split; or "random", which also ignores copies and groups
    size_rule: SizeRule = lambda task, own_size, count: None  # `size` overrules it
    draft: bool = False  # whether a large JPEG file may be decoded at a fraction of its size
    is_scale_settled: bool = False  # whether black and white have been found for the whole set

    # If the data is for a trained net:
    net_classes: Collection[str] = ()  # empty if the data is loaded to train on
    keeps_floats: bool = False  # whether arrays of floats stay so, as in the net's training

    notes: list[str] = field(default_factory=list)  # for the user
    skipped: dict[str, str] = field(default_factory=dict)  # each file left out, and why
    archives: dict[Path, Entries] = field(default_factory=dict)  # those unpacked so far
    cleanup: ExitStack = field(default_factory=ExitStack)  # which removes what was unpacked

    def map(self, task: str, read: Callable[[Any], Result], items: Any) -> Iterator[Result]:
        """`map(read, items)` with progress, and on threads where the images are slow to read."""
        for start in range(0, len(items), CHUNK):
            self.progress(task, start / len(items))
            first, *others = items[start : start + CHUNK]
            # Each image is opened with warnings off. Threads that undid that out of turn would
            # leave them off for good, so this block restores them last.
            with computing(), warnings.catch_warnings(action="ignore"):
                began = perf_counter()
                results = [read(first)]
                is_slow = perf_counter() - began > WORTH_A_THREAD
                results += each(read, others) if is_slow else map(read, others)
            yield from results


def require_modest(source: object, shape: Shape) -> None:
    """Refuse an array of bytes of this shape if it is past the limit, before it is made."""
    pixels = math.prod(shape)
    if pixels > MAX_PIXELS:
        raise InputError(
            f"{source} is too large: {' x '.join(map(str, shape))} is {pixels // 2**20:,} MiB, "
            f"and the limit is {PIXEL_LIMIT}"
        )
