"""Seconds to an accuracy: `pycnn train` with Muon, against Adam at this or another commit.

Each run is the whole command, from starting Python to writing the run folder, with nothing else
running. It prints a table, and draws lenet's validation accuracy against the clock.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from subprocess import DEVNULL, PIPE
from time import perf_counter

import numpy as np
from versus_torch import ROOT, checked_out

from pycnn import History, plots

BENCHMARKS = {  # the flags, Adam's epochs, and Muon's number of seeds
    "lenet": ("mnist", 8, 3),
    "vgg": ("mnist --net vgg --augment", 10, 3),
    "resnet": ("cifar10 --net resnet --augment both", 15, 1),
}


def timed(words, package, folder):
    """The command's seconds and test accuracy, and each epoch's seconds and validation accuracy."""
    out = Path(tempfile.mkdtemp(dir=folder))
    command = [sys.executable, "-m", "pycnn", "train", *words, "--out", out]
    env, began = os.environ | {"PYTHONPATH": str(package)}, perf_counter()
    with subprocess.Popen(command, cwd=folder, env=env, stdout=DEVNULL, stderr=PIPE) as process:
        ends = [perf_counter() - began for line in process.stderr if line.startswith(b"epoch")]
    seconds, record = perf_counter() - began, json.loads((out / "run.json").read_bytes())
    curve = History.load(out / "history.csv").curve("val_accuracy")[1]
    return seconds, record["test_accuracy"], ends, 100 * curve


def scaled_up(words, epochs, package, folder):
    """The seconds that so many epochs would take, from a run of two."""
    seconds, _, ends, _ = timed([*words, "--epochs", "2"], package, folder)
    return seconds + (epochs - 2) * (ends[1] - ends[0]), np.nan


@plots.styled()
def draw(title, adam, muon):
    ax = (figure := plots.figure(6.5, 3.6, title)).subplots()
    for (name, runs), colour in zip(
        {"Adam": adam, "Muon": muon}.items(), plots.COLOURS[:2], strict=True
    ):
        for i, (_, _, ends, curve) in enumerate(runs):
            ax.plot(ends, curve, "o-", color=colour, markersize=4, label=None if i else name)
    ax.set(
        xlabel="seconds since the command began", ylabel="validation accuracy (%)", xlim=(0, None)
    )
    ax.legend(loc="lower right")
    ax.grid()
    return figure


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nets", nargs="*", default=[*BENCHMARKS], choices=BENCHMARKS)
    parser.add_argument("--commit", default="HEAD", help="the one that trains with Adam")
    parser.add_argument("--cifar", type=os.path.abspath, help="CIFAR-10 as files; or download it")
    parser.add_argument("--out", default="time-to-accuracy.png")
    parser.add_argument(
        "--quick", action="store_true", help="time 2 of Adam's epochs, but for lenet"
    )
    flags = parser.parse_args()
    print("| `pycnn train` | Adam | Seconds | Muon | Seconds | Share of the time |")
    print("|---|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        earlier = checked_out(flags.commit, folder)
        for net in flags.nets:
            text, epochs, seeds = BENCHMARKS[net]
            words = [flags.cifar or word if word == "cifar10" else word for word in text.split()]
            if flags.quick and net != "lenet":
                adam = [scaled_up(words, epochs, earlier, folder)]
            else:
                adam = [timed(words, earlier, folder)]
            words += ["--trainer", "muon", "--seed"]
            muon = [timed([*words, str(seed)], ROOT, folder) for seed in range(seeds)]
            means = [np.mean([run[:2] for run in runs], axis=0) for runs in (adam, muon)]
            cells = " | ".join(f"{accuracy:.2%} | {seconds:.0f}" for seconds, accuracy in means)
            print(f"| `{text}` | {cells} | {means[1][0] / means[0][0]:.2f} |", flush=True)
            if net == "lenet":
                plots.save(draw("pycnn train mnist: a point for each epoch", adam, muon), flags.out)


if __name__ == "__main__":
    main()
