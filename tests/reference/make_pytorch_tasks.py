"""Write pytorch_tasks.json. Needs `pip install torch==2.13.0`. pycnn is not imported.

In float64: each loss of the tasks on made-up scores, the outputs and gradients of a nested U-Net,
and the steps of PyTorch's Muon. Arrays are stored in pycnn's order of axes.
"""

import json
from pathlib import Path

import torch
from torch import nn
from torch.nn import functional as f

UNET = """
    Reshape((12, 6, -1)), Conv(2, 3, pad=1, bias=False), BatchNorm, ReLU,
    Concat([[], [MaxPool(2), Conv(3, 3, pad=1), Tanh,
                 Concat([[Conv(2, 1)], [AvgPool(3), Conv(2, 3, pad=1), Upsample(3)], []]),
                 Upsample()]]),
    Conv(3, 1)
"""


def random(*shape):
    return torch.randn(shape).round(decimals=2)


def losses():
    """By the loss as pycnn writes it: scores, targets, each example's loss, and the gradient."""
    rows, images, w = 3 * random(5, 3), 3 * random(2, 2, 4, 3), torch.tensor([0.5, 2, 1])
    labels, masks = torch.randint(3, (5,)), torch.randint(3, (2, 2, 4))
    soft, tags, numbers = random(5, 3).softmax(1), (random(5, 3) > 0).double(), 40 * random(5, 3)
    pixels, each = torch.randint(256, images.shape), {"reduction": "none"}
    options = each | {"weight": w, "label_smoothing": 0.2}
    smoothed = "CrossEntropy(smoothing=0.2, weights=[0.5, 2, 1])"

    def over_pixels(**options):
        return lambda s, y: f.cross_entropy(s.permute(0, 3, 1, 2), y, **options).mean((1, 2))

    cases = [
        ("CrossEntropy()", rows, labels, lambda s, y: f.cross_entropy(s, y, **each)),
        (smoothed, rows, labels, lambda s, y: f.cross_entropy(s, y, **options)),
        (smoothed, rows, soft, lambda s, y: f.cross_entropy(s, y, **options)),
        ("BinaryCrossEntropy()", rows, tags,
         lambda s, y: f.binary_cross_entropy_with_logits(s, y, **each).sum(1)),
        ("ScaledRegression(7, [0.5, 2, 1])", rows, numbers,
         lambda s, y: f.mse_loss(s, (y - 7) / w, **each).sum(1) / 2),
        ("PerPixel(Softmax())", images, masks, over_pixels(**each)),
        (f"PerPixel({smoothed})", images, masks, over_pixels(**options)),
        ("PerPixel(Regression())", images, pixels,
         lambda s, y: f.mse_loss(s, y / 255, **each).sum(3).mean((1, 2)) / 2),
    ]  # fmt: skip
    for name, scores, y, function in cases:
        scores = scores.clone().requires_grad_()
        (found := function(scores, y)).sum().backward()
        yield [name, scores.tolist(), y.tolist(), found.tolist(), scores.grad.tolist()]


def listed(tensors):
    return [(t.permute(0, 2, 3, 1) if t.ndim == 4 else t).flatten().tolist() for t in tensors]


def unet():
    conv = nn.Conv2d
    parts = nn.ModuleList([conv(2, 2, 3, 1, 1, bias=False), nn.BatchNorm2d(2), conv(2, 3, 3, 1, 1)])
    parts += [conv(3, 2, 1), conv(3, 2, 3, 1, 1), conv(9, 3, 1)]
    first, norm, down, beside, bottom, last = parts
    for param in (params := list(parts.parameters())):
        param.data = random(*param.shape)
    x, y = random(3, 4, 36), torch.randint(3, (3, 12, 6))
    fine = norm(first(x.reshape(3, 12, 6, 2).permute(0, 3, 1, 2))).relu()
    h = down(f.max_pool2d(fine, 2)).tanh()
    h = torch.cat([beside(h), f.interpolate(bottom(f.avg_pool2d(h, 3)), scale_factor=3), h], 1)
    scores = last(torch.cat([fine, f.interpolate(h, scale_factor=2)], 1))
    (loss := f.cross_entropy(scores, y)).backward()
    found = {"layers": UNET, "x": x.tolist(), "y": y.tolist(), "initial": listed(params)}
    found |= {"outputs": listed([scores.softmax(1)]), "loss": loss.item()}
    return found | {"gradients": listed(len(x) * param.grad for param in params)}


def muon():
    """Given gradients for a wide and a tall matrix, and how each has moved from 1 after them."""
    for shape in [(4, 9), (7, 4)]:
        gradients, p = random(4, *shape), torch.ones(shape, requires_grad=True)
        optimizer = torch.optim.Muon([p], 0.01, weight_decay=0.1, adjust_lr_fn="match_rms_adamw")
        for p.grad in gradients:
            optimizer.step()
        yield {"gradients": gradients.tolist(), "moved": (p - 1).tolist()}


if __name__ == "__main__":
    torch.set_default_dtype(torch.float64)
    torch.manual_seed(0)
    found = {"losses": list(losses()), "unet": unet(), "muon": list(muon())}
    text = json.dumps({"torch": torch.__version__, **found})
    Path(__file__).with_name("pytorch_tasks.json").write_text(text + "\n")
