"""Which examples to hold out. The choice never varies, so runs with any seed share a test split.

Related images often have neighbouring names, as the frames of a video do. A random split would
put a neighbour of almost every test image into training. So `in_blocks` holds out whole stretches:

    files in order   ....####................####................####................####........
"""

import math

import numpy as np

from pycnn.support import Array

SPLITS = ("blocks", "random")
BLOCKS = 20  # for each class, at least
MAX_BLOCK = 100  # examples, unless one group is larger
TOO_FEW = (
    "too few examples: a class needs at least three, to train, validate and test on. "
    "Copies count as one, and so do images in one group, unless you give --group none"
)


def in_blocks(labels: Array, groups: Array, count: int) -> Array:
    """For each example, whether it is among about `count` that are held out.

    The groups are numbered in their order. A class with two groups or more is on both sides.
    """
    share = count / len(labels)
    strata = strata_of(labels, groups)
    is_held, is_decided = np.zeros((2, groups.max() + 1), bool)  # for each group
    names, counts = np.unique(strata, return_counts=True)
    # A group with several classes is decided with the rarest of them.
    for stratum in names[np.argsort(counts, kind="stable")]:
        members = np.sort(groups[strata == stratum])
        undecided = members[~is_decided[members]]
        held = is_held[members].sum()
        passed = len(members) - len(undecided)
        blocks = _blocks(undecided)
        for block in blocks:
            # Take a block whenever that brings the held-out share so far closer to the aim.
            passed += len(block)
            if held + len(block) / 2 <= share * passed:
                is_held[block] = True
                held += len(block)
        if not held and len(blocks) > 1:
            is_held[min(blocks, key=len)] = True
        is_decided[members] = True
    return np.asarray(is_held[groups])


def _blocks(groups: Array) -> list[Array]:
    """Cut sorted group numbers into blocks of about equal length, but never within a group."""
    count = max(BLOCKS, 5 * math.ceil(len(groups) / MAX_BLOCK / 5))  # so that a fifth is whole
    starts = np.searchsorted(groups, groups)  # where each example's group begins
    numbers = starts * count // max(1, len(groups))
    return np.split(groups, np.flatnonzero(np.diff(numbers)) + 1)


def strata_of(labels: Array, groups: Array) -> Array:
    """Each example's class, or what serves as one where the labels are no classes.

    For tags, that is the example's rarest tag. For numbers it is one of five bands, but only if
    the examples are sorted by their number: blocks would otherwise miss whole ranges of it.
    """
    strata = classes_of(labels)
    if labels.dtype.kind != "f" or labels.ndim > 2:
        return strata
    y = labels.reshape(len(labels), -1)
    steps = np.diff(y[np.argsort(groups), 0])
    if np.isin(y, (0, 1)).all():
        strata = np.where(y, y.sum(axis=0), np.inf).argmin(axis=1)
    elif np.all(steps >= 0) or np.all(steps <= 0):
        strata = np.searchsorted(np.sort(y[:, 0]), y[:, 0]) * 5 // len(y)
    return np.where(np.bincount(strata)[strata] < 10, -1, strata)  # small ones count as one


def classes_of(labels: Array) -> Array:
    """The labels if they are classes, one for each example; or else zeros."""
    are_classes = labels.dtype.kind != "f" and labels.size == len(labels)
    return labels.ravel() if are_classes else np.zeros(len(labels), int)


def at_random(labels: Array, count: int) -> Array:
    """For each example, whether it is among about `count` that mirror the classes' shares.

    A class with two examples or more is on both sides.
    """
    priority = priorities(labels, first=1)
    count = np.clip(count, np.sum(priority == 0), np.sum(priority < 1))
    return np.asarray(np.argsort(priority, kind="stable").argsort() < count)


def priorities(labels: Array, *, first: int) -> Array:
    """Numbers by which to sort, so that any first stretch of the examples is stratified.

    Each class is spread at random over 0..1, with its `first` few at 0 and its last at 1.
    """
    classes = classes_of(labels)
    rng = np.random.default_rng(0)
    priority = np.empty(len(labels))
    for name in np.unique(classes):
        members = rng.permutation(np.flatnonzero(classes == name))
        priority[members] = (np.arange(len(members)) + 0.5) / len(members)
        priority[members[-1]] = 1
        priority[members[: min(first, len(members) - 1)]] = 0
    return priority
