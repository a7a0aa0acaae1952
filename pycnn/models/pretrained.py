"""ResNet-18 in pycnn's own layers, with published weights.

The weights are `timm/resnet18.a1_in1k` on Hugging Face, under the Apache 2.0 licence: Wightman,
Touvron and Jégou, "ResNet strikes back" (2021), trained on ImageNet. The architecture is that of
He, Zhang, Ren and Sun (2016).
"""

import hashlib
import json
import warnings
from multiprocessing.pool import ThreadPool
from pathlib import Path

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
from pycnn.support import InputError, PathLike, require_one_of, root_cause

CREDIT = (
    "ResNet-18's weights are timm/resnet18.a1_in1k, by Wightman, Touvron and Jégou (2021), "
    "under the Apache 2.0 licence"
)

# Two files on Hugging Face, pinned so that they cannot change: repository, name, revision, SHA-256.
WEIGHTS = (
    "timm/resnet18.a1_in1k",
    "model.safetensors",
    "491b427b45c94c7fb0e78b5474cc919aff584bbf",
    "80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612",
)
CLASS_NAMES = (
    "microsoft/resnet-50",
    "config.json",
    "34c2154c194f829b11125337b98c8f5f9965ff19",
    "a1be0f56d516d0b55f9844ce0fbfe5fb359195cba6c6c102d41ae6c202c84d5e",
)
PATIENCE = 6  # seconds to wait for the first byte of a download


def resnet18_layers() -> list[Layer]:
    """A stem that shrinks the image fourfold, eight residual blocks, and the output layer."""
    return [
        Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225]),
        *_conv_batchnorm(64, 7, stride=2), ReLU(), MaxPool(3, stride=2, pad=1),
        *residual_block(64), *residual_block(64),
        *residual_block(128, stride=2), *residual_block(128),
        *residual_block(256, stride=2), *residual_block(256),
        *residual_block(512, stride=2), *residual_block(512),
        GlobalAvgPool(), Dense(1000),
    ]  # fmt: skip


def residual_block(filters: int, stride: int = 1) -> list[Layer]:
    """ResNet's basic block. With a stride, the shortcut must shrink the image too."""
    body = [*_conv_batchnorm(filters, 3, stride), ReLU(), *_conv_batchnorm(filters, 3, stride=1)]
    shortcut = _conv_batchnorm(filters, 1, stride) if stride > 1 else []
    return [Residual(body, shortcut=shortcut), ReLU()]


def _conv_batchnorm(filters: int, size: int, stride: int) -> list[Layer]:
    return [Conv(filters, size, stride=stride, pad=size // 2, bias=False), BatchNorm()]


def pretrained(name: str) -> Net:
    """A trained net by name. "resnet18" takes (224, 224, 3) and knows ImageNet's 1,000 classes.

    The first call downloads 47 MB into Hugging Face's cache.
    """
    from safetensors.numpy import load_file

    require_one_of("pretrained net", str(name).lower(), ["resnet18"])
    theirs = load_file(_download(*WEIGHTS))
    net = Net((224, 224, 3), resnet18_layers())
    ours = net.arrays()

    # PyTorch's names for the convolutions, such as layer2.0.conv1, sort in the order of the net.
    convs = sorted(key.removesuffix(".weight") for key in theirs if theirs[key].ndim == 4)
    for i, conv in enumerate(convs, start=1):
        norm = conv.replace("conv", "bn").replace("downsample.0", "downsample.1")
        ours[f"conv{i}.weights"][:] = np.moveaxis(theirs[f"{conv}.weight"], 1, 3)  # channels last
        ours[f"batchnorm{i}.scale"][:] = theirs[f"{norm}.weight"]
        ours[f"batchnorm{i}.shift"][:] = theirs[f"{norm}.bias"]
        ours[f"batchnorm{i}.mean"][:] = theirs[f"{norm}.running_mean"]
        ours[f"batchnorm{i}.variance"][:] = theirs[f"{norm}.running_var"]
    ours["dense1.weights"][:] = theirs["fc.weight"]
    ours["dense1.biases"][:] = theirs["fc.bias"]

    # A class is named by its first synonym, and by its number too if another class has that name.
    synonyms = json.loads(_download(*CLASS_NAMES).read_bytes())["id2label"]
    names = [synonyms[str(i)].split(",")[0] for i in range(1000)]
    net.classes = [n if names.count(n) == 1 else f"{n} ({i})" for i, n in enumerate(names)]
    net.preparation = "crop"
    net.trained_on = np.zeros(1, np.uint64)  # stands for ImageNet; empty would mean unknown
    net.count_steps(None)
    return net


def is_pretrained(net: object) -> bool:
    """Whether this is a net from `pretrained`, even if it has been through a model file."""
    return isinstance(net, Net) and net.steps is None and net.preparation == "crop"


def is_named(path: PathLike) -> bool:
    """Whether the path stands for the pretrained net, and not for a model of the user's."""
    is_own = Path(path).is_file() or Path(path, "model.npz").exists()
    return str(path).lower() == "resnet18" and not is_own


def _download(repository: str, name: str, revision: str, sha256: str) -> Path:
    """The file in Hugging Face's cache. It is downloaded if it is not there yet."""
    import huggingface_hub as hub

    try:
        with warnings.catch_warnings():  # in a notebook it asks for widgets, which it does not need
            warnings.filterwarnings("ignore", "IProgress not found")
            if not hub.try_to_load_from_cache(repository, name, revision=revision):
                _require_response(hub.hf_hub_url(repository, name, revision=revision))
            path = Path(hub.hf_hub_download(repository, name, revision=revision))
    except Exception as error:  # its own errors, its HTTP client's, and the disk's
        raise InputError(
            f"could not get {name} of {repository} from Hugging Face ({root_cause(error)}). "
            "Without it, name a model file that was made elsewhere with "
            'pycnn.save(pycnn.pretrained("resnet18"), "resnet18.npz")'
        ) from error
    if hashlib.sha256(path.read_bytes()).hexdigest() != sha256:
        raise InputError(f"{path.resolve()} is damaged; delete it, and it is downloaded again")
    return path


def _require_response(url: str) -> None:
    """Ask for a file's first byte. A download would try again and again, for minutes."""
    from huggingface_hub import get_session
    from huggingface_hub.utils import build_hf_headers  # type: ignore[attr-defined]

    headers = build_hf_headers(headers={"Range": "bytes=0-0"})
    with ThreadPool(1) as pool:  # a request's own timeout does not cover looking up the host
        request = pool.apply_async(lambda: get_session().get(url, headers=headers))
        request.wait(PATIENCE)
        if not request.ready():
            raise TimeoutError(f"no answer in {PATIENCE} seconds")
        request.get().raise_for_status()
