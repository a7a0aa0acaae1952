"""Small trees of files. Each image's first pixel says its class and its split."""

from pathlib import Path

import numpy as np
import pytest

from pycnn import InputError
from pycnn.datasets import load
from tests.helpers import write_image

PETS = ("cat", "dog")
TEST, VAL, STRAY = 100, 200, 250


def write(pattern, classes=PETS, grey=0, count=3):
    """`pattern` has {c} for the class and {i} for a number that no other class has."""
    for k, name in enumerate(classes):
        for i in range(k * count, (k + 1) * count):
            pixels = np.array([[min(grey + k, STRAY), i], [0, 255]], np.uint8)
            write_image(pattern.format(c=name, i=i), pixels)


def listed(path, row, header="", classes=PETS, count=3):
    """A table for what `write` wrote. A `row` may also have {k}, the class's number, and {hot}."""
    rows = []
    for i in reversed(range(count * len(classes))):
        k = i // count
        hot = ", ".join(str(int(k == other)) for other in range(len(classes)))
        rows.append(row.format(i=i, c=classes[k], k=k, hot=hot))
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text("\n".join([header, *rows]), encoding="utf-8")


def assert_as_written(data, classes=PETS, has_test=False, count=3, has_val=False):
    assert sorted(data.classes) == sorted(classes) and data.held_out != has_test
    assert len(data.train) + len(data.test) == len(classes) * count * (1 + has_test)
    assert len(data.val or []) == len(classes) * count * has_val
    for split, grey in [(data.train, 0), (data.test, TEST * has_test), (data.val, VAL)]:
        if split:
            written = [classes[k - grey] for k in split.images[:, 0, 0, 0].tolist()]
            assert [data.classes[k] for k in split.labels] == written


def offered(source, cause):
    """Each call of `load` that a refusal prints."""
    with pytest.raises(InputError, match=cause) as refusal:
        load(source)
    return [line.strip() for line in str(refusal.value).splitlines() if "  load(" in line]


def take(calls, words):
    """Run the first of these calls that has the words, just as it is printed."""
    return eval(next(call for call in calls if words in call), {"load": load})
