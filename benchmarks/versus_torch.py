"""pycnn against PyTorch at its best on this CPU. Needs `pip install torch==2.13.0`.

Both sides run the same nets from the same weights on the same batches, with float32, Adam, every
core and the same allocator settings. Their processes stay alive and take short turns, so that a
busy machine slows both alike. PyTorch counts with the faster of its two memory layouts.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from multiprocessing import Process
from pathlib import Path

import numpy as np

import pycnn
from pycnn import BatchNorm, Conv, Dense, GlobalAvgPool, ReLU
from pycnn.models.pretrained import residual_block, resnet18_layers

GREY = ["lenet", "convnetjs", "keras", "javacnn", "vgg"]  # on MNIST; the others on CIFAR-10
NETS = [*GREY[:4], "cifar", "vgg", "resnet", "resnet8", "resnet18"]
KEEP_FREED_MEMORY = {"MALLOC_TRIM_THRESHOLD_": "4000000000", "MALLOC_MMAP_THRESHOLD_": "1000000000"}
TURN, PREDICTING_BATCH = 0.35, 16  # seconds, and pictures


def layers_of(name):
    if name == "resnet18":
        return resnet18_layers()
    if name == "resnet8":
        blocks = [*residual_block(16, 1), *residual_block(32, 2), *residual_block(64, 2)]
        stem = [Conv(16, 3, pad=1, bias=False), BatchNorm(), ReLU()]
        return [*stem, *blocks, GlobalAvgPool(), Dense(10)]
    return [*pycnn.presets.get(name), Dense(10)]


def store(name, cifar, folder):
    """Write the net, and some examples for it."""
    part = pycnn.datasets.load("mnist" if name in GREY else cifar).limit(3000).train
    x, y = part.images, part.labels
    if name == "resnet18":
        x, y = x[:64].repeat(7, axis=1).repeat(7, axis=2), y[:64]
    model, data = Path(folder, "model.npz"), Path(folder, "data.npz")
    pycnn.save(pycnn.Net(x.shape[1:], layers_of(name)), model)
    np.savez(data, x, y)
    return model, data


def keep_awake(core):
    """Spin whenever nothing else wants this core: a cloud host lends a sleeping one to others."""
    os.sched_setaffinity(0, {core})
    os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
    parent = os.getppid()
    while os.getppid() == parent:
        sum(range(10_000))


def turn(process, seconds):
    time.sleep(0.03)  # for the last side's threads to stop spinning
    print(seconds, file=process.stdin, flush=True)
    return [float(number) for number in process.stdout.readline().split()]


def contest(title, arguments, rivals, rounds):
    """Print a row of the table."""
    script, env = Path(__file__).with_name("contestants.py"), os.environ | KEEP_FREED_MEMORY
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "env": env}
    with ExitStack() as stack:
        commands = ([sys.executable, script, side, *arguments] for side in ["pycnn", *rivals])
        sides = [stack.enter_context(subprocess.Popen(command, **pipes)) for command in commands]
        for side in sides:
            turn(side, 0.5)  # to warm up
        results = np.array([[turn(side, TURN) for side in sides] for _ in range(rounds)])
    speeds, peaks = np.median(results[..., 0], axis=0), results[-1, :, 1]
    best = 1 + speeds[1:].argmax()
    low, middle, high = np.percentile(results[:, 0, 0] / results[:, best, 0], [25, 50, 75])
    print(
        f"| {title} | {speeds[0]:,.0f} | {speeds[best]:,.0f} | **{middle:.2f}** "
        f"({low:.2f} to {high:.2f}) | {peaks[0]:.0f} | {peaks[best]:.0f} |",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nets", nargs="*", default=NETS, choices=NETS)
    parser.add_argument("--batches", nargs="*", default=["128", "20"])
    parser.add_argument("--rounds", type=int, default=11)
    parser.add_argument("--cifar", default="cifar10", help="32 x 32 colour pictures of ten classes")
    parser.add_argument("--compile", action="store_true", help="race torch.compile instead")
    parser.add_argument("--awake", action="store_true", help="for Linux virtual machines")
    flags = parser.parse_args()
    for core in os.sched_getaffinity(0) if flags.awake else ():
        Process(target=keep_awake, args=(core,), daemon=True).start()
    rivals = ["torch-compile"] if flags.compile else ["torch", "torch-last"]

    print("| | pycnn | PyTorch | ratio (quartiles) | pycnn MB | PyTorch MB |")
    print("|---" + "|---:" * 5 + "|")
    for net in flags.nets:
        with tempfile.TemporaryDirectory() as folder:
            files = store(net, flags.cifar, folder)
            rows = {f"`{net}`, batch {batch}": ["train", batch] for batch in flags.batches}
            if net == "resnet18":
                rows = {"`resnet18`, predicting": ["predict", str(PREDICTING_BATCH)]}
            for title, task in rows.items():
                contest(title, [*task, *files], rivals, flags.rounds)


if __name__ == "__main__":
    main()
