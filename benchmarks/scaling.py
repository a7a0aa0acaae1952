"""How pycnn's time and memory grow, and what the loop around the arithmetic costs.

Each measurement runs in a new process, so that it has a peak memory of its own.
"""

import multiprocessing
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from statistics import median
from time import perf_counter

import numpy as np
from worker import megabytes

import pycnn
from pycnn.datasets import Dataset, Part
from pycnn.loops.preparing import validation_indices


def seconds(work, *args, **options):
    began = perf_counter()
    work(*args, **options)
    return perf_counter() - began


def adam(net="lenet", shape=(28, 28, 1), **options):
    return pycnn.Adam(pycnn.Net(shape, [*pycnn.presets.get(net), pycnn.Dense(10)]), **options)


def median_and_range(ratios):
    return f"{median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"


def start_up():
    def python(*words):
        return seconds(subprocess.run, [sys.executable, *words], capture_output=True, check=True)

    ratios = [python("-m", "pycnn", "--help") / python("-c", "import numpy") for _ in range(21)]
    return "Time of `pycnn --help` over that of `import numpy`", median_and_range(ratios)


def bare(trainer, split):
    for i in range(0, len(split), 128):
        trainer.train(split.images[i : i + 128], split.labels[i : i + 128])


def loop():
    data = pycnn.datasets.load("mnist")
    split = data.train.take(validation_indices(data)[0])
    ratios = [
        seconds(bare, adam(), split) / seconds(pycnn.fit, adam(), data, epochs=1) for _ in range(9)
    ]
    return "Speed of `fit`, validation included, over bare `train` calls", median_and_range(ratios)


def ageing():
    """Short turns, so that both nets meet the same load on the machine."""
    data = pycnn.datasets.load("mnist")
    new, old = (adam(learning_rate=0.005, l2_decay=0.01) for _ in range(2))
    pycnn.fit(old, data, epochs=12)
    chunks = map(data.train.take, np.arange(len(data.train)).reshape(15, -1))
    ratios = [seconds(bare, new, chunk) / seconds(bare, old, chunk) for chunk in chunks]
    return "Speed of the 13th epoch over the first, with L2 decay", median_and_range(ratios)


def size(times):
    data = pycnn.datasets.load("mnist")
    train = Part(data.train.images.repeat(times, 0), data.train.labels.repeat(times))
    data = Dataset(train=train, test=data.test, classes=data.classes)
    speed = len(validation_indices(data)[0]) / seconds(pycnn.fit, adam(), data, epochs=1)
    return (
        f"An epoch of {len(train):,} digits ({train.images.nbytes / 2**20:.0f} MB)",
        f"{speed:,.0f} a second, {megabytes():.0f} MB",
    )


def step(net, shape, batch):
    rng = np.random.default_rng(0)
    x, y = rng.integers(0, 256, (batch, *shape), np.uint8), rng.integers(0, 10, batch)
    adam(net, shape, batch_size=batch).train(x, y)
    return f"`{net}`, a batch of {batch:,} images of {shape}", f"{megabytes():.0f} MB"


BENCHMARKS = [
    (start_up,),
    (loop,),
    (ageing,),
    (size, 1),
    (size, 10),
    (step, "lenet", (28, 28, 1), 128),
    (step, "lenet", (28, 28, 1), 60_000),
    (step, "cifar", (128, 128, 3), 128),
    (step, "cifar", (128, 128, 3), 1024),
]

if __name__ == "__main__":
    print("| Measurement | Result |\n|---|---|")
    for benchmark in BENCHMARKS:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            print("|", " | ".join(process.submit(*benchmark).result()), "|", flush=True)
