"""The gradient check, and the rest of what a net relies on a layer for."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from pycnn.checks.report import CheckError, failure, require_close
from pycnn.checks.slopes import require_slopes
from pycnn.layers import Buffer, Context, Layer
from pycnn.layers.base import Backward
from pycnn.layers.contract import ContractError
from pycnn.net import Net
from pycnn.net.building import forget_training
from pycnn.net.watching import survey
from pycnn.support import Array, Generator

EXAMPLES = 3


def check_layer(layer: Layer, input_shape: Sequence[int], *, seed: int = 0) -> None:
    """Raise CheckError unless the layer is right for examples of this shape. It is not changed.

    >>> from pycnn import Conv
    >>> check_layer(Conv(2, 3, stride=2), (6, 5, 3))
    """
    rng = np.random.default_rng([seed, 1])
    net = trial_net(layer, input_shape, rng, seed)
    x = rng.normal(size=(EXAMPLES, *input_shape))
    try:
        for training in (True, False):
            trial = Trial(net, x, training, rng)
            trial.check_rules()
            trial.check_gradients()
    except (CheckError, ContractError) as error:
        _check_children(net, seed)  # if one of them is to blame, name it
        raise CheckError(f"{layer}: {error}") from None


def trial_net(layer: Layer, input_shape: Sequence[int], rng: Generator, seed: int = 0) -> Net:
    """A net of this layer alone, in float64, with its weights and buffers moved at random."""
    try:
        net = Net(input_shape, forget_training([layer]), seed=seed, dtype=np.float64, fast=False)
    except ContractError as error:
        raise CheckError(error) from None
    for param in net.params:  # weights of 0 or 1 would hide a missing factor
        param.value += rng.normal(scale=0.1, size=param.value.shape)
    for buffer in net.buffers:
        buffer.value += rng.uniform(0, 0.5, buffer.value.shape)  # a variance stays positive
    return net


def _check_children(net: Net, seed: int) -> None:
    try:
        for visit in survey(net.layers, net.input_shape):
            if visit.depth == 1:
                check_layer(visit.layer, visit.input_shape, seed=seed)
    except CheckError as error:
        raise CheckError(f"in {type(net.layers[0]).__name__}, {error}") from None


@dataclass(frozen=True)
class _FixedMeans(Context):
    """Gives every pass the means that the first pass found."""

    means: list[Array] = field(default_factory=list)
    asked: list[None] = field(default_factory=list)

    def mean(self, a: Array) -> Array:
        self.asked.append(None)
        if len(self.asked) > len(self.means):
            self.means.append(super().mean(a))
        return self.means[len(self.asked) - 1].copy()


class Trial:
    """One batch through one layer. The upstream gradient is random: ones would hide mix-ups."""

    def __init__(self, net: Net, x: Array, training: bool, rng: Generator) -> None:
        self.net, self.layer, self.x, self.training, self.rng = net, net.layers[0], x, training, rng
        self.params = [param for param in net.params if not param.frozen]
        prefix = f"{type(self.layer).__name__.lower()}1."  # only inner layers need naming
        self.names = ["dx", *(f"d{param.name.removeprefix(prefix)}" for param in self.params)]
        self.inputs = [x, *(param.value for param in self.params)]
        self.updates: dict[Buffer, Array] = {}  # those of the latest pass
        ctx = Context(training, np.random.default_rng(0), updates={})
        self.y = copy.deepcopy(self.layer).forward(x.copy(), ctx)[0]  # copies, in case it writes
        self.dy = rng.normal(size=self.y.shape)

    def forward(self, x: Array, seed: int = 0, needs_dx: bool = True) -> tuple[Array, Backward]:
        """One seed gives the same random draws every time, so that dropout is a plain function."""
        self.updates = {}
        rng = np.random.default_rng(seed)
        return self.layer.forward(x, Context(self.training, rng, needs_dx, updates=self.updates))

    def gradients(self, backward: Backward, needs_dx: bool = True) -> list[Array]:
        """dx, and the gradient of each of `params`: for a shared one, the sum over its places."""
        if not callable(backward):
            raise CheckError(f"forward must `return y, backward`, a function, not {backward!r}")
        match backward(self.dy):
            case (dx, list() | tuple() as rest) if len(rest) == len(self.layer.params) and (
                isinstance(dx, np.ndarray) or not needs_dx
            ):
                places = list(zip(self.layer.params, rest, strict=True))
                parts = [[g for owner, g in places if owner is param] for param in self.params]
                if all(g is not None for part in parts for g in part):
                    return [np.array(dx), *(np.array(sum(more, first)) for first, *more in parts)]
        raise CheckError(
            f"backward must return dx and a list of {len(self.layer.params)} gradients, "
            "one for each of self.params"
        )

    def claims(self, x: Array) -> list[Array]:
        """The gradients that one pass, forward and back, gives."""
        return self.gradients(self.forward(x)[1])

    def results(self) -> list[tuple[str, Array]]:
        """Each gradient, and the value that each Buffer is to have."""
        gradients = zip(self.names, self.claims(self.x), strict=True)
        new = [(f"the new {b.name}", self.updates.get(b, b.value)) for b in self.net.buffers]
        return [*gradients, *((name, np.ravel(value)) for name, value in new)]

    def check_rules(self) -> None:
        """All but whether the gradients are right."""
        self.check_it_writes_nothing()
        self.check_it_keeps_nothing()
        self.check_examples_stay_apart()
        self.check_without_dx()

    def check_it_writes_nothing(self) -> None:
        names, given = [name[1:] for name in self.names] + ["dy"], [*self.inputs, self.dy]
        before, buffers = [a.copy() for a in given], [b.value.copy() for b in self.net.buffers]
        self.claims(self.x)
        how = "after the pass", "before it"
        for name, now, was in zip(names, given, before, strict=True):
            cause = "the layer writes into an array that it was given; use a = a * b, not a *= b"
            require_close(name, now, was, how, cause)
        for buffer, was in zip(self.net.buffers, buffers, strict=True):
            cause = "the layer changes a buffer itself; use ctx.update(buffer, value)"
            require_close(buffer.name, buffer.value, was, how, cause)
        for buffer, value in self.updates.items():
            if not self.training:
                cause = "ctx.update is not under `if ctx.training`"
                raise failure(f"{buffer.name} is updated outside training", cause)
            if buffer not in self.net.buffers or np.size(value) != buffer.value.size:
                finding = f"ctx.update was given {buffer} and a value of shape {np.shape(value)}"
                raise failure(finding, "it is not in self.buffers, or has another shape")

    def check_it_keeps_nothing(self) -> None:
        y, backward = self.forward(self.x)
        cause = "randomness that does not come from ctx.rng, or a value kept on self"
        require_close("y", y, self.y, ("on one pass", "on another just like it"), cause)
        alone = self.gradients(backward)

        _, backward = self.forward(self.x)
        self.forward(self.rng.normal(size=self.x.shape), seed=1)
        how = "when another forward comes between", "when none does"
        cause = "forward caches a value on self; keep it in a local variable instead"
        for name, a, b in zip(self.names, self.gradients(backward), alone, strict=True):
            require_close(name, a, b, how, cause)

    def check_examples_stay_apart(self) -> None:
        cause = "examples mix; look for a sum, mean or max that runs over axis 0, and use ctx.mean"
        if len(self.y) != EXAMPLES:
            raise failure(f"{EXAMPLES} examples gave {len(self.y)} outputs", cause)
        means: list[Array] = []

        def with_the_first_means(x: Array) -> Array:
            ctx = _FixedMeans(self.training, np.random.default_rng(0), updates={}, means=means)
            return self.layer.forward(x, ctx)[0]

        with_the_first_means(self.x)
        for i in range(EXAMPLES):
            x, y = 3 * self.rng.normal(size=self.x.shape), self.y.copy()
            x[i] = self.x[i]
            y[i] = with_the_first_means(x)[i]
            require_close("y", y, self.y, ("beside other examples", "beside the first ones"), cause)

    def check_gradients(self) -> None:
        def total() -> float:
            return float(np.sum((self.forward(self.x)[0] - self.y) * self.dy))

        for name, claimed, a in zip(self.names, self.claims(self.x), self.inputs, strict=True):
            require_slopes(name, claimed, "from backward", total, a, self.rng)

    def check_without_dx(self) -> None:
        """As the first layer of a net, whose dx nothing needs."""
        expected = [self.y, *self.claims(self.x)[1:]]
        cause = "only dx may be left out when ctx.needs_dx is false"
        try:
            y, backward = self.forward(self.x, needs_dx=False)
            found = [y, *self.gradients(backward, needs_dx=False)[1:]]
        except Exception as error:
            raise failure(f"without dx it fails: {error!r}", cause) from error
        for name, a, b in zip(["y", *self.names[1:]], found, expected, strict=True):
            require_close(name, a, b, ("without dx", "with it"), cause)
