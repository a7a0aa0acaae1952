"""A net as an ONNX file, which programs in many languages can run without pycnn.

ONNX keeps the channels first, (N, C, H, W). So the graph moves them there once, at its input,
and the weights are stored in that order.
"""

import hashlib
import json
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from pycnn import layers
from pycnn.layers import Layer
from pycnn.layers.nesting import walk
from pycnn.layers.treedense import nodes
from pycnn.losses import LOSSES, BinaryCrossEntropy, Loss, PerPixel, ScaledRegression, Softmax
from pycnn.net import Net
from pycnn.net.holders import HasNet, as_net
from pycnn.net.watching import survey
from pycnn.support import Array, InputError, PathLike, Shape, atomic_write, require_extra
from pycnn.version import __version__

OPSET, IR_VERSION = 13, 7  # those of ONNX 1.8, so that old runtimes open the file too


def export(net: Net | HasNet, path: PathLike) -> None:
    """Write an .onnx file that gives `net.outputs` for any number of float32 examples.

    Pictures are (N, H, W, C), from 0 to 1. It needs pycnn's extra `onnx`.
    """
    net = as_net(net)
    if Path(path).suffix.lower() != ".onnx":
        raise InputError(f"the name of an ONNX file must end in .onnx, unlike {path}")
    loss = net.loss.inner if isinstance(net.loss, PerPixel) else net.loss
    for part in [*(layer for layer, _ in walk(net.layers)), net.loss, loss]:
        if type(part) not in (*layers.LAYERS, *LOSSES):
            raise InputError(
                f"cannot export {type(part).__name__}: "
                "only pycnn's own layers and losses have a translation into ONNX"
            )
    graph, shape = _Graph(), net.shapes[-1]
    x = graph.channels_first("input", net.input_shape)
    x = graph.channels_last(_add_layers(graph, net.layers, x, net.input_shape), shape)
    if len(shape) > 1 and not isinstance(net.loss, PerPixel):
        x, shape = graph.add("Flatten", x), (math.prod(shape),)
    _add_outputs(graph, loss, x)
    with atomic_write(path) as file:
        file.write(graph.model_of(net, shape).SerializeToString())


class _Graph:
    """ONNX's operations and constants, which refer to each other's results by name."""

    def __init__(self) -> None:
        self.onnx = require_extra("onnx", "export")
        self.operations: list[Any] = []
        self.constants: dict[object, Any] = {}

    def add(self, kind: str, *inputs: str | ArrayLike, name: str = "", **attributes: Any) -> str:
        """Add an operation on earlier results and on arrays. Returns the name of its result."""
        name = name or f"{kind.lower()}{len(self.operations)}"
        names = [a if isinstance(a, str) else self.constant(a) for a in inputs]
        self.operations.append(self.onnx.helper.make_node(kind, names, [name], **attributes))
        return name

    def constant(self, value: ArrayLike, dtype: DTypeLike = np.float32) -> str:
        """The name of an array. Equal ones, such as a shared layer's weights, are stored once."""
        a = np.asarray(value, dtype)
        key = a.shape, a.dtype, hashlib.sha256(a.tobytes()).digest()
        if key not in self.constants:
            self.constants[key] = self.onnx.numpy_helper.from_array(a, f"c{len(self.constants)}")
        return str(self.constants[key].name)

    def reshape(self, x: str, shape: Shape) -> str:
        """Give each example this shape."""
        return self.add("Reshape", x, self.constant([0, *shape], np.int64))  # 0 keeps N

    def channels_first(self, x: str, shape: Shape) -> str:
        """From pycnn's order of axes to ONNX's, for examples of this shape."""
        rank = len(shape)
        return self.add("Transpose", x, perm=[0, rank, *range(1, rank)]) if rank > 1 else x

    def channels_last(self, x: str, shape: Shape) -> str:
        """And back."""
        rank = len(shape)
        return self.add("Transpose", x, perm=[0, *range(2, rank + 1), 1]) if rank > 1 else x

    def model_of(self, net: Net, output_shape: Shape) -> Any:
        """The whole file: the graph, its two ends, and what the net knows about its data."""
        helper, float32 = self.onnx.helper, self.onnx.TensorProto.FLOAT
        x = helper.make_tensor_value_info("input", float32, ["N", *net.input_shape])
        y = helper.make_tensor_value_info("output", float32, ["N", *output_shape])
        model = helper.make_model(
            helper.make_graph(self.operations, "net", [x], [y], list(self.constants.values())),
            opset_imports=[helper.make_opsetid("", OPSET)],
            ir_version=IR_VERSION,
            producer_name="pycnn",
            producer_version=__version__,
        )
        notes = {"task": net.task, "preparation": net.preparation, "pixel_max": str(net.pixel_max)}
        notes |= {"pixel_min": str(net.pixel_min), "mask_values": json.dumps(net.mask_values)}
        names = {"classes": json.dumps(net.classes), "columns": json.dumps(net.columns)}
        helper.set_model_props(model, notes | names)
        return model


def _add_outputs(graph: _Graph, loss: Loss, scores: str) -> None:
    """What `loss.outputs` does."""
    match loss:
        case Softmax():
            graph.add("Softmax", scores, name="output")  # along the last axis
        case BinaryCrossEntropy():
            graph.add("Sigmoid", scores, name="output")
        case ScaledRegression():
            graph.add("Add", graph.add("Mul", scores, loss.std), loss.mean, name="output")
        case _:
            graph.add("Identity", scores, name="output")


def _add_layers(graph: _Graph, chain: Sequence[Layer], x: str, shape: Shape) -> str:
    """Returns the name of the last output. `shape` is one example's, with the channels last."""
    for layer in chain:
        x = _add_layer(graph, layer, x, shape)
        shape = survey([layer], shape)[0].y.shape[1:]
    return x


def _add_layer(graph: _Graph, layer: Layer, x: str, shape: Shape) -> str:
    values = [param.value for param in layer.params]
    *sides, C = shape
    column = (1, C, math.prod(sides))  # an image with a row for each channel, to pool over those
    match layer:
        case layers.Conv():
            filters = np.moveaxis(values[0], -1, 1)
            return graph.add("Conv", x, filters, *values[1:], **_window(layer))
        case layers.Dense():
            return _add_dense(graph, x, shape, values[0], values[1])
        case layers.TreeDense():
            *offsets, b = values
            w = np.zeros((len(b), math.prod(shape)))
            for offset, leaves in zip(offsets, nodes(layer.tree), strict=True):
                w[leaves] += offset
            return _add_dense(graph, x, shape, w, b)
        case layers.ReLU() | layers.Sigmoid() | layers.Tanh():
            return graph.add(type(layer).__name__.capitalize(), x)
        case layers.MaxPool():
            return graph.add("MaxPool", x, **_window(layer))
        case layers.AvgPool():
            return graph.add("AveragePool", x, count_include_pad=1, **_window(layer))
        case layers.GlobalAvgPool():
            return graph.add("Flatten", graph.add("GlobalAveragePool", x))
        case layers.Maxout():
            group = [layer.group, 1]
            y = graph.add("MaxPool", graph.reshape(x, column), kernel_shape=group, strides=group)
            return graph.reshape(y, (C // layer.group, *sides))
        case layers.Dropout():
            return x
        case layers.BatchNorm():
            statistics = [buffer.value for buffer in layer.buffers]
            eps = float(layer.eps)
            return graph.add("BatchNormalization", x, *values, *statistics, epsilon=eps)
        case layers.Normalize():
            mean, std = (np.reshape(a, [-1] + [1] * len(sides)) for a in (layer.mean, layer.std))
            return graph.add("Div", graph.add("Sub", x, mean), std)
        case layers.LocalResponseNorm(size=size):  # runtimes' own LRN wants images and odd sizes
            squares = graph.reshape(graph.add("Mul", x, x), column)
            window: Any = {"kernel_shape": [size, 1], "pads": [size // 2, 0, (size - 1) // 2, 0]}
            mean_square = graph.add("AveragePool", squares, count_include_pad=1, **window)
            s = graph.add("Add", graph.add("Mul", mean_square, layer.alpha), layer.k)
            return graph.add("Div", x, graph.reshape(graph.add("Pow", s, layer.beta), (C, *sides)))
        case layers.Residual():
            branches = [_add_layers(graph, b, x, shape) for b in (layer.body, layer.shortcut)]
            return graph.add("Add", *branches)
        case layers.Concat():
            branches = [_add_layers(graph, b, x, shape) for b in layer.branches]
            return graph.add("Concat", *branches, axis=1)
        case layers.Upsample(factor=f):
            how: Any = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
            return graph.add("Resize", x, "", [1, 1, f, f], **how)
        case layers.Reshape():
            new = tuple(layer.shape)
            return graph.channels_first(graph.reshape(graph.channels_last(x, shape), new), new)
        case layers.Frozen():
            return _add_layers(graph, layer.layers, x, shape)
    raise InputError(f"cannot export {type(layer).__name__}: it has no translation into ONNX")


def _add_dense(graph: _Graph, x: str, shape: Shape, w: Array, b: Array) -> str:
    if len(shape) > 1:
        x = graph.add("Flatten", x)
        w = np.moveaxis(w.reshape(-1, *shape), -1, 1).reshape(w.shape)
    return graph.add("Gemm", x, w, b, transB=1)


def _window(layer: layers.Conv | layers.MaxPool | layers.AvgPool) -> dict[str, Any]:
    return {
        "kernel_shape": [layer.size] * 2,
        "strides": [layer.stride] * 2,
        "pads": [layer.pad] * 4,
    }
