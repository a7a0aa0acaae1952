"""How many examples go through a net at once.

To bound the memory, a large batch is split into micro-batches, whose gradients add up. That changes
no result, unless a layer looks across the examples. Then the batch stays together. Of pycnn's
layers only BatchNorm does so, in training. A user's own layer is assumed to do so in training.
Outside training it is tried on two examples.
"""

import copy
import math

import numpy as np

from pycnn.layers import BatchNorm, Context, Layer, chain, nesting
from pycnn.net.tracing import outside_training, watch
from pycnn.support import Array, InputError, Shape

MAX_NUMBERS = 36_000_000  # the activations of one micro-batch
MAX_EXAMPLES = 512  # in one micro-batch
MAX_BATCH_BYTES = 4 * 2**30  # the activations of a batch that must stay together


class Footprint:
    """The memory that a net takes for one example, and what follows for a batch."""

    def __init__(
        self, layers: list[Layer], shapes: list[Shape], weights: int, itemsize: int
    ) -> None:
        """`shapes` are those of the input, and of each layer's output at any depth."""
        activations = sum(map(math.prod, shapes))
        # Each micro-batch reads all the weights, so many weights call for large micro-batches.
        self.capacity = max(8, min(MAX_EXAMPLES, (MAX_NUMBERS + 16 * weights) // activations))
        self.largest_batch = MAX_BATCH_BYTES // (activations * itemsize)
        self._layers = layers
        self._input_shape = shapes[0]
        self._all_built_in = nesting.are_built_in(layers)

    def micro_batch_size(self, count: int, training: bool) -> int:
        """How many of `count` examples make a micro-batch."""
        if count <= min(self.capacity, self.largest_batch):
            return count
        if not self._looks_across(training):
            return self.capacity
        if count > self.largest_batch:
            raise InputError(
                "a layer may look across the examples (BatchNorm does, with ctx.mean, and a layer "
                f"of your own may), so they cannot be split, but the activations of {count:,} "
                f"would pass 4 GiB; use at most {self.largest_batch:,} at once (--batch-size), "
                "or smaller images"
            )
        return count

    def _looks_across(self, training: bool) -> bool:
        if self._all_built_in:
            return self.uses_batch_mean(training)
        if training:
            return True
        # Does the last layer give the same for two examples together as for each one alone?
        ctx = outside_training(0)
        x = ctx.rng.random((2, *self._input_shape), np.float32)
        together, *alone = (chain(self._layers, batch, ctx)[0] for batch in (x, x[:1], x[1:]))
        return not np.allclose(together, np.concatenate(alone), rtol=1e-3, atol=1e-4)

    def uses_batch_mean(self, training: bool) -> bool:
        """Whether a layer's forward calls `ctx.mean`. A copy of a user's layer is run to see."""
        if self._all_built_in:
            return training and any(
                isinstance(layer, BatchNorm) and not layer.fixed_statistics
                for layer in nesting.outside_frozen(self._layers)
            )
        averaged = []

        class NotingMeans(Context):
            def mean(self, a: Array) -> Array:
                averaged.append(a)
                return super().mean(a)

        x = nesting.trial_batch(self._layers, self._input_shape)
        ctx = NotingMeans(training, np.random.default_rng(0), needs_dx=False)
        watch(copy.deepcopy(self._layers), x, ctx)
        return bool(averaged)
