"""Near copies: image files that were saved again, resized, mirrored or turned by quarters.

Each image is shrunk to a grey thumbnail. Then:

1. Search. A coarse key, which is the same for all eight orientations of an image, finds each
   image's likeliest copy. Comparing all pairs would take quadratic time. So the images are halved
   again and again along random directions, and compared within the small buckets that remain.
   A cut seldom separates two copies, and the search is repeated with other directions.
2. Confirm. In one of the orientations, the whole thumbnails must correlate almost perfectly, and
   must not differ much at any one spot.

Both steps first subtract the set's mean, so that a fixed background makes no two images alike.
"""

import math
from collections.abc import Iterator

import numpy as np
from PIL import Image

from pycnn.datasets.groups import Pair, connect
from pycnn.datasets.splitting import classes_of
from pycnn.support import Array

SIDE = 32  # of a thumbnail
MIN_CORRELATION = 0.97
MAX_SPOT = 0.05  # the largest difference at one pixel, between thumbnails of length 1
BUCKET = 128  # images, at most
ROUNDS = 6


def thumbnail(image: Image.Image) -> bytes:
    """A small grey version, whatever the image's size and proportions."""
    small = image.convert("L").resize((SIDE, SIDE), Image.Resampling.BILINEAR, reducing_gap=2)
    return small.tobytes()


def near_copies(all_thumbnails: bytearray, labels: Array, notes: list[str]) -> list[Pair]:
    """Pairs that link each image to its near copies with the same label.

    If they would join over half of a class into one group, that class gets none, and a note.
    """
    thumbnails = np.frombuffer(all_thumbnails, np.uint8).reshape(-1, SIDE, SIDE)
    label_numbers = np.unique(labels, axis=0, return_inverse=True)[1].ravel()
    pairs = [*_confirmed(_candidates(_keys(thumbnails), label_numbers), thumbnails)]
    groups = connect(pairs, range(len(labels)))
    classes = classes_of(labels)
    is_huge = np.bincount(groups)[groups] > np.maximum(1, np.bincount(classes)[classes] / 2)
    is_too_alike = np.isin(classes, classes[is_huge])
    if count := is_too_alike.sum():
        notes.append(f"{count:,} images are too alike to tell near copies; only exact ones count")
    return [pair for pair in pairs if not is_too_alike[pair[0]]]


def _confirmed(candidates: Array, thumbnails: Array) -> Iterator[Pair]:
    """A copy differs by a little noise all over, whereas a spot stands out from the rest."""
    mean = thumbnails.mean(axis=0, dtype=np.float32)
    for start in range(0, len(candidates), 256):  # a few at a time, for memory
        pairs = candidates[start : start + 256]
        first = _normalized(thumbnails[pairs[:, 0]] - mean)
        for turned in _orientations(thumbnails[pairs[:, 1]]):
            second = _normalized(turned - mean)
            is_alike = np.vecdot(first, second) > MIN_CORRELATION
            difference = np.abs(first - second)
            noise_limit = np.minimum(0.01 + 15 * difference.mean(axis=1), MAX_SPOT)
            has_spot = difference.max(axis=1) > noise_limit
            yield from pairs[is_alike & ~has_spot].tolist()


def _keys(thumbnails: Array) -> Array:
    """An 8 x 8 version of each, with the values sorted that its orientations have at each place."""
    cells = thumbnails.reshape(-1, 8, SIDE // 8, 8, SIDE // 8)
    coarse = np.einsum("nrics->nrc", cells, dtype=np.float32)  # the sum of each cell
    keys = np.stack([x[:, :4, :4] for x in _orientations(coarse)], axis=-1)
    keys.sort()
    keys = _normalized(keys)  # so that a brighter copy has the same key
    return _normalized(keys - keys.mean(axis=0))


def _candidates(keys: Array, labels: Array) -> Array:
    """(pairs, 2): each image with the likeliest copy among the earlier images of its bucket."""
    rng = np.random.default_rng(0)
    halvings = math.ceil(math.log2(1 + len(keys) / BUCKET))
    found = []
    for _ in range(ROUNDS):
        buckets = [np.arange(len(keys))]
        for along in rng.standard_normal((halvings, keys.shape[1]), np.float32) @ keys.T:
            buckets = [half for b in buckets for half in np.array_split(b[np.argsort(along[b])], 2)]
        for bucket in filter(len, map(np.sort, buckets)):
            correlations = np.tril(keys[bucket] @ keys[bucket].T, -1)
            correlations *= labels[bucket, None] == labels[bucket]
            pairs = np.stack([bucket, bucket[correlations.argmax(axis=1)]], axis=1)
            found.append(pairs[correlations.max(axis=1) > MIN_CORRELATION])
    return np.unique(np.concatenate(found), axis=0)


def _orientations(images: Array) -> list[Array]:
    """The four quarter turns of the images, and of their mirror images."""
    return [np.rot90(x, turns, (1, 2)) for x in (images, images.mT) for turns in range(4)]


def _normalized(images: Array) -> Array:
    """Rows with mean 0 and length 1, so that the product of two is their correlation."""
    x = images.reshape(len(images), -1)
    x -= x.mean(axis=1, keepdims=True)
    x /= np.sqrt(np.vecdot(x, x)).clip(1e-6)[:, None]
    return x
