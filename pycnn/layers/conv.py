"""The convolutional layer."""

from dataclasses import KW_ONLY, dataclass

from pycnn.fast.convolution import convolve
from pycnn.layers.base import (
    Backward,
    Context,
    Layer,
    Param,
    random_weights,
    require_pictures,
    zero_biases,
)
from pycnn.support.arrays import Array, Generator, Shape
from pycnn.support.errors import InputError, require_whole


@dataclass
class Conv(Layer):
    """Slide small filters over the picture, so that each looks for one pattern everywhere.

    With `pad` zeros around x and a step of s = `stride`, filter f gives channel f of y:

        y[n, r, c, f] = b[f] + sum of w[f, i, j, :] * x[n, s*r + i, s*c + j, :]

    Backward, each term hands dy[n, r, c, f] times one factor to the other:

        dw[f, i, j, :]            += dy[n, r, c, f] * x[n, s*r + i, s*c + j, :]
        dx[n, s*r + i, s*c + j, :] += dy[n, r, c, f] * w[f, i, j, :]
        db[f]                     += dy[n, r, c, f]

    kernels/loops.py has exactly these loops, and the fast kernels are tested against them.
    """

    filters: int
    size: int
    _: KW_ONLY
    stride: int = 1
    pad: int = 0

    def __post_init__(self) -> None:
        require_whole("filters", self.filters)
        require_whole("size", self.size)
        require_whole("stride", self.stride)
        require_whole("pad", self.pad, least=0)

    def build(self, input_shape: Shape, rng: Generator) -> None:
        require_pictures(input_shape)
        weights = random_weights((self.filters, self.size, self.size, input_shape[2]), rng)
        self.params = [Param("weights", weights), zero_biases(self.filters)]

    def forward(self, x: Array, ctx: Context) -> tuple[Array, Backward]:
        w, b = (param.value for param in self.params)
        if x.shape[3:] != w.shape[3:]:  # a shared layer is built for its first place only
            raise InputError(f"its filters have shape {w.shape[1:]}")
        y, gradients = convolve(x, w, b, self.stride, self.pad)

        def backward(dy: Array) -> tuple[Array | None, list[Array]]:
            dx, dw, db = gradients(dy, ctx.needs_dx)
            return dx, [dw, db]

        return y, backward
