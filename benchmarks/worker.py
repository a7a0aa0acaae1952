"""One side of the speed benchmark, in a process that stays alive between its turns.

    python benchmarks/worker.py SIDE MODEL.npz DATA.npz

SIDE is pycnn, whichever version is on the path; torch; torch-last, with the channels last in
memory; or torch-compile. For each line "TASK BATCH SECONDS" on standard input it works that long,
and prints its speed and peak memory. A version of pycnn that lacks one of the layers prints NaN.
"""

import inspect
import itertools
import json
import resource
import sys
from pathlib import Path
from time import perf_counter

import numpy as np


class Pycnn:
    def __init__(self, model):
        import pycnn

        def revive(value):  # an earlier version cannot read a later one's file
            if not isinstance(value, dict):
                return list(map(revive, value)) if isinstance(value, list) else value
            if "tuple" in value:
                return value["tuple"]
            kind = getattr(pycnn, value["class"])
            known = inspect.signature(kind).parameters
            return kind(**{k: revive(v) for k, v in value["options"].items() if k in known})

        config = json.loads(str((arrays := np.load(model))["config"]))
        layers, loss = revive(config["layers"]), revive(config["loss"])
        self.net = pycnn.Net(config["input_shape"], layers, loss=loss)
        for param in self.net.params:
            param.value[...] = arrays[param.name]
        self.trainer = pycnn.Adam(self.net)

    def train(self, x, y):
        self.trainer.batch_size = len(x)
        return self.trainer.train(x, y).loss

    def predict(self, x, y):
        return self.net.predict(x)


class Torch:
    def __init__(self, model, side):
        import torch
        from in_torch import translate

        self.torch = torch
        self.layout = torch.contiguous_format if side == "torch" else torch.channels_last
        self.net = translate(np.load(model)).to(memory_format=self.layout)
        self.adam = torch.optim.Adam(self.net.parameters(), eps=1e-7, fused=True)
        self.run = torch.compile(self.net) if side == "torch-compile" else self.net

    def as_tensor(self, x):
        images = self.torch.from_numpy(x).permute(0, 3, 1, 2)
        return images.to(self.torch.float32, memory_format=self.layout).div_(255)

    def train(self, x, y):
        self.net.train()
        self.adam.zero_grad()
        logits = self.run(self.as_tensor(x))
        loss = self.torch.nn.functional.cross_entropy(logits, self.torch.from_numpy(y))
        loss.backward()
        self.adam.step()
        return loss.item()

    def predict(self, x, y):
        self.net.eval()
        with self.torch.inference_mode():
            return self.run(self.as_tensor(x)).argmax(1).numpy()


def batches(x, y, size):
    """The same shuffled batches for every side, for ever."""
    for rng in map(np.random.default_rng, itertools.count()):
        for chosen in rng.permutation(len(x))[: len(x) // size * size].reshape(-1, size):
            yield x[chosen], y[chosen]


def megabytes():
    """The peak. On Linux, getrusage would count the parent's too."""
    if sys.platform == "linux":
        return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 2**10
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def main(side, model, data):
    examples = list(np.load(data).values())
    try:
        library = Pycnn(model) if side == "pycnn" else Torch(model, side)
    except AttributeError:
        library = None
    for task, batch, seconds in map(str.split, sys.stdin):
        if not library:
            print("nan nan", flush=True)
            continue
        work, stream = getattr(library, task), batches(*examples, int(batch))
        work(*next(stream))  # the other side has just had the caches
        began, count = perf_counter(), 0
        while perf_counter() - began < float(seconds):
            work(*next(stream))
            count += int(batch)
        print(count / (perf_counter() - began), megabytes(), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
