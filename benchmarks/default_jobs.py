"""The plain `pycnn train` on photos and on masks, as a whole command, against job_in_torch.py.

The two sides take turns. Each time runs from the start of the process to its end.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from multiprocessing import Process
from pathlib import Path
from time import perf_counter

import numpy as np
from versus_torch import KEEP_FREED_MEMORY, ROOT, keep_awake

FLAGS = {"photos": [], "masks": ["--task", "masks", "--ignore", "11"]}
# In a process of its own, since a child's peak memory is at least its parent's.
SAVE_UNTRAINED = """
import sys, pycnn
run, file = sys.argv[1:]
net = pycnn.load(run)
untrained = pycnn.Net(net.input_shape, net.layers, loss=net.loss)  # only Frozen keeps its weights
if net.task == "classes":  # as `transfer` does
    untrained.layers[-1].params[0].value[...] = 0
pycnn.save(untrained, file)
"""


def timed(command, env):
    """The seconds, the peak megabytes and the output of a Python command."""
    began = perf_counter()
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
    with subprocess.Popen([sys.executable, *command], env=os.environ | env, **pipes) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"this command failed: {command}")
    megabytes = usage.ru_maxrss / (2**10 if sys.platform == "linux" else 2**20)
    return perf_counter() - began, megabytes, output


def ours(job, folder, out):
    """The seconds, the megabytes, the steps and the test score."""
    command = ["-m", "pycnn", "train", folder, *FLAGS[job], "--out", out / "run"]
    seconds, megabytes, _ = timed(command, {"PYTHONPATH": str(ROOT)})
    record = json.loads((out / "run/run.json").read_text())
    return seconds, megabytes, record["steps"], next(iter(record["test_measures"].values()))


def theirs(job, folder, out):
    """The same for PyTorch, with the net and the settings of the run that `ours` has just made."""
    model = out / "untrained.npz"
    timed(["-c", SAVE_UNTRAINED, out / "run", model], {"PYTHONPATH": str(ROOT)})
    command = [ROOT / "benchmarks/job_in_torch.py", job, folder, model, out / "run/run.json", out]
    seconds, megabytes, output = timed(command, KEEP_FREED_MEMORY)
    return seconds, megabytes, *map(float, output.split())


def one_round(job, folder):
    with tempfile.TemporaryDirectory() as out:
        return [side(job, folder, Path(out)) for side in (ours, theirs)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photos", help="a folder of JPEG files for each class")
    parser.add_argument("--masks", help="CamVid's folder")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--awake", action="store_true", help="for Linux virtual machines")
    flags = parser.parse_args()
    for core in os.sched_getaffinity(0) if flags.awake else ():
        Process(target=keep_awake, args=(core,), daemon=True).start()

    print("| Job | Ratio | Seconds, pycnn / PyTorch | Peak MB | Steps | Test score |")
    print("|---" + "|--:" * 5 + "|")
    for job in FLAGS:
        folder = getattr(flags, job)
        if not folder:
            continue
        rounds = np.array([one_round(job, folder) for _ in range(flags.rounds)])
        ratio = np.median(rounds[:, 1, 0] / rounds[:, 0, 0])
        pairs = zip(np.median(rounds, axis=0).T, [".1f", ",.0f", ",.0f", ".3f"], strict=True)
        cells = [f"{a:{form}} / {b:{form}}" for (a, b), form in pairs]
        print(f"| {job} | **{ratio:.2f}** |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
