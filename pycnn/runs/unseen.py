"""Splits for a net that goes on from a trained one: what that was trained on stays in training."""

from dataclasses import replace

import numpy as np

from pycnn.datasets import Dataset, Part
from pycnn.inference.evaluation import pooled
from pycnn.support import Array, InputError
from pycnn.training.validation import validation_split


def with_unseen_test(data: Dataset, trained_on: Array) -> Dataset:
    """The data, with its test split cut anew if pycnn's cut holds examples with these hashes."""
    if not (data.held_out and data.related_to(trained_on, data.test).any()):
        return data
    every = pooled(data.train, data.test)
    is_test = _unseen_share(every, data.related_to(trained_on, every), len(data.test))
    data = replace(data, train=every.take(~is_test), test=every.take(is_test))
    note = "the test split is cut from examples that the net of --from was not trained on"
    return replace(data, notes=[*data.notes, note])


def with_validation(data: Dataset, trained_on: Array) -> Dataset:
    """The data, with its validation examples chosen for good, and likewise from unseen ones."""
    is_held = np.isin(range(len(data.train)), validation_split(data)[1])
    is_seen = data.related_to(trained_on, data.train)
    if np.any(is_held & is_seen):
        is_held = _unseen_share(data.train, is_seen, is_held.sum())
    return replace(data, train=replace(data.train, is_validation=is_held))


def _unseen_share(part: Part, is_seen: Array, count: int) -> Array:
    """Hold out `count` unseen examples, but leave a third of those for the other splits."""
    unseen = part.take(~is_seen)
    is_held = ~is_seen
    if unseen:
        is_held[~is_seen] = unseen.held_out(min(count, 2 * len(unseen) // 3))
    if not is_held.any():
        raise InputError(
            f"the net of --from was trained on all but {len(unseen):,} of these examples or on "
            "their groups, which leaves too few to score on; "
            "add new images, or give others to --val and --test"
        )
    return is_held
