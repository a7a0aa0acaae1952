"""What `pycnn check` finds to check: the classes of a student's file, or all of pycnn's own."""

import inspect
import sys
from pathlib import Path
from typing import Any

from pycnn.checks import CheckError, describe, error_of
from pycnn.checks.contracts import check_layer, check_loss, check_trainer, new_trainer
from pycnn.checks.solution import Example, shapes_for
from pycnn.layers import Layer
from pycnn.layers.nesting import walk
from pycnn.losses import (
    SVM,
    BinaryCrossEntropy,
    CrossEntropy,
    Loss,
    PerPixel,
    Regression,
    ScaledRegression,
    Softmax,
)
from pycnn.models import usercode
from pycnn.models.layerlist import hidden_layers
from pycnn.net import Net
from pycnn.support import InputError, Shape
from pycnn.trainers import TRAINERS, Trainer

OUR_EXAMPLES = (
    *hidden_layers(
        "Conv(3, 3, stride=2, pad=1), Conv(2, 3, bias=False), Dense(5), "
        "MaxPool(3, stride=2, pad=1), AvgPool(3, stride=2, pad=1), GlobalAvgPool, ReLU, Sigmoid, "
        "Tanh, Maxout, Dropout(0.1), BatchNorm, Normalize(0.5, 2), LocalResponseNorm(3, alpha=2), "
        "Residual([Conv(4, 1), Tanh()]), Frozen([Dense(3)]), TreeDense([[0, 2], 1]), "
        "Upsample, Reshape((4, -1)), Concat([[], [Conv(2, 1), Tanh()]])"
    ),
    Softmax(),
    SVM(),
    Regression(),
    CrossEntropy(smoothing=0.1),
    BinaryCrossEntropy(),
    ScaledRegression(1, 2),
    PerPixel(Softmax()),
)


def items_in(target: str) -> dict[str, Any]:
    """By name: what FILE.py:NAME stands for, the classes of FILE.py, or with no target, ours."""
    if not target:
        return {str(item): item for item in OUR_EXAMPLES} | {
            kind.__name__: kind for kind in TRAINERS
        }
    if target != usercode.file_of(target):
        return {target.rpartition(":")[2]: usercode.lookup(target)}
    classes = {name: kind for name, kind in classes_of(target).items() if not _is_helper(kind)}
    if not classes:
        raise InputError("the file defines no subclass of Layer, Loss or Trainer")
    return classes


def classes_of(file: str) -> dict[str, type]:
    """A file's layers, losses and trainers, by name."""
    found = usercode.classes_in([file])
    return {kind.__name__: kind for kind in found if issubclass(kind, Example)}


def _is_helper(kind: type) -> bool:
    """Whether its name begins with _, or it is a base class that cannot run by itself."""
    if kind.__name__.startswith("_"):
        return True
    if not kind.__subclasses__():
        return False
    return inspect.isabstract(kind) or not isinstance(error_of(check, kind, ()), CheckError | None)


def examples_of(kind: type[Example]) -> list[Example]:
    """An instance with the class's defaults, if it has them, and those that its file makes."""
    if issubclass(kind, Trainer):
        return [new_trainer(kind, {})]
    made = []
    for value in vars(sys.modules[kind.__module__]).values():
        for item in value if isinstance(value, list | tuple) else [value]:
            made += [inner for inner, _ in walk([item])] if isinstance(item, Layer) else [item]
    made = [item for item in made if type(item) is kind]
    try:
        return [kind(), *made]
    except TypeError as error:
        if made:
            return made
        raise InputError(
            f"cannot make {kind.__name__}(): {error}. If it needs arguments, "
            f"put example = {kind.__name__}(...) in the file"
        ) from error


def examples_in(solution: Path) -> dict[str, list[Example]]:
    """The examples of each class of a solution.

    The modules beside the solution are then forgotten, since a student's may have the same names.
    """
    path = sys.path.copy()
    modules = set(sys.modules)
    examples = {name: examples_of(kind) for name, kind in items_in(str(solution)).items()}
    sys.path = path
    for name in set(sys.modules) - modules:
        if solution.with_name(f"{name}.py").exists():
            del sys.modules[name]
    return examples


def with_shapes(item: object, shape: Shape) -> list[tuple[object, Shape]]:
    """Each layer of a list, with the shape of its input in a net. Any other item stands alone."""
    if not isinstance(item, list | tuple):
        return [(item, shape)]
    net = Net(shape or (28, 28, 1), item)
    return list(zip(item, [net.input_shape, *net.shapes], strict=False))


def check(item: object, shape: Shape) -> str:
    """Check a class, a layer or a loss. Returns a label for what passed."""
    if isinstance(item, type):
        if issubclass(item, Trainer):
            check_trainer(item)
            return item.__name__
        if issubclass(item, Example):
            item = examples_of(item)[0]
    if isinstance(item, Loss):
        check_loss(item, outputs=shape[0] if len(shape) == 1 else 4)
        return str(item)
    if not isinstance(item, Layer):
        raise InputError(
            f"expected a layer, a list of them, a loss or a trainer class, found {item!r}"
        )
    tried = shape or shapes_for(item)[0]
    try:
        check_layer(item, tried)
    except Exception as error:
        if shape:
            raise
        # We chose the shape, so the fault may be ours.
        if not error_of(check_layer, item, (8, 8, 4)):
            raise CheckError(
                f"{item}: it passes on (8, 8, 4) but not on {tried}. If it is meant for "
                f"even or equal sides only, give --shape 8x8x4. If not: {describe(error)}"
            ) from error
        if isinstance(error, InputError):  # it does not even fit
            raise InputError(f"{describe(error)}. If it needs another, give --shape") from error
        raise
    return f"{item} on {tried}"
