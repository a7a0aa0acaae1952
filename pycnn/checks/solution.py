"""Comparing a class with a teacher's solution, since a wrong formula can have a right gradient.

The cases are drawn at random, because any list of them has gaps. Four parts are marked apart:

    forward    the outputs, with every option at its default. For a trainer, its first step.
    backward   the gradients and the rules of contracts.py, likewise. For a trainer, later steps.
    forward options, backward options    the same two, now with random options

Here `own` is always the student's, and `right` the solution's.
"""

import re
from collections.abc import Callable
from inspect import signature
from typing import Any, NamedTuple

import numpy as np

from pycnn.checks import Arrays, CheckError, describe, error_of, failure, require_close
from pycnn.checks.contracts import (
    STEPS,
    Options,
    check_layer_gradients,
    check_layer_rules,
    check_loss_rules,
    check_trainer,
    forward,
    new_trainer,
    run_forward,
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
Failures = dict[str, str]  # why each of the `PARTS` fails; "" if it passes

PARTS = {"forward": 2, "forward options": 1, "backward": 2, "backward options": 1}  # and points
HOW = "here", "in the solution"
CASES = 80  # of which the first quarter have the default options
DRAWS = 200  # of a random layer, for its statistics
IMAGE = (6, 5, 4)  # no two sides are equal, so that axes which are mixed up show


class Case(NamedTuple):
    """One trial. An option at its default is left out, so that the defaults are tested too."""

    args: list[Any]  # the required arguments go by position, so a student may call them anything
    options: Options
    shape: Shape  # of the batch
    seed: int


def failures_against(kind: type, examples: list[Example], shape: Shape, seed: int) -> Failures:
    """Mark a class against the examples' class. Without a `shape`, the shapes are random too."""
    solution = type(examples[0])
    base = base_of(solution)
    if not issubclass(kind, base):
        raise CheckError(f"{kind.__name__} must be a subclass of {base.__name__}")

    def first_failure(cases: list[Case], part: str) -> str:
        for case in cases:
            error = error_of(_compare, kind, solution, case, part)
            # A case that the solution refuses, such as a filter larger than its image, is void.
            if error and not error_of(_compare, solution, solution, case, part):
                given = [*map(str, case.args), *(f"{k}={v}" for k, v in case.options.items())]
                where = f" on x of shape {case.shape}" if base is Layer else ""
                return f"{kind.__name__}({', '.join(given)}){where}: {describe(error)}"
        return ""

    cases = _draw_cases(examples, shape, seed)
    required = cases[0].options.keys()  # the keyword-only arguments that have no default
    plain = [case for case in cases if case.options.keys() == required]
    failures = {}
    for part in ("forward", "backward"):
        failures[part] = first_failure(plain, part)
        failures[f"{part} options"] = failures[part] or first_failure(cases[len(plain) :], part)
    return failures


def base_of(kind: type) -> type:
    """Layer, Loss or Trainer."""
    return next(base for base in (Layer, Loss, Trainer) if issubclass(kind, base))


def shapes_for(layer: Example) -> list[Shape]:
    """Those of a small image and a row of features that the layer accepts, or else the image."""
    return [shape for shape in (IMAGE, (12,)) if not error_of(Net, shape, [layer])] or [IMAGE]


def _draw_cases(examples: list[Example], shape: Shape, seed: int) -> list[Case]:
    """Random mixtures of the examples' arguments, the cases with the fewest options first."""
    rng = np.random.default_rng(seed)
    # Of the options that all trainers have, only the learning rate reaches `update`.
    common = signature(Trainer).parameters if isinstance(examples[0], Trainer) else ()
    parameters = [
        p
        for p in signature(type(examples[0])).parameters.values()
        if (p.name == "learning_rate" or p.name not in common) and not str(p).startswith("*")
    ]
    usual_shapes = [shape] if shape else shapes_for(examples[0])
    cases = []
    for i in range(CASES):
        args = []
        options = {}
        for p in parameters:
            values = _choices([getattr(example, p.name, p.default) for example in examples])
            value = values[rng.integers(len(values))]
            if p.default is p.empty and p.kind is not p.KEYWORD_ONLY:
                args.append(value)
            elif p.default is p.empty or (i >= CASES // 4 and not np.array_equal(value, p.default)):
                options[p.name] = value
        sides = usual_shapes[i % len(usual_shapes)]
        if not shape and i > 4:  # the first few stay, in case the solution takes no other
            sides = rng.integers(1, np.add(sides, 2)).tolist()
        cases.append(Case(args, options, (int(rng.integers(1, 5)), *sides), seed + i))
    return sorted(cases, key=lambda case: len(case.options))


def _choices(values: list[Any]) -> list[Any]:
    """An argument's values in the examples. A number or a flag that they agree on gets another."""
    value = values[0]
    if not isinstance(value, int | float) or len(set(values)) > 1:
        return values
    if isinstance(value, bool):
        return [False, True]
    # Even an eps changes by enough to be seen.
    return [value, 2 * value or 1] if isinstance(value, int) else [value, 0.7 * value + 0.05]


@np.errstate(all="ignore")
def _compare(kind: type, solution: type[Example], case: Case, part: str) -> None:
    """Make both classes for this case, and compare their "forward" or their "backward" part."""
    if issubclass(solution, Trainer):
        return _compare_trainers(kind, solution, case.options, part)
    own, right = (each(*case.args, **case.options) for each in (kind, solution))
    if isinstance(right, Loss):
        return _compare_losses(own, right, case, part)
    _compare_layers(trial_net(own, case.shape[1:]), trial_net(right, case.shape[1:]), case, part)


def _compare_trainers(kind: type, solution: type[Trainer], options: Options, part: str) -> None:
    overrides = {} if part == "forward" else {"dense2.weights": {"learning_rate": 0.003}}
    own, right = (
        new_trainer(each, options | {"overrides": overrides}) for each in (kind, solution)
    )
    start = weights_after(0, right)
    for step in range(1 if part == "forward" else STEPS):
        a, b = (weights_after(1, trainer) - start for trainer in (own, right))
        require_close(f"by step {step + 1}, the change in p", a, b, HOW, diagnose(a, b), TOLERANCE)
    if part == "backward" and len(options) < 2:
        check_trainer(kind, **options)


def _compare_losses(own: Loss, right: Loss, case: Case, part: str) -> None:
    count, *sides = case.shape
    outputs = sides[0] if len(sides) == 1 else 1 + sides[0]  # as given, or else two or more
    scores, y = (a[:count] for a in scores_and_targets(right, outputs, case.seed))
    if case.seed % 3 == 0:  # confident predictions, some of them wrong
        scores *= 10

    def run(loss: Loss, scores: Array) -> Arrays:
        results = run_loss(loss, scores.copy(), y.copy())
        return {
            name: a for name, a in results.items() if (name == "dscores") != (part == "forward")
        }

    _compare_results(run, own, right, scores, "")
    check_loss_rules(own, scores, y)


def _compare_layers(own: Net, right: Net, case: Case, part: str) -> None:
    arrays = own.arrays()
    sources = _matching(arrays, right.arrays())
    found, expected = ([array.shape for array in each] for each in (arrays.values(), sources))
    if found != expected:
        raise CheckError(
            f"its buffers and params have the shapes {found}, and the solution's {expected}"
        )
    for array, source in zip(arrays.values(), sources, strict=True):
        array[...] = source

    # Small, usual or large numbers, since a formula may be wrong in one range alone.
    rng = np.random.default_rng(case.seed)
    x = rng.normal(0, rng.choice([0.1, 1, 4]), case.shape)
    training = rng.random() < 0.6
    when = "in training, " if training else "outside training, "

    def run(net: Net, x: Array) -> Arrays:
        if part == "forward":
            return run_forward(net, x, training)[0]
        results = run_layer(net, x, training)
        return {name: a for name, a in results.items() if not re.match("y$|the new", name)}

    many = np.repeat(x + np.sign(x), 8, axis=0)  # copies, to expose a draw that they share
    is_random = np.ptp([forward(right, many, training, seed) for seed in range(9)], axis=0).any()
    if not is_random:
        _compare_results(run, own, right, x, when)
    elif part == "forward":
        _compare_draws(own, right, many, training)
    if part == "backward":
        check_layer_rules(own, x, training)
        if is_random:
            check_layer_gradients(own, x.round(), training)  # so that some inputs are 0
        else:
            _compare_ties(own, right, x, training)


def _matching(own: Arrays, right: Arrays) -> list[Array]:
    """The solution's arrays, in the student's order if the two use the same names."""
    return [right[name] for name in (own if own.keys() == right.keys() else right)]


def _compare_results(
    run: Callable[..., Arrays], own: object, right: object, x: Array, when: str
) -> None:
    """Compare the results for x, and then for its examples moved to around -1,000 and 1,000."""
    large_x = x - 1000
    large_x[1::2] += 2000
    for inputs, size in [(x, ""), (large_x, "for inputs of size 1,000, ")]:
        found = run(own, inputs)
        for (name, a), b in zip(found.items(), _matching(found, run(right, inputs)), strict=True):
            if np.isfinite(b).all():
                require_close(size + when + name, a, b, HOW, diagnose(a, b), TOLERANCE)


def _compare_ties(own: Net, right: Net, x: Array, training: bool) -> None:
    """Any of several equal inputs may win a maximum, but dx must add up as if only one had."""
    a, b = (run_layer(net, np.full_like(x, 0.37), training)["dx"].sum() for net in (own, right))
    if not abs(a - b) <= TOLERANCE * (1 + abs(b)):
        raise failure(f"where all inputs tie, dx adds up to {a:.7g}, and not to {b:.7g}")


def _compare_draws(own: Net, right: Net, x: Array, training: bool) -> None:
    """Two correct dropouts may draw different masks, but their statistics agree."""
    own_ys, right_ys = (
        np.stack([forward(net, x, training, seed).ravel() for seed in range(DRAWS)])
        for net in (own, right)
    )
    for name, power in [("y", 1), ("y^2", 2)]:
        # One number for each draw: how far its output goes in the direction of the mean output.
        direction = (own_ys + right_ys).mean(axis=0) ** power
        a = own_ys**power @ direction
        b = right_ys**power @ direction
        if a.std() < 1e-9 < b.std():
            raise failure("in training, y does not depend on the draws of ctx.rng")
        standard_error = np.sqrt((a.var() + b.var()) / DRAWS)
        if not abs(a.mean() - b.mean()) <= 6 * standard_error + 1e-9:
            raise failure(
                f"over {DRAWS} random draws, "
                f"{name} is {a.mean() / b.mean():.3g} times the solution's on average"
            )
    if a.std() > 1.6 * b.std() + 1e-9:
        raise failure(
            f"y varies {a.std() / b.std():.3g} times as much as the solution's",
            "its elements do not each have a draw of their own",
        )
