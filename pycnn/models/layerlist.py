"""Nets as text: a preset's name, a list of layers as Python writes it, or FILE.py:NAME."""

import ast
import inspect
import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from pycnn import presets
from pycnn.layers import LAYERS, Concat, Conv, Layer, MaxPool
from pycnn.layers.nesting import walk
from pycnn.models import usercode
from pycnn.support import InputError, Shape, require_one_of, warn


def hidden_layers(text: str, custom: Sequence[type] = ()) -> list[Layer]:
    """The layers that `--net` names. A list is read with `ast`, and never evaluated.

    >>> hidden_layers("Dense(8), Residual([ReLU, Dense(8)])")
    [Dense(units=8), Residual(body=[ReLU(), Dense(units=8)], shortcut=[])]
    """
    if usercode.is_reference(text):
        layers = usercode.lookup(text)
        if not isinstance(layers, list | tuple):
            raise InputError(f"{text} must be a list of layers, such as [Dense(32), ReLU()]")
        return list(layers)
    if is_preset(text):
        return presets.get(text)

    kinds = {kind.__name__: kind for kind in [*LAYERS, *custom] if issubclass(kind, Layer)}
    text = text.strip()
    if text not in kinds and "(" not in text and "," not in text and len(text) < 250:
        if text.lower() == "resnet18" or (text and Path(text).exists()):
            raise InputError(f"--net builds a new net; to start from a trained one: --from {text}")
        if text.replace("-", "").isidentifier():
            require_one_of("net", text, [*presets.NAMES, 'or a list such as "Conv(8, 5), ReLU()"'])
    try:
        tree = ast.parse(f"({text}\n)", mode="eval").body
        items = tree.elts if isinstance(tree, ast.Tuple | ast.List) else [tree]
        return [_layer(item, kinds) for item in items]
    except InputError:
        raise
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise InputError(
            f'cannot read the net {text[:80]!r}; write it like "Conv(8, 5), ReLU(), MaxPool(2)"'
        ) from error


def is_preset(net: object) -> bool:
    """Whether this is a preset's name, in any letter case."""
    return isinstance(net, str) and net.strip().lower() in presets.NAMES


def fitted_to(shape: Shape, preset: list[Layer]) -> list[Layer]:
    """A preset for tiny images: a Conv that is too large is padded, and such a pool left out.

    A U-Net stops halving where a side is odd, since Upsample could not bring that back.
    """
    side, layers = min(shape[:2]) if len(shape) == 3 else math.inf, []
    for layer in preset:
        if isinstance(layer, Conv):
            layer = (
                replace(layer, pad=layer.size // 2) if side + 2 * layer.pad < layer.size else layer
            )
            side += 2 * layer.pad - layer.size + 1
        elif isinstance(layer, MaxPool):
            if side < layer.size:
                continue
            side //= layer.size
        layers.append(layer)
    levels = [layer for layer, _ in walk(layers) if isinstance(layer, Concat)]
    if len(shape) == 3 and (halves := math.gcd(*shape[:2], whole := 2 ** len(levels))) < whole:
        for level in levels[halves.bit_length() - 1 :]:
            level.branches = [[], level.branches[1][1:-1]]  # without its MaxPool and Upsample
        size = "x".join(str(math.ceil(side / whole) * whole) for side in shape[:2])
        warn(
            f"unet halves its images {len(levels)} times, but {shape[0]}x{shape[1]} allows only "
            f"{halves.bit_length() - 1}, so it sees less of them at once; --size {size} allows all"
        )
    return layers


def _layer(node: ast.expr, kinds: dict[str, type[Layer]]) -> Layer:
    call = node if isinstance(node, ast.Call) else ast.Call(node, [], [])
    require_one_of("layer", ast.unparse(call.func), kinds)
    kind = kinds[ast.unparse(call.func)]
    arguments = [_argument(argument, kinds) for argument in call.args]
    keywords = {str(word.arg): _argument(word.value, kinds) for word in call.keywords}
    try:
        inspect.signature(kind).bind(*arguments, **keywords)
        return kind(*arguments, **keywords)
    except (TypeError, InputError) as error:
        names = ", ".join(
            f"{name}=..." if p.kind is p.KEYWORD_ONLY else name
            for name, p in inspect.signature(kind).parameters.items()
        )
        raise InputError(f"{ast.unparse(node)}: {error}; it is {kind.__name__}({names})") from error


def _argument(node: ast.expr, kinds: dict[str, type[Layer]]) -> object:
    """A plain value, a layer, or a list of either."""
    if isinstance(node, ast.List | ast.Tuple):
        items = [_argument(item, kinds) for item in node.elts]
        return items if isinstance(node, ast.List) else tuple(items)
    if ast.unparse(node.func if isinstance(node, ast.Call) else node) in kinds:
        return _layer(node, kinds)
    try:
        return ast.literal_eval(node)
    except (ValueError, TypeError) as error:
        raise InputError(
            f"{ast.unparse(node)} must be a plain value, or a layer: {', '.join(kinds)}"
        ) from error
