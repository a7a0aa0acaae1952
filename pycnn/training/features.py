"""Frozen layers at the front of a net give the same output in every epoch, so they run once."""

import copy
import math
from dataclasses import replace

import numpy as np

from pycnn.datasets import Dataset, Part
from pycnn.layers import Frozen
from pycnn.losses import Regression
from pycnn.net import Net
from pycnn.net.inputs import Features
from pycnn.training.progress import progress_bar

MAX_BYTES = 2**30  # of features; more are computed in each epoch, unless the images take more


def with_frozen_features(net: Net, data: Dataset, progress: bool) -> Dataset:
    """The data, with the outputs of the net's Frozen first layer in place of its images."""
    size = len(data.train) * math.prod(net.shapes[0]) * net.dtype.itemsize
    fits = size <= max(MAX_BYTES, data.train.images.nbytes)
    if not (fits and len(net.layers) > 1 and type(net.layers[0]).forward is Frozen.forward):
        return data
    train = _features(net, data.train, progress)
    return replace(data, train=train, val=data.val and _features(net, data.val, progress))


def _features(net: Net, part: Part, progress: bool) -> Part:
    front = copy.copy(net)
    front.layers, front.loss = net.layers[:1], Regression()  # whose scores are flat
    features = np.empty((len(part), *net.shapes[0]), net.dtype)
    size = net.footprint.piece_size(len(part), False)
    with progress_bar(progress, total=len(part), desc="frozen layers", unit=" images") as bar:
        for start in range(0, len(part), size):
            scores = front.scores(part.images[start : start + size])
            features[start : start + size] = scores.reshape(-1, *net.shapes[0])
            bar.update(len(scores))
    return replace(part, images=features.view(Features))
