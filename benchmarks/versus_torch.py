"""pycnn against PyTorch at its best on this CPU, and against its own earlier commits.

All sides run the same nets from the same weights on the same batches, with float32, Adam, every
core and the same allocator settings. Their processes stay alive and take short turns, so that a
busy machine slows all alike. PyTorch (`pip install torch==2.13.0`) counts with the faster of its
two memory layouts.
"""

import argparse
import io
import os
import subprocess
import sys
import tempfile
import time
import zipfile
from contextlib import ExitStack
from multiprocessing import Process
from pathlib import Path
from subprocess import PIPE

import numpy as np

import pycnn
from pycnn import BatchNorm, Conv, Dense, GlobalAvgPool, PerPixel, ReLU, Softmax, Tanh
from pycnn.models.pretrained import residual_block, resnet18_layers

ROOT = Path(__file__).resolve().parents[1]
GREY = ["linear", "mlp", "lenet", "convnetjs", "keras", "javacnn", "strides", "vgg"]  # on MNIST
NETS = [*GREY, "cifar", "resnet", "resnet8", "resnet18", "unet"]  # the others on CIFAR-10
TASKS = {"resnet18": ["predict 16"], "unet": ["train 8", "predict 8"]}
USUAL_TASKS = ["train 128", "train 20", "predict 500"]
TORCH_SIDES = {"eager": ["torch", "torch-last"], "compile": ["torch-compile"], "none": []}
KEEP_FREED_MEMORY = {"MALLOC_TRIM_THRESHOLD_": "4000000000", "MALLOC_MMAP_THRESHOLD_": "1000000000"}


def layers_of(name):
    if name == "resnet18":
        return resnet18_layers()
    if name == "resnet8":
        blocks = [*residual_block(16, 1), *residual_block(32, 2), *residual_block(64, 2)]
        stem = [Conv(16, 3, pad=1, bias=False), BatchNorm(), ReLU()]
        return [*stem, *blocks, GlobalAvgPool(), Dense(10)]
    if name == "strides":
        return [
            Conv(8, 5, stride=2, pad=2),
            Tanh(),
            Conv(16, 3, stride=2, pad=1),
            Tanh(),
            Dense(10),
        ]
    return [*pycnn.presets.get(name), Conv(12, 1) if name == "unet" else Dense(10)]


def store(name, cifar, folder):
    """Write the net, and some examples for it."""
    split = pycnn.datasets.load("mnist" if name in GREY else cifar).limit(3000).train
    x, y, loss = split.images, split.labels, Softmax()
    if name == "resnet18":
        x, y = x[:64].repeat(7, axis=1).repeat(7, axis=2), y[:64]
    if name == "unet":  # 72 x 96, with 12 levels of green for classes
        x = x[:64, :24].repeat(3, axis=1).repeat(3, axis=2)
        y, loss = x[..., 1].astype(np.int64) * 12 // 256, PerPixel(Softmax())
    model, data = Path(folder, "model.npz"), Path(folder, "data.npz")
    pycnn.save(pycnn.Net(x.shape[1:], layers_of(name), loss=loss), model)
    np.savez(data, x, y)
    return model, data


def keep_awake(core):
    """Spin whenever nothing else wants this core: a cloud host lends a sleeping one to others."""
    os.sched_setaffinity(0, {core})
    os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
    parent = os.getppid()
    while os.getppid() == parent:
        sum(range(10_000))


def checked_out(commit, folder):
    """A folder with that commit's package in it."""
    archive = subprocess.check_output(["git", "archive", "--format=zip", commit, "pycnn"], cwd=ROOT)
    zipfile.ZipFile(io.BytesIO(archive)).extractall(target := tempfile.mkdtemp(dir=folder))
    return target


def start(side, files, path=ROOT):
    command = [sys.executable, ROOT / "benchmarks/worker.py", side, *files]
    env = os.environ | KEEP_FREED_MEMORY | {"PYTHONPATH": str(path)}
    return subprocess.Popen(command, stdin=PIPE, stdout=PIPE, text=True, env=env)


def turn(process, task, seconds):
    time.sleep(0.03)  # for the last side's threads to stop spinning
    print(task, seconds, file=process.stdin, flush=True)
    return [float(number) for number in process.stdout.readline().split()]


def compare(task, versions, torches, flags):
    """The cells of a row: our speed, its ratio to each other side's, and the peaks of memory."""
    warm = {side: turn(side, task, flags.turn)[0] for side in [*versions, *torches]}
    sides = [versions[0], *sorted(torches, key=warm.get)[-1:], *versions[1:]]
    turns = [[turn(side, task, flags.turn) for side in sides] for _ in range(flags.rounds)]
    speeds, peaks = np.transpose(turns, (2, 1, 0))
    cells = [f"{np.median(speeds[0]):,.0f}"]
    for low, middle, high in np.percentile(speeds[0] / speeds[1:], [25, 50, 75], axis=1).T:
        cells.append("" if np.isnan(middle) else f"**{middle:.2f}** ± {(high - low) / 2:.2f}")
    shown = peaks[:2] if torches else peaks[:1]  # ours, and PyTorch's
    return [*cells, " / ".join(f"{peak:.0f}" for peak in shown[:, -1])]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nets", nargs="*", default=NETS, choices=NETS)
    parser.add_argument("--tasks", nargs="*", help='such as "train 64" or "predict 1"')
    parser.add_argument("--commits", nargs="*", default=[], help="earlier versions to time too")
    parser.add_argument("--torch", default="eager", choices=TORCH_SIDES)
    parser.add_argument("--rounds", type=int, default=11)
    parser.add_argument("--turn", type=float, default=0.35, help="seconds")
    parser.add_argument("--cifar", default="cifar10", help="32 x 32 colour images of ten classes")
    parser.add_argument("--awake", action="store_true", help="for Linux virtual machines")
    flags = parser.parse_args()
    for core in os.sched_getaffinity(0) if flags.awake else ():
        Process(target=keep_awake, args=(core,), daemon=True).start()
    torch_sides = TORCH_SIDES[flags.torch]

    others = ["PyTorch", *flags.commits] if torch_sides else flags.commits
    titles = [f"over {name}" for name in others]
    print("| Net | Task, batch | Images a second |", " | ".join(titles), "| MB |")
    print("|---|---" + "|--:" * (len(titles) + 2) + "|")
    with tempfile.TemporaryDirectory() as folder:
        paths = [ROOT, *(checked_out(commit, folder) for commit in flags.commits)]
        for net in flags.nets:
            files = store(net, flags.cifar, folder)
            with ExitStack() as stack:
                versions = [stack.enter_context(start("pycnn", files, path)) for path in paths]
                torches = [stack.enter_context(start(side, files)) for side in torch_sides]
                for task in flags.tasks or TASKS.get(net, USUAL_TASKS):
                    cells = compare(task, versions, torches, flags)
                    print(f"| `{net}` | {task} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
