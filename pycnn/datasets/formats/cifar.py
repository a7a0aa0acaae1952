"""CIFAR-10's binary form: each record is a label, then 32 x 32 red, green and blue bytes."""

import re
import tarfile
from pathlib import Path

import numpy as np

from pycnn.datasets.dataset import Dataset
from pycnn.datasets.reading import Reading, entries, require_modest
from pycnn.support.errors import InputError
from pycnn.support.files import open_maybe_gzipped

BATCH = re.compile(r"data_batch_\d+\.bin|test_batch\.bin")
RECORD = 1 + 3 * 32 * 32
CLASSES = ["airplane", "automobile", "bird", "cat", "deer", "dog", "frog", "horse", "ship", "truck"]


def find(folder: Path) -> list[Path]:
    """The batch files here."""
    return [path for path in entries(folder) if BATCH.fullmatch(path.name)]


def read(path: Path, reading: Reading) -> Dataset:
    """The archive, or the folder that it unpacks to."""
    if path.is_dir():
        require_modest(path, (sum(file.stat().st_size for file in find(path)),))
        batches = {file.name: file.read_bytes() for file in find(path)}
    else:
        batches = _unpack(path, reading)
    if not batches:
        raise InputError(f"{path} is not CIFAR-10's binary version; unpack it and name the folder")

    arrays = []
    for part in ("data", "test"):
        records = []
        for name in sorted(name for name in batches if name.startswith(part)):
            data = np.frombuffer(batches.pop(name), np.uint8)
            if not data.size or data.size % RECORD or data[::RECORD].max() > 9:
                raise InputError(
                    f"{path}: {name} is truncated or damaged; "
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


def _unpack(path: Path, reading: Reading) -> dict[str, bytes]:
    batches: dict[str, bytes] = {}
    try:
        with open_maybe_gzipped(path) as file, tarfile.open(fileobj=file, mode="r:") as archive:
            for member in archive:
                name = Path(member.name).name
                require_modest(path, (sum(map(len, batches.values())) + member.size,))
                if (
                    member.isfile()
                    and BATCH.fullmatch(name)
                    and (data := archive.extractfile(member))
                ):
                    batches[name] = data.read()
                    reading.progress(f"unpacking {path.name}", min(1, len(batches) / 6))
            file.read(2**20)  # to the end, where gzip compares its checksum
    except tarfile.TarError as error:
        raise InputError(f"{path} is truncated, or is not a tar archive: {error}") from error
    return batches
