"""What the plain `pycnn train` does with photos or masks, as a tuned PyTorch script.

    python benchmarks/job_in_torch.py photos|masks FOLDER MODEL.npz RUN.json OUT

FOLDER has a folder of JPEG files for each class, or is CamVid. MODEL.npz is pycnn's own net before
training, and RUN.json has the settings that pycnn chose. The script decodes on every core, keeps
the channels last, folds BatchNorm into the frozen convolutions, and computes the frozen features
once. Like pycnn, it validates after each epoch, scores the test split, saves the net and draws the
loss. Unlike pycnn, it splits photos at random, and looks for no copies.
"""

import json
import math
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import torch
from in_torch import Concat, Frozen, translate
from matplotlib.figure import Figure
from PIL import Image
from torch import nn
from torch.nn.functional import cross_entropy

UNLABELLED = 11  # in CamVid's masks
FROZEN_BATCH = 8  # the fastest of 4, 8, 16 and 32


def read_all(read, files):
    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        return torch.from_numpy(np.stack(list(pool.map(read, files))))


def read_images(files, size):
    def read(file):
        image = Image.open(file)
        image.draft(None, (512, 512))
        return np.asarray(image.convert("RGB").resize(size, reducing_gap=3))

    return read_all(read, files).permute(0, 3, 1, 2)


def photos(folder, size):
    """The images and labels of the training, validation and test splits."""
    files = sorted(folder.glob("*/*"))
    classes = sorted({file.parent for file in files})
    x = read_images(files, size)
    y = torch.tensor([classes.index(file.parent) for file in files])
    shares = [round(share * len(files)) for share in (0.72, 0.08)]
    splits = torch.randperm(len(files)).split([*shares, len(files) - sum(shares)])
    return [(x[chosen], y[chosen]) for chosen in splits]


def masks(folder, size):
    """The same, with the masks at their own size."""
    splits = []
    for split in ("train", "val", "test"):
        files = sorted((folder / split).glob("*.png"))
        labels = [folder / f"{split}annot" / file.name for file in files]
        y = read_all(lambda file: np.asarray(Image.open(file)), labels)
        splits.append((read_images(files, size), y))
    return splits


def frozen_stages(net):
    return [module for module in net.modules() if isinstance(module, Frozen)]


@torch.no_grad()
def features(net, images):
    """The output of each frozen stage, for all the images."""
    stored = []
    for start in range(0, len(images), FROZEN_BATCH):
        x = images[start : start + FROZEN_BATCH].float() / 255
        for i, stage in enumerate(frozen_stages(net)):
            x = stage(x)
            if not start:  # stored with the channels last, and as float16 if they are images
                dtype = torch.float16 if x.shape[-1] > 1 else torch.float32
                stored.append(torch.empty(len(images), *x.shape[2:], x.shape[1], dtype=dtype))
            stored[i][start : start + FROZEN_BATCH] = x.permute(0, 2, 3, 1)
    return stored


def logits(net, stored, batch):
    """The net's output, with the stored features in place of each frozen stage."""
    outputs = (stage[batch].permute(0, 3, 1, 2).float() for stage in stored)

    def run(modules, x):
        for module in modules:
            if isinstance(module, Frozen):
                x = next(outputs)
            elif isinstance(module, Concat):
                x = torch.cat([run(branch, x) for branch in module], dim=1)
            else:
                x = module(x)
        return x

    return run(net, None)


def resized(labels, size):
    """Masks at another size. Class numbers stay as they are."""
    if labels.ndim == 1:
        return labels
    return nn.functional.interpolate(labels[:, None], size, mode="nearest-exact")[:, 0]


def loss_of(out, labels):
    return cross_entropy(out, labels.long(), ignore_index=UNLABELLED if labels.ndim > 1 else -1)


@torch.no_grad()
def score(net, stored, labels):
    """The loss; and the accuracy, or for masks the mean IoU at their own size."""
    net.eval()
    loss, confusion = 0, 0
    for batch in torch.arange(len(labels)).split(64 if labels.ndim == 1 else 8):
        out, y = logits(net, stored, batch), labels[batch]
        count = out.shape[1]
        loss += loss_of(out, resized(y, out.shape[2:])).item() * len(batch)
        predicted = resized(out.argmax(1).to(y.dtype), y.shape[1:])
        pairs = torch.bincount((y * count + predicted).ravel(), minlength=count**2)
        confusion += pairs[: count**2].reshape(count, count)
    right = confusion.diag()
    if labels.ndim == 1:
        return loss / len(labels), right.sum() / confusion.sum()
    return loss / len(labels), (right / (confusion.sum(0) + confusion.sum(1) - right)).mean()


def main(job, folder, model, record, out):
    torch.manual_seed(0)
    run = json.loads(Path(record).read_text())
    batch_size, epochs, rate = run["batch_size"], run["epochs"], run["learning_rate"]
    height, width = run["size"]
    load = {"photos": photos, "masks": masks}[job]
    (x, y), (val_x, val_y), (test_x, test_y) = load(Path(folder), (width, height))
    net = translate(np.load(model)).to(memory_format=torch.channels_last)
    train, val = features(net, x), features(net, val_x)
    y = resized(y, x.shape[2:])

    steps = epochs * math.ceil(len(x) / batch_size)
    learned = [param for param in net.parameters() if param.requires_grad]
    groups = [
        {
            "params": [param for param in learned if param.ndim > 1],
            "weight_decay": run["weight_decay"],
        },
        {"params": [param for param in learned if param.ndim == 1], "weight_decay": 0},
    ]
    adam = torch.optim.AdamW(groups, rate, eps=1e-7, fused=True)
    losses, val_losses = [], []
    for _ in range(epochs):
        net.train()
        for batch in torch.randperm(len(x)).split(batch_size):
            progress = (len(losses) + 0.5) / steps
            for group in adam.param_groups:
                group["lr"] = rate * min(progress / 0.05, (1 - progress) / 0.95)
            adam.zero_grad()
            loss = loss_of(logits(net, train, batch), y[batch])
            loss.backward()
            adam.step()
            losses.append(loss.item())
        val_losses.append(score(net, val, val_y)[0])
    del train, val
    _, result = score(net, features(net, test_x), test_y)

    torch.save(net.state_dict(), Path(out, "model.pt"))
    figure = Figure()
    figure.subplots().plot(losses, "-", np.linspace(0, steps, epochs + 1)[1:], val_losses, "o")
    figure.savefig(Path(out, "loss.png"))
    print(steps, float(result))


if __name__ == "__main__":
    main(*sys.argv[1:])
