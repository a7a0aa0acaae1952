"""Comparing a class with a teacher's. A wrong formula can have a right gradient."""

import copy
import inspect
from typing import Any

import numpy as np

from pycnn.checks import CheckError, check_layer, check_loss, check_trainer
from pycnn.checks.cases import outputs_for, shape_for
from pycnn.checks.layers import trial_net
from pycnn.checks.losses import losses_and_gradient, scores_and_targets
from pycnn.checks.report import require_close
from pycnn.checks.trainers import STEPS, new_trainer, trained_weights
from pycnn.layers import Context, Layer
from pycnn.losses import Loss
from pycnn.net import Net
from pycnn.support.arrays import Array, Shape
from pycnn.trainers import Trainer

HOW = "here", "in the solution"
CAUSE = "another formula, or another default for an option"
DRAWS = 200  # of a random layer, for its averages


def check_against(kind: type, example: Any, shape: Shape | None) -> None:
    """Check a class, and compare it with the solution's layer, loss or trainer class."""
    base = next(b for b in (Layer, Loss, object) if isinstance(example, b))
    if base is object:
        check_trainer(kind)
        return _compare_trainers(kind, example)
    if not issubclass(kind, base):
        raise CheckError(f"{kind.__name__} must be a subclass of {base.__name__}")
    item = _made_like(example, kind)
    if base is Loss:
        check_loss(item, outputs=outputs_for(shape))
    else:
        check_layer(item, shape := shape or shape_for(example))
    try:
        (_compare_losses if base is Loss else _compare_layers)(item, example, shape)
    except CheckError as error:
        raise CheckError(f"{item}: {error}") from None


def _made_like(example: object, kind: type) -> Any:
    """Call `kind` with the example's arguments, which are read from its attributes."""
    args, options = [], {}
    for name, wanted in inspect.signature(type(example)).parameters.items():
        if wanted.default is wanted.empty and wanted.kind is wanted.POSITIONAL_OR_KEYWORD:
            args.append(getattr(example, name))
        elif not np.array_equal(value := getattr(example, name, wanted.default), wanted.default):
            options[name] = value
    return kind(*copy.deepcopy(args), **copy.deepcopy(options))


def _compare_layers(layer: Layer, solution: Layer, shape: Any) -> None:
    rng = np.random.default_rng(0)
    net, right = trial_net(layer, shape, rng), trial_net(solution, shape, rng)
    for what in ("params", "buffers"):  # the same numbers, however each of them began
        _align(what, getattr(net, what), getattr(right, what))
    x = np.stack([size * rng.normal(size=shape) for size in (0.2, 1, 4)])
    for training, when in [(False, "outside training"), (True, "in training")]:
        expected, found = _results(right, x, training), _results(net, x, training)
        if not np.array_equal(expected[0], _results(right, x, training, seed=1)[0]):
            _compare_averages(net, right, x, training)
            continue
        names = ["y", "dx", *(f"the gradient of {p.name}" for p in net.params if not p.frozen)]
        names += [f"the new {buffer.name}" for buffer in net.buffers]
        for name, a, b in zip(names, found, expected, strict=True):
            require_close(f"{when}, {name}", a, b, HOW, CAUSE, rtol=1e-5)


def _align(what: str, own: list[Any], right: list[Any]) -> None:
    """Give Params or Buffers the solution's order, if they have its names, and its values."""
    names = [array.name for array in right]
    if {array.name for array in own} == set(names):
        own.sort(key=lambda array: names.index(array.name))
    found, expected = ([array.value.shape for array in arrays] for arrays in (own, right))
    if found != expected:
        raise CheckError(f"its {what} have the shapes {found}, and the solution's {expected}")
    for array, source in zip(own, right, strict=True):
        array.value[...] = source.value


def _results(net: Net, x: Array, training: bool, seed: int = 0) -> list[Array]:
    """y, dx, the gradient of each Param, and the value that each Buffer is to have."""
    layer, updates = net.layers[0], dict[Any, Array]()
    y, backward = layer.forward(x, Context(training, np.random.default_rng(seed), updates=updates))
    dx, gradients = backward(np.random.default_rng(1).normal(size=y.shape))
    places = list(zip(layer.params, gradients, strict=True))
    learned = [param for param in net.params if not param.frozen]
    summed = [np.sum([g for owner, g in places if owner is p], axis=0) for p in learned]
    return [y, dx, *summed, *(np.ravel(updates.get(b, b.value)) for b in net.buffers)]


def _compare_averages(net: Net, right: Net, x: Array, training: bool) -> None:
    """Two right dropouts may draw different masks. On average their outputs agree."""
    found, expected = (
        np.stack([_results(n, x, training, seed)[0] for seed in range(DRAWS)]) for n in (net, right)
    )
    for name, power in [("y", 1), ("y^2", 2)]:
        # One number for each draw: how far its output goes in the direction of the solution's.
        direction = np.ravel(_results(right, x, False)[0] ** power)
        a, b = (
            (y**power).reshape(DRAWS, -1) @ direction / len(direction) for y in (found, expected)
        )
        if abs(a.mean() - b.mean()) > 5 * np.sqrt((a.var() + b.var()) / DRAWS) + 1e-9:
            raise CheckError(
                f"over {DRAWS} random draws, {name} is {a.mean() / b.mean():.3g} times the "
                f"solution's on average. Likely cause: {CAUSE}."
            )


def _compare_losses(loss: Loss, solution: Loss, shape: Shape | None) -> None:
    scores, y = scores_and_targets(solution, outputs_for(shape), np.random.default_rng(0))
    found, expected = (
        [*losses_and_gradient(each, scores, y), each.outputs(scores)] for each in (loss, solution)
    )
    for name, a, b in zip(["losses", "dscores", "outputs"], found, expected, strict=True):
        require_close(name, a, b, HOW, CAUSE, rtol=1e-5)


def _compare_trainers(kind: type[Trainer], solution: type[Trainer]) -> None:
    """With the defaults, and then with other values of the settings that both have."""
    own, right = new_trainer(kind, {}).options(), new_trainer(solution, {}).options()
    halved = {name: v / 2 for name, v in right.items() if name in own and type(v) is float}
    start = trained_weights(new_trainer(solution, {}), 0)
    for options, cause in [({}, CAUSE), (halved, "a number in the formula should be a setting")]:
        pair = new_trainer(kind, options), new_trainer(solution, options)
        for step in range(1, STEPS + 1):
            a, b = (trained_weights(trainer, 1) - start for trainer in pair)
            what = f"{kind.__name__}: by step {step}, the change in p"
            require_close(what, a, b, HOW, cause, rtol=1e-5)
