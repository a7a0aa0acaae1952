"""ResNet-18 in pycnn's own layers, with published weights.

The weights are `timm/resnet18.a1_in1k` on Hugging Face, under the Apache 2.0 licence: Wightman,
Touvron and Jégou, "ResNet strikes back" (2021), trained on ImageNet. The architecture is that of
He, Zhang, Ren and Sun (2016).
"""

import hashlib
import json
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pycnn.layers import (
    BatchNorm,
    Conv,
    Dense,
    GlobalAvgPool,
    Layer,
    MaxPool,
    Normalize,
    ReLU,
    Residual,
)
from pycnn.net import Net
from pycnn.net.building import arrays_of, count_steps
from pycnn.support import InputError, PathLike, require_extra, require_one_of, root_cause

NAMES = ("resnet18",)
CREDIT = (
    "ResNet-18's weights are timm/resnet18.a1_in1k, by Wightman, Touvron and Jégou (2021), "
    "under the Apache 2.0 licence"
)


class HubFile(NamedTuple):
    """A file on Hugging Face, pinned so that it cannot change."""

    repository: str
    name: str
    revision: str
    sha256: str


WEIGHTS = HubFile(
    "timm/resnet18.a1_in1k",
    "model.safetensors",
    "491b427b45c94c7fb0e78b5474cc919aff584bbf",
    "80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612",
)
CLASS_NAMES = HubFile(
    "microsoft/resnet-50",
    "config.json",
    "34c2154c194f829b11125337b98c8f5f9965ff19",
    "a1be0f56d516d0b55f9844ce0fbfe5fb359195cba6c6c102d41ae6c202c84d5e",
)


def pretrained(name: str) -> Net:
    """A trained net by name. "resnet18" takes (224, 224, 3) and knows ImageNet's 1,000 classes.

    The first call downloads 47 MB into Hugging Face's cache. It needs pycnn's extra `pretrained`.
    """
    require_one_of("pretrained net", str(name).lower(), NAMES)
    safetensors = require_extra("safetensors.numpy", "a pretrained net")
    published = safetensors.load_file(_fetch(WEIGHTS))
    labels = json.loads(_fetch(CLASS_NAMES).read_bytes())["id2label"]

    net = Net((224, 224, 3), resnet18_layers())
    for ours, theirs in zip(arrays_of(net).values(), _published_names(), strict=True):
        value = published[theirs]  # PyTorch has a filter's channels first
        ours[...] = value.transpose(0, 2, 3, 1) if value.ndim == 4 else value
    net.classes, net.preparation = _short_names([labels[str(i)] for i in range(1000)]), "crop"
    count_steps(net, None)
    net.trained_on = np.zeros(1, np.uint64)  # stands for ImageNet; empty means unknown
    return net


def is_named(path: PathLike) -> bool:
    """Whether this stands for a pretrained net, and not for a model of the user's."""
    own = Path(path).is_file() or Path(path, "model.npz").exists()
    return str(path).lower() in NAMES and not own


def resnet18_layers() -> list[Layer]:
    """A stem that shrinks the image fourfold, eight residual blocks, and the output layer."""
    layers: list[Layer] = [Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])]
    layers += [*_normed(64, 7, stride=2), ReLU(), MaxPool(3, stride=2, pad=1)]
    for filters in (64, 128, 256, 512):
        layers += residual_block(filters, stride=1 if filters == 64 else 2)
        layers += residual_block(filters, stride=1)
    return [*layers, GlobalAvgPool(), Dense(1000)]


def residual_block(filters: int, stride: int) -> list[Layer]:
    """ResNet's basic block. With a stride, the shortcut must shrink the image too."""
    body = [*_normed(filters, 3, stride), ReLU(), *_normed(filters, 3, stride=1)]
    return [Residual(body, shortcut=_normed(filters, 1, stride) if stride > 1 else []), ReLU()]


def _normed(filters: int, size: int, stride: int) -> list[Layer]:
    return [Conv(filters, size, stride=stride, pad=size // 2, bias=False), BatchNorm()]


def _published_names() -> list[str]:
    """PyTorch's name for each of our Params and then each of our Buffers, in order."""
    pairs = [("conv1", "bn1")]
    for stage in (1, 2, 3, 4):
        for block in (f"layer{stage}.0", f"layer{stage}.1"):
            pairs += [(f"{block}.conv{i}", f"{block}.bn{i}") for i in (1, 2)]
            if stage > 1 and block.endswith("0"):
                pairs.append((f"{block}.downsample.0", f"{block}.downsample.1"))
    params = [n for conv, bn in pairs for n in (f"{conv}.weight", f"{bn}.weight", f"{bn}.bias")]
    buffers = [f"{bn}.running_{kind}" for _, bn in pairs for kind in ("mean", "var")]
    return [*params, "fc.weight", "fc.bias", *buffers]


def _short_names(labels: list[str]) -> list[str]:
    """The first of each class's synonyms, and its number where two classes share that name."""
    firsts = [label.partition(",")[0] for label in labels]
    return [name if firsts.count(name) == 1 else f"{name} ({i})" for i, name in enumerate(firsts)]


def _fetch(file: HubFile) -> Path:
    hub = require_extra("huggingface_hub", "a pretrained net")
    try:
        with warnings.catch_warnings():  # in a notebook it asks for widgets, which it does not need
            warnings.filterwarnings("ignore", "IProgress not found")
            path = Path(hub.hf_hub_download(file.repository, file.name, revision=file.revision))
    except Exception as error:  # its own errors, its HTTP client's, and the disk's
        raise InputError(
            f"could not get {file.name} of {file.repository} from Hugging Face "
            f"({root_cause(error)}). Without it, name a model file that was made elsewhere with "
            'pycnn.save(pycnn.pretrained("resnet18"), "resnet18.npz")'
        ) from error
    with path.open("rb") as content:
        if hashlib.file_digest(content, "sha256").hexdigest() != file.sha256:
            raise InputError(f"{path.resolve()} is damaged; delete it, and it is downloaded again")
    return path
