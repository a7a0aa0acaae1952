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
job, folder, file = sys.argv[1:]
options = {"task": "masks", "ignore": 11, "size": (192, 256)} if job == "masks" else {"size": 224}
data = pycnn.datasets.load(folder, **options)
pycnn.save(pycnn.transfer(pycnn.pretrained("resnet18"), data), file)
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


def ours(job, folder, model, out):
    """The seconds, the megabytes, the steps and the test score."""
    command = ["-m", "pycnn", "train", folder, *FLAGS[job], "--out", Path(out, "run")]
    seconds, megabytes, _ = timed(command, {"PYTHONPATH": str(ROOT)})
    record = json.loads(Path(out, "run", "run.json").read_text())
    return seconds, megabytes, record["steps"], next(iter(record["test_measures"].values()))


def theirs(job, folder, model, out):
    command = [ROOT / "benchmarks/job_in_torch.py", job, folder, model, out]
    seconds, megabytes, output = timed(command, KEEP_FREED_MEMORY)
    return seconds, megabytes, *map(float, output.split())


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
        with tempfile.TemporaryDirectory() as scratch:
            model = Path(scratch, "untrained.npz")
            timed(["-c", SAVE_UNTRAINED, job, folder, model], {"PYTHONPATH": str(ROOT)})
            rounds = np.array([
                [side(job, folder, model, tempfile.mkdtemp(dir=scratch)) for side in (ours, theirs)]
                for _ in range(flags.rounds)
            ])  # fmt: skip
        ratio = np.median(rounds[:, 1, 0] / rounds[:, 0, 0])
        pairs = zip(np.median(rounds, axis=0).T, [".1f", ",.0f", ",.0f", ".3f"], strict=True)
        cells = [f"{a:{form}} / {b:{form}}" for (a, b), form in pairs]
        print(f"| {job} | **{ratio:.2f}** |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
