"""Nets as text: a preset's name, a list of layers as Python writes it, or FILE.py:NAME."""

import ast
import inspect
import os
from collections.abc import Sequence

from pycnn import presets
from pycnn.layers import LAYERS, Layer
from pycnn.layers.nesting import as_layers
from pycnn.models import usercode
from pycnn.support import InputError, require_one_of


def hidden_layers(text: str, custom: Sequence[type] = ()) -> list[Layer]:
    """The layers that `--net` names. A list is parsed, and never run as code.

    >>> hidden_layers("Dense(8), Residual([ReLU, Dense(8)])")
    [Dense(units=8), Residual(body=[ReLU(), Dense(units=8)], shortcut=[])]
    """
    if usercode.is_reference(text):
        layers = usercode.lookup(text)
        if not isinstance(layers, list | tuple):
            raise InputError(f"{text} must be a list of layers, such as [Dense(32), ReLU()]")
        return list(layers)
    if presets.is_preset(text):
        return presets.get(text)

    kinds = {kind.__name__: kind for kind in [*LAYERS, *custom] if issubclass(kind, Layer)}
    text = text.strip()
    if text not in kinds and "(" not in text:
        if text.lower() == "resnet18" or os.path.exists(text):  # noqa: PTH110 (it takes any text)
            raise InputError(f"--net builds a new net; to start from a trained one: --from {text}")
        if text.replace("-", "").isidentifier():
            require_one_of("net", text, [*presets.NAMES, 'or a list such as "Conv(8, 5), ReLU()"'])
    try:
        parsed = _value(ast.parse(f"({text}\n)", mode="eval").body, kinds)
    except InputError:
        raise
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise InputError(
            f'cannot read the net {text[:80]!r}; write it like "Conv(8, 5), ReLU(), MaxPool(2)"'
        ) from error
    return as_layers(parsed if isinstance(parsed, list | tuple) else [parsed], "the net")


def _value(node: ast.expr, kinds: dict[str, type[Layer]]) -> object:
    """What a node of the syntax tree stands for: a layer, a plain value, or a list of either."""
    if isinstance(node, ast.List | ast.Tuple):
        items = [_value(item, kinds) for item in node.elts]
        return items if isinstance(node, ast.List) else tuple(items)

    call = node if isinstance(node, ast.Call) else ast.Call(node, [], [])  # ReLU means ReLU()
    name = ast.unparse(call.func)
    if name not in kinds:
        try:
            return ast.literal_eval(node)
        except (ValueError, TypeError) as error:
            raise InputError(
                f"cannot read {name!r}; expected a plain value, or a layer: {', '.join(kinds)}"
            ) from error

    arguments = [_value(argument, kinds) for argument in call.args]
    keywords = {str(keyword.arg): _value(keyword.value, kinds) for keyword in call.keywords}
    signature = inspect.signature(kinds[name])
    try:
        signature.bind(*arguments, **keywords)  # its messages are plainer than the call's
        return kinds[name](*arguments, **keywords)
    except (TypeError, InputError) as error:
        usage = ", ".join(
            f"{option.name}=..." if option.kind is option.KEYWORD_ONLY else option.name
            for option in signature.parameters.values()
        )
        raise InputError(f"{ast.unparse(node)}: {error}; it is {name}({usage})") from error
