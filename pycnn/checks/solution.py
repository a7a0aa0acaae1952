"""Comparing a class with a teacher's solution, since a wrong formula can have a right gradient.

Here `own` is always the student's, and `right` the solution's.
"""

import re
from collections.abc import Callable
from functools import partial
from inspect import signature

import numpy as np

from pycnn.checks import (
    OTHER_FORMULA,
    Arrays,
    CheckError,
    describe,
    error_of,
    failure,
    require_close,
)
from pycnn.checks.contracts import (
    STEPS,
    Options,
    check_layer_gradients,
    check_layer_rules,
    check_loss,
    check_loss_rules,
    check_trainer,
    forward,
    new_trainer,
    noise,
    run_layer,
    run_loss,
    scores_and_targets,
    trial_net,
    weights_after,
)
from pycnn.checks.gradient_check import TOLERANCE, diagnose
from pycnn.layers import Layer
from pycnn.losses import Loss
from pycnn.net import Net
from pycnn.support import Array, Shape
from pycnn.trainers import Trainer

Example = Layer | Loss | Trainer  # an instance of the solution's class

HOW = "here", "in the solution"
CAUSE_OF_A_DIFFERENCE = rf"{OTHER_FORMULA}|(?<=in the solution\. Likely cause: ).*(?=\.)"
DRAWS = 200  # of a random layer, for its statistics
IMAGE = (6, 5, 4)  # no two sides are equal, so that axes which are mixed up show


def check_against(kind: type, examples: list[Example], shape: Shape) -> None:
    """Raise CheckError unless the class keeps its contract and gives the solution's results."""
    solution = type(examples[0])
    base = base_of(solution)
    if not issubclass(kind, base):
        raise CheckError(f"{kind.__name__} must be a subclass of {base.__name__}")
    if issubclass(kind, Trainer):
        check_trainer(kind)
    tried = _options_to_try(solution, examples, shape)
    passed = tried[0]
    for options in tried:
        # Only the solution gets the slow gradient check. Others are compared with its gradients.
        error = error_of(_compare, kind, solution, options, shape, kind is solution)
        if error:
            reason = describe(error)
            changed = [name for name in options if not np.array_equal(options[name], passed[name])]
            if changed:
                reason = re.sub(
                    CAUSE_OF_A_DIFFERENCE,
                    f"the option {' or '.join(changed)} is ignored or misused",
                    reason,
                )
            arguments = ", ".join(f"{name}={value}" for name, value in options.items())
            raise CheckError(f"{kind.__name__}({arguments}): {reason}")
        passed = options


def base_of(kind: type) -> type:
    """Layer, Loss or Trainer."""
    return next(base for base in (Layer, Loss, Trainer) if issubclass(kind, base))


def shapes_for(layer: Example) -> list[Shape]:
    """Those of a small image and a row of features that the layer accepts, or else the image."""
    return [shape for shape in (IMAGE, (12,)) if not error_of(Net, shape, [layer])] or [IMAGE]


def outputs_for(shape: Shape) -> int:
    """How many logits a loss is tried on."""
    return shape[0] if len(shape) == 1 else 4


def _options_of(example: Example) -> Options:
    """The example's arguments, read from its attributes."""
    # Of the options that all trainers have, only the learning rate reaches `update`.
    common = signature(Trainer).parameters if isinstance(example, Trainer) else ()
    return {
        name: getattr(example, name, parameter.default)
        for name, parameter in signature(type(example)).parameters.items()
        if name == "learning_rate" or name not in common
        if not str(parameter).startswith("*")  # as in **kwargs
    }


def _options_to_try(solution: type, examples: list[Example], shape: Shape) -> list[Options]:
    """Those of each example. Then each number or flag that they agree on is changed in turn."""
    tried = list(map(_options_of, examples))
    # Flags come last, since a flag may switch other options off.
    for name, value in sorted(tried[0].items(), key=lambda item: isinstance(item[1], bool)):
        if isinstance(value, int | float) and all(each[name] == value for each in tried):
            for other in _other_values(value):
                options = tried[-1] | {name: other}
                if not error_of(_compare, solution, solution, options, shape, False):
                    tried.append(options)
                    break
    return tried


def _other_values(value: float) -> list[float]:
    """The first that the solution accepts is used. Even an eps changes by enough to be seen."""
    if isinstance(value, bool):
        return [not value]
    if isinstance(value, int) and value:
        return [2 * value, value - 1, value / 2]
    return [0.7 * value + 0.05, value / 2 or 1]


def _compare(
    kind: type, solution: type[Example], options: Options, shape: Shape, numerical: bool
) -> None:
    """Make both classes with these options, and compare them."""
    parameters = signature(solution).parameters
    # An option at its default is left out, so that the student's defaults are tested too.
    given = {k: v for k, v in options.items() if not np.array_equal(v, parameters[k].default)}
    if issubclass(solution, Trainer):
        return _compare_trainers(new_trainer(kind, given), new_trainer(solution, given))
    # A required argument goes by position, so the student may call it anything.
    args = [
        given.pop(name)
        for name, p in parameters.items()
        if p.default is p.empty and p.kind <= p.POSITIONAL_OR_KEYWORD
    ]
    own = kind(*args, **given)
    right = solution(*args, **given)
    if isinstance(right, Loss):
        return _compare_losses(own, right, outputs_for(shape))
    shape = shape or shapes_for(right)[0]
    _compare_layers(trial_net(own, shape), trial_net(right, shape), numerical)


def _compare_trainers(own: Trainer, right: Trainer) -> None:
    start = weights_after(0, right)
    for step in range(1, STEPS + 1):
        a, b = (weights_after(1, trainer) - start for trainer in (own, right))
        require_close(f"by step {step}, the change in p", a, b, HOW, OTHER_FORMULA, TOLERANCE)


def _compare_losses(own: Loss, right: Loss, outputs: int) -> None:
    check_loss(right, outputs=outputs)
    scores, y = scores_and_targets(right, outputs)
    check_loss_rules(own, scores, y)
    _compare_results(partial(run_loss, y=y), own, right, scores)


def _compare_layers(own: Net, right: Net, numerical: bool) -> None:
    arrays = own.arrays()
    sources = _matching(arrays, right.arrays())
    found, expected = ([array.shape for array in each] for each in (arrays.values(), sources))
    if found != expected:
        raise CheckError(
            f"its buffers and params have the shapes {found}, and the solution's {expected}"
        )
    for array, source in zip(arrays.values(), sources, strict=True):
        array[...] = source
    # A small, a usual and a large example, since a formula may be wrong in one range alone.
    x = np.stack([scale * noise(own.input_shape, seed) for seed, scale in enumerate([0.2, 1, 4])])
    for training, when in [(True, "in training, "), (False, "outside training, ")]:
        check_layer_rules(own, x, training)
        is_random = np.any(forward(right, x, training) != forward(right, x, training, seed=1))
        if is_random:
            _compare_draws(own, right, x[0], training)
        else:
            _compare_results(partial(run_layer, training=training), own, right, x, when)
            _compare_ties(own, right, x, training)
        if is_random or numerical:
            check_layer_gradients(own, x, training)


def _matching(own: Arrays, right: Arrays) -> list[Array]:
    """The solution's arrays, in the student's order if the two use the same names."""
    return [right[name] for name in (own if own.keys() == right.keys() else right)]


@np.errstate(all="ignore")
def _compare_results(
    run: Callable[..., Arrays], own: object, right: object, x: Array, when: str = ""
) -> None:
    """Compare the results for x, and then for x moved to around 1,000 and -1,000."""
    found = run(own, x)
    expected = run(right, x)
    for (name, a), b in zip(found.items(), _matching(found, expected), strict=True):
        require_close(when + name, a, b, HOW, diagnose(a, b, OTHER_FORMULA), TOLERANCE)

    large_x = x + 1000
    large_x[1::2] -= 2000
    found = run(own, large_x)
    for name, b in run(right, large_x).items():
        if name in ("y", "losses", "dscores", "outputs"):
            overflows = np.isfinite(b).all() and not np.isfinite(found[name]).all()
            ignores_the_move = np.allclose(b, expected[name], rtol=1e-7, atol=0)  # as softmax does
            if overflows or ignores_the_move:
                require_close(
                    f"for inputs of size 1,000, {when}{name}",
                    found[name],
                    b,
                    HOW,
                    "exp overflows or vanishes; in a softmax, subtract each row's largest logit",
                    TOLERANCE,
                )


@np.errstate(all="ignore")
def _compare_ties(own: Net, right: Net, x: Array, training: bool) -> None:
    """Any of several equal inputs may win a maximum, but dx must add up as if only one had."""
    a, b = (run_layer(net, np.full_like(x, 0.37), training)["dx"].sum() for net in (own, right))
    if abs(a - b) > TOLERANCE * (1 + abs(b)):
        raise failure(
            f"where all inputs are equal, dx adds up to {a:.7g} here, but {b:.7g} {HOW[1]}",
            "in a tie, each of the winners gets the whole gradient",
        )


def _compare_draws(own: Net, right: Net, example: Array, training: bool) -> None:
    """Two correct dropouts may draw different masks, but their statistics agree."""
    x = np.stack(8 * [example + np.sign(example)])  # copies of one, to expose a shared draw
    own_ys, right_ys = (
        np.stack([forward(net, x, training, seed).ravel() for seed in range(DRAWS)])
        for net in (own, right)
    )
    for name, power in [("y", 1), ("y^2", 2)]:
        # One number for each draw: how far its output goes in the direction of the solution's mean.
        direction = right_ys.mean(axis=0) ** power
        a = own_ys**power @ direction
        b = right_ys**power @ direction
        if a.std() < 1e-9 < b.std():
            raise failure("y never varies", "it is not drawn from ctx.rng in training")
        standard_error = np.sqrt((a.var() + b.var()) / DRAWS)
        if abs(a.mean() - b.mean()) > 5 * standard_error + 1e-9:
            raise failure(
                f"over {DRAWS} random draws, "
                f"{name} is {a.mean() / b.mean():.3g} times the solution's on average",
                OTHER_FORMULA,
            )
    if a.std() > 1.5 * b.std() + 1e-9:
        raise failure(
            f"y varies {a.std() / b.std():.3g} times as much as the solution's",
            "one draw serves many numbers; draw an array of x's whole shape",
        )
