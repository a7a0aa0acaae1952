"""Copies and near copies: pictures whose small versions correlate almost perfectly.

Comparing all pairs would take quadratic time. So the pictures are halved again and again, each
time along a random direction, and compared within the small groups that remain. A cut seldom
parts two copies, and the search is done several times over.
"""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from pycnn.datasets.dataset import Dataset
from pycnn.support import Array

SIDE, ALIKE = 16, 0.987  # re-saved, resized or brightened copies correlate more at this side
FEW, GROUP, ROUNDS = 2048, 128, 6  # of a few pictures, all pairs are compared


def marked(data: Dataset, notes: list[str]) -> Dataset:
    """The data with `copied` set in its val and test parts. What is found is added to `notes`."""
    parts = data._parts
    if min(data.shape[:2]) < 8:  # then many differ by too little
        return data
    x = np.concatenate([_outlines(part.images) for part in parts.values()])
    files = [file for part in parts.values() for file in part.files or []]
    labels = np.concatenate([part.labels for part in parts.values()])
    if labels.ndim > 1:  # no classes, so no two disagree
        labels = np.zeros(len(x))
    in_training, in_other_class = np.full((2, len(x)), -1)
    start = len(data.train)
    for a, b in _pairs(x):
        in_training[a[b < start]] = b[b < start]
        differ = labels[a] != labels[b]
        in_other_class[a[differ]] = b[differ]

    for name, part in [*parts.items()][1:]:
        twins = in_training[start : start + len(part)]
        parts[name] = replace(part, copied=twins >= 0)
        if len(found := np.flatnonzero(twins >= 0)):
            notes.append(
                f"{len(found):,} of the {len(part):,} {'validation' if name == 'val' else name} "
                f"pictures have a copy or near copy in training, such as "
                f"{files[start + found[0]]} and {files[twins[found[0]]]}"
            )
        start += len(part)
    if len(found := np.flatnonzero(in_other_class >= 0)):
        notes.append(
            f"{len(found):,} pictures have a copy or near copy in another class, such as "
            f"{files[found[0]]} and {files[in_other_class[found[0]]]}"
        )
    return replace(data, val=parts.get("val"), test=parts["test"])


def _outlines(images: Array) -> Array:
    """A small grey version of each, with mean 0 and length 1: a product of two is a correlation."""
    N, H, W, C = images.shape
    rows = _averages(H).T
    columns = _averages(W).repeat(C, axis=0)
    chunks = np.array_split(images.reshape(N, H, W * C), 1 + images.size // 2**18)  # for memory
    x = np.concatenate([rows @ (chunk @ columns) for chunk in chunks]).reshape(N, -1)
    x -= x.mean(axis=1, keepdims=True)
    x /= np.sqrt(np.vecdot(x, x)).clip(1)[:, None]
    return x


def _averages(length: int) -> Array:
    """The matrix that shrinks a line of pixels to SIDE at most."""
    side = min(length, SIDE)
    members = np.eye(side, dtype=np.float32)[np.arange(length) * side // length]
    return np.asarray(members / members.sum(axis=0))


def _pairs(x: Array) -> Iterator[tuple[Array, Array]]:
    """The numbers of pictures that are alike, each pair both ways round."""
    rng = np.random.default_rng(0)
    halvings = math.ceil(math.log2(len(x) / GROUP)) if len(x) > FEW else 0
    for _ in range(ROUNDS if halvings else 1):
        groups = [np.arange(len(x))]
        for along in (x @ rng.standard_normal((x.shape[1], halvings), np.float32)).T:
            groups = [half for g in groups for half in np.array_split(g[np.argsort(along[g])], 2)]
        for group in groups:
            some = x[group]
            a, b = np.divmod(np.flatnonzero(some @ some.T > ALIKE), len(group))
            yield group[a[a != b]], group[b[a != b]]
