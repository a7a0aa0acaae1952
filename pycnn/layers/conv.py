"""The convolutional layer."""

from dataclasses import KW_ONLY, dataclass

from pycnn.layers.base import Backward, Context, Layer, Param, random_weights, zero_biases
from pycnn.layers.contract import require_images
from pycnn.layers.windows import add_patches, cut_patches, require_window
from pycnn.support import Array, Generator, Shape, require_flag, require_whole


@dataclass
class Conv(Layer):
    """Slide small filters over the image, so that each looks for one pattern everywhere.

    With `pad` zeros around x and a step of s = `stride`, filter f gives channel f of y:

        y[n, r, c, f] = b[f] + sum over i, j, channel of
                        w[f, i, j, channel] * x[n, s*r + i, s*c + j, channel]

    That is a Dense layer applied to every patch of the image, so the code is Dense's.
    Before BatchNorm, which would subtract a bias again, use `bias=False`.
    """

    filters: int
    size: int
    _: KW_ONLY
    stride: int = 1
    pad: int = 0
    bias: bool = True

    def __post_init__(self) -> None:
        require_whole("filters", self.filters)
        require_window(self.size, self.stride, self.pad)
        require_flag("bias", self.bias)

    def build(self, input_shape: Shape, rng: Generator) -> None:
        require_images(input_shape)
        shape = (self.filters, self.size, self.size, input_shape[2])
        weights = Param("weights", random_weights(shape, rng))
        self.params = [weights, zero_biases(self.filters)] if self.bias else [weights]

    def forward(self, x: Array, ctx: Context) -> tuple[Array, Backward]:
        weights = self.params[0].value  # (filters, size, size, C)
        b = self.params[1].value if self.bias else 0
        patches = cut_patches(x, self.size, self.stride, self.pad)
        N, rows, columns, size, _, C = patches.shape
        flat = patches.reshape(N * rows * columns, size * size * C)  # a row for each patch
        w = weights.reshape(self.filters, -1)  # a row for each filter
        y = flat @ w.T + b

        def backward(dy: Array) -> tuple[Array, list[Array]]:
            dy = dy.reshape(-1, self.filters)  # a row for each patch
            dy = dy.astype(w.dtype, copy=False)  # float16 is too coarse for such long sums
            dflat, dw, db = dy @ w, (dy.T @ flat).reshape(weights.shape), dy.sum(axis=0)
            dx = add_patches(dflat.reshape(patches.shape), x.shape, self.stride, self.pad)
            return dx, ([dw, db] if self.bias else [dw])

        return y.reshape(N, rows, columns, self.filters), backward
