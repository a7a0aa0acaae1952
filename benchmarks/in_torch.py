"""A pycnn model file as a PyTorch module with the same weights. pycnn is not imported."""

import json
from collections import Counter

import torch
from torch import nn
from torch.nn.utils import fuse_conv_bn_eval


class Residual(nn.Module):
    def __init__(self, body, shortcut):
        super().__init__()
        self.body, self.shortcut = body, shortcut

    def forward(self, x):
        return self.body(x) + self.shortcut(x)


class Concat(nn.ModuleList):
    def forward(self, x):
        return torch.cat([branch(x) for branch in self], dim=1)


class Frozen(nn.Sequential):
    """Layers that do not learn, with each BatchNorm folded into the convolution before it."""

    def __init__(self, modules):
        super().__init__(*folded(modules))
        self.requires_grad_(False)


def folded(modules):
    found = nn.Sequential()
    for module in modules:
        if isinstance(module, nn.BatchNorm2d):
            module = fuse_conv_bn_eval(found.pop(-1).eval(), module.eval())
        elif isinstance(module, Residual):
            module = Residual(folded(module.body), folded(module.shortcut))
        found.append(module)
    return found


class Normalize(nn.Module):
    def __init__(self, mean, std):
        super().__init__()
        self.mean, self.std = (torch.tensor(a).reshape(-1, 1, 1) for a in (mean, std))

    def forward(self, x):
        return (x - self.mean) / self.std


def translate(arrays):
    """`arrays` is what `np.load` gives for the file."""
    config, counts = json.loads(str(arrays["config"])), Counter()

    def sequence(layers, x):
        modules = nn.Sequential()
        for layer in layers:
            kind, options = layer["class"], layer["options"]
            counts[kind] += 1
            name = f"{kind.lower()}{counts[kind]}"
            if kind == "Residual":
                new = [Residual(sequence(options["body"], x), sequence(options["shortcut"], x))]
            elif kind == "Concat":
                new = [Concat([sequence(branch, x) for branch in options["branches"]])]
            elif kind == "Frozen":
                new = [Frozen(sequence(options["layers"], x))]
            else:
                new = modules_for(kind, options, x)
                load(
                    new[-1],
                    {k.split(".")[1]: arrays[k] for k in arrays if k.startswith(f"{name}.")},
                    x,
                )
            for module in new:
                x = modules.append(module.eval())[-1](x.clone())
        return modules

    height, width, channels = config["input_shape"]
    with torch.no_grad():
        return sequence(config["layers"], torch.zeros(1, channels, height, width)).train()


def modules_for(kind, o, x):
    match kind:
        case "Conv":
            return [
                nn.Conv2d(
                    x.shape[1], o["filters"], o["size"], o["stride"], o["pad"], bias=o["bias"]
                )
            ]
        case "Dense":
            return [nn.Flatten(), nn.Linear(x.numel(), o["units"])]
        case "BatchNorm":
            return [nn.BatchNorm2d(x.shape[1], o["eps"], o["momentum"])]
        case "MaxPool":
            return [nn.MaxPool2d(o["size"], o["stride"], o["pad"])]
        case "GlobalAvgPool":
            return [nn.AdaptiveAvgPool2d(1)]
        case "ReLU":
            return [nn.ReLU(inplace=True)]
        case "Tanh":
            return [nn.Tanh()]
        case "Upsample":
            return [nn.Upsample(scale_factor=o["factor"])]
        case "Dropout":
            return [nn.Dropout(o["rate"])]
        case "Normalize":
            return [Normalize(o["mean"], o["std"])]
        case "LocalResponseNorm":
            norm = nn.LocalResponseNorm(o["size"], o["alpha"], o["beta"], o["k"])
            return [nn.Unflatten(1, (-1, 1)), norm, nn.Flatten()]
    raise ValueError(f"no translation for {kind}")


def load(module, ours, x):
    theirs = {"weights": "weight", "biases": "bias", "scale": "weight", "shift": "bias"}
    theirs |= {"mean": "running_mean", "variance": "running_var"}
    for name, array in ours.items():
        value, target = torch.from_numpy(array), getattr(module, theirs[name])
        if value.ndim == 2 and x.ndim == 4:  # a dense layer that sees an image
            value = value.reshape(len(value), *x.shape[2:], -1)
        value = value.permute(0, 3, 1, 2) if value.ndim == 4 else value  # the channels first
        target.copy_(value.reshape(target.shape))
