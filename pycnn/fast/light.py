"""Light layers, for which a job is some of the examples, taken through several layers in a row.

A light layer is over too soon for threads to share it. This way they meet once a pass instead of
once a layer, and each job stays in its core's cache. Heavy layers, and any that draw random
numbers, use the batch's statistics or are a user's own, always get the whole batch.
"""

import math
from collections.abc import Sequence

import numpy as np

from pycnn.fast.grids import from_grid, to_grid
from pycnn.fast.threads import each, split
from pycnn.fast.twin import Twin
from pycnn.layers import LAYERS, BatchNorm, Context, Dropout, Frozen, Layer
from pycnn.layers.base import Backward, Gradients
from pycnn.support import Array

LIGHT = 60_000  # weights at most, since each job reads them all and makes their gradient
LIGHT_JOB, MAX_JOB = 125_000, 2_000_000  # the first Conv's outputs: worth a thread; in the cache
MAX_EXAMPLES = 128


def count_light(layers: Sequence[Layer], ctx: Context) -> int:
    """How many of the first layers are light: none, unless they leave little to join."""
    count, shrinks = 0, False
    for layer in layers:
        is_heavy = sum(param.value.size for param in layer.params) > LIGHT
        if is_heavy or not _takes_some(layer, ctx):
            break
        count, shrinks = count + 1, shrinks or getattr(layer, "stride", 1) > 1
    return count if shrinks else 0


def _takes_some(layer: Layer, ctx: Context) -> bool:
    if type(layer) in (BatchNorm, Dropout):
        return not ctx.training
    is_listed = type(layer) in LAYERS and type(layer) is not Frozen  # it makes jobs of its own
    return is_listed and all(_takes_some(child, ctx) for child in layer.children())


class Light(Twin):
    """A Chain, run on some of the examples in each job."""

    def forward(self, x: Array, ctx: Context) -> tuple[Array, Backward]:
        run = self.plain[0].forward
        filters = len(self.params[0].value) if self.params else 1
        outputs = x.size // x.shape[-1] * filters
        needed = math.ceil(max(outputs / MAX_JOB, len(x) / MAX_EXAMPLES))
        # Few jobs, as each costs the same calls; further threads help within them.
        jobs = split(len(x), max(2 * needed - 1, min(2, outputs // LIGHT_JOB)))
        if len(jobs) == 1:
            return run(x, ctx)
        ys, backwards = zip(*each(lambda job: run(x[job], ctx), jobs), strict=True)

        def backward(dy: Array) -> tuple[Array | None, Gradients]:
            found = each(lambda i: backwards[i](dy[jobs[i]]), range(len(jobs)))
            dxs, gradients = zip(*found, strict=True)
            by_param = zip(*gradients, strict=True)
            sums = [None if first is None else sum(rest, first) for first, *rest in by_param]
            return _join(dxs) if ctx.needs_dx else None, sums

        return _join(ys), backward


def _join(arrays: Sequence[Array]) -> Array:
    if arrays[0].ndim != 4:
        return np.concatenate(arrays)
    return from_grid(np.concatenate([to_grid(a) for a in arrays], axis=2))
