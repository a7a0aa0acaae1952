"""Two numbers that tell whether a layer is learning: its gradient's size, and its step's."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from pycnn.layers import Param
from pycnn.support.arrays import Array
from pycnn.trainers import Trainer


@contextmanager
def measuring(trainer: Trainer, row: dict[str, float], *, wanted: bool) -> Iterator[None]:
    """Around one update, add to `row` two root mean squares of each layer's weights.

    LAYER.gradient is that of the mean gradient, and LAYER.update is the step's over the weights'.
    """
    if not wanted:
        yield
        return
    weights: dict[str, list[Param]] = {}
    for param in trainer.net.params:
        if not param.name.endswith(".biases"):
            weights.setdefault(param.name.partition(".")[0], []).append(param)
    before = {param: param.value.copy() for params in weights.values() for param in params}

    def watch(examples: int) -> None:
        scale = examples * trainer.settings[0].loss_scale
        for layer, params in weights.items():
            row[f"{layer}.gradient"] = _rms([param.grad for param in params]) / scale

    usual, trainer._watch = trainer._watch, watch
    try:
        yield
    finally:
        trainer._watch = usual
    with np.errstate(over="ignore", invalid="ignore"):
        for layer, params in weights.items():
            if 0 < (size := _rms([before[param] for param in params])) < math.inf:
                row[f"{layer}.update"] = _rms([p.value - before[p] for p in params]) / size


def _rms(arrays: list[Array]) -> float:
    return math.sqrt(sum(np.vdot(a, a) for a in arrays) / sum(a.size for a in arrays))
