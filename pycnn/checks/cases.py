"""What `pycnn check` tries: pycnn's own layers, losses and trainers, or a student's."""

import inspect
import sys
from collections.abc import Callable
from functools import partial

from pycnn import losses
from pycnn.checks import CheckError, check_layer, check_loss, check_trainer
from pycnn.checks.report import describe
from pycnn.layers import Layer
from pycnn.layers.nesting import walk
from pycnn.losses import Loss
from pycnn.models import usercode
from pycnn.models.layerlist import hidden_layers
from pycnn.net import Net
from pycnn.support import InputError, Shape
from pycnn.trainers import TRAINERS, Trainer

OUR_LAYERS = (
    "Conv(3, 3, stride=2, pad=1), Conv(2, 3, bias=False), Dense(5), MaxPool(3, stride=2, pad=1), "
    "AvgPool(3, stride=2, pad=1), GlobalAvgPool, ReLU, Sigmoid, Tanh, Maxout, Dropout(0.1), "
    "BatchNorm, Normalize(0.5, 2), LocalResponseNorm(3, alpha=2), "
    "Residual([Conv(4, 1), Tanh()]), Frozen([Dense(3)]), TreeDense([[0, 2], 1]), "
    "Upsample, Reshape((4, -1)), Concat([[], [Conv(2, 1), Tanh()]])"
)
OUR_LOSSES = (
    *(losses.Softmax(), losses.SVM(), losses.Regression(), losses.CrossEntropy(smoothing=0.1)),
    *(losses.BinaryCrossEntropy(), losses.ScaledRegression(1, 2)),
    losses.PerPixel(losses.Softmax()),
)
PICTURE, EVEN_PICTURE, FEATURES, DIGIT = (6, 5, 4), (8, 8, 4), (12,), (28, 28, 1)

Case = tuple[str, Callable[[], None]]  # what is checked, and a function that raises if it is wrong


def items_in(target: str) -> dict[str, object]:
    """By name: what FILE.py:NAME stands for, the classes of FILE.py, or all of ours."""
    if not target:
        ours = *hidden_layers(OUR_LAYERS), *OUR_LOSSES
        return {str(item): item for item in ours} | {kind.__name__: kind for kind in TRAINERS}
    if target != usercode.file_of(target):
        return {target.rpartition(":")[2]: usercode.lookup(target)}
    if not (classes := classes_of(target)):
        raise InputError(f"{target} defines no subclass of Layer, Loss or Trainer")
    return dict(without_helpers(classes))


def classes_of(file: str) -> dict[str, type]:
    """A file's layers, losses and trainers, by name."""
    found = usercode.classes_in([file])
    return {kind.__name__: kind for kind in found if issubclass(kind, Layer | Loss | Trainer)}


def without_helpers(classes: dict[str, type]) -> dict[str, type]:
    """Leave out each class that others inherit from and that cannot run by itself."""
    bases = {base for kind in classes.values() for base in kind.__mro__[1:]}
    return {name: kind for name, kind in classes.items() if kind not in bases or _runs(kind)}


def examples_of(kind: type) -> list[Layer | Loss]:
    """A layer or loss made with its defaults, if it has them, and those that its file makes."""
    made = []
    for value in vars(sys.modules[kind.__module__]).values():
        for item in value if isinstance(value, list | tuple) else [value]:
            made += [inner for inner, _ in walk([item])] if isinstance(item, Layer) else [item]
    made = [item for item in made if type(item) is kind]
    try:
        inspect.signature(kind).bind()
        return [kind(), *made]
    except TypeError as error:
        if made:
            return made
        raise InputError(
            f"cannot make {kind.__name__}(): {error}. If it needs arguments, "
            f"put example = {kind.__name__}(...) in the file"
        ) from error


def cases(item: object, shape: Shape | None) -> list[Case]:
    """The checks for a class, a layer, a list of layers or a loss."""
    if isinstance(item, type) and issubclass(item, Trainer):
        return [(item.__name__, partial(check_trainer, item))]
    if isinstance(item, type) and issubclass(item, Layer | Loss):
        item = examples_of(item)[0]
    if isinstance(item, Loss):
        return [(str(item), partial(check_loss, item, outputs=outputs_for(shape)))]
    if isinstance(item, Layer):
        given = shape or shapes_for(item)[0]
        check = check_layer if shape else _check_on_a_guessed_shape
        return [(f"{item} on {given}", partial(check, item, given))]
    if isinstance(item, list | tuple):
        shapes = [shape or DIGIT, *Net(shape or DIGIT, item).shapes[:-1]]
        return [case for pair in zip(item, shapes, strict=True) for case in cases(*pair)]
    raise InputError(f"expected a layer, a list of them, a loss or a trainer class, found {item!r}")


def shapes_for(layer: Layer) -> list[Shape]:
    """A small image and a row of features, less one that the layer cannot take."""
    return [s for s in (PICTURE, FEATURES) if not error_of(Net, s, [layer])] or [PICTURE]


def outputs_for(shape: Shape | None) -> int:
    """How many scores a loss is tried on."""
    return shape[0] if shape and len(shape) == 1 else 4


def _check_on_a_guessed_shape(layer: Layer, shape: Shape) -> None:
    """If it fails, the fault may be the shape's."""
    try:
        check_layer(layer, shape)
    except Exception as error:
        if not error_of(check_layer, layer, EVEN_PICTURE):
            raise CheckError(
                f"{layer}: it passes on {EVEN_PICTURE} but not on {shape}. If it is meant for "
                f"even or equal sides only, give --shape 8x8x4. If not: {describe(error)}"
            ) from error
        if isinstance(error, InputError):  # it does not even fit
            raise InputError(f"{describe(error)}. If it needs another, give --shape") from error
        raise


def _runs(kind: type) -> bool:
    """Whether it gets as far as a verdict, right or wrong."""
    error = error_of(lambda: cases(kind, None)[0][1]())
    return not inspect.isabstract(kind) and isinstance(error, CheckError | None)


def error_of(attempt: Callable[..., object], *args: object) -> Exception | None:
    """What this call raises, if anything."""
    try:
        attempt(*args)
    except Exception as error:  # a student's code can raise anything
        return error
    return None
