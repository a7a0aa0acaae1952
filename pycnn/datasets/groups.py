"""Groups of related examples, such as copies of one image or the scans of one patient.

A net that was trained on one example of a group can recognise the others without having learned
anything general. So a group is never divided between training and testing.
"""

import hashlib
from collections.abc import Iterable, Sequence

import numpy as np

from pycnn.support import Array

Pair = tuple[int, int]  # the indices of two related examples
NO_HASHES = np.zeros(0, np.uint64)


def hash_of(content: bytes) -> int:
    """64 bits by which a file, or a row of an array, is recognised again."""
    return int.from_bytes(hashlib.sha256(content).digest()[:8])


def pairs_with_same(keys: Iterable[object]) -> list[Pair]:
    """Each example with the first one that has the same key. An empty key relates nothing."""
    first: dict[object, int] = {}
    return [(i, first.setdefault(key, i)) for i, key in enumerate(keys) if key]


def connect(pairs: Iterable[Pair], places: Sequence[int]) -> Array:
    """The group of each example: those that any chain of pairs leads to are in one group.

    `places` puts the examples in an order, and a group's number is the first place in it.
    This is the union-find algorithm.

    >>> connect([(0, 2), (2, 3)], places=[3, 0, 1, 2]).tolist()
    [1, 0, 1, 1]
    """
    parents = [*range(len(places))]

    def root(place: int) -> int:
        while parents[place] != place:
            parents[place] = parents[parents[place]]  # a shortcut for the next time
            place = parents[place]
        return place

    for a, b in pairs:
        first, second = sorted([root(places[a]), root(places[b])])
        parents[second] = first
    return np.array([*map(root, places)])
