"""Nets as text: a preset's name, a list of layers as Python writes it, or FILE.py:NAME."""

import ast
import inspect
from collections.abc import Sequence

from pycnn.layers import LAYERS, Layer
from pycnn.models import usercode
from pycnn.support.errors import InputError, require_one_of

PRESETS = {
    "lenet": "Conv(6, 5, pad=2), ReLU, MaxPool(2), Conv(16, 5), ReLU, MaxPool(2), "
    "Dense(120), ReLU, Dense(84), ReLU",
    "convnetjs": "Conv(8, 5, pad=2), ReLU, MaxPool(2), Conv(16, 5, pad=2), ReLU, MaxPool(3)",
    "keras": "Conv(32, 3), ReLU, MaxPool(2), Conv(64, 3), ReLU, MaxPool(2), Dropout(0.5)",
    "javacnn": "Conv(32, 5, pad=2), ReLU, MaxPool(2), Conv(64, 5, pad=2), ReLU, MaxPool(2), "
    "Dense(1024), LocalResponseNorm, Dropout(0.5)",
    "cifar": "Conv(16, 5, pad=2), ReLU, MaxPool(2), Conv(20, 5, pad=2), ReLU, MaxPool(2), "
    "Conv(20, 5, pad=2), ReLU, MaxPool(2)",
    "mlp": "Dense(128), ReLU",
    "linear": "[]",
}


def hidden_layers(text: str, custom: Sequence[type] = ()) -> list[Layer]:
    """The layers that `--net` names. A list is read with `ast`, and never evaluated.

    >>> hidden_layers("Conv(8, 5), ReLU")
    [Conv(filters=8, size=5, stride=1, pad=0), ReLU()]
    """
    if usercode.is_reference(text):
        layers = usercode.lookup(text)
        if not isinstance(layers, list | tuple):
            raise InputError(f"{text} must be a list of layers, such as [Dense(32), ReLU()]")
        return list(layers)

    kinds = {kind.__name__: kind for kind in [*LAYERS, *custom] if issubclass(kind, Layer)}
    text = PRESETS.get(text.strip().lower(), text).strip()
    if text.replace("-", "").isidentifier() and text not in kinds:
        require_one_of("net", text, [*PRESETS, 'or a list such as "Conv(8, 5), ReLU()"'])
    try:
        tree = ast.parse(f"({text}\n)", mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise InputError(
            f'cannot read the net {text[:80]!r}; write it like "Conv(8, 5), ReLU(), MaxPool(2)"'
        ) from error
    items = tree.elts if isinstance(tree, ast.Tuple | ast.List) else [tree]
    return [_layer(item, kinds) for item in items]


def _layer(node: ast.expr, kinds: dict[str, type[Layer]]) -> Layer:
    call = node if isinstance(node, ast.Call) else ast.Call(node, [], [])
    require_one_of("layer", ast.unparse(call.func), kinds)
    kind = kinds[ast.unparse(call.func)]
    try:
        arguments = [ast.literal_eval(argument) for argument in call.args]
        keywords = {str(word.arg): ast.literal_eval(word.value) for word in call.keywords}
    except (ValueError, TypeError) as error:
        raise InputError(f"{ast.unparse(node)}: an argument must be a plain value") from error
    try:
        inspect.signature(kind).bind(*arguments, **keywords)
        return kind(*arguments, **keywords)
    except (TypeError, InputError) as error:
        names = ", ".join(
            f"{name}=..." if p.kind is p.KEYWORD_ONLY else name
            for name, p in inspect.signature(kind).parameters.items()
        )
        raise InputError(f"{ast.unparse(node)}: {error}; it is {kind.__name__}({names})") from error
