"""pycnn against PyTorch at its best on this CPU. Needs `pip install torch==2.13.0`.

Both sides train the same nets from the same weights on the same batches, with float32, Adam and
every core. They take turns in separate processes, and each ratio is the median over the turns.
A busy machine slows the two unequally, so the ratio of their best turns is given too.
"""

import argparse
import dataclasses
import json
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import median
from time import perf_counter

import numpy as np

import pycnn
from pycnn.models.layerlist import hidden_layers

NETS = ["lenet", "convnetjs", "keras", "javacnn", "cifar"]


def store(source, net, path):
    """Write the examples, and the first weights for both sides."""
    data = pycnn.datasets.load(source)
    params = pycnn.Net(data.shape, [*hidden_layers(net), pycnn.Dense(10)]).params
    np.savez(path, data.train.images, data.train.labels, *(param.value for param in params))
    return path


def run(side, task, net, batch, data):
    layers = [
        (type(layer).__name__, dataclasses.asdict(layer) if dataclasses.is_dataclass(layer) else {})
        for layer in [*hidden_layers(net), pycnn.Dense(10)]
    ]
    script = Path(__file__).with_name("contestants.py")
    command = [sys.executable, script, side, task, json.dumps(layers), str(batch), data]
    began = perf_counter()
    found = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    return found | {"result": perf_counter() - began} if task == "reach" else found


def contest(name, task, net, batch, data, pairs):
    """Print a row of the table. In each round PyTorch counts with the better of its layouts."""
    rounds, best = [], min if task == "reach" else max
    for _ in range(pairs):
        last, ours, plain = (
            run(s, task, net, batch, data) for s in ("torch-last", "pycnn", "torch")
        )
        rounds.append((ours, best(last, plain, key=lambda found: found["result"])))
    ratios = [ours["result"] / theirs["result"] for ours, theirs in rounds]
    cells = [
        f"{median(found[key] for found in side):,.{int(task == 'reach' and key == 'result')}f}"
        for key in ("result", "megabytes")
        for side in zip(*rounds, strict=True)
    ]
    spread = f"**{median(ratios):.2f}** ({min(ratios):.2f} to {max(ratios):.2f})"
    ours, theirs = (best(found["result"] for found in side) for side in zip(*rounds, strict=True))
    row = [name, *cells[:2], spread, f"{ours / theirs:.2f}", *cells[2:]]
    print("|", " | ".join(row), "|", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nets", nargs="*", default=NETS)
    parser.add_argument("--batches", nargs="*", type=int, default=[128, 20])
    parser.add_argument("--pairs", type=int, default=5)
    parser.add_argument("--cifar", default="cifar10", help="32 x 32 colour pictures of ten classes")
    parser.add_argument("--training-only", action="store_true")
    flags = parser.parse_args()

    print("| | pycnn | PyTorch | ratio (range) | best turns | pycnn MB | PyTorch MB |")
    print("|---" + "|---:" * 6 + "|")
    with tempfile.TemporaryDirectory() as folder:

        def stored(net):  # in a process of its own: a child inherits its parent's peak memory
            source = flags.cifar if net == "cifar" else "mnist"
            with ProcessPoolExecutor(1) as helper:
                return helper.submit(store, source, net, Path(folder, f"{net}.npz")).result()

        for net in flags.nets:
            data = stored(net)
            for batch in flags.batches:
                contest(f"`{net}`, batch {batch}", "train", net, batch, data, flags.pairs)
        if not flags.training_only:
            mnist = stored("lenet")
            contest("`lenet`, predicting", "predict", "lenet", 128, mnist, flags.pairs)
            contest("`lenet`, seconds to 98%", "reach", "lenet", 128, mnist, flags.pairs)


if __name__ == "__main__":
    main()
