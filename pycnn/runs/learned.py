"""A net that goes on from a run must not be tested on pictures that the run learned from.

So a checkpoint keeps checksums of those pictures, and of any that its own source had learned:
of their pixels, which survive a new name, and of their paths, which survive a new --size.
"""

import zlib
from dataclasses import replace

import numpy as np

from pycnn.datasets import Dataset, Part
from pycnn.datasets.copies import marked
from pycnn.datasets.dataset import split
from pycnn.inference.evaluation import in_file_order
from pycnn.support import Array, InputError


def checksums(part: Part) -> Array:
    """(2, N): of each example's pixels, and of its path, or 0 for want of one."""
    pixels = [zlib.crc32(x) for x in np.ascontiguousarray(part.images)]
    paths = [zlib.crc32(ascii(file).encode()) for file in part.files or []] or [0] * len(part)
    return np.array([pixels, paths], np.uint32)


def with_unlearned_test(data: Dataset, learned: Array | None, by_path: bool) -> Dataset:
    """The data, with a test part that is cut anew if pycnn's cut took in learned pictures."""
    if not data.held_out:
        return data
    if learned is None or (by_path and not (data.test.files and learned[1].any())):
        doubt = "it cannot be known whether the net of --from has learned these test examples"
        return replace(data, notes=[*data.notes, f"{doubt}; if it has, the score is too high"])
    kind = int(by_path)
    if not (count := np.isin(checksums(data.test)[kind], learned[kind]).sum()):
        return data
    if not data.test.files:  # only a list of files can record another cut, for `resume`
        seen = f"the net of --from has learned {count:,} of the test examples"
        return replace(data, notes=[*data.notes, f"{seen}, so the score is too high"])

    everything = in_file_order(data.train, data.test)
    unseen = np.flatnonzero(~np.isin(checksums(everything)[kind], learned[kind]))
    if not len(unseen):
        raise InputError(
            "the net of --from has learned all of these pictures; give others to --test"
        )
    if len(unseen) > len(data.test):
        unseen = unseen[split(everything.labels[unseen], len(data.test))[1]]
    train = everything.take(np.setdiff1d(np.arange(len(everything)), unseen))
    note = "the test part is cut from pictures that the net of --from has not learned"
    notes = [*(text for text in data.notes if "near copy" not in text), note]
    return marked(replace(data, train=train, test=everything.take(unseen), notes=notes), notes)
