"""The layer that joins the branches of a U-Net, or of an Inception block."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pycnn.layers.base import Backward, Context, Layer
from pycnn.layers.chain import chain, params_of
from pycnn.layers.contract import as_layers
from pycnn.layers.nesting import build_chain
from pycnn.support import Array, Generator, InputError, Shape


@dataclass
class Concat(Layer):
    """Run each branch on x, and join the results along the channels.

    A branch is a list of layers, and an empty list passes x on. Backward, each gets its own
    channels of dy, and since all of them saw x, their dx add up.
    """

    branches: Sequence[Sequence[Layer]]

    def __post_init__(self) -> None:
        if not isinstance(self.branches, list | tuple) or not self.branches:
            raise InputError("the branches must be a list of lists, such as [[], [Conv(8, 1)]]")
        self.branches = [as_layers(branch, "each branch") for branch in self.branches]

    def children(self) -> Sequence[Layer]:
        return [layer for branch in self.branches for layer in branch]

    def build(self, input_shape: Shape, rng: Generator) -> None:
        shapes = [build_chain(branch, input_shape, rng) for branch in self.branches]
        if len({shape[:-1] for shape in shapes}) > 1:
            raise InputError(
                f"its branches give {shapes}, and only their channels may differ. "
                "(Upsample undoes a MaxPool(2) only where the height and width are even.)"
            )
        self.params = params_of(self.children())

    def forward(self, x: Array, ctx: Context) -> tuple[Array, Backward]:
        ys, backwards = zip(*(chain(branch, x, ctx) for branch in self.branches), strict=True)
        ends = np.cumsum([y.shape[-1] for y in ys])

        def backward(dy: Array) -> tuple[Array | None, list[Array]]:
            shares = zip(backwards, np.split(dy, ends[:-1], axis=-1), strict=True)
            dxs, dparams = zip(*(back(share) for back, share in shares), strict=True)
            dx = sum(dxs[1:], dxs[0]) if ctx.needs_dx else None
            return dx, [gradient for branch in dparams for gradient in branch]

        return np.concatenate(ys, axis=-1), backward
