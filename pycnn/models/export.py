"""A net as an ONNX file, which programs in many languages can run without pycnn.

An ONNX graph is a list of operations, which refer to each other's results by name. So `x` is here
the name of an array, and `shape` is the shape that one example of it has in pycnn.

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

from pycnn.layers import (
    LAYERS,
    AvgPool,
    BatchNorm,
    Concat,
    Conv,
    Dense,
    Dropout,
    Frozen,
    GlobalAvgPool,
    Layer,
    LocalResponseNorm,
    Maxout,
    MaxPool,
    Normalize,
    ReLU,
    Reshape,
    Residual,
    Sigmoid,
    Tanh,
    TreeDense,
    Upsample,
)
from pycnn.layers.nesting import walk
from pycnn.losses import LOSSES, BinaryCrossEntropy, PerPixel, ScaledRegression, Softmax
from pycnn.net.net import HasNet, Net, as_net
from pycnn.net.tracing import survey
from pycnn.support import InputError, PathLike, Shape, require_extra, write_file
from pycnn.version import __version__


def export(net: Net | HasNet, path: PathLike) -> None:
    """Write an .onnx file that gives `net.outputs` for any number of float32 examples.

    Images are (N, H, W, C), from 0 to 1. It needs pycnn's extra `onnx`.
    """
    net = as_net(net)
    if Path(path).suffix.lower() != ".onnx":
        raise InputError(f"the name of an ONNX file must end in .onnx, unlike {path}")
    loss = net.loss.inner if isinstance(net.loss, PerPixel) else net.loss
    for step in [*(layer for layer, _ in walk(net.layers)), net.loss, loss]:
        if type(step) not in LAYERS + LOSSES:
            raise InputError(
                f"cannot export {type(step).__name__}: "
                "only pycnn's own layers and losses have a translation into ONNX"
            )

    # Translate the layers, and then what the loss makes of the logits.
    graph = _Graph()
    x = graph.channels_first("input", net.input_shape)
    x = graph.add_chain(net.layers, x, net.input_shape)
    shape = net.shapes[-1]
    x = graph.channels_last(x, shape)
    if len(shape) > 1 and not isinstance(net.loss, PerPixel):
        x = graph.add("Flatten", x)
        shape = (math.prod(shape),)
    match loss:  # as in `loss.outputs`
        case Softmax():
            graph.add("Softmax", x)  # along the last axis
        case BinaryCrossEntropy():
            graph.add("Sigmoid", x)
        case ScaledRegression():
            graph.add("Add", graph.add("Mul", x, loss.std), loss.mean)
        case _:
            graph.add("Identity", x)
    graph.operations[-1].output[0] = "output"

    # The file holds the graph, the shapes at its two ends, and what the net knows about its data.
    helper = graph.onnx.helper
    float32 = graph.onnx.TensorProto.FLOAT
    inputs = [helper.make_tensor_value_info("input", float32, ["N", *net.input_shape])]
    outputs = [helper.make_tensor_value_info("output", float32, ["N", *shape])]
    model = helper.make_model(
        helper.make_graph(graph.operations, "net", inputs, outputs, graph.constants.values()),
        # The versions of ONNX 1.8, so that old runtimes open the file too.
        opset_imports=[helper.make_opsetid("", 13)],
        ir_version=7,
        producer_name="pycnn",
        producer_version=__version__,
    )
    as_text = ["task", "preparation", "pixel_max", "pixel_min"]
    metadata = {key: str(getattr(net, key)) for key in as_text}
    for key in ["mask_values", "classes", "columns"]:
        metadata[key] = json.dumps(getattr(net, key))
    helper.set_model_props(model, metadata)
    write_file(path, model.SerializeToString())


class _Graph:
    """Each method adds operations or a constant, and returns the name of the result."""

    def __init__(self) -> None:
        self.onnx = require_extra("onnx", "export")
        self.operations: list[Any] = []
        self.constants: dict[str, Any] = {}

    def add(self, kind: str, *inputs: str | ArrayLike, **attributes: Any) -> str:
        """One operation, on earlier results and on arrays."""
        result = f"{kind.lower()}{len(self.operations)}"
        names = [a if isinstance(a, str) else self.constant(a) for a in inputs]
        self.operations.append(self.onnx.helper.make_node(kind, names, [result], **attributes))
        return result

    def constant(self, value: ArrayLike, dtype: DTypeLike = "float32") -> str:
        """An array. It is named by its hash, so a shared layer's weights are stored once."""
        tensor = self.onnx.numpy_helper.from_array(np.asarray(value, dtype))
        name = tensor.name = "c" + hashlib.sha256(tensor.SerializeToString()).hexdigest()[:16]
        self.constants[name] = tensor
        return name

    def reshape(self, x: str, *sides: int) -> str:
        """Give each example these sides."""
        return self.add("Reshape", x, self.constant([0, *sides], "int64"))  # 0 keeps N

    def channels_first(self, x: str, shape: Shape) -> str:
        """From pycnn's order of axes to ONNX's."""
        rank = len(shape)
        return self.add("Transpose", x, perm=[0, rank, *range(1, rank)]) if rank > 1 else x

    def channels_last(self, x: str, shape: Shape) -> str:
        """From ONNX's order of axes to pycnn's."""
        rank = len(shape)
        return self.add("Transpose", x, perm=[0, *range(2, rank + 1), 1]) if rank > 1 else x

    def add_chain(self, chain: Sequence[Layer], x: str, shape: Shape) -> str:
        for layer in chain:
            x = self.add_layer(layer, x, shape)
            shape = survey([layer], shape)[0].y.shape[1:]
        return x

    def add_layer(self, layer: Layer, x: str, shape: Shape) -> str:
        add = self.add
        weights = [param.value for param in layer.params]
        *sides, C = shape
        by_channel = (1, C, math.prod(sides))  # an image with a row for each channel, to pool those
        match layer:
            case Conv():
                return add("Conv", x, np.moveaxis(weights[0], 3, 1), *weights[1:], **_window(layer))
            case Dense() | TreeDense():
                w, b = layer._weights_and_biases() if isinstance(layer, TreeDense) else weights
                if sides:  # the inputs are flattened with the channels first
                    x = add("Flatten", x)
                    w = np.moveaxis(w.reshape(-1, *shape), -1, 1).reshape(w.shape)
                return add("Gemm", x, w, b, transB=1)
            case ReLU() | Sigmoid() | Tanh():
                return add(type(layer).__name__.capitalize(), x)
            case MaxPool():
                return add("MaxPool", x, **_window(layer))
            case AvgPool():
                return add("AveragePool", x, count_include_pad=1, **_window(layer))
            case GlobalAvgPool():
                return add("Flatten", add("GlobalAveragePool", x))
            case Maxout(group=group):
                rows = self.reshape(x, *by_channel)
                y = add("MaxPool", rows, kernel_shape=[group, 1], strides=[group, 1])
                return self.reshape(y, C // group, *sides)
            case LocalResponseNorm(size=size):  # ONNX's own LRN wants images and odd sizes
                rows = self.reshape(add("Mul", x, x), *by_channel)
                pads = [size // 2, 0, (size - 1) // 2, 0]
                mean = add(
                    "AveragePool", rows, kernel_shape=[size, 1], pads=pads, count_include_pad=1
                )
                s = add("Add", add("Mul", mean, layer.alpha), layer.k)
                return add("Div", x, self.reshape(add("Pow", s, layer.beta), C, *sides))
            case Dropout():
                return x
            case BatchNorm():
                statistics = [buffer.value for buffer in layer.buffers]
                return add("BatchNormalization", x, *weights, *statistics, epsilon=float(layer.eps))
            case Normalize():
                column = [-1] + [1] * len(sides)
                x = add("Sub", x, np.reshape(layer.mean, column))
                return add("Div", x, np.reshape(layer.std, column))
            case Residual():
                body = self.add_chain(layer.body, x, shape)
                return add("Add", body, self.add_chain(layer.shortcut, x, shape))
            case Concat():
                branches = [self.add_chain(branch, x, shape) for branch in layer.branches]
                return add("Concat", *branches, axis=1)
            case Frozen():
                return self.add_chain(layer.layers, x, shape)
            case Upsample(factor=factor):
                return add(
                    "Resize",
                    x,
                    "",  # no region of interest
                    [1, 1, factor, factor],
                    coordinate_transformation_mode="asymmetric",
                    nearest_mode="floor",
                )
            case Reshape():
                x = self.reshape(self.channels_last(x, shape), *layer.shape)
                return self.channels_first(x, tuple(layer.shape))
        raise InputError(f"cannot export {type(layer).__name__}: it has no translation into ONNX")


def _window(layer: Conv | MaxPool | AvgPool) -> dict[str, Any]:
    return {
        "kernel_shape": [layer.size] * 2,
        "strides": [layer.stride] * 2,
        "pads": [layer.pad] * 4,
    }
