"""Finding the examples that belong together: exact copies, near copies, and their groups.

A net that was trained on one example of a group can recognise the others without having learned
anything general. So splitting.py never divides a group.

Exact copies have the same hash. Near copies are image files that were saved again, resized,
mirrored or turned by quarters. To find them, each image is shrunk to a grey thumbnail. Then:

1. Search. A coarse key, which is the same for all eight orientations of an image, finds each
   image's likeliest copy. Comparing all pairs would take quadratic time. So the images are halved
   again and again along random directions, and compared within the small buckets that remain.
   A halving seldom separates two copies, and the search is repeated with other directions.
2. Confirm. In one of the orientations, the whole thumbnails must correlate almost perfectly, and
   must not differ much at any one spot.

Both steps first subtract the set's mean, so that a fixed background makes no two images alike.
"""

import hashlib
import math
from collections.abc import Iterable, Sequence

import numpy as np

from pycnn.datasets.dataset import classes_of
from pycnn.support import Array

SIZE = 32, 32  # of a thumbnail
MIN_CORRELATION = 0.97
MAX_SPOT = 0.05  # the largest difference at one pixel, between thumbnails of length 1
BUCKET = 128  # images, at most
ROUNDS = 6

Pair = tuple[int, int]  # the indices of two related examples


def hash_of(content: bytes) -> int:
    """64 bits by which a file, or a row of an array, is recognised again."""
    return int.from_bytes(hashlib.sha256(content).digest()[:8])


def pairs_with_same(keys: Iterable[object]) -> list[Pair]:
    """Each example with the first one that has the same key. An empty key relates nothing."""
    first: dict[object, int] = {}
    return [(i, first.setdefault(key, i)) for i, key in enumerate(keys) if key]


def connect(pairs: Iterable[Pair], ranks: Sequence[int]) -> Array:
    """The group of each example: those that a chain of pairs links are in one group.

    `ranks` puts the examples in an order, and a group's number is the lowest rank in it.
    This is the union-find algorithm.

    >>> connect([(0, 2), (2, 3)], ranks=[3, 0, 1, 2]).tolist()
    [1, 0, 1, 1]
    """
    parents = list(range(len(ranks)))

    def root(rank: int) -> int:
        while parents[rank] != rank:
            parents[rank] = parents[parents[rank]]  # a shortcut for the next time
            rank = parents[rank]
        return rank

    for a, b in pairs:
        roots = root(ranks[a]), root(ranks[b])
        parents[max(roots)] = min(roots)
    return np.array(list(map(root, ranks)))


def near_copies(all_thumbnails: bytearray, labels: Array, notes: list[str]) -> list[Pair]:
    """Pairs that link each image to its near copies with the same label.

    If they would join over half of a class into one group, that class gets none, and a note.
    """
    thumbnails = np.frombuffer(all_thumbnails, np.uint8).reshape(-1, *SIZE)
    label_numbers = np.unique(labels, axis=0, return_inverse=True)[1].ravel()
    pairs = _confirm(_search(_keys(thumbnails), label_numbers), thumbnails)
    groups = connect(pairs, range(len(labels)))
    classes = classes_of(labels)
    is_in_huge_group = np.bincount(groups)[groups] > (np.bincount(classes)[classes] / 2).clip(1)
    is_too_alike = np.isin(classes, classes[is_in_huge_group])
    count = is_too_alike.sum()
    if count:
        notes.append(f"{count:,} images are too alike to tell near copies; only exact ones count")
    return [pair for pair in pairs if not is_too_alike[pair[0]]]


def _keys(thumbnails: Array) -> Array:
    """A row for each image, which does not change when the image is turned or mirrored.

    In an 8 x 8 version, each place has eight values, one for each orientation. Turning the image
    only changes their order, so they are sorted. A quarter of the places then has all the values.
    """
    cells = thumbnails.reshape(-1, 8, 4, 8, 4)  # 8 x 8 cells, of 4 x 4 pixels each
    coarse = np.einsum("nrics->nrc", cells, dtype=np.float32)  # the sum of each cell
    keys = np.stack([x[:, :4, :4] for x in _orientations(coarse)], -1)
    keys.sort()
    keys = _normalized(keys)  # so that a brighter copy has the same key
    return _normalized(keys - keys.mean(axis=0))


def _search(keys: Array, labels: Array) -> Array:
    """(pairs, 2): each image with its likeliest copy among the earlier images of its bucket."""
    rng = np.random.default_rng(0)
    halvings = math.ceil(math.log2(1 + len(keys) / BUCKET))
    found = []
    for directions in rng.standard_normal((ROUNDS, halvings, keys.shape[1]), np.float32):
        buckets = [np.arange(len(keys))]
        for positions in directions @ keys.T:  # of each image, along one direction
            in_order = [bucket[positions[bucket].argsort()] for bucket in buckets]
            buckets = [half for bucket in in_order for half in np.array_split(bucket, 2)]
        for bucket in filter(len, map(np.sort, buckets)):
            correlations = np.tril(keys[bucket] @ keys[bucket].T, -1)
            correlations[labels[bucket, None] != labels[bucket]] = 0
            pairs = np.c_[bucket, bucket[correlations.argmax(axis=1)]]
            found.append(pairs[correlations.max(axis=1) > MIN_CORRELATION])
    return np.unique(np.concatenate(found), axis=0)


def _confirm(candidates: Array, thumbnails: Array) -> list[Pair]:
    """A copy differs by a little noise all over, whereas a spot stands out from the rest."""
    mean = thumbnails.mean(axis=0, dtype=np.float32)
    confirmed = []
    for start in range(0, len(candidates), 256):  # a few at a time, for memory
        pairs = candidates[start : start + 256]
        firsts, seconds = thumbnails[pairs.T]
        first = _normalized(firsts - mean)
        for turned in _orientations(seconds):
            second = _normalized(turned - mean)
            difference = abs(first - second)
            noise_limit = np.minimum(0.01 + 15 * difference.mean(axis=1), MAX_SPOT)
            has_no_spot = difference.max(axis=1) <= noise_limit
            confirmed += pairs[has_no_spot & (np.vecdot(first, second) > MIN_CORRELATION)].tolist()
    return confirmed


def _orientations(images: Array) -> list[Array]:
    """The four quarter turns of the images, and of their mirror images."""
    return [np.rot90(x, turns, (1, 2)) for x in (images, images.mT) for turns in range(4)]


def _normalized(images: Array) -> Array:
    """Rows with mean 0 and length 1, so that the product of two rows is their correlation."""
    x = images.reshape(len(images), -1)
    x -= x.mean(axis=1, keepdims=True)
    x /= np.sqrt(np.vecdot(x, x)).clip(1e-6)[:, None]
    return x
