"""CIFAR-10's binary form: each record is a label, then 32 x 32 red, green and blue bytes."""

import re
from collections import defaultdict
from os.path import getsize

import numpy as np

from pycnn.datasets.dataset import Part
from pycnn.datasets.reading import require_modest
from pycnn.datasets.tree import File
from pycnn.support import InputError

BATCH = re.compile(r"data_batch_\d+\.bin|test_batch\.bin")
RECORD = 1 + 3 * 32 * 32


def read(files: list[File]) -> dict[str, Part]:
    """The files must be batches."""
    require_modest(files[0].folder, (sum(map(getsize, files)),))
    batches = defaultdict(list)
    for file in files:
        data = np.fromfile(file, np.uint8)
        if not data.size or data.size % RECORD or data[::RECORD].max() > 9:
            raise InputError(
                f"{file} is truncated or damaged; "
                f"expected records of {RECORD:,} bytes, each starting with a label 0..9"
            )
        batches["test" if "test" in file.name else "train"].append(data.reshape(-1, RECORD))
    parts = {}
    for split in list(batches):
        records = np.concatenate(batches.pop(split))
        images = records[:, 1:].reshape(-1, 3, 32, 32).transpose(0, 2, 3, 1)
        parts[split] = Part(images.copy(), records[:, 0].copy())
    return parts
