"""Small data, and the files that people would keep it in."""

import json
import struct
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from pycnn import Dataset

TESTS = Path(__file__).parent


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


def python(*args, **options):
    """Run Python in a new process."""
    command = [sys.executable, *map(str, args)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, **options)
    return Outcome(done.returncode, done.stdout, done.stderr)


def stripes(count=60, classes=3, shape=(12, 12, 1)):
    """Noisy pictures in which the class says which row is bright."""
    labels = np.arange(count) % classes
    images = np.random.default_rng(0).integers(0, 90, (count, *shape), np.uint8)
    images[np.arange(count), labels * shape[0] // classes] = 250
    return images, labels


def stripes_data(*args, **options):
    return Dataset.from_arrays(*stripes(*args, **options))


def write_npz(path="stripes.npz", **options):
    images, labels = stripes(**options)
    np.savez(path, x_train=images, y_train=labels)
    return path


def write_picture(path, pixels, **options):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    picture = pixels if isinstance(pixels, Image.Image) else Image.fromarray(np.squeeze(pixels))
    picture.save(path, **options)
    return Path(path)


def write_folders(root="pictures", names=("ant", "bee"), each=10, shape=(12, 12, 1)):
    for i, (image, label) in enumerate(
        zip(*stripes(each * len(names), len(names), shape), strict=True)
    ):
        write_picture(Path(root, names[label], f"{i}.png"), image)
    return root


def idx_bytes(array):
    return (
        struct.pack(f">HBB{array.ndim}I", 0, 8, array.ndim, *array.shape)
        + array.astype("u1").tobytes()
    )


def weights(net):
    return np.concatenate([param.value.ravel() for param in net.params])


def numeric_gradient(f, a, nudge=1e-6):
    """Central differences, written apart from pycnn.checks so that each can test the other."""
    found = np.zeros(a.shape)
    for i in np.ndindex(a.shape):
        value = a[i]
        a[i] = value + nudge
        above = f()
        a[i] = value - nudge
        found[i], a[i] = (above - f()) / (2 * nudge), value
    return found
