"""The gradient check, and the rest of what a net relies on a layer for."""

import copy
from collections.abc import Sequence

import numpy as np

from pycnn.checks.report import CheckError, require_close
from pycnn.checks.slopes import diagnose, slopes
from pycnn.layers import Context, Layer
from pycnn.layers.base import Backward
from pycnn.net.building import build
from pycnn.support.arrays import Array, Generator

EXAMPLES = 3


def check_layer(layer: Layer, input_shape: Sequence[int], *, seed: int = 0) -> None:
    """Raise CheckError unless the layer is right for examples of this shape. It is not changed.

    >>> from pycnn import Conv
    >>> check_layer(Conv(2, 3, stride=2), (6, 5, 3))
    """
    layer, rng = copy.deepcopy(layer), np.random.default_rng(seed)
    build([layer], tuple(input_shape), rng, np.dtype(np.float64))
    for param in layer.params:  # weights of 0 or 1 would hide a missing factor
        param.value += rng.normal(scale=0.1, size=param.value.shape)
    x = rng.normal(size=(EXAMPLES, *input_shape))
    try:
        for training in (True, False):
            trial = _Trial(layer, x, training, rng)
            trial.check_it_writes_nothing()
            trial.check_it_keeps_nothing()
            trial.check_examples_stay_apart()
            trial.check_gradients()
    except CheckError as error:
        raise CheckError(f"{layer}: {error}") from None


class _Trial:
    """One batch through one layer. The upstream gradient is random: ones would hide mix-ups."""

    def __init__(self, layer: Layer, x: Array, training: bool, rng: Generator) -> None:
        self.layer, self.x, self.training, self.rng = layer, x, training, rng
        self.names = ["dx", *(f"d{param.name.partition('.')[2]}" for param in layer.params)]
        self.inputs = [x, *(param.value for param in layer.params)]
        self.y = copy.deepcopy(layer).forward(x.copy(), self.context())[0]
        self.dy = rng.normal(size=self.y.shape)

    def context(self) -> Context:
        """The same random draws every time, so that dropout is a plain function."""
        return Context(self.training, np.random.default_rng(0))

    def forward(self, x: Array) -> tuple[Array, Backward]:
        return self.layer.forward(x, self.context())

    def gradients(self, backward: Backward, dy: Array) -> list[Array]:
        match backward(dy):
            case (np.ndarray() as dx, list() | tuple() as rest) if (
                len(rest) == len(self.inputs) - 1
            ):
                return [np.array(gradient) for gradient in (dx, *rest)]
        raise CheckError(
            f"backward must return dx and a list of {len(self.inputs) - 1} gradients, "
            "one for each of self.params"
        )

    def check_it_writes_nothing(self) -> None:
        given = [*self.inputs, self.dy]
        before = [a.copy() for a in given]
        self.gradients(self.forward(self.x)[1], self.dy)
        for name, now, was in zip([n[1:] for n in self.names] + ["dy"], given, before, strict=True):
            cause = "the layer writes into an array that it was given; use a = a * b, not a *= b"
            require_close(name, now, was, ("after the pass", "before it"), cause)

    def check_it_keeps_nothing(self) -> None:
        y, backward = self.forward(self.x)
        cause = "randomness that does not come from ctx.rng, or a value kept on self"
        require_close("y", y, self.y, ("on one pass", "on another just like it"), cause)
        alone = self.gradients(backward, self.dy)

        _, backward = self.forward(self.x)
        self.layer.forward(self.rng.normal(size=self.x.shape), Context(self.training, self.rng))
        for name, a, b in zip(self.names, self.gradients(backward, self.dy), alone, strict=True):
            cause = "forward caches a value on self; keep it in a local variable instead"
            require_close(
                name, a, b, ("when another forward comes between", "when none does"), cause
            )

    def check_examples_stay_apart(self) -> None:
        cause = "examples mix; look for a sum, mean or max that runs over axis 0"
        if len(self.y) != EXAMPLES:
            raise CheckError(
                f"{EXAMPLES} examples gave {len(self.y)} outputs. Likely cause: {cause}."
            )
        for i in range(EXAMPLES):
            x = 3 * self.rng.normal(size=self.x.shape)
            x[i] = self.x[i]
            y = self.y.copy()
            y[i] = self.forward(x)[0][i]
            require_close("y", y, self.y, ("beside other examples", "beside the first ones"), cause)

    def check_gradients(self) -> None:
        def total() -> float:
            return float(np.sum((self.forward(self.x)[0] - self.y) * self.dy))

        claims = self.gradients(self.forward(self.x)[1], self.dy)
        how = "from backward", "by finite differences"
        for name, claimed, a in zip(self.names, claims, self.inputs, strict=True):
            if claimed.shape != a.shape:
                cause = "a missing transpose, or a missing sum over the examples"
                require_close(name, claimed, a, (how[0], f"is {name[1:]}'s"), cause)
            true = slopes(total, a, claimed, self.rng)
            require_close(name, claimed, true, how, diagnose(claimed, true), rtol=1e-5)
