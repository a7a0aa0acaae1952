"""Profiles: the share of the time that each kind of work takes. It needs Linux or macOS.

A timer interrupts the main thread a thousand times a second, and the time since the last
interruption goes to the innermost function that has a line in the table below.
"""

import argparse
import signal
import tempfile
from collections import Counter
from functools import partial
from time import perf_counter

import numpy as np
from versus_torch import store
from worker import Pycnn, batches

import pycnn

STEPS = [
    "linear train 128", "mlp train 128", "javacnn train 20", "vgg train 128", "resnet train 128",
    "resnet8 train 128", "unet train 8", "unet predict 8", "resnet18 predict 16",
]  # fmt: skip
# Each kind of work, and parts of the "file:function" that does it.
IN_A_STEP = {
    "Transforms": ["_points", "_spectrum", "Filters.transformed"],
    "Products": ["py:matmul", "_threaded_matmul", "py:dense", "weight_gradient"],
    "Copies": ["im2col.py", "winograd.py", "conv.py", "shards.py", "to_hwnc", "as_numbers"],
    "Elementwise": ["batchnorm.py", "basic.py", "pycnn/layers/"],
    "Loss": ["pycnn/losses/", "pixels.py", "_add_loss"],
    "Optimizer": ["_decay_and_update", "in_jobs"],
}
IN_A_JOB = {
    "Loading": ["py:decode"],
    "Frozen stages, once": ["py:_features"],
    "Frozen stages, again": ["_take_kernel.<locals>.<lambda>"],
    "Loss": ["pycnn/losses/", "_add_loss"],
    "Rest of the steps": ["Trainer.train"],
    "Rest of validation": ["py:validate"],
    "Test": ["py:evaluate", "py:scores_of"],
}
# These count even around a function that is listed: a transform is made of matrix products too.
OUTERMOST = {"Transforms", "Frozen stages, once", "Test"}


def kind_of(frame, kinds):
    found = []
    while frame:
        name = f"{frame.f_code.co_filename}:{frame.f_code.co_qualname}"
        found += [kind for kind, parts in kinds.items() if any(part in name for part in parts)]
        frame = frame.f_back
    return next(iter([*OUTERMOST.intersection(found), *found]), "Other")


def profile(work, kinds):
    """The percentages, as cells of a table."""
    seconds, last = Counter(), perf_counter()

    def sample(_, frame):
        nonlocal last
        spent = perf_counter() - last
        seconds[kind_of(frame, kinds)] += spent
        last = perf_counter()
        signal.setitimer(signal.ITIMER_REAL, 0.001)

    signal.signal(signal.SIGALRM, sample)
    signal.setitimer(signal.ITIMER_REAL, 0.001)
    work()
    signal.signal(signal.SIGALRM, signal.SIG_IGN)
    return [f"{100 * seconds[kind] / seconds.total():.0f}" for kind in [*kinds, "Other"]]


def row(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def profile_step(name, task, batch, cifar):
    with tempfile.TemporaryDirectory() as folder:
        model, data = store(name, cifar, folder)
        step, stream = getattr(Pycnn(model), task), batches(*np.load(data).values(), int(batch))

    def speed(threads, seconds):
        pycnn.set_threads(threads)
        began, count = perf_counter(), 0
        while perf_counter() - began < seconds:
            step(*next(stream))
            count += 1
        return count / (perf_counter() - began)

    gain = np.median([speed(None, 0.3) / speed(1, 0.3) for _ in range(5)])
    row(f"`{name}`, {task} {batch}", *profile(lambda: speed(1, 3), IN_A_STEP), f"{gain:.1f}")


def profile_job(job, folder):
    options = {"task": "masks", "ignore": 11} if job == "masks" else {}
    with tempfile.TemporaryDirectory() as out:
        run = partial(pycnn.train, folder, out=out, progress=False, **options)
        row(job, *profile(run, IN_A_JOB))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cifar", help="32 x 32 colour images of ten classes, to profile steps")
    parser.add_argument("--photos", help="a folder of JPEG files for each class")
    parser.add_argument("--masks", help="CamVid's folder")
    flags = parser.parse_args()
    if flags.cifar:
        row("Step", *IN_A_STEP, "Other", "Gain from threads")
        for step in STEPS:
            profile_step(*step.split(), flags.cifar)
    pycnn.set_threads(None)
    row("Job", *IN_A_JOB, "Other")
    for job in ("photos", "masks"):
        if getattr(flags, job):
            profile_job(job, getattr(flags, job))


if __name__ == "__main__":
    main()
