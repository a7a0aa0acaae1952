"""Write pytorch_nested.json and pytorch_resnet18.json. Needs `pip install torch==2.13.0 ".[all]"`.

The first has five training steps of a nested net in float64, and the second the scores of the
published ResNet-18 for a pattern. pycnn is not imported.
"""

import json
from pathlib import Path

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import nn
from torch.nn import functional as f

LAYERS = """
    Normalize([0.1, 0.2], [0.5, 2]), Conv(4, 3, pad=1, bias=False), BatchNorm, ReLU, MaxPool(2),
    Residual([Conv(4, 3, pad=1), BatchNorm(momentum=0.3), Residual([Tanh, Conv(4, 1)]), ReLU]),
    Frozen([Conv(4, 1), BatchNorm]),
    Residual([Conv(6, 3, stride=2, pad=1), BatchNorm(fixed_statistics=True)],
             shortcut=[Conv(6, 1, stride=2, bias=False), BatchNorm(eps=0.01)]),
    AvgPool(2, stride=1, pad=1), GlobalAvgPool, Dense(5), BatchNorm, Tanh, Dense(3)
"""
STEPS, BATCH = 5, 70


class Nested(nn.Module):
    """LAYERS, with the modules in the same order."""

    def __init__(self):
        super().__init__()
        conv, norm = nn.Conv2d, nn.BatchNorm2d
        self.stem = nn.Sequential(
            conv(2, 4, 3, 1, 1, bias=False), norm(4), nn.ReLU(), nn.MaxPool2d(2)
        )
        self.outer = nn.Sequential(conv(4, 4, 3, 1, 1), norm(4, momentum=0.3))
        self.inner = conv(4, 4, 1)
        self.frozen = nn.Sequential(conv(4, 4, 1), norm(4)).requires_grad_(False)
        self.body = nn.Sequential(conv(4, 6, 3, 2, 1), norm(6))
        self.shortcut = nn.Sequential(conv(4, 6, 1, 2, bias=False), norm(6, eps=0.01))
        self.head = nn.Sequential(nn.Linear(6, 5), nn.BatchNorm1d(5), nn.Tanh(), nn.Linear(5, 3))
        self.frozen.eval(), self.body.eval()

    def forward(self, x):
        x = (x - torch.tensor([0.1, 0.2])) / torch.tensor([0.5, 2])
        x = self.stem(x.permute(0, 3, 1, 2))
        h = self.outer(x)
        x = self.frozen(x + (h + self.inner(h.tanh())).relu())
        x = f.avg_pool2d(self.body(x) + self.shortcut(x), 2, 1, 1)
        return self.head(x.mean(dim=(2, 3)))


def listed(tensors):
    """In pycnn's order of axes, and flat."""
    return [(t.permute(0, 2, 3, 1) if t.ndim == 4 else t).flatten().tolist() for t in tensors]


def nested():
    torch.set_default_dtype(torch.float64)
    torch.manual_seed(0)
    net = Nested()
    params, buffers = list(net.parameters()), [b for b in net.buffers() if b.ndim]
    for tensor in params + buffers:
        tensor.data = (tensor + 0.3 * torch.rand_like(tensor)).round(decimals=3)
    angles = np.arange(STEPS * BATCH * 160) ** 2 % 99_991  # whole, so the same on any processor
    x = torch.tensor(np.sin(angles)).reshape(STEPS, BATCH, 10, 8, 2)
    y = torch.arange(BATCH) % 3
    found = {"layers": LAYERS, "initial": listed(params + buffers), "losses": []}
    sgd = torch.optim.SGD([p for p in params if p.requires_grad], lr=0.1, momentum=0.9)
    for step in range(STEPS):
        sgd.zero_grad()
        (loss := f.cross_entropy(scores := net(x[step]), y)).backward()
        found["losses"].append(loss.item())
        if step == 0:
            found["outputs"] = scores.softmax(dim=1).tolist()
            found["gradients"] = listed(0 * p if p.grad is None else BATCH * p.grad for p in params)
        sgd.step()
    return found | {"final": listed(params + buffers), "scores": net.eval()(x[0]).tolist()}


def resnet18():
    revision = "491b427b45c94c7fb0e78b5474cc919aff584bbf"
    path = hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors", revision=revision)
    w = {name: tensor.double() for name, tensor in load_file(path).items()}

    def normed(x, conv, norm, stride):
        x = f.conv2d(x, w[f"{conv}.weight"], None, stride, w[f"{conv}.weight"].shape[-1] // 2)
        names = ("running_mean", "running_var", "weight", "bias")
        return f.batch_norm(x, *(w[f"{norm}.{name}"] for name in names))

    row, column, channel = np.indices((224, 224, 3))
    x = torch.tensor((row * (channel + 1) + column**2 // 40) % 256 / 255)
    x = (x - torch.tensor([0.485, 0.456, 0.406])) / torch.tensor([0.229, 0.224, 0.225])
    x = f.max_pool2d(normed(x.permute(2, 0, 1)[None], "conv1", "bn1", 2).relu(), 3, 2, 1)
    for name in (f"layer{stage}.{block}" for stage in (1, 2, 3, 4) for block in (0, 1)):
        stride = 2 if f"{name}.downsample.0.weight" in w else 1
        h = normed(x, f"{name}.conv1", f"{name}.bn1", stride).relu()
        if stride == 2:
            x = normed(x, f"{name}.downsample.0", f"{name}.downsample.1", 2)
        x = (x + normed(h, f"{name}.conv2", f"{name}.bn2", 1)).relu()
    scores = f.linear(x.mean(dim=(2, 3)), w["fc.weight"], w["fc.bias"])
    return {"scores": scores[0].round(decimals=5).tolist()}


if __name__ == "__main__":
    for make in (nested, resnet18):
        text = json.dumps({"torch": torch.__version__, **make()})
        Path(__file__).with_name(f"pytorch_{make.__name__}.json").write_text(text + "\n")
