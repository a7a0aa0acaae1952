"""Making the splits. No seed plays a role, so runs with any seed share a test split.

A test score is too high if the net was trained on images that are related to the test images.
That is a leak. Two things guard against it:

- Examples that are known to be related form a group (see copies.py), which is never divided.
- Related images often have neighbouring names, as the frames of a video do. A random split would
  put a neighbour of almost every test image into training. So `in_blocks` holds out stretches:

    files in order   ....####................####................####................####........
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from pycnn.datasets.context import LoadContext
from pycnn.datasets.copies import Pair, connect, pairs_with_same
from pycnn.datasets.dataset import Dataset, Part, classes_of, priorities
from pycnn.datasets.table import literal
from pycnn.support import Array, InputError, csv_bytes, natural_order, require_one_of, warn
from pycnn.tasks import TASKS, Names

SPLITS = ("blocks", "random")
MIN_BLOCKS = 20  # in each class
MAX_BLOCK = 100  # examples, unless one group is larger
TOO_FEW = (
    "too few examples: a class needs at least three, to train, validate and test on. "
    "Copies count as one, and so do images in one group, unless you give --group none"
)


def make_splits(
    parts: dict[str, Part],
    classes: Names,
    task: str,
    context: LoadContext,
    near_copies: Sequence[Pair] = (),
    same_id: Sequence[Pair] = (),
) -> Dataset:
    """A data set of the source's own splits. If none is for testing, a fifth of "train" is.

    The pairs of examples that are `near_copies`, or have the `same_id` in a table, are numbered
    through all the splits. Data that a trained net is to be scored on stays whole.
    """
    require_one_of("split", context.split, SPLITS)
    train = parts["train"]
    hashes = np.concatenate([part.hashes for part in parts.values()])
    group_index = Dataset._group_index
    # If each class is one example, repeated, no split can help: the score is a training score.
    if context.split == "blocks" and len(set(hashes)) > len(set(classes_of(train.labels))):
        files = [file for part in parts.values() for file in part.files or []]
        rank_of = {file: rank for rank, file in enumerate(natural_order(files))}
        ranks = [rank_of[file] for file in files] or range(len(hashes))  # arrays keep their order
        copies = [*near_copies, *pairs_with_same(hashes.tolist())]
        groups = connect([*copies, *same_id], ranks)
        group_index = hashes, groups
        start = 0
        for name, part in parts.items():
            own = groups[start : start + len(part)]
            parts[name] = replace(part, groups=own, blocks=own)
            start += len(part)
        train = parts["train"]
        if not context.net_classes:
            train = _without_leaks(train, connect(copies, ranks), context.notes)
            train = replace(train, blocks=_block_numbers(train.labels, np.asarray(train.groups)))

    test = parts.get("test", train)
    if "test" not in parts and not context.net_classes:
        is_test = hold_out(train, len(train) // 5)
        test = train.take(is_test)
        train = train.take(~is_test)
    return Dataset(
        train,
        test,
        classes,
        context.notes,
        held_out="test" not in parts,
        val=parts.get("val"),
        task=task,
        split=context.split,
        _group_index=group_index,
    )


def _without_leaks(train: Part, originals: Array, notes: list[str]) -> Part:
    """The training split, less its copies of the source's own validation and test examples.

    `originals` has a number that copies share, for the training examples and then for the others.
    If no example would be left, all stay, and the scores leave out their copies instead.
    """
    is_leak = np.isin(originals[: len(train)], originals[len(train) :])
    if is_leak.all() or not is_leak.any():
        return train
    notes.append(
        f"{is_leak.sum():,} of the {len(train):,} training examples are left out, "
        "as copies of validation or test examples"
    )
    if is_leak.mean() > 0.1:
        warn("over a tenth of the training split is copies of held-out examples, and is left out")
    return train.take(~is_leak)


def hold_out(part: Part, count: int) -> Array:
    """Choose about `count` examples to hold out, and return true or false for each example."""
    if part.groups is None:
        return at_random(part.labels, count)
    return in_blocks(part.labels, part.groups, count)


def at_random(labels: Array, count: int) -> Array:
    """Hold out a stratified sample. A class with two examples or more is on both sides."""
    priority = priorities(classes_of(labels), first=1)
    count = np.clip(count, np.sum(priority == 0), np.sum(priority < 1))
    return np.asarray(priority.argsort(kind="stable").argsort() < count)


def in_blocks(labels: Array, groups: Array, count: int) -> Array:
    """Hold out evenly spaced blocks of each class. A class with two groups is on both sides.

    The groups are numbered in the order of their first files.
    """
    share = count / len(labels)
    is_held = np.zeros(groups.max() + 1, bool)  # for each group
    for members, blocks in _blocks_by_class(labels, groups):
        held = is_held[members].sum()
        passed = len(members) - sum(map(len, blocks))
        for block in blocks:
            # Take a block whenever that brings the held-out share so far closer to the aim.
            passed += len(block)
            if held + len(block) / 2 <= share * passed:
                is_held[block] = True
                held += len(block)
        if not held and len(blocks) > 1:
            is_held[min(blocks, key=len)] = True
    return np.asarray(is_held[groups])


def _block_numbers(labels: Array, groups: Array) -> Array:
    """Each example's block. They are numbered in order, one class after another."""
    numbers = np.zeros(groups.max() + 1, int)  # for each group
    every = [block for _, blocks in _blocks_by_class(labels, groups) for block in blocks]
    for number, block in enumerate(every):
        numbers[block] = number
    return np.asarray(numbers[groups])


def _blocks_by_class(labels: Array, groups: Array) -> Iterator[tuple[Array, list[Array]]]:
    """For each class: the group of each of its examples, and those groups divided into blocks.

    A group with several classes is in a block of the rarest, which comes first.
    """
    strata = _strata(labels, groups)
    has_block = np.zeros(groups.max() + 1, bool)  # for each group
    names, counts = np.unique(strata, return_counts=True)
    for stratum in names[counts.argsort(kind="stable")]:
        members = np.sort(groups[strata == stratum])
        yield members, _blocks(members[~has_block[members]])
        has_block[members] = True


def _blocks(groups: Array) -> list[Array]:
    """Divide sorted group numbers into blocks of about equal length, but never within a group."""
    count = max(MIN_BLOCKS, 5 * math.ceil(len(groups) / MAX_BLOCK / 5))  # so a fifth is whole
    starts = groups.searchsorted(groups)  # where each example's group begins
    block_numbers = starts * count // len(groups)
    return np.split(groups, np.flatnonzero(np.diff(block_numbers)) + 1)


def _strata(labels: Array, groups: Array) -> Array:
    """Each example's class, or what serves as one where the labels are no classes.

    For tags, that is the example's rarest tag. For numbers it is one of five bands, but only if
    the examples are sorted by their number: blocks would otherwise miss whole ranges of it.
    """
    strata = classes_of(labels)
    if labels.dtype.kind != "f" or labels.ndim > 2:
        return strata
    y = labels.reshape(len(labels), -1)
    numbers = y[:, 0]
    steps = np.diff(numbers[groups.argsort()])
    if np.isin(y, (0, 1)).all():
        strata = np.where(y, y.sum(axis=0), np.inf).argmin(axis=1)
    elif all(steps >= 0) or all(steps <= 0):
        strata = np.sort(numbers).searchsorted(numbers) * 5 // len(y)
    return np.where(np.bincount(strata)[strata] < 10, -1, strata)  # small strata count as one


def files_csv(data: Dataset) -> bytes:
    """Each image with its label and its split, as a CSV file that `load` takes as `labels`."""
    if not data._labels:
        raise InputError("only a data set of image files has a list")
    columns = data.columns if data.columns and data.columns[1:] else ["label"]
    rows = [["file", *columns, "group_id", "part"]]
    for split, part in data._parts.items():
        for file in part.files or []:
            cells = TASKS[data.task].cells(data._labels[file])
            rows.append([file, *cells, data._group_ids.get(file, ""), split])
    if not data._group_ids:
        for row in rows:
            del row[-2]
    return csv_bytes(map(literal, row) for row in rows)
