"""CIFAR-10's binary form: each record is a label, then 32 x 32 red, green and blue bytes."""

import re
from pathlib import Path

import numpy as np

from pycnn.datasets.dataset import Dataset
from pycnn.datasets.reading import require_modest
from pycnn.datasets.tree import entries
from pycnn.support.errors import InputError

BATCH = re.compile(r"data_batch_\d+\.bin|test_batch\.bin")
RECORD = 1 + 3 * 32 * 32
CLASSES = ["airplane", "automobile", "bird", "cat", "deer", "dog", "frog", "horse", "ship", "truck"]


def find(folder: Path) -> list[Path]:
    """The batch files here."""
    return [path for path in entries(folder) if BATCH.fullmatch(path.name)]


def read(folder: Path) -> Dataset:
    """The batches in a folder."""
    require_modest(folder, (sum(file.stat().st_size for file in find(folder)),))
    arrays = []
    for part in ("data", "test"):
        records = []
        for path in (path for path in find(folder) if path.name.startswith(part)):
            data = np.fromfile(path, np.uint8)
            if not data.size or data.size % RECORD or data[::RECORD].max() > 9:
                raise InputError(
                    f"{path} is truncated or damaged; "
                    f"expected records of {RECORD:,} bytes, each starting with a label 0..9"
                )
            records.append(data.reshape(-1, RECORD))
        if records:
            pictures = [r[:, 1:].reshape(-1, 3, 32, 32).transpose(0, 2, 3, 1) for r in records]
            images = np.empty((sum(map(len, records)), 32, 32, 3), np.uint8)
            arrays += [
                np.concatenate(pictures, out=images),
                np.concatenate([r[:, 0] for r in records]),
            ]
    return Dataset.from_arrays(*arrays, classes=CLASSES)
