"""Keras's .npz files: x_train and y_train, and perhaps x_test and y_test."""

from pathlib import Path

import numpy as np

from pycnn.datasets.dataset import Dataset
from pycnn.datasets.reading import MAX_PIXELS, PIXEL_LIMIT
from pycnn.support.arrays import Array
from pycnn.support.errors import InputError
from pycnn.support.files import read_npz


def read(path: Path) -> Dataset:
    """Pixels may be 0..255 or floats 0..1, and labels (N,) or (N, 1)."""
    found = read_npz(path, max_numbers=MAX_PIXELS, limit=PIXEL_LIMIT)
    arrays = {name.lower(): array for name, array in found.items()}
    parts = ["train", "test"] if {"x_test", "y_test"} & set(arrays) else ["train"]
    try:
        if missing := [
            f"{a}_{part}" for part in parts for a in "xy" if f"{a}_{part}" not in arrays
        ]:
            raise InputError(f"it has no {' or '.join(missing)}, only {list(found)}")
        images = _as_bytes([arrays[f"x_{part}"] for part in parts])
        labels = [_as_labels(arrays[f"y_{part}"]) for part in parts]
        return Dataset.from_arrays(*(a for pair in zip(images, labels, strict=True) for a in pair))
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def _as_bytes(parts: list[Array]) -> list[Array]:
    for x in parts:
        if x.dtype.kind not in "biuf" or not x.size or x.shape[3:] not in [(), (1,), (3,)]:
            raise InputError(
                f"expected pictures, (N, H, W) or (N, H, W, 1 or 3), found {x.dtype} {x.shape}"
            )
        if x.ndim < 3:
            raise InputError(f"its examples are flat, {x.shape}; reshape them to (N, H, W)")
        if not 0 <= x.min() <= x.max() <= 255:
            raise InputError(f"expected pixels in 0..255 or 0..1, found {x.min()} to {x.max()}")
    fractions = all(x.dtype.kind in "bf" and x.max() <= 1 for x in parts)
    scale = np.float32(255 if fractions else 1)
    return [x if x.dtype == np.uint8 else np.rint(x * scale).astype(np.uint8) for x in parts]


def _as_labels(y: Array) -> Array:
    if y.dtype.kind != "f":
        return y
    if (wrong := y[~(np.abs(y) < 2**31) | (y != np.rint(y))]).size:
        raise InputError(f"expected whole numbers as labels, found {wrong[0]}")
    return y.astype(np.int64)
