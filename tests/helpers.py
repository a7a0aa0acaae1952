"""Small data, and the files that people would keep it in."""

import functools
import json
import struct
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import strategies as st
from PIL import Image

import pycnn
from pycnn import Dataset
from pycnn.fast import kernels

TESTS = Path(__file__).parent

# A file of a student's own, with a layer, a trainer and two nets.
OWN = """
from pycnn import Dense, Layer, Residual, Trainer

class Half(Layer):
    def forward(self, x, ctx):
        return x / 2, lambda dy: (dy / 2, [])

class Plain(Trainer):
    def update(self, i, j, gij, p):
        p[j] -= self.settings[i].learning_rate * gij

net = [Dense(4), Half()]
nested = [Dense(4), Residual([Half()])]
"""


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


@functools.cache
def why_no_pretrained_net():
    """None if ResNet-18's weights can be had. Damaged ones are a failure, and no reason to skip."""
    try:
        pycnn.pretrained("resnet18")
    except pycnn.InputError as error:
        if "is damaged" in str(error):
            raise
        return f"the published weights cannot be had: {error}"
    return None


def stripes(count=60, classes=3, shape=(12, 12, 1), seed=0):
    """Noisy images in which the class says which row is bright."""
    labels = np.arange(count) % classes
    images = np.random.default_rng(seed).integers(0, 90, (count, *shape), np.uint8)
    images[np.arange(count), labels * shape[0] // classes] = 250
    return images, labels


def stripes_data(*args, **options):
    return Dataset.from_arrays(*stripes(*args, **options))


def bars(task, count=120):
    """Images of two bright bars at random places, and what they are for this task."""
    rng = np.random.default_rng(0)
    rows, columns = rng.integers(8, size=(2, count))
    masks = np.zeros((count, 8, 8), np.uint8)
    masks[np.arange(count), rows], masks[np.arange(count), :, columns] = 1, 2
    clean = np.array([[0, 0, 0], [200, 0, 0], [0, 0, 200]], np.uint8)[masks]
    labels = {
        "numbers": np.stack([1000 + 100.0 * rows, columns / 10], axis=1),
        "tags": np.stack([rows < 6, columns < 3], axis=1),
        "masks": masks,
        "pictures": clean,
    }
    return clean + rng.integers(50, size=clean.shape, dtype=np.uint8), labels[task]


def write_npz(path="stripes.npz", **options):
    images, labels = stripes(**options)
    np.savez(path, x_train=images, y_train=labels)
    return path


def write_image(path, pixels, **options):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    image = pixels if isinstance(pixels, Image.Image) else Image.fromarray(np.squeeze(pixels))
    image.save(path, **options)
    return Path(path)


def write_folders(root="images", names=("ant", "bee"), each=10, shape=(12, 12, 1), seed=0):
    for i, (image, label) in enumerate(
        zip(*stripes(each * len(names), len(names), shape, seed), strict=True)
    ):
        write_image(Path(root, names[label], f"{i}.png"), image)
    return root


def idx_bytes(array):
    return (
        struct.pack(f">HBB{array.ndim}I", 0, 8, array.ndim, *array.shape)
        + array.astype("u1").tobytes()
    )


def weights(net):
    return np.concatenate([param.value.ravel() for param in net.params])


def randomise(net, spread=0.1):
    """Move the weights and buffers off 0 and 1, which would hide a missing term."""
    rng = np.random.default_rng(1)
    for param in net.params:
        param.value += rng.normal(scale=spread, size=param.value.shape)
    for buffer in net.buffers:
        buffer.value += rng.random(buffer.value.shape)
    return net


@contextmanager
def small_jobs():
    """Have the fast kernels divide even tiny arrays into several jobs."""
    sizes = {
        "ROW_JOB": 16,
        "PRODUCT_JOB": 64,
        "MIN_SHARD": 100,
        "UPDATE_JOB": 8,
        "SMALL_LAYER": 200,
        "SMALL_PRODUCT": 200,
        "MAX_TRANSPOSED": 6,
    }
    modules = [module for name, module in sys.modules.items() if name.startswith("pycnn.fast.")]
    with pytest.MonkeyPatch.context() as patch:
        for constant, size in sizes.items():
            users = [module for module in modules if hasattr(module, constant)]
            assert users, f"pycnn.fast has no {constant}"
            for module in users:
                patch.setattr(module, constant, size)
        yield


def count_frozen_examples(monkeypatch):
    """A list that gets the size of each batch that a fast net takes through a Frozen layer."""
    counts, real = [], kernels.run_kernels  # only Frozen's kernel calls it by this name

    def counting(layers, x, ctx):
        counts.append(len(x))
        return real(layers, x, ctx)

    monkeypatch.setattr(kernels, "run_kernels", counting)
    return counts


@st.composite
def nested_layers(draw, depth=0):
    """Random hidden layers for images of three channels. All but the last keep that shape."""
    p, layers = pycnn, []
    for _ in range(draw(st.integers(1, 3))):
        size, bias = draw(st.sampled_from([1, 3, 5])), draw(st.booleans())
        conv = p.Conv(3, size, pad=size // 2, bias=bias)
        norm, overlapping = (
            p.BatchNorm(fixed_statistics=draw(st.booleans())),
            {"stride": 1, "pad": 1},
        )
        choices = [
            *(
                [conv],
                [conv, p.Tanh(), conv],
                [conv, norm],
                [conv, norm, p.ReLU()],
                [p.Dropout(0.2)],
            ),
            *([conv, norm, p.ReLU(), p.MaxPool(3, **overlapping)], [p.AvgPool(3, **overlapping)]),
            *([p.Sigmoid()], [p.Normalize([0.1, 0.2, 0.3], 2)], [p.LocalResponseNorm(3, alpha=2)]),
        ]
        kind = draw(st.integers(0, 3 if depth < 2 else 1))
        if kind == 2:
            shortcut = draw(st.just([]) | nested_layers(depth + 1))
            layers.append(p.Residual(draw(nested_layers(depth + 1)), shortcut=shortcut))
        else:
            layers += (
                [p.Frozen(draw(nested_layers(depth + 1)))]
                if kind == 3
                else draw(st.sampled_from(choices))
            )
    endings = [
        *([], [p.ReLU(), p.MaxPool(2)], [p.GlobalAvgPool()], [p.AvgPool(2)]),
        [p.Conv(5, 3, stride=2), p.Maxout(2)],
        [p.MaxPool(2), p.Dense(30), p.BatchNorm(), p.ReLU()],
    ]
    return layers if depth else layers + draw(st.sampled_from(endings))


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


def noise(seed, shape=(12, 12)):
    """Random bytes, which are a copy of no other seed's."""
    return np.random.default_rng(seed).integers(256, size=shape, dtype=np.uint8)
