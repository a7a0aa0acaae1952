"""The two sides of the speed race. Each runs alone in a process, and prints one JSON object.

    python benchmarks/contestants.py SIDE TASK LAYERS BATCH DATA.npz

SIDE is pycnn, torch, or torch-last for PyTorch with channels last in memory.
"""

import json
import resource
import sys
from time import perf_counter

import numpy as np

SECONDS = 1.5  # of measurement, after half a second of warm-up


class Pycnn:
    def __init__(self, layers, shape, batch, rate):
        import pycnn

        built = [getattr(pycnn, name)(**options) for name, options in layers]
        self.net = pycnn.Net(shape, built)
        self.trainer = pycnn.Adam(self.net, batch_size=batch, learning_rate=rate)

    def train(self, x, y):
        return self.trainer.train(x, y).loss

    def predict(self, x):
        return self.net.predict(x)


class Torch:
    def __init__(self, layers, shape, batch, rate, weights, channels_last):
        import torch

        torch.manual_seed(0)
        self.torch = torch
        self.layout = torch.channels_last if channels_last else torch.contiguous_format
        self.net = translate(layers, shape, weights).to(memory_format=self.layout)
        self.adam = torch.optim.Adam(self.net.parameters(), lr=rate, eps=1e-7, fused=True)

    def numbers(self, x):
        pictures = self.torch.from_numpy(x).permute(0, 3, 1, 2)
        return pictures.to(self.torch.float32, memory_format=self.layout).div_(255)

    def train(self, x, y):
        self.adam.zero_grad()
        scores = self.net(self.numbers(x))
        loss = self.torch.nn.functional.cross_entropy(scores, self.torch.from_numpy(y))
        loss.backward()
        self.adam.step()
        return loss.item()

    def predict(self, x):
        self.net.eval()
        with self.torch.inference_mode():
            pieces = [self.net(self.numbers(x[i : i + 250])) for i in range(0, len(x), 250)]
        self.net.train()
        return self.torch.cat(pieces).argmax(1).numpy()


def translate(layers, shape, weights):
    """The same net in PyTorch, with the same first weights."""
    import torch
    from torch import nn

    net, x = nn.Sequential(), torch.zeros(1, shape[2], *shape[:2])
    for name, o in layers:
        match name:
            case "Conv":
                new = [nn.Conv2d(x.shape[1], o["filters"], o["size"], o["stride"], o["pad"])]
            case "MaxPool":
                new = [nn.MaxPool2d(o["size"], o["stride"], o["pad"])]
            case "Dense":
                new = [nn.Flatten(), nn.Linear(x.numel(), o["units"])]
            case "ReLU":
                new = [nn.ReLU(inplace=True)]
            case "Dropout":
                new = [nn.Dropout(o["rate"])]
            case "LocalResponseNorm":
                norm = nn.LocalResponseNorm(o["size"], o["alpha"], o["beta"], o["k"])
                new = [nn.Unflatten(1, (-1, 1)), norm, nn.Flatten()]
        before = x
        for module in new:
            if hasattr(module, "weight"):
                w, b = torch.from_numpy(weights.pop(0)), torch.from_numpy(weights.pop(0))
                if name == "Dense" and before.ndim == 4:
                    w = w.reshape(len(w), *before.shape[2:], -1)
                w = w.permute(0, 3, 1, 2) if w.ndim == 4 else w  # PyTorch has the channels first
                module.load_state_dict({"weight": w.reshape(module.weight.shape), "bias": b})
            x = net.append(module)[-1](x)
    return net


def batches(x, y, size):
    """The same shuffled batches for every side, for ever."""
    rng = np.random.default_rng(0)
    while True:
        for chosen in rng.permutation(len(x))[: len(x) // size * size].reshape(-1, size):
            yield x[chosen], y[chosen]


def per_second(work):
    """How many examples a second `work` gets through; it returns how many it did."""
    for seconds in (0.5, SECONDS):
        began, count = perf_counter(), 0
        while perf_counter() - began < seconds:
            count += work()
    return count / (perf_counter() - began)


def megabytes():
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (2**20 if sys.platform == "darwin" else 2**10)


def main(side, task, layers, batch, path):
    with np.load(path) as data:
        x, y, *weights = data.values()
    settings = json.loads(layers), x.shape[1:], int(batch), 0.003 if task == "reach" else 0.001
    model = Pycnn(*settings) if side == "pycnn" else Torch(*settings, weights, side == "torch-last")

    def step():
        model.train(*next(stream))
        return int(batch)

    if task == "train":
        stream = batches(x, y, int(batch))
        result = per_second(step)
    elif task == "predict":
        result = per_second(lambda: len(model.predict(x[:5000])))
    else:  # reach 98% on 5,000 held-out digits, looking every 100 steps
        stream, result = batches(x[:-5000], y[:-5000], int(batch)), 0
        while not result or np.mean(model.predict(x[-5000:]) == y[-5000:]) < 0.98:
            result += sum(step() for _ in range(100))
    print(json.dumps({"result": result, "megabytes": megabytes()}))


if __name__ == "__main__":
    main(*sys.argv[1:])
