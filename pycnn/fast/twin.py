"""What every twin is, which layers this folder knows, and the twin of `chain`."""

from dataclasses import replace

from pycnn.layers import LAYERS, BatchNorm, Context, Frozen, Layer
from pycnn.layers.base import Backward, Gradients
from pycnn.layers.chain import params_of
from pycnn.layers.contract import checked_forward, learns, past_the_first
from pycnn.support import Array


class Twin(Layer):
    """Stands in for the `plain` layers, and uses their Params. It lives for one pass."""

    def __init__(self, *plain: Layer) -> None:
        self.plain, self.params = plain, params_of(plain)


class Chain(Twin):
    """Twins in a row. They take any order in memory, and give no dx until after one that learns.

    A twin may give a function in place of a Param's gradient. An `outermost` Chain calls them.
    """

    def __init__(self, *twins: Layer, outermost: bool = False) -> None:
        super().__init__(*twins)
        self.outermost = outermost

    def forward(self, x: Array, ctx: Context) -> tuple[Array, Backward]:
        dtype, tape = x.dtype, []
        for i, layer in enumerate(self.plain):
            if isinstance(layer, Twin) or type(layer) in LAYERS:
                y, layer_backward = layer.forward(x, ctx)
            else:  # it gets just what `chain` would give it
                y, layer_backward = checked_forward(
                    layer, x, ctx := past_the_first(ctx) if i else ctx
                )
            if ctx.needs_dx or learns(layer, ctx):
                tape.append(layer_backward)
                ctx = ctx if ctx.needs_dx else replace(ctx, needs_dx=True)
            x = y.astype(dtype, copy=False)

        def backward(dy: Array) -> tuple[Array, Gradients]:
            gradients: Gradients = []
            for layer_backward in reversed(tape):
                dy, dparams = layer_backward(dy.astype(dtype, copy=False))
                gradients = dparams + gradients
            if self.outermost:
                gradients = [g() if callable(g) else g for g in gradients]
            return dy, [None] * (len(self.params) - len(gradients)) + gradients

        return x, backward


def is_known(layer: Layer) -> bool:
    """Whether it and all inside it are of the built-in types. A subclass may do anything."""
    return type(layer) in LAYERS and all(map(is_known, layer.children()))


def takes_statistics(layer: Layer) -> bool:
    """Whether a known layer looks across the examples in training."""
    if isinstance(layer, BatchNorm):
        return not layer.fixed_statistics
    return not isinstance(layer, Frozen) and any(map(takes_statistics, layer.children()))
