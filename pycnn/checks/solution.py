"""Comparing a class with a teacher's solution. A wrong formula can have a right gradient."""

import copy
import inspect
import re
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from pycnn.checks import losses, trainers
from pycnn.checks.cases import error_of, outputs_for, shapes_for
from pycnn.checks.layers import Trial, trial_net
from pycnn.checks.report import CheckError, describe, failure, require_close
from pycnn.checks.slopes import diagnose
from pycnn.checks.trainers import Options
from pycnn.layers import Buffer, Layer, Param
from pycnn.losses import Loss
from pycnn.support import Array, Shape
from pycnn.trainers import Trainer

Example = Layer | Loss | Trainer

HOW = "here", "in the solution"
OTHER_FORMULA = "another formula, or another default for an option"
GUESS = rf"{OTHER_FORMULA}|(?<={HOW[1]}\. Likely cause: ).*(?=\.)"  # at why two results differ
DRAWS = 200  # of a random layer, for its statistics


def check_against(kind: type, examples: Sequence[Example], shape: Shape | None) -> None:
    """Check a class, and compare it with these examples of the solution's."""
    solution = type(examples[0])
    base = next(base for base in (Layer, Loss, Trainer) if issubclass(solution, base))
    if not issubclass(kind, base):
        raise CheckError(f"{kind.__name__} must be a subclass of {base.__name__}")
    if issubclass(kind, Trainer):
        trainers.check_trainer(kind)
    before = options_of(examples[0])
    for options in _options_to_try(examples, shape):
        changed = [name for name in options if not np.array_equal(options[name], before[name])]
        before = options
        try:
            _compare(kind, solution, options, shape, slopes=kind is solution)
        except Exception as error:
            call = f"{kind.__name__}({', '.join(f'{k}={v}' for k, v in options.items())})"
            cause = f"the option {' or '.join(changed)} is ignored or misused"
            reason = re.sub(GUESS, cause, describe(error)) if changed else describe(error)
            raise CheckError(f"{call}: {reason}") from None


def options_of(example: Example) -> Options:
    """Its arguments, read from its attributes. Of those that all trainers have, only one."""
    common = inspect.signature(Trainer).parameters if isinstance(example, Trainer) else {}
    return {
        name: getattr(example, name, wanted.default)
        for name, wanted in inspect.signature(type(example)).parameters.items()
        if name == "learning_rate" or name not in common
        if wanted.kind not in (wanted.VAR_POSITIONAL, wanted.VAR_KEYWORD)
    }


def _options_to_try(examples: Sequence[Example], shape: Shape | None) -> Iterator[Options]:
    """Those of each example. Then each option that they all agree on is changed in its turn."""
    solution, tried = type(examples[0]), [options_of(example) for example in examples]
    yield from tried
    flags_last = sorted(tried[0].items(), key=lambda item: isinstance(item[1], bool))
    for name, value in flags_last:  # since a flag may switch other options off
        if isinstance(value, int | float) and all(each[name] == value for each in tried):
            for other in _other_values(value):
                options = tried[-1] | {name: other}
                if not error_of(_compare, solution, solution, options, shape):
                    tried.append(options)
                    yield options
                    break


def _other_values(value: float) -> list[float]:
    """The first that the solution can take is used. Even an eps changes by enough to be seen."""
    if isinstance(value, bool):
        return [not value]
    if isinstance(value, int) and value:
        return [2 * value, value - 1, value / 2]
    return [0.7 * value + 0.05, value / 2 or 1]


def _compare(
    kind: type, solution: type, options: Options, shape: Shape | None, slopes: bool = False
) -> None:
    """Where gradients can be compared, finite differences are slow and add nothing."""
    args, keywords = [], {}
    for name, value in options.items():
        wanted = inspect.signature(solution).parameters[name]
        if wanted.default is wanted.empty and wanted.kind is not wanted.KEYWORD_ONLY:
            args.append(value)
        elif not np.array_equal(value, wanted.default):  # so that the defaults are tried too
            keywords[name] = value
    if issubclass(solution, Trainer):
        return _compare_trainers(*(trainers.new_trainer(k, keywords) for k in (kind, solution)))
    own, right = (k(*copy.deepcopy(args), **copy.deepcopy(keywords)) for k in (kind, solution))
    if isinstance(right, Loss):
        return _compare_losses(own, right, outputs_for(shape))
    _compare_layers(own, right, shape or shapes_for(right)[0], slopes)


def _compare_trainers(own: Trainer, right: Trainer) -> None:
    start = trainers.trained_weights(right, 0)
    for step in range(1, trainers.STEPS + 1):
        a, b = (trainers.trained_weights(trainer, 1) - start for trainer in (own, right))
        require_close(f"by step {step}, the change in p", a, b, HOW, OTHER_FORMULA, rtol=1e-5)


def _compare_losses(own: Loss, right: Loss, outputs: int) -> None:
    scores, y = losses.scores_and_targets(right, outputs, rng := np.random.default_rng(0))
    losses.check_rules(own, scores, y)
    results: dict[str, Callable[[Loss, Array], Array]] = {
        "losses": lambda loss, s: losses.losses_and_gradient(loss, s, y)[0],
        "dscores": lambda loss, s: losses.losses_and_gradient(loss, s, y)[1],
        "outputs": lambda loss, s: loss.outputs(s),
    }
    for name, result in results.items():
        _require_same(name, result(own, scores), result(right, scores))
        _compare_far_out(name, result, own, right, scores)
    losses.check_gradient(own, scores, y, rng)


def _compare_layers(layer: Layer, solution: Layer, shape: Shape, slopes: bool) -> None:
    rng = np.random.default_rng(0)
    nets = [trial_net(each, shape, rng) for each in (layer, solution)]
    for what in ("params", "buffers"):  # the same numbers, however each of them began
        _align(what, *(getattr(net, what) for net in nets))
    x = np.stack([size * rng.normal(size=shape) for size in (0.2, 1, 4)])
    for training, when in [(True, "in training"), (False, "outside training")]:
        own, right = (Trial(net, x, training, np.random.default_rng(1)) for net in nets)
        own.check_rules()
        is_random = not np.array_equal(right.forward(x, seed=1)[0], right.y)
        if is_random:
            _compare_draws(own, right)
        else:
            _require_same(f"{when}, y", own.y, right.y)
            for (name, a), (_, b) in zip(own.results(), right.results(), strict=True):
                _require_same(f"{when}, {name}", a, b)
            _compare_far_out(f"{when}, y", lambda trial, a: trial.forward(a)[0], own, right, x)
            _compare_ties(own, right)
        if is_random or slopes:
            own.check_gradients()


def _align(what: str, own: list[Param | Buffer], right: list[Param | Buffer]) -> None:
    """Give Params or Buffers the solution's order, if they have its names, and its values."""
    names = [array.name for array in right]
    if {array.name for array in own} == set(names):
        own.sort(key=lambda array: names.index(array.name))
    found, expected = ([array.value.shape for array in arrays] for arrays in (own, right))
    if found != expected:
        raise CheckError(f"its {what} have the shapes {found}, and the solution's {expected}")
    for array, source in zip(own, right, strict=True):
        array.value[...] = source.value


def _require_same(what: str, found: Array, expected: Array) -> None:
    require_close(what, found, expected, HOW, diagnose(found, expected, OTHER_FORMULA), rtol=1e-5)


def _compare_far_out(
    what: str, result: Callable[..., Array], own: object, right: object, x: Array
) -> None:
    """Near 1,000 and -1,000, stay finite if the solution does, and unmoved if it does."""
    far = np.stack([example + 1000 * (-1) ** i for i, example in enumerate(x)])
    with np.errstate(all="ignore"):
        found, expected = result(own, far), result(right, far)
    overflows = np.isfinite(expected).all() and not np.isfinite(found).all()
    if overflows or np.allclose(expected, result(right, x), rtol=1e-7, atol=0):
        cause = "exp overflows or vanishes; in a softmax, first subtract each row's largest score"
        require_close(f"for inputs of size 1,000, {what}", found, expected, HOW, cause, rtol=1e-5)


def _compare_ties(own: Trial, right: Trial) -> None:
    """Any of equal inputs may win a maximum, but their gradients must add up as if one had."""
    x = np.full(own.x.shape, 0.37)
    with np.errstate(all="ignore"):
        a, b = own.claims(x)[0].sum(), right.claims(x)[0].sum()
    if abs(a - b) > 1e-5 * (1 + abs(b)):
        finding = f"where all inputs are equal, dx adds up to {a:.7g} here, but {b:.7g} {HOW[1]}"
        raise failure(finding, "in a tie, each of the winners gets the whole gradient")


def _compare_draws(own: Trial, right: Trial) -> None:
    """Two right dropouts may draw different masks, but their statistics agree."""
    x = np.stack(8 * [np.sign(own.x[0]) + own.x[0]])  # the same example, to expose a shared draw
    ys = [np.stack([t.forward(x, seed)[0] for seed in range(DRAWS)]) for t in (own, right)]
    for name, power in [("y", 1), ("y^2", 2)]:
        # One number for each draw: how far its output goes in the direction of the solution's.
        direction = np.ravel(np.mean(ys[1], axis=0) ** power)
        a, b = ((y**power).reshape(DRAWS, -1) @ direction / len(direction) for y in ys)
        if a.std() < 1e-9 < b.std():
            raise failure("y never varies", "it is not drawn from ctx.rng in training")
        if abs(a.mean() - b.mean()) > 5 * np.sqrt((a.var() + b.var()) / DRAWS) + 1e-9:
            finding = f"{name} is {a.mean() / b.mean():.3g} times the solution's on average"
            raise failure(f"over {DRAWS} random draws, {finding}", OTHER_FORMULA)
    if a.std() > 1.5 * b.std() + 1e-9:
        finding = f"y varies {a.std() / b.std():.3g} times as much as the solution's"
        raise failure(finding, "one draw serves many numbers; draw an array of x's whole shape")
