"""Two numbers that tell whether a layer is learning: its gradient's size, and its step's."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from pycnn.fast.threads import computing
from pycnn.layers import BatchNorm, Param
from pycnn.layers.chain import params_of
from pycnn.layers.nesting import walk
from pycnn.support import Array
from pycnn.trainers import Trainer

MEASUREMENTS = 60  # in a run, at most


@contextmanager
def measuring(trainer: Trainer, row: dict[str, float], done: int, total: int) -> Iterator[None]:
    """Around some of the `total` updates, add to `row` two root mean squares for each layer.

    LAYER.gradient is that of the mean gradient, and LAYER.update is the step's over the weights'.
    """
    if done % max(5, total // MEASUREMENTS):
        yield
        return
    norms = [layer for layer, _ in walk(trainer.net.layers) if isinstance(layer, BatchNorm)]
    of_batch_norm = set(params_of(norms))
    weights: dict[str, list[Param]] = {}
    for param in trainer.net.params:
        if not (param.frozen or param.name.endswith(".biases") or param in of_batch_norm):
            weights.setdefault(param.name.partition(".")[0], []).append(param)
    before = {param: param.value.copy() for params in weights.values() for param in params}

    def measure() -> None:  # just before the step, which clears the gradients
        scale = trainer.accumulated * trainer.settings[0].loss_scale
        for layer, params in weights.items():
            row[f"{layer}.gradient"] = _rms([param.grad for param in params]) / scale

    trainer._observers.append(measure)
    try:
        yield
    finally:
        trainer._observers.remove(measure)
    with computing():
        for layer, params in weights.items():
            if 0 < (size := _rms([before[param] for param in params])) < math.inf:
                row[f"{layer}.update"] = _rms([p.value - before[p] for p in params]) / size


def _rms(arrays: list[Array]) -> float:
    return math.sqrt(sum(np.vdot(a, a) for a in arrays) / sum(a.size for a in arrays))
