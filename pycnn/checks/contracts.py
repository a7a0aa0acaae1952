"""What a net relies on a layer, a loss and a trainer for: right gradients, and a few rules.

Most rules are checked in the same way: compute one thing twice, in two ways that must agree.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from typing import Any

import numpy as np
from numpy.random import default_rng

from pycnn.checks import Arrays, CheckError, failure, require_close, require_same
from pycnn.checks.gradient_check import check_gradient
from pycnn.layers import Context, Dense, Layer, Tanh
from pycnn.layers.base import Backward
from pycnn.layers.chain import ContractError
from pycnn.layers.nesting import forget_training
from pycnn.losses import Loss, PerPixel, Regression
from pycnn.net import Net
from pycnn.net.tracing import survey
from pycnn.support import Array, Shape
from pycnn.trainers import Trainer

Options = dict[str, Any]  # the arguments of a class, by name

WRITES = (
    "it writes into an array that it was given; use a = a * b, not a *= b, "
    "and for a buffer ctx.update(buffer, value)"
)
DY_SEED = 3  # dy is random, since a dy of ones would hide elements that are mixed up


# Layers. Each is tried as the only layer of a net.


def check_layer(layer: Layer, input_shape: Shape) -> None:
    """Raise CheckError unless the layer is right for examples of this shape. It is not changed.

    >>> from pycnn import Conv
    >>> check_layer(Conv(2, 3, stride=2), (6, 5, 3))
    """
    net = trial_net(layer, input_shape)
    x = noise((3, *input_shape), 1)
    try:
        for training in (True, False):
            check_layer_rules(net, x, training)
            check_layer_gradients(net, x, training)
    except (CheckError, ContractError) as error:
        try:  # if a layer inside this one is to blame, name that layer
            for visit in survey(net.layers, net.input_shape):
                if visit.depth == 1:
                    check_layer(visit.layer, visit.input_shape)
        except CheckError as inner_error:
            raise CheckError(f"in {type(layer).__name__}, {inner_error}") from None
        raise CheckError(f"{layer}: {error}") from None


def trial_net(layer: Layer, input_shape: Shape) -> Net:
    """A net of this layer alone, in float64, with noise added to its weights and buffers."""
    try:
        net = Net(input_shape, forget_training([layer]), dtype=np.float64, fast=False)
    except ContractError as error:
        raise CheckError(error) from None
    for array in net.arrays().values():  # values of 0 or 1 would hide a missing factor
        array += default_rng(2).uniform(0, 0.3, array.shape)  # a variance stays positive
    return net


def check_layer_gradients(net: Net, x: Array, training: bool) -> None:
    """The gradient check, for x and for each Param that learns."""
    analytic = run_layer(net, x, training)
    dy = noise(analytic["y"].shape, DY_SEED)
    for name, array in ({"x": x} | net.arrays()).items():
        name = gradient_name(name)
        if name in analytic:
            check_gradient(name, analytic[name], lambda: forward(net, x, training), array, dy)


def check_layer_rules(net: Net, x: Array, training: bool) -> None:
    """Everything but the gradient check."""
    expected = run_layer(net, x, training)

    # The layer keeps nothing about a pass.
    require_same(
        run_layer(net, x, training),
        expected,
        ("on one pass", "on another"),
        "randomness that does not come from ctx.rng, or a value kept on self",
    )
    require_same(
        run_layer(net, x, training, interrupted=True),
        expected,
        ("when another forward comes between", "when none does"),
        "forward caches a value on self; keep it in a local variable instead",
    )

    if not training:  # in training it may look across the batch, as BatchNorm does
        _check_examples_stay_apart(net, x)

    # The layer also works as the first of a net, whose dx nothing needs.
    hint = "only dx may be left out when ctx.needs_dx is false"
    try:
        without_dx = run_layer(net, x, training, needs_dx=False)
    except Exception as error:
        raise failure(f"without dx it fails: {error!r}", hint) from error
    require_same(without_dx, expected, ("without dx", "with it"), hint)


def _check_examples_stay_apart(net: Net, x: Array) -> None:
    """Outside training, an example's output depends on the others only through ctx.mean."""
    hint = "examples mix outside training; look for a sum, mean or max that runs over axis 0"
    y = forward(net, x, False, context=ConstantMeans)
    if len(y) != len(x):
        raise failure(f"{len(x)} examples gave {len(y)} outputs", hint)
    for i in range(len(x)):
        other_x = 3 * noise(x.shape, 5 + i)
        other_x[i] = x[i]
        other_y = forward(net, other_x, False, context=ConstantMeans)
        how = "beside other examples", "beside the first ones"
        require_close(f"y[{i}]", other_y[i], y[i], how, hint)


class ConstantMeans(Context):
    """A context that closes the one way in which an example may affect the others."""

    def mean(self, a: Array) -> Array:
        return np.full(a.shape[-1], 0.5)  # mean(x^2) - mean(x)^2 stays positive


def forward(
    net: Net, x: Array, training: bool, seed: int = 0, context: type[Context] = Context
) -> Array:
    """The layer's y. One seed always gives the same draws, so that dropout is a plain function."""
    y, _ = net.layers[0].forward(x, context(training, default_rng(seed), updates={}))
    return y.copy()  # y may be a view of x


def run_layer(
    net: Net, x: Array, training: bool, needs_dx: bool = True, interrupted: bool = False
) -> Arrays:
    """One forward and one backward pass. Returns y, the gradients and the buffers' new values.

    If `interrupted`, a forward pass of other examples comes between the two.
    """
    results, backward = run_forward(net, x, training, needs_dx)
    if interrupted:
        forward(net, noise(x.shape, 4), training, seed=1)
    dy = noise(results["y"].shape, DY_SEED)
    with _unchanged(lambda: net.arrays() | {"x": x, "dy": dy}):
        return results | _gradients_by_name(net.layers[0], backward(dy), needs_dx)


def run_forward(
    net: Net, x: Array, training: bool, needs_dx: bool = True
) -> tuple[Arrays, Backward]:
    """One forward pass. Returns y and the buffers' new values, and the backward function."""
    updates: dict[Any, Array] = {}
    ctx = Context(training, default_rng(0), needs_dx, updates=updates)
    with _unchanged(lambda: net.arrays() | {"x": x}):
        y, backward = net.layers[0].forward(x, ctx)
    if not callable(backward):
        raise CheckError(f"forward must `return y, backward`, a function, not {backward!r}")
    for buffer, value in updates.items():
        if not training:
            raise CheckError(f"{buffer.name} is updated outside training")
        if buffer not in net.buffers or np.size(value) != buffer.value.size:
            raise failure(
                f"ctx.update was given {buffer} and a value of shape {np.shape(value)}",
                "it is not in self.buffers, or has another shape",
            )
    new = {f"the new {each.name}": np.ravel(updates.get(each, each.value)) for each in net.buffers}
    return {"y": y.copy(), **new}, backward


@contextmanager
def _unchanged(arrays: Callable[[], Arrays]) -> Iterator[None]:
    """Raise CheckError if the block changes any of the arrays that this function gives."""
    before = deepcopy(arrays())
    yield
    require_same(arrays(), before, ("after the call", "before it"), WRITES)


def _gradients_by_name(layer: Layer, returned: Any, needs_dx: bool) -> Arrays:
    """From what backward returned: dx, and the gradient of each Param that learns."""
    try:
        dx, dparams = returned
        gradients = {"dx": dx.copy()} if needs_dx else {}
        for param, gradient in zip(layer.params, dparams, strict=True):
            if not param.frozen:
                name = gradient_name(param.name)
                gradients[name] = np.add(gradients.get(name, 0), gradient)  # it may be shared
    except (AttributeError, TypeError, ValueError):
        raise CheckError(
            f"backward must return dx and a list of {len(layer.params)} gradients, "
            "one for each of self.params"
        ) from None
    return gradients


def gradient_name(name: str) -> str:
    """dx for x, and dense1.dweights for dense1.weights."""
    layer, dot, array = name.rpartition(".")
    return f"{layer}{dot}d{array}"


def noise(shape: Shape, seed: int) -> Array:
    """Standard normal numbers, which are the same every time."""
    return default_rng(seed).normal(size=shape)


# Losses


def check_loss(loss: Loss, *, outputs: int = 4) -> None:
    """Raise CheckError unless the loss is right for a net with so many outputs.

    The targets are class numbers if the loss takes those, and otherwise rows that add up to 1.

    >>> from pycnn import SVM
    >>> check_loss(SVM())
    """
    if not isinstance(loss, Loss):
        raise CheckError(f"expected a loss such as Softmax(), with its brackets, found {loss!r}")
    try:
        scores, y = scores_and_targets(loss, outputs)
        check_loss_rules(loss, scores, y)
        analytic = run_loss(loss, scores, y)["dscores"]
        dy = np.ones(1)  # dscores is the gradient of the plain sum of the losses
        check_gradient("dscores", analytic, lambda: run_loss(loss, scores, y)["losses"], scores, dy)
    except CheckError as error:
        raise CheckError(f"{loss}: {error}") from None


def scores_and_targets(loss: Loss, outputs: int, seed: int = 0) -> tuple[Array, Array]:
    """A random batch that the loss can take."""
    rng = default_rng(seed)
    pixels = (2, 3) if isinstance(loss, PerPixel) else ()
    rows = outputs + 8, *pixels  # never square, so that class numbers cannot pass for a row
    scores = rng.normal(0, 2, (*rows, outputs))
    labels = rng.integers(outputs, size=rows)
    try:
        run_loss(loss, scores.copy(), labels.copy())
    except (ValueError, IndexError, TypeError):  # it does not take class numbers
        return scores, rng.dirichlet(np.ones(outputs), rows)
    return scores, labels


def check_loss_rules(loss: Loss, scores: Array, y: Array) -> None:
    """The loss writes into nothing that it is given, and keeps the examples apart."""
    with _unchanged(lambda: {"scores": scores, "y": y}):
        losses = run_loss(loss, scores, y)["losses"]

    first_two = run_loss(loss, scores[:2], y[:2])["losses"]
    require_close(
        "losses",
        first_two,
        losses[:2],
        ("in a small batch", "in a larger one"),
        "examples mix; look for a division by N, or a sum, mean or max without axis=1",
    )


def run_loss(loss: Loss, scores: Array, y: Array) -> Arrays:
    """Call the loss as a net does."""
    match loss.loss(scores, loss.targets(y, scores[0].size)):
        case (np.ndarray() as losses, np.ndarray() as dscores) if losses.shape == (len(y),):
            return {"losses": losses, "dscores": dscores, "outputs": loss.outputs(scores)}
    raise CheckError("loss must return two arrays: a loss for each example, (N,), and dscores")


# Trainers. No check can know which formula you meant, so these test what every formula must do.

STEPS = 6
X = noise((16, 4), 1)  # the one batch that they all train on
Y = X[:, :2] - X[:, 2:]


def check_trainer(cls: type[Trainer], **options: Any) -> None:
    """Raise CheckError unless the trainer, made with these options, keeps its contract.

    >>> from pycnn import RMSProp
    >>> check_trainer(RMSProp, centered=True)
    """
    if not (isinstance(cls, type) and issubclass(cls, Trainer)) or cls.__abstractmethods__:
        name = getattr(cls, "__name__", cls)
        raise CheckError(f"{name} must be a subclass of Trainer with an update method")
    try:
        _check_trainer_rules(cls, options)
    except CheckError as error:
        raise CheckError(f"{cls.__name__}: {error}") from None


@np.errstate(all="ignore")
def _check_trainer_rules(cls: type[Trainer], options: Options) -> None:
    # The trainer survives a gradient of 0.
    trainer = new_trainer(cls, options)
    trainer.train(0 * X, 0 * Y)
    if not np.isfinite(weights_after(0, trainer)).all():
        raise failure("p is not finite after a gradient of 0", "0 / 0; add an eps to the divisor")

    # It moves the weights, and lowers the loss.
    trainer = new_trainer(cls, options)
    first, *later = (trainer.train(X, Y).cost_loss for _ in range(STEPS + 1))
    if later[0] == first:
        raise failure("no weight moved", "p = ... where p[j] = ... belongs, or a step of 0")
    if not min(later) < first:
        raise failure(f"the loss rose from {first:.7g} to {later[-1]:.7g}; check the step's sign")

    # It follows overrides, which here undo a halving of every setting.
    plain = new_trainer(cls, options)
    settings = {name: value for name, value in plain.options().items() if type(value) is float}
    halved = {name: value / 2 for name, value in settings.items()}
    overrides = {param.name: settings for param in plain.net.params}
    overridden = new_trainer(cls, options | halved | {"overrides": overrides})
    require_close(
        "p",
        weights_after(STEPS, overridden),
        weights_after(STEPS, plain),
        ("with its settings given as overrides", "with them given plainly"),
        "update reads self.NAME, which skips schedules and overrides; use self.settings[i].NAME",
    )

    # It goes on from a checkpoint as if it had never stopped. The two above are now alike,
    # so one gives the checkpoint and the other trains on.
    resumed = new_trainer(cls, options)
    resumed.t = overridden.t
    resumed.states = overridden.states
    for name, array in resumed.net.arrays().items():
        array[...] = overridden.net.arrays()[name]
    require_close(
        "p",
        weights_after(STEPS, resumed),
        weights_after(STEPS, plain),
        ("after a resume", "without one"),
        "it remembers something on self; keep it in self.state(name, i), which is saved",
    )


def new_trainer(cls: type[Trainer], options: Options) -> Trainer:
    """A trainer of a tiny net, which is the same every time."""
    layers = [Dense(5), Tanh(), Dense(3), Tanh(), Dense(2)]  # Muon needs a middle Dense
    net = Net((4,), layers, loss=Regression(), dtype=np.float64)
    options = options | {"batch_size": len(X)}
    trainer = cls(net, **options)
    trainer.progress = 0.5
    return trainer


def weights_after(steps: int, trainer: Trainer) -> Array:
    """Train for so many more steps, and return all the weights as one flat array."""
    for _ in range(steps):
        trainer.train(X, Y)
    return np.concatenate([param.value.flat for param in trainer.net.params])
