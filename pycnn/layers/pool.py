"""Layers that keep the largest of a group. The gradient goes to the winner alone."""

from dataclasses import KW_ONLY, dataclass

from pycnn.fast.maximum import sliding_max
from pycnn.layers.base import Backward, Context, Layer, require_pictures
from pycnn.support.arrays import Array
from pycnn.support.errors import InputError, require_whole


@dataclass
class MaxPool(Layer):
    """Shrink the picture by keeping the largest number of each size x size window.

    What was found is kept, and exactly where is forgotten. The stride is the size unless
    given. Padding never wins, and in a tie one input gets the whole gradient.
    """

    size: int
    _: KW_ONLY
    stride: int | None = None
    pad: int = 0

    def __post_init__(self) -> None:
        self.stride = self.size if self.stride is None else self.stride
        require_whole("size", self.size)
        require_whole("stride", self.stride)
        require_whole("pad", self.pad, least=0)
        if self.pad >= self.size:
            raise InputError(f"pad must be below size ({self.size}), or a window is all padding")

    def forward(self, x: Array, ctx: Context) -> tuple[Array, Backward]:
        require_pictures(x.shape[1:])
        window = self.size, self.stride or self.size, self.pad
        columns, back_to_x = sliding_max(x, 1, *window, ctx.needs_dx)  # down the height
        y, back_to_columns = sliding_max(columns, 2, *window, ctx.needs_dx)  # along the width

        def backward(dy: Array) -> tuple[Array | None, list[Array]]:
            return back_to_x(back_to_columns(dy)) if ctx.needs_dx else None, []

        return y, backward


@dataclass
class Maxout(Layer):
    """Keep the largest of each `group` adjacent channels: an activation that is learned.

    Goodfellow and others, "Maxout Networks" (2013). As in JavaCNN, channels that do not
    fill a last group are dropped.
    """

    group: int = 2

    def __post_init__(self) -> None:
        require_whole("group", self.group)

    def forward(self, x: Array, ctx: Context) -> tuple[Array, Backward]:
        y, back_to_x = sliding_max(x, -1, self.group, self.group, 0, ctx.needs_dx)

        def backward(dy: Array) -> tuple[Array | None, list[Array]]:
            return back_to_x(dy) if ctx.needs_dx else None, []

        return y, backward
