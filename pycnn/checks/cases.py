"""What `pycnn check` tries: pycnn's own layers and trainers, or those in a student's file."""

import inspect
from collections.abc import Callable, Sequence
from functools import partial

from pycnn.checks import check_layer, check_trainer
from pycnn.layers import Layer
from pycnn.models import usercode
from pycnn.models.layerlist import hidden_layers
from pycnn.net import Net
from pycnn.support.arrays import Shape
from pycnn.support.errors import InputError
from pycnn.trainers import TRAINERS, Trainer

OUR_LAYERS = (
    "Conv(3, 3, stride=2, pad=1), Dense(5), MaxPool(3, stride=2, pad=1), ReLU, Sigmoid, Tanh, "
    "Maxout, Dropout(0.1), LocalResponseNorm(3, alpha=2), TreeDense([[0, 2], 1])"
)
PICTURE, FEATURES, DIGIT = (6, 5, 4), (12,), (28, 28, 1)

Case = tuple[str, Callable[[], None]]  # what is checked, and a function that raises if it is wrong


def cases(target: str | None, shape: Shape | None) -> list[Case]:
    """The checks for FILE.py:NAME, for the classes that FILE.py defines, or for all of ours."""
    found: Sequence[object] = [*hidden_layers(OUR_LAYERS), *TRAINERS]
    if target and not usercode.is_reference(target):
        raise InputError(f"expected FILE.py or FILE.py:NAME, found {target!r}")
    if target and target.endswith(".py"):
        own = [k for k in usercode.classes_in([target]) if issubclass(k, Layer | Trainer)]
        if not (found := own):
            raise InputError(f"{target} defines no subclass of Layer or Trainer")
    elif target:
        found = [usercode.lookup(target)]
    return [case for item in found for case in _cases_of(item, shape)]


def _cases_of(item: object, shape: Shape | None) -> list[Case]:
    if isinstance(item, type) and issubclass(item, Trainer):
        return [(item.__name__, partial(check_trainer, item))]
    if isinstance(item, type) and issubclass(item, Layer):
        try:
            inspect.signature(item).bind()
            item = item()
        except TypeError as error:
            raise InputError(
                f"cannot make {item.__name__}(): {error}. If it needs arguments, "  # type: ignore[union-attr]
                "put example = THAT_LAYER(...) in the file and check FILE.py:example"
            ) from error
    if isinstance(item, Layer):
        layers, shapes = [item], [shape or (PICTURE if _fits(item, PICTURE) else FEATURES)]
    elif isinstance(item, list | tuple):
        layers, shapes = list(item), [shape or DIGIT, *Net(shape or DIGIT, item).shapes]
    else:
        raise InputError(f"expected a layer, a list of layers or a trainer class, found {item!r}")
    return [
        (f"{layer} on {given}", partial(check_layer, layer, given))
        for layer, given in zip(layers, shapes, strict=False)
    ]


def _fits(layer: Layer, shape: Shape) -> bool:
    try:
        Net(shape, [layer])
    except InputError:
        return False
    return True
